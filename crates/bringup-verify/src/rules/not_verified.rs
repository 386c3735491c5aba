bringup_model::rule! {
    /// `verify` couldn't test some nodes, or can't tell which of them is at fault.
    ///
    /// ## Why it matters
    /// These nodes may or may not be healthy. If a test starts on no node at all, the image is usually wrong, or the
    /// namespace refuses its pods. When a pair of nodes fails, a third, healthy node is needed to find the bad one.
    ///
    /// ## What to do
    /// Act on the cause that is named. The stack file's `verify` key sets the image, the namespace and the pod.
    pub NOT_VERIFIED = "not-verified"
}
