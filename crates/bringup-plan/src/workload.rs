//! Pods, and the objects that make them.

use bringup_knowledge::{Knowledge, pod_specs};
use bringup_model::{FieldPath, GroupKind, Json, Requirement, Segment, Selector, kinds};
use serde_json::{Value, json};

use crate::node_selection::{NodeSelection, required_terms};

pub const CRITICAL_CLASSES: [&str; 2] = ["system-node-critical", "system-cluster-critical"];

/// The part of an object that describes its pods. For a Pod, that is the object itself.
#[derive(Clone, Copy, Debug)]
pub struct PodTemplate<'a> {
    pub owner: &'a Value,
    pub spec: &'a Value,
    metadata: &'a Value,
    place: Place,
}

#[derive(Clone, Copy, Debug)]
enum Place {
    /// Under this path in a built-in kind.
    Builtin(&'static str),
    /// At this position among the pod specs of a custom resource.
    Embedded(usize),
}

impl<'a> PodTemplate<'a> {
    /// For a built-in kind, whose pods are sure to be as it says.
    pub fn of(owner: &'a Value) -> Option<Self> {
        let prefix = match (owner["apiVersion"].as_str()?, owner["kind"].as_str()?) {
            ("v1", "Pod") => "",
            ("v1", "ReplicationController")
            | ("apps/v1", "Deployment" | "DaemonSet" | "StatefulSet" | "ReplicaSet")
            | ("batch/v1", "Job") => "spec.template",
            ("batch/v1", "CronJob") => "spec.jobTemplate.spec.template",
            _ => return None,
        };
        let template = owner.at(prefix);
        Some(Self { owner, spec: &template["spec"], metadata: &template["metadata"], place: Place::Builtin(prefix) })
    }

    /// Those in a custom resource. Its operator may change them before it makes pods of them.
    pub fn embedded(owner: &'a Value, knowledge: &Knowledge) -> Vec<Self> {
        let specs = if knowledge.may_embed_pods(&GroupKind::of(owner)) { pod_specs(owner) } else { Vec::new() };
        let template = |(position, (path, spec)): (usize, (FieldPath, &'a Value))| {
            let metadata = if path.0.len() > 1 { &path.parent().find(owner)["metadata"] } else { &Value::Null };
            Self { owner, spec, metadata, place: Place::Embedded(position) }
        };
        specs.into_iter().enumerate().map(template).collect()
    }

    pub fn all_of(owner: &'a Value, knowledge: &Knowledge) -> Vec<Self> {
        Self::of(owner).map_or_else(|| Self::embedded(owner, knowledge), |template| vec![template])
    }

    pub fn is_embedded(&self) -> bool {
        matches!(self.place, Place::Embedded(_))
    }

    /// The path of a field of the pod, such as `spec.tolerations`, from the root of the owner.
    pub fn path(&self, field: impl Into<FieldPath>) -> FieldPath {
        let field = field.into();
        let spec = match self.place {
            Place::Builtin(prefix) => return FieldPath::from(prefix).join(field),
            Place::Embedded(position) => pod_specs(self.owner).swap_remove(position).0,
        };
        match field.0.split_first() {
            Some((Segment::Key(key), rest)) if key == "spec" => spec.join(FieldPath(rest.to_vec())),
            _ => spec.parent().join(field),
        }
    }

    pub fn labels(&self) -> &'a Value {
        &self.metadata["labels"]
    }

    /// The `replicas` that stands nearest above it.
    pub fn replicas(&self) -> Option<i64> {
        let spec = self.path("spec").0;
        (1..=spec.len()).rev().find_map(|depth| FieldPath(spec[..depth].to_vec()).find(self.owner).number("replicas"))
    }

    /// The pod that a controller would send.
    pub fn pod(&self) -> Value {
        let mut metadata = json!({"name": self.owner.name(), "namespace": self.owner.namespace()});
        for field in ["labels", "annotations"].into_iter().filter(|field| self.metadata.has(field)) {
            metadata[field] = self.metadata[field].clone();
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
        let replicas = if self.is_embedded() { self.replicas() } else { self.owner.number("spec.replicas") };
        self.owner["kind"] != "CronJob" && replicas != Some(0) && !self.owner.is_true("spec.suspend")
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
