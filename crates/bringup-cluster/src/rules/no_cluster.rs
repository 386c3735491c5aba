bringup_model::rule! {
    /// No usable kubeconfig names a cluster.
    ///
    /// ## Why it matters
    /// The command needs a cluster. bringup finds one as kubectl does: by `--kubeconfig`, `KUBECONFIG` or `~/.kube/config`,
    /// and by `--context` or the current context. Inside a pod, it uses the pod's service account.
    ///
    /// ## What to do
    /// Name a kubeconfig and a context. Without a cluster, use `bringup rehearse` or `bringup check --offline`.
    pub NO_CLUSTER = "no-cluster"
}
