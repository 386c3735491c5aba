bringup_model::rule! {
    /// A stack's inventory can't be read or written.
    ///
    /// ## Why it matters
    /// The inventory is the ConfigMap `bringup.STACK` in the state namespace, and records what the stack has installed.
    /// Without it, bringup could lose track of objects, or delete one that another stack uses.
    ///
    /// ## What to do
    /// Upgrade bringup if a newer one wrote it. If you may not list ConfigMaps in `bringup-system`, give every run
    /// another `--state-namespace`. A damaged inventory can be deleted: the next `apply` records the stack anew.
    pub UNUSABLE_INVENTORY = "unusable-inventory"
}
