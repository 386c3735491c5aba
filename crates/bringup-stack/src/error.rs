//! Why a stack could not be loaded.

use std::error::Error;
use std::fmt;

use bringup_model::{Fault, Finding};

use crate::rules::tool_unavailable::TOOL_UNAVAILABLE;

#[derive(Clone, Debug)]
pub enum LoadError {
    /// The input is wrong.
    Input(Vec<Finding>),
    /// The input could not be judged: an option is wrong, or a file after `-f` or a program is missing.
    CannotRun(Fault),
}

impl LoadError {
    pub fn findings(&self) -> &[Finding] {
        match self {
            Self::Input(findings) => findings,
            Self::CannotRun(fault) => std::slice::from_ref(fault),
        }
    }

    pub(crate) fn option(finding: Finding) -> Self {
        Self::CannotRun(finding.into())
    }

    pub(crate) fn map(self, change: impl Fn(Finding) -> Finding) -> Self {
        match self {
            Self::Input(findings) => Self::Input(findings.into_iter().map(change).collect()),
            Self::CannotRun(fault) => Self::CannotRun(change(*fault).into()),
        }
    }

    /// All the values, or all the errors at once.
    pub(crate) fn gather<T>(results: impl IntoIterator<Item = Result<T, Self>>) -> Result<Vec<T>, Self> {
        let (mut values, mut errors) = (Vec::new(), Vec::new());
        for result in results {
            match result {
                Ok(value) => values.push(value),
                Err(Self::Input(findings)) => errors.extend(findings),
                Err(cannot_run) => return Err(cannot_run),
            }
        }
        if errors.is_empty() { Ok(values) } else { Err(Self::Input(errors)) }
    }
}

impl From<Fault> for LoadError {
    fn from(fault: Fault) -> Self {
        Self::Input(vec![*fault])
    }
}

impl From<Finding> for LoadError {
    fn from(finding: Finding) -> Self {
        Self::Input(vec![finding])
    }
}

impl From<bringup_tools::Error> for LoadError {
    fn from(error: bringup_tools::Error) -> Self {
        Self::CannotRun(TOOL_UNAVAILABLE.error(error.to_string()).note(error.source.to_string()).into())
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.findings().iter().map(Finding::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl Error for LoadError {}

/// Adds a "did you mean" where one of the candidates is near, and else lists them.
pub(crate) fn suggest<'a>(finding: Finding, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Finding {
    let candidates: Vec<&str> = candidates.into_iter().collect();
    match bringup_model::did_you_mean(word, candidates.iter().copied()) {
        Some(help) => finding.help(help),
        None if candidates.is_empty() => finding,
        None => finding.help(format!("the known names are {}", bringup_model::quoted_list(candidates))),
    }
}
