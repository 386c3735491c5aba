bringup_model::rule! {
    /// `ansible-playbook` failed on a component's playbook.
    ///
    /// ## Why it matters
    /// What needs the component, or reads its outputs, is not installed. What the playbook did before it failed stays done.
    ///
    /// ## What to do
    /// Mend the task that is named, on the host that is named, and apply again. The playbook then runs from its start.
    pub PLAYBOOK_FAILED = "playbook-failed"
}
