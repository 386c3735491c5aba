bringup_model::rule! {
    /// Another run of bringup is changing this cluster.
    ///
    /// ## Why it matters
    /// Two runs would undo each other's work. The lock is the Lease `bringup` in the state namespace. It expires 30
    /// seconds after its holder dies.
    ///
    /// ## What to do
    /// Let the other run finish. There is never a need to delete the Lease.
    pub LOCK_HELD = "lock-held"
}
