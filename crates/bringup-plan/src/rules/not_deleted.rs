bringup_model::rule! {
    /// `delete` has no way to remove this.
    ///
    /// ## Why it matters
    /// A playbook can't be undone automatically. And without the stack's files, `delete` can remove only what is
    /// recorded in the inventory in the state namespace.
    ///
    /// ## What to do
    /// Undo a playbook with a playbook of your own. For a stack that isn't recorded, check its name and
    /// `--state-namespace`, or pass its files with `-f`.
    pub NOT_DELETED = "not-deleted"
}
