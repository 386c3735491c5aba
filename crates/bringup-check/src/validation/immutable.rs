//! Fields that can't change once an object exists.

use bringup_model::{Apis, GroupKind, Json, Quantity};
use bringup_plan::fields::covers;
use serde_json::Value;

use super::{Flaw, Violation};

fn immutable_fields(kind: &str, live: &Value) -> &'static [&'static str] {
    match kind {
        "Deployment" | "DaemonSet" | "ReplicaSet" => &["spec.selector"],
        "StatefulSet" => {
            &["spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"]
        }
        "Job" if !live.is_true("spec.suspend") => &["spec.template", "spec.completionMode"],
        "Service" if live.has("spec.clusterIP") => &["spec.clusterIP"],
        "PersistentVolumeClaim" if live.has("spec.storageClassName") => {
            &["spec.accessModes", "spec.storageClassName", "spec.volumeMode"]
        }
        "RuntimeClass" => &["handler"],
        "PriorityClass" => &["value", "preemptionPolicy"],
        "StorageClass" => &["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"],
        "Secret" | "ConfigMap" if live.is_true("immutable") => &["type", "data", "binaryData", "immutable"],
        "Secret" => &["type"],
        _ => &[],
    }
}

/// The immutable fields to which `wanted` gives another value than `live` has.
pub(crate) fn changes(wanted: &Value, live: &Value) -> Vec<Violation> {
    let kind = GroupKind::of(wanted);
    let fields = if Apis::is_builtin(&kind) { immutable_fields(&kind.kind, live) } else { &[] };
    let differs = |field: &&&str| {
        let (wanted, live) = (wanted.at(field), live.at(field));
        // These maps have no defaults, so a key that only the live one has is a change too.
        let is_whole = ["spec.selector", "parameters"].contains(field) && !wanted.is_null();
        !is_same(wanted, live) || is_whole && !covers(wanted, live)
    };
    let known = fields.iter().filter(|field| live.has(field));
    known
        .filter(differs)
        .map(|field| Violation::new(Flaw::Immutable, *field, "is immutable, and differs from the live value"))
        .collect()
}

/// As [`covers`], but the server also respells quantities and fills in for empty strings.
pub(crate) fn is_same(wanted: &Value, live: &Value) -> bool {
    match (wanted, live) {
        (Value::Object(map), Value::Object(_)) => map.iter().all(|(key, value)| is_same(value, &live[key])),
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            ours.iter().zip(theirs).all(|(a, b)| is_same(a, b))
        }
        _ => {
            covers(live, wanted)
                || wanted == ""
                || Quantity::of(wanted).is_some_and(|it| Quantity::of(live) == Some(it))
        }
    }
}
