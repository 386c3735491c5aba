bringup_model::rule! {
    /// An operator is installed, but doesn't serve a kind that the stack uses.
    ///
    /// ## Why it matters
    /// bringup waits as long as the timeout allows for a kind that the operator's CSV lists. It waits three minutes for
    /// one that no CSV lists, and a few seconds for a version that the kind's CRD doesn't have.
    ///
    /// ## What to do
    /// Check the object's `apiVersion` and `kind`. If the operator does register the kind later, list it under the
    /// component's `provides`.
    pub KIND_NEVER_SERVED = "kind-never-served"
}
