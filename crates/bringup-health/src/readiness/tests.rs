//! Statuses here are shaped as the controllers and operators write them.

use serde_json::json;

use super::*;
use crate::diagnosis::tests::{object, owned};

fn verdict_among(object: &Value, related: &[Value], adjust: impl FnOnce(&mut Context)) -> Verdict {
    let (knowledge, mut store) = (Knowledge::builtin(), Store::default());
    related.iter().for_each(|it| store.insert(it.clone()));
    let mut context = Context {
        knowledge: &knowledge,
        related: &store,
        crd: None,
        waited: Duration::MAX,
        earlier_status: None,
        has_controller: true,
        now: "2026-01-01T12:00:00Z".parse().unwrap(),
        settle: Duration::ZERO,
        unchanged_for: &|_| Duration::MAX,
    };
    adjust(&mut context);
    judge(object, &context)
}

fn word(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Ready => "ready",
        Verdict::Unverified(_) => "unverified",
        Verdict::Idle(_) => "idle",
        Verdict::Settling(_) => "settling",
        Verdict::Pending(_) => "pending",
        Verdict::Failed(_) => "failed",
    }
}

/// Each case is a verdict, and the fields of an object of the second generation.
#[track_caller]
fn assert_verdicts(api_version: &str, kind: &str, cases: &[(&str, &str)]) {
    for (expected, fields) in cases {
        let object = object(api_version, kind, "it", &format!("{{metadata: {{generation: 2}}, {fields}}}"));
        let verdict = verdict_among(&object, &[], |_| {});
        assert_eq!(word(&verdict), *expected, "{fields}: {verdict:?}");
    }
}

#[test]
fn a_rollout_is_ready_only_on_its_new_pods() {
    assert_verdicts(
        "apps/v1",
        "Deployment",
        &[
            ("pending", ""),
            ("pending", "status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}"),
            ("pending", "status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, availableReplicas: 1}"),
            (
                "pending",
                "status: {observedGeneration: 2, conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}",
            ),
            ("ready", "status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, availableReplicas: 1}"),
            ("ready", "spec: {replicas: 0}, status: {observedGeneration: 2}"),
        ],
    );
    let status = "status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, availableReplicas: 2}";
    assert_verdicts(
        "apps/v1",
        "StatefulSet",
        &[
            ("pending", &format!("spec: {{replicas: 2}}, {status}")),
            ("ready", &format!("spec: {{replicas: 2, updateStrategy: {{rollingUpdate: {{partition: 1}}}}}}, {status}")),
            ("unverified", &format!("spec: {{replicas: 2, updateStrategy: {{type: OnDelete}}}}, {status}")),
        ],
    );
}

#[test]
fn a_daemon_set_at_zero_is_idle_if_it_was_meant_for_gpu_nodes() {
    let at_zero = |pod| {
        format!("spec: {{template: {{spec: {{{pod}}}}}}}, status: {{observedGeneration: 2, desiredNumberScheduled: 0}}")
    };
    assert_verdicts(
        "apps/v1",
        "DaemonSet",
        &[
            ("idle", &at_zero("nodeSelector: {nvidia.com/gpu.present: 'true'}")),
            ("idle", &at_zero("nodeSelector: {pool: training}, tolerations: [{key: nvidia.com/gpu}]")),
            ("ready", &at_zero("nodeSelector: {nvidia.com/mps.capable: 'true'}, tolerations: [{key: nvidia.com/gpu}]")),
            ("ready", &at_zero("nodeSelector: {kubernetes.io/os: windows}")),
            ("pending", "status: {desiredNumberScheduled: 0}"),
        ],
    );
}

#[test]
fn a_job_is_ready_when_it_is_complete() {
    assert_verdicts(
        "batch/v1",
        "Job",
        &[
            ("pending", "status: {active: 1, failed: 2}"),
            ("ready", "status: {conditions: [{type: Complete, status: 'True'}]}"),
            ("failed", "status: {conditions: [{type: FailureTarget, status: 'True', reason: DeadlineExceeded}]}"),
            ("unverified", "spec: {suspend: true}"),
        ],
    );
}

#[test]
fn a_cluster_policy_is_not_taken_at_its_word() {
    let ready = |reason| {
        format!(
            "status: {{state: ready, conditions: [{{type: Ready, status: 'True', reason: {reason}}}, {{type: Error, status: 'False', reason: Ready}}]}}"
        )
    };
    assert_verdicts(
        "nvidia.com/v1",
        "ClusterPolicy",
        &[
            ("pending", ""),
            ("ready", &ready("Reconciled")),
            ("idle", &ready("NoGPUNodes")),
            ("idle", &ready("NFDLabelsMissing")),
            ("ready", "status: {state: ready}"),
            ("pending", "status: {state: ready, conditions: [{type: Ready, status: 'False', reason: Error}]}"),
            ("failed", "status: {state: ignored}"),
        ],
    );
    let policy = object("nvidia.com/v1", "ClusterPolicy", "it", &ready("Reconciled"));
    let with_set = |status: Value| {
        let set = owned(object("apps/v1", "DaemonSet", "set", &json!({"status": status}).to_string()), "it");
        word(&verdict_among(&policy, &[set], |_| {}))
    };
    assert_eq!(with_set(json!({"desiredNumberScheduled": 0})), "idle");
    assert_eq!(
        with_set(json!({"desiredNumberScheduled": 2, "numberAvailable": 2, "updatedNumberScheduled": 1})),
        "pending"
    );
}

#[test]
fn a_status_from_before_the_change_does_not_count() {
    static STATUS: std::sync::LazyLock<Value> = std::sync::LazyLock::new(|| json!({"state": "ready"}));
    let policy = object("nvidia.com/v1", "ClusterPolicy", "it", "status: {state: ready}");
    let after = |seconds| {
        verdict_among(&policy, &[], |it| {
            (it.earlier_status, it.waited) = (Some(&*STATUS), Duration::from_secs(seconds));
        })
    };
    assert_eq!([word(&after(1)), word(&after(60))], ["pending", "ready"]);
    assert_verdicts(
        "cert-manager.io/v1",
        "Certificate",
        &[
            ("pending", "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}"),
            ("ready", "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 2}]}"),
            (
                "pending",
                "status: {conditions: [{type: Ready, status: 'False', observedGeneration: 2}, {type: Issuing, status: 'False', observedGeneration: 1}]}",
            ),
            (
                "failed",
                "status: {conditions: [{type: Ready, status: 'False', observedGeneration: 2}, {type: Issuing, status: 'False', observedGeneration: 2}]}",
            ),
        ],
    );
}

#[test]
fn known_operators_are_read_by_their_own_words() {
    assert_verdicts(
        "mellanox.com/v1alpha1",
        "NicClusterPolicy",
        &[("ready", "status: {state: ready}"), ("failed", "status: {state: ignore}")],
    );
    let inactive = |reason| format!("status: {{conditions: [{{type: Active, status: 'False', reason: {reason}}}]}}");
    assert_verdicts(
        "kueue.x-k8s.io/v1beta2",
        "ClusterQueue",
        &[
            ("pending", &format!("spec: {{}}, {}", inactive("FlavorNotFound"))),
            ("failed", &format!("spec: {{}}, {}", inactive("MultipleMultiKueueAdmissionChecks"))),
            ("ready", &format!("spec: {{stopPolicy: Hold}}, {}", inactive("Stopped"))),
        ],
    );
    let available = |updated, reconciled| {
        format!(
            "status: {{replicas: 2, updatedReplicas: {updated}, conditions: [{{type: Available, status: 'True'}}, {{type: Reconciled, status: '{reconciled}'}}]}}"
        )
    };
    assert_verdicts(
        "monitoring.coreos.com/v1",
        "Prometheus",
        &[("ready", &available(2, "True")), ("pending", &available(1, "True")), ("pending", &available(2, "False"))],
    );
}

#[test]
fn an_unknown_kind_goes_by_the_usual_conditions_or_is_unverified() {
    assert_verdicts(
        "example.test/v1",
        "Widget",
        &[
            ("ready", ""),
            ("pending", "status: {conditions: [{type: Ready, status: 'False'}]}"),
            ("ready", "status: {conditions: [{type: Available, status: 'True'}]}"),
            ("failed", "status: {conditions: [{type: Stalled, status: 'True'}]}"),
            ("failed", "status: {conditions: [{type: Failed, status: 'True'}]}"),
            ("failed", "status: {conditions: [{type: Succeeded, status: 'False', reason: TaskRunFailed}]}"),
            ("pending", "status: {conditions: [{type: Failed, status: 'True', observedGeneration: 1}]}"),
            ("ready", "status: {conditions: [{type: Failed, status: 'False'}, {type: Complete, status: 'True'}]}"),
            (
                "ready",
                "status: {conditions: [{type: Failed, status: 'True', lastTransitionTime: '2026-01-01T10:00:00Z'}, {type: Ready, status: 'True', lastTransitionTime: '2026-01-01T11:00:00Z'}]}",
            ),
            ("unverified", "status: {phase: Running}"),
        ],
    );
}

#[test]
fn a_claim_that_waits_for_its_first_pod_is_ready() {
    let claim =
        object("v1", "PersistentVolumeClaim", "it", "{spec: {storageClassName: fast}, status: {phase: Pending}}");
    let with_mode = |mode| {
        let class = object("storage.k8s.io/v1", "StorageClass", "fast", &format!("volumeBindingMode: {mode}"));
        word(&verdict_among(&claim, &[class], |_| {}))
    };
    assert_eq!([with_mode("WaitForFirstConsumer"), with_mode("Immediate")], ["ready", "pending"]);
}

#[test]
fn an_unknown_kind_is_not_ready_while_its_workload_is_not() {
    let shop = object("example.test/v1", "Shop", "shop", "status: {conditions: [{type: Ready, status: 'True'}]}");
    let with_pods = |available| {
        let status = format!("status: {{replicas: 1, updatedReplicas: 1, availableReplicas: {available}}}");
        word(&verdict_among(&shop, &[owned(object("apps/v1", "Deployment", "web", &status), "shop")], |_| {}))
    };
    assert_eq!([with_pods(0), with_pods(1)], ["pending", "ready"]);
}

#[test]
fn a_container_without_a_probe_must_outlast_the_settling_time_and_its_last_run() {
    let verdict = |probe: &str, started: &str, last: &str, seen_for: &'static dyn Fn(&Value) -> Duration| {
        let running = format!("ready: true, state: {{running: {{startedAt: '2026-01-01T{started}Z'}}}}, {last}");
        let status = format!(
            "phase: Running, conditions: [{{type: Ready, status: 'True'}}], containerStatuses: [{{name: a, {running}}}]"
        );
        let pod = object(
            "v1",
            "Pod",
            "it",
            &format!("{{spec: {{containers: [{{name: a, {probe}}}]}}, status: {{{status}}}}}"),
        );
        word(&verdict_among(&pod, &[], |it| (it.settle, it.unchanged_for) = (Duration::from_secs(5), seen_for)))
    };
    let just_seen = &|_: &Value| Duration::ZERO;
    assert_eq!(verdict("", "11:59:55", "", just_seen), "settling");
    assert_eq!(verdict("", "11:59:54", "", just_seen), "ready");
    assert_eq!(verdict("livenessProbe: {}", "11:59:59", "", just_seen), "settling");
    assert_eq!(verdict("readinessProbe: {}", "11:59:59", "", just_seen), "ready");
    let last = |start| {
        format!("lastState: {{terminated: {{startedAt: '2026-01-01T{start}Z', finishedAt: '2026-01-01T11:59:00Z'}}}}")
    };
    assert_eq!(verdict("", "11:59:30", &last("11:58:30"), just_seen), "settling");
    assert_eq!(verdict("", "11:59:20", &last("11:58:30"), just_seen), "ready");
    assert_eq!(verdict("", "11:59:30", &last("08:00:00"), just_seen), "ready");
    assert_eq!(verdict("", "13:00:00", "", &|_| Duration::from_secs(5)), "ready", "the node's clock is ahead");
}

#[test]
fn an_idle_daemon_set_is_told_the_label_that_no_node_has() {
    let selector = "nodeSelector: {nvidia.com/gpu.present: 'true', health.example/driver: up}";
    let set = object(
        "apps/v1",
        "DaemonSet",
        "it",
        &format!("{{spec: {{template: {{spec: {{{selector}}}}}}}, status: {{}}}}"),
    );
    let node = object("v1", "Node", "n1", "metadata: {labels: {nvidia.com/gpu.present: 'true'}}");
    let words = "it has 0 of 0 pods, since no node has the label `health.example/driver=up`";
    assert_eq!(verdict_among(&set, &[node], |_| {}), Verdict::Idle(words.to_owned()));
}

#[test]
fn the_kinds_of_ml_operators_are_read_as_their_controllers_write_them() {
    let source = bringup_model::Source::new("cases", include_str!("ml-statuses.yaml"));
    let cases = bringup_model::yaml::parse_one(&source, bringup_model::yaml::Dialect::Kubernetes).unwrap().unwrap();
    let mut wrong = Vec::new();
    for case in cases.root.into_value().items("") {
        let mut object = case.clone();
        object["metadata"] = json!({"name": "x", "namespace": "ns", "uid": "x", "generation": 2, "annotations": case.at("metadata.annotations")});
        let verdict = verdict_among(&object, &[], |_| {});
        wrong.extend((case["verdict"] != word(&verdict)).then(|| format!("{case}: {verdict:?}")));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
