bringup_model::rule! {
    /// `delete` has no way to remove this.
    ///
    /// ## Why it matters
    /// A playbook has no reverse. And without its files, a stack is known only by its inventory in the state namespace.
    ///
    /// ## What to do
    /// Undo a playbook with a playbook of your own. For a stack that isn't recorded, check its name and
    /// `--state-namespace`, or pass its files with `-f`.
    pub NOT_DELETED = "not-deleted"
}
