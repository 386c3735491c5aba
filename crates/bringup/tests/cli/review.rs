//! A plan as a pull request shows it.

use serde_json::{Value, json};

use crate::harness::Project;
use crate::objects::{With, config_map, crd, deployment};
use crate::repository::serve;
use crate::second_day::{quick_sandbox, stack};

fn write_version(project: &Project, version: &str, fields: std::ops::Range<usize>) {
    let labelled = |object: Value| object.with("metadata.labels[helm.sh/chart]", format!("chart-{version}"));
    let properties: Value =
        fields.map(|it| (format!("field{it}"), json!({"type": "string", "description": version}))).collect();
    let schema = json!({"type": "object", "properties": properties});
    let mut objects = vec![
        labelled(deployment("web").with_pod("containers[0].image", format!("example.test/web:{version}"))),
        crd("Widget").with("spec.versions[0].schema.openAPIV3Schema", schema),
        config_map(&format!("of-{version}")),
    ];
    objects.extend((0..30).map(|number| labelled(config_map(&format!("same-{number}")))));
    objects.extend(
        (0..30).map(|number| {
            config_map(&format!("board-{number}")).with("data.a", format!("{version} ```\n").repeat(200))
        }),
    );
    stack(project, "review", &[("chart", &objects)]);
    project.file("chart/Chart.yaml", format!("apiVersion: v2\nname: chart\nversion: {version}\n"));
}

#[tokio::test]
async fn an_upgrade_is_short_and_starts_with_what_matters() {
    let sandbox = quick_sandbox().await;
    let project = Project::on(&sandbox);
    write_version(&project, "1.0.0", 0..300);
    project.run("plan --exit-code").exits(3);
    project.run("apply").exits(0);
    project.run("plan --exit-code").exits(0);
    assert_eq!(project.run("plan -o json").json()[0]["hasChanges"], false);

    write_version(&project, "2.0.0", 1..400);
    let plan = project.run("plan --exit-code");
    plan.exits(3)
        .says("only the version labels of 30 objects")
        .says("ConfigMap (30)")
        .says("`--full`")
        .never_says("field2");
    let lines: Vec<_> = plan.stdout.lines().collect();
    let expected = [
        "Destroys:",
        "  change  CustomResourceDefinition widgets.example.test loses `field0` of `v1`",
        "  prune   ConfigMap review/of-1.0.0",
        "",
        "Charts:",
        "  chart: 1.0.0 -> 2.0.0",
        "",
        "Images:",
        "  example.test/web: 1.0.0 -> 2.0.0",
    ];
    assert!(lines.len() < 40 && lines[3..12] == expected, "{}", plan.stdout);
    project.run("plan --full").exits(0).says("field399").says("same-29");

    let comment = project.run("plan -o markdown --full");
    comment.exits(0).says("**Destroys**").says("warning[crd-loses-data]").says("````text").says("more lines");
    assert!(comment.stdout.chars().count() < 65_536 && comment.stdout.starts_with("### bringup: "));
    let document = project.run("plan -o json").json().remove(0);
    assert_eq!(document["components"][0]["chart"], json!({"name": "chart", "before": "1.0.0", "after": "2.0.0"}));
    assert_eq!(document["images"], json!([{"before": "example.test/web:1.0.0", "after": "example.test/web:2.0.0"}]));
    project
        .file("bringup.yaml", "version: 1\ncomponents: 5")
        .run("plan -o markdown --exit-code")
        .exits(1)
        .says("### bringup: 1 error");
}

#[test]
fn an_annotation_lands_on_the_value_or_else_on_the_component() {
    let project = Project::offline();
    let faulty = [
        deployment("one").with("spec.replicas", "{{ .Values.replicas }}"),
        deployment("two").with("spec.colour", "red"),
    ];
    let url = serve(
        project.chart("source", &faulty).file("source/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0"),
        "source",
    );
    project.file("values.yaml", "# ours\nreplicas: many\n");
    project.file(
        "bringup.yaml",
        format!("version: 1\ncomponents:\n- name: a\n  helm: {{chart: app, repo: '{url}', values: values.yaml}}"),
    );
    let ran = project.run("check --offline -o github");
    ran.exits(1).says("title=wrong-type,file=values.yaml,line=2").says("title=unknown-field,file=bringup.yaml,line=3");
    ran.says("it is at app/templates/all.yaml:");
}
