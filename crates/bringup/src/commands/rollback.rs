use bringup_check::Purpose;
use bringup_model::{ObjectPattern, Severity};
use bringup_plan::Options;
use bringup_plan::history::Aim;
use clap::Args;

use crate::arguments::{ClusterFlags, InstallFlags, InstallationFlags, pattern};
use crate::failure::{Failure, verdict};
use crate::install::{Install, Subject};
use crate::output::{Detail, Format, OutputFlag, Printer};
use crate::rollback::{Recorded, Restoration};

/// Rolls a stack back to an earlier revision, without needing that revision's files
#[derive(Args)]
#[command(after_help = "Examples:
  bringup rollback --dry-run
  bringup rollback --only gpu-operator --allow-disruption
  bringup rollback --name training --to 7")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of the command line")]
pub(crate) struct Rollback {
    /// The revision to roll back to [default: the last successful one that differs from the current state]
    #[arg(long, value_name = "REVISION")]
    to: Option<u32>,
    /// Rolls back only these components
    #[arg(long, value_name = "COMPONENT", value_delimiter = ',')]
    only: Vec<String>,
    /// Shows the plan, and changes nothing
    #[arg(long)]
    dry_run: bool,
    /// Shows every field in the plan
    #[arg(long, requires = "dry_run")]
    full: bool,
    /// Deletes and recreates these objects if an immutable field changes: `Kind`, `Kind/name` or `Kind/namespace/name`
    #[arg(long, value_name = "OBJECT", value_delimiter = ',', value_parser = pattern)]
    recreate: Vec<ObjectPattern>,
    /// Takes back objects that kubectl or another deployment tool has taken over since
    #[arg(long)]
    adopt: bool,
    /// Keeps objects that the revision didn't have; a later run can still prune them
    #[arg(long)]
    no_prune: bool,
    /// Skips the delete hooks of releases that the revision didn't have
    #[arg(long)]
    no_delete_hooks: bool,
    /// Treats warnings as errors
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    output: OutputFlag,
    #[command(flatten)]
    stack: InstallationFlags,
    #[command(flatten)]
    installing: InstallFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl Rollback {
    pub(super) fn format(&self) -> Format {
        if self.dry_run { self.output.document() } else { self.output.events() }
    }

    pub(super) async fn run(self, printer: &Printer) -> Result<(), Failure> {
        let Recorded { cluster, site, installation, history } =
            Recorded::find(&self.stack, &self.cluster, printer).await?;
        let Self { only, recreate, adopt, installing, .. } = self;
        let target = history.target(self.to.map_or(Aim::Previous, Aim::Number), &only);
        let target = target.map_err(|fault| Failure::of_input(vec![*fault]))?;
        let (keeps_leftovers, skips_delete_hooks) = (self.no_prune, self.no_delete_hooks);
        let options = Options { only, recreate, adopt, keeps_leftovers, skips_delete_hooks, ..Options::default() };
        let restoration = Restoration::of(&cluster, &installation, &history, target, options).await?;
        printer.mask(restoration.secrets());
        let (options, threshold) =
            (restoration.options.clone(), if self.strict { Severity::Warning } else { Severity::Error });
        if self.dry_run {
            let plan = restoration.draft(&site).await?.check_for(Purpose::Check, &site, options).await?;
            printer.plan(&plan, if self.full { Detail::Full } else { Detail::Fitted });
            return verdict(&plan.findings, threshold);
        }
        let (subject, installing, consent) = (Subject::Revision(&restoration), &installing, &mut installing.consent());
        let install = Install { subject, site: &site, options, threshold, installing, consent, printer };
        Box::pin(install.run(&cluster)).await?.1.result()
    }
}
