//! Reports on pods as a kubelet does, without running them.

mod references;
mod report;
mod timeline;

use std::time::Duration;

use bringup_model::Json;
use serde_json::{Value, json};

use super::supplier;
use super::turn::{Turn, digest};
use crate::Behaviour;
use crate::cluster::{EVENTS, NODES, NOW, PODS, SECRETS, Verb, uid};
use references::Unmet;
use report::Report;
use timeline::{Life, Stage};

const MANAGER: &str = "kubelet";
/// A pod can reach us before a Secret that is older than it, so a cause has to last before it is reported.
const WATCH_LAG: Duration = Duration::from_millis(400);

pub(super) fn run(turn: &mut Turn) {
    for pod in turn.world.all(PODS).filter(|pod| pod.has("spec.nodeName")) {
        let settled = pod.holds("Ready") || matches!(pod.text("status.phase"), Some("Succeeded" | "Failed"));
        if pod.is_terminating() {
            if pod.number("metadata.deletionGracePeriodSeconds") != Some(0) {
                turn.delete(MANAGER, PODS, pod);
            }
        } else if !settled {
            advance(turn, pod);
        }
    }
}

fn advance(turn: &mut Turn, pod: &Value) {
    let Some(node) = turn.world.find(NODES, None, pod.text_or_empty("spec.nodeName")) else { return };
    let mut report = Report::new(pod, turn.reached(pod, "admitted"));
    if turn.has_reached(pod, "started") || !is_blocked(turn, pod, &mut report) {
        play(turn, pod, &mut report);
    }
    let pull_secrets = pod.items("spec.imagePullSecrets").iter().filter_map(|secret| secret.text("name"));
    let absent: Vec<_> =
        pull_secrets.filter(|name| turn.world.find(SECRETS, pod.namespace(), name).is_none()).collect();
    if !absent.is_empty() && turn.has_lasted(pod, "pull secrets", WATCH_LAG) {
        let message = format!(
            "Unable to retrieve some image pull secrets ({}); attempting to pull the image may not succeed.",
            absent.join(", ")
        );
        report.warn("FailedToRetrieveImagePullSecret", message, None, 1);
    }

    // A Job's rights may be deleted as soon as it is seen to have finished, so they are read first.
    if report.phase() == "Succeeded" && !supplier::finish(turn, pod) {
        return;
    }
    for warning in &report.warnings {
        turn.write(MANAGER, Verb::Apply, EVENTS, event(pod, warning));
    }
    let host =
        node.items("status.addresses").first().and_then(|address| address.text("address")).unwrap_or("127.0.0.1");
    let address = if pod.is_true("spec.hostNetwork") { host.into() } else { turn.address(pod).to_string() };
    turn.set_status(MANAGER, PODS, pod, report.status(host, &address));
}

/// Whether a Secret or a ConfigMap keeps the containers from starting.
fn is_blocked(turn: &mut Turn, pod: &Value, report: &mut Report) -> bool {
    let Some(unmet) = references::first_unmet(turn.world, pod) else { return false };
    if let Some((collection, name)) = unmet.absent {
        supplier::supply(turn, pod, collection, name);
    }
    if turn.has_lasted(pod, "blocked", WATCH_LAG) {
        let Unmet { volume, container, cause, .. } = unmet;
        match container {
            Some(container) => report.misconfigure(container, &cause),
            None => report.warn(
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
fn play(turn: &mut Turn, pod: &Value, report: &mut Report) {
    if !turn.has_lasted(pod, "started", turn.options.pod_start) {
        return;
    }
    let mut start = turn.reached(pod, "started").saturating_add(turn.options.pod_start).unwrap_or(turn.now);
    let policy = pod.text_or_empty("spec.restartPolicy");
    let init = pod.items("spec.initContainers").iter().map(|container| (container, true));
    for (container, is_init) in init.chain(pod.items("spec.containers").iter().map(|container| (container, false))) {
        let is_sidecar = is_init && container["restartPolicy"] == "Always";
        let life = Life {
            behaviour: behaviour(turn, pod, container),
            finishes: !is_sidecar && (is_init || policy != "Always"),
            restarts: is_sidecar || policy != "Never",
            backoff: turn.options.backoff,
        };
        let elapsed = turn.since(start);
        let moment = life.at(elapsed);
        if let Some(until) = moment.until {
            turn.wake_in(until.saturating_sub(elapsed));
        }
        let since = start.saturating_add(moment.since).unwrap_or(start);
        report.observe(container, life.behaviour, &moment, since);
        if is_init {
            if !matches!(moment.stage, Stage::Ready | Stage::Completed) {
                return;
            }
            start = since;
        }
    }
}

fn behaviour(turn: &Turn, pod: &Value, container: &Value) -> Option<Behaviour> {
    let behaviour = *turn.options.images.get(container.text_or_empty("image"))?;
    let mut services = turn.world.webhooks().filter_map(|webhook| turn.world.service_of(&webhook["clientConfig"]));
    let is_served = behaviour == Behaviour::UnreadyUntilWebhook
        && services.any(|service| turn.world.pods_of(service).any(|backend| uid(backend) == uid(pod)));
    (!is_served).then_some(behaviour)
}

fn event(pod: &Value, warning: &report::Warning) -> Value {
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
