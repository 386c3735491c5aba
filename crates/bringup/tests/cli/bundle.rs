//! `bundle`: what it writes, and that the real Helm and helmfile install it.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bringup_model::{Json, Source, yaml};
use bringup_sandbox::{Behaviour, Options, Sandbox, Target};
use bringup_tools::Tool;
use serde_json::{Value, json};

use crate::harness::{Project, assert_no_rejected_write, sandbox};
use crate::objects::{With, app, config_map, crd, custom, deployment, hook, job, object, service, webhook};
use crate::repository;

const TEMPLATE_TEXT: &str = "{{ .Values.x }} $(id) '";

/// Packs a chart with its `crds/`, serves it as a Helm repository on loopback, and returns the URL.
fn upstream(project: &Project) -> String {
    let settings = config_map("settings").with("data.size", "size-{{ .Values.size }}");
    project.chart("store", &[settings, deployment("store")]).manifests("store/crds/gadget.yaml", &[crd("Gadget")]);
    repository::serve(project, "store")
}

/// An upstream chart, a local one that must be split, and manifests that need both.
fn shop(project: &Project) -> String {
    let url = upstream(project);
    let guard = deployment("guard").with_pod("priorityClassName", "system-cluster-critical");
    let both = hook(job("migrate"), "pre-install,post-install");
    project.chart(
        "guard",
        &[custom("Widget", "own"), crd("Widget"), guard, service("guard"), webhook("system/guard", &["widgets"]), both],
    );
    project.manifests(
        "app.yaml",
        &[custom("Widget", "first"), custom("Gadget", "second"), config_map("text").with("data.text", TEMPLATE_TEXT)],
    );
    let stack = json!({"version": 1, "name": "shop", "components": [
        {"name": "app", "namespace": "shop", "manifests": ["app.yaml"]},
        {"name": "guard", "namespace": "system", "helm": {"chart": "./guard"}},
        {"name": "store", "namespace": "store", "helm": {"chart": "store", "repo": url, "version": "^1", "values": [{"size": 3}]}},
    ]});
    project.file("bringup.yaml", yaml::emit(&stack));
    url
}

fn documents(path: &Path) -> Vec<Value> {
    let source = Source::new("file", fs::read_to_string(path).unwrap());
    yaml::documents(&source, yaml::Dialect::Kubernetes).map(|it| it.unwrap().root.into_value()).collect()
}

fn tree(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { tree(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() })
        .collect()
}

async fn gke_with_a_slow_webhook() -> Sandbox {
    let images = [("example.test/guard:1".to_owned(), Behaviour::Slow(Duration::from_secs(2)))];
    sandbox(Options { target: Target::Gke, images: images.into(), ..Options::default() }).await
}

async fn assert_installed(sandbox: &Sandbox) {
    assert_no_rejected_write(sandbox);
    let get = async |path| sandbox.admin().get(path).await.unwrap().unwrap();
    assert_eq!(get("/api/v1/namespaces/shop/configmaps/text").await["data"]["text"], TEMPLATE_TEXT);
    assert_eq!(get("/api/v1/namespaces/store/configmaps/settings").await["data"]["size"], "size-3");
    assert!(get("/apis/apps/v1/namespaces/system/deployments/guard").await.holds("Available"));
    get("/apis/example.test/v1/namespaces/system/widgets/own").await;
}

#[tokio::test]
async fn helm_installs_its_bundle_on_the_first_try_and_again() {
    let sandbox = gke_with_a_slow_webhook().await;
    let project = Project::on(&sandbox);
    shop(&project);
    project.run("bundle --to helm --target gke --out out").exits(0).says("chart-frozen");
    for _ in 0..2 {
        project.shell("sh out/install.sh", &[Tool::Helm, Tool::Kubectl]).exits(0);
        assert_installed(&sandbox).await;
    }
}

#[tokio::test]
async fn helmfile_installs_its_bundle_on_the_first_try_in_the_context_that_it_is_given() {
    let sandbox = gke_with_a_slow_webhook().await;
    let project = Project::on(&sandbox);
    shop(&project);
    project.run("bundle --to helmfile --target gke --out out").exits(0);
    let mut kubeconfig = documents(sandbox.kubeconfig()).remove(0);
    let context = kubeconfig["current-context"].take();
    project.file("kubeconfig", yaml::emit(&kubeconfig));
    let sync = format!("KUBECONFIG=$PWD/kubeconfig helmfile sync -f out/helmfile.yaml --kube-context {context}");
    project.shell(&sync, &[Tool::Helmfile, Tool::Helm, Tool::Kubectl]).exits(0);
    assert_installed(&sandbox).await;
}

#[tokio::test]
async fn a_bundle_approves_an_operator_s_first_install_and_waits_for_its_kind() {
    let sandbox = sandbox(Options { target: Target::OpenShift, nfd_labels: true, ..Options::default() }).await;
    let project = Project::on(&sandbox);
    let operator = json!({"package": "gpu-operator-certified", "source": "certified-operators", "approval": "Manual"});
    let components = json!([{"name": "policy", "manifests": "policy.yaml"}, {"name": "gpu", "namespace": "gpu", "operator": operator}]);
    project
        .manifests("bringup.yaml", &[json!({"version": 1, "name": "ocp", "components": components})])
        .manifests("policy.yaml", &[object("nvidia.com/v1", "ClusterPolicy", "gpu").with("spec", json!({}))]);
    project.run("bundle --to helm --target openshift --out out").exits(0);
    project.shell("sh out/install.sh", &[Tool::Helm, Tool::Kubectl]).exits(0);
    let policy = sandbox.admin().get("/apis/nvidia.com/v1/clusterpolicies/gpu").await.unwrap().unwrap();
    assert_eq!(policy["status"]["state"], "ready");
    assert_no_rejected_write(&sandbox);
}

#[test]
fn flux_and_argo_cd_get_pinned_references_the_order_and_the_remedies() {
    let project = Project::offline();
    let url = shop(&project);
    project.run("bundle --to flux --target gke --out flux").exits(0);
    let parts = documents(&project.path("flux/parts.yaml"));
    let after = |name| parts.iter().find(|it| it.name() == name).unwrap().at("spec.dependsOn").clone();
    assert_eq!(after("shop-app"), json!([{"name": "shop-guard"}, {"name": "shop-store"}]));
    assert_eq!(after("shop-guard-post"), json!([{"name": "shop-guard"}]));
    project.tool(Tool::Kustomize, "build flux/parts/shop-base/manifests").exits(0).says("bringup-critical-pods");
    let release = documents(&project.path("flux/parts/store/manifests/helmrelease-shop-store.yaml")).remove(0);
    assert_eq!(release.text("spec.chart.spec.version"), Some("1.0.0"));
    assert_eq!(
        (release.text("spec.upgrade.crds"), release.number("spec.values.size")),
        (Some("CreateReplace"), Some(3))
    );

    project.run("bundle --to argocd --out argo").exits(2).says("--repo");
    project.run("bundle --to argocd --repo https://git.test/fleet --out ../argo").exits(2).says("--path");
    let leaky = project.run("bundle --to argocd --repo https://bot:hunter2@git.test/fleet --out argo");
    leaky.says("warning[secret-in-bundle]").never_says("hunter2");
    project.run("bundle --to argocd --repo https://git.test/fleet --out argo").exits(0);
    let application =
        |name| documents(&project.path(&format!("argo/applications/application-shop-{name}.yaml"))).remove(0);
    let wave = |name| application(name).annotation("argocd.argoproj.io/sync-wave").unwrap().parse::<u8>().unwrap();
    assert!(["base", "guard-early", "guard", "app"].map(wave).is_sorted_by(|one, next| one < next));
    assert_eq!(application("store")["spec"]["source"]["repoURL"], url);
}

#[test]
fn a_bundle_for_flux_changes_a_chart_only_when_its_files_do() {
    let project = Project::offline();
    project.file("bringup.yaml", "version: 1\nname: a\ncomponents: [{name: app, helm: {chart: ./app}}]");
    let bundle = |text: &str| {
        project.chart("app", &[config_map("app").with("data.text", text)]).run("bundle --to flux --out out").exits(0);
        assert!(tree(&project.path("out")).values().all(|bytes| !String::from_utf8_lossy(bytes).contains("Revision")));
        documents(&project.path("out/parts/app/manifests/helmrelease-a-app.yaml")).remove(0)
    };
    let (first, again, edited) = (bundle("a"), bundle("a"), bundle("b"));
    assert!(
        first == again && ["spec.chartRef.name", "spec.postRenderers"].iter().all(|it| first.at(it) != edited.at(it))
    );
    assert!(documents(&project.path("out/root.yaml"))[0].is_true("spec.prune"));
}

#[tokio::test]
async fn a_key_that_a_chart_keeps_by_lookup_is_kept_or_the_bundle_warns() {
    let sandbox = sandbox(Options::default()).await;
    let project = Project::on(&sandbox);
    let secret = r#"{{- $old := lookup "v1" "Secret" .Release.Namespace "key" }}
{apiVersion: v1, kind: Secret, metadata: {name: key}, immutable: true, data: {key: {{ dig "data" "key" (randAlpha 20 | b64enc) $old }} } }"#;
    project.chart("app", &[config_map("app")]).file("app/templates/key.yaml", secret);
    let patch = "{target: ConfigMap, merge: {data: {a: b}}}";
    project.file(
        "bringup.yaml",
        format!(
            "version: 1\nname: a\ncomponents: [{{name: app, namespace: a, helm: {{chart: ./app}}, patches: [{patch}]}}]"
        ),
    );
    let mut keys = Vec::new();
    for _ in 0..2 {
        project.run("bundle --to helm --out out").exits(0).says("is kept from the first install");
        project.shell("sh out/install.sh", &[Tool::Helm, Tool::Kubectl]).exits(0);
        keys.push(sandbox.admin().get("/api/v1/namespaces/a/secrets/key").await.unwrap().unwrap()["data"].clone());
    }
    assert_eq!(keys[0], keys[1]);

    project.run("bundle --to argocd --repo https://git.test/fleet --out argo").exits(0);
    let application = documents(&project.path("argo/applications/application-a-app.yaml")).remove(0);
    assert_eq!(application["spec"]["ignoreDifferences"][0]["jsonPointers"], json!(["/data/key"]));
    project.chart("app", &[config_map("app").with("data.ca", "a{{ randAlpha 9 }}")]);
    project.run("bundle --to flux --out flux").exits(0).says("warning[not-guaranteed]").says("can't be kept");
}

#[test]
fn a_chart_that_tolerates_the_gpu_nodes_already_is_not_frozen() {
    let project = Project::offline();
    project.file(
        "bringup.yaml",
        "version: 1\nscheduling: {gpu: {tolerations: [{key: gpu, operator: Exists, effect: NoSchedule}]}}\n\
         components: [{name: agent, helm: {chart: ./agent}}]",
    );
    let bundle = |effect: &str| {
        let agent =
            app("DaemonSet", "agent").with_pod("tolerations", json!([{"operator": "Exists", "effect": effect}]));
        project.chart("agent", &[agent]).run("bundle --to helm --out out")
    };
    bundle("NoSchedule").exits(0).never_says("chart-frozen");
    bundle("NoExecute").exits(0).says("chart-frozen");
}

#[test]
fn a_bundle_replaces_only_its_own_files_and_says_where_secrets_went() {
    let project = Project::offline();
    project.file("bringup.yaml", "version: 1
vars: {token: {secret: {command: [cat, token.txt]}}}
components: [{name: app, helm: {chart: ./app, values: [{token: '${{ token }}'}]}}, {name: more, manifests: [more.yaml]}]");
    project
        .file("token.txt", "hunter\"2: x")
        .chart("app", &[config_map("app")])
        .manifests("more.yaml", &[config_map("old")]);
    project.run("bundle --to helm --out out --strict").exits(1).says("secret-in-bundle");
    assert!(!project.path("out").exists());
    project.file("out/README.md", "mine").file("out/notes.txt", "mine");
    project.run("bundle --to helm --out out").exits(2).says("foreign-file").says("README.md");
    assert_eq!(tree(&project.path("out")).len(), 2);

    fs::remove_file(project.path("out/README.md")).unwrap();
    project
        .run("bundle --to helm --out out")
        .exits(0)
        .says("`parts/app/values.yaml` holds the value of a secret")
        .never_says("hunter");
    let values = project.path("out/parts/app/values.yaml");
    assert_eq!(values.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    fs::set_permissions(&values, fs::Permissions::from_mode(0o644)).unwrap();
    project.run("bundle --to helm --out out").exits(0);
    assert_eq!(values.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let first = tree(&project.path("out"));
    fs::remove_dir_all(project.path("out/parts")).unwrap();
    project.run("bundle --to helm --out out").exits(0);
    assert_eq!(tree(&project.path("out")), first);

    let old = project.path("out/parts/more/chart/objects/configmap-old.yaml");
    project.manifests("more.yaml", &[object("v1", "ServiceAccount", "new")]);
    fs::write(&old, "edited").unwrap();
    project.run("bundle --to helm --out out").exits(2).says("configmap-old.yaml");
    fs::write(&old, &first[&old]).unwrap();
    project.run("bundle --to helm --out out").exits(0);
    assert!(!old.exists() && project.path("out/notes.txt").exists());
}
