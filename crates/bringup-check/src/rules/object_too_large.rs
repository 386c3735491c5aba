bringup_model::rule! {
    /// An object is larger than Kubernetes stores.
    ///
    /// ## Why it matters
    /// A ConfigMap or a Secret may hold 1 MiB, an object's annotations 262144 bytes, and etcd takes about 1.5 MiB at once.
    ///
    /// ## What to do
    /// Split the object, or put its data into an image or a volume.
    pub OBJECT_TOO_LARGE = "object-too-large"
}
