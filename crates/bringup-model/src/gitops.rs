//! What Flux or Argo CD makes of a repository.

use serde_json::Value;

use crate::{GroupKind, Json, Object, ObjectKey, Stack};

pub static KUSTOMIZATION: GroupKind = GroupKind::known("kustomize.toolkit.fluxcd.io", "Kustomization");
pub static HELM_RELEASE: GroupKind = GroupKind::known("helm.toolkit.fluxcd.io", "HelmRelease");
pub static APPLICATION: GroupKind = GroupKind::known("argoproj.io", "Application");
pub static APPLICATION_SET: GroupKind = GroupKind::known("argoproj.io", "ApplicationSet");

pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
pub const SYNC_HOOK: &str = "argocd.argoproj.io/hook";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Controller {
    Flux,
    ArgoCd,
}

impl Controller {
    pub fn name(self) -> &'static str {
        match self {
            Self::Flux => "Flux",
            Self::ArgoCd => "Argo CD",
        }
    }

    pub fn usual_namespace(self) -> &'static str {
        match self {
            Self::Flux => "flux-system",
            Self::ArgoCd => "argocd",
        }
    }

    /// Whether objects of this kind tell the controller what to do.
    pub fn reads(self, kind: &GroupKind) -> bool {
        match self {
            Self::Flux => kind.group.ends_with(".fluxcd.io") || kind.group == "fluxcd.controlplane.io",
            Self::ArgoCd => kind.group == "argoproj.io" && kind.kind.starts_with("App"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct GitOps {
    pub controller: Controller,
    pub deployments: Vec<Deployment>,
    /// The sources, variables and values that the repository doesn't have, and that a cluster may.
    pub wanted: Vec<ObjectKey>,
}

/// A Kustomization, a HelmRelease, an Application or an ApplicationSet.
#[derive(Clone, Debug)]
pub struct Deployment {
    /// Its `component` is the one that holds it.
    pub object: Object,
    /// Those that it installs.
    pub components: Vec<String>,
    pub coverage: Coverage,
    /// The ApplicationSet that makes it.
    pub generator: Option<ObjectKey>,
}

/// How much is known of what a deployment installs, from most to least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    #[default]
    Whole,
    /// It was rendered without some of its inputs.
    Approximate,
    /// Some of its objects are unknown, or all.
    Partial,
    /// It installs into another cluster.
    Elsewhere,
}

impl Deployment {
    pub fn creates_namespace(&self) -> bool {
        self.object.is_true("spec.install.createNamespace") || self.has_sync_option("CreateNamespace=true")
    }

    pub fn has_sync_option(&self, option: &str) -> bool {
        self.object.texts("spec.syncPolicy.syncOptions").any(|own| own == option)
    }

    /// By Flux's `dependsOn`, which joins only deployments of one kind.
    pub fn depends_on(&self, other: &Self) -> bool {
        self.dependencies().any(|key| key == other.object.key)
    }

    pub fn dependencies(&self) -> impl Iterator<Item = ObjectKey> {
        let object = &self.object;
        let key =
            |it: &Value| object.key.kind.named(it.text("namespace").or(object.namespace()), it.text_or_empty("name"));
        object.items("spec.dependsOn").iter().map(key)
    }

    /// Whether a HelmRelease's upgrade also writes the chart's `crds/`.
    pub fn upgrades_crds(&self) -> bool {
        self.object.at("spec.upgrade.crds") == "CreateReplace"
    }
}

/// Whether the object itself asks Argo CD for an option, such as `Prune=false`.
pub fn asks_for(object: &Value, option: &str) -> bool {
    object.annotation(SYNC_OPTIONS).is_some_and(|all| all.split(',').any(|own| own.trim() == option))
}

/// To Argo CD, a Helm hook's weight is a wave too.
pub fn wave(object: &Value) -> i64 {
    let number = |key| object.annotation(key)?.trim().parse().ok();
    number(SYNC_WAVE).or_else(|| number("helm.sh/hook-weight")).unwrap_or_default()
}

impl Stack {
    pub fn deployments(&self) -> &[Deployment] {
        self.gitops.as_ref().map_or(&[], |gitops| &gitops.deployments)
    }

    pub fn deployment_of(&self, component: &str) -> Option<&Deployment> {
        self.deployments().iter().find(|deployment| deployment.components.iter().any(|name| name == component))
    }

    /// Whether a sync option such as `Replace` is on for an object, by its own word or else by its Application's.
    pub fn syncs_with(&self, object: &Object, option: &str) -> bool {
        let (on, off) = (format!("{option}=true"), format!("{option}=false"));
        asks_for(&object.body, &on)
            || !asks_for(&object.body, &off)
                && self.deployment_of(&object.component).is_some_and(|it| it.has_sync_option(&on))
    }
}
