//! An operator from an OLM catalog. Its OperatorGroup depends on the cluster, and is left to planning.

use bringup_model::{Object, Origin};
use serde_json::json;

use crate::field::Field;

const KEYS: &[&str] = &["package", "channel", "source", "sourceNamespace", "approval", "startingCSV", "config"];

pub(super) fn subscription(field: Field<'_>) -> Option<Object> {
    let record = field.record(KEYS);
    let package = record.require("package").and_then(Field::text);
    let catalog = record.require("source").and_then(Field::text);
    let approval = record.get("approval").and_then(|field| field.choice(&["Automatic", "Manual"]));
    let mut spec = json!({
        "name": package,
        "channel": record.text("channel"),
        "source": catalog,
        "sourceNamespace": record.text("sourceNamespace").as_deref().unwrap_or("openshift-marketplace"),
        "installPlanApproval": approval.unwrap_or("Automatic"),
        "startingCSV": record.text("startingCSV"),
        "config": record.get("config").and_then(Field::free_map),
    });
    spec.as_object_mut()?.retain(|_, value| !value.is_null());
    let body = json!({
        "apiVersion": "operators.coreos.com/v1alpha1",
        "kind": "Subscription",
        "metadata": {"name": package?},
        "spec": spec,
    });
    Some(Object::new(body, Origin::Declared(field.span())))
}
