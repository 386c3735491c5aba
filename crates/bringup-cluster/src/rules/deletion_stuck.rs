bringup_model::rule! {
    /// An object was deleted, and is still there.
    ///
    /// ## Why it matters
    /// A finalizer holds an object until its controller has cleaned up, which may be a disk, a load balancer or a node's
    /// driver. bringup never strips one, and deletes nothing that comes later in the order, so the controller keeps
    /// running and keeps its rights.
    ///
    /// ## What to do
    /// Get the controller that owns the finalizer to run, and read its log. If it is gone for good and you have cleaned up
    /// for it, remove the finalizer with `kubectl edit`. Then run the same command again.
    pub DELETION_STUCK = "deletion-stuck"
}
