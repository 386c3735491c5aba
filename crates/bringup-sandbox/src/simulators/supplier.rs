//! Makes the Secrets and ConfigMaps that a container would have made.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::Json;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::operators;
use super::tick::Tick;
use crate::Assumed;
use crate::cluster::{Rights, SECRETS, SERVICES, Verb, describe, uid};

/// Marks an object whose real keys are unknown, so that the kubelet finds every key in it.
pub(super) const ANY_KEY: &str = "sandbox.bringup/any-key";
const MANAGER: &str = "assumed-pod";
const ASKS_FOR_CERTIFICATE: [&str; 2] =
    ["service.beta.openshift.io/serving-cert-secret-name", "service.alpha.openshift.io/serving-cert-secret-name"];
/// The installer, or a simulated operator, may be about to make it.
const HEAD_START: Duration = Duration::from_secs(1);

/// A pod that has succeeded. Hooks are deleted with their roles, so what they could do is kept here.
pub(super) struct FinishedPod {
    pub(super) pod: Value,
    pub(super) rights: Arc<Rights>,
    pub(super) at: Timestamp,
}

/// Does what a pod would have done before it exits. Returns whether that is done.
pub(super) fn finish(tick: &mut Tick, pod: &Value) -> bool {
    let rights = tick.rights(pod);
    let mut done = true;
    if let Some(name) = secret_argument(pod).filter(|_| rights.can_create(pod.namespace().unwrap_or_default(), SECRETS))
        && tick.world.find(SECRETS, pod.namespace(), name).is_none()
    {
        make(tick, SECRETS, pod.namespace(), name, &controller_name(pod));
        // Admission may refuse the Secret for ever.
        done = tick.has_lasted(pod, "writing", HEAD_START);
    }
    tick.shared.assume(Assumed::JobSucceeds, controller_name(pod), "succeeds");
    tick.memory.finished.entry(uid(pod).into()).or_insert_with(|| FinishedPod {
        pod: pod.clone(),
        rights,
        at: tick.now,
    });
    done
}

/// The value of `--secret-name`, as certificate generators take it.
pub(super) fn secret_argument(pod: &Value) -> Option<&str> {
    let mut words = words(pod).flat_map(|word| word.split(['=', ' ']));
    words.find(|word| matches!(*word, "--secret-name" | "--secret"))?;
    words.next().filter(|name| !name.is_empty() && !name.starts_with(['-', '$']))
}

/// Makes what `blocked` lacks, if a pod that has run could have. One in another namespace has to name it.
pub(super) fn supply(tick: &mut Tick, blocked: &Value, collection: &'static str, name: &str) {
    let (world, namespace) = (tick.world, blocked.namespace());
    if !tick.has_lasted(blocked, name, HEAD_START)
        || (collection == SECRETS && operators::will_make_secret(world, namespace, name))
    {
        return;
    }
    if let Some(spreader) = operators::copied_from(world, name) {
        return make(tick, collection, namespace, name, &spreader);
    }
    let running: Vec<_> = world.ready_pods().map(|pod| (pod, tick.rights(pod))).collect();
    let finished = tick.memory.finished.values().map(|finished| (&finished.pod, finished.rights.clone()));
    let able: Vec<_> = finished
        .chain(running)
        .filter(|(_, rights)| rights.can_create(namespace.unwrap_or_default(), collection))
        .collect();
    let names_it = able
        .iter()
        .find(|(pod, _)| words(pod).flat_map(|word| word.split(['=', ' ', '/', ',', '\n'])).any(|word| word == name));
    // What a simulated operator makes is known, and it is not this.
    let neighbour =
        || able.iter().find(|(pod, rights)| pod.namespace() == namespace && !operators::is_simulated(pod, rights));
    if let Some((pod, _)) = names_it.or_else(neighbour) {
        make(tick, collection, namespace, name, &controller_name(pod));
    }
}

/// Plays OpenShift's service CA, which gives a Service the certificate that it asks for.
pub(super) fn issue_service_certificates(tick: &mut Tick) {
    for service in tick.world.all(SERVICES) {
        let Some(name) = ASKS_FOR_CERTIFICATE.iter().find_map(|key| service.annotation(key)) else { continue };
        if tick.world.find(SECRETS, service.namespace(), name).is_none() {
            let host = format!("{}.{}.svc", service.name(), service.namespace().unwrap_or_default());
            let metadata = tick.owned_by(SERVICES, service, service.namespace(), name);
            let secret =
                json!({"metadata": metadata, "type": "kubernetes.io/tls", "data": certificate_data(tick, &[&host])});
            tick.write("service-ca", Verb::Create, SECRETS, secret);
        }
    }
}

pub(super) fn certificate_data(tick: &Tick, hosts: &[&str]) -> Value {
    let authority = &tick.shared.cluster_authority;
    let (certificate, key) =
        authority.issue(hosts).map(|identity| (identity.certificate, identity.key)).unwrap_or_default();
    json!({"tls.crt": BASE64_STANDARD.encode(certificate), "tls.key": BASE64_STANDARD.encode(key), "ca.crt": authority.bundle()})
}

fn make(tick: &Tick, collection: &'static str, namespace: Option<&str>, name: &str, by: &str) {
    let object = json!({"metadata": {"namespace": namespace, "name": name, "annotations": {ANY_KEY: "true"}}});
    let kind = if collection == SECRETS { "Secret" } else { "ConfigMap" };
    tick.shared.assume(Assumed::ObjectMade, describe(kind, &object), format!("is made by {by}"));
    tick.write(MANAGER, Verb::Create, collection, object);
}

/// The pod by the name that its user knows: that of its Job, Deployment or other controller.
pub(super) fn controller_name(pod: &Value) -> String {
    let Some(owner) = pod.items("metadata.ownerReferences").first() else { return describe("Pod", pod) };
    let (kind, name) = match (owner.text_or_empty("kind"), owner.text_or_empty("name")) {
        ("ReplicaSet", name) if pod.label("pod-template-hash").is_some() => {
            ("Deployment", name.rsplit_once('-').map_or(name, |(name, _)| name))
        }
        other => other,
    };
    format!("{kind} {}/{name}", pod.namespace().unwrap_or_default())
}

/// Each container's command, arguments and environment values.
fn words(pod: &Value) -> impl Iterator<Item = &str> {
    pod.items("spec.initContainers").iter().chain(pod.items("spec.containers")).flat_map(|container| {
        let values = container.items("env").iter().filter_map(|variable| variable.text("value"));
        container.texts("command").chain(container.texts("args")).chain(values)
    })
}
