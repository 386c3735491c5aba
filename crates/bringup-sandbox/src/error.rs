use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Tool(#[from] bringup_tools::Error),
    #[error("could not set up the sandbox: {0}")]
    Io(#[from] io::Error),
    #[error("could not create `{}` (`TMPDIR` moves the sandbox's files): {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("could not run `{}`: {cause}", program.display())]
    Spawn { program: PathBuf, cause: io::Error },
    #[error("could not make the sandbox's certificates: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("could not set up the sandbox's TLS: {0}")]
    Tls(#[from] rustls::Error),
    #[error("the sandbox's `{program}` stopped; its log ends:\n{log}")]
    Stopped { program: &'static str, log: String },
    #[error(
        "cannot rehearse {0}: the API server would call its webhook at `kubernetes.default.svc` outside the sandbox"
    )]
    LeavesSandbox(String),
    #[error("gave up waiting for {0} in the sandbox")]
    Timeout(String),
    #[error("could not reach the sandbox's API server: {0}")]
    Unreachable(io::Error),
    #[error("the sandbox's API server answered {code} for `{path}`: {message}")]
    Refused { path: String, code: u16, message: String },
}
