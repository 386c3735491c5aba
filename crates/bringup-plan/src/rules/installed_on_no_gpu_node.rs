bringup_model::rule! {
    /// Something that is meant for GPU nodes is installed, but runs on none.
    ///
    /// ## Why it matters
    /// The GPU operator reports its ClusterPolicy as ready when it finds no GPU node, and a DaemonSet is ready with 0
    /// of 0 pods. The install looks fine, but no workload can get a GPU. For the network operator this is an error,
    /// since it never becomes ready without a node.
    ///
    /// ## What to do
    /// Check that the GPU nodes have joined, that NFD labels them, and that the pods tolerate their taints. For a pool
    /// that scales from zero, allow this finding.
    pub INSTALLED_ON_NO_GPU_NODE = "installed-on-no-gpu-node"
}
