//! What must be read from a cluster to plan a stack, in as few requests as is cheap for the server.

use std::collections::{BTreeMap, BTreeSet};

use bringup_knowledge::Knowledge;
use bringup_model::{Apis, GroupKind, Json, Object, ObjectKey, Stack, kinds};

use crate::assemble::apis_after;
use crate::webhook::Webhook;
use crate::{CRITICAL_CLASSES, Facts, PodTemplate, Presence, Query, olm, references, release, scc};

/// Past this many objects of one kind in one namespace, a list is cheaper than a request for each.
const LIST_FROM: usize = 4;
/// A namespace's other Secrets may be many and large, and are none of our business.
const LIST_SECRETS_FROM: usize = 50;

/// What can be read while the stack is still being rendered.
pub fn wanted_first(releases: &[(String, String)]) -> Vec<Query> {
    let whole = [&kinds::NAMESPACE, &kinds::NODE, &kinds::STORAGE_CLASS].map(|kind| Query::all(kind, None));
    whole.into_iter().chain(releases.iter().map(|(namespace, name)| release::query(namespace, name))).collect()
}

/// The lock, which later tells whether another run came between, and the inventories.
pub fn wanted_state(namespace: &str) -> [Query; 2] {
    [Query::one(&crate::lock_key(namespace)), crate::inventory::query(namespace)]
}

/// What the rendered stack calls for. Its namespaces must be settled. Once a list has been refused, this has gets instead.
pub fn wanted_next(stack: &Stack, facts: &Facts, knowledge: &Knowledge) -> Vec<Query> {
    let apis = apis_after(stack, facts);
    let mut keys: BTreeMap<ObjectKey, Option<&str>> = BTreeMap::new();
    let mut queries = BTreeSet::new();
    if !facts.store.covers(&kinds::NAMESPACE, None) {
        let declared = stack.components.iter().filter_map(|component| component.namespace.as_deref());
        let used: BTreeSet<&str> = objects(stack).filter_map(Object::namespace).chain(declared).collect();
        keys.extend(used.into_iter().map(|name| (kinds::NAMESPACE.named(None, name), None)));
    }
    for object in objects(stack) {
        keys.insert(object.key.clone(), Some(object.version()));
        let named = references(&object.body, knowledge, &apis).into_iter().map(|reference| reference.target);
        let services = Webhook::all_of(&object.body).iter().filter_map(Webhook::service).collect::<Vec<_>>();
        for key in named.chain(services).chain(crd_of(&object.key.kind, facts)) {
            keys.entry(key).or_default();
        }
        queries.extend(olm::wanted(object));
        let has_operands = knowledge.kind(&object.key.kind).is_some_and(|kind| kind.operand_priority_class.is_some());
        if PodTemplate::of(&object.body).is_some() || has_operands {
            queries.insert(Query::all(&kinds::RESOURCE_QUOTA, object.namespace()));
        }
        if has_operands && object.namespace().is_none() && !ships_operator(stack, knowledge, &object.key.kind) {
            queries.insert(Query::all(&kinds::DEPLOYMENT, None));
        }
    }
    if queries.contains(&Query::all(&kinds::RESOURCE_QUOTA, None)) {
        queries.retain(|query| query.kind != kinds::RESOURCE_QUOTA || query.namespace.is_none());
    }
    queries.extend(scc::wanted(stack, facts, knowledge));
    queries.extend(batched(keys, facts));
    let is_there =
        |query: &Query| !matches!(query.namespace.as_deref().map(|it| facts.namespace(it)), Some(Presence::Absent));
    queries.into_iter().filter(|query| is_there(query) && !facts.unread.contains_key(query)).collect()
}

fn objects(stack: &Stack) -> impl Iterator<Item = &Object> {
    let releases = stack.components.iter().filter_map(|component| component.release.as_ref());
    let as_deployed = releases.flat_map(|release| release.objects_as_deployed.iter().flatten());
    stack.components.iter().flat_map(|component| &component.objects).chain(as_deployed)
}

fn crd_of(kind: &GroupKind, facts: &Facts) -> Option<ObjectKey> {
    let resource = facts.apis.preferred(kind).filter(|_| !Apis::is_builtin(kind))?;
    Some(kinds::CRD.named(None, &format!("{}.{}", resource.plural, kind.group)))
}

fn ships_operator(stack: &Stack, knowledge: &Knowledge, kind: &GroupKind) -> bool {
    let mut templates = objects(stack).filter_map(|object| PodTemplate::of(&object.body));
    knowledge.operator_of(kind).is_some_and(|(_, operator)| templates.any(|template| operator.runs_in(template.spec)))
}

pub(crate) fn batched(keys: BTreeMap<ObjectKey, Option<&str>>, facts: &Facts) -> Vec<Query> {
    let mut groups: BTreeMap<Query, Vec<String>> = BTreeMap::new();
    for (key, version) in keys.into_iter().filter(|(key, _)| matches!(facts.presence(key), Presence::Unknown)) {
        let preferred = facts.apis.preferred(&key.kind);
        if preferred.is_some_and(|resource| resource.namespaced) && key.namespace.is_none() {
            continue;
        }
        let version = version.filter(|version| preferred.is_some_and(|resource| resource.version != *version));
        let all = Query { version: version.map(str::to_owned), ..Query::all(&key.kind, key.namespace()) };
        groups.entry(all).or_default().push(key.name.clone());
    }
    let requests = |(all, names): (Query, Vec<String>)| {
        let list_from = if all.kind == kinds::SECRET { LIST_SECRETS_FROM } else { LIST_FROM };
        let is_forbidden = facts.unread.get(&all).is_some_and(|error| error.code == 403);
        // A cluster's CRDs run to tens of megabytes, and a second version's list would replace the first's objects.
        if names.len() >= list_from && all.kind != kinds::CRD && all.version.is_none() && !is_forbidden {
            return vec![all];
        }
        names.into_iter().map(|name| Query { name: Some(name), ..all.clone() }).collect()
    };
    groups.into_iter().flat_map(requests).collect()
}

/// Whether to ask the server, by a dry run, if critical pods need a quota. The rule can't be read through the API.
pub fn wants_critical_pod_probe(stack: &Stack, facts: &Facts, knowledge: &Knowledge) -> bool {
    let is_critical = |object: &Object| {
        let of_operands =
            knowledge.kind(&object.key.kind).and_then(|kind| kind.operand_priority_class.as_ref()?.read(&object.body));
        let of_pods = PodTemplate::of(&object.body).and_then(|template| template.spec.text("priorityClassName"));
        of_pods.or(of_operands.as_deref()).is_some_and(|class| CRITICAL_CLASSES.contains(&class))
    };
    let would_stall = |object: &Object| {
        object.is(&kinds::CRD)
            && knowledge.is_admission_crd(&object.body)
            && facts.apis.preferred(&GroupKind::defined_by(&object.body)).is_none()
    };
    objects(stack).any(is_critical) && !objects(stack).any(would_stall)
}
