bringup_model::rule! {
    /// A name, a label or a key is too long, or has characters that it may not have.
    ///
    /// ## Why it matters
    /// Services, namespaces, Jobs, containers and label values may have 63 characters, CronJobs 52, and ports 15. A
    /// StatefulSet of more than 52 is accepted, but never gets a pod. A long release name is the usual cause.
    ///
    /// ## What to do
    /// Shorten the name, or that of the component. bringup renames nothing.
    pub INVALID_NAME = "invalid-name"
}
