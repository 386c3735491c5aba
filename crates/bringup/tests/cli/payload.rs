//! Run-level payloads, admission's own CRDs, and urgency.

use std::process::Stdio;
use std::time::Duration;

use bringup_model::Json;
use bringup_sandbox::{Options, Request, Sandbox};
use serde_json::{Value, json};

use crate::harness::{Project, Ran, assert_no_rejected_write, sandbox, writes};
use crate::objects::{With, config_map, crd, custom, deployment, hook, job, namespace, object};

const QUOTA_CRD: &str = "clusterresourcequotas.quota.openshift.io";
const STACK: &str = "version: 1\nname: release\ncomponents:\n- {name: release, payload: {path: payload}}\n";

fn platform_crd(kind: &str, group: &str) -> Value {
    let name = format!("{}s.{group}", kind.to_lowercase());
    crd(kind).with("metadata.name", name).with("spec.group", group).with("spec.scope", "Cluster")
}

fn quota_crd() -> Value {
    platform_crd("ClusterResourceQuota", "quota.openshift.io")
}

fn account(place: &str) -> Value {
    object("v1", "ServiceAccount", place)
}

fn operator(version: &str) -> Value {
    let versions = json!([{"name": "operator", "version": version}]);
    object("config.openshift.io/v1", "ClusterOperator", "base").with("status.versions", versions)
}

fn write_payload(project: &Project, files: &[(&str, Value)]) {
    std::fs::remove_dir_all(project.path("payload")).ok();
    for (name, object) in files {
        project.manifests(&format!("payload/0000_{name}.yaml"), std::slice::from_ref(object));
    }
}

#[tokio::test]
async fn admission_goes_first_levels_bind_only_an_upgrade_and_the_urgent_is_favoured() {
    let sandbox = sandbox(Options { bootstrap: true, ..Options::default() }).await;
    let project = Project::on(&sandbox);
    nothing_namespaced_precedes_the_quota_crd(&project, &sandbox);
    levels_are_barriers_on_an_upgrade_only(&project, &sandbox).await;
    critical_objects_go_first(&project, &sandbox);
    assert_no_rejected_write(&sandbox);
}

/// Not even a probe, a hook or `needs` gets ahead of it.
fn nothing_namespaced_precedes_the_quota_crd(project: &Project, sandbox: &Sandbox) {
    let critical = deployment("default/critical").with_pod("priorityClassName", "system-cluster-critical");
    let rights = hook(object("rbac.authorization.k8s.io/v1", "ClusterRole", "setup"), "pre-install");
    project.manifests("early.yaml", &[account("default/early"), critical]);
    project.manifests("late.yaml", &[rights, hook(job("default/setup"), "pre-install"), quota_crd()]);
    let components = "- {name: early, manifests: [early.yaml]}\n- {name: late, manifests: [late.yaml], needs: [early]}";
    project.file("bringup.yaml", format!("version: 1\nname: bootstrap\ncomponents:\n{components}\n"));
    project.run("check").exits(0);
    project.run("plan").exits(0);
    project.run("apply --yes").exits(0);

    let requests = sandbox.requests();
    let served = requests.iter().position(|request| request.is_write() && request.name == QUOTA_CRD).unwrap();
    let meets_admission =
        |it: &&Request| !it.namespace.is_empty() && it.resource != "namespaces" && (it.is_write() || it.dry_run);
    assert_eq!(requests[..served].iter().find(meets_admission), None);
    assert!(requests[served..].iter().filter(meets_admission).any(|request| request.resource == "leases"));
}

async fn levels_are_barriers_on_an_upgrade_only(project: &Project, sandbox: &Sandbox) {
    let admin = sandbox.admin();
    let path = |name: &str| format!("/api/v1/namespaces/base/configmaps/{name}");
    let version_of = async |name: &str| admin.get(&path(name)).await.unwrap().map(|it| it.at("data.version").clone());
    let report = async |version: &str, degraded: &str| {
        let conditions = json!([{"type": "Available", "status": "True"}, {"type": "Degraded", "status": degraded}]);
        admin.apply(&operator(version).with("status.conditions", conditions)).await.unwrap();
    };
    let start = |version: &str, last: Value| {
        let settings = |name: &str| config_map(&format!("base/{name}")).with("data.version", version);
        let files = [
            ("00_api_01_operators", platform_crd("ClusterOperator", "config.openshift.io")),
            ("10_base_00_namespace", namespace("base")),
            ("10_base_01_settings", settings("low")),
            (
                "10_base_02_once",
                settings("once").with("metadata.annotations[release.openshift.io/create-only]", "true"),
            ),
            ("10_base_03_operator", operator(version)),
            ("50_late_01_settings", settings("high")),
            ("50_late_02_old", last),
        ];
        write_payload(project, &files);
        let mut command = project.file("bringup.yaml", STACK).command("apply --yes --timeout 60s");
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };

    let mut install = start("1", config_map("base/old").with("data.version", "1"));
    admin.wait_for(&path("high"), |_| true).await.unwrap();
    assert!(install.try_wait().unwrap().is_none(), "it waits for the ClusterOperator");
    report("1", "True").await;
    Ran::from(install.wait_with_output().unwrap()).exits(0);

    let upgrade = start("2", config_map("base/old").with("metadata.annotations[release.openshift.io/delete]", "true"));
    admin.wait_for(&path("low"), |low| low.at("data.version") == "2").await.unwrap();
    for (version, degraded) in [("1", "False"), ("2", "True")] {
        report(version, degraded).await;
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_eq!([version_of("high").await, version_of("old").await], [Some(json!("1")), Some(json!("1"))]);
    }
    report("2", "False").await;
    Ran::from(upgrade.wait_with_output().unwrap()).exits(0);
    assert_eq!([version_of("high").await, version_of("once").await], [Some(json!("2")), Some(json!("1"))]);
    assert_eq!(version_of("old").await, None);
}

/// Only so many requests are in flight at once, and objects otherwise go in the order of their files.
fn critical_objects_go_first(project: &Project, sandbox: &Sandbox) {
    const CROWD: usize = 80;
    let mut objects: Vec<_> = (0..CROWD).map(|number| config_map(&format!("default/crowd-{number}"))).collect();
    objects.extend([config_map("default/vital"), config_map("default/timed"), config_map("default/usual")]);
    let urgency = "critical: [ConfigMap/vital], deadline: {ConfigMap/timed: 2m}";
    let stack = format!("version: 1\nname: crowd\ncomponents:\n- {{name: all, manifests: [crowd.yaml], {urgency}}}\n");
    project.manifests("crowd.yaml", &objects).file("bringup.yaml", stack).run("apply --yes").exits(0);

    let written = writes(sandbox);
    let overtaken_by = |name: &str| {
        written.iter().take_while(|request| request.name != name).filter(|it| it.name.starts_with("crowd-")).count()
    };
    let [vital, timed, usual] = ["vital", "timed", "usual"].map(overtaken_by);
    assert!(vital < CROWD / 2 && timed < CROWD / 2 && usual > CROWD / 2, "{vital} {timed} {usual}");
}

#[test]
fn a_rehearsal_plays_the_bootstrap() {
    let project = Project::offline();
    write_payload(
        &project,
        &[("00_a_00_space", namespace("a")), ("00_a_01_account", account("a/b")), ("03_b_quota", quota_crd())],
    );
    project.run("rehearse --target openshift -f payload").exits(0).says("ServiceAccount a/b created");
}

fn for_cvo(files: &[(&str, Value)]) -> Ran {
    let project = Project::offline();
    write_payload(&project, files);
    project.run("check --offline --for cvo -f payload")
}

/// The new name in a finding's help, without `0000_` and the extension.
fn proposal(ran: &Ran) -> String {
    ran.text().split_once("` to `0000_").unwrap().1.split_once(".yaml`").unwrap().0.to_owned()
}

#[test]
fn the_name_that_is_proposed_for_a_late_admission_crd_mends_it() {
    for (first, late) in [
        ("00_cluster-version-operator_02_account", "03_config-operator_01_quotas"),
        ("00_cluster-version-operator_02_account", "00_fast_01_quotas"),
        ("00_aaa_account", "00_apiserver_01_quotas"),
        ("50_web_account", "70_quota_quotas"),
    ] {
        let with = |name: &str| for_cvo(&[(first, account("default/first")), (name, quota_crd())]);
        let blamed = with(late);
        blamed
            .exits(1)
            .says("error[late-admission-crd]")
            .says("ServiceAccount default/first")
            .says("blocks all later ones");
        with(&proposal(&blamed)).exits(0).never_says("late-admission-crd");
    }
    for_cvo(&[("00_a_space", namespace("a")), ("03_b_quotas", quota_crd())]).exits(0).never_says("late-admission-crd");
}

#[test]
fn a_resource_before_its_crd_is_judged_by_the_orders_that_it_would_deadlock() {
    let with = |user: &str, name: &str| for_cvo(&[(user, custom("Widget", "default/first")), (name, crd("Widget"))]);
    for (user, late, words) in [
        ("10_web_01_widget", "30_api_01_widgets", "the update that adds both objects deadlocks"),
        ("10_web_00_a", "30_api_01_widgets", "at level 10, and its CRD at level 30"),
        ("10_web_01_widget", "10_web_02_widgets", "neither an install nor an update"),
    ] {
        let blamed = with(user, late);
        blamed.exits(1).says("error[run-level-inversion]").says(words);
        with(user, &proposal(&blamed)).exits(0).never_says("run-level-inversion");
    }
    with("10_a_widget", "10_b_widgets").exits(0).says("note[run-level-inversion]");
    let split = [
        ("10_a_widget", custom("Widget", "default/first")),
        ("10_b_job", job("default/b")),
        ("10_c_widgets", crd("Widget")),
    ];
    for_cvo(&split).exits(1).says("neither an install nor an update");
    for_cvo(&[("10_a_account", account("a/first")), ("20_b_space", namespace("a"))])
        .exits(0)
        .says("its namespace at level 20");
    let silent = object("config.openshift.io/v1", "ClusterOperator", "base");
    for_cvo(&[("10_a_operator", silent)]).exits(1).says("[cluster-operator-without-versions]");
}
