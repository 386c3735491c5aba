//! Sequences of statuses that real kubelets and operators wrote, in their order and with their pauses.

use std::time::Duration;

use bringup_model::Severity;
use bringup_run::{Event, Status};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::scenarios::{apply, assert_fails_saying, errors, manifests};
use crate::simulation::{Faults, Intrusion, SETTLE, TIMEOUT, Trace};
use crate::stacks::{Kind, config_map, crd_of, deployment, hook, part};
use crate::world::World;

const NFD_LABEL: &str = "feature.node.kubernetes.io/pci-10de.present";
const UPGRADE_LABEL: &str = "nvidia.com/gpu-driver-upgrade-state";

fn script(writes: impl IntoIterator<Item = (f64, Value)>) -> Faults {
    let timed = writes.into_iter().map(|(second, object)| (Duration::from_secs_f64(second), Intrusion::Put(object)));
    Faults { intrusions: timed.collect(), ..Faults::default() }
}

fn clock(second: i64) -> String {
    Timestamp::from_second(second).unwrap().to_string()
}

fn with_status(object: &Value, status: Value) -> Value {
    let mut update =
        json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": object["metadata"]});
    update["status"] = status;
    update
}

#[track_caller]
fn assert_succeeds_after(trace: &Trace, second: u64) {
    let elapsed = trace.summary.elapsed.as_secs();
    assert!(trace.summary.is_complete && (second..second + 9).contains(&elapsed), "{elapsed} s: {:?}", errors(trace));
}

/// A pod of the Deployment of this name. Its one container has no probe.
fn pod(name: &str, owner: &str, mut container: Value) -> Value {
    let is_running = container["state"]["running"].is_object();
    (container["name"], container["ready"]) = (json!("main"), json!(is_running));
    let labels = json!({"app": owner, "pod-template-hash": "1"});
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": name, "namespace": "default", "labels": labels, "ownerReferences": [{"name": format!("{owner}-1"), "uid": "set"}]},
        "spec": {"nodeName": "n1", "restartPolicy": "Always", "containers": [{"name": "main"}]},
        "status": {"phase": "Running", "containerStatuses": [container],
            "conditions": [{"type": "Ready", "status": if is_running { "True" } else { "False" }}]},
    })
}

fn running_since(second: i64) -> Value {
    json!({"state": {"running": {"startedAt": clock(second)}}})
}

#[test]
fn settling_holds_the_end_of_the_run_and_no_dependant() {
    let parts = [
        part("base", Kind::Manifests, &[], &[deployment("web", "1")]),
        part("top", Kind::Manifests, &["base"], &[config_map("late", "")]),
    ];
    let trace = apply(&mut World::new(), &parts, script([(0.0, pod("web-1-a", "web", running_since(1)))]));
    assert_succeeds_after(&trace, SETTLE.as_secs());
    let ended = |subject: &str| trace.summary.timeline.iter().find(|it| it.subject.contains(subject)).unwrap().ended;
    assert!(ended("ConfigMap") < ended("Deployment") && ended("Deployment") >= SETTLE);
}

#[test]
fn a_container_that_exits_after_three_seconds_is_never_ready_and_its_log_comes_at_the_first_crash() {
    let set = json!({
        "apiVersion": "apps/v1", "kind": "ReplicaSet",
        "metadata": {"name": "web-1", "namespace": "default", "uid": "set", "labels": {"app": "web"}, "ownerReferences": {"name": "web"}},
        "spec": deployment("web", "1")["spec"],
        "status": {"replicas": 1, "availableReplicas": 1},
    });
    let (mut writes, mut last) = (vec![(2.0, set)], Value::Null);
    for (restarts, start) in [1, 5, 12, 17].into_iter().enumerate() {
        let exit = json!({"terminated": {"exitCode": 3, "startedAt": clock(start.into()), "finishedAt": clock((start + 3).into())}});
        let running =
            json!({"restartCount": restarts, "state": running_since(start.into())["state"], "lastState": last});
        writes.push((f64::from(start), pod("web-1-a", "web", running)));
        writes.push((f64::from(start + 3), pod("web-1-a", "web", json!({"restartCount": restarts, "state": exit}))));
        last = exit;
    }
    writes[1].0 = 0.0;
    let trace = apply(&mut World::new(), &manifests(&[deployment("web", "1")]), script(writes));
    assert_fails_saying(&trace, "no database");
    let notes: Vec<_> = trace.summary.findings.iter().filter(|it| it.severity == Severity::Note).collect();
    assert!(matches!(notes[..], [note] if note.notes.concat().contains("no database")), "{notes:#?}");
}

fn policy(version: &str) -> Value {
    json!({"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": {"name": "policy"}, "spec": {"toolkit": {"version": version}}})
}

fn policy_says(state: &str, reason: Option<&str>) -> Value {
    let holds = if state == "ready" { "True" } else { "False" };
    let mut status = json!({"state": state, "namespace": "default"});
    reason.inspect(|reason| status["conditions"] = json!([{"type": "Ready", "status": holds, "reason": reason}]));
    with_status(&policy(""), status)
}

fn operand(wanted: u32, updated: u32, available: u32) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "DaemonSet",
        "metadata": {"name": "operand", "namespace": "default", "ownerReferences": {"name": "policy"}},
        "status": {"desiredNumberScheduled": wanted, "updatedNumberScheduled": updated, "numberAvailable": available},
    })
}

fn node(labels: &Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1", "labels": labels}})
}

fn gpu_cluster(labels: &Value) -> World {
    let mut world = World::new();
    world.put(crd_of("nvidia.com", "ClusterPolicy", "Cluster"));
    world.put(node(labels));
    world
}

/// With a policy, and its operator, that are ready.
fn installed(operator: &Value) -> World {
    let mut world = gpu_cluster(&json!({NFD_LABEL: "true"}));
    let writes = [(3.0, operand(8, 8, 8)), (3.0, policy_says("ready", Some("Reconciled")))];
    assert!(apply(&mut world, &manifests(&[operator.clone(), policy("1")]), script(writes)).summary.is_complete);
    world
}

fn operator(version: &str) -> Value {
    deployment("gpu-operator", &format!("gpu-operator:{version}"))
}

#[test]
fn a_policy_that_says_ready_before_it_has_seen_the_nodes_is_not_believed() {
    let writes = [
        (3.5, policy_says("ready", None)),
        (3.6, policy_says("ready", Some("NoGPUNodes"))),
        (15.0, operand(1, 1, 0)),
        (15.6, policy_says("notReady", Some("Error"))),
        (30.0, operand(1, 1, 1)),
        (31.0, policy_says("ready", Some("Reconciled"))),
    ];
    let trace =
        apply(&mut gpu_cluster(&json!({NFD_LABEL: "true"})), &manifests(&[policy("1")]), script(writes.clone()));
    assert_succeeds_after(&trace, 31);
    assert!(trace.summary.findings.is_empty());

    let idle = apply(&mut gpu_cluster(&json!({})), &manifests(&[policy("1")]), script(writes[..2].to_vec()));
    assert!(matches!(&idle.summary.findings[..], [only] if only.rule.name == "installed-on-no-gpu-node"));
}

#[test]
fn a_stale_status_does_not_count_while_the_old_operator_holds_the_lease() {
    let lease = |holder: &str| {
        let spec = json!({"holderIdentity": format!("{holder}_1234"), "leaseDurationSeconds": 15});
        json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "leader", "namespace": "default"}, "spec": spec})
    };
    let writes = [
        (0.0, lease("gpu-operator-1-old")),
        (0.0, pod("gpu-operator-1-new", "other", running_since(1))),
        (19.0, lease("gpu-operator-1-new")),
        (27.0, operand(1, 1, 0)),
        (32.0, policy_says("notReady", Some("Error"))),
    ];
    // The policy itself is as it was.
    let trace = apply(&mut installed(&operator("1")), &manifests(&[operator("2"), policy("1")]), script(writes));
    assert_fails_saying(&trace, "ClusterPolicy policy");
}

#[test]
fn a_driver_upgrade_of_many_nodes_outlasts_the_timeout_and_ends_when_the_last_is_uncordoned() {
    let state = |state: &str| node(&json!({NFD_LABEL: "true", UPGRADE_LABEL: state}));
    let mut writes = vec![(2.0, policy_says("notReady", Some("Error"))), (2.0, state("pod-restart-required"))];
    writes.extend((0..=8).map(|done| (2.0 + 15.0 * f64::from(done), operand(8, done, 8))));
    writes.extend([(123.0, policy_says("ready", Some("Reconciled"))), (140.0, state("upgrade-done"))]);
    let parts = manifests(&[operator("1"), policy("2")]);
    assert_succeeds_after(&apply(&mut installed(&operator("1")), &parts, script(writes)), 140);
}

#[test]
fn a_count_that_goes_up_and_down_is_no_progress() {
    let flapping = (1..200).map(|step| (f64::from(step) * 2.0, operand(2, 2, step % 2)));
    let parts = manifests(&[operator("1"), policy("2")]);
    let trace = apply(&mut installed(&operator("1")), &parts, script(flapping));
    assert!(!trace.summary.is_complete && trace.summary.elapsed < 2 * TIMEOUT);
}

#[test]
fn a_job_that_its_queue_holds_is_waited_for_with_the_queues_reason() {
    let mut job = hook("train", "");
    job["metadata"] = json!({"name": "train", "namespace": "default"});
    job["spec"]["suspend"] = true.into();
    let held = json!({"type": "QuotaReserved", "status": "False", "message": "insufficient unused quota for cpu"});
    let entry = json!({
        "apiVersion": "kueue.x-k8s.io/v1", "kind": "Workload",
        "metadata": {"name": "job-train", "namespace": "default", "ownerReferences": {"name": "train"}},
        "status": {"conditions": [held]},
    });
    let mut world = World::new();
    world.put(crd_of("kueue.x-k8s.io", "Workload", "Namespaced"));
    world.put(crd_of("kueue.x-k8s.io", "LocalQueue", "Namespaced"));
    world.put(json!({"apiVersion": "kueue.x-k8s.io/v1", "kind": "LocalQueue", "metadata": {"name": "team", "namespace": "default"},
        "status": {"conditions": [{"type": "Active", "status": "True"}]}}));
    job["metadata"]["labels"] = json!({"kueue.x-k8s.io/queue-name": "team"});
    let done = with_status(&job, json!({"conditions": [{"type": "Complete", "status": "True"}]}));
    let trace = apply(&mut world, &manifests(&[job]), script([(3.0, entry), (15.0, done)]));
    assert_succeeds_after(&trace, 15);
    let is_told = |event: &Event| matches!(event, Event::Component { status: Status::Waiting { reason, .. }, .. } if reason.contains("insufficient unused quota"));
    assert!(trace.events.iter().any(is_told));
}

#[test]
fn a_webhook_whose_pod_is_still_starting_gets_longer_than_one_that_looks_well() {
    let outcome = |container: Value| {
        let mut world = World::new();
        let entry = json!({"name": "guard.example", "clientConfig": {"caBundle": "a", "service": {"namespace": "default", "name": "guard"}}});
        world.put(json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": {"name": "guard"}, "webhooks": [entry]}));
        world.put(json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "guard", "namespace": "default"}, "spec": {"selector": {"app": "guard"}}}));
        world.put(pod("guard-1-a", "guard", container));
        let mut parts = manifests(&[config_map("a", "")]);
        parts[0].timeout = Some(Duration::from_mins(5));
        apply(&mut world, &parts, Faults { webhook_down_until: Some(Duration::from_secs(90)), ..Faults::default() })
    };
    assert_succeeds_after(&outcome(json!({"state": {"waiting": {"reason": "ContainerCreating"}}})), 90);
    assert_fails_saying(&outcome(running_since(1)), "write-refused");
}

#[test]
fn unverified_objects_share_one_note() {
    let paused = ["a", "b", "c"].map(|name| {
        let mut paused = deployment(name, "1");
        paused["spec"]["paused"] = true.into();
        paused
    });
    let trace = apply(&mut World::new(), &manifests(&paused), Faults::default());
    assert!(matches!(&trace.summary.findings[..], [note] if note.message == "3 objects are unverified"));
}
