//! The readiness of pods and of what makes them.

use std::collections::BTreeSet;

use bringup_knowledge::Knowledge;
use bringup_model::{Hook, Json, Selector, count, glob, kinds};
use bringup_plan::placement::{Demand, Obstacle, daemon_tolerations, taint_text};
use bringup_plan::status::{explain, true_condition};
use bringup_plan::{PodTemplate, Store};
use serde_json::Value;

use super::{Context, Verdict, queue};

/// For a workload that keeps its pods running.
pub(super) fn judge(workload: &Value, context: &Context) -> Verdict {
    match workload.text_or_empty("kind") {
        "DaemonSet" => daemon_set(workload, context),
        "StatefulSet" => stateful_set(workload),
        _ => replicated(workload),
    }
}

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
fn replicated(workload: &Value) -> Verdict {
    if workload.is_true("spec.paused") {
        return Verdict::Unverified("its rollout is paused".to_owned());
    }
    let all = counted(workload, "replicas");
    let updated = if workload["kind"] == "Deployment" { counted(workload, "updatedReplicas") } else { all };
    rollout(workload, updated, counted(workload, "availableReplicas"), all - updated)
}

fn stateful_set(set: &Value) -> Verdict {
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

fn daemon_set(set: &Value, context: &Context) -> Verdict {
    match in_place(set, counted(set, "updatedNumberScheduled"), counted(set, "numberAvailable"), 0) {
        Verdict::Ready if is_idle(set, context.knowledge) => {
            let why = why_no_node(set, context.related).map(|why| format!(", since {why}"));
            Verdict::Idle(format!("it has 0 of 0 pods{}", why.unwrap_or_default()))
        }
        verdict => verdict,
    }
}

/// What keeps a DaemonSet off the node that comes nearest to taking it.
pub(crate) fn why_no_node(set: &Value, store: &Store) -> Option<String> {
    let template = PodTemplate::of(set).filter(|it| it.spec.is_object())?;
    let mut pod = template.pod();
    pod["spec"]["tolerations"] =
        [template.spec.items("tolerations"), &daemon_tolerations(template.spec)].concat().into();
    let (demand, nodes) = (Demand::of(&pod), || store.list(&kinds::NODE, None));
    let unmet_labels = |obstacles: &[Obstacle]| match obstacles.iter().find(|it| matches!(it, Obstacle::Labels(_))) {
        Some(Obstacle::Labels(ways)) => ways.iter().min_by_key(|unmet| unmet.len()).cloned().unwrap_or_default(),
        _ => Vec::new(),
    };
    let nearest = nodes().map(|node| demand.exclusions(node)).min_by_key(|it| (unmet_labels(it).len(), it.len()))?;
    let mut unmet = unmet_labels(&nearest);
    unmet.retain(|label| !nodes().any(|node| label.accepts(node.label(&label.key))));
    Some(match nearest.first()? {
        _ if !unmet.is_empty() => format!("no node has the label `{}`", Selector(unmet)),
        Obstacle::Taint(taint) => format!("it doesn't tolerate its nodes' taint `{}`", taint_text(taint)),
        obstacle => format!("the best-matching node {obstacle}"),
    })
}

/// Whether it is a DaemonSet for the GPU nodes, and has no pod. One that also asks for a feature, such as MIG or MPS, is
/// rightly so on most clusters.
pub(super) fn is_idle(set: &Value, knowledge: &Knowledge) -> bool {
    let is_empty = set["kind"] == "DaemonSet" && is_observed(set) && wanted(set) == 0;
    let Some(template) = PodTemplate::of(set).filter(|_| is_empty) else { return false };
    let is_feature = |label: &str| knowledge.gpu_feature_labels.iter().any(|pattern| glob(pattern, label));
    let labels = template.wanted_node_labels();
    // The GPUs' resource and their nodes' taint have the name of such a label.
    let tolerated = template.spec.items("tolerations").iter().filter_map(|toleration| toleration.text("key"));
    let mut keys = labels.iter().chain(template.resource_names()).map(String::as_str).chain(tolerated);
    keys.any(|key| knowledge.is_gpu_mark(key)) && !labels.iter().any(|label| is_feature(label))
}

pub(super) fn job(job: &Value, context: &Context) -> Verdict {
    let failure = ["Failed", "FailureTarget"].into_iter().find_map(|kind| true_condition(job, kind));
    if job.holds("Complete") {
        Verdict::Ready
    } else if let Some(failure) = failure {
        Verdict::Failed(explain(failure))
    } else if job.is_true("spec.suspend") {
        queue::verdict(job, context)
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

/// Workloads, in a form that tells their pods without a search.
pub struct PodOwners<'a> {
    uids: BTreeSet<&'a str>,
    /// By namespace and name. Their pods name only a ReplicaSet, whose name is the Deployment's with a hash.
    deployments: BTreeSet<(Option<&'a str>, &'a str)>,
}

impl<'a> PodOwners<'a> {
    pub fn of(workloads: impl Iterator<Item = &'a Value> + Clone) -> Self {
        let deployments = workloads.clone().filter(|it| it["kind"] == "Deployment");
        Self {
            uids: workloads.map(|it| it.text_or_empty("metadata.uid")).collect(),
            deployments: deployments.map(|it| (it.namespace(), it.name())).collect(),
        }
    }

    pub fn own(&self, pod: &Value) -> bool {
        let suffix = format!("-{}", pod.label("pod-template-hash").unwrap_or_default());
        pod.items("metadata.ownerReferences").iter().any(|owner| {
            let deployment = owner.text_or_empty("name").strip_suffix(&suffix);
            self.uids.contains(owner.text_or_empty("uid"))
                || deployment.is_some_and(|name| self.deployments.contains(&(pod.namespace(), name)))
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_is_told_by_its_owners_uid_or_its_replica_sets_name() {
        let owners = PodOwners { uids: ["agent"].into(), deployments: [(Some("demo"), "web")].into() };
        let owns = |namespace: &str, name: &str, uid: &str| {
            let (labels, owner) = (json!({"pod-template-hash": "5d"}), json!({"name": name, "uid": uid}));
            owners.own(&json!({"metadata": {"namespace": namespace, "labels": labels, "ownerReferences": [owner]}}))
        };
        assert!(owns("demo", "web-5d", "set") && owns("demo", "any", "agent"));
        assert!(!owns("other", "web-5d", "set") && !owns("demo", "web-api-5d", "set"));
    }
}
