use std::time::Duration;

use bringup_model::{Json, ObjectKey, count, kinds};
use bringup_plan::workload::is_live;
use serde_json::Value;

use super::{Inspector, Subjects, crash_loop, pods_rejected};
use crate::diagnosis::walk::{Walk, last_seen, time, words};
use crate::diagnosis::{Cause, Outlook};
use crate::pods::{Container, exit_words};
use crate::readiness::Verdict;

bringup_model::rule! {
    /// A Job, a hook or a lone pod has failed.
    ///
    /// ## Why it matters
    /// Kubernetes doesn't run it again, and whatever it was meant to prepare is missing.
    ///
    /// ## What to do
    /// Read its log. A Job that passed its `activeDeadlineSeconds` loses its pods, and then only their events remain.
    JOB_FAILED = "job-failed"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::Unready(&["Job.batch", "Pod"]), inspect };

/// A Job is meant to be retried, so it gets more tries than a container that should keep running.
const ROUNDS: i64 = 5;

fn inspect<'a>(walk: &mut Walk<'a>, object: &'a Value) {
    let key = ObjectKey::of(object);
    let failure = match walk.verdict() {
        Verdict::Failed(words) => Some(words.clone()),
        _ => None,
    };
    if key.kind == kinds::POD {
        if failure.is_some() {
            let cause =
                Cause::new(&JOB_FAILED, &key, Outlook::Final, format!("{key} has failed")).after(Duration::ZERO);
            walk.report(with_exit(cause, object));
        }
        return;
    }
    let attempts = object.number("status.failed").unwrap_or_default();
    if failure.is_none() && attempts == 0 {
        return;
    }
    let pods = walk.children(object, &kinds::POD);
    if failure.is_none() {
        pods_rejected::of_workload(walk, object, &pods);
    }
    let has_exited = |pod: &&&Value| {
        pod.at("status.phase") == "Failed" || Container::unready(pod).any(|it| it.last_exit().is_some())
    };
    let last = pods.iter().filter(has_exited).max_by_key(|pod| pod.text("metadata.creationTimestamp")).copied();
    let cause = match (failure, last) {
        (Some(words), _) => {
            let cause = Cause::new(&JOB_FAILED, &key, Outlook::Final, format!("{key} has failed"));
            cause.says("the Job controller", &words).after(Duration::ZERO)
        }
        (None, Some(last)) if !pods.iter().any(|pod| is_live(pod)) => {
            let rounds = attempts / object.number("spec.parallelism").unwrap_or(1).max(1);
            // A Job whose pods are evicted, or of which some succeed, is using its retries as they are meant.
            let exit = Container::unready(last).find_map(|container| container.last_exit());
            let is_hopeless = (rounds >= ROUNDS || Container::unready(last).any(|it| it.cannot_start()))
                && exit.is_some()
                && !object.has("status.succeeded")
                && last.condition("DisruptionTarget").is_none();
            let cause = Cause::new(
                &JOB_FAILED,
                &key,
                if is_hopeless { Outlook::Final } else { Outlook::MayHeal },
                format!("the pods of {key} fail"),
            );
            let cause = cause.note(format!("{} failed so far", count(attempts.try_into().unwrap_or_default(), "pod")));
            crash_loop::unless_too_early(walk, cause, last, exit.unwrap_or(&Value::Null))
        }
        (None, _) => return,
    };
    if let Some(pod) = last {
        walk.through(pod, |walk| walk.report(with_exit(cause, pod)));
    } else {
        let cause = with_last_warning(walk, cause, object);
        walk.report(
            cause.help("its pods are gone; run it with `restartPolicy: Never` and no deadline to keep their logs"),
        );
    }
}

fn with_exit(cause: Cause, pod: &Value) -> Cause {
    let status = ["status.reason", "status.message"].into_iter().filter_map(|path| pod.text(path));
    let cause = cause.says("the kubelet", &status.collect::<Vec<_>>().join(": "));
    let Some((container, exit)) = Container::unready(pod).find_map(|it| Some((it, it.last_exit()?))) else {
        return cause;
    };
    cause
        .note(format!("{} exited {}", container.title(), exit_words(exit)))
        .says("its termination message", exit.text_or_empty("message"))
        .with_log(pod, container.name, !container.status.has("state.terminated"))
        .at(crash_loop::spot(container, exit))
        .help(crash_loop::advice(pod, container, exit))
}

/// Events outlast the pods that the Job controller deletes.
fn with_last_warning(walk: &mut Walk, cause: Cause, job: &Value) -> Cause {
    let refusal = walk.warning(job, &["FailedCreate"]);
    let is_of_its_pod = |event: &&Value| {
        let stem = event.text_or_empty("involvedObject.name").rsplit_once('-').map(|(stem, _)| stem);
        event["type"] == "Warning"
            && event.at("involvedObject.kind") == "Pod"
            && stem == Some(job.name())
            && last_seen(event) >= time(job, "metadata.creationTimestamp")
    };
    let of_pods = walk.scene.store.list(&kinds::EVENT, job.namespace()).filter(is_of_its_pod);
    let event = of_pods.max_by_key(|event| event.text_or_empty("message").len()).or(refusal);
    cause.says("an event", event.map_or("", words))
}
