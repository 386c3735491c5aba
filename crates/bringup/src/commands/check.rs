use clap::Args;

use crate::arguments::{ClusterFlags, InputFlags, OfflineFlags, PlanFlags};
use crate::failure::{Exit, Failure};
use crate::output::{OutputFlag, Printer, fails};
use crate::playbooks::{self, PlaybookFlags};
use crate::prepare::{Site, Sources};

/// Predicts what would fail, and stores nothing
#[derive(Args)]
#[command(after_help = "Examples:
  bringup check
  bringup check -f charts/gpu-operator --target gke
  bringup check -f site.yml -i inventory.ini")]
pub(crate) struct Check {
    #[command(flatten)]
    pub(super) output: OutputFlag,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    planning: PlanFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    offline: OfflineFlags,
    #[command(flatten)]
    playbook: PlaybookFlags,
}

impl Check {
    pub(super) async fn run(self, printer: &Printer) -> Result<(), Failure> {
        let analyses = self.playbook.analyse(&self.input)?;
        if !analyses.is_empty() {
            return playbooks::report(analyses, self.planning.strict, printer);
        }
        let mut sources = Sources::open(&self.input, printer)?;
        let site = Site::choose(&self.cluster, &self.offline).await?;
        let plan = sources.draft(&site).await?.check(&site, self.planning.options()).await?;
        printer.findings(&plan.findings);
        if fails(&plan.findings, self.planning.strict) { Err(Failure::told(Exit::Failed)) } else { Ok(()) }
    }
}
