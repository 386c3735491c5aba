//! A repository, read as Flux reads it.

use bringup_model::Json;
use bringup_tools::Tool;
use serde_json::{Value, json};

use crate::encryption::{DATA_ONLY, KEY_FILE, encrypt};
use crate::harness::{Project, Ran};
use crate::objects::{With, config_map, crd, custom, deployment, namespace, object};
use crate::repository;
use crate::second_day::quick_sandbox;

const CHECK: &str = "check --offline --for flux -f clusters/prod";

fn kustomization(name: &str, path: &str) -> Value {
    let spec = json!({"path": path, "prune": true, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}});
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", &format!("flux-system/{name}")).with("spec", spec)
}

fn source(kind: &str, name: &str, url: &str) -> Value {
    object("source.toolkit.fluxcd.io/v1", kind, &format!("flux-system/{name}")).with("spec.url", url)
}

fn release(chart: &str, kind: &str, name: &str) -> Value {
    let chart = json!({"chart": chart, "sourceRef": {"kind": kind, "name": name}});
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "flux-system/app").with("spec.chart.spec", chart)
}

/// What `flux bootstrap` writes, and these objects beside it.
fn bootstrap(project: &Project, objects: &[Value]) {
    let own = [
        source("GitRepository", "flux-system", "ssh://git@git.test/fleet"),
        kustomization("flux-system", "./clusters/prod"),
    ];
    project.manifests("clusters/prod/flux-system/sync.yaml", &own).manifests("clusters/prod/all.yaml", objects);
    project.file("clusters/prod/flux-system/kustomization.yaml", "resources: [sync.yaml]");
}

/// The objects of the stack file that `init` makes of it.
fn installed(project: &Project) -> Vec<Value> {
    project.run("init --from clusters/prod --force").exits(0);
    project.run("render -o json").exits(0).json()[0].items("items").to_vec()
}

fn named<'a>(objects: &'a [Value], name: &str) -> &'a Value {
    objects
        .iter()
        .find(|it| it.name() == name && it["kind"] != "Namespace")
        .unwrap_or_else(|| panic!("no {name} in {objects:#?}"))
}

fn not_followed(ran: &Ran) -> Option<i64> {
    ran.json()[0].number("summary.notFollowed")
}

#[test]
fn folders_are_built_with_the_kustomizations_edits_and_late_variables() {
    let project = Project::offline();
    let patch = json!({"patch": "- {op: add, path: /spec/replicas, value: 4}", "target": {"kind": "Deployment"}});
    let apps = kustomization("apps", "./apps")
        .with("spec.targetNamespace", "team")
        .with("spec.patches", json!([patch]))
        .with("spec.images", json!([{"name": "example.test/web", "newTag": "2"}]))
        .with("spec.postBuild.substituteFrom", json!([{"kind": "ConfigMap", "name": "site"}]));
    bootstrap(&project, &[apps, kustomization("settings", "./settings")]);
    project.manifests(
        "settings/all.yaml",
        &[config_map("flux-system/site").with("data", json!({"zone": "east", "gpus": "8"}))],
    );
    project
        .manifests("apps/web/web.yaml", &[deployment("web")])
        .file("apps/web/kustomization.yaml", "resources: [web.yaml]");
    project
        .file("apps/web/unlisted.yaml", "no: object")
        .file("apps/notes.yaml", "no: object")
        .file(".sourceignore", "notes.yaml");
    let loose = |text: &str| project.manifests("apps/deep/loose.yaml", &[config_map("loose").with("data.text", text)]);

    loose("${zone^^} ${size:=small} $${HOME}");
    project.run(&format!("{CHECK} --strict")).exits(0);
    let objects = installed(&project);
    assert_eq!(named(&objects, "loose")["data"]["text"], "EAST small ${HOME}");
    let web = named(&objects, "web");
    assert_eq!((web.namespace(), web.number("spec.replicas")), (Some("team"), Some(4)));
    assert!(web.to_string().contains("example.test/web:2"));

    loose("${gpus}");
    project.run(CHECK).exits(1).says("wrong-type").says("--> apps/deep/loose.yaml:");
    loose("in ${zoen}");
    project.run(CHECK).exits(0).says("`postBuild` has no value for `zoen`");
    loose("${a.b}");
    project.run(CHECK).exits(1).says("`${a.b}` is not a valid variable");
}

#[test]
fn a_kustomization_waits_for_its_crds_and_gives_no_default_namespace() {
    let project = Project::offline();
    bootstrap(&project, &[kustomization("apps", "./apps").with("spec.dependsOn", json!([{"name": "flux-sistem"}]))]);
    project.manifests("apps/all.yaml", &[custom("Widget", "team/a"), crd("Widget"), namespace("team")]);
    project.run(CHECK).exits(0).says("did you mean `flux-system`").never_says("applied-too-early");
    project.manifests("apps/more.yaml", &[config_map("placeless")]);
    project.run(CHECK).exits(1).says("Flux has no default");
}

#[test]
fn a_release_gets_its_values_in_fluxs_order_and_its_post_renderers() {
    let project = Project::offline();
    let data = json!({"a": "{{ .Values.a }}", "b": "{{ .Values.b }}", "c": "{{ .Values.c }}", "release": "{{ .Release.Name }}"});
    project.chart("app", &[config_map("settings").with("data", data), config_map("unwanted")]);
    let url = repository::serve(&project, "app");
    let from = json!([{"kind": "ConfigMap", "name": "values"}, {"kind": "ConfigMap", "name": "values", "valuesKey": "c", "targetPath": "c"}]);
    let patch = "{apiVersion: v1, kind: ConfigMap, metadata: {name: unwanted}, $patch: delete}";
    let app = release("app", "HelmRepository", "charts")
        .with("spec.targetNamespace", "team")
        .with("spec.valuesFrom", from)
        .with("spec.values", json!({"b": "own", "c": "own"}))
        .with("spec.postRenderers", json!([{"kustomize": {"patches": [{"patch": patch}]}}]));
    let values = config_map("flux-system/values").with("data", json!({"values.yaml": "{a: map, b: map}", "c": "path"}));
    bootstrap(&project, &[app.clone(), values.clone(), source("HelmRepository", "charts", &url)]);
    project.run(&format!("{CHECK} --strict")).exits(0);
    let objects = installed(&project);
    assert_eq!(
        named(&objects, "settings")["data"],
        json!({"a": "map", "b": "own", "c": "path", "release": "team-app"})
    );
    assert!(objects.iter().all(|it| it.name() != "unwanted"));

    bootstrap(
        &project,
        &[app.with("spec.chart.spec.version", "9.9.9"), values, source("HelmRepository", "charts", &url)],
    );
    project.run(CHECK).exits(1).says("error[chart-unavailable]");
}

#[test]
fn a_chart_sees_the_build_that_flux_adds_to_its_version() {
    let project = Project::offline();
    project.chart("app", &[config_map("a").with("metadata.labels.version", "v{{ .Chart.Version }}")]);
    for (strategy, code) in [("ChartVersion", 0), ("Revision", 1)] {
        let app = release("./app", "GitRepository", "flux-system").with("spec.chart.spec.reconcileStrategy", strategy);
        bootstrap(&project, &[app]);
        assert_eq!(project.run(CHECK).exits(code).text().contains("v1.0.0+"), code == 1);
    }
}

#[test]
fn an_artifact_is_put_together_from_the_repository() {
    let project = Project::offline();
    let copy = json!([{"from": "@repo/apps/base/**", "to": "@artifact/base/"}, {"from": "@repo/apps/prod/**", "to": "@artifact/prod/"}]);
    let sources = json!([{"alias": "repo", "kind": "GitRepository", "name": "flux-system"}]);
    let generator = object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "flux-system/all")
        .with("spec", json!({"sources": sources, "artifacts": [{"name": "apps", "copy": copy}]}));
    let apps =
        kustomization("apps", "./prod").with("spec.sourceRef", json!({"kind": "ExternalArtifact", "name": "apps"}));
    bootstrap(&project, &[generator, apps]);
    project
        .file("apps/prod/kustomization.yaml", "resources: [../base]")
        .file("apps/base/kustomization.yaml", "resources: [a.yaml]");
    project.manifests("apps/base/a.yaml", &[deployment("team/a").with("spec.replicas", "many")]);
    project.run(CHECK).exits(1).says("--> apps/base/a.yaml:");
}

#[test]
fn what_cannot_be_followed_is_counted_and_stops_nothing() {
    let project = Project::offline();
    let others = [
        kustomization("theirs", "./apps").with("spec.sourceRef.name", "theirs"),
        source("GitRepository", "theirs", "https://bot:hunter2@git.test/theirs"),
        kustomization("remote", "./apps").with("spec.kubeConfig.secretRef.name", "edge"),
        release("app", "HelmRepository", "charts"),
        source("HelmRepository", "charts", "http://127.0.0.1:1"),
        kustomization("varied", "./varied")
            .with("spec.postBuild.substituteFrom", json!([{"kind": "Secret", "name": "site"}])),
    ];
    bootstrap(&project, &others);
    project.manifests("apps/a.yaml", &[deployment("team/a").with("spec.replicas", "many")]);
    project.manifests("varied/a.yaml", &[deployment("team/b").with("spec.replicas", "${replicas}")]);
    project.shell("git init -q && git remote add origin git@git.test:fleet.git", &[]).exits(0);
    let ran = project.run(CHECK);
    ran.exits(0).says("0 errors, 4 warnings (4 not followed)").says("`https://git.test/theirs`").never_says("hunter2");
    assert_eq!(not_followed(project.run(&format!("{CHECK} --strict -o json")).exits(1)), Some(4));
    project.run(&format!("{CHECK} --destination edge")).exits(1).says("apps/a.yaml");

    bootstrap(&project, &[kustomization("lost", "./lost"), kustomization("apps", "./apps")]);
    project.run(CHECK).exits(1).says("the repository has no `./lost`").says("apps/a.yaml");
}

#[test]
fn secrets_are_decrypted_if_there_is_a_key_and_must_be_by_flux() {
    let project = Project::offline();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: site, namespace: flux-system}\nstringData: {name: Not_A_Name}\n";
    encrypt(&project, "secrets/site.yaml", secret, DATA_ONLY);
    project.manifests("apps/a.yaml", &[config_map("team/${name}")]);
    let apps = kustomization("apps", "./apps")
        .with("spec.postBuild.substituteFrom", json!([{"kind": "Secret", "name": "site"}]));
    bootstrap(
        &project,
        &[apps.clone(), kustomization("secrets", "./secrets").with("spec.decryption.provider", "sops")],
    );
    project.run(CHECK).exits(1).says("invalid-name").never_says("Not_A_Name");
    project.run("init --from clusters/prod").exits(1).says("`apps` is left out");
    std::fs::remove_file(project.path(KEY_FILE)).unwrap();
    project.run(CHECK).exits(0).says("note[missing-decryption-key]");
    bootstrap(&project, &[apps, kustomization("secrets", "./secrets")]);
    project.run(CHECK).exits(1).says("has no `decryption`");
}

#[tokio::test]
async fn a_plan_shows_what_flux_would_change_and_prune() {
    let sandbox = quick_sandbox().await;
    let project = Project::on(&sandbox);
    let definition = crd("Kustomization").with("spec.group", "kustomize.toolkit.fluxcd.io");
    let definition = definition.with("metadata.name", "kustomizations.kustomize.toolkit.fluxcd.io");
    project.manifests("cluster.yaml", &[definition, namespace("flux-system"), namespace("team")]);
    project.manifests("site.yaml", &[config_map("flux-system/site").with("data.zone", "east")]);
    project.run("apply -f cluster.yaml -f site.yaml").exits(0);

    let apps = kustomization("apps", "./apps")
        .with("spec.postBuild.substituteFrom", json!([{"kind": "ConfigMap", "name": "site"}]));
    let listed = ["a", "b", "kept"].map(|name| json!({"id": format!("team_{name}__ConfigMap")}));
    let a = config_map("team/a").with("data", json!({"zone": "east", "old": "x"}));
    let kept = config_map("team/kept").with("metadata.annotations[kustomize.toolkit.fluxcd.io/prune]", "disabled");
    let marked = [a.clone(), config_map("team/b"), kept.clone()]
        .map(|it| it.with("metadata.labels[kustomize.toolkit.fluxcd.io/name]", "apps"));
    project.manifests(
        "live.yaml",
        &[&marked[..], &[apps.clone().with("status.inventory.entries", json!(listed))]].concat(),
    );
    project.tool(Tool::Kubectl, "apply --server-side --field-manager kustomize-controller -f live.yaml").exits(0);
    project.tool(Tool::Kubectl, "get kustomizations -A").exits(0).says("apps");

    let plan = |objects: &[Value]| {
        project.manifests("root.yaml", std::slice::from_ref(&apps)).manifests("apps/all.yaml", objects);
        project.run("plan --for flux -f root.yaml --only apps --exit-code")
    };
    let a = a.with("data.zone", "${zone}");
    plan(&[a.clone(), config_map("team/b"), kept]).exits(0).says("3 unchanged").never_says("owned-by");
    let ran = plan(&[a.with("data", json!({"zone": "${zone}"}))]);
    ran.exits(3)
        .says("- data.old")
        .says("prune   ConfigMap team/b")
        .says("marked so that Flux doesn't prune it")
        .never_says("data.zone");
}
