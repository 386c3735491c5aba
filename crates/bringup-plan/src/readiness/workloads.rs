//! The readiness of pods and of what makes them.

use bringup_model::{Json, glob};
use serde_json::Value;

use super::{Context, Verdict, explain};
use crate::PodTemplate;

fn counted(workload: &Value, field: &str) -> i64 {
    workload["status"].number(field).unwrap_or_default()
}

fn is_observed(workload: &Value) -> bool {
    workload.number("status.observedGeneration") >= workload.number("metadata.generation")
}

fn wanted(workload: &Value) -> i64 {
    match workload.text_or_empty("kind") {
        "DaemonSet" => counted(workload, "desiredNumberScheduled"),
        _ => workload.number("spec.replicas").unwrap_or(1),
    }
}

fn rollout(workload: &Value, updated: i64, available: i64, old: i64) -> Verdict {
    let wanted = wanted(workload);
    Verdict::Pending(if !is_observed(workload) {
        "its controller hasn't seen it yet".to_owned()
    } else if available < wanted {
        format!("{available} of {wanted} pods are available")
    } else if updated < wanted {
        format!("{updated} of {wanted} pods are up to date")
    } else if old > 0 {
        format!("{} left to stop", bringup_model::count(old.try_into().unwrap_or_default(), "old pod"))
    } else {
        return Verdict::Ready;
    })
}

/// `ProgressDeadlineExceeded` is no verdict: a slow start passes that deadline too, and the rollout goes on.
pub(super) fn replicated(workload: &Value) -> Verdict {
    if workload.is_true("spec.paused") {
        return Verdict::Unverified("its rollout is paused".to_owned());
    }
    let all = counted(workload, "replicas");
    let updated = if workload["kind"] == "Deployment" { counted(workload, "updatedReplicas") } else { all };
    rollout(workload, updated, counted(workload, "availableReplicas"), all - updated)
}

pub(super) fn stateful_set(set: &Value) -> Verdict {
    let held_back = match set.text_or_empty("spec.updateStrategy.type") {
        "OnDelete" => wanted(set),
        _ => set.number("spec.updateStrategy.rollingUpdate.partition").unwrap_or_default(),
    };
    let surplus = counted(set, "replicas") - wanted(set);
    rollout(set, counted(set, "updatedReplicas") + held_back, counted(set, "availableReplicas"), surplus)
}

pub(super) fn daemon_set(set: &Value, context: &Context) -> Verdict {
    let is_manual = set.at("spec.updateStrategy.type") == "OnDelete";
    let updated = if is_manual { wanted(set) } else { counted(set, "updatedNumberScheduled") };
    match rollout(set, updated, counted(set, "numberAvailable"), 0) {
        Verdict::Ready if wanted(set) == 0 && is_for_gpu_nodes(set, context) => {
            Verdict::Idle("it has 0 of 0 pods".to_owned())
        }
        verdict => verdict,
    }
}

/// One that also asks for a feature, such as MIG or MPS, is rightly idle on most GPU clusters.
fn is_for_gpu_nodes(set: &Value, context: &Context) -> bool {
    let Some(template) = PodTemplate::of(set) else { return false };
    let mut labels = template.wanted_node_labels();
    labels.retain(|label| !label.starts_with("kubernetes.io/"));
    let says_gpu = |label: &String| context.knowledge.gpu_node_labels.iter().any(|pattern| glob(pattern, label));
    !labels.is_empty() && labels.iter().all(says_gpu)
}

pub(super) fn job(job: &Value) -> Verdict {
    let failure =
        ["Failed", "FailureTarget"].into_iter().find(|kind| job.holds(kind)).and_then(|kind| job.condition(kind));
    if job.holds("Complete") {
        Verdict::Ready
    } else if let Some(failure) = failure {
        Verdict::Failed(explain(failure))
    } else if job.is_true("spec.suspend") {
        Verdict::Unverified("it is suspended".to_owned())
    } else {
        Verdict::Pending(if counted(job, "active") > 0 { "it is running" } else { "it has no running pod" }.to_owned())
    }
}

pub(super) fn pod(pod: &Value) -> Verdict {
    let must_finish = pod.annotation(bringup_model::Hook::ANNOTATION).is_some();
    match pod.text("status.phase").unwrap_or("Pending") {
        "Succeeded" => Verdict::Ready,
        "Failed" => Verdict::Failed(pod.text("status.message").unwrap_or("it has failed").to_owned()),
        "Running" if pod.holds("Ready") && !must_finish => Verdict::Ready,
        phase => Verdict::Pending(format!("it is {}", phase.to_lowercase())),
    }
}

/// Whether admission is behind the pods that the workload starts with.
pub fn has_created_pods(workload: &Value) -> bool {
    let reached = |field, wanted| is_observed(workload) && counted(workload, field) >= wanted;
    match workload.text_or_empty("kind") {
        "Deployment" => reached("updatedReplicas", wanted(workload).min(1)) && reached("replicas", wanted(workload)),
        "ReplicaSet" | "ReplicationController" => reached("replicas", wanted(workload)),
        "StatefulSet" => reached("replicas", wanted(workload).min(1)),
        "DaemonSet" => reached("currentNumberScheduled", wanted(workload)),
        "Job" => ["active", "succeeded", "failed"].iter().any(|field| counted(workload, field) > 0),
        _ => true,
    }
}

/// Whether any of the pod's containers runs, or has run.
pub fn has_run(pod: &Value) -> bool {
    let mut statuses = pod.items("status.initContainerStatuses").iter().chain(pod.items("status.containerStatuses"));
    statuses.any(|status| ["state.running", "lastState.terminated"].iter().any(|field| status.has(field)))
}
