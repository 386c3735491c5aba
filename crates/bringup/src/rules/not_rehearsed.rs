bringup_model::rule! {
    /// A component is left out of a rehearsal, because it is a playbook or reads a playbook's outputs.
    ///
    /// ## Why it matters
    /// A playbook would change real hosts, so only `apply` runs it. What depends on its outputs stays untried.
    pub(crate) NOT_REHEARSED = "not-rehearsed"
}
