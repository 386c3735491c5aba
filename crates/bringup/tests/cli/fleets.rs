//! One stack for many clusters: `include`, `extends`, `target` and `check --all-envs`.

use bringup_model::Json;
use serde_json::{Value, json};

use crate::harness::Project;
use crate::objects::{With, deployment};

fn project() -> Project {
    let project = Project::offline();
    project.file(
        "shared/gpu.yaml",
        "vars: [{replicas: 1, zone: none}]
environments: {base: {vars: {replicas: 2, zone: west}, target: eks}}
scheduling: {imageMirror: mirror.test}
components: [{name: web, namespace: web, manifests: web.yaml, patches: {target: Deployment, merge: {spec: {replicas: '${{ replicas }}'}}}}]",
    );
    project.manifests("shared/web.yaml", &[deployment("web").with_pod("priorityClassName", "system-node-critical")]);
    project.file("shared/both.yaml", "include: gpu.yaml");
    project
}

fn stack<'a>(project: &'a Project, more: &str) -> &'a Project {
    project.file("site/bringup.yaml", format!("version: 1\ninclude: [../shared/gpu.yaml, ../shared/both.yaml]\n{more}"))
}

#[test]
fn an_environment_builds_on_those_that_it_extends() {
    let project = project();
    stack(
        &project,
        "scheduling: {system: {nodeSelector: {pool: system}}}\nenvironments: {prod: {extends: base, vars: {replicas: 3}, target: gke}, edge: {extends: prod}}",
    );
    project
        .run("render -f site --env edge")
        .exits(0)
        .says("replicas: 3")
        .says("mirror.test/web")
        .says("pool: system")
        .says("ResourceQuota");
    project.run("vars zone -f site --env edge").exits(0).says("\"west\"").says("shared/gpu.yaml:2 (environment base)");
    project.run("plan -f site --env base").exits(0).says("assumed eks cluster").never_says("ResourceQuota");
    project.run("plan -f site --env edge --target aks").exits(0).says("assumed aks cluster");
}

#[test]
fn all_environments_are_checked_and_each_finding_names_its_own() {
    let project = project();
    stack(
        &project,
        "environments: {prod: {extends: base, target: gke}, bad: {vars: {replicas: many}}, lost: {vars: none.yaml}}",
    );
    let findings = project.run("check -f site --all-envs -o json").exits(1).json().remove(0);
    let found = |name: &str| {
        findings
            .items("findings")
            .iter()
            .filter(|it| it["name"] == name)
            .map(|it| it["environments"].clone())
            .collect::<Value>()
    };
    let names = ["wrong-type", "unreadable-input", "critical-pod-without-quota"];
    assert_eq!(names.map(found), [json!([["bad"]]), json!([["lost"]]), json!([["prod"]])]);
}

#[test]
fn files_that_disagree_are_an_error_at_both_places() {
    let project = project();
    for (more, words) in [
        ("vars: {zone: east}", "conflicting-variable"),
        ("scheduling: {imageMirror: other.test}", "two files set `imageMirror`"),
        ("components: [{name: web, manifests: a.yaml}]", "two components are named `web`"),
    ] {
        stack(&project, more)
            .run("check -f site")
            .exits(1)
            .says(words)
            .says("site/bringup.yaml:3")
            .says("shared/gpu.yaml:");
    }
    for (more, words) in [
        ("environments: {a: {extends: b}, b: {extends: a}}", "extends itself"),
        ("environments: {a: {extends: bas}}", "did you mean `base`"),
        (
            "vars: {gpu: {mig: none, driver: '580'}, d: '${{ gpu.driver }}'}\nenvironments: {a: {vars: {gpu: {mig: mixed}}}}",
            "replaces all of `gpu`",
        ),
    ] {
        stack(&project, more).run("check -f site --env a").exits(1).says(words);
    }
}
