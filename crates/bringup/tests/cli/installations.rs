//! One stack several times on a cluster, and stacks that don't share a state namespace.

use bringup_sandbox::Sandbox;
use bringup_tools::Tool;
use serde_json::Value;

use crate::harness::Project;
use crate::objects::{With, config_map, hook, job, object};
use crate::second_day::{assert_writes_nothing, find, quick_sandbox, stack};

fn setting(place: &str, value: &str) -> Value {
    config_map(place).with("data.value", value)
}

async fn exists(sandbox: &Sandbox, place: &str) -> bool {
    find(sandbox, &config_map(place)).await.is_some()
}

#[tokio::test]
async fn installations_live_side_by_side() {
    let sandbox = quick_sandbox().await;
    environments_never_touch_each_other(&sandbox).await;
    an_environment_does_not_overwrite_another_that_has_its_objects(&sandbox).await;
    namespaces_never_touch_each_other(&sandbox).await;
    the_contexts_namespace_moves_nothing(&sandbox).await;
    state_namespaces_see_each_others_objects_as_foreign(&sandbox).await;
    a_renamed_release_can_be_pruned_before_its_successor_is_applied(&sandbox);
}

fn with_environments<'a>(project: &'a Project, name: &str, namespace: &str) -> &'a Project {
    let environments = "{prod: {vars: {tier: prod}}, staging: {vars: {tier: staging}}}";
    let component = format!("{{name: app, namespace: '{namespace}', manifests: app.yaml.j2}}");
    let text = format!(
        "version: 1\nname: {name}\nvars: {{tier: dev}}\nenvironments: {environments}\ncomponents: [{component}]\n"
    );
    project.file("bringup.yaml", text)
}

async fn environments_never_touch_each_other(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "both");
    let cleans_up = hook(object("rbac.authorization.k8s.io/v1", "ClusterRole", "setup"), "pre-install")
        .with("metadata.annotations[helm.sh/hook-delete-policy]", "hook-succeeded");
    project.manifests("app.yaml.j2", &[config_map("conf"), role.clone(), cleans_up.clone()]);
    with_environments(&project, "tiers", "tiers-${{ tier }}").run("apply --env prod -y").exits(0);
    assert_writes_nothing(sandbox, || {
        for command in ["delete --env staging -y", "delete -y", "delete --name tiers --env staging -y"] {
            project.run(command).exits(0).says("installed only as `--name tiers --env prod");
        }
        project.run("delete --env prod -n other -y").exits(1).says("has nothing in the namespace `other`");
    });
    project.run("apply --env staging -y").exits(0).never_says("To delete");
    assert!(find(sandbox, &cleans_up).await.is_none());
    assert_writes_nothing(sandbox, || {
        project.run("apply --env prod").exits(0);
        project.run("apply --env staging").exits(0);
        project.run("delete --name tiers -y").exits(1).says("--env prod").says("--env staging");
    });
    Project::on(sandbox).run("delete --name tiers --env prod -y").exits(0);
    assert!(!exists(sandbox, "tiers-prod/conf").await && exists(sandbox, "tiers-staging/conf").await);
    assert!(find(sandbox, &role).await.is_some());
    project.run("delete --name tiers -y").exits(0);
    assert!(!exists(sandbox, "tiers-staging/conf").await && find(sandbox, &role).await.is_none());
}

async fn an_environment_does_not_overwrite_another_that_has_its_objects(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    project.manifests("app.yaml.j2", &[setting("conf", "is {{ tier }}")]);
    with_environments(&project, "same", "same").run("apply --env prod").exits(0);
    assert_writes_nothing(sandbox, || {
        project.run("apply --env staging -y").exits(1).says("belongs to the stack `same` (`--env prod`)");
        project.run("delete --env staging -y").exits(0);
    });
    project.run("apply --env staging --adopt").exits(0);
    project.run("delete --env staging -y").exits(0);
    assert!(!exists(sandbox, "same/conf").await && !exists(sandbox, "bringup-system/bringup.same").await);
}

async fn namespaces_never_touch_each_other(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    project.chart("chart", &[config_map("conf"), hook(job("setup"), "pre-install")]);
    project.run("apply -f chart --name twice -n one").exits(0);
    assert_writes_nothing(sandbox, || {
        project.run("delete --name twice -n two -y").exits(0);
        project.run("delete -f chart --name twice -n two -y").exits(0);
    });
    project.run("apply -f chart --name twice -n two -y").exits(0).never_says("To delete");
    project.run("delete --name twice -y").exits(1).says("`--name twice -n one` or `--name twice -n two`");
    project.run("delete --name twice -n one -y").exits(0);
    assert!(!exists(sandbox, "one/conf").await);
    assert_writes_nothing(sandbox, || project.run("apply -f chart --name twice -n two").exits(0).code);
    project.run("delete --name twice -y").exits(0);
    assert!(!exists(sandbox, "two/conf").await);
}

async fn the_contexts_namespace_moves_nothing(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let mut config: Value = serde_json::from_slice(&std::fs::read(sandbox.kubeconfig()).unwrap()).unwrap();
    config["contexts"][0]["context"]["namespace"] = "kube-public".into();
    project.file("moved", config.to_string()).manifests("app.yaml", &[config_map("placeless")]);
    project.run("apply -f app.yaml --name placeless").exits(0);
    assert_writes_nothing(sandbox, || {
        for verb in ["apply", "delete"] {
            let command = format!("{verb} -f app.yaml --name placeless --kubeconfig moved -y");
            project.run(&command).exits(1).says("ambiguous-installation").says("-n default");
        }
        project.run("apply -f app.yaml --name placeless --kubeconfig moved -n default").exits(0);
    });
    assert!(exists(sandbox, "default/placeless").await);
}

async fn state_namespaces_see_each_others_objects_as_foreign(sandbox: &Sandbox) {
    let (one, two) = (Project::on(sandbox), Project::on(sandbox));
    stack(&one, "teams", &[("plain", &[setting("conf", "one")]), ("chart", &[setting("charted", "one")])]);
    one.run("apply --state-namespace team-one").exits(0);
    stack(&two, "teams", &[("plain", &[setting("conf", "two")]), ("chart", &[setting("charted", "two")])]);
    assert_writes_nothing(sandbox, || {
        two.run("apply --state-namespace team-two -y")
            .exits(1)
            .says("ConfigMap teams/conf exists already, and belongs to the stack `teams` of the state namespace `team-one`")
            .says("the Helm release `teams/chart` belongs to the stack `teams` of");
        two.run("delete --state-namespace team-two -y").exits(0);
    });
    two.run("apply --state-namespace team-two --adopt").exits(0);
    one.run("delete --state-namespace team-one -y").exits(0).says("`team-two`");
    assert!(exists(sandbox, "teams/conf").await && exists(sandbox, "teams/charted").await);
    two.tool(Tool::Helm, "status chart -n teams").exits(0);
}

fn a_renamed_release_can_be_pruned_before_its_successor_is_applied(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    stack(&project, "renamed", &[("chart-old", &[config_map("conf")])]).run("apply").exits(0);
    stack(&project, "renamed", &[("chart-new", &[config_map("conf")])]).run("apply --only chart-old -y").exits(0);
    project.run("apply").exits(0);
    assert_writes_nothing(sandbox, || project.run("apply").exits(0).code);
}
