use bringup_cluster::Cluster;
use bringup_model::{Severity, Stack};
use clap::Args;

use crate::arguments::{ClusterFlags, SettingsFlags};
use crate::failure::Failure;
use crate::output::{OutputFlag, Printer};
use crate::prepare::Sources;
use crate::verification::VerifyFlags;

/// Tests the GPU nodes, alone and in pairs, and names those that fail
#[derive(Args)]
#[command(
    after_help = "It changes no node, evicts nothing and skips nodes that are busy. It exits with 1 if a node fails.

Examples:
  bringup verify --quick
  bringup verify -l nodepool=h100 --min-bandwidth 300
  bringup verify --duration 8h --report burn-in.html"
)]
pub(crate) struct Verify {
    #[command(flatten)]
    settings: SettingsFlags,
    /// Treats warnings as errors
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    pub(super) output: OutputFlag,
    #[command(flatten)]
    testing: VerifyFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl Verify {
    pub(super) async fn run(self, printer: &Printer) -> Result<(), Failure> {
        let access = self.cluster.access();
        let stack = if let Some(input) = self.settings.input() {
            let sources = Sources::open(&input, printer)?;
            crate::provision::require_named_cluster(&sources, &access)?;
            sources.loader.settings().clone()
        } else {
            Stack::default()
        };
        let cluster = Cluster::connect(&access)?;
        cluster.verify_pin(stack.cluster.as_ref()).await?;
        self.testing.run(&stack, &cluster, if self.strict { Severity::Warning } else { Severity::Error }, printer).await
    }
}
