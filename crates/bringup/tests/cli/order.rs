//! The inferred order, as `render` shows it.

use bringup_model::Json;
use serde_json::{Value, json};

use crate::harness::Project;
use crate::objects::{With, app, config_map, crd, custom, deployment, hook, job, namespace, object, service};

fn rendered(project: &Project, arguments: &str) -> Vec<String> {
    let list = project.run(&format!("render -o json {arguments}")).exits(0).json().remove(0);
    list.items("items").iter().map(|item| format!("{}/{}", item.text_or_empty("kind"), item.name())).collect()
}

/// Whichever way round the objects are given, the last one comes after all the others.
#[track_caller]
fn assert_last_waits(mut objects: Vec<Value>) {
    let last = objects.last().map(|item| format!("{}/{}", item.text_or_empty("kind"), item.name()));
    for _ in 0..2 {
        assert_eq!(rendered(Project::offline().manifests("in.yaml", &objects), "-f in.yaml").pop(), last);
        objects.reverse();
    }
}

fn rbac(kind: &str, place: &str) -> Value {
    object("rbac.authorization.k8s.io/v1", kind, place)
}

fn stack(components: &[&str]) -> String {
    format!("version: 1\nname: demo\ncomponents:\n- {}\n", components.join("\n- "))
}

#[test]
fn a_pod_waits_for_all_that_it_refers_to_and_is_admitted_under() {
    let binding = rbac("RoleBinding", "demo/grant")
        .with("roleRef", json!({"kind": "Role", "name": "reader"}))
        .with("subjects", json!([{"kind": "ServiceAccount", "name": "runner"}]));
    let volumes = json!([
        {"name": "a", "projected": {"sources": [{"configMap": {"name": "settings"}}]}},
        {"name": "b", "persistentVolumeClaim": {"claimName": "data"}},
        {"name": "c", "secret": {"secretName": "tls"}},
    ]);
    assert_last_waits(vec![
        namespace("demo"),
        object("v1", "ServiceAccount", "demo/runner"),
        rbac("Role", "demo/reader")
            .with("rules", json!([{"apiGroups": ["example.test"], "resources": ["widgets"], "verbs": ["list"]}])),
        binding,
        crd("Widget"),
        config_map("demo/settings"),
        object("v1", "Secret", "demo/login"),
        object("storage.k8s.io/v1", "StorageClass", "fast"),
        object("v1", "PersistentVolumeClaim", "demo/data").with("spec.storageClassName", "fast"),
        object("scheduling.k8s.io/v1", "PriorityClass", "high"),
        object("node.k8s.io/v1", "RuntimeClass", "kata"),
        object("v1", "LimitRange", "demo/defaults"),
        object("v1", "ResourceQuota", "demo/budget"),
        object("cert-manager.io/v1", "Issuer", "demo/own"),
        object("cert-manager.io/v1", "Certificate", "demo/web")
            .with("spec", json!({"secretName": "tls", "issuerRef": {"name": "own"}})),
        app("StatefulSet", "demo/app")
            .with_pod("serviceAccountName", "runner")
            .with_pod("priorityClassName", "high")
            .with_pod("runtimeClassName", "kata")
            .with_pod("volumes", volumes)
            .with_pod("initContainers", json!([{"name": "init", "envFrom": [{"secretRef": {"name": "login"}}]}])),
    ]);
}

#[test]
fn a_gpu_pod_waits_for_what_makes_the_nodes_offer_gpus() {
    assert_last_waits(vec![
        app("DaemonSet", "default/worker").with_pod("containers[0].image", "mirror.test/nfd/node-feature-discovery:v1"),
        object("nvidia.com/v1", "ClusterPolicy", "policy"),
        job("default/train").with_pod("containers[0].resources.limits[nvidia.com/gpu]", 1),
    ]);
}

#[test]
fn a_resource_waits_for_the_backend_that_converts_or_serves_its_kind() {
    let client = json!({"service": {"namespace": "default", "name": "backend"}});
    let converted =
        crd("Widget").with("spec.conversion", json!({"strategy": "Webhook", "webhook": {"clientConfig": client}}));
    let backend = || vec![deployment("default/backend"), service("default/backend")];
    assert_last_waits([backend(), vec![converted, custom("Widget", "default/first")]].concat());
    let api = object("apiregistration.k8s.io/v1", "APIService", "v1.example.test").with("spec", client);
    assert_last_waits([backend(), vec![api, custom("Reading", "default/first")]].concat());
}

#[test]
fn a_post_install_hook_starts_early_only_for_a_workload_that_needs_its_secret() {
    let project = Project::offline();
    let maker = hook(job("default/maker"), "post-install").with_pod("containers[0].args", json!(["--name=token"]));
    let user = deployment("default/user").with_pod("containers[0].envFrom", json!([{"secretRef": {"name": "token"}}]));
    project.manifests("in.yaml", &[user, maker, deployment("default/other")]);
    assert_eq!(rendered(&project, "-f in.yaml"), ["Deployment/other", "Job/maker", "Deployment/user"]);
}

#[test]
fn hooks_that_only_give_access_wait_for_each_other_only_by_weight() {
    let account = |name: &str| hook(object("v1", "ServiceAccount", &format!("default/{name}")), "pre-install");
    let mut heavy = account("a-heavy");
    heavy["metadata"]["annotations"]["helm.sh/hook-weight"] = "1".into();
    let hooks = [heavy, account("e"), account("d"), hook(job("default/c"), "pre-install"), account("b"), account("a")];
    let plan = Project::offline().manifests("in.yaml", &hooks).run("plan -o json -f in.yaml").exits(0).json().remove(0);
    let step = |name: &str| plan.items("steps").iter().find(|it| it.at("object.name") == name).unwrap();
    let waits = |later, earlier| step(later).items("waitsFor").iter().any(|it| it["step"] == step(earlier)["id"]);
    assert!(!waits("b", "a") && !waits("e", "d"));
    assert!(waits("c", "a") && waits("c", "b") && waits("d", "c") && waits("e", "c") && waits("a-heavy", "e"));
}

#[test]
fn a_cycle_is_reported_with_the_reason_of_each_edge() {
    let project = Project::offline();
    project.manifests("kinds.yaml", &[crd("Widget")]).manifests("use.yaml", &[custom("Widget", "default/first")]);
    project.file(
        "bringup.yaml",
        stack(&["{name: kinds, manifests: [kinds.yaml], needs: [use]}", "{name: use, manifests: [use.yaml]}"]),
    );
    let ran = project.run("check");
    ran.exits(1).says("error[dependency-cycle]").says("`kinds` needs `use` (bringup.yaml:4)");
    ran.says(
        "Widget default/first waits for CustomResourceDefinition widgets.example.test: \
         a custom resource needs the CRD that defines its kind",
    );
}

#[test]
fn copies_are_one_object_if_identical_or_if_one_is_chosen() {
    let project = Project::offline();
    let settings = |tier| [config_map("default/settings").with("data.tier", tier)];
    project.manifests("a.yaml", &settings("gold")).manifests("b.yaml", &settings("gold"));
    project.file("bringup.yaml", stack(&["{name: a, manifests: [a.yaml]}", "{name: b, manifests: [b.yaml]}"]));
    assert_eq!(rendered(&project, ""), ["ConfigMap/settings"]);

    project.manifests("b.yaml", &settings("silver"));
    project.run("check").exits(1).says("differ in `data.tier`").says("`owns: [ConfigMap/default/settings]`");
    project.file(
        "bringup.yaml",
        stack(&[
            "{name: a, manifests: [a.yaml]}",
            "{name: b, manifests: [b.yaml], owns: [ConfigMap/default/settings]}",
        ]),
    );
    project.run("render").exits(0).says("tier: silver").never_says("gold");
}

#[test]
fn the_quota_for_critical_pods_counts_hooks_and_operands_and_only_where_it_is_needed() {
    let project = Project::offline();
    project.manifests(
        "in.yaml",
        &[
            hook(job("tools/cleanup"), "pre-delete").with_pod("priorityClassName", "system-cluster-critical"),
            deployment("gpu/operator").with_pod("containers[0].image", "mirror.test/gpu-operator:v1"),
            object("nvidia.com/v1", "ClusterPolicy", "policy"),
            deployment("kube-system/agent").with_pod("priorityClassName", "system-node-critical"),
        ],
    );
    let quotas = |target| {
        let list = project.run(&format!("render -f in.yaml -o json --target {target}")).exits(0).json().remove(0);
        let quotas = list.items("items").iter().filter(|item| item["kind"] == "ResourceQuota");
        quotas.map(|quota| quota.namespace().unwrap().to_owned()).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(Vec::from_iter(quotas("gke")), ["gpu", "tools"]);
    assert!(quotas("eks").is_empty());
}

#[test]
fn an_operator_that_sets_up_nodes_goes_before_a_chain_of_ordinary_pods() {
    let hooks = (1..4).map(|it| hook(job(&format!("demo/step-{it}")), "pre-install"));
    let project = Project::offline();
    project.chart("chart", &hooks.collect::<Vec<_>>());
    let operator =
        deployment("demo/gpu-operator").with_pod("containers[0].image", "nvcr.io/nvidia/gpu-operator:v25.3.0");
    project.manifests("gpu.yaml", &[namespace("demo"), operator, object("nvidia.com/v1", "ClusterPolicy", "policy")]);
    project.file(
        "bringup.yaml",
        "version: 1\ncomponents: [{name: a, helm: {chart: ./chart}}, {name: gpu, manifests: gpu.yaml}]",
    );
    let plan = project.run("plan -o json").json().remove(0);
    let last = plan.items("criticalPath").last().unwrap();
    let step = plan.items("steps").iter().find(|step| step["id"] == *last).unwrap();
    assert_eq!(step["component"], "gpu", "{plan:#}");
}
