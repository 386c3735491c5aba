//! `plan`, its drawings, and the report of a run.

use std::fs;

use bringup_model::Json;
use bringup_sandbox::{Behaviour, Options};
use serde_json::{Value, json};

use crate::browser::Browser;
use crate::harness::{Project, sandbox, writes};
use crate::objects::{With, config_map, crd, custom, deployment, hook, job, object, service, webhook};

const STACK: &str = "version: 1
name: shop
components:
  - {name: widgets, namespace: shop, manifests: [widgets.yaml]}
  - {name: loner, namespace: loner, manifests: [loner.yaml]}
  - {name: operator, namespace: system, manifests: [operator.yaml]}
";
const MARKUP: &str = r#"<img src=x>"]&amp;"#;

fn shop(project: &Project) {
    let operator = deployment("guard").with_pod("priorityClassName", "system-cluster-critical");
    project.file("bringup.yaml", STACK);
    project.manifests(
        "operator.yaml",
        &[crd("Widget"), operator, service("guard"), webhook("system/guard", &["widgets"])],
    );
    project.manifests("widgets.yaml", &[custom("Widget", "first")]);
    project.manifests("loner.yaml", &[object("rbac.authorization.k8s.io/v1", "ClusterRole", MARKUP)]);
}

#[test]
fn a_plan_for_a_fresh_cluster_has_the_order_its_reasons_and_the_remedies() {
    let project = Project::offline();
    shop(&project);
    let ran = project.run("plan --target gke");
    ran.exits(0).says("create  ResourceQuota system/bringup-critical-pods").says("[critical-pod-without-quota]");
    ran.says("after operator, since Widget shop/first waits for").says("In all: 10 to create");
    assert!(ran.stdout.find("\noperator:") < ran.stdout.find("\nwidgets:"));

    let plan = project.run("plan --target gke -o json").exits(0).json().remove(0);
    let step = |id: &Value| plan.items("steps").iter().find(|step| step["id"] == *id).unwrap();
    let widget = plan.items("steps").iter().find(|step| step["object"]["kind"] == "Widget").unwrap();
    let wait = widget.items("waitsFor").iter().find(|wait| wait["because"] == "kind").unwrap();
    assert_eq!(step(&wait["step"])["object"]["name"], "widgets.example.test");
    assert!(plan.items("criticalPath").iter().any(|id| step(id)["subject"] == "Deployment system/guard"));
    assert_eq!((plan.number("summary.create"), plan.number("summary.remedies")), (Some(10), Some(1)));

    project
        .run("plan --offline --graph")
        .exits(0)
        .says("after operator")
        .says("a custom resource needs the CRD that defines its kind");
    project
        .run("plan --offline --graph mermaid")
        .exits(0)
        .says(r#"n1["operator"]:::critical"#)
        .says(r#"n1 -->|"webhook"| n2"#);
    project.run("plan --offline --graph mermaid --objects").exits(0).says("#60;img src#61;x#62;#34;#93;#38;amp#59;");
    project.run("plan --offline --graph dot --objects").exits(0).says(r#"<img src=x>\"]&amp;amp;""#);
    project.run("plan --offline --graph dot -o json").exits(2);
}

#[test]
fn images_are_found_in_pods_in_operators_settings_and_in_known_kinds() {
    let project = Project::offline();
    let parts = |image, version| json!({"repository": "gpu.test/nv", "image": image, "version": version});
    let policy = object("nvidia.com/v1", "ClusterPolicy", "policy")
        .with("spec.driver", parts("driver", "580"))
        .with("spec.driver.manager", parts("manager", "sha256:00"));
    let operator =
        deployment("operator").with_pod("containers[0].args", json!(["--agent-image=gpu.test/agent:2", "--a=b/c:1"]));
    let nested = custom("Widget", "nested")
        .with("spec.jobs", json!([job("inner")["spec"]]))
        .with("spec.tool", "gpu.test/tool:3");
    project.manifests(
        "in.yaml",
        &[policy, operator, nested, crd("Widget"), hook(job("tester"), "test"), hook(job("cleaner"), "pre-delete")],
    );
    project.file(
        "bringup.yaml",
        "version: 1
name: images
knowledge: [{kinds: {Widget.example.test: {images: [{path: spec.tool}]}}}]
components: [{name: all, manifests: [in.yaml], provides: [ClusterPolicy.nvidia.com]}]",
    );
    let ran = project.run("plan --offline --images");
    let expected = "example.test/cleaner:1 example.test/inner:1 example.test/operator:1 gpu.test/agent:2 \
        gpu.test/nv/driver:580 gpu.test/nv/manager@sha256:00 gpu.test/tool:3";
    assert_eq!(ran.says("adds the nodes' operating system").stdout.lines().collect::<Vec<_>>().join(" "), expected);
    let listed = project.run("plan --offline --images -o json").json().remove(0);
    assert_eq!(listed["images"][5]["usedBy"][0]["field"], "spec.driver.manager");
}

#[test]
fn in_a_browser_boxes_open_into_objects_and_arrows_into_reasons() {
    let project = Project::offline();
    shop(&project);
    project.file("plan.html", &project.run("plan --target gke --graph html").exits(0).stdout);
    let Some(mut browser) = Browser::open(&project.path("plan.html")) else { return };
    assert_eq!(browser.count("script, img, link, [src]"), 0);
    let boxes = browser.frames(".box rect");
    for (position, [left, top, right, bottom]) in boxes.iter().enumerate() {
        assert!(boxes[..position].iter().all(|it| it[2] < *left || it[0] > *right || it[3] < *top || it[1] > *bottom));
    }
    assert_eq!((boxes.len(), browser.count(".box.critical")), (3, 2));
    assert_ne!(browser.style(".box.critical rect", "stroke"), browser.style(".box:not(.critical) rect", "stroke"));

    let reason = "waits for CustomResourceDefinition widgets.example.test: \
                  a custom resource needs the CRD that defines its kind";
    let before = browser.shown_text();
    assert!(!before.contains(reason) && !before.contains(MARKUP), "{before}");
    browser.click(".arrow .head");
    browser.until(|browser| browser.shown_text().contains(reason));
    browser.click(".box:not(.critical) rect");
    browser.until(|browser| browser.shown_text().contains(&format!("ClusterRole {MARKUP}")));
}

#[tokio::test]
async fn a_plan_hides_a_secret_that_was_rotated_dropped_or_transformed_and_a_snapshot_needs_no_inventory() {
    let sandbox = sandbox(Options::default()).await;
    let project = Project::on(&sandbox);
    let settings = config_map("settings").with("data.key", "{{ upper .Values.key }}");
    project.chart(
        "app",
        &[settings, deployment("app").with_pod("containers[0].image", "example.test/app:{{ .Values.tag }}")],
    );
    let stack = |key: &str, tag: u8| {
        let values = format!("{{key: '{key}', tag: {tag}}}");
        let components = format!("[{{name: app, namespace: demo, helm: {{chart: ./app, values: {values}}}}}]");
        project.file(
            "bringup.yaml",
            format!("version: 1\nname: a\nvars: {{key: {{secret: {{env: KEY}}}}}}\ncomponents: {components}"),
        )
    };
    stack("${{ key }}", 1).run("apply --set key=hunter1").exits(0);
    let ran = stack("${{ key }}", 2).run("plan --set key=hunter2");
    ran.exits(0).says("~ data.key: *** -> ***").says("app:1\" -> \"example.test/app:2").never_says("HUNTER");
    stack("plain", 1).run("plan --set key=hunter2").exits(0).says("~ data.key: *** -> \"PLAIN\"");
    project.run("apply --set key=hunter2").exits(0);
    stack("other", 1).run("plan --set key=hunter2").exits(0).says("~ data.key: \"PLAIN\" -> \"OTHER\"");

    project.run("snapshot cluster.json").exits(0);
    let ran = stack("plain", 2).run("plan --snapshot cluster.json --set key=hunter2");
    ran.exits(0).says("example.test/app:2").says("only part of this object").never_says("data.key");
}

#[tokio::test]
async fn a_live_plan_shows_changed_fields_without_secrets_and_a_run_leaves_its_report() {
    let images = [("example.test/gone:1".to_owned(), Behaviour::NotFound)];
    let sandbox = sandbox(Options { images: images.into(), ..Options::default() }).await;
    let project = Project::on(&sandbox);
    let version = |password: &str, app: Value, extra: &str| {
        project.file("token.txt", format!("token-{password}"));
        project.file(
            "settings.yaml.j2",
            bringup_model::yaml::emit(&config_map("settings").with("data.token", "{{ token }}")),
        );
        let secret = object("v1", "Secret", "login").with("stringData.password", password);
        project.manifests("app.yaml", &[secret, app, config_map("steady"), config_map(extra)]);
    };
    project.file(
        "bringup.yaml",
        "version: 1
name: live
vars: {token: {secret: {command: [cat, token.txt]}}}
components: [{name: app, namespace: demo, manifests: [app.yaml, settings.yaml.j2]}]",
    );
    version("hunter1", deployment("app").with("metadata.labels.old", "yes"), "leaving");
    project.run("apply --report missing/run.html").exits(2).says("cannot-write");
    project.run("plan").exits(0).says("In all: 6 to create");
    assert!(writes(&sandbox).is_empty());
    project.run("apply --report run.html").exits(0);
    let page = fs::read_to_string(project.path("run.html")).unwrap();
    assert!(page.contains("Timeline") && page.contains("6 created") && !page.contains("not started"), "{page}");
    project.run("plan").exits(0).says("In all: 6 unchanged");

    version("hunter2", deployment("app").with_pod("containers[0].image", "example.test/gone:1"), "coming");
    let ran = project.run("plan");
    ran.exits(0).says(r#"containers[name=main].image: "example.test/app:1" -> "example.test/gone:1""#);
    ran.says("~ data.password: *** -> ***").says("~ data.token: *** -> ***").never_says("steady");
    ran.says("create  ConfigMap demo/coming").says("prune   ConfigMap demo/leaving");
    for form in ["", "-o json", "--graph html"] {
        project.run(&format!("plan {form}")).exits(0).says("data.password").never_says("hunter").never_says("aHVudGVy");
    }

    project.run("apply --report run.html --timeout 3s --yes").exits(1);
    let Some(mut browser) = Browser::open(&project.path("run.html")) else { return };
    let shown = browser.shown_text();
    assert!(shown.contains("Failed after") && shown.contains("Errors") && !shown.contains("hunter"), "{shown}");
    let [left, _, right, _] = browser.frames("summary .track .failed")[0];
    assert!(right - left > 10.0);
}
