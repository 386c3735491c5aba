use clap::Args;

use crate::arguments::{ClusterFlags, InputFlags, InstallFlags, PlanFlags};
use crate::failure::Failure;
use crate::install::{Install, Reach, Subject};
use crate::output::{OutputFlag, Printer};
use crate::prepare::{Site, Sources};
use crate::rollback::{Retreat, Scope};
use crate::standalone::{self, Reliance};
use crate::survey::Survey;
use crate::verification::VerifyFlags;

/// Checks the stack, installs or upgrades it, and waits until everything is ready
#[derive(Args)]
#[command(after_help = "Examples:
  bringup apply
  bringup apply -f manifests/ -n gpu --name gpu-extras
  bringup apply --locked --rollback-on-failure
  bringup apply --only gpu-operator --timeout 45m")]
pub(crate) struct Apply {
    /// Tests the GPU nodes afterwards, as `bringup verify` does
    #[arg(long)]
    verify: bool,
    /// Rolls back to the last successful revision if the install fails, and still exits with 1
    #[arg(long)]
    rollback_on_failure: bool,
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
        let (installing, threshold, mut consent) =
            (&self.installing, self.planning.threshold(), self.installing.consent());
        let (options, asked) = (self.planning.options(), self.cluster.access());
        Survey::take(&mut sources, &options, false).await?.approve(&mut sources, threshold, &consent, printer)?;
        let reliance = if self.verify { Reliance::Full } else { Reliance::of(&sources, &options.only, &asked) };
        let access = match reliance {
            Reliance::Full => {
                crate::provision::access(&mut sources, &self.planning, installing, asked, printer).await?
            }
            _ => asked,
        };
        let Some(cluster) = reliance.connect(&access)? else {
            return self.run_without_cluster(&mut sources, printer).await;
        };
        cluster.verify_pin(sources.loader.cluster_pin()).await?;
        let site = Site::Live { cluster: cluster.clone(), access };
        let subject = Subject::Files(&mut sources, Reach::Beyond(bringup_external::of_component));
        let install = Install { subject, site: &site, options, threshold, installing, consent: &mut consent, printer };
        let (plan, ending) = Box::pin(install.run(&cluster)).await?;
        let scope = if self.rollback_on_failure { Scope::All } else { Scope::AtomicComponents };
        let retreat = Retreat { plan: &plan, ending: &ending, scope, site: &site, installing, printer };
        Box::pin(retreat.run(&cluster, consent)).await?;
        ending.result()?;
        if self.verify {
            VerifyFlags::default().run(sources.loader.settings(), &cluster, threshold, printer).await?;
        }
        Ok(())
    }

    async fn run_without_cluster(&self, sources: &mut Sources, printer: &Printer) -> Result<(), Failure> {
        let plan = standalone::check_offline(sources, &self.planning).await?;
        plan.findings.iter().for_each(|finding| printer.aside(finding));
        let names: Vec<_> = plan.components().map(|(_, component)| component.name.as_str()).collect();
        let mut order = standalone::with_needs(&plan.stack.components, &names);
        order.retain(|component| names.contains(&component.name.as_str()));
        standalone::run(sources, &order, self.installing.timeouts().step, printer).await
    }
}
