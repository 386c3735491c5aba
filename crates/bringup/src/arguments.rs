//! The flags that several commands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bringup_cluster::{Access, Timeouts};
use bringup_model::{ObjectPattern, Severity};
use bringup_plan::Options;
use bringup_plan::removal::Purge;
use bringup_stack::Inputs;
use clap::{Args, Parser};

use crate::commands::Command;
use crate::consent::Consent;

/// Installs a GPU cluster's software right the first time.
#[derive(Parser)]
#[command(name = "bringup", version, max_term_width = 120, after_help = EXIT_CODES)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
}

pub(crate) const STACK_FILE: &str = "bringup.yaml";
const EXIT_CODES: &str = "Exit codes: 0 success; 1 the input has an error, or the install or a node failed; 2 bringup couldn't run; 3 `plan --exit-code` found changes.";

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Input")]
pub(crate) struct InputFlags {
    /// A stack file, manifests (a file, a folder or `-`), a chart, a kustomization, a helmfile, or an AICR bundle or
    /// recipe. For `check` and `vars`, also an Ansible playbook or role [default: bringup.yaml]
    #[arg(short = 'f', long = "file", value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    /// The name of a stack that has no stack file
    #[arg(long)]
    pub(crate) name: Option<String>,
    /// The namespace for objects that have none
    #[arg(short, long)]
    pub(crate) namespace: Option<String>,
    /// The environment to use, as declared in the stack file or the helmfile
    #[arg(long = "env", value_name = "NAME")]
    pub(crate) environment: Option<String>,
    /// Overrides a variable of the stack
    #[arg(long, value_name = "NAME=VALUE")]
    pub(crate) set: Vec<String>,
    /// The `recipes` folder that an AICR recipe's paths start from [default: the nearest one above the recipe]
    #[arg(long, value_name = "FOLDER")]
    pub(crate) recipe_data: Option<PathBuf>,
    /// Fails unless every chart is pinned in `bringup.lock`
    #[arg(long)]
    pub(crate) locked: bool,
}

impl InputFlags {
    pub(crate) fn inputs(&self) -> Inputs {
        let Self { paths, name, namespace, environment, set, recipe_data, locked } = self.clone();
        Inputs { paths, name, namespace, environment, set, recipe_data, is_locked: locked, ..Inputs::default() }
    }
}

// For a command that needs no stack, and takes some settings from one.
#[derive(Args, Clone)]
pub(crate) struct SettingsFlags {
    /// A stack file to read `knowledge` and settings from, without rendering it [default: bringup.yaml, if there is
    /// one]
    #[arg(short, long, value_name = "PATH")]
    pub(crate) file: Option<PathBuf>,
    /// The environment to use, as declared in the stack file
    #[arg(long = "env", value_name = "NAME")]
    environment: Option<String>,
    /// Overrides a variable of the stack
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
}

impl SettingsFlags {
    /// `None` if there is no stack file.
    pub(crate) fn input(&self) -> Option<InputFlags> {
        let Self { file, environment, set } = self.clone();
        (file.is_some() || Path::new(STACK_FILE).exists()).then(|| InputFlags {
            paths: Vec::from_iter(file),
            environment,
            set,
            ..InputFlags::default()
        })
    }
}

// For a command that works on what the cluster has recorded.
#[derive(Args, Clone)]
#[command(next_help_heading = "Stack")]
pub(crate) struct InstallationFlags {
    /// A stack file to read the stack's name and cluster from [default: bringup.yaml]
    #[arg(short, long, value_name = "PATH")]
    pub(crate) file: Option<PathBuf>,
    /// The stack's name, in place of a file
    #[arg(long)]
    pub(crate) name: Option<String>,
    /// The default namespace that the stack was installed with
    #[arg(short, long)]
    pub(crate) namespace: Option<String>,
    /// The environment that the stack was installed with
    #[arg(long = "env", value_name = "NAME")]
    pub(crate) environment: Option<String>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Planning")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of the command line")]
pub(crate) struct PlanFlags {
    /// Limits the command to these components, separated by commas
    #[arg(long, value_name = "COMPONENT", value_delimiter = ',')]
    only: Vec<String>,
    /// Turns off a remedy (an automatic fix) by name, or all of them with `all`
    #[arg(long = "no-remedy", value_name = "NAME", value_delimiter = ',')]
    without_remedies: Vec<String>,
    /// Takes over objects that kubectl or another deployment tool owns
    #[arg(long)]
    adopt: bool,
    /// Treats warnings as errors
    #[arg(long)]
    strict: bool,
    /// Deletes and recreates these objects if an immutable field changes: `Kind`, `Kind/name` or `Kind/namespace/name`
    #[arg(long, value_name = "OBJECT", value_delimiter = ',', value_parser = pattern)]
    recreate: Vec<ObjectPattern>,
    /// Keeps objects that were removed from the stack; a later run can still prune them
    #[arg(long)]
    no_prune: bool,
    /// Allows pruning when an input has become empty. `--yes` doesn't imply this
    #[arg(long)]
    allow_empty: bool,
    #[command(flatten)]
    removal: RemovalFlags,
}

impl PlanFlags {
    /// The mildest finding that makes the command fail.
    pub(crate) fn threshold(&self) -> Severity {
        if self.strict { Severity::Warning } else { Severity::Error }
    }

    pub(crate) fn options(&self) -> Options {
        let Self { only, without_remedies, adopt, recreate, no_prune, allow_empty, .. } = self.clone();
        Options {
            only,
            without_remedies,
            adopt,
            recreate,
            keeps_leftovers: no_prune,
            allows_empty: allow_empty,
            ..self.removal.options()
        }
    }
}

#[derive(Args, Clone)]
pub(crate) struct RemovalFlags {
    /// Also deletes these kinds of objects, which are kept by default: `crds`, `namespaces`, `claims`
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = purge)]
    purge: Vec<Purge>,
    /// Skips the pre-delete and post-delete hooks
    #[arg(long)]
    no_delete_hooks: bool,
}

impl RemovalFlags {
    pub(crate) fn options(&self) -> Options {
        Options { purges: self.purge.clone(), skips_delete_hooks: self.no_delete_hooks, ..Options::default() }
    }
}

fn purge(text: &str) -> Result<Purge, &'static str> {
    Purge::ALL.into_iter().find(|purge| purge.name() == text).ok_or("choose from `crds`, `namespaces` and `claims`")
}

pub(crate) fn pattern(text: &str) -> Result<ObjectPattern, &'static str> {
    ObjectPattern::parse(text).ok_or("write it like `Deployment/gpu/operator`")
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct ClusterFlags {
    /// The kubeconfig file to use instead of `KUBECONFIG` or `~/.kube/config`
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use instead of the current one
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The namespace in which bringup keeps its lock and its record of installed objects [default: bringup-system]
    #[arg(long, value_name = "NAMESPACE")]
    state_namespace: Option<String>,
}

impl ClusterFlags {
    pub(crate) fn access(&self) -> Access {
        let Self { kubeconfig, context, state_namespace } = self.clone();
        Access { kubeconfig, context, state_namespace }
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Without a cluster")]
pub(crate) struct OfflineFlags {
    /// Doesn't use the cluster, even if there is a kubeconfig
    #[arg(long)]
    pub(crate) offline: bool,
    /// Assumes a fresh cluster of this platform: generic, gke, eks, aks, openshift or k3s
    #[arg(long, value_name = "PLATFORM")]
    pub(crate) target: Option<String>,
    /// Assumes this version of Kubernetes
    #[arg(long, value_name = "VERSION")]
    pub(crate) kube_version: Option<String>,
    /// Uses a file from `bringup snapshot` instead of the live cluster
    #[arg(long, value_name = "FILE", conflicts_with_all = ["target", "kube_version"])]
    pub(crate) snapshot: Option<PathBuf>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Installing")]
pub(crate) struct InstallFlags {
    /// How long to wait for each object to become ready, or each playbook to finish. The time counts from when its
    /// dependencies are ready, and restarts when it makes progress
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = duration)]
    timeout: Duration,
    /// How long a container without a probe must stay up before the run succeeds [default: 5s; in a rehearsal, 0s]
    #[arg(long, value_name = "DURATION", env = "BRINGUP_SETTLE", value_parser = duration)]
    pub(crate) settle: Option<Duration>,
    /// How long to wait for another run of bringup to release the lock
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = duration)]
    lock_timeout: Duration,
    /// Writes an HTML report with the run's order, timeline and findings
    #[arg(long, value_name = "FILE")]
    pub(crate) report: Option<PathBuf>,
    /// Allows changes that evict GPU workloads. `--yes` doesn't imply this
    #[arg(long)]
    allow_disruption: bool,
    /// Answers prompts with yes
    #[arg(short, long)]
    yes: bool,
}

impl InstallFlags {
    pub(crate) fn timeouts(&self) -> Timeouts {
        Timeouts { step: self.timeout, settle: self.settle.unwrap_or(Duration::from_secs(5)), lock: self.lock_timeout }
    }

    pub(crate) fn consent(&self) -> Consent {
        Consent { to_delete: self.yes, to_disrupt: self.allow_disruption, ..Consent::default() }
    }
}

pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let signed = text.parse::<jiff::SignedDuration>().ok();
    signed.and_then(|signed| signed.try_into().ok()).ok_or("write it like `90s`, `15m` or `1h30m`")
}

impl OfflineFlags {
    /// Whether any of them says that nothing live is to be asked.
    pub(crate) fn is_asked(&self) -> bool {
        self.offline || self.target.is_some() || self.kube_version.is_some() || self.snapshot.is_some()
    }
}
