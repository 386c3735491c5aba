//! A pod's status and warnings, in the kubelet's words.

use std::collections::BTreeMap;

use bringup_model::Json;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::timeline::{ContainerState, Moment, backoff_factor};
use crate::Behaviour;
use crate::cluster::uid;
use crate::simulators::tick::{condition, digest};

pub(super) struct Warning {
    pub(super) reason: &'static str,
    pub(super) message: String,
    pub(super) field_path: Option<String>,
    pub(super) count: u32,
}

pub(super) struct PodStatus<'a> {
    pod: &'a Value,
    admitted: Timestamp,
    /// By container name. The others are still being created.
    states: BTreeMap<String, ContainerState>,
    statuses: BTreeMap<String, Value>,
    pub(super) warnings: Vec<Warning>,
}

impl<'a> PodStatus<'a> {
    pub(super) fn new(pod: &'a Value, admitted: Timestamp) -> Self {
        Self { pod, admitted, states: BTreeMap::new(), statuses: BTreeMap::new(), warnings: Vec::new() }
    }

    pub(super) fn warn(&mut self, reason: &'static str, message: String, container: Option<&Value>, count: u32) {
        let field_path = container.map(|container| {
            let list =
                if self.pod.items("spec.containers").contains(container) { "containers" } else { "initContainers" };
            format!("spec.{list}{{{}}}", container.text_or_empty("name"))
        });
        self.warnings.push(Warning { reason, message, field_path, count });
    }

    pub(super) fn misconfigure(&mut self, container: &Value, cause: &str) {
        self.warn("Failed", format!("Error: {cause}"), Some(container), 1);
        self.statuses.insert(
            container.text_or_empty("name").into(),
            container_status(container, &waiting("CreateContainerConfigError", cause)),
        );
    }

    pub(super) fn observe(
        &mut self,
        container: &Value,
        behaviour: Option<Behaviour>,
        moment: &Moment,
        since: Timestamp,
    ) {
        let (name, image) = (container.text_or_empty("name"), container.text_or_empty("image"));
        let pod = format!("{}_{}({})", self.pod.name(), self.pod.namespace().unwrap_or_default(), uid(self.pod));
        let time = format!("{since:.0}");
        let exit = |code: u8, reason| json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": time, "finishedAt": time}});
        let crash = if behaviour == Some(Behaviour::OutOfMemory) { exit(137, "OOMKilled") } else { exit(1, "Error") };
        let state = match moment.state {
            ContainerState::PullFailed { pulls } => {
                let cause = pull_error(behaviour, image);
                self.warn("Failed", format!("Failed to pull image \"{image}\": {cause}"), Some(container), pulls);
                if pulls == 1 {
                    waiting("ErrImagePull", &cause)
                } else {
                    self.warn("Failed", "Error: ImagePullBackOff".into(), Some(container), pulls - 1);
                    waiting("ImagePullBackOff", &format!("Back-off pulling image \"{image}\": ErrImagePull: {cause}"))
                }
            }
            ContainerState::BackingOff => {
                self.warn(
                    "BackOff",
                    format!("Back-off restarting failed container {name} in pod {pod}"),
                    Some(container),
                    moment.restarts + 1,
                );
                let seconds = 10 * backoff_factor(moment.restarts);
                let pause =
                    if seconds < 60 { format!("{seconds}s") } else { format!("{}m{}s", seconds / 60, seconds % 60) };
                waiting("CrashLoopBackOff", &format!("back-off {pause} restarting failed container={name} pod={pod}"))
            }
            ContainerState::Unready | ContainerState::Ready => json!({"running": {"startedAt": time}}),
            ContainerState::Completed => exit(0, "Completed"),
            ContainerState::Failed => crash.clone(),
        };
        let probed = matches!(behaviour, Some(Behaviour::NeverReady | Behaviour::UnreadyUntilWebhook));
        if probed && self.pod.at("spec.restartPolicy") == "Always" {
            self.warn(
                "Unhealthy",
                "Readiness probe failed: HTTP probe failed with statuscode: 500".into(),
                Some(container),
                1,
            );
        }

        let mut status = container_status(container, &state);
        let is_init = !self.pod.items("spec.containers").contains(container);
        status["ready"] =
            (moment.state == ContainerState::Ready || (is_init && moment.state == ContainerState::Completed)).into();
        status["started"] = state.has("running").into();
        status["restartCount"] = moment.restarts.into();
        if moment.restarts > 0 || moment.state == ContainerState::BackingOff {
            status["lastState"] = crash;
        }
        if !matches!(moment.state, ContainerState::PullFailed { .. }) {
            status["containerID"] =
                format!("containerd://{}", digest(&format!("{pod}{name}{}", moment.restarts))).into();
        }
        self.states.insert(name.into(), moment.state);
        self.statuses.insert(name.into(), status);
    }

    pub(super) fn phase(&self) -> &'static str {
        let states = |list| {
            self.pod.items(list).iter().map(|container| self.states.get(container.text_or_empty("name")).copied())
        };
        if states("spec.initContainers").any(|state| state == Some(ContainerState::Failed)) {
            "Failed"
        } else if states("spec.containers").any(|state| matches!(state, None | Some(ContainerState::PullFailed { .. })))
        {
            "Pending"
        } else if states("spec.containers").all(|state| state == Some(ContainerState::Completed)) {
            "Succeeded"
        } else if states("spec.containers")
            .all(|state| matches!(state, Some(ContainerState::Completed | ContainerState::Failed)))
        {
            "Failed"
        } else {
            "Running"
        }
    }

    pub(super) fn to_json(&self, host: &str, address: &str) -> Value {
        let creating =
            waiting(if self.pod.has("spec.initContainers") { "PodInitializing" } else { "ContainerCreating" }, "");
        let statuses = |list| -> Vec<Value> {
            let status = |container: &Value| {
                self.statuses
                    .get(container.text_or_empty("name"))
                    .cloned()
                    .unwrap_or_else(|| container_status(container, &creating))
            };
            self.pod.items(list).iter().map(status).collect()
        };
        let (init, containers, phase) = (statuses("spec.initContainers"), statuses("spec.containers"), self.phase());
        let all_ready = |kind, statuses: &[Value], reason, what| {
            let unready: Vec<_> = statuses
                .iter()
                .filter(|status| !status.is_true("ready"))
                .map(|status| status.text_or_empty("name"))
                .collect();
            match phase {
                _ if unready.is_empty() => condition(kind, true, "", ""),
                "Succeeded" => condition(kind, false, "PodCompleted", ""),
                "Failed" if kind != "Initialized" => condition(kind, false, "PodFailed", ""),
                _ => condition(kind, false, reason, &format!("containers with {what} status: [{}]", unready.join(" "))),
            }
        };
        json!({
            "phase": phase,
            "startTime": format!("{:.0}", self.admitted),
            "hostIP": host,
            "hostIPs": [{"ip": host}],
            "podIP": address,
            "podIPs": [{"ip": address}],
            "conditions": [
                condition("PodReadyToStartContainers", !self.statuses.is_empty() && !matches!(phase, "Succeeded" | "Failed"), "", ""),
                all_ready("Initialized", &init, "ContainersNotInitialized", "incomplete"),
                all_ready("Ready", &containers, "ContainersNotReady", "unready"),
                all_ready("ContainersReady", &containers, "ContainersNotReady", "unready"),
                condition("PodScheduled", true, "", ""),
            ],
            "initContainerStatuses": init,
            "containerStatuses": containers,
        })
    }
}

fn container_status(container: &Value, state: &Value) -> Value {
    json!({"name": container["name"], "image": container["image"], "imageID": "", "ready": false, "restartCount": 0, "state": state})
}

fn waiting(reason: &str, message: &str) -> Value {
    json!({"waiting": {"reason": reason, "message": message}})
}

/// As containerd puts it.
fn pull_error(behaviour: Option<Behaviour>, image: &str) -> String {
    let resolving = format!("failed to pull and unpack image \"{image}\": failed to resolve reference \"{image}\"");
    match behaviour {
        Some(Behaviour::NotFound) => format!("rpc error: code = NotFound desc = {resolving}: {image}: not found"),
        Some(Behaviour::Unauthorized) => {
            format!(
                "{resolving}: failed to authorize: failed to fetch anonymous token: unexpected status: 401 Unauthorized"
            )
        }
        _ => format!(
            "{resolving}: unexpected status: 429 Too Many Requests - Server message: toomanyrequests: You have reached your pull rate limit"
        ),
    }
}
