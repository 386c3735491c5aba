bringup_model::rule! {
    /// Another run of bringup is changing this cluster.
    ///
    /// ## Why it matters
    /// Two runs would undo each other's work. The lock is the Lease `bringup` in the state namespace. Its holder renews it
    /// every 10 s, and it expires 30 s after the holder has died.
    ///
    /// ## What to do
    /// Let the other run finish. There is never a need to delete the Lease.
    pub LOCK_HELD = "lock-held"
}
