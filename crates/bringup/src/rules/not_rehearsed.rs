bringup_model::rule! {
    /// A rehearsal leaves something out: a playbook, a component that reads its outputs, or the stack's `requires`.
    ///
    /// ## Why it matters
    /// A playbook would change real hosts, so only `apply` runs it, and whatever uses its outputs is untested. Without
    /// a snapshot the nodes are simulated, so `requires` can't be checked.
    pub(crate) NOT_REHEARSED = "not-rehearsed"
}
