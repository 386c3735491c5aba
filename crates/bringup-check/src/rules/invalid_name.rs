bringup_model::rule! {
    /// A name, a label or a key is too long, or has characters that it may not have.
    ///
    /// ## Why it matters
    /// Names of Services, namespaces, Jobs and containers, and label values, are limited to 63 characters, CronJobs to
    /// 52 and ports to 15. A StatefulSet with a name longer than 52 is accepted, but never gets a pod. A long release
    /// name is the usual cause.
    ///
    /// ## What to do
    /// Shorten the name of the object or of its component.
    pub INVALID_NAME = "invalid-name"
}
