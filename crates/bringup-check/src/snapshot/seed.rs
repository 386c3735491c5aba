//! The objects from which a rehearsal's cluster starts.

use std::collections::BTreeSet;

use bringup_knowledge::Knowledge;
use bringup_model::{Apis, ObjectKey, Stack};
use bringup_plan::{Facts, is_always_there, references};
use serde_json::Value;

/// What a rehearsal rebuilds of a snapshot: its nodes, classes and rules, and empty stand-ins for what the stack names.
/// The stack's own objects are left for the rehearsal to install.
pub fn seed(facts: &Facts, stack: &Stack, knowledge: &Knowledge) -> Vec<Value> {
    let objects = || stack.components.iter().flat_map(|component| &component.objects);
    let shipped: BTreeSet<_> = objects().map(|object| &object.key).collect();
    let named: BTreeSet<_> = objects()
        .flat_map(|it| references(&it.body, knowledge, &facts.apis))
        .map(|it| (it.target.kind.clone(), it.target.name.clone()))
        .collect();
    let is_rebuilt = |key: &ObjectKey| match &*key.kind.kind {
        "Namespace" => true,
        _ if shipped.contains(key) || is_always_there(key) => false,
        "Secret" | "ConfigMap" | "ServiceAccount" | "PersistentVolumeClaim" => {
            named.contains(&(key.kind.clone(), key.name.clone()))
        }
        "Service" | "DaemonSet" | "Deployment" | "StatefulSet" | "PersistentVolume" => false,
        _ => Apis::is_builtin(&key.kind),
    };
    facts.store.iter().filter(|(key, _)| is_rebuilt(key)).map(|(_, object)| object.peek().into_owned()).collect()
}
