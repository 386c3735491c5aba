//! CustomResourceDefinitions. What their CEL rules cost, only a server can tell.

use bringup_model::{FieldPath, Json};
use serde_json::Value;

use super::names::Form;
use super::{Field, Flaw};

const APPROVAL: &str = "api-approved.kubernetes.io";

pub(super) fn validate(crd: &mut Field) {
    let body = crd.value;
    if body["apiVersion"] != "apiextensions.k8s.io/v1" {
        return;
    }
    crd.require(&["spec.group", "spec.scope", "spec.names.plural", "spec.names.kind", "spec.versions"]);
    crd.one_of("spec.scope", &["Namespaced", "Cluster"]);
    if let (Some(plural), Some(group)) = (body.text("spec.names.plural"), body.text("spec.group")) {
        let name = format!("{plural}.{group}");
        crd.at("metadata.name").refuse_if(
            body.name() != name,
            format!("must be `spec.names.plural`+\".\"+`spec.group`, which is `{name}`"),
        );
        crd.at("spec.group").refuse_if(!group.contains('.'), "should be a domain with at least one dot");
        let is_protected =
            ["k8s.io", "kubernetes.io"].iter().any(|it| group == *it || group.ends_with(&format!(".{it}")));
        let is_unapproved = is_protected && body.annotation(APPROVAL).is_none();
        crd.at("metadata.annotations").key(APPROVAL).refuse_if(is_unapproved, "is required for a protected group");
    }
    let stored = body.items("spec.versions").iter().filter(|version| version.is_true("storage")).count();
    crd.at("spec.versions").refuse_if(stored != 1, "must have exactly one version marked as the storage version");
    crd.unique(&["spec.versions[*].name"]);
    crd.each("spec.versions[*]", |version| {
        version.require(&["name", "schema.openAPIV3Schema"]);
        version.name("name", Form::Label);
        version.each("schema.openAPIV3Schema", |root| {
            for (path, message) in structural_faults(root.value) {
                root.at(path).report(Flaw::Value, message);
            }
        });
    });
}

/// Paths are put together on the way out, since schemas are large and faults are rare.
fn structural_faults(node: &Value) -> Vec<(FieldPath, &'static str)> {
    let is_untyped = node.is_true("x-kubernetes-int-or-string") || node.is_true("x-kubernetes-preserve-unknown-fields");
    let has_both = node["additionalProperties"].is_object() && node.entries("properties").next().is_some();
    let faults = [
        (node.text("type").is_none() && !is_untyped, "type", "is required in a structural schema, but missing"),
        (node["type"] == "array" && !node.has("items"), "items", "is required for an array, but missing"),
        (node.is_true("uniqueItems"), "uniqueItems", "cannot be true; use `x-kubernetes-list-type: set`"),
        (node.has("$ref"), "$ref", "is not supported"),
        (has_both, "additionalProperties", "and `properties` are mutually exclusive"),
    ];
    let mut found: Vec<_> =
        faults.into_iter().filter(|it| it.0).map(|(_, field, message)| (field.into(), message)).collect();
    let named = node.entries("properties").map(|(name, inner)| ("properties", Some(name), inner));
    let others = ["items", "additionalProperties"].map(|field| (field, None, &node[field]));
    for (field, name, inner) in named.chain(others).filter(|(.., inner)| inner.is_object()) {
        for (path, message) in structural_faults(inner) {
            let step = FieldPath::from(field);
            found.push((name.map_or_else(|| step.clone(), |name| step.key(name)).join(path), message));
        }
    }
    found
}
