//! What would go with a CRD or a Namespace.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{GroupKind, Json, ObjectKey, kinds};
use serde_json::Value;

use super::candidates::asks_to_stay;
use super::{Keep, Kept, Purge, waves};
use crate::{Plan, Query, is_always_there, lock_key};

/// Records of what happened, and kinds that can be created but not listed.
fn is_content(kind: &GroupKind) -> bool {
    let is_request = kind.kind == "Binding" || kind.kind.ends_with("Review");
    !is_request && kind.kind != "Event" && !kind.group.ends_with("metrics.k8s.io") && kind.kind != "PackageManifest"
}

pub(super) fn wanted(plan: &Plan, live: &Value) -> Vec<Query> {
    let kind = GroupKind::of(live);
    if kind == kinds::CRD {
        vec![Query::all(&GroupKind::defined_by(live), None)]
    } else if kind == kinds::NAMESPACE {
        let inside = plan.facts.apis.iter().filter(|resource| resource.namespaced && is_content(&resource.kind));
        let queries: BTreeSet<_> = inside.map(|resource| Query::all(&resource.kind, Some(live.name()))).collect();
        queries.into_iter().collect()
    } else {
        Vec::new()
    }
}

fn contents<'a>(plan: &'a Plan, container: &Value) -> impl Iterator<Item = &'a Value> + use<'a> {
    wanted(plan, container).into_iter().flat_map(|query| plan.facts.store.list(&query.kind, query.namespace.as_deref()))
}

pub(super) fn refusal(plan: &Plan, kind: &GroupKind, namespace: Option<&str>) -> Option<String> {
    let is_it = |query: &Query| query.kind == *kind && query.namespace.as_deref() == namespace;
    plan.facts.unread.iter().find(|(query, _)| is_it(query)).map(|(_, error)| error.message.clone())
}

/// Why a CRD or a Namespace stays although it was asked for.
pub(super) fn obstacle(
    plan: &Plan,
    container: &Value,
    staying: &BTreeSet<ObjectKey>,
    kept: &[Kept],
    doomed: &BTreeMap<&ObjectKey, &Value>,
) -> Option<Keep> {
    let is_crd = GroupKind::of(container) == kinds::CRD;
    if !is_crd && container.name() == plan.facts.state_namespace {
        return Some(Keep::Holds(lock_key(container.name())));
    }
    // Without these, a deletion could take data that nobody was told of.
    let vital =
        if is_crd { (GroupKind::defined_by(container), None) } else { (kinds::CLAIM.clone(), Some(container.name())) };
    if let Some(reason) = refusal(plan, &vital.0, vital.1) {
        return Some(Keep::Unreadable(reason));
    }
    let is_inside = |key: &&ObjectKey| if is_crd { key.kind == vital.0 } else { key.namespace() == vital.1 };
    let must_stay = |live: &&Value| {
        let key = ObjectKey::of(live);
        let is_guarded = Purge::of(&key.kind).is_some_and(|purge| !plan.options.purges.contains(&purge));
        !doomed.contains_key(&key) && (is_guarded || asks_to_stay(live) || plan.inventories.other_with(&key).is_some())
    };
    let known = staying.iter().chain(kept.iter().map(|it| &it.key)).find(is_inside).cloned();
    known.or_else(|| contents(plan, container).find(must_stay).map(ObjectKey::of)).map(Keep::Holds)
}

/// How many objects go only because their CRD or Namespace does, and those of them that an operator must let go.
pub(super) fn dependents(
    plan: &Plan,
    container: &Value,
    doomed: &BTreeMap<&ObjectKey, &Value>,
) -> Option<(usize, Vec<ObjectKey>)> {
    let kind = GroupKind::of(container);
    let is_dependent = |live: &&Value| {
        let key = ObjectKey::of(live);
        // What has an owner is counted with that, and a Service's endpoints and a release's records with theirs.
        let is_part = live.has("metadata.ownerReferences")
            || key.kind.kind == "Endpoints"
            || live["type"] == "helm.sh/release.v1";
        !doomed.contains_key(&key) && !is_always_there(&key) && (kind == kinds::CRD || !is_part)
    };
    let all: Vec<&Value> = contents(plan, container).filter(is_dependent).collect();
    let finalized = all.iter().filter(|live| waves::awaits_operator(live)).map(|live| ObjectKey::of(live));
    (kind == kinds::CRD || kind == kinds::NAMESPACE).then(|| (all.len(), finalized.collect()))
}
