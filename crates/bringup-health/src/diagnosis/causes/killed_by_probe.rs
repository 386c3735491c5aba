use std::time::Duration;

use bringup_model::{Json, ObjectKey, count};
use serde_json::Value;

use super::{Inspector, Subjects, crash_loop};
use crate::diagnosis::cause::Spot;
use crate::diagnosis::walk::{Walk, time, words};
use crate::diagnosis::{Cause, Outlook};
use crate::pods::Container;

bringup_model::rule! {
    /// A failing probe makes the kubelet kill a container each time, before it becomes ready.
    ///
    /// ## Why it matters
    /// A driver build starts over after each restart, so it never finishes if it takes longer than the startup probe
    /// allows. Because each attempt runs for a long time, the pod never shows `CrashLoopBackOff`.
    ///
    /// ## What to do
    /// If the log shows progress, raise the probe's `failureThreshold`. If not, check what the probe asks for.
    KILLED_BY_PROBE = "killed-by-probe"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::Unready(&["Pod"]), inspect };

const KILLS: i64 = 2;

fn inspect<'a>(walk: &mut Walk<'a>, pod: &'a Value) {
    for container in Container::unready(pod).filter(|it| it.restarts() > 0) {
        // The liveness probe begins only once the startup probe has passed.
        let (field, name) = match (container.spec.has("startupProbe"), container.status.is_true("started")) {
            (true, false) => ("startupProbe", "Startup probe"),
            (false, _) if container.spec.has("livenessProbe") => ("livenessProbe", "Liveness probe"),
            _ => continue,
        };
        let allowed = allowance(&container.spec[field]);
        let Some(exit) = container.last_exit().filter(|it| was_stopped(it, container.last_run(), allowed, pod)) else {
            continue;
        };
        let Some(said) = walk.warnings(pod).into_iter().map(words).find(|said| said.starts_with(name)) else {
            continue;
        };
        let workload = ObjectKey::of(walk.workload());
        let message = format!("the {} keeps killing {} of {workload}", name.to_lowercase(), container.title());
        let outlook = if container.restarts() >= KILLS { Outlook::Final } else { Outlook::MayHeal };
        let restarts = count(container.restarts().try_into().unwrap_or_default(), "restart");
        let cause = Cause::new(&KILLED_BY_PROBE, container.subject(walk.workload()), outlook, message)
            .note(format!(
                "the probe allows the container about {} s, and it has had {restarts}",
                allowed.end.as_secs()
            ))
            .says("the kubelet", said)
            .with_log(pod, container.name, !container.status.has("state.terminated"))
            .at(Spot::Container(field))
            .help(format!("raise `{field}.failureThreshold` if the log shows progress, or else correct the probe"));
        // A process that only waits goes on as soon as it can, however long before that it began.
        let cause = crash_loop::unless_needs_came_later(walk, cause, pod, time(exit, "finishedAt"));
        walk.report(cause);
    }
}

#[derive(Clone, Copy)]
struct Allowance {
    start: Duration,
    end: Duration,
}

/// When after its start a container that never passes the probe has failed it for the last time.
fn allowance(probe: &Value) -> Allowance {
    let number = |field, default| probe.number(field).unwrap_or(default).unsigned_abs();
    let (period, tries) = (number("periodSeconds", 10), number("failureThreshold", 3));
    let after =
        |tries: u64| Duration::from_secs(number("initialDelaySeconds", 0).saturating_add(period.saturating_mul(tries)));
    Allowance { start: after(tries.saturating_sub(1)), end: after(tries) }
}

/// Whether the run ended as and when the kubelet would end it. One that went on far longer had passed the probe.
fn was_stopped(exit: &Value, run: Option<Duration>, allowed: Allowance, pod: &Value) -> bool {
    let grace = Duration::from_secs(pod.number("spec.terminationGracePeriodSeconds").unwrap_or(30).unsigned_abs());
    let latest = allowed.end.saturating_mul(2).saturating_add(grace);
    matches!(exit.number("exitCode"), Some(0 | 137 | 143))
        && exit["reason"] != "OOMKilled"
        && run.is_some_and(|run| (allowed.start..=latest).contains(&run))
}
