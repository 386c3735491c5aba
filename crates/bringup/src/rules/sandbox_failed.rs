bringup_model::rule! {
    /// The throwaway control plane of a rehearsal couldn't be started.
    ///
    /// ## Why it matters
    /// It needs etcd and the Kubernetes control plane programs, a folder under `TMPDIR`, and ports on loopback.
    ///
    /// ## What to do
    /// Without a network, install the programs that are named and put them on `PATH` or in `KUBEBUILDER_ASSETS`.
    pub(crate) SANDBOX_FAILED = "sandbox-failed"
}
