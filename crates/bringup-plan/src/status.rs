//! Which objects have a status to wait for, and how its conditions read.

use bringup_knowledge::{DaemonSetRule, Expression, Knowledge};
use bringup_model::{Apis, FieldPath, GroupKind, Json, Schema, Selector, kinds};
use serde_json::Value;

use crate::Store;

const WAITED_FOR: &[&str] = &[
    "APIService",
    "CustomResourceDefinition",
    "DaemonSet",
    "Deployment",
    "Job",
    "MutatingWebhookConfiguration",
    "PersistentVolumeClaim",
    "Pod",
    "ReplicaSet",
    "ReplicationController",
    "ResourceQuota",
    "StatefulSet",
    "ValidatingWebhookConfiguration",
];

pub fn has_status(crd: &Value, object: &Value) -> bool {
    let version = object.text_or_empty("apiVersion").rsplit('/').next().unwrap_or_default();
    let has_subresource = |entry: &Value| entry["name"] == version && entry.has("subresources.status");
    crd.items("spec.versions").iter().any(has_subresource)
        || Schema::of_crd(crd, version).is_some_and(|schema| schema.node.has("properties.status"))
}

/// For a built-in kind.
pub fn is_waited_for(kind: &GroupKind) -> bool {
    WAITED_FOR.contains(&&*kind.kind)
}

/// Whether there is nothing to wait for once the server has the object.
pub fn is_ready_when_stored(object: &Value, knowledge: &Knowledge, crd: Option<&Value>) -> bool {
    let kind = GroupKind::of(object);
    match knowledge.kind(&kind).and_then(|facts| facts.ready.as_ref()) {
        Some(rule) => rule.stored,
        None if Apis::is_builtin(&kind) => !is_waited_for(&kind),
        None => crd.is_some_and(|crd| !has_status(crd, object)),
    }
}

/// Whether a custom resource's own status says that its operator is done, by the kind's rule or the usual conditions.
pub(crate) fn reports_ready(object: &Value, knowledge: &Knowledge, crd: Option<&Value>) -> bool {
    let holds = |expression: &Option<Expression>| expression.as_ref().is_some_and(|it| it.holds(object));
    let says_so = match knowledge.kind(&GroupKind::of(object)).and_then(|facts| facts.ready.as_ref()) {
        Some(rule) if holds(&rule.in_progress) || holds(&rule.failed) => false,
        Some(rule) => holds(&rule.current) || rule.condition.as_ref().is_some_and(|kind| object.holds(kind)),
        None => object.condition("Ready").or(object.condition("Available")).is_some_and(|it| it["status"] == "True"),
    };
    says_so && !is_behind(object, &object["status"]) || is_ready_when_stored(object, knowledge, crd)
}

/// The object's nodes that its operator hasn't finished with, each with the label that shows it.
pub fn busy_nodes<'a>(object: &Value, rule: &DaemonSetRule, store: &'a Store) -> Vec<(&'a Value, String)> {
    let own = rule.node_selector.as_deref().map(|path| Selector::of_labels(FieldPath::from(path).find(object)));
    let marks: Vec<_> = rule.busy_nodes.iter().map(Selector::of).collect();
    let busy = |node: &'a Value| {
        let key = &marks.iter().find(|mark| mark.matches(node.at("metadata.labels")))?.0.first()?.key;
        Some((node, format!("{key}={}", node.label(key).unwrap_or_default())))
    };
    store.select(&kinds::NODE, None, &own.unwrap_or_default()).into_iter().filter_map(busy).collect()
}

/// Whether a status or a condition says that it describes an older generation.
pub fn is_behind(object: &Value, report: &Value) -> bool {
    report.number("observedGeneration").is_some_and(|observed| Some(observed) < object.number("metadata.generation"))
}

/// The condition of this type, if its status is `True`.
pub fn true_condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    object.condition(kind).filter(|condition| condition["status"] == "True")
}

/// A condition in its controller's own words.
pub fn explain(condition: &Value) -> String {
    let words: Vec<_> = ["reason", "message"].iter().filter_map(|field| condition.text(field)).collect();
    let state = format!("{}={}", condition.text_or_empty("type"), condition.text_or_empty("status"));
    if words.is_empty() { state } else { format!("{state} ({})", words.join(": ")) }
}
