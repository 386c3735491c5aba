use std::path::PathBuf;
use std::time::Duration;

use bringup_cluster::{Access, Cluster};
use bringup_model::{Deferral, GroupKind, Provided, Stack};
use bringup_plan::Facts;
use bringup_sandbox::{CustomKind, Options, Sandbox, Target, simulates_group};
use clap::Args;
use serde::Deserialize;
use serde_json::json;

use crate::arguments::{InputFlags, InstallFlags, PlanFlags, duration};
use crate::failure::{Exit, Failure};
use crate::install::{Install, Reach, Subject};
use crate::output::{OutputFlag, Printer};
use crate::pipeline::interruption;
use crate::prepare::{Draft, Site, Sources};
use crate::rules::{not_rehearsed::NOT_REHEARSED, sandbox_failed};

/// Tries the install on a temporary local control plane that simulates the target cluster
#[derive(Args)]
#[command(after_help = "Examples:
  bringup rehearse
  bringup rehearse --target gke --gpu-nodes 40
  bringup rehearse --keep")]
pub(crate) struct Rehearse {
    /// The platform to imitate: generic, gke, eks, aks, openshift, k3s, or one that the stack describes [default: the
    /// stack's `target`, or generic]
    #[arg(long, value_name = "PLATFORM")]
    target: Option<String>,
    /// Recreates the nodes, quotas and policies from a `bringup snapshot` file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["target", "cpu_nodes", "gpu_nodes"])]
    snapshot: Option<PathBuf>,
    /// Leaves the control plane up, with a kubeconfig, until Ctrl-C
    #[arg(long)]
    keep: bool,
    /// How many nodes without GPUs to simulate
    #[arg(long, value_name = "COUNT", default_value_t = 1)]
    cpu_nodes: u16,
    /// How many nodes with eight GPUs to simulate
    #[arg(long, value_name = "COUNT", default_value_t = 2)]
    gpu_nodes: u16,
    /// How long a simulated pod takes to start
    #[arg(long, value_name = "DURATION", default_value = "300ms", value_parser = duration)]
    pod_start: Duration,
    #[command(flatten)]
    pub(super) output: OutputFlag,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    planning: PlanFlags,
    #[command(flatten)]
    installing: InstallFlags,
}

impl Rehearse {
    pub(super) async fn run(mut self, printer: &Printer) -> Result<(), Failure> {
        // No container runs, so none can crash.
        self.installing.settle.get_or_insert_default();
        let mut sources = Sources::open(&self.input, printer)?;
        let target = self.target.clone().or_else(|| sources.loader.settings().target.clone());
        let target = target.unwrap_or_else(|| "generic".to_owned());
        let saved = self.snapshot.as_deref().map(super::snapshot::read).transpose()?;
        let facts = saved.unwrap_or_else(|| Facts::assumed(Some(target.clone()), None));
        let preview = sources.draft(&Site::Offline(facts)).await?;
        let target = preview.facts.platform(&preview.knowledge).map_or(target, |(name, _)| name.clone());
        let seed = bringup_check::seed(&preview.facts, &preview.stack, &preview.knowledge);
        let mut options = self.options_for(&target, &preview.stack, seed)?;
        if self.snapshot.is_none() {
            options.assumed_kinds.extend(described_kinds(&preview, &options.assumed_kinds));
        }
        drop(preview);
        printer.say(&format!("Starting a throwaway {target} cluster"));
        if Target::deserialize(json!(target)).is_err() {
            printer.say("Only this platform's APIs are simulated. `bringup check --target` checks the rest");
        }
        let sandbox = Sandbox::start(&sources.tools, options)
            .await
            .map_err(|error| Failure::cannot_run(sandbox_failed::report(&error)))?;

        let ending = Box::pin(self.install(&mut sources, &sandbox, printer)).await;
        let ending = ending.map_err(|failure| {
            printer.failure(&failure);
            Failure::told(failure.exit)
        });
        if !ending.as_ref().is_err_and(|failure| failure.exit == Exit::Interrupted) {
            printer.assumptions(&sandbox.assumptions());
            if self.keep {
                let path = sandbox.kubeconfig().display().to_string();
                printer.say(&format!("The cluster stays up until Ctrl-C. Its kubeconfig is {path}"));
                printer.event("kept", json!({"kubeconfig": path}));
                interruption().await;
            }
        }
        sandbox.stop().await;
        ending
    }

    fn options_for(&self, target: &str, stack: &Stack, seed: Vec<serde_json::Value>) -> Result<Options, Failure> {
        let mut options = Options {
            target: Target::deserialize(json!(target)).unwrap_or_default(),
            cpu_nodes: self.cpu_nodes.into(),
            gpu_nodes: self.gpu_nodes.into(),
            pod_start: self.pod_start,
            seed,
            ..Options::default()
        };
        let objects = || stack.components.iter().flat_map(|component| &component.objects);
        for provided in stack.components.iter().flat_map(|component| &component.provides) {
            let Provided::Kind(kind) = &provided.value else { continue };
            let is_defined = objects().any(|crd| GroupKind::defined_by(&crd.body) == *kind);
            if !is_defined && let Some(user) = objects().find(|object| object.is(kind)) {
                options.assumed_kinds.push(CustomKind {
                    name: format!("{}s.{}", kind.kind.to_lowercase(), kind.group),
                    kind: kind.kind.to_string(),
                    version: user.version().to_owned(),
                    namespaced: user.key.namespace.is_some(),
                    no_status: true,
                });
            }
        }
        if let Some(first) = stack.requires.get("os").and_then(|it| it.value.split("||").next()) {
            options.assume_os(first.trim());
        }
        options
            .prepare_for(objects().map(|object| &object.body))
            .map_err(|error| Failure::cannot_run(sandbox_failed::report(&error)))?;
        Ok(options)
    }

    async fn install(&self, sources: &mut Sources, sandbox: &Sandbox, printer: &Printer) -> Result<(), Failure> {
        let access = Access { kubeconfig: Some(sandbox.kubeconfig().to_owned()), ..Access::default() };
        let cluster = Cluster::connect(&access)?;
        let site = Site::Live { cluster: cluster.clone(), access };
        let reach = Reach::Sandbox(
            sandbox,
            match self.snapshot {
                Some(_) => leave_out_what_cannot_run,
                None => |draft| {
                    leave_out_what_cannot_run(draft);
                    leave_out_requirements(&mut draft.stack);
                },
            },
        );
        let (subject, installing) = (Subject::Files(sources, reach), &self.installing);
        let (options, threshold, consent) =
            (self.planning.options(), self.planning.threshold(), &mut installing.consent());
        Install { subject, site: &site, options, threshold, installing, consent, printer }
            .run(&cluster)
            .await?
            .1
            .result()
    }
}

/// The kinds that the stack uses and that only its own knowledge says are served.
fn described_kinds(preview: &Draft, assumed: &[CustomKind]) -> Vec<CustomKind> {
    let stock = Facts::assumed(preview.facts.target.clone(), None).apis;
    let objects = || preview.stack.components.iter().flat_map(|component| &component.objects);
    let described = preview.facts.apis.iter().filter(|api| {
        stock.preferred(&api.kind).is_none()
            && objects().find(|it| it.is(&api.kind)).is_some_and(|user| user.version() == api.version)
            && !objects().any(|crd| GroupKind::defined_by(&crd.body) == api.kind)
    });
    let kinds = described.map(|api| CustomKind {
        name: format!("{}.{}", api.plural, api.kind.group),
        kind: api.kind.kind.to_string(),
        version: api.version.clone(),
        namespaced: api.namespaced,
        no_status: true,
    });
    kinds.filter(|kind| assumed.iter().all(|other| other.name != kind.name)).collect()
}

fn leave_out_what_cannot_run(Draft { stack, knowledge, .. }: &mut Draft) {
    leave_out_playbooks(stack);
    // Nothing would ever write the status that these wait for.
    knowledge.queue_entries.clear();
    for (kind, facts) in &mut knowledge.kinds {
        // The versions are the sandbox's own.
        facts.compatibility = None;
        facts.ready.take_if(|rule| !rule.stored && !simulates_group(&GroupKind::parse(kind).group));
    }
}

/// They speak of the real cluster, and these nodes are invented.
fn leave_out_requirements(stack: &mut Stack) {
    if let Some(first) = std::mem::take(&mut stack.requires).into_values().next() {
        let finding = NOT_REHEARSED.note("`requires` is not checked on simulated nodes").label(first.span, "");
        stack.findings.push(finding.help("run `bringup check` against a cluster or a snapshot to check it"));
    }
}

/// A playbook would change real hosts.
fn leave_out_playbooks(stack: &mut Stack) {
    for component in &mut stack.components {
        let why = match component.deferral.take_if(|deferral| !matches!(deferral, Deferral::Lookup(_))) {
            Some(Deferral::Playbook) => "a rehearsal runs no playbook",
            Some(Deferral::Nodes) => "a rehearsal registers no nodes",
            Some(_) => "it reads a playbook's outputs",
            None => continue,
        };
        let finding = NOT_REHEARSED.note(format!("`{}` is left out: {why}", component.name));
        stack.findings.push(finding.in_component(&component.name).label(component.declared.clone(), ""));
    }
}
