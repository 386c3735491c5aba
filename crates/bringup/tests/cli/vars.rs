use std::fs::File;

use serde_json::json;

use crate::harness::{Project, Ran};

const STACK: &str = "version: 1
vars: {zone: east, token: {secret: {command: [cat, token.txt]}}, url: 'https://u:${{ token }}@${{ zone }}'}
environments: {prod: {vars: {zone: west}}}
components: [{name: site, manifests: site.yaml.j2, vars: {gpus: 8}}]
";

fn project() -> Project {
    let project = Project::offline();
    project.file("bringup.yaml", STACK).file("token.txt", "hunter2\n");
    project.file("site.yaml.j2", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: site}\ndata:\n  url: {{ url }}\n");
    project
}

#[test]
fn each_value_is_shown_with_what_it_overrides_and_without_secrets() {
    let project = project();
    let table = r#"NAME       VALUE                  FROM
token      "***"                  bringup.yaml:2 (stack)
url        "https://u:***@north"  bringup.yaml:2 (stack)
zone       "north"                --set, over bringup.yaml:2 (stack)
site.gpus  8                      bringup.yaml:4 (component)
"#;
    assert_eq!(project.run("vars --set zone=north").exits(0).stdout, table);
    let history = "zone = \"west\"\n  from bringup.yaml:3 (environment prod): \"west\"\n  over bringup.yaml:2 (stack): \"east\"\n";
    assert_eq!(project.run("vars zone --env prod").exits(0).stdout, history);
    let from = json!({"layer": "component", "environment": null, "file": "bringup.yaml", "line": 4, "written": 8});
    let gpus = json!({"name": "site.gpus", "value": 8, "known": true, "secret": false, "from": from, "overrides": []});
    assert_eq!(project.run("vars gpus -o json").exits(0).json(), [json!({"variables": [gpus]})]);
    project.run("vars -o json --set token=stand-in").exits(0).never_says("stand-in");
    project.run("vars gpu").exits(2).says("did you mean `gpus`?");
}

#[test]
fn a_stack_file_or_manifests_may_come_from_standard_input() {
    let project = project();
    let piped = |name: &str| {
        let input = File::open(project.path(name)).unwrap();
        Ran::from(project.command("render --offline -f -").stdin(input).output().unwrap())
    };
    let rendered = piped("bringup.yaml");
    rendered.exits(0).says("url: https://u:hunter2@east");
    project.file("rendered.yaml", &rendered.stdout);
    piped("rendered.yaml").exits(0).says("# Component: stdin");
    project.run("render --offline -f -").exits(1).says("there are no objects in `stdin`");
}
