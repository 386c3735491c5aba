//! Releases pass between bringup and the real Helm, in both directions.

use bringup_model::Json;
use bringup_sandbox::{Request, Sandbox};
use bringup_tools::Tool;
use serde_json::{Value, json};

use crate::harness::{Project, assert_no_rejected_write};
use crate::objects::{With, config_map, deployment, hook, job, object};
use crate::second_day::{assert_in_order, assert_writes_nothing, find, path_of, quick_sandbox, stack, uid, written_by};

fn statuses(project: &Project, namespace: &str) -> Vec<String> {
    let history = project.tool(Tool::Helm, &format!("history chart -n {namespace} -o json")).exits(0).json().remove(0);
    history.items("").iter().map(|it| format!("{} {}", it["revision"], it.text_or_empty("status"))).collect()
}

async fn running_pods(sandbox: &Sandbox, namespace: &str) -> Vec<Value> {
    let path = format!("/api/v1/namespaces/{namespace}/pods?labelSelector=app%3Dweb");
    sandbox.admin().list(&path).await.unwrap().iter().map(|pod| pod.at("metadata.uid").clone()).collect()
}

#[tokio::test]
async fn releases_are_helms_own() {
    let sandbox = quick_sandbox().await;
    helm_works_on_our_release(&sandbox).await;
    a_release_of_helm_is_taken_over_without_a_restart(&sandbox, "applied", "").await;
    a_release_of_helm_is_taken_over_without_a_restart(&sandbox, "patched", "--server-side=false").await;
    a_renamed_release_keeps_its_objects_and_a_removed_one_is_uninstalled(&sandbox).await;
    history_is_bounded_and_a_pending_revision_is_freed(&sandbox).await;
    assert_no_rejected_write(&sandbox);
}

async fn helm_works_on_our_release(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let helm = |arguments: &str| project.tool(Tool::Helm, &format!("{arguments} -n ours"));
    let colour = async || find(sandbox, &config_map("ours/paint")).await.map(|it| it["data"]["colour"].clone());
    let objects = [
        deployment("web"),
        config_map("paint").with("data.colour", "{{ .Values.colour }}"),
        hook(job("bye"), "pre-delete"),
    ];
    stack(&project, "ours", &[("chart", &objects)]).file("chart/values.yaml", "colour: red\n").run("apply").exits(0);
    let is_sweeping = |it: &Request| match &*it.resource {
        "pods" => it.namespace.is_empty() && !it.uri.contains("Selector"),
        "secrets" => it.name.is_empty() && !it.uri.contains("Selector"),
        _ => false,
    };
    assert!(
        !sandbox.requests().iter().any(|it| it.verb != "create" && is_sweeping(it)),
        "it listed all pods or Secrets"
    );
    helm("list").exits(0).says("deployed").says("chart-1.0.0");
    helm("get manifest chart").exits(0).says("name: paint").never_says("name: bye");
    helm("get hooks chart").exits(0).says("name: bye");
    helm("get values chart --all").exits(0).says("colour: red");

    project.manifests("chart/templates/extra.yaml", &[config_map("extra")]);
    helm("upgrade chart ./chart --reuse-values --set colour=blue").exits(0);
    assert_eq!(colour().await.unwrap(), "blue");
    std::fs::remove_file(project.path("chart/templates/extra.yaml")).unwrap();
    project.run("apply -y").exits(0).says("ConfigMap ours/extra deleted");
    assert_eq!(colour().await.unwrap(), "red");
    helm("rollback chart 2").exits(0);
    helm("rollback chart 1").exits(0);
    assert_eq!(statuses(&project, "ours")[2..], ["3 superseded", "4 superseded", "5 deployed"]);
    assert_writes_nothing(sandbox, || project.run("apply").exits(0).code);

    helm("uninstall chart").exits(0);
    assert!(colour().await.is_none() && find(sandbox, &job("ours/bye")).await.is_some());
    project.run("apply").exits(0);
    assert_eq!(statuses(&project, "ours"), ["1 deployed"]);
}

async fn a_release_of_helm_is_taken_over_without_a_restart(sandbox: &Sandbox, name: &str, flags: &str) {
    let project = Project::on(sandbox);
    let (web, once) = (deployment("web"), hook(job("once"), "post-install"));
    let first = [web.clone().with("metadata.labels.old", "yes"), config_map("dropped"), once.clone()];
    stack(&project, name, &[("chart", &first)]);
    project.tool(Tool::Helm, &format!("install chart ./chart -n {name} --create-namespace --wait {flags}")).exits(0);
    let pods = running_pods(sandbox, name).await;
    if flags.is_empty() {
        let written = written_by(sandbox, || project.run("apply").exits(0).code);
        assert_eq!(written, [format!("patch configmaps/bringup.{name}")]);
    }
    let hook_run = uid(sandbox, &job(&format!("{name}/once"))).await;

    stack(&project, name, &[("chart", &[web, once])]).run("apply -y").exits(0);
    assert!(find(sandbox, &config_map(&format!("{name}/dropped"))).await.is_none());
    assert_eq!(find(sandbox, &deployment(&format!("{name}/web"))).await.unwrap().label("old"), None);
    assert_eq!((running_pods(sandbox, name).await, pods.len()), (pods, 1));
    assert_eq!(uid(sandbox, &job(&format!("{name}/once"))).await, hook_run);
    assert_eq!(statuses(&project, name), ["1 superseded", "2 deployed"]);
}

async fn a_renamed_release_keeps_its_objects_and_a_removed_one_is_uninstalled(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let objects = [deployment("web"), config_map("{{ .Release.Name }}"), hook(job("bye"), "pre-delete,post-delete")];
    let other = [config_map("other")];
    stack(&project, "rename", &[("chart-old", &objects), ("other", &other)]).run("apply").exits(0);
    let pods = running_pods(sandbox, "rename").await;

    stack(&project, "rename", &[("chart-new", &objects), ("other", &other)])
        .run("apply -y")
        .exits(0)
        .never_says("Job rename/bye");
    project.tool(Tool::Helm, "list -n rename").exits(0).says("chart-new").never_says("chart-old");
    assert!(find(sandbox, &config_map("rename/chart-old")).await.is_none());
    assert_eq!(running_pods(sandbox, "rename").await, pods);

    let written = written_by(sandbox, || stack(&project, "rename", &[("other", &other)]).run("apply -y").exits(0).code);
    let record = "delete secrets/sh.helm.release.v1.chart-new.v1";
    assert_in_order(&written, &["patch jobs/bye", "delete deployments/web", "patch jobs/bye", record]);
    assert!(find(sandbox, &job("rename/bye")).await.is_none());
}

async fn history_is_bounded_and_a_pending_revision_is_freed(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let apply = |round: usize| {
        stack(&project, "many", &[("chart", &[config_map("a").with("data.round", round.to_string())])]).run("apply")
    };
    for round in 1..=11 {
        apply(round).exits(0);
    }
    let newest = path_of(sandbox, &object("v1", "Secret", "many/sh.helm.release.v1.chart.v11")).await;
    sandbox.admin().patch(&newest, &json!({"metadata": {"labels": {"status": "pending-upgrade"}}})).await.unwrap();
    apply(11).exits(0).says("release-pending");
    let mut expected: Vec<_> = (3..12).map(|revision| format!("{revision} superseded")).collect();
    expected.push("12 deployed".to_owned());
    assert_eq!(statuses(&project, "many"), expected);
}
