//! The readiness of pods and of what makes them.

use bringup_model::{Hook, Json, count, glob};
use bringup_plan::PodTemplate;
use bringup_plan::status::{explain, true_condition};
use serde_json::Value;

use super::{Context, Verdict};

fn counted(workload: &Value, field: &str) -> i64 {
    workload["status"].number(field).unwrap_or_default()
}

pub(crate) fn is_observed(workload: &Value) -> bool {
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
        format!("{} left to stop", count(old.try_into().unwrap_or_default(), "old pod"))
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
    let held_back = set.number("spec.updateStrategy.rollingUpdate.partition").unwrap_or_default();
    let surplus = counted(set, "replicas") - wanted(set);
    in_place(set, counted(set, "updatedReplicas").saturating_add(held_back), counted(set, "availableReplicas"), surplus)
}

/// With `OnDelete` there is no rollout to wait for, and pods of the earlier template prove nothing of the new one.
fn in_place(set: &Value, updated: i64, available: i64, surplus: i64) -> Verdict {
    let is_manual = set.at("spec.updateStrategy.type") == "OnDelete";
    match rollout(set, if is_manual { wanted(set) } else { updated }, available, surplus) {
        Verdict::Ready if updated < wanted(set) => Verdict::Unverified(format!(
            "{updated} of {} pods are up to date, and the others stay until they are deleted",
            wanted(set)
        )),
        verdict => verdict,
    }
}

pub(super) fn daemon_set(set: &Value, context: &Context) -> Verdict {
    match in_place(set, counted(set, "updatedNumberScheduled"), counted(set, "numberAvailable"), 0) {
        Verdict::Ready if wanted(set) == 0 && is_for_gpu_nodes(set, context) => {
            Verdict::Idle("it has 0 of 0 pods".to_owned())
        }
        verdict => verdict,
    }
}

/// One that also asks for a feature, such as MIG or MPS, is rightly idle on most GPU clusters.
fn is_for_gpu_nodes(set: &Value, context: &Context) -> bool {
    let Some(template) = PodTemplate::of(set) else { return false };
    let is_feature = |label: &str| context.knowledge.gpu_feature_labels.iter().any(|pattern| glob(pattern, label));
    let labels = template.wanted_node_labels();
    // The GPUs' resource and their nodes' taint have the name of such a label.
    let tolerated = template.spec.items("tolerations").iter().filter_map(|toleration| toleration.text("key"));
    let mut keys = labels.iter().chain(template.resource_names()).map(String::as_str).chain(tolerated);
    keys.any(|key| context.knowledge.is_gpu_mark(key)) && !labels.iter().any(|label| is_feature(label))
}

pub(super) fn job(job: &Value) -> Verdict {
    let failure = ["Failed", "FailureTarget"].into_iter().find_map(|kind| true_condition(job, kind));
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
    let must_finish = pod.annotation(Hook::ANNOTATION).is_some();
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
