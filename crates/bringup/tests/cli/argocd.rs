//! A repository, read as Argo CD reads it.

use bringup_model::Json;
use bringup_tools::Tool;
use serde_json::{Value, json};

use crate::harness::Project;
use crate::objects::{With, config_map, crd, deployment, job, namespace, object};
use crate::repository;
use crate::second_day::quick_sandbox;

const URL: &str = "https://git.test/fleet.git";
const CHECK: &str = "check --offline --for argocd -f root.yaml";

fn spec(path: &str) -> Value {
    json!({"source": {"repoURL": URL, "path": path}, "destination": {"name": "in-cluster", "namespace": "team"}})
}

fn application(name: &str, path: &str) -> Value {
    object("argoproj.io/v1alpha1", "Application", &format!("argocd/{name}")).with("spec", spec(path))
}

fn set(generator: &Value, name: &str, path: &str) -> Value {
    let template = json!({"metadata": {"name": name}, "spec": spec(path)});
    object("argoproj.io/v1alpha1", "ApplicationSet", "argocd/all")
        .with("spec", json!({"generators": [generator], "template": template}))
}

/// Each as `namespace/name`.
fn planned(project: &Project) -> Vec<String> {
    let plan = project.run("plan --offline --for argocd -f root.yaml -o json").exits(0).json().remove(0);
    let place = |it: &Value| format!("{}/{}", it.text_or_empty("object.namespace"), it.text_or_empty("object.name"));
    let mut all: Vec<_> = plan.items("changes").iter().map(place).collect();
    all.sort();
    all
}

#[test]
fn an_app_of_apps_is_followed_to_folders_kustomizations_and_charts() {
    let project = Project::offline();
    let data = json!({"a": "{{ .Values.a }}", "b": "{{ .Values.b }}", "c": "{{ .Values.c }}"});
    let url = repository::serve(project.chart("chart", &[config_map("chart").with("data", data)]), "chart");
    let helm = json!({"valueFiles": ["$own/values.yaml"], "valuesObject": {"b": "object", "c": "object"}, "parameters": [{"name": "c", "value": "$ARGOCD_APP_NAME"}]});
    let sources = json!([{"repoURL": url, "chart": "chart", "targetRevision": "1.0.0", "helm": helm}, {"repoURL": URL, "ref": "own"}]);
    let options = json!({"namePrefix": "x-", "images": ["example.test/web=other.test/web:2"]});
    let children = [
        application("chart", "").with("spec.sources", sources),
        application("built", "built").with("spec.source.kustomize", options),
        application("flat", "flat"),
        application("deep", "deep")
            .with("spec.source.directory", json!({"recurse": true, "exclude": "{old/*,*.json}"})),
    ];
    project.manifests("root.yaml", &[application("root", "apps")]).manifests("apps/all.yaml", &children);
    project.file("values.yaml", "{a: file, b: file}").file("flat/values.yaml", "no: object");
    project.manifests("built/web.yaml", &[deployment("web")]).file("built/kustomization.yaml", "resources: [web.yaml]");
    for (file, name) in [("flat/a", "flat"), ("flat/in/a", "unread"), ("deep/in/a", "deep"), ("deep/old/a", "old")] {
        project.manifests(&format!("{file}.yaml"), &[config_map(name)]);
    }
    assert_eq!(planned(&project), ["team/chart", "team/deep", "team/flat", "team/x-web"]);

    project.run("init --from root.yaml").exits(0);
    let ran = project.run("render -o json");
    let chart =
        ran.exits(0).says("other.test/web:2").json()[0].items("items").iter().find(|it| it.name() == "chart").cloned();
    assert_eq!(chart.unwrap()["data"], json!({"a": "file", "b": "object", "c": "chart"}));
}

#[test]
fn an_application_set_is_expanded_with_both_kinds_of_template() {
    let project = Project::offline();
    for name in ["Web_UI", "queue", "old"] {
        project.manifests(&format!("apps/{name}/a.yaml"), &[config_map(&name.to_lowercase().replace('_', "-"))]);
    }
    project
        .file("teams/a/team.json", r#"{"team": {"name": "ml"}}"#)
        .file("teams/b/team.json", r#"{"team": {"name": "hpc"}}"#);
    let folders =
        json!({"git": {"repoURL": URL, "directories": [{"path": "apps/*"}, {"path": "apps/old", "exclude": true}]}});
    let files = json!({"git": {"repoURL": URL, "pathParamPrefix": "file", "files": [{"path": "teams/**/team.json"}]}});
    let matrix = json!({"matrix": {"generators": [files, folders]}});
    let namespace = "spec.template.spec.destination.namespace";
    let plain =
        set(&matrix, "{{team.name}}-{{ path.basenameNormalized }}", "{{path}}").with(namespace, "{{team.name}}");
    let go = set(&matrix, "{{ .team.name }}-{{ .path.basename | normalize }}", "{{ .path.path }}")
        .with("spec.goTemplate", true)
        .with("spec.templatePatch", "spec: {destination: {namespace: {{ .team.name | lower }} } }");
    for set in [plain, go] {
        project.manifests("root.yaml", &[set]);
        assert_eq!(planned(&project), ["hpc/queue", "hpc/web-ui", "ml/queue", "ml/web-ui"]);
    }

    let list = json!({"list": {"elements": [{"app": "queue", "on": "yes"}, {"app": "old"}]}, "selector": {"matchLabels": {"on": "yes"}}});
    project.manifests("root.yaml", &[set(&list, "{{app}}", "apps/{{app}}")]);
    assert_eq!(planned(&project), ["team/queue"]);
    project.manifests("root.yaml", &[set(&folders, "same", "{{path}}")]).run(CHECK).exits(1).says("more than once");
}

#[test]
fn what_cannot_be_followed_is_counted_and_stops_nothing() {
    let project = Project::offline();
    let all = [
        application("a-good", "good"),
        application("jsonnet", "jsonnet"),
        application("plugin", "good").with("spec.source.plugin.name", "cue"),
        application("theirs", "good").with("spec.source.repoURL", "https://git.test/theirs.git"),
        application("edge", "good").with("spec.destination.name", "edge"),
        set(&json!({"clusters": {}}), "{{name}}", "good"),
    ];
    project.manifests("root.yaml", &all).manifests("good/a.yaml", &[config_map("a")]).file("jsonnet/a.jsonnet", "{}");
    let ran = project.run(CHECK);
    ran.exits(0)
        .says("0 errors, 5 warnings (5 not followed)")
        .says("is Jsonnet")
        .says("`clusters` generator")
        .says("--destination edge");
    project.run(&format!("{CHECK} --strict")).exits(1);
    project
        .manifests("good/a.yaml", &[deployment("a").with("spec.replicas", "many")])
        .run(CHECK)
        .exits(1)
        .says("good/a.yaml");
}

#[test]
fn sync_options_and_hooks_are_heeded() {
    let project = Project::offline();
    let big = config_map("big").with("data.text", "x".repeat(300_000));
    for (option, own, code) in
        [("Prune=true", "", 1), ("Replace=true", "", 0), ("ServerSideApply=true", "ServerSideApply=false", 1)]
    {
        project
            .manifests("root.yaml", &[application("app", "app").with("spec.syncPolicy.syncOptions", json!([option]))]);
        project
            .manifests("app/a.yaml", &[big.clone().with("metadata.annotations[argocd.argoproj.io/sync-options]", own)]);
        project.run(CHECK).exits(code);
    }
    let needy =
        job("a").with("metadata", json!({"generateName": "migrate-"})).with_pod("serviceAccountName", "migrator");
    for (phase, code) in [("PreSync", 1), ("PostSync", 0), ("Skip", 0)] {
        let hook = needy.clone().with("metadata.annotations[argocd.argoproj.io/hook]", phase);
        project.manifests("app/a.yaml", &[hook, object("v1", "ServiceAccount", "migrator")]);
        assert_eq!(project.run(CHECK).exits(code).text().contains("hook-needs-later-object"), code == 1);
    }
    project.run("check --offline -f app").exits(1).says("which only a hook can do without");
}

#[tokio::test]
async fn a_plan_shows_what_argo_cd_would_change_and_prune() {
    let sandbox = quick_sandbox().await;
    let project = Project::on(&sandbox);
    let definition = crd("Application")
        .with("spec.group", "argoproj.io")
        .with("metadata.name", "applications.argoproj.io")
        .with("spec.versions[0].name", "v1alpha1");
    project
        .manifests("cluster.yaml", &[definition, namespace("argocd"), namespace("team")])
        .run("apply -f cluster.yaml")
        .exits(0);

    let ignored = json!([{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]);
    let app =
        application("app", "app").with("spec.ignoreDifferences", ignored).with("spec.syncPolicy.automated.prune", true);
    let resources = json!([{"group": "apps", "kind": "Deployment", "namespace": "team", "name": "web"}, {"kind": "ConfigMap", "namespace": "team", "name": "old"}]);
    let web = deployment("team/web")
        .with("spec.replicas", 1)
        .with_pod("containers[0].env", json!([{"name": "A"}, {"name": "B"}]));
    let live =
        [web.clone().with("spec.replicas", 0), config_map("team/old"), app.clone().with("status.resources", resources)];
    project.manifests(
        "live.yaml",
        &live.map(|it| it.with("metadata.annotations[argocd.argoproj.io/tracking-id]", "app:x")),
    );
    project.tool(Tool::Kubectl, "apply --field-manager argocd-controller -f live.yaml").exits(0);

    let plan = |objects: &[Value]| {
        project.manifests("root.yaml", std::slice::from_ref(&app)).manifests("app/all.yaml", objects);
        project.run("plan --for argocd -f root.yaml --exit-code")
    };
    plan(&[web.clone(), config_map("old")]).exits(0).says("3 unchanged").never_says("owned-by");
    let ran = plan(&[web.with_pod("containers[0].env", json!([{"name": "A"}]))]);
    ran.exits(3)
        .says("env[name=B]")
        .says("prune   ConfigMap team/old")
        .never_says("replicas")
        .never_says("tracking-id");
    project.run("plan --for helm -f root.yaml").exits(2).says("`flux` or `argocd`");
}
