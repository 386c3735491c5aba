use bringup_model::Finding;
use bringup_sandbox::Error;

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

pub(crate) fn report(error: &Error) -> Finding {
    let finding = SANDBOX_FAILED.error(error.to_string());
    match error {
        Error::Tool(missing) => finding
            .note(missing.source.to_string())
            .help("install that program, and put it on `PATH` or in `KUBEBUILDER_ASSETS`"),
        _ => {
            finding.help("a rehearsal needs a folder under `TMPDIR` that you can write to, and free ports on loopback")
        }
    }
}
