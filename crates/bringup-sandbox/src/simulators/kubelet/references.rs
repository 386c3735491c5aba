//! The Secrets and ConfigMaps without which a pod can't start.

use bringup_model::Json;
use serde_json::Value;

use crate::cluster::{CONFIG_MAPS, SECRETS, World};
use crate::simulators::supplier::ANY_KEY;

pub(super) struct Unmet<'a> {
    /// The container whose environment needs it. Otherwise `volume` does.
    pub(super) container: Option<&'a Value>,
    pub(super) volume: &'a str,
    /// The collection and the name, if the whole object is missing and not only a key.
    pub(super) absent: Option<(&'static str, &'a str)>,
    /// In the kubelet's words.
    pub(super) cause: String,
}

/// Volumes come first. One that no container mounts is never set up.
pub(super) fn first_unmet<'a>(world: &World, pod: &'a Value) -> Option<Unmet<'a>> {
    let containers = || pod.items("spec.initContainers").iter().chain(pod.items("spec.containers"));
    let is_mounted = |volume: &&Value| {
        containers().flat_map(|spec| spec.items("volumeMounts")).any(|mount| mount["name"] == volume["name"])
    };
    for volume in pod.items("spec.volumes").iter().filter(is_mounted) {
        for source in std::iter::once(volume).chain(volume.items("projected.sources")) {
            for (field, collection) in [("secret", SECRETS), ("configMap", CONFIG_MAPS)] {
                if let Some(unmet) = check(world, pod, collection, &source[field], None) {
                    return Some(Unmet { volume: volume.text_or_empty("name"), ..unmet });
                }
            }
        }
    }
    let fields = [
        ("secretRef", SECRETS),
        ("configMapRef", CONFIG_MAPS),
        ("valueFrom.secretKeyRef", SECRETS),
        ("valueFrom.configMapKeyRef", CONFIG_MAPS),
    ];
    containers().find_map(|container| {
        let mut sources = container.items("envFrom").iter().chain(container.items("env"));
        sources.find_map(|source| {
            fields
                .iter()
                .find_map(|(field, collection)| check(world, pod, collection, source.at(field), Some(container)))
        })
    })
}

fn check<'a>(
    world: &World,
    pod: &Value,
    collection: &'static str,
    reference: &'a Value,
    container: Option<&'a Value>,
) -> Option<Unmet<'a>> {
    let name = reference.text("secretName").or(reference.text("name")).filter(|_| !reference.is_true("optional"))?;
    let kind = if collection == SECRETS { "Secret" } else { "ConfigMap" };
    let Some(object) = world.find(collection, pod.namespace(), name) else {
        let cause = format!("{} \"{name}\" not found", kind.to_lowercase());
        return Some(Unmet { container, volume: "", absent: Some((collection, name)), cause });
    };
    if object.annotation(ANY_KEY).is_some() {
        return None;
    }
    let mut keys = std::iter::once(reference).chain(reference.items("items")).filter_map(|item| item.text("key"));
    let key = keys.find(|key| object["data"][key].is_null() && object["binaryData"][key].is_null())?;
    let cause = match container {
        Some(_) => format!("couldn't find key {key} in {kind} {}/{name}", pod.namespace().unwrap_or_default()),
        None if collection == SECRETS => format!("references non-existent secret key: {key}"),
        None => format!("configmap references non-existent config key: {key}"),
    };
    Some(Unmet { container, volume: "", absent: None, cause })
}
