//! What sets one kind of cluster apart, from `data/platforms.yaml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{CustomKind, embedded};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    #[default]
    Generic,
    Gke,
    Eks,
    Aks,
    OpenShift,
    K3s,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Platform {
    pub(crate) labels: Map<String, Value>,
    pub(crate) gpu_labels: Map<String, Value>,
    /// The label that names a node's operating system.
    pub(crate) os_label: Option<String>,
    pub(crate) node_info: Map<String, Value>,
    pub(crate) provider_id: Option<String>,
    pub(crate) admission_plugins: Vec<String>,
    pub(crate) admission_configuration: Vec<Value>,
    pub(crate) storage: Option<Storage>,
    pub(crate) kinds: Vec<CustomKind>,
    pub(crate) objects: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Storage {
    pub(crate) class: String,
    pub(crate) provisioner: String,
    pub(crate) default: bool,
}

impl Target {
    pub(crate) fn platform(self) -> &'static Platform {
        static PLATFORMS: LazyLock<BTreeMap<Target, Platform>> =
            LazyLock::new(|| embedded(include_str!("../data/platforms.yaml")));
        &PLATFORMS[&self]
    }
}

#[cfg(test)]
mod tests {
    use super::Target;

    #[test]
    fn every_target_has_a_storage_class() {
        for target in [Target::Generic, Target::Gke, Target::Eks, Target::Aks, Target::OpenShift, Target::K3s] {
            assert!(target.platform().storage.is_some(), "{target:?}");
        }
    }
}
