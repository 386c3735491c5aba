bringup_model::rule! {
    /// Something that is meant for GPU nodes is installed, but runs on none.
    ///
    /// ## Why it matters
    /// The GPU operator calls its ClusterPolicy ready when it finds no GPU node, and a DaemonSet is ready at 0 of 0 pods.
    /// No workload gets a GPU, and nothing else says so. The network operator is never ready in that case, so there it
    /// is an error.
    ///
    /// ## What to do
    /// Check that the GPU nodes have joined, that NFD labels them, and that the pods tolerate their taints. For a pool
    /// that scales from zero, allow this finding.
    pub INSTALLED_ON_NO_GPU_NODE = "installed-on-no-gpu-node"
}
