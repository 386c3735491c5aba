//! Reports on pods as a kubelet does, without running them.

mod references;
mod status;
mod timeline;

use std::time::Duration;

use bringup_model::Json;
use serde_json::{Value, json};

use super::supplier;
use super::tick::{Tick, digest};
use crate::Behaviour;
use crate::cluster::{EVENTS, NODES, NOW, PODS, SECRETS, Verb, uid};
use references::Unmet;
use status::PodStatus;
use timeline::{ContainerState, Lifecycle};

const MANAGER: &str = "kubelet";
/// A pod can reach us before a Secret that is older than it, so a cause has to last before it is reported.
const WATCH_LAG: Duration = Duration::from_millis(400);

pub(super) fn run(tick: &mut Tick) {
    for pod in tick.world.all(PODS).filter(|pod| pod.has("spec.nodeName")) {
        let settled = pod.holds("Ready") || matches!(pod.text("status.phase"), Some("Succeeded" | "Failed"));
        if pod.is_terminating() {
            if pod.number("metadata.deletionGracePeriodSeconds") != Some(0) {
                tick.delete(MANAGER, PODS, pod);
            }
        } else if !settled {
            advance(tick, pod);
        }
    }
}

fn advance(tick: &mut Tick, pod: &Value) {
    let Some(node) = tick.world.find(NODES, None, pod.text_or_empty("spec.nodeName")) else { return };
    let mut status = PodStatus::new(pod, tick.reached(pod, "admitted"));
    if tick.has_reached(pod, "started") || !is_blocked(tick, pod, &mut status) {
        run_containers(tick, pod, &mut status);
    }
    let pull_secrets = pod.items("spec.imagePullSecrets").iter().filter_map(|secret| secret.text("name"));
    let absent: Vec<_> =
        pull_secrets.filter(|name| tick.world.find(SECRETS, pod.namespace(), name).is_none()).collect();
    if !absent.is_empty() && tick.has_lasted(pod, "pull secrets", WATCH_LAG) {
        let message = format!(
            "Unable to retrieve some image pull secrets ({}); attempting to pull the image may not succeed.",
            absent.join(", ")
        );
        status.warn("FailedToRetrieveImagePullSecret", message, None, 1);
    }

    // A Job's rights may be deleted as soon as it is seen to have finished, so they are read first.
    if status.phase() == "Succeeded" && !supplier::finish(tick, pod) {
        return;
    }
    for warning in &status.warnings {
        tick.write(MANAGER, Verb::Apply, EVENTS, event(pod, warning));
    }
    let host =
        node.items("status.addresses").first().and_then(|address| address.text("address")).unwrap_or("127.0.0.1");
    let address = if pod.is_true("spec.hostNetwork") { host.into() } else { tick.address(pod).to_string() };
    tick.set_status(MANAGER, PODS, pod, status.to_json(host, &address));
}

/// Whether a Secret or a ConfigMap keeps the containers from starting.
fn is_blocked(tick: &mut Tick, pod: &Value, status: &mut PodStatus) -> bool {
    let Some(unmet) = references::first_unmet(tick.world, pod) else { return false };
    if let Some((collection, name)) = unmet.absent {
        supplier::supply(tick, pod, collection, name);
    }
    if tick.has_lasted(pod, "blocked", WATCH_LAG) {
        let Unmet { volume, container, cause, .. } = unmet;
        match container {
            Some(container) => status.misconfigure(container, &cause),
            None => status.warn(
                "FailedMount",
                format!("MountVolume.SetUp failed for volume \"{volume}\" : {cause}"),
                None,
                1,
            ),
        }
    }
    true
}

/// Init containers take their turns, and then the others all start.
fn run_containers(tick: &mut Tick, pod: &Value, status: &mut PodStatus) {
    if !tick.has_lasted(pod, "started", tick.options.pod_start) {
        return;
    }
    let mut start = tick.reached(pod, "started").saturating_add(tick.options.pod_start).unwrap_or(tick.now);
    let policy = pod.text_or_empty("spec.restartPolicy");
    let init = pod.items("spec.initContainers").iter().map(|container| (container, true));
    for (container, is_init) in init.chain(pod.items("spec.containers").iter().map(|container| (container, false))) {
        let is_sidecar = is_init && container["restartPolicy"] == "Always";
        let life = Lifecycle {
            behaviour: behaviour(tick, pod, container),
            finishes: !is_sidecar && (is_init || policy != "Always"),
            restarts: is_sidecar || policy != "Never",
            backoff: tick.options.backoff,
        };
        let elapsed = tick.since(start);
        let moment = life.at(elapsed);
        if let Some(until) = moment.until {
            tick.wake_in(until.saturating_sub(elapsed));
        }
        let since = start.saturating_add(moment.since).unwrap_or(start);
        status.observe(container, life.behaviour, &moment, since);
        if is_init {
            if !matches!(moment.state, ContainerState::Ready | ContainerState::Completed) {
                return;
            }
            start = since;
        }
    }
}

fn behaviour(tick: &Tick, pod: &Value, container: &Value) -> Option<Behaviour> {
    let behaviour = *tick.options.images.get(container.text_or_empty("image"))?;
    let mut services = tick.world.webhooks().filter_map(|webhook| tick.world.service_of(&webhook["clientConfig"]));
    let is_served = behaviour == Behaviour::UnreadyUntilWebhook
        && services.any(|service| tick.world.pods_of(service).any(|backend| uid(backend) == uid(pod)));
    (!is_served).then_some(behaviour)
}

fn event(pod: &Value, warning: &status::Warning) -> Value {
    let name = format!("{}.{}", pod.name(), digest(&format!("{}{}", uid(pod), warning.message)));
    json!({
        "metadata": {"namespace": pod.namespace(), "name": name},
        "involvedObject": {
            "apiVersion": "v1",
            "kind": "Pod",
            "namespace": pod.namespace(),
            "name": pod.name(),
            "uid": uid(pod),
            "fieldPath": warning.field_path.as_deref().unwrap_or_default(),
        },
        "type": "Warning",
        "reason": warning.reason,
        "message": warning.message,
        "count": warning.count,
        "source": {"component": "kubelet", "host": pod.at("spec.nodeName")},
        "reportingComponent": "kubelet",
        "firstTimestamp": pod.at("metadata.creationTimestamp"),
        "lastTimestamp": NOW,
    })
}
