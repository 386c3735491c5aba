use std::time::Duration;

use bringup_model::{Json, ObjectKey, count, kinds};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{Inspector, Subjects, node_setup};
use crate::diagnosis::cause::Spot;
use crate::diagnosis::walk::{Walk, owns, selector_of, time, words};
use crate::diagnosis::{Cause, Need, Outlook, Supply};
use crate::pods::{Container, STEADY_RUN, exit_words, start_of};
use crate::readiness::settling::shortfall;

bringup_model::rule! {
    /// A container keeps exiting.
    ///
    /// ## Why it matters
    /// Many containers exit until a dependency is there, such as a CRD, a database or the GPU driver. So bringup fails
    /// the install only if the container keeps crashing after its dependencies are ready, or if the error is clearly
    /// permanent, such as a missing command.
    ///
    /// ## What to do
    /// Read the log of its last run. If it fails because a component in another namespace is slow, put that component
    /// under `needs`.
    CRASH_LOOP = "crash-loop"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::Unready(&["Pod"]), inspect };

/// With the kubelet's pauses of 0, 10 and 20 s, the run after this many restarts begins after half a minute.
const RESTARTS: i64 = 3;

fn inspect<'a>(walk: &mut Walk<'a>, pod: &'a Value) {
    let now = walk.scene.now;
    let is_on_probation = |it: &Container| it.status.is_true("ready") && shortfall(*it, Duration::ZERO, now).is_some();
    for container in Container::unready(pod).chain(Container::all(pod).filter(is_on_probation)) {
        let Some(exit) = container.last_exit() else { continue };
        let ran_long = container.last_run() > Some(STEADY_RUN);
        let is_final = (container.restarts() >= RESTARTS || container.cannot_start()) && !ran_long;
        let fault = match container.restarts() {
            _ if container.cannot_start() => "can't be started".to_owned(),
            0 => format!("has exited {}", exit_words(exit)),
            _ => format!("keeps exiting {}", exit_words(exit)),
        };
        let message = format!("{} of {} {fault}", container.title(), ObjectKey::of(walk.workload()));
        let restarts = count(container.restarts().try_into().unwrap_or_default(), "restart");
        let state =
            [container.reason(), container.message()].into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>();
        let mut cause = Cause::new(
            &CRASH_LOOP,
            container.subject(walk.workload()),
            if is_final { Outlook::Final } else { Outlook::MayHeal },
            message,
        )
        .says(&format!("after {restarts}, the kubelet"), &state.join(": "))
        .says("its termination message", exit.text_or_empty("message"))
        // After a first crash the kubelet starts it again at once, and before the status says so.
        .with_log(pod, container.name, container.restarts() == 0 || !container.status.has("state.terminated"))
        .at(spot(container, exit))
        .help(advice(pod, container, exit));
        if container.is_running() {
            cause = cause.reprieved("it is running again");
        }
        if ["livenessProbe", "startupProbe"].iter().any(|probe| container.spec.has(probe)) {
            let kills = |said: &&str| said.starts_with("Liveness probe") || said.starts_with("Startup probe");
            cause =
                cause.says("the kubelet", walk.warnings(pod).into_iter().map(words).find(kills).unwrap_or_default());
        }
        let cause = unless_too_early(walk, cause, pod, exit);
        walk.report(cause);
    }
}

pub(super) fn spot(container: Container, exit: &Value) -> Spot {
    Spot::Container(match exit.text_or_empty("reason") {
        "OOMKilled" => "resources.limits.memory",
        _ if container.cannot_start() && exit.text_or_empty("message").contains("error mounting") => "volumeMounts",
        _ if container.cannot_start() && container.spec.has("command") => "command",
        _ => "name",
    })
}

pub(super) fn advice(pod: &Value, container: Container, exit: &Value) -> String {
    match exit.text_or_empty("reason") {
        "OOMKilled" => "raise its memory limit".to_owned(),
        "StartError" | "ContainerCannotRun" => "check its `command` and its mounts against the image".to_owned(),
        "Completed" => {
            "a container that is always restarted must keep running; for work that ends, use a Job".to_owned()
        }
        _ => format!(
            "read its log: `kubectl logs -n {} {} -c {}{}`",
            pod.namespace().unwrap_or_default(),
            pod.name(),
            container.name,
            if container.status.has("state.terminated") { "" } else { " --previous" }
        ),
    }
}

/// A failure counts only if its run began after all that the pod may need was ready.
pub(super) fn unless_too_early<'a>(walk: &mut Walk<'a>, cause: Cause, pod: &'a Value, exit: &Value) -> Cause {
    // Nothing can add to what a container finds in its image, but on its node or in a shared volume.
    let has_claim = pod.items("spec.volumes").iter().any(|it| it.has("persistentVolumeClaim") || it.has("nfs"));
    if Container::unready(pod).any(|it| it.cannot_start()) && !node_setup::uses_its_node(pod) && !has_claim {
        return cause;
    }
    // A run that began in the very second may be too early.
    let began = start_of(exit).or(time(exit, "finishedAt"));
    unless_needs_came_later(walk, cause, pod, began.and_then(|it| it.checked_sub(SignedDuration::from_secs(1)).ok()))
}

pub(super) fn unless_needs_came_later<'a>(
    walk: &mut Walk<'a>,
    cause: Cause,
    pod: &'a Value,
    attempted: Option<Timestamp>,
) -> Cause {
    if cause.outlook != Outlook::Final {
        return cause;
    }
    let supply = walk.supply(Need::Surroundings(pod)).and(node_setup::supply(walk, pod)).and(other_operands(walk));
    cause.unless(Supply { is_possible: false, ..supply }, attempted)
}

/// An operator starts all its operands at once, and lets them fail until those that they need are up.
fn other_operands(walk: &mut Walk) -> Supply {
    let workload = walk.workload();
    let Some(owner) = walk.upwards().find(|above| owns(above, workload)).filter(|_| !walk.is_aside) else {
        return Supply::default();
    };
    let key = ObjectKey::of(workload);
    if let Some(known) = walk.neighbours.get(&key) {
        return known.clone();
    }
    let mut supply = Supply::default();
    for other in
        walk.workloads(workload.namespace()).into_iter().filter(|it| owns(owner, it) && ObjectKey::of(it) != key)
    {
        let pods = walk.select(&kinds::POD, other.namespace(), &selector_of(other));
        let ready = pods
            .iter()
            .filter(|pod| pod.holds("Ready"))
            .filter_map(|pod| time(pod.condition("Ready")?, "lastTransitionTime"));
        supply.changed = supply.changed.max(ready.max());
        // One that sits in an init container is itself waiting, and perhaps for this very pod.
        let works =
            |pod: &&Value| !pod.holds("Ready") && !Container::unready(pod).any(|it| it.is_init && it.is_running());
        let is_sound = |cause: &Cause| cause.outlook != Outlook::Final && cause.rule.name != CRASH_LOOP.name;
        if pods.iter().any(works) && walk.aside(other).iter().all(is_sound) {
            supply.coming = Some(ObjectKey::of(other).to_string());
        }
    }
    walk.neighbours.insert(key, supply.clone());
    supply
}
