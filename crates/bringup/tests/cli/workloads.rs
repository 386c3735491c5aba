//! Pods that stand in custom resources, pods that a queue looks at, and what stock charts make for themselves.

use bringup_model::Json;
use bringup_sandbox::Options;
use serde_json::{Value, json};

use crate::check::verdicts;
use crate::harness::{Project, sandbox};
use crate::objects::{With, crd, custom, deployment, job, namespace, object, service, webhook};
use crate::second_day::quick_sandbox;

/// Has the workload's pod template deep in a kind that nothing knows.
fn experiment(place: &str, workload: &Value) -> Value {
    custom("Experiment", place).with("spec.roles", json!([{"template": workload.at("spec.template")}]))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pod_template_in_any_kind_is_checked_as_a_deployments_is() {
    let strict = namespace("strict").with("metadata.labels[pod-security.kubernetes.io/enforce]", "baseline");
    let sandbox = sandbox(Options { seed: vec![strict, crd("Experiment")], ..Options::default() }).await;
    let project = &Project::on(&sandbox);
    let app = || deployment("strict/app");
    assert_eq!(verdicts(project, "", &[experiment("strict/a", &app())]), [""; 0]);
    for (field, value, finding) in [
        ("containers[0].securityContext.privileged", json!(true), "pod-security-violation"),
        ("containers[0].resources.limits[nvidia.com/gpu]", json!(9), "unschedulable-pod"),
        ("containers[0].resources.limits.memory", json!("128m"), "limit-too-low"),
        ("serviceAccountName", json!("nobody"), "missing-reference"),
    ] {
        let broken = app().with_pod(field, value);
        assert_eq!(verdicts(project, "", &[experiment("strict/a", &broken)]), [format!("warning {finding}")]);
        let unserved = experiment("a", &broken).with("kind", "Unserved");
        assert!(verdicts(project, "-n strict", &[unserved]).contains(&format!("warning {finding}")), "{finding}");
        assert_eq!(verdicts(project, "", &[broken]), [format!("error {finding}")]);
    }
}

#[test]
fn a_pod_template_in_any_kind_is_scheduled_and_mirrored() {
    let project = Project::offline();
    let trainer = deployment("app").with_pod("containers[0].resources.limits[nvidia.com/gpu]", 1);
    project.manifests("in.yaml", &[crd("Experiment"), experiment("a", &trainer)]).file(
        "bringup.yaml",
        "version: 1\nscheduling: {gpu: {nodeSelector: {pool: gpu}}, imageMirror: mirror.test}\n\
         components: [{name: app, manifests: in.yaml}]\n",
    );
    project.run("render --offline").exits(0).says("pool: gpu").says("mirror.test/app:1");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_webhook_that_looks_a_pods_owner_up_gives_no_false_warning() {
    let sandbox = quick_sandbox().await;
    let project = &Project::on(&sandbox);
    let place = "kueue-system/kueue-webhook-service";
    let others = json!([{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kueue-system"]}]);
    let pods = webhook(place, &["pods"])
        .with("kind", "MutatingWebhookConfiguration")
        .with("webhooks[0].name", "mpod.kb.io")
        .with("webhooks[0].clientConfig.service.path", "/mutate--v1-pod")
        .with("webhooks[0].namespaceSelector.matchExpressions", others);
    project.manifests("kueue.yaml", &[namespace("kueue-system"), deployment(place), service(place), pods]);
    project.run("apply -f kueue.yaml --timeout 2m").exits(0);

    let workloads = [deployment("default/app"), job("default/once")];
    assert_eq!(verdicts(project, "", &workloads), [""; 0]);
    let mut requests = sandbox.requests().into_iter();
    assert!(requests.any(|it| it.resource == "pods" && it.code == 403), "the first dry run was refused");
}

#[test]
fn a_secret_that_a_controller_is_told_to_make_is_not_missing() {
    let project = &Project::offline();
    let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, "demo/operator");
    let role = rbac("Role").with("rules", json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["create"]}]));
    let binding = rbac("RoleBinding")
        .with("roleRef", json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "operator"}))
        .with("subjects", json!([{"kind": "ServiceAccount", "name": "operator", "namespace": "demo"}]));
    let server =
        deployment("demo/server").with_pod("containers[0].envFrom", json!([{"secretRef": {"name": "serving-certs"}}]));
    let with_flag = |flag: &str| {
        let operator = deployment("demo/operator")
            .with_pod("serviceAccountName", "operator")
            .with_pod("containers[0].args", [flag]);
        let account = object("v1", "ServiceAccount", "demo/operator");
        verdicts(
            project,
            "--offline",
            &[namespace("demo"), account, role.clone(), binding.clone(), server.clone(), operator],
        )
    };
    assert_eq!(with_flag("--cert-secret-name=serving-certs"), [""; 0]);
    assert_eq!(with_flag("--verbose"), ["warning missing-reference"]);
}
