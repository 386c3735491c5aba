//! How a command ends, if not well.

use std::io;
use std::path::Path;

use bringup_model::{Fault, Finding, Severity};
use bringup_stack::LoadError;

use crate::rules::cannot_write::CANNOT_WRITE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// The input has an error, or the install failed.
    Failed = 1,
    /// Usage, a missing file, no cluster.
    CannotRun = 2,
    /// `plan --exit-code` has found something to change.
    WouldChange = 3,
    Interrupted = 130,
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    /// Those that haven't been printed yet.
    pub(crate) findings: Vec<Finding>,
}

impl Failure {
    /// For a failure whose findings the command has printed itself.
    pub(crate) fn told(exit: Exit) -> Self {
        Self { exit, findings: Vec::new() }
    }

    pub(crate) fn of_input(findings: Vec<Finding>) -> Self {
        Self { exit: Exit::Failed, findings }
    }

    pub(crate) fn cannot_run(finding: Finding) -> Self {
        Self { exit: Exit::CannotRun, findings: vec![finding] }
    }

    pub(crate) fn cannot_write(path: &Path, error: &io::Error) -> Self {
        Self::cannot_run(CANNOT_WRITE.error(format!("could not write `{}`: {error}", path.display())).help(
            match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "free some space, and run it again",
                _ => "name a path that you may write to",
            },
        ))
    }
}

/// Whether any finding is at least as grave as `threshold`.
pub(crate) fn fails(findings: &[Finding], threshold: Severity) -> bool {
    findings.iter().any(|finding| finding.severity <= threshold)
}

/// How a command ends once it has printed these findings.
pub(crate) fn verdict(findings: &[Finding], threshold: Severity) -> Result<(), Failure> {
    if fails(findings, threshold) { Err(Failure::told(Exit::Failed)) } else { Ok(()) }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::cannot_run(*fault)
    }
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::Input(findings) => Self::of_input(findings),
            LoadError::CannotRun(fault) => fault.into(),
        }
    }
}
