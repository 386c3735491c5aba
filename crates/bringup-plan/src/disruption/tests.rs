use bringup_knowledge::Knowledge;
use bringup_model::{Component, Object, Origin, Segment, Stack};
use serde_json::json;

use super::*;
use crate::{Facts, Options, Plan, Query};

const OLD: &str = "v26.3.3";
const NEW: &str = "v26.7.0";

fn operator(tag: &str) -> Value {
    let pod = json!({"containers": [{"name": "main", "image": format!("r.example/gpu-operator:{tag}")}]});
    let metadata = json!({"name": "operator", "namespace": "gpu"});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"template": {"spec": pod}}})
}

fn policy() -> Value {
    json!({"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": {"name": "main"}, "spec": {
        "daemonsets": {"labels": {"helm.sh/chart": "1"}, "tolerations": [{"key": "a", "effect": "NoSchedule"}]},
        "driver": {"version": "580", "upgradePolicy": {"autoUpgrade": true}, "startupProbe": {"initialDelaySeconds": 60}},
        "gds": {"enabled": false, "version": "1"},
    }})
}

fn driver() -> Value {
    let spec = json!({"version": "580", "nodeSelector": {"pool": "a"}});
    json!({"apiVersion": "nvidia.com/v1alpha1", "kind": "NVIDIADriver", "metadata": {"name": "main"}, "spec": spec})
}

/// Null takes the field out.
fn with(mut object: Value, path: &str, value: Value) -> Value {
    let path = FieldPath::from(path);
    if value.is_null() {
        path.remove(&mut object);
    } else {
        *path.0.iter().fold(&mut object, |parent, segment| match segment {
            Segment::Key(key) => &mut parent[key],
            Segment::Index(index) => &mut parent[index],
        }) = value;
    }
    object
}

fn as_applied(object: &Value) -> Value {
    fn fields(value: &Value) -> Value {
        Value::Object(value.entries("").map(|(key, inner)| (format!("f:{key}"), fields(inner))).collect())
    }
    let entry = json!({"manager": "bringup", "operation": "Apply", "fieldsV1": {"f:spec": fields(&object["spec"])}});
    with(object.clone(), "metadata.managedFields", json!([entry]))
}

fn disruptions(live: &[Value], wanted: &[Value]) -> String {
    let node = |name, labels| json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}});
    let gpu = |pool| node(pool, json!({"nvidia.com/gpu.present": "true", "pool": pool}));
    let mut facts = Facts::assumed(None, None);
    facts.store.record(&Query::all(&kinds::NODE, None), [gpu("a"), gpu("b"), node("cpu", json!({}))]);
    live.iter().for_each(|object| facts.store.insert(as_applied(object)));
    let objects = wanted.iter().map(|body| Object::new(body.clone(), Origin::Generated)).collect();
    let component = Component { name: "gpu".to_owned(), objects, ..Component::default() };
    let stack = Stack { components: vec![component], ..Stack::default() };
    let plan = Plan::new(stack, facts, Knowledge::builtin(), Options { adopt: true, ..Options::default() });
    plan.disruptions().iter().map(ToString::to_string).collect()
}

fn of_edit(tag: &str, object: &Value, path: &str, value: Value) -> String {
    disruptions(&[operator(tag), object.clone()], &[operator(tag), with(object.clone(), path, value)])
}

#[test]
fn a_field_of_the_pod_template_evicts_unless_the_operator_is_known_to_be_recent() {
    for (object, path, value) in [
        (policy(), "spec.daemonsets.labels[helm.sh/chart]", json!("2")),
        (policy(), "spec.daemonsets.labels", Value::Null),
        (policy(), "spec.daemonsets.annotations.team", json!("")),
        (policy(), "spec.driver.startupProbe.initialDelaySeconds", json!(0)),
        (policy(), "spec.driver.imagePullSecrets", json!(["registry"])),
        (driver(), "spec.labels.team", json!("a")),
    ] {
        for tag in [OLD, "latest", "27000abc"] {
            assert!(of_edit(tag, &object, path, value.clone()).contains("evicts"), "{path} {tag}");
        }
        assert_eq!(of_edit(NEW, &object, path, value), "", "{path}");
    }
}

#[test]
fn a_field_of_the_digest_evicts_under_any_operator() {
    for (object, path, value, nodes) in [
        (policy(), "spec.driver.version", json!(""), "2 nodes"),
        (policy(), "spec.driver.version", Value::Null, "2 nodes"),
        (policy(), "spec.driver.enabled", json!(false), "2 nodes"),
        (policy(), "spec.driver.secretEnv", json!("proxy"), "2 nodes"),
        (policy(), "spec.hostPaths.rootFS", json!("/host"), "2 nodes"),
        (policy(), "spec.gds.enabled", json!(true), "2 nodes"),
        (driver(), "spec.virtualTopologyConfig.name", json!("a"), "1 node:"),
    ] {
        for tag in [OLD, NEW] {
            let said = of_edit(tag, &object, path, value.clone());
            assert!(said.contains(&format!("evicts the workloads on {nodes}")), "{path} {tag}: {said}");
        }
    }
}

#[test]
fn a_toleration_needs_consent_under_any_operator() {
    let edit = |tag| of_edit(tag, &policy(), "spec.daemonsets.tolerations[0].effect", Value::Null);
    assert!(edit(OLD).contains("evicts the workloads on 2 nodes"));
    assert!(edit(NEW).contains("replaces the driver's pods on 2 nodes"));
}

#[test]
fn nothing_is_asked_where_no_pod_is_replaced() {
    assert_eq!(disruptions(&[operator(OLD), policy()], &[operator(OLD), policy()]), "");
    for (path, value) in
        [("spec.gds.version", json!("2")), ("spec.driver.args", json!([])), ("spec.dcgm.enabled", json!(true))]
    {
        assert_eq!(of_edit(OLD, &policy(), path, value), "", "{path}");
    }
    for (switch, value) in [
        ("spec.driver.enabled", false),
        ("spec.driver.useNvidiaDriverCRD", true),
        ("spec.driver.upgradePolicy.autoUpgrade", false),
        ("spec.sandboxWorkloads.enabled", true),
    ] {
        let before = with(policy(), switch, value.into());
        let after = with(with(before.clone(), "spec.driver.version", "590".into()), "spec.daemonsets", Value::Null);
        assert_eq!(disruptions(&[operator(OLD), before], &[operator(NEW), after]), "", "{switch}");
    }
}

#[test]
fn manual_upgrades_spare_only_what_the_upgrade_controller_would_do() {
    let manual = with(policy(), "spec.driver.upgradePolicy.autoUpgrade", false.into());
    assert_eq!(disruptions(&[policy()], &[with(manual.clone(), "spec.driver.version", "590".into())]), "");
    for path in ["spec.driver.upgradePolicy.autoUpgrade", "spec.driver.usePrecompiled"] {
        assert!(of_edit(NEW, &manual, path, true.into()).contains(path));
    }
    assert!(of_edit(NEW, &manual, "spec.driver.enabled", false.into()).contains("evicts"));
}

#[test]
fn the_older_side_of_an_upgrade_decides() {
    let relabelled = || with(policy(), "spec.daemonsets.labels[helm.sh/chart]", "2".into());
    let upgrade = |from, to| disruptions(&[operator(from), policy()], &[operator(to), relabelled()]);
    assert_eq!(upgrade(NEW, "v26.7.1"), "");
    for (from, to) in [("v26.3.2", OLD), (OLD, NEW), (NEW, OLD), (NEW, "latest")] {
        assert!(upgrade(from, to).contains("`spec.daemonsets.labels`"), "{from} {to}");
    }
    assert!(disruptions(&[policy()], &[operator(NEW), relabelled()]).contains("evicts"));
}

#[test]
fn another_minor_version_of_the_operator_evicts_by_itself() {
    let upgrade = |to: Value| disruptions(&[operator(OLD), policy()], &[to]);
    assert!(upgrade(operator(NEW)).contains("the operator goes from `gpu-operator:v26.3.3` to `gpu-operator:v26.7.0`"));
    let mirrored = json!(format!("mirror.example/gpu-operator:{OLD}"));
    assert_eq!(upgrade(with(operator(OLD), "spec.template.spec.containers[0].image", mirrored)), "");

    let subscription = |channel| {
        let (metadata, spec) =
            (json!({"name": "gpu", "namespace": "gpu"}), json!({"name": "gpu-operator-certified", "channel": channel}));
        json!({"apiVersion": "operators.coreos.com/v1alpha1", "kind": "Subscription", "metadata": metadata, "spec": spec})
    };
    assert!(
        disruptions(&[subscription("v26.3"), policy()], &[subscription("v26.7")]).contains("from `v26.3` to `v26.7`")
    );
}
