bringup_model::rule! {
    /// An operator is installed, but doesn't serve a kind that the stack uses.
    ///
    /// ## Why it matters
    /// Objects of that kind can't be applied. bringup waits until the timeout if the operator's ClusterServiceVersion
    /// (CSV) lists the kind, and gives up sooner if it doesn't.
    ///
    /// ## What to do
    /// Check the object's `apiVersion` and `kind`. If the operator does register the kind later, list it under the
    /// component's `provides`.
    pub KIND_NEVER_SERVED = "kind-never-served"
}
