//! Turns the objects of all components into one set.

use std::collections::{BTreeMap, BTreeSet};

use bringup_knowledge::{Knowledge, pod_specs};
use bringup_model::gitops::Deployment;
use bringup_model::{
    Apis, Component, DefaultNamespace, FieldPath, Finding, Json, Object, ObjectKey, Origin, Role, Stack, kinds,
};
use serde_json::json;

use crate::inventory::Inventories;
use crate::plan::removal::Removal;
use crate::rules::conflicting_copies;
use crate::{Facts, Item, Items, PlanData, is_always_there};
use crate::{Grants, Graph, Options};

/// What a server adds to an object, and refuses or ignores when it gets that back from an export.
const SERVER_FIELDS: [&str; 6] =
    ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"];

pub(crate) fn apis_after(stack: &Stack, facts: &Facts) -> Apis {
    let mut apis = facts.apis.clone();
    let objects = stack.components.iter().flat_map(|component| &component.objects);
    objects
        .filter(|object| object.is(&kinds::CRD) && object.role != Role::Tombstone)
        .for_each(|crd| apis.define(&crd.body));
    apis
}

/// Gives namespaced objects their default namespace, and takes it from cluster-wide ones, where the server ignores it.
///
/// An object of an unknown kind is left as it is, unless it has pods. Its scope is settled when its kind is served.
pub fn settle_namespaces(stack: &mut Stack, facts: &Facts) {
    let apis = apis_after(stack, facts);
    for component in &mut stack.components {
        let default = facts.namespace_for(component).to_owned();
        let is_placeless = |object: &Object| {
            object.namespace().is_none() && apis.preferred(&object.key.kind).is_none_or(|resource| resource.namespaced)
        };
        if component.namespace.is_none() && (component.release.is_some() || component.objects.iter().any(is_placeless))
        {
            stack.default_namespace = DefaultNamespace::OfContext(default.clone());
        }
        let as_deployed = component.release.iter_mut().flat_map(|it| it.objects_as_deployed.iter_mut().flatten());
        for object in component.objects.iter_mut().chain(as_deployed) {
            let scope = apis.preferred(&object.key.kind).map(|resource| resource.namespaced);
            match scope.or_else(|| (crate::olm::is_namespaced(&object.key.kind) || has_pods(object)).then_some(true)) {
                Some(true) if object.namespace().is_none() => object.set_namespace(Some(&default)),
                Some(false) => object.set_namespace(None),
                _ => {}
            }
        }
    }
}

/// Pods can be checked only in a namespace. If the guess is wrong, the write leaves the namespace out.
fn has_pods(object: &Object) -> bool {
    !object.key.kind.kind.starts_with("Cluster") && !pod_specs(&object.body).is_empty()
}

pub(crate) fn plan(mut stack: Stack, mut facts: Facts, knowledge: Knowledge, options: Options) -> PlanData {
    facts.platform = Some(facts.platform(&knowledge).map(|(name, _)| name.clone()).unwrap_or_default());
    let mut findings = std::mem::take(&mut stack.findings);
    let apis = apis_after(&stack, &facts);
    let items = gather(&mut stack, &facts, &apis, &mut findings);
    let inventories = Inventories::read(&stack, &items, &facts, &apis, options.selection(), &mut findings);
    PlanData {
        stack,
        facts,
        options,
        knowledge,
        apis,
        items,
        shipped: BTreeSet::new(),
        grants: Grants::default(),
        products: Vec::new(),
        releases: BTreeMap::new(),
        inventories,
        removal: Removal::default(),
        graph: Graph::default(),
        findings,
        crds: BTreeMap::new(),
    }
}

fn gather(stack: &mut Stack, facts: &Facts, apis: &Apis, findings: &mut Vec<Finding>) -> Items {
    let mut all: Vec<Item> = Vec::with_capacity(stack.components.iter().map(|it| it.objects.len() + 1).sum());
    let mut positions: BTreeMap<ObjectKey, usize> = BTreeMap::new();
    // The order of components means nothing, so it mustn't decide who owns a shared object.
    let mut by_name: Vec<usize> = (0..stack.components.len()).collect();
    by_name.sort_by_key(|index| &stack.components[*index].name);
    let mut disputed: BTreeMap<usize, Vec<Item>> = BTreeMap::new();
    for index in &by_name {
        for mut object in std::mem::take(&mut stack.components[*index].objects) {
            drop_server_fields(&mut object);
            let item = Item::new(object, *index);
            if let Some(position) = positions.get(&item.key).filter(|_| item.hook().is_none()) {
                disputed.entry(*position).or_default().push(item);
            } else {
                positions.extend(item.hook().is_none().then(|| (item.key.clone(), all.len())));
                all.push(item);
            }
        }
    }
    for (position, others) in disputed {
        findings.extend(conflicting_copies::merge(&mut all[position], others, stack, facts));
    }
    for index in by_name {
        let component = &stack.components[index];
        let is_created = stack.deployment_of(&component.name).is_none_or(Deployment::creates_namespace);
        let Some(name) = component.namespace.as_ref().filter(|_| is_created) else { continue };
        let key = kinds::NAMESPACE.named(None, name);
        match positions.get(&key).map(|position| &mut all[*position]) {
            Some(made) if !made.origin.is_written() => made.components.push(index),
            // Whoever may not even read the namespace has been given it to work in.
            None if facts.read(&key).is_err_and(|error| error.code == 403) => {}
            None if !is_always_there(&key) => {
                positions.insert(key.clone(), all.len());
                all.push(Item::new(namespace_for(component, &key.name), index));
            }
            _ => {}
        }
    }
    for item in &mut all {
        item.resource = apis.find(&item.key.kind, item.version()).cloned();
        let release = stack.components[item.owner()].release.as_ref().filter(|_| item.origin.is_written());
        item.release = release.map(|release| (release.name.clone(), release.namespace.clone()));
    }
    all.into()
}

pub(crate) fn drop_server_fields(object: &mut Object) {
    let metadata = FieldPath::from("metadata");
    SERVER_FIELDS.iter().for_each(|field| drop(metadata.key(field).remove(&mut object.body)));
    if Apis::is_builtin(&object.key.kind) {
        FieldPath::from("status").remove(&mut object.body);
    }
}

fn namespace_for(component: &Component, name: &str) -> Object {
    let body = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let origin = component.declared.clone().map_or(Origin::Generated, Origin::Declared);
    Object { role: Role::CreateOnly, component: component.name.clone(), ..Object::new(body, origin) }
}
