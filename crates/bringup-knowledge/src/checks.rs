//! The parts of the knowledge that only the checks use.

use std::collections::BTreeMap;

use bringup_model::{ApiResource, Apis, FieldPath, Json, ObjectKey, glob, kinds};
use serde::Deserialize;
use serde_json::Value;

use super::{Link, OperatorFacts};
use crate::Expression;

/// Some kinds of one API version, each with its plural, and the versions of Kubernetes that serve them.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ApiFacts {
    pub api_version: String,
    pub kinds: BTreeMap<String, String>,
    pub cluster_kinds: BTreeMap<String, String>,
    pub added: Option<String>,
    pub removed: Option<String>,
    /// Whether it is off by default.
    pub opt_in: bool,
    /// Completes "use …", for a kind that has no later version.
    pub instead: Option<String>,
}

/// The pods that an operator starts for a custom resource.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Operands {
    /// When their namespace has to allow privileged pods.
    pub privileged: Option<Expression>,
    /// The field with their tolerations, if they are meant for the GPU nodes.
    pub tolerations: Option<String>,
    pub always_tolerates: Vec<Value>,
    /// What they tolerate while that field is empty.
    pub default_tolerations: Vec<Value>,
}

/// A setting that is known to fail.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Pitfall {
    pub when: Expression,
    #[serde(default)]
    pub platforms: Vec<String>,
    /// `key=value`, which a GPU node must have.
    pub node_label: Option<String>,
    /// What must hold for at least one node.
    pub any_node: Option<Expression>,
    /// A kind of which any object mends it, or `Kind/pattern` for only those of such a name.
    pub unless_present: Option<String>,
    /// A kind that mends it by being served.
    pub unless_served: Option<String>,
    #[serde(default)]
    pub path: String,
    /// Follows the name of the object.
    pub message: String,
    pub help: String,
}

/// What an operator's maker has validated. Keys name facts, and values are constraints as under a stack's `requires`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Compatibility {
    /// When the rules were taken from their source.
    pub as_of: String,
    /// Beside those of the cluster and its nodes, the facts that the object itself gives.
    pub facts: BTreeMap<String, OwnFact>,
    pub rules: Vec<CompatibilityRule>,
    /// The object's field whose labels tell its nodes from others'.
    node_selector: Option<String>,
}

impl Compatibility {
    pub fn concerns(&self, object: &Value, node: &Value) -> bool {
        let mut labels =
            self.node_selector.iter().flat_map(|path| FieldPath::from(path.as_str()).find(object).entries(""));
        labels.all(|(key, value)| node.label(key) == value.as_str())
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnFact {
    pub path: String,
    pub unless: Option<Expression>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CompatibilityRule {
    pub when: BTreeMap<String, String>,
    #[serde(default)]
    pub needs: BTreeMap<String, String>,
    /// The facts that all GPU nodes must share.
    #[serde(default)]
    pub uniform: Vec<String>,
    /// What goes wrong otherwise and what to do, where more is known than that it wasn't validated.
    pub because: Option<String>,
}

/// Something that a node must have only once.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Singleton {
    /// The images of a DaemonSet that is a copy.
    pub program: OperatorFacts,
    /// Other commands in those images.
    pub unless_runs: Vec<String>,
    /// The custom resources that make an operator start a copy.
    pub kinds: Vec<Link>,
    /// Whether a second copy never becomes ready.
    pub fails: bool,
    pub help: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Autoscalers {
    /// Their images and API groups.
    pub program: OperatorFacts,
    /// Labels and annotations of the nodes that they manage.
    pub node_marks: Vec<String>,
    pub status_config_map: String,
    pub status_namespaces: Vec<String>,
}

impl Autoscalers {
    /// Where one would keep its status.
    pub fn statuses(&self) -> impl Iterator<Item = ObjectKey> {
        self.status_namespaces.iter().map(|namespace| kinds::CONFIG_MAP.named(Some(namespace), &self.status_config_map))
    }

    /// An API or a node by which one shows.
    pub fn sign_in(&self, apis: &Apis, nodes: &[&Value]) -> Option<String> {
        let is_marked = |node: &&&Value| {
            let mut keys = node.entries("metadata.labels").chain(node.entries("metadata.annotations"));
            keys.any(|(key, _)| self.node_marks.iter().any(|mark| glob(mark, key)))
        };
        let api = apis.iter().find(|api| self.program.groups.iter().any(|it| *it == api.kind.group));
        let node =
            || nodes.iter().find(is_marked).map(|node| format!("the labels or annotations of Node {}", node.name()));
        api.map(ApiResource::api_version).or_else(node)
    }
}
