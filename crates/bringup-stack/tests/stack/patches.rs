use bringup_model::{Json, Stack};
use serde_json::{Value, json};

use crate::project::{Project, names, object};

const OBJECTS: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {old: x, kept: x}}
spec:
  template:
    spec:
      containers:
      - {name: main, image: 'nginx:1', args: [a], env: [{name: A, value: a}, {name: B, value: b}]}
      - {name: proxy, image: proxy}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: widget}
spec: {parts: [{name: a}], old: 1}
---
{apiVersion: v1, kind: Service, metadata: {name: extra}}
";

fn patched(patches: &str) -> Project {
    Project::new(&format!("components:\n- name: a\n  namespace: demo\n  manifests: a.yaml\n  patches:\n{patches}"))
        .file("a.yaml", OBJECTS)
}

#[test]
fn patches_merge_by_key_edit_by_path_and_remove() {
    let project = patched(
        "  - target: Deployment/demo/web
    merge:
      metadata: {labels: {old: null}}
      spec:
        template:
          spec:
            containers:
            - {name: main, image: 'nginx:2', args: [b], env: [{name: B, value: new}, {name: C, value: c}]}
            - {name: proxy, $patch: delete}
  - {target: Widget, merge: {spec: {parts: [{name: b}], old: null}}}
  - {target: Widget, json: [{op: add, path: /spec/parts/-, value: c}, {op: replace, path: /metadata/name, value: renamed}]}
  - {target: ['*/extra'], remove: true}
",
    );
    let stack = project.load();
    assert_eq!(names(&stack), ["web", "renamed"]);
    let web = object(&stack, "web");
    let env = json!([{"name": "A", "value": "a"}, {"name": "B", "value": "new"}, {"name": "C", "value": "c"}]);
    assert_eq!(
        web.at("spec.template.spec.containers"),
        &json!([{"name": "main", "image": "nginx:2", "args": ["b"], "env": env}])
    );
    assert_eq!(web.at("metadata.labels"), &json!({"kept": "x"}));
    assert_eq!(project.places(web, "spec.template.spec.containers[0].image"), "a.yaml:9 bringup.yaml:14");
    let widget = object(&stack, "renamed");
    assert_eq!((widget.at("spec"), widget.key.name.as_str()), (&json!({"parts": [{"name": "b"}, "c"]}), "renamed"));
}

#[test]
fn a_patch_that_would_do_nothing_or_harm_is_an_error() {
    for (patch, expected) in [
        (
            "target: Deployment/wbe, remove: true",
            "unmatched-patch bringup.yaml:7: `Deployment/wbe` matches no object of this component (did you mean `Deployment/web`?)",
        ),
        ("target: Deployment/other/web, remove: true", "unmatched-patch"),
        (
            "target: Deployment, merge: {spec: {template: {spec: {containers: [{image: x}]}}}}",
            "an item of a list has no `name`",
        ),
        ("target: Widget, merge: {spec: {$patch: replace}}", "works only on built-in kinds"),
        (
            "target: Widget, json: {op: remove, path: /spec/absent}",
            "patch-failed bringup.yaml:7: the patch doesn't fit Widget widget",
        ),
        ("target: Widget, json: {op: add, path: spec}", "not a JSON patch operation"),
        ("target: Widget, merge: {metadata: null}", "it leaves no"),
        ("target: Widget", "one of `merge`, `json`, `remove` is missing"),
    ] {
        let error = patched(&format!("  - {{{patch}}}")).error();
        assert!(error.contains(expected), "{patch}: {error}");
    }
}

fn scheduled(more: &str) -> Stack {
    let workload = |kind: &str, name: &str, pod: Value| json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": {"template": {"spec": pod}}});
    let operator = json!({"image": "nvcr.io/nvidia/operator:1", "args": ["--taint=nvidia.com/gpu:NoSchedule", "--helper-image=quay.io/x/helper:1"],
        "env": [{"name": "VALIDATOR_IMAGE", "value": "nvcr.io/nvidia/validator:1"}, {"name": "IMAGE_POLICY", "value": "Always"}]});
    let objects = [
        workload(
            "Deployment",
            "operator",
            json!({"nodeSelector": {"kubernetes.io/os": "linux"}, "containers": [operator]}),
        ),
        workload("Deployment", "pinned", json!({"nodeSelector": {"disk": "ssd"}})),
        workload("Deployment", "server", json!({"containers": [{"resources": {"limits": {"nvidia.com/gpu": 1}}}]})),
        workload("DaemonSet", "agent", json!({"tolerations": [{"key": "gpu"}]})),
        workload("DaemonSet", "plugin", json!({"nodeSelector": {"nvidia.com/gpu.present": "true"}})),
        json!({"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": {"name": "policy"}, "spec": {"driver": {"repository": "nvcr.io/nvidia"}}}),
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "widget"}, "spec": {"pod": {}}}),
    ];
    Project::new(&format!(
        "
components: [{{name: a, manifests: a.json}}]
scheduling:
  system: {{nodeSelector: {{pool: system}}, tolerations: [{{key: system}}]}}
  gpu: {{nodeSelector: {{pool: gpu}}, tolerations: [{{key: gpu}}]}}
  imageMirror: mirror.example/all
  {more}"
    ))
    .file("a.json", json!({"kind": "List", "items": objects}).to_string())
    .load()
}

fn placement(pod: &Value) -> (&str, Vec<&str>) {
    (
        pod.text_or_empty("nodeSelector.pool"),
        pod.items("tolerations").iter().map(|it| it.text_or_empty("key")).collect(),
    )
}

#[test]
fn each_pod_goes_to_its_pool() {
    let stack = scheduled("kinds: {kind: Widget.example.com, pods: spec.pod}");
    let of = |name| placement(object(&stack, name).at("spec.template.spec"));
    assert_eq!(of("operator"), ("system", vec!["system"]));
    assert_eq!(of("pinned"), ("", vec!["system"]));
    assert_eq!(of("server"), ("gpu", vec!["gpu"]));
    assert_eq!(of("agent"), ("", vec!["gpu", "system"]));
    assert_eq!(of("plugin"), ("gpu", vec!["gpu"]));
    assert_eq!(placement(object(&stack, "policy").at("spec.daemonsets")), ("", vec!["nvidia.com/gpu", "gpu"]));
    assert_eq!(placement(object(&stack, "widget").at("spec.pod")), ("system", vec!["system"]));

    let stack = scheduled("components: {a: unchanged}");
    assert_eq!(placement(object(&stack, "server").at("spec.template.spec")), ("", vec![]));
    assert!(!object(&stack, "policy").has("spec.daemonsets"));
}

#[test]
fn the_mirror_reaches_the_images_that_operators_are_told_of() {
    let stack = scheduled("");
    let expected = json!([{"image": "mirror.example/all/nvidia/operator:1",
        "args": ["--taint=nvidia.com/gpu:NoSchedule", "--helper-image=mirror.example/all/x/helper:1"],
        "env": [{"name": "VALIDATOR_IMAGE", "value": "mirror.example/all/nvidia/validator:1"}, {"name": "IMAGE_POLICY", "value": "Always"}]}]);
    assert_eq!(object(&stack, "operator").at("spec.template.spec.containers"), &expected);
    assert_eq!(object(&stack, "policy").at("spec.driver.repository"), "mirror.example/all/nvidia");
}

#[test]
fn a_kind_is_described_under_knowledge_or_under_scheduling_with_either_spelling_of_a_path() {
    let spec = json!({"groups": [{"pod": {}}], "helpers": [{"image": "quay.io/x/helper:1"}]});
    let widget =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "widget"}, "spec": spec});
    for star in [".*", "[*]"] {
        let fields = format!(
            "pods: ['spec.groups{star}.pod'], nodes: gpu, nodeSelector: spec.own.nodeSelector, \
             tolerations: spec.own.tolerations, implied: [{{key: implied}}]"
        );
        let image = format!("'spec.helpers{star}.image'");
        for description in [
            format!("  kinds: [{{kind: Widget.example.com, {fields}, images: [{image}]}}]"),
            format!(
                "knowledge: [{{kinds: {{Widget.example.com: {{scheduling: {{{fields}}}, images: [{{path: {image}}}]}}}}}}]"
            ),
        ] {
            let pool = "{nodeSelector: {pool: gpu}, tolerations: [{key: gpu}]}";
            let text = format!(
                "components: [{{name: a, manifests: a.json}}]\nscheduling:\n  gpu: {pool}\n  imageMirror: m.example\n{description}"
            );
            let stack = Project::new(&text).file("a.json", widget.to_string()).load();
            let spec = object(&stack, "widget").at("spec");
            assert_eq!(placement(&spec["groups"][0]["pod"]), ("gpu", vec!["gpu"]), "{description}");
            assert_eq!(placement(&spec["own"]), ("gpu", vec!["implied", "gpu"]), "{description}");
            assert_eq!(spec["helpers"][0]["image"], "m.example/x/helper:1", "{description}");
        }
    }
}

#[test]
fn an_entry_under_scheduling_replaces_the_built_in_one() {
    let stack = scheduled("kinds: {kind: ClusterPolicy.nvidia.com}");
    assert_eq!(*object(&stack, "policy").at("spec"), json!({"driver": {"repository": "nvcr.io/nvidia"}}));
}
