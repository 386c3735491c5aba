use std::time::Duration;

use bringup_model::{Json, ObjectKey};
use bringup_plan::rules::installed_on_no_gpu_node::INSTALLED_ON_NO_GPU_NODE;
use serde_json::Value;

use super::{Inspector, Subjects};
use crate::diagnosis::cause::Spot;
use crate::diagnosis::walk::{Walk, words};
use crate::diagnosis::{Cause, Outlook};
use crate::pods::Container;
use crate::readiness::Verdict;

bringup_model::rule! {
    /// An object isn't ready, or timed out, and bringup found no sign of a permanent failure.
    ///
    /// ## Why it matters
    /// It may only be slow: a GPU driver can take 15 minutes to build, and its probe fails all that time. By default,
    /// each object gets 30 minutes from when its dependencies are ready.
    ///
    /// ## What to do
    /// If the log shows progress, wait, or raise `--timeout` or the component's `timeout`. If not, start from the probe
    /// or the status that is quoted.
    pub NOT_READY = "not-ready"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::All(&["*"]), inspect };

/// Most objects are ready before their events would be worth reading.
const EVENTS_AFTER: Duration = Duration::from_secs(10);

fn inspect<'a>(walk: &mut Walk<'a>, object: &'a Value) {
    let key = ObjectKey::of(object);
    let cause = match walk.verdict().clone() {
        Verdict::Idle(words) => Cause::new(
            &INSTALLED_ON_NO_GPU_NODE,
            &key,
            Outlook::MayHeal,
            format!("{key} runs on no GPU node"),
        )
        .note(words)
        .help("check that the GPU nodes have joined, that NFD labels them, and that the pods tolerate their taints"),
        Verdict::Pending(_) if object.is_terminating() => return,
        // Its Deployment has the same to say, and more.
        Verdict::Pending(_) if key.kind.kind == "ReplicaSet" && walk.upwards().count() > 1 => return,
        Verdict::Pending(_) if key.kind.kind == "Pod" => starting(walk, object),
        Verdict::Pending(words) => {
            Cause::new(&NOT_READY, &key, Outlook::Progress, format!("{key} isn't ready: {words}"))
        }
        _ => return,
    };
    let is_old = walk.since(object, "metadata.creationTimestamp") >= EVENTS_AFTER;
    let warning = if is_old { walk.warnings(object).first().copied() } else { None };
    walk.report(cause.says("its last warning", warning.map_or("", words)));
}

fn starting<'a>(walk: &Walk<'a>, pod: &'a Value) -> Cause {
    let subject = ObjectKey::of(walk.workload());
    let of_container = |container: &Container, message: String| {
        Cause::new(&NOT_READY, container.subject(walk.workload()), Outlook::Progress, message)
    };
    let progress = |message: String| Cause::new(&NOT_READY, &subject, Outlook::Progress, message);
    let unready: Vec<_> = Container::unready(pod).collect();
    if let Some(container) = unready.iter().find(|container| container.is_running()) {
        let ends = container.is_init || pod.at("spec.restartPolicy") != "Always";
        let state = if ends { "is still running" } else { "runs, but isn't ready" };
        let probe = if container.spec.has("startupProbe") && !container.status.is_true("started") {
            "startupProbe"
        } else {
            "readinessProbe"
        };
        return of_container(container, format!("{} of {subject} {state}", container.title()))
            .with_log(pod, container.name, false)
            .at(Spot::Container(probe))
            .help("wait if its log shows progress; otherwise find out why its probe fails");
    }
    let is_closed = |gate: &&str| !pod.holds(gate);
    let gate = pod.items("spec.readinessGates").iter().filter_map(|gate| gate.text("conditionType")).find(is_closed);
    match (unready.first(), gate) {
        (Some(container), _) => of_container(
            container,
            format!("{} of {subject} is being created from `{}`", container.title(), container.image()),
        )
        .in_container(container.name),
        (None, _) if pod.holds("Ready") => progress(format!("{subject} is still running")),
        (None, Some(gate)) if pod.has("status.containerStatuses") => {
            progress(format!("{subject} waits for its readiness gate `{gate}`"))
        }
        _ if pod.has("status.containerStatuses") => {
            progress(format!("{subject} waits for the kubelet to report on a pod"))
        }
        _ if pod.has("spec.nodeName") => progress(format!("{subject} waits for the kubelet to start a pod")),
        _ => progress(format!("{subject} waits for the scheduler `{}`", pod.text_or_empty("spec.schedulerName"))),
    }
}
