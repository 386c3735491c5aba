//! What would go with a CRD or a Namespace, since it is inside.

use std::collections::BTreeSet;

use bringup_model::{GroupKind, Json, ObjectKey, kinds};
use serde_json::Value;

use super::{Case, Census, Keep, objection};
use crate::{PlanData, Query, lock_key};

pub(crate) fn is_container(key: &ObjectKey) -> bool {
    key.kind == kinds::CRD || key.kind == kinds::NAMESPACE
}

/// False for records of what happened, and for kinds that can be created but not listed.
pub(super) fn is_stored(kind: &GroupKind) -> bool {
    let is_request = kind.kind == "Binding" || kind.kind.ends_with("Review");
    !is_request && kind.kind != "Event" && !kind.group.ends_with("metrics.k8s.io") && kind.kind != "PackageManifest"
}

/// By the CRD's name, since a census has no `spec`.
fn kind_of<'a>(plan: &'a PlanData, crd: &ObjectKey) -> Option<&'a GroupKind> {
    let (plural, group) = crd.name.split_once('.')?;
    plan.facts.apis.iter().find(|it| it.plural == plural && it.kind.group == group).map(|it| &it.kind)
}

pub(super) fn wanted(plan: &PlanData, container: &ObjectKey) -> BTreeSet<Query> {
    if container.kind == kinds::CRD {
        kind_of(plan, container).map(|kind| Query::all(kind, None)).into_iter().collect()
    } else if container.kind == kinds::NAMESPACE {
        let inside = plan.facts.apis.iter().filter(|resource| resource.namespaced && is_stored(&resource.kind));
        inside.map(|resource| Query::all(&resource.kind, Some(&container.name))).collect()
    } else {
        BTreeSet::new()
    }
}

pub(super) fn contents<'a>(
    plan: &PlanData,
    census: &'a Census,
    container: &ObjectKey,
) -> impl Iterator<Item = &'a Value> + use<'a> {
    wanted(plan, container).into_iter().flat_map(|query| census.list(&query.kind, query.namespace.as_deref()))
}

/// Why a CRD or a Namespace stays although it was asked for.
pub(super) fn obstacle(case: &Case, census: &Census, container: &ObjectKey) -> Option<Keep> {
    let plan = case.plan;
    if !is_container(container) {
        return None;
    }
    let defined = kind_of(plan, container).filter(|_| container.kind == kinds::CRD);
    let namespace = (container.kind == kinds::NAMESPACE).then_some(container.name.as_str());
    if namespace == Some(&plan.facts.state_namespace) {
        return Some(Keep::Holds(lock_key(&container.name)));
    }
    let is_inside =
        |key: &&ObjectKey| Some(&key.kind) == defined || namespace.is_some() && key.namespace() == namespace;
    let must_stay = |live: &Value| {
        let key = ObjectKey::of(live);
        (!live.is_terminating() && objection::to_losing(case, &key, live).is_some()).then_some(key)
    };
    let held = case.staying.iter().find(is_inside).cloned();
    let held = held.or_else(|| contents(plan, census, container).find_map(must_stay));
    // Without the whole list, a deletion could take data that nobody was told of.
    let unread = || wanted(plan, container).iter().find_map(|query| census.refusal(query)).cloned();
    held.map(Keep::Holds).or_else(|| unread().map(Keep::Unreadable))
}
