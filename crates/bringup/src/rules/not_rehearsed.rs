bringup_model::rule! {
    /// A rehearsal leaves something out: a playbook, a component that reads its outputs, or the stack's `requires`.
    ///
    /// ## Why it matters
    /// A playbook would change real hosts, so only `apply` runs it. What depends on its outputs stays untried.
    /// Without a snapshot the nodes are invented, so they say nothing about `requires`.
    pub(crate) NOT_REHEARSED = "not-rehearsed"
}
