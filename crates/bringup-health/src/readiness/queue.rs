//! A queue suspends a workload until there is room for it, and says why in an object of its own.

use bringup_knowledge::Knowledge;
use bringup_model::{GroupKind, Json, kinds};
use bringup_plan::Query;
use serde_json::Value;

use super::{Context, Verdict, owns};

pub(crate) fn is_suspended(object: &Value, knowledge: &Knowledge) -> bool {
    let kind = GroupKind::of(object);
    match knowledge.kind(&kind).and_then(|facts| facts.ready.as_ref()?.suspended.as_ref()) {
        Some(suspended) => suspended.holds(object),
        None => kind == kinds::JOB && object.is_true("spec.suspend"),
    }
}

/// Where the queues' entries for an object would be.
pub(crate) fn places(object: &Value, knowledge: &Knowledge) -> Vec<Query> {
    knowledge.queue_entries.iter().map(|kind| Query::all(&GroupKind::parse(kind), object.namespace())).collect()
}

pub(super) fn related(object: &Value, knowledge: &Knowledge) -> Vec<Query> {
    if is_suspended(object, knowledge) { places(object, knowledge) } else { Vec::new() }
}

/// Why the queue doesn't admit an entry.
pub(crate) fn reason(entry: &Value) -> &str {
    let unmet = |it: &&Value| it["status"] == "False" && it["type"] != "PodsReady";
    entry.items("status.conditions").iter().filter(unmet).find_map(|it| it.text("message")).unwrap_or_default()
}

/// For an object that is suspended.
pub(super) fn verdict(object: &Value, context: &Context) -> Verdict {
    let (store, places) = (context.related, places(object, context.knowledge));
    let mut entries = places.iter().flat_map(|it| store.list(&it.kind, object.namespace()));
    let is_labelled = context.knowledge.queue_labels.iter().any(|key| object.label(key).is_some());
    match entries.find(|entry| owns(object, entry)).map(reason) {
        None if !is_labelled || !places.iter().any(|it| store.covers(&it.kind, object.namespace())) => {
            Verdict::Unverified("it is suspended".to_owned())
        }
        None | Some("") => Verdict::Pending("its queue hasn't admitted it yet".to_owned()),
        Some(reason) => Verdict::Pending(format!("its queue holds it: {reason}")),
    }
}
