//! The file of `--report`.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use bringup_plan::Plan;

use crate::failure::Failure;
use crate::output::{Printer, RunResult};
use crate::rules::cannot_write::CANNOT_WRITE;

pub(crate) struct ReportFile {
    path: Option<PathBuf>,
    printer: Printer,
    /// That of the latest stage.
    plan: Option<Arc<Plan>>,
}

impl ReportFile {
    pub(crate) fn new(path: Option<PathBuf>, printer: &Printer) -> Self {
        Self { path, printer: printer.clone(), plan: None }
    }

    /// The plan is written at once, so that a wrong path stops the run before its first write.
    pub(crate) fn begin(&mut self, plan: &Arc<Plan>) -> Result<(), Failure> {
        self.plan = Some(plan.clone());
        self.write(None)
    }

    pub(crate) fn write(&self, run: Option<RunResult>) -> Result<(), Failure> {
        let (Some(path), Some(plan)) = (&self.path, &self.plan) else { return Ok(()) };
        fs::write(path, self.printer.page(plan, run)).map_err(|error| {
            Failure::cannot_run(CANNOT_WRITE.error(format!("could not write the report `{}`: {error}", path.display())))
        })
    }
}
