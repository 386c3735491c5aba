//! What bringup knows of the API server's validation, held against a real one.

use std::collections::BTreeMap;
use std::fs;

use bringup_model::{Json, Schema, Version};
use bringup_sandbox::{Admin, Options};
use serde_json::{Map, Value, json};

use crate::differential::Judge;
use crate::harness::sandbox;
use crate::objects::{With, app, config_map, crd, custom, deployment, job, object, service, webhook};

fn widget_crd() -> Value {
    let fields = json!({
        "size": {"type": "integer", "minimum": 1, "maximum": 8},
        "mode": {"type": "string", "enum": ["fast", "safe"], "default": "safe"},
        "tag": {"type": "string", "pattern": "^v[0-9]+$", "maxLength": 4},
        "port": {"x-kubernetes-int-or-string": true},
        "labels": {"type": "object", "additionalProperties": {"type": "string"}},
        "extra": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        "hosts": {"type": "array", "minItems": 1, "items": {"type": "string"}},
        "source": {"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "string"}}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
    });
    let rules = json!([{"rule": "self.mode != 'fast' || self.size > 2", "message": "fast needs more than two"}]);
    let spec = json!({"type": "object", "required": ["size", "mode"], "properties": fields, "x-kubernetes-validations": rules});
    crd("Widget")
        .with("spec.versions[0].schema.openAPIV3Schema", json!({"type": "object", "properties": {"spec": spec}}))
}

/// Valid objects, each with values to try in its fields.
#[expect(clippy::too_many_lines, reason = "it is one table")]
fn trials() -> Vec<(Value, Value)> {
    let long = |length| "a".repeat(length);
    let cron = object("batch/v1", "CronJob", "default/app")
        .with("spec", json!({"schedule": "@daily", "jobTemplate": {"spec": job("app")["spec"]}}));
    let binding = object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "team:app")
        .with("roleRef", json!({"kind": "ClusterRole", "name": "view"}));
    let container = json!({
        "name": ["Main", long(64), long(63)],
        "image": [""],
        "imagePullPolicy": ["always", "Never"],
        "imagePullPolcy": ["Never"],
        "args": ["--flag", [1], ["a"]],
        "env": [{}, [null], [{"name": "A", "value": true}], [{"name": "A.b", "value": "on"}], [{"name": "A", "value": "1", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]],
        "ports": [[{"containerPort": 70000}], [{"containerPort": "80"}], [{"containerPort": 80.0, "name": long(15)}], [{"containerPort": 80, "name": long(16)}], [{"containerPort": 80, "protocol": "tcp"}]],
        "resources": [
            {"limits": {"memory": "1GB"}}, {"limits": {"cpu": 0.5, "memory": "1e9"}}, {"limits": {"cpu": 1}, "requests": {"cpu": 2}},
            {"requests": {"nvidia.com/gpu": 1}}, {"limits": {"nvidia.com/gpu": 0.5}}, {"limits": {"gpu": 1}}, {"limits": {"nvidia.com/gpu": "1"}},
        ],
        "volumeMounts": [[{"name": "absent", "mountPath": "/a"}]],
        "livenessProbe": [{}, {"httpGet": {"port": "8080"}}, {"httpGet": {"port": "http"}}, {"exec": {"command": ["a"]}, "tcpSocket": {"port": 1}}],
        "securityContext": [{"privileged": true, "allowPrivilegeEscalation": false}],
    });
    let of_container = container
        .entries("")
        .map(|(field, values)| (format!("spec.template.spec.containers[0].{field}"), values.clone()));
    vec![
        (deployment("default/app"), of_container.collect()),
        (
            deployment("default/app"),
            json!({
                "metadata.name": ["App", "a.b", long(253), long(254)],
                "metadata.labels": [{"version": 1.1}, {"a": "1+b"}, {"a/b/c": "d"}, {"a": ""}, {"a": null}, {"a": long(64)}],
                "spec.replicas": [-1, "2", 0],
                "spec.selector": [{}, {"matchLabels": {"app": "other"}}, {"matchExpressions": [{"key": "app", "operator": "Exists"}]}],
                "spec.strategy": [{"type": "Recreate", "rollingUpdate": {}}, {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": "0%"}}, {"type": "Recreate"}],
                "spec.template.spec.restartPolicy": ["Never", "Always"],
                "spec.template.spec.tolerations": [[{"key": "a", "operator": "Exists", "value": "b"}], [{"effect": "NoSchedule"}], [{"operator": "Exists"}], [{"key": "a", "tolerationSeconds": 1}]],
                "spec.template.spec.volumes": [[{"name": "v", "configMap": {"name": "a", "optional": true, "defaultMode": 644}}], [{"name": "v"}], [{"name": "v", "emptyDir": {}, "hostPath": {"path": "/"}}], [{"name": "v", "secret": {}}]],
            }),
        ),
        (
            job("default/app"),
            json!({"metadata.name": [long(63), long(64)], "spec.template.spec.restartPolicy": ["Always", "OnFailure"]}),
        ),
        (cron, json!({"metadata.name": [long(52), long(53)], "spec.schedule": ["* * * *", "*/5 * * * *"]})),
        (app("StatefulSet", "default/app"), json!({"metadata.name": ["a.b", long(52)]})),
        (
            service("default/app"),
            json!({
                "metadata.name": [long(63), long(64), "a.b"],
                "spec.ports": [[], [{"port": 80}, {"port": 81}], [{"port": 80, "nodePort": 30080}], [{"port": 80, "targetPort": "8080"}], [{"port": 80, "targetPort": "web"}]],
                "spec": [{"clusterIP": "None"}, {"type": "ExternalName"}],
            }),
        ),
        (
            config_map("default/app"),
            json!({
                "data": [{"a": 1}, {"a b": ""}, {".a_B": ""}, {"a": long(1 << 20)}, {"a": long((1 << 20) + 1)}],
                "metadata.annotations.a": [long((256 << 10) - 1), long(256 << 10)],
            }),
        ),
        (
            object("v1", "Secret", "default/app"),
            json!({"data.a": ["hunter2!", "YQ==", "YQ", "YW\nJj"], "type": ["kubernetes.io/tls", "own"]}),
        ),
        (
            binding,
            json!({
                "subjects": [[{"kind": "ServiceAccount", "name": "a"}], [{"kind": "User", "name": "A@b"}], [{"kind": "ServiceAccount", "name": "a", "namespace": "b", "apiGroup": "rbac.authorization.k8s.io"}]],
                "roleRef.kind": ["Role"],
            }),
        ),
        (
            object("rbac.authorization.k8s.io/v1", "Role", "default/app"),
            json!({"rules": [
                [{"verbs": ["get"], "resources": ["pods"]}], [{"verbs": ["get"], "resources": ["pods"], "apiGroups": [""]}], [{"verbs": ["get"], "nonResourceURLs": ["/"]}],
            ]}),
        ),
        (
            webhook("default/app", &["none"]).with("webhooks[0].failurePolicy", "Ignore"),
            json!({"webhooks[0].name": ["a.b"], "webhooks[0].timeoutSeconds": [30, 31], "webhooks[0].sideEffects": ["Some"]}),
        ),
        (
            crd("Gadget"),
            json!({
                "metadata.name": ["gadget.example.test"],
                "spec.versions[0].storage": [false],
                "spec.versions[0].schema.openAPIV3Schema.properties": [{"a": {}}, {"a": {"type": "array"}}, {"a": {"type": "string", "readOnly": true}}, {"type": {"type": "string"}}],
            }),
        ),
        (
            custom("Widget", "default/app").with("spec.size", 2),
            json!({
                "spec": [{}, {"size": 3, "mode": "fast"}],
                "spec.size": [0, 8, 9, "1", 2.5],
                "spec.sise": [1],
                "spec.mode": ["slow", "fast"],
                "spec.tag": ["v1", "1", "v1000"],
                "spec.port": [1, "a", 0.5, true],
                "spec.labels": [{"a": "b"}, {"a": 1}, {"a": null}],
                "spec.extra": [{"any": [1]}],
                "spec.hosts": [[], [null], ["a"]],
                "spec.source": [{}, {"a": ""}, {"a": "", "b": ""}],
                "metadata.label": [{}],
            }),
        ),
    ]
}

#[tokio::test(flavor = "multi_thread")]
async fn objects_are_valid_locally_exactly_when_the_server_takes_them() {
    let sandbox = sandbox(Options {
        seed: vec![widget_crd()],
        gpus_ready: true,
        gpu_nodes: 0,
        cpu_nodes: 0,
        ..Options::default()
    })
    .await;
    sandbox.admin().path_of(&custom("Widget", "default/app")).await.unwrap();
    let judge = Judge::on(&sandbox).await;
    let mut disagreements = Vec::new();
    for (valid, fields) in trials() {
        assert_eq!(judge.refusal(&valid).await, None);
        for (path, value) in
            fields.entries("").flat_map(|(path, values)| values.items("").iter().map(move |it| (path, it)))
        {
            let body = valid.clone().with(path, value.clone());
            let (errors, refusal) = tokio::join!(judge.errors(&body), judge.refusal(&body));
            if errors.is_empty() != refusal.is_none() {
                disagreements.push(format!(
                    "{} {path}={:.80}: {refusal:?}, but {errors:?}",
                    body["kind"],
                    value.to_string()
                ));
            }
        }
    }
    assert!(disagreements.is_empty(), "{disagreements:#?}");
}

/// The last three parts of a type's name tell it from all others.
fn short(name: &str) -> String {
    let parts: Vec<_> = name.split('.').collect();
    parts[parts.len().saturating_sub(3)..].join(".")
}

fn pruned(schema: &Value) -> Value {
    if let Some(name) = schema["allOf"][0].text("$ref").or(schema.text("$ref")) {
        return json!({"$ref": short(name)});
    }
    let plain = ["type", "format", "required", "x-kubernetes-list-map-keys", "x-kubernetes-patch-merge-key"];
    let mut kept: Map<_, _> =
        plain.iter().filter_map(|key| Some(((*key).to_owned(), schema.get(key)?.clone()))).collect();
    kept.extend(
        (schema["x-kubernetes-list-type"] == "set").then(|| ("x-kubernetes-list-type".to_owned(), "set".into())),
    );
    kept.extend(schema.has("oneOf").then(|| ("x-kubernetes-int-or-string".to_owned(), true.into())));
    kept.extend(
        ["items", "additionalProperties"].iter().filter_map(|key| Some(((*key).to_owned(), pruned(schema.get(key)?)))),
    );
    let fields: BTreeMap<_, _> = schema.entries("properties").map(|(name, field)| (name, pruned(field))).collect();
    kept.extend(schema.has("properties").then(|| ("properties".to_owned(), json!(fields))));
    kept.into()
}

async fn builtin_table(admin: &Admin) -> String {
    let get = async |path: String| admin.get(&path).await.unwrap().unwrap();
    let index = get("/openapi/v3".to_owned()).await;
    let mut paths: Vec<_> = index.entries("paths").map(|(path, _)| path).collect();
    paths.retain(|path| *path == "api/v1" || path.starts_with("apis/") && path.matches('/').count() == 2);
    paths.sort();
    let (mut kinds, mut types, mut wanted) = (Vec::new(), BTreeMap::new(), Vec::new());
    for path in paths {
        let api_version = path.split_once('/').unwrap().1;
        let (document, discovery) = (get(format!("/openapi/v3/{path}")).await, get(format!("/{path}")).await);
        types.extend(document.entries("components.schemas").map(|(name, schema)| (short(name), pruned(schema))));
        let mut resources: Vec<_> =
            discovery.items("resources").iter().filter(|it| !it.text_or_empty("name").contains('/')).collect();
        resources.sort_by_key(|it| it.text_or_empty("name"));
        for resource in resources {
            let is_it = |it: &Value| {
                it["kind"] == resource["kind"]
                    && format!("{}/{}", it.text_or_empty("group"), it.text_or_empty("version")).trim_matches('/')
                        == api_version
            };
            let (name, _) = document
                .entries("components.schemas")
                .find(|(_, it)| it.items("x-kubernetes-group-version-kind").iter().any(is_it))
                .unwrap();
            kinds.push(
                json!([api_version, resource["kind"], resource["name"], resource["namespaced"], short(name)])
                    .to_string(),
            );
            wanted.push(short(name));
        }
    }
    let mut used = BTreeMap::new();
    while let Some(name) = wanted.pop() {
        let text = types[&name].to_string();
        if used.insert(name.clone(), format!("\"{name}\":{text}")).is_none() {
            wanted.extend(text.split("\"$ref\":\"").skip(1).map(|rest| rest.split('"').next().unwrap().to_owned()));
        }
    }
    format!(
        "{{\"kinds\":[\n{}\n],\"types\":{{\n{}\n}}}}\n",
        kinds.join(",\n"),
        used.into_values().collect::<Vec<_>>().join(",\n")
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn the_table_of_built_in_kinds_is_the_api_servers() {
    let sandbox = sandbox(Options::default()).await;
    let served = sandbox.admin().get("/version").await.unwrap().unwrap();
    let served = Version::parse(served.text_or_empty("gitVersion")).unwrap();
    assert_eq!(
        served.minor,
        Schema::BUILTIN_VERSION.minor,
        "the table is made from the control plane that bringup pins"
    );
    let (path, table) = (
        concat!(env!("CARGO_MANIFEST_DIR"), "/../bringup-model/src/builtin.json"),
        builtin_table(sandbox.admin()).await,
    );
    if std::env::var_os("BRINGUP_BLESS").is_some() {
        fs::write(path, &table).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == table, "builtin.json is stale: run this test with BRINGUP_BLESS=1");
}
