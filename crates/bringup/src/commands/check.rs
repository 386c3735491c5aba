use std::collections::BTreeMap;

use bringup_check::rules::missing_image::Pulls;
use bringup_check::{Deployer, Purpose};
use bringup_export::declared::{Contents, Declared};
use bringup_model::{Finding, count, quoted_list};
use bringup_stack::{Secrecy, declared_environments};
use bringup_tools::registry;
use clap::{Args, ValueEnum};
use tokio::task::block_in_place;

use crate::arguments::{ClusterFlags, InputFlags, OfflineFlags, PlanFlags};
use crate::declared::follow;
use crate::failure::{Exit, Failure, verdict};
use crate::output::{Format, Printer};
use crate::playbooks::{self, PlaybookFlags};
use crate::prepare::{Site, Sources, graded};

/// Predicts what would fail, and stores nothing
#[derive(Args)]
#[command(after_help = "Examples:
  bringup check
  bringup check -f charts/gpu-operator --target gke
  bringup check --images
  bringup check --all-envs --locked
  bringup check -f crds/ --for kubectl
  bringup check -f site.yml -i inventory.ini
  bringup check -f helmfile.yaml --for helmfile")]
pub(crate) struct Check {
    /// Also reports what bringup would mend and this deployer won't, and the gaps in the order declared for it
    #[arg(long = "for", value_name = "DEPLOYER")]
    deployer: Option<For>,
    /// Asks the registries whether each image exists for the nodes' architecture
    #[arg(long)]
    images: bool,
    /// Checks each environment of the stack file, without a cluster
    #[arg(long, conflicts_with = "environment")]
    all_envs: bool,
    /// The form of the output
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
enum For {
    Kubectl,
    Helm,
    Helmfile,
    Flux,
    Argocd,
    Cvo,
}

impl For {
    fn purpose(self) -> Purpose {
        Purpose::For(match self {
            Self::Cvo => return Purpose::Payload,
            Self::Kubectl => Deployer::Kubectl,
            Self::Helm | Self::Helmfile | Self::Flux => Deployer::Helm,
            Self::Argocd => Deployer::ArgoCd,
        })
    }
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
        let secrecy = if matches!(self.deployer, Some(For::Flux | For::Argocd)) {
            Secrecy::IfAvailable
        } else {
            Secrecy::Required
        };
        let mut sources = Sources::open_with(input, secrecy, printer)?;
        sources.is_for_argo_cd = matches!(self.deployer, Some(For::Argocd));
        let offline = OfflineFlags { offline: self.offline.offline || self.all_envs, ..self.offline.clone() };
        let site = Site::of(&sources, &self.cluster, &offline).await?;
        let purpose = self.deployer.map_or(Purpose::Check, For::purpose);
        let mut draft = sources.draft(&site).await?;
        let declared = match self.deployer {
            Some(For::Helmfile) => Some(Declared::for_helmfile(&mut draft.stack)),
            Some(For::Flux) => Some(follow(Contents::for_flux(), &mut draft, &site, printer).await?),
            Some(For::Argocd) => Some(follow(Contents::for_argo_cd(), &mut draft, &site, printer).await?),
            _ => None,
        };
        let (plan, mut findings) = Box::pin(draft.judge(purpose, &site, self.planning.options())).await?;
        if let Some(declared) = declared {
            findings = declared.judge(&plan, findings);
        }
        if self.images {
            let pulls = Pulls::of(&plan);
            let lookups = block_in_place(|| registry::look_up(&Vec::from_iter(pulls.names())));
            printer.say(&format!("Looked up {}", count(lookups.len(), "image")));
            findings.extend(pulls.judge(&lookups));
        }
        let plan = graded(plan, findings, purpose);
        let findings = plan.findings.clone();
        // Freeing its objects would take a twentieth of the run, and the process is about to end.
        if !self.all_envs {
            std::mem::forget(plan);
        }
        Ok(findings)
    }
}
