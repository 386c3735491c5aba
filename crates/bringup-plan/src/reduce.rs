//! What a snapshot keeps of an object.

use bringup_knowledge::Knowledge;
use bringup_model::{FieldPath, GroupKind, Json, glob, kinds};
use serde_json::{Value, json};

use crate::PodTemplate;
use crate::resources::CONTAINER_LISTS;

const WORKLOAD: &[&str] = &["spec.replicas", "spec.selector", "spec.template.metadata.labels", "status"];
/// What is kept of each kind, beside its metadata. Nothing else is, so a field that may hold a secret never gets in.
pub static KEPT: &[(&GroupKind, &[&str])] = &[
    (
        &kinds::NODE,
        &[
            "spec.taints",
            "spec.unschedulable",
            "status.capacity",
            "status.allocatable",
            "status.nodeInfo",
            "status.conditions",
        ],
    ),
    (&kinds::NAMESPACE, &["status"]),
    (&kinds::RESOURCE_QUOTA, &["spec", "status"]),
    (&kinds::LIMIT_RANGE, &["spec"]),
    (&kinds::PRIORITY_CLASS, &["value", "globalDefault", "preemptionPolicy"]),
    (&kinds::RUNTIME_CLASS, &["handler", "overhead", "scheduling"]),
    (&kinds::STORAGE_CLASS, &["provisioner", "reclaimPolicy", "volumeBindingMode"]),
    (&kinds::CSI_DRIVER, &[]),
    (
        &kinds::PERSISTENT_VOLUME,
        &["spec.capacity", "spec.accessModes", "spec.storageClassName", "spec.claimRef", "status.phase"],
    ),
    (&kinds::CLAIM, &["spec.accessModes", "spec.resources", "spec.storageClassName", "spec.volumeMode"]),
    (&kinds::CRD, &["spec.group", "spec.names", "spec.scope", "spec.versions", "status"]),
    (&kinds::ADMISSION_POLICY, &["spec"]),
    (&kinds::ADMISSION_POLICY_BINDING, &["spec"]),
    (&kinds::MUTATING_WEBHOOKS, &["webhooks"]),
    (&kinds::VALIDATING_WEBHOOKS, &["webhooks"]),
    (&kinds::SERVICE, &["spec.type", "spec.selector", "spec.ports"]),
    (&kinds::DAEMON_SET, WORKLOAD),
    (&kinds::DEPLOYMENT, WORKLOAD),
    (&kinds::STATEFUL_SET, WORKLOAD),
    (&kinds::SERVICE_ACCOUNT, &[]),
    (&kinds::CONFIG_MAP, &[]),
    (&kinds::SECRET, &[]),
];
const METADATA: [&str; 6] = ["name", "namespace", "labels", "deletionTimestamp", "finalizers", "ownerReferences"];
/// Others, such as `last-applied-configuration`, may hold a whole Secret.
const ANNOTATIONS: [&str; 6] =
    ["meta.helm.sh/*", "bringup/*", "storageclass.*", "openshift.io/sa.scc.*", "scheduler.alpha.*", "api-approved.*"];
const POD_FIELDS: [&str; 6] =
    ["nodeSelector", "affinity", "tolerations", "hostNetwork", "priorityClassName", "restartPolicy"];

fn copy<'a>(from: &Value, to: &mut Value, paths: impl IntoIterator<Item = &'a &'a str>) {
    for path in paths.into_iter().filter(|path| from.has(path)) {
        *path.split('.').fold(&mut *to, |parent, key| &mut parent[key]) = from.at(path).clone();
    }
}

pub fn reduced(object: &Value, knowledge: &Knowledge) -> Value {
    let kind = GroupKind::of(object);
    let mut kept = json!({"apiVersion": object["apiVersion"], "kind": object["kind"]});
    copy(&object["metadata"], &mut kept["metadata"], &METADATA);
    let marks =
        || knowledge.owner_marks.keys().chain(&knowledge.autoscalers.node_marks).map(String::as_str).chain(ANNOTATIONS);
    for (key, value) in object.entries("metadata.annotations").filter(|(key, _)| marks().any(|mark| glob(mark, key))) {
        kept["metadata"]["annotations"][key] = value.clone();
    }
    let managers = object.items("metadata.managedFields").iter().filter(|entry| !entry.has("subresource"));
    kept["metadata"]["managedFields"] =
        managers.map(|it| json!({"manager": it["manager"], "operation": it["operation"]})).collect();
    let fields = KEPT.iter().find(|(known, _)| **known == kind).map(|(_, fields)| *fields);
    copy(object, &mut kept, fields.unwrap_or_default());
    if let Some(rule) = knowledge.kind(&kind).and_then(|facts| facts.ready.as_ref()) {
        let is_scalar = |value: &Value| !value.is_array() && !value.is_object();
        for (field, value) in object.entries("status").filter(|(field, value)| is_scalar(value) && rule.reads(field)) {
            kept["status"][field] = value.clone();
        }
    }

    if let Some(template) = PodTemplate::of(object) {
        let container = |container: &Value| {
            // Only the program's name is kept: its arguments, or a whole script, may hold a secret.
            let program: Value = container.texts("command").take(1).filter(|it| !it.contains(' ')).collect();
            let mut kept = json!({"command": program});
            copy(container, &mut kept, &["name", "image", "ports", "resources", "restartPolicy"]);
            kept
        };
        let spec = &mut kept["spec"]["template"]["spec"];
        copy(template.spec, spec, &POD_FIELDS);
        for list in CONTAINER_LISTS {
            spec[list] = template.spec.items(list).iter().map(container).collect();
        }
    }
    let private =
        ["webhooks[*].clientConfig.caBundle", "webhooks[*].clientConfig.url", "status.conditions[*].lastHeartbeatTime"];
    let fields: Vec<_> =
        private.iter().flat_map(|it| FieldPath::from(*it).expand(&kept)).map(|(path, _)| path).collect();
    FieldPath::remove_all(&fields, &mut kept);
    if kind == kinds::CRD { without_descriptions(&kept) } else { kept }
}

pub fn without_descriptions(crd: &Value) -> Value {
    with_schemas(crd, &mut undescribed)
}

pub fn with_schemas(value: &Value, change: &mut dyn FnMut(&Value) -> Value) -> Value {
    match value {
        Value::Object(map) => {
            let entry = |(key, inner): (&String, &Value)| {
                (key.clone(), if key == "openAPIV3Schema" { change(inner) } else { with_schemas(inner, change) })
            };
            Value::Object(map.iter().map(entry).collect())
        }
        Value::Array(items) => items.iter().map(|item| with_schemas(item, change)).collect(),
        _ => value.clone(),
    }
}

fn undescribed(schema: &Value) -> Value {
    let Some(map) = schema.as_object() else { return schema.clone() };
    let entry = |(key, inner): (&String, &Value)| {
        let kept = match key.as_str() {
            "properties" => {
                Value::Object(inner.entries("").map(|(name, it)| (name.clone(), undescribed(it))).collect())
            }
            "items" | "additionalProperties" => undescribed(inner),
            _ => inner.clone(),
        };
        (key.clone(), kept)
    };
    Value::Object(map.iter().filter(|(key, _)| *key != "description").map(entry).collect())
}
