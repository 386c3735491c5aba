use bringup_model::{Json, ObjectKey, did_you_mean, kinds};
use bringup_plan::Presence;
use serde_json::Value;

use super::{Inspector, Subjects, missing_object};
use crate::diagnosis::cause::Spot;
use crate::diagnosis::walk::{Walk, between, words};
use crate::diagnosis::{Cause, Outlook, Subject};
use crate::pods::{Container, is_being_set_up};

bringup_model::rule! {
    /// The kubelet can't create a container from the pod's spec.
    ///
    /// ## Why it matters
    /// The API server accepts a pod that refers to a missing key of a Secret or a ConfigMap, or that sets
    /// `runAsNonRoot` for an image that runs as root. The container then never starts, and has no log.
    ///
    /// ## What to do
    /// Add the key, or fix the field that the kubelet names.
    CONTAINER_MISCONFIGURED = "container-misconfigured"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::Unready(&["Pod"]), inspect };

/// Words of the kubelet or the runtime, the field to blame, and what to do.
const FINAL: &[(&str, &str, &str)] = &[
    ("container has runAsNonRoot", "securityContext", "set `runAsUser` to a number other than 0"),
    ("runAsUser breaks non-root policy", "securityContext", "set `runAsUser` to a number other than 0"),
    ("no users found", "image", "set `runAsUser` to a number, since the image doesn't know its own user"),
    ("unable to find user", "image", "set `runAsUser` to a number, since the image doesn't know its own user"),
    ("no groups found", "image", "set `runAsGroup` to a number, since the image doesn't know its own group"),
    ("no command specified", "image", "give it a `command`, since the image has none"),
];

fn inspect<'a>(walk: &mut Walk<'a>, pod: &'a Value) {
    if is_being_set_up(pod) {
        for said in walk.warnings(pod).into_iter().filter(|event| event["reason"] == "FailedMount").map(words) {
            if let Some((source, key)) = key_of_volume(pod, said) {
                lacks_key(walk, &source, key, said);
            }
        }
    }
    for container in Container::unready(pod)
        .filter(|it| matches!(it.reason(), "CreateContainerConfigError" | "CreateContainerError"))
    {
        let said = container.message();
        if let Some((source, key)) = key_of_variable(pod, said) {
            lacks_key(walk, &source, key, said);
            continue;
        }
        let message = format!("{} of {} can't be created", container.title(), ObjectKey::of(walk.workload()));
        let cause = match FINAL.iter().find(|(mark, ..)| said.contains(mark)) {
            Some((_, field, help)) => {
                Cause::new(&CONTAINER_MISCONFIGURED, container.subject(walk.workload()), Outlook::Final, message)
                    .at(Spot::Container(field))
                    .help(*help)
            }
            None => Cause::new(&CONTAINER_MISCONFIGURED, container.subject(walk.workload()), Outlook::MayHeal, message),
        };
        walk.report(cause.says("the kubelet", said).in_container(container.name));
    }
}

/// Reads "couldn't find key KEY in Secret NAMESPACE/NAME".
fn key_of_variable<'t>(pod: &Value, said: &'t str) -> Option<(ObjectKey, &'t str)> {
    let key = between(said, "couldn't find key ", " in ")?;
    let kind = if said.contains(" in Secret ") { &kinds::SECRET } else { &kinds::CONFIG_MAP };
    Some((kind.named(pod.namespace(), said.rsplit_once('/')?.1), key))
}

/// Reads `… for volume "NAME" : references non-existent secret key: KEY`, or `config key`.
fn key_of_volume<'t>(pod: &Value, said: &'t str) -> Option<(ObjectKey, &'t str)> {
    let (sort, key) = said.split_once("references non-existent ")?.1.split_once(" key: ")?;
    let name = between(said, "for volume \"", "\"")?;
    let volume = pod.items("spec.volumes").iter().find(|volume| volume["name"] == name)?;
    let (kind, field) = if sort == "secret" { (&kinds::SECRET, "secret") } else { (&kinds::CONFIG_MAP, "configMap") };
    let mut sources = std::iter::once(volume).chain(volume.items("projected.sources")).map(|source| &source[field]);
    let source = sources.find(|source| source.items("items").iter().any(|item| item["key"] == key))?;
    Some((kind.named(pod.namespace(), source.text("secretName").or(source.text("name"))?), key))
}

fn lacks_key(walk: &mut Walk, source: &ObjectKey, key: &str, said: &str) {
    let mut cause = Cause::new(
        &CONTAINER_MISCONFIGURED,
        Subject::Entry(source.clone(), key.to_owned()),
        Outlook::Final,
        format!("{source} has no key `{key}`"),
    )
    .says("the kubelet", said)
    .at(Spot::Reference(source.clone()))
    .help("add the key, or correct its name");
    if let Presence::Present(object) = walk.get(source) {
        let keys = || object.entries("data").chain(object.entries("binaryData")).map(|(key, _)| key.as_str());
        if keys().any(|known| known == key) {
            cause = cause.reprieved("the key exists now");
        } else if let Some(hint) = did_you_mean(key, keys()) {
            cause = cause.help(hint);
        }
    }
    if let Some(producer) = missing_object::producer_of(walk, source).filter(|producer| walk.is_unready(producer)) {
        cause = cause.reprieved(format!("{} may still add the key", ObjectKey::of(producer)));
    }
    let cause = missing_object::unless_made(walk, cause, source);
    walk.report(cause);
}
