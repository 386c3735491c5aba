//! From a workload to the pods of its current revision.

use bringup_model::{Json, ObjectKey, kinds};
use bringup_plan::workload::is_live;
use serde_json::Value;

use super::{Inspector, Subjects, pods_refused, pods_rejected};
use crate::diagnosis::walk::Walk;
use crate::diagnosis::{Cause, Outlook};
use crate::pods::Container;
use crate::readiness::is_observed;

bringup_model::rule! {
    /// A pod from an earlier revision isn't being replaced, so the new one never starts.
    ///
    /// ## Why it matters
    /// A StatefulSet replaces a pod only once that pod is ready, and the `OnDelete` strategy never does, so fixing the
    /// template is not enough. The GPU operator doesn't replace its driver pods while `autoUpgrade` is off.
    ///
    /// ## What to do
    /// Delete the pod.
    pub(super) OLD_POD_BLOCKS_ROLLOUT = "old-pod-blocks-rollout"
}

pub(super) static INSPECTOR: Inspector = Inspector {
    subjects: Subjects::Unready(&[
        "Deployment.apps",
        "ReplicaSet.apps",
        "ReplicationController",
        "DaemonSet.apps",
        "StatefulSet.apps",
        "Job.batch",
    ]),
    inspect,
};

const REVISION: &str = "deployment.kubernetes.io/revision";

fn inspect<'a>(walk: &mut Walk<'a>, workload: &'a Value) {
    if workload["kind"] == "Deployment" {
        // Until the change is observed, the revision is that of the earlier template.
        let sets = if is_observed(workload) { walk.children(workload, &kinds::REPLICA_SET) } else { Vec::new() };
        if let Some(current) = sets.into_iter().find(|set| set.annotation(REVISION) == workload.annotation(REVISION)) {
            walk.follow(current);
        }
        return;
    }
    let pods = walk.children(workload, &kinds::POD);
    if workload["kind"] == "Job" || is_observed(workload) {
        let current: Vec<_> = pods.iter().copied().filter(|pod| is_current(workload, pod)).collect();
        pods_rejected::of_workload(walk, workload, &current);
        for pod in pods.iter().filter(|pod| is_live(pod)) {
            if is_current(workload, pod) {
                walk.follow(pod);
            } else if !pod.holds("Ready") {
                old_pod(walk, workload, pod);
            }
        }
        // These make no new pod while the old one is there.
        if walk.found().is_none() && matches!(workload.text("kind"), Some("StatefulSet" | "DaemonSet")) {
            pods.iter().filter(|pod| pod.is_terminating()).for_each(|pod| _ = walk.follow(pod));
        }
    }
    // Some pods may be starting while the others are refused.
    pods_refused::of_workload(walk, workload, &pods);
}

pub(super) fn is_current(workload: &Value, pod: &Value) -> bool {
    match workload.text_or_empty("kind") {
        "StatefulSet" => pod.label("controller-revision-hash") == workload.text("status.updateRevision"),
        "DaemonSet" => {
            workload.at("status.updatedNumberScheduled") == workload.at("status.currentNumberScheduled")
                || pod.label("pod-template-generation")
                    == workload.annotation("deprecated.daemonset.template.generation")
        }
        _ => true,
    }
}

fn old_pod<'a>(walk: &mut Walk<'a>, workload: &'a Value, pod: &'a Value) {
    let is_manual = workload.at("spec.updateStrategy.type") == "OnDelete";
    if !is_manual && workload.at("spec.podManagementPolicy") != "OrderedReady" {
        return;
    }
    let found = walk.aside(pod);
    let Some(broken) = found.first().filter(|cause| cause.outlook > Outlook::Progress) else { return };
    let message = format!("a broken pod of an earlier revision blocks the rollout of {}", ObjectKey::of(workload));
    let mut cause =
        Cause::new(&OLD_POD_BLOCKS_ROLLOUT, workload, broken.outlook, message).note(broken.summary()).help(format!(
            "run `kubectl delete pod {} -n {}`, so that the pod is recreated from the current template",
            pod.name(),
            pod.namespace().unwrap_or_default()
        ));
    cause.patience = broken.patience;
    if workload.has("metadata.ownerReferences") {
        cause = cause.reprieved("its operator may replace it");
    } else if Container::unready(pod).next().is_none() && pod.has("spec.nodeName") {
        cause = cause.reprieved("its node may come back");
    }
    walk.through(pod, |walk| walk.report(cause));
}
