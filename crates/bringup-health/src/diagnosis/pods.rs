//! Reading a pod's status.

use bringup_model::{Json, ObjectKey};
use serde_json::Value;

use super::Subject;

/// One container of a pod that the kubelet has reported on.
#[derive(Clone, Copy)]
pub(super) struct Container<'a> {
    pub(super) name: &'a str,
    pub(super) spec: &'a Value,
    pub(super) status: &'a Value,
    pub(super) is_init: bool,
}

impl<'a> Container<'a> {
    /// Those that are neither ready nor done, init containers first.
    pub(super) fn unready(pod: &'a Value) -> impl Iterator<Item = Self> {
        let lists =
            [("spec.initContainers", "status.initContainerStatuses"), ("spec.containers", "status.containerStatuses")];
        let all = lists.into_iter().flat_map(move |(specs, statuses)| {
            pod.items(statuses).iter().map(move |status| Self {
                name: status.text_or_empty("name"),
                spec: pod.items(specs).iter().find(|spec| spec["name"] == status["name"]).unwrap_or(&Value::Null),
                status,
                is_init: specs == "spec.initContainers",
            })
        });
        let always_restarts = pod.at("spec.restartPolicy") == "Always";
        all.filter(move |container| {
            let may_finish = container.is_init || !always_restarts;
            !(container.status.is_true("ready")
                || (may_finish && container.status.at("state.terminated.exitCode") == 0))
        })
    }

    pub(super) fn image(&self) -> &'a str {
        self.spec.text("image").unwrap_or(self.status.text_or_empty("image"))
    }

    /// The reason why it waits, or nothing.
    pub(super) fn reason(&self) -> &'a str {
        self.status.text_or_empty("state.waiting.reason")
    }

    /// The same for all pods of the workload.
    pub(super) fn subject(&self, workload: &Value) -> Subject {
        Subject::Container(ObjectKey::of(workload), self.name.to_owned())
    }

    pub(super) fn message(&self) -> &'a str {
        self.status.text_or_empty("state.waiting.message")
    }

    pub(super) fn is_running(&self) -> bool {
        self.status.has("state.running")
    }

    pub(super) fn restarts(&self) -> i64 {
        self.status.number("restartCount").unwrap_or_default()
    }

    /// How its last run ended.
    pub(super) fn last_exit(&self) -> Option<&'a Value> {
        ["state.terminated", "lastState.terminated"]
            .into_iter()
            .map(|path| self.status.at(path))
            .find(|it| it.is_object())
    }

    /// "the init container `setup`".
    pub(super) fn title(&self) -> String {
        format!("the {}container `{}`", if self.is_init { "init " } else { "" }, self.name)
    }
}

/// Whether the kubelet has yet to create any container, as when a volume or the pod's sandbox isn't there.
pub(super) fn is_being_set_up(pod: &Value) -> bool {
    let mut statuses = pod.items("status.initContainerStatuses").iter().chain(pod.items("status.containerStatuses"));
    let is_unborn =
        |status: &Value| matches!(status.text("state.waiting.reason"), Some("ContainerCreating" | "PodInitializing"));
    pod.has("status.containerStatuses") && statuses.all(is_unborn)
}

/// "with code 1", or "with code 137 (OOMKilled)".
pub(super) fn exit_words(exit: &Value) -> String {
    let code = exit.number("exitCode").unwrap_or_default();
    match exit.text("reason") {
        None | Some("Error") => format!("with code {code}"),
        Some(reason) => format!("with code {code} ({reason})"),
    }
}
