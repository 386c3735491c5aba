//! Operators from OLM, and security context constraints.

use std::slice::from_ref;
use std::time::Duration;

use bringup_model::Json;
use bringup_sandbox::{Behaviour, Channel, CustomKind, Options, Package, Sandbox, Target};
use serde_json::{Value, json};

use crate::harness::{Project, Ran, assert_no_rejected_write, sandbox, writes};
use crate::objects::{With, app, custom, deployment, namespace, object};

const GPU: &str = "gpu-operator-certified";
const OLD: &str = "gpu-operator-certified.v25.3.4";
const NEW: &str = "gpu-operator-certified.v25.10.0";

fn subscription(namespace: &str, package: &str) -> Value {
    let spec = json!({"name": package, "source": "certified-operators", "sourceNamespace": "openshift-marketplace"});
    object("operators.coreos.com/v1alpha1", "Subscription", &format!("{namespace}/{package}")).with("spec", spec)
}

fn group(place: &str, targets: &[&str]) -> Value {
    object("operators.coreos.com/v1", "OperatorGroup", place).with("spec.targetNamespaces", targets)
}

fn package(name: &str, source: &str, mode: &str, kinds: &[&str]) -> Package {
    let kind = |kind: &&str| CustomKind {
        name: format!("{}s.example.test", kind.to_lowercase()),
        kind: (*kind).to_owned(),
        version: "v1".to_owned(),
        namespaced: true,
        no_status: true,
    };
    Package {
        name: name.to_owned(),
        source: source.to_owned(),
        image: format!("example.test/{name}:1"),
        install_modes: vec![mode.to_owned()],
        channels: vec![Channel { name: "stable".to_owned(), csvs: vec![format!("{name}.v1.0.0")] }],
        owns: kinds.iter().map(kind).collect(),
        assumed: false,
    }
}

fn run(project: &Project, command: &str, objects: &[Value]) -> Ran {
    project.manifests("in.yaml", objects).run(&format!("{command} -f in.yaml"))
}

async fn listed(sandbox: &Sandbox, namespace: &str, version: &str, plural: &str) -> Vec<Value> {
    sandbox
        .admin()
        .list(&format!("/apis/operators.coreos.com/{version}/namespaces/{namespace}/{plural}"))
        .await
        .unwrap()
}

#[tokio::test]
async fn what_olm_could_not_install_is_refused_or_fails_with_its_cause() {
    let mut options = Options { target: Target::OpenShift, crd_delay: Duration::ZERO, ..Options::default() };
    options.images.insert("example.test/broken:1".to_owned(), Behaviour::NotFound);
    options.catalog.extend([
        package("broken", "certified-operators", "OwnNamespace", &[]),
        package("gadgets", "certified-operators", "OwnNamespace", &["Gadget"]),
        package("plain", "certified-operators", "OwnNamespace", &[]),
        package("wide", "community-operators", "AllNamespaces", &[]),
    ]);
    let sandbox = sandbox(options).await;
    let project = Project::on(&sandbox);

    wrong_names_get_the_valid_choices(&project);
    wrong_groups_are_refused(&project);
    pods_need_an_scc_that_fits(&project);
    assert_eq!(writes(&sandbox), []);
    failures_at_run_time_are_named(&project, &sandbox).await;
    assert_no_rejected_write(&sandbox);
}

fn wrong_names_get_the_valid_choices(project: &Project) {
    let with = |field: &str, value: &str| {
        run(project, "apply", &[namespace("gpu"), subscription("gpu", GPU).with(&format!("spec.{field}"), value)])
    };
    with("name", "gpu-operator").exits(1).says("[unknown-package]").says("it has `gpu-operator-certified`,");
    with("source", "redhat-operators").exits(1).says("`gpu-operator-certified` is in `certified-operators`");
    with("source", "certified-operator").exits(1).says("[unknown-catalog]").says("did you mean `certified-operators`");
    with("sourceNamespace", "olm").exits(1).says("its `sourceNamespace` is `openshift-marketplace`");
    with("channel", "fast").exits(1).says("[unknown-channel]").says("`stable`, `v25.3` and `v25.10`");
    with("startingCSV", "25.3.4").exits(1).says("[unknown-starting-csv]").says(OLD);
    let right = subscription("gpu", GPU).with("spec.channel", "stable").with("spec.startingCSV", OLD);
    run(project, "check --strict", &[namespace("gpu"), right]).exits(0).says("[missing-operator-group]");
}

fn wrong_groups_are_refused(project: &Project) {
    let (gpu, space) = (subscription("gpu", GPU), namespace("gpu"));
    let two = [space.clone(), gpu.clone(), group("gpu/one", &["gpu"]), group("gpu/two", &["gpu"])];
    run(project, "apply", &two).exits(1).says("[second-operator-group]").says("`one` and `two`");
    let beside = [subscription("openshift-operators", "plain"), group("openshift-operators/own", &[])];
    run(project, "apply", &beside).exits(1).says("`global-operators` is in the cluster already");
    let global = [subscription("openshift-operators", GPU)];
    run(project, "apply", &global).exits(1).says("mode `AllNamespaces`").says("`OwnNamespace` and `SingleNamespace`");
    let wide = [space.clone(), gpu.clone(), group("gpu/wide", &["gpu", "default"])];
    run(project, "apply", &wide).exits(1).says("mode `MultiNamespace`");
    run(project, "check --strict", &[space, gpu, group("gpu/other", &["default"])]).exits(0);
    let global = |package| subscription("openshift-operators", package);
    run(project, "check", &[global("plain")]).exits(1).says("[unsupported-install-mode]");
    run(project, "check --strict", &[global("wide").with("spec.source", "community-operators")]).exits(0);
}

fn pods_need_an_scc_that_fits(project: &Project) {
    let check = |objects: &[Value]| run(project, "check", &[&[namespace("pods")], objects].concat());
    let grant = |scc: &str| {
        let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": format!("system:openshift:scc:{scc}")});
        let binding = object("rbac.authorization.k8s.io/v1", "RoleBinding", "pods/grant").with("roleRef", role);
        binding.with("subjects", json!([{"kind": "ServiceAccount", "name": "default", "namespace": "pods"}]))
    };
    let agent =
        app("DaemonSet", "pods/agent").with_pod("volumes", json!([{"name": "dev", "hostPath": {"path": "/dev"}}]));
    let fixed = deployment("pods/web").with_pod("securityContext.runAsUser", 1000);
    check(from_ref(&agent)).exits(1).says("[pod-without-scc]").says("a `hostPath` volume").says("grant `privileged`");
    check(from_ref(&fixed)).exits(1).says("the user ID 1000").says("grant `nonroot-v2`");
    check(&[fixed.clone().with_pod("hostUsers", false)]).exits(0).never_says("pod-without-scc");
    check(&[agent.clone(), grant("anyuid")]).exits(1).says("[pod-without-scc]");
    let pinned =
        deployment("pods/agent").with("spec.template.metadata.annotations[openshift.io/required-scc]", "anyuid");
    check(from_ref(&pinned)).exits(1).says("the SCC `anyuid`").says("grant `anyuid`");
    check(&[agent, grant("privileged")]).exits(0).never_says("pod-without-scc");
    check(&[fixed.clone(), grant("anyuid"), deployment("pods/plain")]).exits(0).never_says("pod-without-scc");
    check(&[fixed.with("metadata.namespace", "kube-system")]).exits(0).never_says("pod-without-scc");
}

async fn failures_at_run_time_are_named(project: &Project, sandbox: &Sandbox) {
    // Neighbours that the stack doesn't know: one that can't be resolved, and one that awaits its owner's approval.
    let bad = subscription("blocked", "no-such-package");
    let held = subscription("shared", "nvidia-network-operator").with("spec.installPlanApproval", "Manual");
    for object in [namespace("blocked"), namespace("shared"), group("shared/theirs", &["shared"]), bad, held] {
        sandbox.admin().apply(&object).await.unwrap();
    }
    let objects = [
        subscription("blocked", "plain"),
        subscription("shared", "plain"),
        namespace("pulls"),
        subscription("pulls", "broken"),
        namespace("versions"),
        subscription("versions", "gadgets"),
        object("example.test/v2", "Gadget", "versions/first"),
    ];
    run(project, "apply --timeout 60s", &objects)
        .exits(1)
        .says("no operators found in package no-such-package")
        .says("example.test/broken:1")
        .says("`gadgets.v1.0.0` serves it only as `v1`")
        .never_says("isn't ready after");
    project.run("why -n blocked").says("[olm-install-failed]").says("no operators found in package no-such-package");
    let plans = listed(sandbox, "shared", "v1alpha1", "installplans").await;
    let approved: Vec<_> = plans.iter().filter(|plan| plan.is_true("spec.approved")).collect();
    assert_eq!((plans.len(), approved.len()), (2, 1));
    assert_eq!(*approved[0].at("spec.clusterServiceVersionNames"), json!(["plain.v1.0.0"]));
    assert_eq!(listed(sandbox, "shared", "v1", "operatorgroups").await.len(), 1);
}

#[tokio::test]
async fn operators_are_followed_to_their_kinds_and_only_what_was_asked_for_is_approved() {
    let mut options = Options {
        target: Target::OpenShift,
        crd_delay: Duration::from_secs(5),
        nfd_labels: true,
        ..Options::default()
    };
    options.catalog.push(package("widgets", "mirror", "AllNamespaces", &["Widget"]));
    let sandbox = sandbox(options).await;
    let project = Project::on(&sandbox);
    let mirror = object("operators.coreos.com/v1alpha1", "CatalogSource", "openshift-marketplace/mirror")
        .with("spec", json!({"sourceType": "grpc", "image": "example.test/index:1"}));
    project.manifests(
        "rest.yaml",
        &[custom("Widget", "default/first"), object("nvidia.com/v1", "ClusterPolicy", "gpu"), mirror],
    );
    let apply = |starting: &str| {
        let stack = format!(
            "version: 1\nname: gpu\ncomponents:\n- {{name: rest, manifests: [rest.yaml]}}\n\
             - {{name: widgets, namespace: widgets, operator: {{package: widgets, source: mirror}}}}\n\
             - {{name: gpu, namespace: gpu, operator: {{package: {GPU}, source: certified-operators, approval: Manual, startingCSV: {starting}}}}}\n"
        );
        project.file("bringup.yaml", stack).run("apply --yes --allow-disruption --timeout 90s")
    };
    let csvs = async || {
        let all = listed(&sandbox, "gpu", "v1alpha1", "clusterserviceversions").await;
        all.iter()
            .filter(|csv| csv.at("status.phase") == "Succeeded")
            .map(|csv| csv.name().to_owned())
            .collect::<Vec<_>>()
    };

    apply(OLD)
        .exits(0)
        .says("[kind-of-unread-package]")
        .says("has succeeded, but doesn't serve")
        .says("[upgrade-awaits-approval]");
    assert_eq!(csvs().await, [OLD]);
    assert_eq!(*listed(&sandbox, "gpu", "v1", "operatorgroups").await[0].at("spec.targetNamespaces"), json!(["gpu"]));
    assert!(!listed(&sandbox, "widgets", "v1", "operatorgroups").await[0].has("spec.targetNamespaces"));
    assert!(sandbox.admin().get("/apis/example.test/v1/namespaces/default/widgets/first").await.unwrap().is_some());

    let before = writes(&sandbox).len();
    apply(OLD).exits(0).says(&format!("startingCSV: {NEW}")).never_says("warning");
    assert_eq!(writes(&sandbox)[before..], []);

    apply(NEW).exits(0).never_says("[upgrade-awaits-approval]");
    assert_eq!(csvs().await, [NEW]);
    assert_no_rejected_write(&sandbox);
}

#[test]
fn a_rehearsal_plays_olm_with_a_late_crd() {
    let objects = [object("nvidia.com/v1", "ClusterPolicy", "gpu"), namespace("gpu"), subscription("gpu", GPU)];
    run(&Project::offline(), "rehearse --target openshift", &objects).exits(0).says("ClusterPolicy gpu created");
}

#[test]
fn without_a_cluster_the_order_holds_and_a_group_is_added_only_to_a_namespace_of_the_stack() {
    let project = Project::offline();
    let rendered = |objects: &[Value]| {
        let list = run(&project, "render -o json --target openshift", objects).exits(0).json().remove(0);
        list.items("items").iter().map(|item| item.text_or_empty("kind").to_owned()).collect::<Vec<_>>()
    };
    let own = [custom("Widget", "ops/first"), subscription("ops", "widgets"), namespace("ops")];
    assert_eq!(rendered(&own), ["Namespace", "OperatorGroup", "Subscription", "Widget"]);
    assert_eq!(rendered(&[subscription("openshift-operators", "widgets")]), ["Subscription"]);

    let scc = object("security.openshift.io/v1", "SecurityContextConstraints", "agents")
        .with("allowHostNetwork", true)
        .with("groups", json!(["system:serviceaccounts:ops"]));
    let agent = app("DaemonSet", "ops/agent").with_pod("hostNetwork", true);
    assert_eq!(rendered(&[agent.clone(), scc.clone()]), ["SecurityContextConstraints", "DaemonSet"]);
    run(&project, "check --target openshift", &[agent.clone(), scc]).never_says("pod-without-scc");
    run(&project, "check --target openshift", from_ref(&agent)).exits(0).says("warning[pod-without-scc]");
    run(&project, "check --target gke", &[agent]).never_says("pod-without-scc");
}
