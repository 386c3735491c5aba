//! Reading a pod's status.

use std::time::Duration;

use bringup_model::Json;
use jiff::Timestamp;
use serde_json::Value;

/// After a run this long the kubelet forgets the earlier failures, though it goes on counting them.
pub(crate) const STEADY_RUN: Duration = Duration::from_mins(10);

/// One container of a pod that the kubelet has reported on.
#[derive(Clone, Copy)]
pub(crate) struct Container<'a> {
    pub(crate) name: &'a str,
    pub(crate) spec: &'a Value,
    pub(crate) status: &'a Value,
    pub(crate) is_init: bool,
}

impl<'a> Container<'a> {
    /// Init containers first.
    pub(crate) fn all(pod: &'a Value) -> impl Iterator<Item = Self> {
        let lists =
            [("spec.initContainers", "status.initContainerStatuses"), ("spec.containers", "status.containerStatuses")];
        lists.into_iter().flat_map(move |(specs, statuses)| {
            pod.items(statuses).iter().map(move |status| Self {
                name: status.text_or_empty("name"),
                spec: pod.items(specs).iter().find(|spec| spec["name"] == status["name"]).unwrap_or(&Value::Null),
                status,
                is_init: specs == "spec.initContainers",
            })
        })
    }

    /// Those that are neither ready nor done.
    pub(crate) fn unready(pod: &'a Value) -> impl Iterator<Item = Self> {
        let always_restarts = pod.at("spec.restartPolicy") == "Always";
        Self::all(pod).filter(move |container| {
            let may_finish = container.is_init || !always_restarts;
            !(container.status.is_true("ready")
                || (may_finish && container.status.at("state.terminated.exitCode") == 0))
        })
    }

    pub(crate) fn image(&self) -> &'a str {
        self.spec.text("image").unwrap_or(self.status.text_or_empty("image"))
    }

    /// The reason why it waits, or nothing.
    pub(crate) fn reason(&self) -> &'a str {
        self.status.text_or_empty("state.waiting.reason")
    }

    pub(crate) fn message(&self) -> &'a str {
        self.status.text_or_empty("state.waiting.message")
    }

    pub(crate) fn is_running(&self) -> bool {
        self.status.has("state.running")
    }

    pub(crate) fn restarts(&self) -> i64 {
        self.status.number("restartCount").unwrap_or_default()
    }

    /// How its last run ended.
    pub(crate) fn last_exit(&self) -> Option<&'a Value> {
        ["state.terminated", "lastState.terminated"]
            .into_iter()
            .map(|path| self.status.at(path))
            .find(|it| it.is_object())
    }

    /// How long its last run took, if it began at all.
    pub(crate) fn last_run(&self) -> Option<Duration> {
        let exit = self.last_exit()?;
        time(exit, "finishedAt")?.duration_since(start_of(exit)?).try_into().ok()
    }

    /// Whether the runtime refused to start it, for a reason in the image or the pod's spec.
    pub(crate) fn cannot_start(&self) -> bool {
        const MARKS: [&str; 5] =
            ["executable file not found", "no such file", "permission denied", "not a directory", "is a directory"];
        let exit = self.last_exit().filter(|it| matches!(it.text("reason"), Some("StartError" | "ContainerCannotRun")));
        let words = exit.map_or("", |exit| exit.text_or_empty("message"));
        // A vendor's hook fails in the same words until its driver is there.
        !words.contains(" hook") && MARKS.iter().any(|mark| words.contains(mark))
    }

    /// "the init container `setup`".
    pub(crate) fn title(&self) -> String {
        format!("the {}container `{}`", if self.is_init { "init " } else { "" }, self.name)
    }
}

/// Whether the kubelet has yet to create any container, as when a volume or the pod's sandbox isn't there.
pub(crate) fn is_being_set_up(pod: &Value) -> bool {
    let mut statuses = pod.items("status.initContainerStatuses").iter().chain(pod.items("status.containerStatuses"));
    let is_unborn =
        |status: &Value| matches!(status.text("state.waiting.reason"), Some("ContainerCreating" | "PodInitializing"));
    pod.has("status.containerStatuses") && statuses.all(is_unborn)
}

/// "with code 1", or "with code 137 (OOMKilled)".
pub(crate) fn exit_words(exit: &Value) -> String {
    let code = exit.number("exitCode").unwrap_or_default();
    match exit.text("reason") {
        None | Some("Error") => format!("with code {code}"),
        Some(reason) => format!("with code {code} ({reason})"),
    }
}

/// A liveness probe says nothing of when a container is ready.
pub(crate) fn has_probe(container: &Value) -> bool {
    container.has("readinessProbe") || container.has("startupProbe")
}

pub(crate) fn time(object: &Value, path: &str) -> Option<Timestamp> {
    object.text(path)?.parse().ok()
}

/// A container that couldn't start has the epoch for its start.
pub(crate) fn start_of(run: &Value) -> Option<Timestamp> {
    time(run, "startedAt").filter(|start| start.as_second() > 0)
}
