bringup_model::rule! {
    /// A playbook, an inventory or an extra variable isn't in a form that Ansible reads.
    ///
    /// ## Why it matters
    /// `ansible-playbook` stops when it loads it.
    ///
    /// ## What to do
    /// A playbook is a list of plays, each with `hosts` or `import_playbook`. A file of tasks is a list, and a file of
    /// variables is a map. To check a file of tasks, give the playbook or the role that includes it.
    pub INVALID_PLAYBOOK = "ansible-invalid-input"
}
