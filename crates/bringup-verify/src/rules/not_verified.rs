bringup_model::rule! {
    /// `verify` couldn't test some nodes, or can't tell which of them is at fault.
    ///
    /// ## Why it matters
    /// Such a node may be well, and nothing shows it. A test that starts on no node at all usually has the wrong image,
    /// or a namespace that refuses its pods. To tell which node of a failed pair is bad takes a third that is good.
    ///
    /// ## What to do
    /// Act on the cause that is named. The stack file's `verify` key sets the image, the namespace and the pod.
    pub NOT_VERIFIED = "not-verified"
}
