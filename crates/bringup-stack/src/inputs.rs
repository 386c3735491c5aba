//! What to load, and for which cluster.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bringup_model::gitops::Controller;
use bringup_model::{Apis, ObjectKey, Release, ReleaseHistory, Schema};
use serde_json::Value;

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// None means `bringup.yaml`, and `-` is standard input.
    pub paths: Vec<PathBuf>,
    pub name: Option<String>,
    /// The namespace of each component that names none.
    pub namespace: Option<String>,
    pub environment: Option<String>,
    /// `NAME=VALUE`, or `COMPONENT.NAME=VALUE`.
    pub set: Vec<String>,
    /// The folder that an AICR recipe's paths start from.
    pub recipe_data: Option<PathBuf>,
    /// Whether the lock file must have every chart.
    pub is_locked: bool,
    pub secrecy: Secrecy,
    /// The paths are read as this controller would read them, and followed to all that it would install.
    pub controller: Option<Controller>,
    /// Whether helmfile will install them, so that it may render a release that bringup couldn't install.
    pub is_for_helmfile: bool,
    /// Of the clusters that the controller installs into, another than its own.
    pub destination: Option<String>,
}

/// How much a command needs the values of secrets. Where it does without one, a stand-in takes its place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Secrecy {
    #[default]
    Required,
    IfAvailable,
    Unread,
}

#[derive(Clone, Debug)]
pub struct RenderContext {
    /// As the server reports it, such as `v1.33.4-gke.1245000`.
    pub kube_version: String,
    pub apis: Apis,
    /// Given when the cluster may be read.
    pub access: Option<LookupAccess>,
    /// By namespace and name. A release that isn't listed is new.
    pub releases: BTreeMap<(String, String), ReleaseHistory>,
    pub default_namespace: String,
    /// Argo CD renders a chart at every sync, and without the cluster.
    pub is_for_argo_cd: bool,
    /// What the cluster has of the objects that following a repository has wanted.
    pub live: BTreeMap<ObjectKey, Value>,
}

impl RenderContext {
    pub(crate) fn history_of(&self, release: &Release) -> ReleaseHistory {
        self.releases.get(&(release.records_namespace().to_owned(), release.name.clone())).cloned().unwrap_or_default()
    }
}

/// An empty stock cluster that can't be read.
impl Default for RenderContext {
    fn default() -> Self {
        Self {
            kube_version: format!("v{}", Schema::BUILTIN_VERSION),
            apis: Apis::builtin(),
            access: None,
            releases: BTreeMap::new(),
            default_namespace: "default".to_owned(),
            is_for_argo_cd: false,
            live: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct LookupAccess {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}
