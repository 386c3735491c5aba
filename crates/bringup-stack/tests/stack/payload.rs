use bringup_model::{Json, Role};
use serde_json::{Value, json};

use crate::project::{Project, config_map, data, load, names, object};

const PROFILE: &str = "include.release.openshift.io/self-managed-high-availability";

fn manifest(name: &str, kind: &str, mut annotations: Value) -> String {
    let version = match kind {
        "CustomResourceDefinition" => "apiextensions.k8s.io/v1",
        "ClusterOperator" => "config.openshift.io/v1",
        _ => "v1",
    };
    annotations.as_object_mut().unwrap().entry(PROFILE).or_insert("true".into());
    format!(
        "---\n{}\n",
        json!({"apiVersion": version, "kind": kind, "metadata": {"name": name, "annotations": annotations}})
    )
}

fn payload(options: &str) -> Project {
    let release = |key: &str, value: &str| json!({format!("release.openshift.io/{key}"): value});
    let manifests = [
        manifest("always", "Pod", json!({})),
        manifest(
            "hosted",
            "Pod",
            json!({PROFILE: "false-except-for-the-config-operator", "include.release.openshift.io/hypershift": "true"}),
        ),
        manifest("excludable", "Pod", json!({"exclude.release.openshift.io/lab": "true"})),
        manifest("default", "Pod", release("feature-set", "Default,OKD")),
        manifest("preview", "Pod", release("feature-set", "TechPreviewNoUpgrade")),
        manifest("spaced", "Pod", release("feature-set", "Default, OKD")),
        manifest("gated", "Pod", release("feature-gate", "A,-B")),
        manifest("ungated", "Pod", release("feature-gate", "-A")),
        manifest(
            "both",
            "Pod",
            json!({"release.openshift.io/feature-gate": "-B", "release.openshift.io/feature-set": "Default"}),
        ),
        manifest("capable", "Pod", json!({"capability.openshift.io/name": "Console+Insights"})),
        manifest("four", "CustomResourceDefinition", release("major-version", "4")),
        manifest("not-four", "CustomResourceDefinition", release("major-version", "-4")),
        manifest("wrong-kind", "Pod", release("major-version", "4,5")),
        format!("---\n{}", config_map("bare", "")),
    ];
    Project::new(&format!("components:\n- {{name: a, payload: {{path: p, {options}}}}}"))
        .file("p/0000_10_a_00.yaml", manifests.concat())
}

#[test]
fn manifests_are_filtered_as_the_operator_filters_them() {
    let by_default = ["always", "excludable", "default", "ungated", "capable", "four"];
    assert_eq!(names(&payload("profile: self-managed-high-availability").load()), by_default);
    let stack = load(payload("").inputs(&["p"])).unwrap();
    assert_eq!((names(&stack), stack.components[0].is_payload), (by_default.to_vec(), true));
    assert_eq!(names(&payload("").load()).len(), 14);
    assert_eq!(names(&payload("profile: hypershift").load()), ["hosted"]);
    let options = "profile: self-managed-high-availability, featureSet: TechPreviewNoUpgrade, featureGates: [A], \
                   capabilities: [Console], majorVersion: 5, exclude: lab";
    assert_eq!(names(&payload(options).load()), ["always", "preview", "gated", "not-four"]);
    assert!(payload("profile: hypershfit").error().ends_with("(did you mean `hypershift`?)"));
    assert!(payload("featureSet: OKD").error().contains("needs a `profile`"));
}

#[test]
fn annotations_and_kinds_give_roles() {
    let manifests = |delete: &str| {
        manifest("once", "Pod", json!({"release.openshift.io/create-only": "true"}))
            + &manifest("gone", "Pod", json!({"release.openshift.io/delete": delete}))
            + &manifest("dns", "ClusterOperator", json!({}))
    };
    let project = payload("").file("p/0000_10_a_00.yaml", manifests("true"));
    let stack = project.load();
    assert!(
        ["once", "gone", "dns"].map(|name| &object(&stack, name).role)
            == [&Role::CreateOnly, &Role::Tombstone, &Role::Awaited]
    );
    assert_eq!(project.places(object(&stack, "gone"), "kind"), "p/0000_10_a_00.yaml:4");
    assert!(project.file("p/0000_10_a_00.yaml", manifests("yes")).error().contains("can only be \"true\""));
}

#[test]
fn the_operators_templates_are_rendered_or_skipped_and_other_braces_stay() {
    let files = |project: Project, own: &str, others: &str| {
        project
            .file(
                &format!("{own}/0000_00_z_00.yaml"),
                config_map("image", "a: '{{.ReleaseImage}} {{ .ClusterProfile }} {{ index .Images \"cli\" }}'"),
            )
            .file(
                &format!("{own}/0000_00_z_01.yaml"),
                config_map("escaped", r#"a: is {{ "{{ $labels.a | f \"x\" }}" }}"#),
            )
            .file(&format!("{others}/0000_00_a_00.yaml"), config_map("alert", "a: is {{ $labels.a }}"))
    };
    let project = files(Project::empty(), "p", "p");
    let stack = load(project.inputs(&["p"])).unwrap();
    assert_eq!(names(&stack), ["alert", "escaped"]);
    assert_eq!(
        [data(&stack, "alert").at("a"), data(&stack, "escaped").at("a")],
        ["is {{ $labels.a }}", "is {{ $labels.a | f \"x\" }}"]
    );
    assert!(project.tell(&stack.findings)[0].starts_with("skipped-template p/0000_00_z_00.yaml:6"));

    let stack = Project::new("components: [{name: a, payload: {path: p, releaseImage: r, images: {cli: c}}}]");
    let stack = files(stack, "p/manifests", "p/release-manifests").load();
    assert_eq!(names(&stack), ["image", "escaped", "alert"]);
    assert_eq!(data(&stack, "image")["a"], "r self-managed-high-availability c");
}
