use std::os::unix::fs::symlink;

use bringup_model::{HookEvent, Json};
use bringup_stack::Inputs;

use crate::project::{Project, config_map, data, load, names, object};

#[test]
fn a_folder_is_read_in_order_and_each_file_once() {
    let project = Project::empty()
        .file("My App/b.yml", config_map("b", "") + "---\n" + &config_map("c", ""))
        .file("My App/a.json", r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}"#)
        .file("My App/deep/d.yaml.j2", config_map("d", "size: {{ size + 1 }}"))
        .file("My App/README.md", "no manifest")
        .file("My App/.github/ci.yaml", "on: push");
    symlink(project.path("My App"), project.path("My App/deep/circle")).unwrap();
    let stack = load(Inputs { set: vec!["size=2".into()], ..project.inputs(&["My App", "My App/b.yml"]) }).unwrap();
    assert_eq!(names(&stack), ["a", "b", "c", "d"]);
    assert_eq!((stack.components.len(), stack.components[0].name.as_str()), (1, "my-app"));
    assert_eq!(data(&stack, "d")["size"], 3);
    assert_eq!(project.places(object(&stack, "c"), "kind"), "My App/b.yml:8");
}

#[test]
fn input_without_objects_is_refused_since_it_would_prune_everything() {
    let project = Project::empty().file("empty.yaml", "# nothing\n").file("notes/a.txt", "").file("empty.j2", "\n");
    for path in ["empty.yaml", "notes", "empty.j2"] {
        assert_eq!(load(project.inputs(&[path])).unwrap_err().findings()[0].rule.name, "unreadable-input");
    }
}

#[test]
fn each_broken_file_is_named() {
    let project =
        Project::new("components: [{name: a, manifests: m}]").file("m/a.yaml", "a: [\n").file("m/b.yaml", "b: 1\n");
    let errors = project.errors();
    assert!(
        errors[0].starts_with("invalid-yaml m/a.yaml:") && errors[1].starts_with("invalid-object m/b.yaml:1"),
        "{errors:?}"
    );
    assert!(project.chart("m/chart", "").error().contains("`m/chart` is a chart, not plain manifests"));
}

#[test]
fn hooks_in_plain_manifests_keep_their_events() {
    let hook = |name, events| {
        format!(
            "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: {name}, annotations: {{helm.sh/hook: '{events}'}}}}}}\n"
        )
    };
    let project = Project::empty().file("out.yaml", hook("a", "pre-delete,test") + &hook("b", "crd-install"));
    let stack = load(project.inputs(&["out.yaml"])).unwrap();
    assert_eq!(object(&stack, "a").hook().unwrap().events, [HookEvent::PreDelete, HookEvent::Test]);
    assert_eq!(object(&stack, "b").hook().unwrap().events, []);
    assert!(project.tell(&stack.findings)[0].starts_with("unknown-hook-event out.yaml:4"));
}

#[test]
fn a_kustomization_is_built_by_kustomize() {
    let project = Project::new("components:\n- {name: a, kustomize: prod}")
        .file("base/kustomization.yaml", "resources: [a.yaml]")
        .file("base/a.yaml", config_map("a", "x: y1"))
        .file("prod/kustomization.yaml", "resources: [../base]\nnamePrefix: prod-\nnamespace: prod");
    assert_eq!(object(&project.load(), "prod-a").namespace(), Some("prod"));
    assert_eq!(names(&load(project.inputs(&["base/kustomization.yaml"])).unwrap()), ["a"]);
    let error = project.file("base/kustomization.yaml", "resources: [absent.yaml]").error();
    assert!(error.starts_with("render-failed bringup.yaml:3") && error.contains("absent.yaml"), "{error}");
}

#[test]
fn each_kind_of_source_names_its_empty_inputs() {
    let components = "
components:
- {name: files, manifests: m}
- {name: overlay, kustomize: overlay}
- {name: chart, helm: {chart: ./some, values: [values.yaml]}}
- {name: nothing, helm: {chart: ./none}}";
    let stack = Project::new(components)
        .file("m/a.yaml", config_map("a", ""))
        .file("m/comment.yaml", "# generated\n---\n")
        .file("m/off.yaml.j2", "{% if false %}a: 1{% endif %}")
        .file("m/old/README.md", "")
        .file("overlay/kustomization.yaml", "resources: [../base]")
        .file("base/kustomization.yaml", "resources: [b.yaml, cut.yaml]")
        .file("base/b.yaml", config_map("b", ""))
        .file("base/cut.yaml", "")
        .chart("some", &config_map("c", ""))
        .file("some/templates/cut.yaml", "")
        .file("some/templates/off.yaml", "{{ if false }}a: 1{{ end }}")
        .file("values.yaml", "")
        .chart("none", "{{ if false }}a: 1{{ end }}")
        .load();
    let empty = stack.components.iter().flat_map(|component| &component.empty_inputs);
    let names: Vec<_> = empty.filter_map(|input| input.rsplit('/').next()).collect();
    assert_eq!(names, ["comment.yaml", "off.yaml.j2", "old", "cut.yaml", "values.yaml", "cut.yaml", "none (rendered)"]);
}
