//! Node selectors, tolerations and an image mirror, given once for all components.

mod mirror;

use std::collections::{BTreeMap, BTreeSet};

use bringup_knowledge::{ImageField, KindFacts, Knowledge, Nodes, SchedulingFields, pod_specs};
use bringup_model::{FieldPath, GroupKind, Json, Object, Role, Segment, Stack};
use serde_json::{Map, Value, json};

use self::mirror::Mirror;
use crate::field::{Field, Record};
use crate::stack_file::check_component;

/// Labels that say what a pod can run on, and not where it belongs.
const PLATFORM_LABELS: [&str; 2] = ["kubernetes.io/os", "kubernetes.io/arch"];

#[derive(Default)]
pub(crate) struct Scheduling {
    system: Pool,
    gpu: Pool,
    mirror: Mirror,
    components: BTreeMap<String, Nodes>,
    /// The stack's, with the entries of `scheduling.kinds` in place of its own.
    knowledge: Box<Knowledge>,
}

#[derive(Default)]
struct Pool {
    selector: Map<String, Value>,
    tolerations: Vec<Value>,
}

impl Scheduling {
    /// There is a field for each file that has the key.
    pub(crate) fn read<'a>(
        fields: impl Iterator<Item = Field<'a>>,
        components: &[&str],
        stack: &Stack,
    ) -> Option<Self> {
        let records = fields.map(|field| field.record(&["system", "gpu", "imageMirror", "components", "kinds"]));
        let record = Record::merged(records, &["components", "kinds"])?;
        let pool = |key| record.get(key).map(Pool::read).unwrap_or_default();
        let choice = |field: Field<'_>| {
            check_component(field.key, field, components);
            Some((field.key.to_owned(), nodes(field)?))
        };
        // Faults in the knowledge are reported by what plans with it.
        let mut knowledge = Knowledge::of(stack).unwrap_or_else(|_| Knowledge::builtin());
        for (kind, fields, images) in record.items("kinds").filter_map(kind_entry) {
            let facts = knowledge.kinds.entry(kind.to_string()).or_default();
            (facts.scheduling, facts.images) = (fields, images);
        }
        Some(Self {
            system: pool("system"),
            gpu: pool("gpu"),
            mirror: record.get("imageMirror").map(Mirror::read).unwrap_or_default(),
            components: record.entries("components").filter_map(choice).collect(),
            knowledge: Box::new(knowledge),
        })
    }

    pub(crate) fn set_mirror(&mut self, rules: &[(String, String)]) {
        self.mirror = Mirror(rules.to_vec());
    }

    pub(crate) fn image_mirror(&self) -> Vec<(String, String)> {
        self.mirror.0.clone()
    }

    pub(crate) fn apply(&self, object: &mut Object, component: &str) {
        if object.role == Role::Tombstone {
            return;
        }
        let unknown = KindFacts::default();
        let facts = self.knowledge.kind(&object.key.kind).unwrap_or(&unknown);
        let layout = &facts.scheduling;
        let chosen = self.components.get(component).copied();
        let mut pods = present(&layout.pods, &object.body);
        if self.knowledge.may_embed_pods(&object.key.kind) {
            let shaped: Vec<_> = pod_specs(&object.body).into_iter().map(|(path, _)| path).collect();
            for path in shaped {
                // Only a pod template is sure to have the fields for a selector and tolerations.
                if layout.pods.is_empty() && matches!(&path.0[..], [_, .., Segment::Key(key)] if key == "spec") {
                    pods.push(path);
                } else if let Some(pod) = path.find_mut(&mut object.body) {
                    self.mirror.apply_to_pod(pod);
                }
            }
        }
        for path in pods {
            if let Some(pod) = path.find_mut(&mut object.body).filter(|pod| pod.is_object()) {
                let nodes = chosen.unwrap_or(if is_for_gpus(pod, &self.knowledge) { Nodes::Gpu } else { layout.nodes });
                if chosen.is_some() || nodes == Nodes::Gpu || !picks_nodes(pod) {
                    self.select(pod, &"nodeSelector".into(), nodes);
                }
                self.tolerate(pod, &"tolerations".into(), nodes, &[]);
                self.mirror.apply_to_pod(pod);
            }
        }
        // What an operator runs elsewhere doesn't follow the choice made for the operator itself.
        let nodes =
            chosen.filter(|nodes| *nodes == Nodes::Unchanged || layout.nodes == Nodes::System).unwrap_or(layout.nodes);
        if let Some(path) = &layout.node_selector {
            self.select(&mut object.body, &path.as_str().into(), nodes);
        }
        if let Some(path) = &layout.tolerations {
            self.tolerate(&mut object.body, &path.as_str().into(), nodes, &layout.implied);
        }
        let prefixes: BTreeSet<_> = facts.images.iter().flat_map(|image| image.prefixes(&object.body)).collect();
        for path in prefixes {
            if let Some(image) = path.find_mut(&mut object.body) {
                self.mirror.apply(image);
            }
        }
    }

    fn pools(&self, nodes: Nodes) -> Vec<&Pool> {
        match nodes {
            Nodes::System => vec![&self.system],
            Nodes::Gpu => vec![&self.gpu],
            Nodes::All => vec![&self.system, &self.gpu],
            Nodes::Unchanged => Vec::new(),
        }
    }

    /// A label that the object already selects by keeps its value.
    fn select(&self, root: &mut Value, path: &FieldPath, nodes: Nodes) {
        let [pool] = self.pools(nodes)[..] else { return };
        for (label, value) in &pool.selector {
            if let Some(Value::Object(selector)) = reach(root, path, json!({})) {
                selector.entry(label).or_insert_with(|| value.clone());
            }
        }
    }

    fn tolerate(&self, root: &mut Value, path: &FieldPath, nodes: Nodes, implied: &[Value]) {
        for toleration in self.pools(nodes).into_iter().flat_map(|pool| &pool.tolerations) {
            if let Some(Value::Array(list)) = reach(root, path, json!([])) {
                if list.is_empty() {
                    list.extend_from_slice(implied);
                }
                if !list.contains(toleration) {
                    list.push(toleration.clone());
                }
            }
        }
    }
}

impl Pool {
    fn read(field: Field<'_>) -> Self {
        let record = field.record(&["nodeSelector", "tolerations"]);
        let label = |field: Field<'_>| match field.node.as_scalar() {
            Some(Value::String(text)) if text.is_empty() => Some((field.key.to_owned(), "".into())),
            _ => Some((field.key.to_owned(), field.text()?.into())),
        };
        let selector = record.entries("nodeSelector").filter_map(label).collect();
        Self { selector, tolerations: record.items("tolerations").map(toleration).collect() }
    }
}

fn toleration(field: Field<'_>) -> Value {
    let record = field.record(&["key", "operator", "value", "effect", "tolerationSeconds"]);
    record.get("operator").and_then(|field| field.choice(&["Exists", "Equal"]));
    record.get("effect").and_then(|field| field.choice(&["NoSchedule", "PreferNoSchedule", "NoExecute"]));
    for field in field.node.entries().iter().filter_map(|entry| record.get(&entry.key)) {
        if field.is_pending() || field.key == "value" && field.node.as_str().is_none() {
            field.expected::<()>("text; put it in quotes");
        }
    }
    field.node.to_value()
}

fn nodes(field: Field<'_>) -> Option<Nodes> {
    Some(match field.choice(&["system", "gpu", "all", "unchanged"])? {
        "system" => Nodes::System,
        "gpu" => Nodes::Gpu,
        "all" => Nodes::All,
        _ => Nodes::Unchanged,
    })
}

fn kind_entry(field: Field<'_>) -> Option<(GroupKind, SchedulingFields, Vec<ImageField>)> {
    let record = field.record(&["kind", "pods", "nodes", "nodeSelector", "tolerations", "implied", "images"]);
    let fields = SchedulingFields {
        pods: record.texts("pods"),
        nodes: record.get("nodes").and_then(nodes).unwrap_or_default(),
        node_selector: record.text("nodeSelector"),
        tolerations: record.text("tolerations"),
        implied: record.items("implied").map(toleration).collect(),
    };
    let images = record.texts("images").into_iter().map(ImageField::whole).collect();
    Some((GroupKind::parse(&record.require("kind")?.text()?), fields, images))
}

fn present(patterns: &[String], body: &Value) -> Vec<FieldPath> {
    patterns.iter().flat_map(|pattern| FieldPath::from(pattern.as_str()).expand(body)).map(|(path, _)| path).collect()
}

/// The field, made with the maps that lead to it if it is absent.
fn reach<'a>(root: &'a mut Value, path: &FieldPath, empty: Value) -> Option<&'a mut Value> {
    let field = path.0.iter().try_fold(root, |value, segment| match segment {
        Segment::Key(key) => (value.is_object() || value.is_null()).then(|| &mut value[key]),
        Segment::Index(index) => value.get_mut(index),
    })?;
    if field.is_null() {
        *field = empty;
    }
    Some(field)
}

/// The labels that a pod's node must have, in one way or another.
fn required_labels(pod: &Value) -> impl Iterator<Item = &str> {
    let terms = pod.items("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
    let expressions = terms.iter().flat_map(|term| term.items("matchExpressions"));
    let required =
        expressions.filter(|expression| !["NotIn", "DoesNotExist"].contains(&expression.text_or_empty("operator")));
    pod.entries("nodeSelector").map(|(label, _)| label.as_str()).chain(required.map(|it| it.text_or_empty("key")))
}

fn is_for_gpus(pod: &Value, knowledge: &Knowledge) -> bool {
    let containers = pod.items("containers").iter().chain(pod.items("initContainers"));
    let resources = containers.flat_map(|it| it.entries("resources.limits").chain(it.entries("resources.requests")));
    let resources = resources.filter(|(_, amount)| **amount != 0 && *amount != "0").map(|(name, _)| name.as_str());
    !pod.items("resourceClaims").is_empty()
        || resources.chain(required_labels(pod)).any(|name| knowledge.is_gpu_request(name))
}

/// A second choice of nodes could leave such a pod with none.
fn picks_nodes(pod: &Value) -> bool {
    pod.has("nodeName") || required_labels(pod).any(|label| !PLATFORM_LABELS.iter().any(|it| label.ends_with(it)))
}
