use std::time::Duration;

use bringup_model::{Json, Origin, Provided};
use bringup_stack::{Inputs, LoadError};
use serde_json::json;

use crate::project::{Project, config_map, data, load, names, object, open};

#[test]
fn every_setting_reaches_the_stack() {
    let project = Project::new(
        "
name: training
cluster: {context: prod, uid: abc}
requires: {kubernetes: '>= 1.32', osVersion: 24.10, gpuCount: 8}
readiness: {apiVersion: example.com/v1, kind: Widget, current: status.ok, failed: status.bad}
allow: [{finding: duplicate-key, reason: upstream's, component: a, object: ConfigMap/a}]
remedies: {all: false, one: true}
knowledge: [more.yaml, {b: 2}]
components:
- {name: b, manifests: b.yaml, critical: true, deadline: 30s}
- name: a
  namespace: demo
  manifests: [a.yaml]
  needs: [b, unused]
  provides: [Widget.example.com, example.com/v2/Gadget, Secret/demo/tls]
  owns: ConfigMap/a
  timeout: 1h30m
  deadline: {ConfigMap/a: 2m}
- {name: unused, enabled: false, manifests: absent.yaml}
",
    );
    let stack = project
        .file("a.yaml", config_map("a", ""))
        .file("b.yaml", config_map("b", ""))
        .file("more.yaml", "a: 1")
        .load();

    assert_eq!(stack.name.as_deref(), Some("training"));
    assert_eq!(stack.cluster.unwrap().value.context.as_deref(), Some("prod"));
    assert_eq!(stack.requires.values().map(|it| &it.value).collect::<Vec<_>>(), ["8", ">= 1.32", "24.10"]);
    assert_eq!(stack.readiness[0].value.kind.to_string(), "Widget.example.com");
    assert_eq!(stack.allow[0].value.object.as_ref().unwrap().to_string(), "ConfigMap/a");
    assert_eq!((stack.remedies["all"].value, stack.remedies["one"].value), (false, true));
    assert_eq!(stack.knowledge.iter().map(|it| &it.value).collect::<Vec<_>>(), [&json!({"a": 1}), &json!({"b": 2})]);
    let [b, a] = &stack.components[..] else { panic!("a disabled component is left out") };
    assert_eq!((b.critical[0].value.to_string(), b.deadlines[0].value.1), ("*".to_owned(), Duration::from_secs(30)));
    assert_eq!((a.needs.len(), a.needs[0].span.line(), a.timeout), (1, 14, Some(Duration::from_mins(90))));
    let provided = a.provides.iter().map(|provided| match &provided.value {
        Provided::Kind(kind) => format!("kind {kind}"),
        Provided::Object(pattern) => format!("object {pattern}"),
    });
    assert!(provided.eq(["kind Widget.example.com", "kind Gadget.example.com", "object Secret/demo/tls"]));
    assert_eq!((a.objects[0].component.as_str(), a.objects[0].namespace()), ("a", None));
}

#[test]
fn all_mistakes_are_reported_at_once_and_each_only_once() {
    let project = Project::new(
        "
nmae: x
components:
- name: a
  namespce: demo
  helm: {chrt: c}
- name: b
  manifests: x.yaml
  kustomize: x
  needs: [aa]
  timeout: 30
- name: a
- name: c
  enabled: false
  operator: {package: p, source: s, approval: manual}
- name: D
- manifests: x.yaml
",
    );
    assert_eq!(
        project.errors(),
        [
            "unknown-key bringup.yaml:2: unknown key `nmae` (did you mean `name`?)",
            "unknown-key bringup.yaml:5: unknown key `namespce` (did you mean `namespace`?)",
            "unknown-key bringup.yaml:6: unknown key `chrt` (did you mean `chart`?)",
            "invalid-stack-file bringup.yaml:9 bringup.yaml:8: `manifests` and `kustomize` can't be used together",
            "invalid-stack-file bringup.yaml:10: there is no component `aa` (did you mean `a`?)",
            "invalid-stack-file bringup.yaml:11: `timeout` must be a duration, such as `30s`, `15m` or `1h30m`",
            "invalid-stack-file bringup.yaml:12 bringup.yaml:4: two components are named `a`",
            "invalid-stack-file bringup.yaml:15: `approval` can't be `manual` (did you mean `Manual`?)",
            "invalid-stack-file bringup.yaml:16: `name` must be at most 63 lower-case letters, digits and inner hyphens",
            "invalid-stack-file bringup.yaml:17: `name` is missing here",
        ]
    );
}

#[test]
fn a_file_that_is_no_stack_of_this_version_gets_one_error() {
    for (text, expected) in [
        ("", "`bringup.yaml` is empty"),
        ("- a\n", "must be a map"),
        ("version: 2\nnewKey: 1\n", "`version` must be 1"),
        ("components: []\n", "`version` is missing"),
        ("version: 1\ncomponents: {a: {manifests: x}}\n", "`components` must be a list"),
        ("version: 1\ncomponents: []\nname: a\nname: b\n", "the key `name` has two values"),
        ("version: 1\ncomponents: []\ncluster: {}\n", "`cluster` must give"),
        ("version: 1\ncomponents: [{name: a, namespace: ${{ x }}}]\n", "put `${{ }}` in quotes"),
    ] {
        let error = Project::empty().file("bringup.yaml", text).error();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_missing_file_is_the_inputs_fault_only_if_the_stack_names_it() {
    let project = Project::new("components:\n- {name: a, manifests: a.yaml}\n- {name: b, helm: {chart: ./b}}\n");
    let expected = ["a.yaml", "b"].iter().zip(3..);
    let help = "correct the path, which is relative to the file that names it";
    let expected =
        expected.map(|(name, line)| format!("unreadable-input bringup.yaml:{line}: `{name}` does not exist ({help})"));
    assert_eq!(project.errors(), expected.collect::<Vec<_>>());
    assert!(matches!(open(project.inputs(&["absent.yaml"])), Err(LoadError::CannotRun(_))));
}

#[test]
fn files_as_people_save_them_read_as_clean_ones() {
    let clean = [
        (
            "bringup.yaml",
            "version: 1\nvars: vars.yaml\ncomponents:\n- name: a\n  manifests: [a.yaml, b.yaml.j2]\n".to_owned(),
        ),
        ("vars.yaml", "text: |\n  é\n  two\n".to_owned()),
        ("a.yaml", config_map("a", "text: |\n  é\n  two")),
        ("b.yaml.j2", config_map("b", "text: {{ text }}")),
    ];
    let variants: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("# note\n---\n---\n{text}# note\n---\n").into(),
    ];
    for variant in variants {
        let stack =
            clean.iter().fold(Project::empty(), |project, (name, text)| project.file(name, variant(text))).load();
        assert_eq!([data(&stack, "a"), data(&stack, "b")], [&json!({"text": "é\ntwo\n"}); 2]);
    }
}

#[test]
fn a_stack_file_mixes_with_other_paths_but_not_with_another_or_another_name() {
    let project = Project::new("name: one\ncomponents: [{name: extra, namespace: own, manifests: a.yaml}]")
        .file("other.yaml", "version: 1\ncomponents: []\n")
        .file("a.yaml", config_map("a", ""))
        .file("extra.yaml", config_map("b", ""));
    let stack = load(Inputs { namespace: Some("given".into()), ..project.inputs(&["extra.yaml", ""]) }).unwrap();
    let components: Vec<_> = stack.components.iter().map(|it| (it.name.as_str(), it.namespace.as_deref())).collect();
    assert_eq!(components, [("extra", Some("own")), ("extra-2", Some("given"))]);
    assert_eq!(names(&stack), ["a", "b"]);
    for inputs in [project.inputs(&["", "other.yaml"]), Inputs { name: Some("two".into()), ..project.inputs(&[""]) }] {
        assert!(matches!(open(inputs), Err(LoadError::CannotRun(_))));
    }
}

#[test]
fn an_operator_is_a_subscription() {
    let stack =
        Project::new("components:\n- name: gpu\n  operator: {package: p, channel: 25.10, source: certified}").load();
    let spec = json!({"name": "p", "channel": "25.10", "source": "certified",
        "sourceNamespace": "openshift-marketplace", "installPlanApproval": "Automatic"});
    assert_eq!(object(&stack, "p").at("spec"), &spec);
    assert!(matches!(&object(&stack, "p").origin, Origin::Declared(span) if span.line() == 4));
}

#[test]
fn the_loader_can_move_to_another_thread() {
    let mut loader = Project::new("components: []").open();
    let stack = std::thread::spawn(move || loader.load(&bringup_stack::RenderContext::default())).join().unwrap();
    assert!(stack.unwrap().components.is_empty());
}
