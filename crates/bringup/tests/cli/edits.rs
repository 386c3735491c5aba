//! Random edits, held against a plain server-side apply of the same objects in a twin namespace.
//!
//! `BRINGUP_FUZZ=SEED:TIMES` tries other edits, and that many times as many.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{FieldPath, Json};
use bringup_sandbox::Sandbox;
use serde_json::{Value, json};

use crate::dice::{Dice, dice_and_rounds};
use crate::harness::Project;
use crate::objects::{With, app, config_map, crd, custom, job, namespace, object, service};
use crate::second_day::{assert_writes_nothing, find, quick_sandbox, stack, written_by};

const COPIES: usize = 6;

fn pod_fields(pod: &str) -> Value {
    let fields = json!({
        "hostNetwork": [false],
        "automountServiceAccountToken": [false, true],
        "enableServiceLinks": [false, true],
        "terminationGracePeriodSeconds": [0, 30, 5],
        "subdomain": ["", "a"],
        "nodeSelector": [{}, {"a": ""}, {"a": "", "b": "1"}],
        "affinity": [{}, {"nodeAffinity": {}}],
        "dnsConfig": [{}, {"options": [{"name": "a"}]}, {"options": [{"name": "a", "value": ""}]}],
        "securityContext": [{}, {"runAsUser": 0}, {"runAsNonRoot": false}, {"supplementalGroups": []}, {"supplementalGroups": [0]}],
        "tolerations": [[], [{"operator": "Exists"}], [{"operator": "Exists", "key": "", "value": ""}], [{"operator": "Exists", "effect": "NoExecute"}], [{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}]],
        "volumes": [[], [{"name": "v", "emptyDir": {}}], [{"name": "v", "emptyDir": {"medium": ""}}], [{"name": "v", "emptyDir": {"sizeLimit": 0}}], [{"name": "v", "downwardAPI": {"defaultMode": 0}}], [{"name": "v", "downwardAPI": {}}]],
        "containers[0].args": [[], [""], ["", "a"]],
        "containers[0].tty": [false, true],
        "containers[0].imagePullPolicy": ["", "IfNotPresent", "Always"],
        "containers[0].env": [[], [{"name": "A"}], [{"name": "A", "value": ""}], [{"name": "A", "value": "1"}, {"name": "B"}], [{"name": "B"}, {"name": "A", "value": "1"}], [{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]],
        "containers[0].ports": [[], [{"containerPort": 80}], [{"containerPort": 80, "hostPort": 0, "name": ""}], [{"containerPort": 80, "protocol": "UDP"}]],
        "containers[0].resources": [{}, {"limits": {}}, {"limits": {"cpu": 0}}, {"limits": {"cpu": 0.5}}, {"limits": {"cpu": "500m"}}, {"limits": {"memory": "1Mi"}}, {"limits": {"memory": 1_048_576}}],
        "containers[0].securityContext": [{}, {"capabilities": {}}, {"capabilities": {"drop": []}}],
        "containers[0].securityContext.privileged": [false],
        "containers[0].securityContext.readOnlyRootFilesystem": [false, true],
        "containers[0].livenessProbe": [{"exec": {"command": ["a"]}}, {"exec": {"command": ["a"]}, "initialDelaySeconds": 0, "periodSeconds": 0}, {"grpc": {"port": 1, "service": ""}}, {"grpc": {"port": 1}}],
    });
    fields.entries("").map(|(path, choices)| (format!("{pod}.{path}"), choices.clone())).collect()
}

/// Has atomic and merged maps and lists, defaults, and a part without a schema.
fn widget_crd() -> Value {
    let (text, flag) = (json!({"type": "string"}), json!({"type": "boolean"}));
    let pair = json!({"type": "object", "required": ["name"], "properties": {"name": text, "on": flag}});
    let fields = json!({
        "on": flag,
        "count": {"type": "integer"},
        "mode": {"type": "string", "default": "auto"},
        "driver": {"type": "object", "properties": {"enabled": {"type": "boolean", "default": true}, "version": text}},
        "limits": {"type": "object", "additionalProperties": {"x-kubernetes-int-or-string": true}},
        "whole": {"type": "object", "x-kubernetes-map-type": "atomic", "properties": {"on": flag, "name": text}},
        "preset": {"type": "object", "x-kubernetes-map-type": "atomic", "additionalProperties": text, "default": {"a": "", "b": ""}},
        "list": {"type": "array", "items": pair},
        "keyed": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"], "items": pair},
        "set": {"type": "array", "x-kubernetes-list-type": "set", "items": text},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    });
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    crd("Widget").with("spec.versions[0].schema.openAPIV3Schema", schema)
}

/// Each kind's first form, with the values that each of its fields may take.
fn kinds() -> Vec<(Value, Value)> {
    let both =
        |one: Value, other: Value| one.entries("").chain(other.entries("")).map(|(k, v)| (k, v.clone())).collect();
    let zeroes = json!([false, 0, "", {}, [], 1, {"a": false}, {"a": {}}, [{}], [{"a": 0}], [[]]]);
    let pairs = json!([[], [{"name": ""}], [{"name": "a"}], [{"name": "a", "on": false}], [{"name": "a"}, {"name": ""}], [{"name": ""}, {"name": "a"}]]);
    let widget = json!({
        "spec.on": [false, true], "spec.count": [0, 1], "spec.mode": ["", "auto", "a"],
        "spec.driver": [{}], "spec.driver.enabled": [false, true], "spec.driver.version": ["", "1"],
        "spec.limits": [{}, {"cpu": 0}, {"cpu": "0"}, {"cpu": 1}, {"cpu": "1000m"}],
        "spec.whole": [{}, {"on": false}, {"on": false, "name": ""}], "spec.preset": [{}, {"a": ""}, {"a": "", "b": ""}],
        "spec.list": pairs, "spec.keyed": pairs, "spec.set": [[], [""], ["", "a"], ["a", ""]],
        "spec.free.x": [false, 0, "", 1, null], "spec.free.y": [[], [{}], [{"a": 0}], [{"a": null}], [[]]], "spec.free.z": [{}, {"a": false}, {"a": {}}],
        "spec.whole.name": [""],
    });
    let schema = "spec.versions[0].schema.openAPIV3Schema";
    let claim = |spec: Value| json!([{"metadata": {"name": "v"}, "spec": spec}]);
    let room = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let rule = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]});
    let template = job("a")["spec"].take();
    vec![
        (
            config_map("a"),
            json!({"data": [{}], "data.a": ["", "1"], "data.b": [""], "binaryData.c": ["", "YQ=="], "immutable": [false]}),
        ),
        (object("v1", "Secret", "a"), json!({"data": [{}], "data.a": ["", "YQ=="], "type": ["", "Opaque"]})),
        (
            object("v1", "ServiceAccount", "a"),
            json!({"automountServiceAccountToken": [false, true], "imagePullSecrets": [[], [{"name": "a"}]]}),
        ),
        (
            service("a").with("spec.clusterIP", "None"),
            json!({
                "spec.selector": [{}, {"a": ""}, {"a": "", "b": ""}], "spec.publishNotReadyAddresses": [false, true], "spec.sessionAffinity": ["", "None"],
                "spec.ports[0].targetPort": [0, 443, "a"], "spec.ports[0].name": ["", "a"],
            }),
        ),
        (
            app("Deployment", "a").with("spec.replicas", 0),
            both(
                pod_fields("spec.template.spec"),
                json!({
                    "spec.minReadySeconds": [0, 1], "spec.revisionHistoryLimit": [0, 10], "spec.strategy": [{}, {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}],
                    "spec.template.metadata.annotations": [{}, {"a": ""}],
                }),
            ),
        ),
        (
            app("StatefulSet", "a").with("spec.replicas", 0).with("spec.volumeClaimTemplates", claim(room)),
            both(
                pod_fields("spec.template.spec"),
                json!({
                    "spec.ordinals": [{}, {"start": 0}], "spec.updateStrategy": [{}, {"rollingUpdate": {"partition": 0}}],
                }),
            ),
        ),
        (
            object("batch/v1", "CronJob", "a")
                .with("spec", json!({"schedule": "0 0 30 2 *", "jobTemplate": {"spec": template}})),
            both(
                pod_fields("spec.jobTemplate.spec.template.spec"),
                json!({
                    "spec.suspend": [false, true], "spec.startingDeadlineSeconds": [0, 1], "spec.failedJobsHistoryLimit": [0, 1],
                }),
            ),
        ),
        (
            object("networking.k8s.io/v1", "NetworkPolicy", "a").with("spec.podSelector", json!({})),
            json!({
                "spec.podSelector": [{}, {"matchLabels": {}}, {"matchLabels": {"a": ""}}], "spec.egress": [[], [{}]],
                "spec.ingress": [[], [{}], [{"from": []}], [{"from": [{"podSelector": {}}]}], [{"from": [{"podSelector": {}, "namespaceSelector": {}}]}], [{"ports": [{}]}], [{"ports": [{"protocol": "UDP"}]}]],
            }),
        ),
        (
            object("rbac.authorization.k8s.io/v1", "Role", "a"),
            json!({
                "rules": [[], [rule], [rule.clone().with("resourceNames", json!([]))], [rule.clone().with("resourceNames", json!([""]))]],
            }),
        ),
        (
            object("policy/v1", "PodDisruptionBudget", "a").with("spec.maxUnavailable", 1),
            json!({
                "spec.maxUnavailable": [0, 1, "0%"], "spec.selector": [{}, {"matchLabels": {}}, {"matchLabels": {"a": ""}}],
            }),
        ),
        (
            crd("Gadget"),
            json!({
                "spec.versions[0].deprecated": [false], "spec.versions[0].subresources": [{}, {"status": {}}],
                format!("{schema}.properties"): [{}, {"a": {"type": "integer"}}, {"a": {"type": "integer", "minimum": 0}}, {"a": {"type": "integer", "default": 0}}, {"a": {"type": "integer", "nullable": false}}, {"a": {"type": "object", "default": {}}}, {"a": {"type": "object"}}],
            }),
        ),
        (custom("Widget", "a").with("spec.count", 1), widget.clone()),
        (custom("Widget", "a").with("spec.count", 1), widget),
        (
            custom("Thing", "a").with("spec.count", 1),
            json!({"spec.list": [[], [zeroes], [0], [false], [""], [{}], [{"a": []}]], "spec.a.b": [false, 0, ""], "spec.a": [{}], "status.a": [0, 1]}),
        ),
    ]
}

/// Sets or removes one field.
fn edit(dice: &mut Dice, object: &Value, fields: &Value) -> Value {
    let common = json!({"metadata.labels": [{}], "metadata.labels.a": ["", "1"], "metadata.annotations.a": [""]});
    let fields: Vec<_> = if dice.one_in(8) { &common } else { fields }.entries("").collect();
    let is_set = |(path, _): &&(&String, &Value)| FieldPath::from(path.as_str()).remove(&mut object.clone()).is_some();
    let set: Vec<_> = fields.iter().filter(is_set).collect();
    if !set.is_empty() && dice.one_in(3) {
        let mut object = object.clone();
        FieldPath::from(set[dice.below(set.len())].0.as_str()).remove(&mut object);
        return object;
    }
    let (path, choices) =
        if !set.is_empty() && dice.one_in(2) { *set[dice.below(set.len())] } else { fields[dice.below(fields.len())] };
    object.clone().with(path, dice.pick(choices))
}

/// The object in the stack's namespace or in the twin. A CRD has a group of that name instead.
fn placed(object: &Value, place: &str) -> Value {
    if object["kind"] != "CustomResourceDefinition" {
        return object.clone().with("metadata.namespace", place);
    }
    let group = format!("{}.{place}.test", object.name());
    object.clone().with("metadata.name", format!("gadgets.{group}")).with("spec.group", group)
}

/// Without what tells the twins apart, or a controller writes.
async fn content(sandbox: &Sandbox, object: &Value, place: &str) -> Value {
    let mut live = find(sandbox, &placed(object, place)).await.unwrap();
    let metadata = live["metadata"].take();
    let mark = |map: &str, key: &str| metadata[map][key].clone();
    live["metadata"] = json!({"label": mark("labels", "a"), "annotation": mark("annotations", "a")});
    let unlike = ["spec.group"].into_iter().chain((object["kind"] != "Thing").then_some("status"));
    FieldPath::remove_all(&unlike.map(FieldPath::from).collect::<Vec<_>>(), &mut live);
    live
}

fn apply(project: &Project, objects: &[(Value, Value)]) -> BTreeMap<String, String> {
    let all: Vec<Value> = objects.iter().map(|(object, _)| placed(object, "ours")).collect();
    let (manifests, chart) = all.split_at(all.len() / 2);
    let ran = stack(project, "ours", &[("plain", manifests), ("chart", chart)]).run("apply -o json");
    let outcome = |it: &Value| Some((it.text("object.name")?.to_owned(), it.text("outcome")?.to_owned()));
    ran.exits(0).json().iter().filter_map(outcome).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn edits_end_as_after_a_plain_apply_and_only_idle_ones_are_unchanged() {
    let (mut dice, rounds) = dice_and_rounds(4);
    let sandbox = quick_sandbox().await;
    let (project, admin) = (Project::on(&sandbox), sandbox.admin());
    for object in [namespace("twin"), widget_crd(), crd("Thing")] {
        admin.apply(&object).await.unwrap();
    }
    let mut objects: Vec<(Value, Value)> = (0..COPIES).flat_map(|_| kinds()).collect();
    for (number, (object, _)) in objects.iter_mut().enumerate() {
        object["metadata"]["name"] = format!("o{number}").into();
        admin.apply_as("twin", &placed(object, "twin")).await.unwrap();
    }
    apply(&project, &objects);

    let (mut edits, mut idle, mut drifts, mut faults) = (0, 0, 0, Vec::new());
    let mut drifted = BTreeMap::new();
    // A plain apply may itself take two to settle, since it fills defaults into what the first one left.
    for goes_on in (0..=rounds).map(|round| round < rounds) {
        let mut expected = Vec::new();
        for (object, fields) in &mut objects {
            let bare = json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": {"name": object.name()}});
            // Someone else's edit lasts one round.
            if drifted.remove(object.name()).is_some() {
                for place in ["ours", "twin"] {
                    admin.apply_as("kubectl", &placed(&bare, place)).await.ok();
                }
            } else if goes_on && dice.one_in(6) && object["kind"] != "CustomResourceDefinition" {
                let by_name: Value =
                    fields.entries("").filter(|it| !it.0.contains('[')).map(|(k, v)| (k, v.clone())).collect();
                let drift = edit(&mut dice, &bare, &by_name);
                if admin.apply_as("kubectl", &placed(&drift, "twin")).await.is_ok() {
                    admin.apply_as("kubectl", &placed(&drift, "ours")).await.unwrap();
                    drifts += 1;
                    drifted.insert(object.name().to_owned(), drift);
                }
            }
            let (before, edited) = (content(&sandbox, object, "ours").await, edit(&mut dice, object, fields));
            let mut is_edited =
                goes_on && edited != *object && admin.apply_as("twin", &placed(&edited, "twin")).await.is_ok();
            // bringup sends no write that only moves a field between owners, and the twins would part once the other left.
            if let Some(drift) = drifted.get(object.name())
                && content(&sandbox, object, "twin").await == before
            {
                admin.apply_as("twin", &placed(object, "twin")).await.unwrap();
                admin.apply_as("kubectl", &placed(drift, "twin")).await.unwrap();
                is_edited = false;
            }
            let was = if is_edited { std::mem::replace(object, edited) } else { object.clone() };
            if !is_edited {
                admin.apply_as("twin", &placed(object, "twin")).await.unwrap();
            }
            let after = content(&sandbox, object, "twin").await;
            (edits, idle) = (edits + usize::from(is_edited), idle + usize::from(is_edited && before == after));
            expected.push((was, before == after, after));
        }
        let mut outcomes = BTreeMap::new();
        let written: BTreeSet<_> = written_by(&sandbox, || outcomes = apply(&project, &objects)).into_iter().collect();
        for ((object, _), (was, is_idle, twin)) in objects.iter().zip(expected) {
            let (ours, name) = (content(&sandbox, object, "ours").await, placed(object, "ours").name().to_owned());
            let is_written = written.iter().any(|it| it.ends_with(&format!("/{name}")));
            if ours != twin || is_idle == is_written || is_idle != (outcomes[&name] == "unchanged") {
                let said = &outcomes[&name];
                faults.push(format!("{said}, written: {is_written}, idle: {is_idle}\nfrom {was}\n  to {object}\nours {ours}\ntwin {twin}\n"));
            }
        }
        assert!(faults.is_empty(), "after {edits} edits:\n{}", faults.join("\n"));
    }
    assert_writes_nothing(&sandbox, || apply(&project, &objects));
    assert!(idle > edits / 20 && idle < edits / 2, "{idle} of {edits} edits changed nothing");
    println!("{edits} edits, of which {idle} changed nothing, and {drifts} edits by someone else");
}
