//! The root causes of all that is unhealthy in a cluster.

use bringup_model::{Apis, GroupKind, Json, kinds};
use bringup_plan::PodTemplate;
use bringup_plan::status::is_ready_when_stored;
use serde_json::Value;

use super::causes::helm_release;
use super::walk::{Walk, warnings_query};
use super::{Diagnosis, Outlook, Scene};
use crate::readiness::Verdict;

static SURVEYED: &[&GroupKind] = &[
    &kinds::API_SERVICE,
    &kinds::CLAIM,
    &kinds::CRD,
    &kinds::DAEMON_SET,
    &kinds::DEPLOYMENT,
    &kinds::JOB,
    &kinds::MUTATING_WEBHOOKS,
    &kinds::NAMESPACE,
    &kinds::NODE,
    &kinds::PERSISTENT_VOLUME,
    &kinds::POD,
    &kinds::REPLICA_SET,
    &kinds::SERVICE,
    &kinds::STATEFUL_SET,
    &kinds::VALIDATING_WEBHOOKS,
];

/// The causes of one object, whatever its state.
pub fn explain<'a>(object: &'a Value, scene: Scene<'a>) -> Diagnosis {
    let mut walk = Walk::new(scene);
    if walk.follow(object).is_none() && object["kind"] == "Service" {
        walk.follow_backends(object, Outlook::Final);
    }
    walk.diagnosis
}

/// `custom` are the custom kinds to look at. In one namespace, a cluster-wide object counts if it leads there.
pub fn survey(namespace: Option<&str>, custom: &[GroupKind], scene: Scene) -> Diagnosis {
    let mut walk = Walk::new(scene);
    walk.want(warnings_query(namespace));
    let mut roots = helm_release::newest_records(&mut walk, namespace);
    for kind in custom.iter().chain(SURVEYED.iter().copied()) {
        let is_namespaced = scene.apis.preferred(kind).is_some_and(|resource| resource.namespaced);
        roots.extend(walk.list(kind, namespace.filter(|_| is_namespaced)));
    }
    let mut all = walk.diagnosis;
    for root in roots.into_iter().filter(|root| is_root(root, scene)) {
        let mut walk = Walk::new(scene);
        let verdict = match walk.judge(root) {
            // Its owner or the platform has one for each sort of node, and most of them are rightly idle.
            Verdict::Idle(_) if root["kind"] == "DaemonSet" && is_managed(root, scene) => Verdict::Ready,
            verdict => verdict,
        };
        walk.follow_judged(root, &verdict);
        let mut found = walk.diagnosis;
        found.causes.retain(|cause| {
            let leads_here = |name| {
                root.text("status.namespace") == Some(name)
                    || cause
                        .chain
                        .iter()
                        .any(|key| key.namespace() == Some(name) || *key == kinds::NAMESPACE.named(None, name))
            };
            namespace.is_none_or(leads_here) && !(cause.outlook == Outlook::Progress && is_batch_work(root))
        });
        all.merge(found);
    }
    all
}

/// A workload speaks for its ReplicaSets and pods, except for those that can't be deleted.
fn is_root(object: &Value, scene: Scene) -> bool {
    let owners = object.items("metadata.ownerReferences").iter();
    let mut owners = owners.map(|owner| GroupKind::of(owner).named(object.namespace(), owner.text_or_empty("name")));
    let kind = GroupKind::of(object);
    if object.is_terminating() {
        true
    } else if kind == kinds::POD || kind == kinds::REPLICA_SET {
        !owners.any(|owner| scene.store.get(&owner).and_then(PodTemplate::of).is_some())
    } else if kind == kinds::JOB {
        !is_superseded(object, scene)
    } else {
        // Of a CRD, only the metadata is read. A queue's entry is told of with the workload that it stands for.
        kind != kinds::CRD
            && !scene.knowledge.queue_entries.contains(&kind.to_string())
            && (Apis::is_builtin(&kind) || !is_ready_when_stored(object, scene.knowledge, None))
    }
}

/// A CronJob keeps failed Jobs for their logs, long after a later one has succeeded.
fn is_superseded(job: &Value, scene: Scene) -> bool {
    let owners = job.at("metadata.ownerReferences");
    let is_later = |other: &Value| other.text("metadata.creationTimestamp") > job.text("metadata.creationTimestamp");
    owners[0]["kind"] == "CronJob"
        && scene
            .store
            .list(&kinds::JOB, job.namespace())
            .any(|other| other.at("metadata.ownerReferences") == owners && is_later(other) && other.holds("Complete"))
}

fn is_managed(object: &Value, scene: Scene) -> bool {
    object.has("metadata.ownerReferences")
        || (object.namespace() == Some("kube-system")
            && scene.knowledge.owner_marks.keys().any(|mark| object.label(mark).is_some()))
}

fn is_batch_work(object: &Value) -> bool {
    PodTemplate::of(object).is_some_and(|template| template.runs_to_completion())
}
