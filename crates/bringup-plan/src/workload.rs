//! Pods, and the built-in kinds that make them.

use bringup_model::{FieldPath, GroupKind, Json, Requirement, Selector, kinds};
use serde_json::{Value, json};

use crate::node_selection::{NodeSelection, required_terms};

pub const CRITICAL_CLASSES: [&str; 2] = ["system-node-critical", "system-cluster-critical"];

/// The part of an object that describes its pods. For a Pod, that is the object itself.
#[derive(Clone, Copy, Debug)]
pub struct PodTemplate<'a> {
    pub owner: &'a Value,
    pub spec: &'a Value,
    prefix: &'static str,
}

impl<'a> PodTemplate<'a> {
    pub fn of(owner: &'a Value) -> Option<Self> {
        let prefix = match (owner["apiVersion"].as_str()?, owner["kind"].as_str()?) {
            ("v1", "Pod") => "",
            ("v1", "ReplicationController")
            | ("apps/v1", "Deployment" | "DaemonSet" | "StatefulSet" | "ReplicaSet")
            | ("batch/v1", "Job") => "spec.template",
            ("batch/v1", "CronJob") => "spec.jobTemplate.spec.template",
            _ => return None,
        };
        Some(Self { owner, spec: &owner.at(prefix)["spec"], prefix })
    }

    /// The path of a field of the pod, such as `spec.tolerations`, from the root of the owner.
    pub fn path(&self, field: impl Into<FieldPath>) -> FieldPath {
        FieldPath::from(self.prefix).join(field)
    }

    pub fn labels(&self) -> &'a Value {
        self.owner.at(self.prefix).at("metadata.labels")
    }

    /// The pod that a controller would send.
    pub fn pod(&self) -> Value {
        let template = self.owner.at(self.prefix);
        let mut metadata = json!({"name": self.owner.name(), "namespace": self.owner.namespace()});
        for field in ["labels", "annotations"].into_iter().filter(|field| template["metadata"].has(field)) {
            metadata[field] = template["metadata"][field].clone();
        }
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": self.spec})
    }

    /// Init containers first, each with its path from the root of the owner.
    pub fn containers(&self) -> impl Iterator<Item = (FieldPath, &'a Value)> + use<'a> {
        let (spec, path) = (self.spec, self.path("spec"));
        ["initContainers", "containers"].into_iter().flat_map(move |list| {
            let path = path.key(list);
            spec.items(list).iter().enumerate().map(move |(index, container)| (path.index(index), container))
        })
    }

    pub fn service_account(&self) -> &'a str {
        self.spec.text("serviceAccountName").or(self.spec.text("serviceAccount")).unwrap_or("default")
    }

    /// Whether installing the owner starts any pod. A CronJob's come later, and some workloads are scaled to zero.
    pub fn starts_pods(&self) -> bool {
        self.owner["kind"] != "CronJob" && self.owner.at("spec.replicas") != 0 && !self.owner.is_true("spec.suspend")
    }

    pub fn runs_to_completion(&self) -> bool {
        matches!(self.spec.text("restartPolicy"), Some("Never" | "OnFailure"))
    }

    /// The names of the resources that its containers ask for.
    pub fn resource_names(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        let asked = |(_, container): (_, &'a Value)| {
            container.entries("resources.limits").chain(container.entries("resources.requests"))
        };
        self.containers().flat_map(asked).map(|(name, _)| name)
    }

    /// Whether its containers' commands, arguments or environment hold the name as a word of its own.
    pub fn mentions(&self, name: &str) -> bool {
        let is_separator = |c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c);
        self.containers().any(|(_, container)| {
            let values = container.items("env").iter().filter_map(|variable| variable.text("value"));
            let mut texts = container.texts("command").chain(container.texts("args")).chain(values);
            texts.any(|text| text.split(is_separator).any(|word| word == name))
        })
    }

    /// The labels of which a node must have some, by the node selector or by required affinity.
    pub fn wanted_node_labels(&self) -> Vec<String> {
        let expressions = required_terms(self.spec).iter().flat_map(|term| term.items("matchExpressions"));
        let requirements =
            Selector::of_labels(&self.spec["nodeSelector"]).0.into_iter().chain(expressions.map(Requirement::of));
        requirements.filter(|requirement| !requirement.accepts(None)).map(|requirement| requirement.key).collect()
    }

    /// Whether the node selector and required affinity take this node. Taints and capacity aren't considered.
    pub fn selects(&self, node: &Value) -> bool {
        NodeSelection::of(self.spec).takes(node)
    }

    /// The kinds that controllers create on the way from the owner to its pods.
    pub fn intermediate_kind(&self) -> Option<&'static GroupKind> {
        (self.owner["kind"] == "Deployment").then_some(&kinds::REPLICA_SET)
    }
}

/// Such a pod no longer holds any of its node's resources.
pub fn is_finished(pod: &Value) -> bool {
    matches!(pod.text("status.phase"), Some("Succeeded" | "Failed"))
}

/// Whether it has, or is meant to get, a place on a node.
pub fn is_live(pod: &Value) -> bool {
    !is_finished(pod) && !pod.is_terminating()
}
