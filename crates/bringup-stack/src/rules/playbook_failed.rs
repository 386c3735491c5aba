bringup_model::rule! {
    /// `ansible-playbook` failed on a component's playbook.
    ///
    /// ## Why it matters
    /// Components that depend on the playbook or its outputs are not installed. Changes that it made before it failed
    /// are not undone.
    ///
    /// ## What to do
    /// Fix the task on the host that is named, and apply again. The playbook then runs from the start.
    pub PLAYBOOK_FAILED = "playbook-failed"
}
