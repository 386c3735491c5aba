//! `check --for helmfile`, `flux` and `argocd`: a declared order against the inferred one.

use std::fs;

use serde_json::{Value, json};

use crate::harness::Project;
use crate::objects::{With, config_map, crd, custom, deployment, hook, object, service, webhook};

const RULE: &str = "undeclared-dependency";

/// `widgets` needs the CRD of `guard`, whose webhook also refuses the Deployment of `app` while it is down.
fn charts() -> Project {
    let project = Project::offline();
    let elsewhere =
        json!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["guard"]}]});
    let configuration =
        webhook("guard/guard", &["widgets", "deployments"]).with("webhooks[0].namespaceSelector", elsewhere);
    project.chart("guard", &[crd("Widget"), deployment("guard"), service("guard"), configuration]);
    project.chart("widgets", &[custom("Widget", "first")]).chart("app", &[deployment("app")]);
    project
}

fn stack(project: &Project, needs: [&[&str]; 3]) {
    let component = |(name, needs)| json!({"name": name, "namespace": name, "helm": {"chart": format!("./{name}")}, "needs": needs});
    let components: Value = ["guard", "widgets", "app"].into_iter().zip(needs).map(component).collect();
    project.file("bringup.yaml", bringup_model::yaml::emit(&json!({"version": 1, "components": components})));
}

#[test]
fn helmfiles_levels_are_held_against_kinds_and_webhooks() {
    let project = charts();
    let check = |needs| {
        stack(&project, needs);
        project.run("check --offline --for helmfile")
    };
    check([&[], &["guard"], &["guard"]]).exits(0).never_says(RULE);
    check([&["app"], &["guard"], &[]]).exits(0).never_says(RULE);
    check([&[], &["app"], &[]])
        .exits(0)
        .says("`app` may be installed while the webhooks of `guard`")
        .never_says("`widgets` needs");
    check([&[], &[], &["guard"]])
        .exits(0)
        .says("`widgets` needs `guard`, but may be installed at the same time")
        .says("webhook `guard.example.test`");
    check([&["widgets"], &[], &[]])
        .exits(1)
        .says("but is installed before it")
        .says("a custom resource needs the CRD that defines its kind");
}

#[test]
fn helm_releases_are_followed_to_their_charts() {
    let project = charts();
    let release = |name: &str, needs: &[&str]| {
        let chart = json!({"chart": format!("./{name}"), "sourceRef": {"kind": "GitRepository", "name": "fleet"}});
        let needs: Value = needs.iter().map(|name| json!({"name": name})).collect();
        let spec = json!({"chart": {"spec": chart}, "targetNamespace": name, "dependsOn": needs});
        object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &format!("flux-system/{name}")).with("spec", spec)
    };
    let check = |guard: Value, needs| {
        project.manifests(
            "flux.yaml",
            &[guard, release("widgets", needs), release("app", &["guard"]), release("lost", &[])],
        );
        project.run("check --offline --for flux -f flux.yaml")
    };
    check(release("guard", &[]), &["app"]).exits(0).never_says(RULE).says("there is no `./lost`");
    check(release("guard", &[]), &[])
        .exits(0)
        .says("HelmRelease flux-system/widgets needs HelmRelease flux-system/guard")
        .says("flux.yaml:");
    check(release("guard", &[]).with("spec.install.disableWait", true), &["guard"])
        .says("doesn't wait until it is ready");
    check(release("guard", &["app"]), &["guard"]).exits(1).says("declared to wait for each other");
}

#[test]
fn bundles_pass_until_their_order_is_taken_out() {
    let project = charts();
    stack(&project, [&[], &[], &[]]);
    let edit = |name: &str, from: &str, to: &str| {
        project.file(name, fs::read_to_string(project.path(name)).unwrap().replace(from, to));
    };
    project.run("bundle --to flux --out flux").exits(0);
    project.run("check --offline --for flux -f flux --strict").exits(0).never_says(RULE);
    edit("flux/parts.yaml", "wait: true", "wait: false");
    project.run("check --offline --for flux -f flux --strict").exits(1).says(RULE);

    project.run("bundle --to argocd --repo https://git.test/fleet --out argo").exits(0);
    project
        .run("check --offline --for argocd -f argo/root.yaml --strict")
        .exits(0)
        .never_says(RULE)
        .says("health check");
    edit("argo/applications/application-widgets.yaml", "sync-wave: \"", "sync-wave: \"-");
    project
        .run("check --offline --for argocd -f argo/root.yaml")
        .exits(1)
        .says("needs Application argocd/guard, but is installed before it");
}

#[test]
fn a_wave_that_waits_for_a_later_one_is_named() {
    let project = Project::offline();
    let app = deployment("app").with_pod("containers[0].envFrom", json!([{"configMapRef": {"name": "late"}}]));
    for (wave, is_found) in [("1", true), ("0", false)] {
        project.manifests(
            "in.yaml",
            &[app.clone(), config_map("late").with("metadata.annotations[argocd.argoproj.io/sync-wave]", wave)],
        );
        assert_eq!(
            project.run("check --offline --for argocd -f in.yaml").text().contains("`in` needs wave 1 of `in`"),
            is_found
        );
    }
}

#[test]
fn a_release_without_a_translation_is_checked_as_helmfile_renders_it() {
    let project = Project::offline();
    project.chart("app", &[config_map("app")]).chart("extra", &[deployment("extra").with("spec.replicas", "many")]);
    project.file(
        "helmfile.yaml",
        "releases:\n- {name: app, namespace: a, chart: ./app, dependencies: [{chart: ./extra, version: 1.0.0}]}\n",
    );
    project.run("check --offline -f helmfile.yaml").exits(1).says("unsupported-key");
    project
        .run("check --offline -f helmfile.yaml --for helmfile")
        .exits(1)
        .says("wrong-type")
        .never_says("unsupported-key");
}

#[test]
fn a_hook_that_is_a_webhook_needs_no_backend_yet() {
    let project = Project::offline();
    let early = hook(webhook("guard/guard", &["pods"]).with("webhooks[0].failurePolicy", "Ignore"), "pre-install");
    project.chart("guard", &[early, deployment("guard"), service("guard")]);
    project.run("check --offline -f guard -n guard --for helm").exits(0);
}
