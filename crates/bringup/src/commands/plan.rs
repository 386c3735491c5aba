use bringup_stack::rules::invalid_option::INVALID_OPTION;
use clap::{Args, ValueEnum};

use crate::arguments::{ClusterFlags, InputFlags, OfflineFlags, PlanFlags};
use crate::deployer::DeployerFlags;
use crate::failure::{Exit, Failure, verdict};
use crate::output::{Detail, Drawing, Format, Printer};
use crate::prepare::{Site, graded};
use crate::survey::Survey;

/// Shows what would change, in what order, and why
#[derive(Args)]
#[command(after_help = "Examples:
  bringup plan
  bringup plan -o markdown --exit-code > comment.md
  bringup plan --target gke --graph html > plan.html
  bringup plan -f apps/ --for argocd
  bringup plan --offline --images")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of the command line")]
pub(crate) struct Plan {
    /// Prints the install order as a graph instead of the plan
    #[arg(long, value_name = "FORM", num_args = 0..=1, default_missing_value = "text", conflicts_with_all = ["images", "output"])]
    graph: Option<Drawing>,
    /// Shows each object in the graph, instead of only the components
    #[arg(long, requires = "graph")]
    objects: bool,
    /// Lists the container images instead of the plan
    #[arg(long)]
    images: bool,
    /// Shows every object and every field, without shortening the output
    #[arg(long)]
    full: bool,
    /// Exits with 3 if `apply` would change anything
    #[arg(long)]
    exit_code: bool,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub(super) output: Output,
    #[command(flatten)]
    deployer: DeployerFlags,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    planning: PlanFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    offline: OfflineFlags,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Output {
    Text,
    Json,
    /// For a comment on a pull request
    Markdown,
}

impl Output {
    pub(super) fn format(self) -> Format {
        match self {
            Self::Text => Format::Text,
            Self::Json => Format::Json,
            Self::Markdown => Format::Markdown,
        }
    }
}

impl Plan {
    pub(super) async fn run(self, printer: &Printer) -> Result<(), Failure> {
        if !self.deployer.can_be_planned() {
            let finding = INVALID_OPTION.error("`plan --for` takes `flux` or `argocd`");
            return Err(Failure::cannot_run(finding.help("`check --for` takes the other deployers")));
        }
        let mut sources = self.deployer.open(&self.input, printer)?;
        let options = self.planning.options();
        let site = Site::of(&sources, &options.only, &self.cluster, &self.offline)?;
        let mut draft = sources.draft(&site).await?;
        let survey = Survey::take(&mut sources, &options, self.offline.is_asked() || self.images).await?;
        let of_nodes = survey.attach(&mut draft.stack);
        let (plan, mut findings) = self.deployer.judge(draft, &site, options).await?;
        findings.extend(of_nodes);
        let plan = graded(plan, findings, self.deployer.purpose());
        match self.graph {
            Some(drawing) => printer.graph(&plan, drawing, self.objects),
            None if self.images => printer.images(&plan),
            None => printer.plan(&plan, if self.full { Detail::Full } else { Detail::Fitted }),
        }
        if self.graph.is_some() || self.images {
            plan.findings.iter().for_each(|finding| printer.aside(finding));
        }
        verdict(&plan.findings, self.planning.threshold())?;
        if self.exit_code && plan.may_change_anything() { Err(Failure::told(Exit::WouldChange)) } else { Ok(()) }
    }
}
