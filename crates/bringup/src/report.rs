//! The file of `--report`.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use bringup_plan::Plan;
use bringup_sandbox::Sandbox;

use crate::failure::Failure;
use crate::output::{Printer, RunResult};
use crate::rules::cannot_write::CANNOT_WRITE;

pub(crate) struct ReportFile<'a> {
    path: Option<PathBuf>,
    printer: Printer,
    /// Where the run is rehearsed, if it is.
    sandbox: Option<&'a Sandbox>,
    /// That of the latest stage.
    plan: Option<Arc<Plan>>,
}

impl<'a> ReportFile<'a> {
    pub(crate) fn new(path: Option<PathBuf>, printer: &Printer, sandbox: Option<&'a Sandbox>) -> Self {
        Self { path, printer: printer.clone(), sandbox, plan: None }
    }

    /// The plan is written at once, so that a wrong path stops the run before its first write.
    pub(crate) fn begin(&mut self, plan: &Arc<Plan>) -> Result<(), Failure> {
        self.plan = Some(plan.clone());
        self.write(None)
    }

    pub(crate) fn write(&self, run: Option<RunResult>) -> Result<(), Failure> {
        let (Some(path), Some(plan)) = (&self.path, &self.plan) else { return Ok(()) };
        let assumptions = self.sandbox.map(Sandbox::assumptions);
        fs::write(path, self.printer.page(plan, run, assumptions.as_deref())).map_err(|error| {
            Failure::cannot_run(CANNOT_WRITE.error(format!("could not write the report `{}`: {error}", path.display())))
        })
    }
}
