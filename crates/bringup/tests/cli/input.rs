//! Input as it comes: pasted from a page, misspelt, or far too costly.

use serde_json::json;

use crate::harness::{Project, Ran};
use crate::objects::{With, config_map};
use crate::second_day::quick_sandbox;

#[test]
fn an_invisible_character_is_named_where_it_stands() {
    let project = Project::offline();
    let check = |text: &str| project.file("a.yaml", text).run("check --offline -f a.yaml");
    check("apiVersion:\u{a0}v1\nkind: ConfigMap\n").exits(1).says("a no-break space (U+00A0)").says("a.yaml:1:12");
    check("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata\u{200b}: {}\n")
        .exits(1)
        .says("line 4 has a zero-width space");
}

#[test]
fn a_playbook_that_does_not_parse_gets_its_own_error() {
    let project = Project::offline();
    project.file("site.yml", "```yaml\n- hosts: all\n```\n").run("check -f site.yml -i a,").exits(1).says("site.yml:1");
    project.manifests("map.yaml", &[config_map("a")]).run("check -f map.yaml -i a,").exits(2).says("need a playbook");
}

#[test]
fn a_misspelt_value_is_found_whatever_it_is_set_to() {
    let project = Project::offline();
    let template = config_map("a")
        .with("data", json!({"enable": "false", "all": "{{ .Values.driver.enabled }} {{ .Values.gds.enabled }}"}));
    project.chart("app", &[template.with("immutable", false).with("metadata.labels.enable", "false")]);
    project.file("app/values.yaml", "driver: {enabled: true, tolerations: [a]}\ngds: {enabled: false, version: a}\n");
    let check = |values: &str| {
        let stack = format!("version: 1\ncomponents: [{{name: app, helm: {{chart: app, values: {values}}}}}]");
        project.file("bringup.yaml", stack).run("check --offline --strict")
    };
    for (values, meant) in [
        ("{driver: {enable: 'false'}}", "enabled"),
        ("{gds: {enable: true}}", "enabled"),
        ("{gds: {verison: b}}", "version"),
        ("{driver: {toleration: []}}", "tolerations"),
    ] {
        check(values).exits(1).says("ignored-value").says(&format!("did you mean `{meant}`?"));
    }
    check("{gds: {extraArgs: [a]}, driver: {annotations: {}}}").exits(0);
}

#[test]
fn what_would_cost_too_much_is_not_evaluated() {
    let project = Project::offline();
    let branches = "{% elif false %}\n".repeat(5000);
    project
        .file("a.yaml.j2", format!("{{% if false %}}\n{branches}{{% endif %}}"))
        .run("check --offline -f a.yaml.j2")
        .exits(1)
        .says("`elif`s");

    let nested = format!("{}false{}", "[0,1,2,3,4,5,6,7,8,9].exists(x, ".repeat(10), ")".repeat(10));
    let doubled = format!("['a']{}.size() == 0", ".map(s, s + s)".repeat(40));
    let rules = [
        ("self.l.size() == 0", 1),
        (&nested, 0),
        (&doubled, 0),
        ("lists.range(4000000000).size() == 0", 0),
        ("self.l.map(x, x).size() == 0", 0),
    ];
    for (rule, code) in rules {
        let spec = json!({"type": "object", "properties": {"l": {"type": "array", "items": {"type": "integer"}}}, "x-kubernetes-validations": [{"rule": rule}]});
        let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}});
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "ws.example.test"},
            "spec": {"group": "example.test", "scope": "Cluster", "names": {"kind": "W", "plural": "ws"}, "versions": [version]},
        });
        let object = json!({"apiVersion": "example.test/v1", "kind": "W", "metadata": {"name": "a"}, "spec": {"l": vec![1; 5000]}});
        project.manifests("a.yaml", &[crd, object]).run("check --offline -f a.yaml").exits(code);
    }
}

#[tokio::test]
async fn a_proxy_is_used_where_kubectl_would_use_it() {
    let sandbox = quick_sandbox().await;
    let project = Project::on(&sandbox);
    let mut command = project.manifests("a.yaml", &[config_map("default/a")]).command("check -f a.yaml");
    Ran::from(command.env("HTTPS_PROXY", "127.0.0.1:1").env("NO_PROXY", "a.test,").output().unwrap()).exits(0);

    let mut config: serde_json::Value = serde_json::from_slice(&std::fs::read(sandbox.kubeconfig()).unwrap()).unwrap();
    config["clusters"][0]["cluster"]["proxy-url"] = json!("http://user:hunter2@127.0.0.1:1");
    let ran = project.file("config", config.to_string()).run("check -f a.yaml --kubeconfig config");
    ran.exits(2).says("through the proxy 127.0.0.1:1").never_says("hunter2");
}
