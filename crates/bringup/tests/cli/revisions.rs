//! What a chart is told of its release's history, and what a retried install leaves alone.

use bringup_model::Json;
use bringup_plan::release;
use bringup_sandbox::{Behaviour, Options, Sandbox};
use bringup_tools::Tool;
use serde_json::{Value, json};

use crate::harness::{Project, sandbox};
use crate::objects::{With, config_map, deployment, hook, job, object};
use crate::second_day::{assert_writes_nothing, find, path_of, quick, quick_sandbox, stack, uid};

const TOLD: &str = "{{ .Release.Revision }} {{ .Release.IsInstall }} {{ .Release.IsUpgrade }}";

#[tokio::test]
async fn a_chart_sees_its_real_revision_and_stays_unchanged() {
    let sandbox = quick_sandbox().await;
    every_template_is_told(&sandbox, "plain", "").await;
    every_template_is_told(&sandbox, "looking", "{{ $_ := lookup `v1` `Secret` `a` `b` }}").await;
    helm_reads_any_metadata_and_keeps_its_labels(&sandbox).await;
}

async fn every_template_is_told(sandbox: &Sandbox, name: &str, prefix: &str) {
    let project = Project::on(sandbox);
    let write = |round: &str| {
        let own = config_map("own")
            .with("data", json!({"told": format!("{prefix}{{{{ tpl .Values.text . }}}}"), "round": round}));
        let test = hook(job("test-{{ randAlpha 5 | lower }}"), "test");
        stack(&project, name, &[("chart", &[own, test])]).file("chart/values.yaml", format!("text: '{TOLD}'"))
    };
    project.chart("chart/charts/inner", &[config_map("inner").with("data.told", TOLD)]);
    project.file("chart/charts/inner/Chart.yaml", "{apiVersion: v2, name: inner, version: 1.0.0}");
    let is_told = async |expected: &str| {
        assert_writes_nothing(sandbox, || project.run("apply").exits(0).code);
        for object in ["own", "inner"] {
            assert_eq!(
                find(sandbox, &config_map(&format!("{name}/{object}"))).await.unwrap().at("data.told"),
                expected
            );
        }
    };
    write("a").run("apply").exits(0);
    is_told("1 true false").await;
    write("b").run("apply").exits(0);
    is_told("2 false true").await;
    write("c").tool(Tool::Helm, &format!("upgrade chart ./chart -n {name}")).exits(0);
    is_told("3 false true").await;
    write("b").tool(Tool::Helm, &format!("rollback chart 2 -n {name}")).exits(0);
    is_told("2 false true").await;
    write("d").run("apply").exits(0);
    is_told("5 false true").await;
}

async fn helm_reads_any_metadata_and_keeps_its_labels(sandbox: &Sandbox) {
    let project = Project::on(sandbox);
    let metadata = "apiVersion: v2\nname: chart\nversion: 1.0.0\nappVersion: 2\ndeprecated: false\ndescription: yes\n\
        keywords: [1, true]\nmaintainers: [{name: 7}]\nannotations: {deprecated: false, b: 1.5}\n\
        dependencies: [{name: inner, version: 1, enabled: true, tags: [3]}]\n";
    let write = |round: &str| {
        stack(&project, "typed", &[("chart", &[config_map("a").with("data.round", round)])])
            .file("chart/Chart.yaml", metadata)
    };
    project.file("chart/charts/inner/Chart.yaml", "{apiVersion: v2, name: inner, version: 1.0.0}");
    write("a").tool(Tool::Helm, "install chart ./chart -n typed --create-namespace --labels team=gpu").exits(0);
    write("b").run("apply").exits(0);
    project.tool(Tool::Helm, "list -n typed --selector team=gpu -o json").exits(0).says(r#""revision":"2""#);

    let stored = object("v1", "Secret", "typed/sh.helm.release.v1.chart.v2");
    let record =
        release::decode(&find(sandbox, &stored).await.unwrap()).unwrap().with("chart.metadata.annotations.b", false);
    let as_before = json!({"data": release::secret_of(&record)["data"]});
    sandbox.admin().patch(&path_of(sandbox, &stored).await, &as_before).await.unwrap();
    project.tool(Tool::Helm, "get metadata chart -n typed --revision 2").exits(1);
    project.run("apply").exits(0);
    project.tool(Tool::Helm, "status chart -n typed").exits(0).says("REVISION: 2");
    assert_writes_nothing(sandbox, || project.run("apply").exits(0).code);
}

#[tokio::test]
async fn a_retried_install_keeps_its_keys_and_does_the_rest() {
    let images = [("example.test/broken:1".to_owned(), Behaviour::Crashes { times: None })];
    let sandbox = sandbox(Options { images: images.into(), ..quick() }).await;
    for (name, component, event) in [
        ("helms", "chart", "post-install"),
        ("early", "chart", "pre-install"),
        ("killed", "chart", "post-install"),
        ("files", "plain", "post-install"),
    ] {
        let project = Project::on(&sandbox);
        let write = |attempt: &str, image: &str| {
            let key = if component == "chart" { "{{ randAlphaNum 12 }}" } else { attempt };
            let objects = [
                hook(object("v1", "Secret", "key").with("stringData.key", key), "pre-install"),
                hook(config_map("input").with("data.attempt", attempt), "pre-install"),
                hook(job("generate"), "pre-install"),
                hook(job("last").with_pod("containers[0].image", format!("example.test/{image}:1")), event),
                deployment("web"),
            ];
            stack(&project, name, &[(component, &objects)])
        };
        let live = async |kind: &str, own: &str| find(&sandbox, &object("v1", kind, &format!("{name}/{own}"))).await;
        let key = async || live("Secret", "key").await.map(|it: Value| it["data"].clone());
        if name == "helms" {
            write("first", "broken").tool(Tool::Helm, "install chart ./chart -n helms --create-namespace").exits(1);
        } else {
            write("first", "broken").run("apply").exits(1);
        }
        if name == "killed" {
            let record = object("v1", "Secret", "killed/sh.helm.release.v1.chart.v1");
            sandbox.admin().delete(&path_of(&sandbox, &record).await).await.unwrap();
        }
        let generate = job(&format!("{name}/generate"));
        let (first_key, first_run) = (key().await, uid(&sandbox, &generate).await);
        // Pre-install hooks go by name, so a failure of `last` comes after the key is made.
        assert!(first_key.is_some() && first_run.is_some());

        let ran = write("second", "fine").run("apply");
        assert_eq!(ran.exits(0).text().contains("hook-not-run-again"), component == "plain", "{}", ran.text());
        assert_eq!(key().await, first_key, "{name}");
        assert_eq!(live("ConfigMap", "input").await.unwrap().at("data.attempt"), "second");
        assert_eq!(uid(&sandbox, &generate).await == first_run, event == "post-install", "{name}");
        assert!(find(&sandbox, &job(&format!("{name}/last"))).await.unwrap().holds("Complete"));
        assert_writes_nothing(&sandbox, || project.run("apply").exits(0).code);

        project.run("delete --yes").exits(0);
        assert_eq!((key().await, uid(&sandbox, &generate).await), (first_key, None), "{name}");
    }
}
