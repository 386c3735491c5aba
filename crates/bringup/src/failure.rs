//! How a command ends, if not well.

use bringup_model::{Fault, Finding};
use bringup_stack::LoadError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// The input has an error, or the install failed.
    Failed = 1,
    /// Usage, a missing file, no cluster.
    CannotRun = 2,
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
