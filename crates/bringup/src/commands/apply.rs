use bringup_cluster::Cluster;
use clap::Args;

use crate::arguments::{ClusterFlags, InputFlags, InstallFlags, PlanFlags};
use crate::failure::Failure;
use crate::install::{Install, Reach};
use crate::output::{OutputFlag, Printer};
use crate::prepare::{Site, Sources};
use crate::verification::VerifyFlags;

/// Checks, then installs or upgrades, and waits until all is really ready
#[derive(Args)]
#[command(after_help = "Examples:
  bringup apply
  bringup apply -f manifests/ -n gpu --name gpu-extras
  bringup apply --only gpu-operator --timeout 45m")]
pub(crate) struct Apply {
    /// Tests the GPU nodes afterwards, as `bringup verify` does
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    pub(super) output: OutputFlag,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    planning: PlanFlags,
    #[command(flatten)]
    installing: InstallFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl Apply {
    pub(super) async fn run(self, printer: &Printer) -> Result<(), Failure> {
        let mut sources = Sources::open(&self.input, printer)?;
        let access =
            crate::provision::access(&mut sources, &self.planning, &self.installing, self.cluster.access(), printer)
                .await?;
        let cluster = Cluster::connect(&access).await?;
        cluster.verify_pin(sources.loader.cluster_pin()).await?;
        let site = Site::Live { cluster: cluster.clone(), access };
        let (planning, installing) = (&self.planning, &self.installing);
        let reach = Reach::Beyond(bringup_external::of_component);
        Install { sources: &mut sources, site: &site, planning, installing, printer, reach }.run(&cluster).await?;
        if self.verify {
            VerifyFlags::default().run(sources.loader.settings(), &cluster, planning.threshold(), printer).await?;
        }
        Ok(())
    }
}
