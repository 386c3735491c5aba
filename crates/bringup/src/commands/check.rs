use std::collections::BTreeMap;

use bringup_check::rules::missing_image::Pulls;
use bringup_model::image::Lookup;
use bringup_model::{Finding, count, quoted_list};
use bringup_stack::declared_environments;
use bringup_tools::registry;
use clap::{Args, ValueEnum};
use tokio::task::block_in_place;

use crate::arguments::{ClusterFlags, InputFlags, OfflineFlags, PlanFlags};
use crate::deployer::DeployerFlags;
use crate::failure::{Exit, Failure, verdict};
use crate::output::{Format, Printer};
use crate::playbooks::{self, PlaybookFlags};
use crate::prepare::{Site, graded};
use crate::survey::Survey;

/// Predicts what would fail during an install, without changing the cluster
#[derive(Args)]
#[command(after_help = "Examples:
  bringup check
  bringup check -f charts/gpu-operator --target gke
  bringup check --images
  bringup check --all-envs --locked
  bringup check -f crds/ --for kubectl
  bringup check -f site.yml -i inventory.ini
  bringup check -f helmfile.yaml --for helmfile
  bringup check -f clusters/prod --for flux")]
pub(crate) struct Check {
    #[command(flatten)]
    deployer: DeployerFlags,
    /// Asks the registries whether each image exists for the nodes' architecture
    #[arg(long)]
    images: bool,
    /// Checks each environment of the stack file, without a cluster
    #[arg(long, conflicts_with = "environment")]
    all_envs: bool,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub(super) output: Output,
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

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Output {
    Text,
    Json,
    Sarif,
    Github,
    Markdown,
}

impl Output {
    pub(super) fn format(self) -> Format {
        match self {
            Self::Text => Format::Text,
            Self::Json => Format::Json,
            Self::Sarif => Format::Sarif,
            Self::Github => Format::GitHub,
            Self::Markdown => Format::Markdown,
        }
    }
}

impl Check {
    pub(super) async fn run(self, printer: &Printer) -> Result<(), Failure> {
        let analyses = self.playbook.analyse(&self.input)?;
        if !analyses.is_empty() {
            return playbooks::report(analyses, self.planning.threshold(), printer);
        }
        let environments = if self.all_envs { declared_environments(&self.input.inputs())? } else { Vec::new() };
        let findings = if environments.is_empty() {
            self.judge(&self.input, printer).await?
        } else {
            self.judge_each(environments, printer).await?
        };
        printer.findings(&findings);
        verdict(&findings, self.planning.threshold())
    }

    /// A finding that several environments have is given once.
    async fn judge_each(&self, environments: Vec<String>, printer: &Printer) -> Result<Vec<Finding>, Failure> {
        let (mut all, mut positions) = (Vec::<Finding>::new(), BTreeMap::new());
        printer.say(&format!("Checking {}", quoted_list(&environments)));
        for name in environments {
            let findings = match self
                .judge(&InputFlags { environment: Some(name.clone()), ..self.input.clone() }, printer)
                .await
            {
                Err(failure) if failure.exit != Exit::Failed => return Err(failure),
                Err(Failure { findings, .. }) | Ok(findings) => findings,
            };
            for finding in findings {
                let position = *positions.entry(finding.to_string()).or_insert(all.len());
                all.extend((position == all.len()).then_some(finding));
                all[position].environments.push(name.clone());
                all[position].environments.dedup();
            }
        }
        all.sort_by_key(|finding| finding.severity);
        Ok(all)
    }

    async fn judge(&self, input: &InputFlags, printer: &Printer) -> Result<Vec<Finding>, Failure> {
        let mut sources = self.deployer.open(input, printer)?;
        let offline = OfflineFlags { offline: self.offline.offline || self.all_envs, ..self.offline.clone() };
        let options = self.planning.options();
        let site = Site::of(&sources, &options.only, &self.cluster, &offline)?;
        let draft = sources.draft(&site).await?;
        let survey = if offline.is_asked() { None } else { Some(Survey::take(&mut sources, &options, false).await?) };
        let (plan, mut findings) = self.deployer.judge(draft, &site, options).await?;
        findings.extend(survey.iter().flat_map(Survey::findings));
        if self.images {
            let pulls = Pulls::of(&plan);
            let lookups = block_in_place(|| registry::look_up(&Vec::from_iter(pulls.names())));
            let answered = lookups.values().filter(|it| !matches!(it, Lookup::Unanswered(_))).count();
            printer.say(&format!("Looked up {answered} of {}", count(lookups.len(), "image")));
            findings.extend(pulls.judge(&lookups));
        }
        let plan = graded(plan, findings, self.deployer.purpose());
        let findings = plan.findings.clone();
        // Freeing its objects would take a twentieth of the run, and the process is about to end.
        if !self.all_envs {
            std::mem::forget(plan);
        }
        Ok(findings)
    }
}
