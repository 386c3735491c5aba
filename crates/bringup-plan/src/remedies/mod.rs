//! What bringup mends. Each remedy is a rule, and is switched off by that rule's name.

pub mod critical_pod_without_quota;
pub mod missing_operator_group;
pub(crate) mod placeholder_ca_bundle;
pub(crate) mod repeated_list_item;
pub(crate) mod rules_of_aggregated_role;

use bringup_model::{FieldPath, Finding, Object, Schema, Severity};
use serde_json::Value;

use crate::{ItemId, PlanData};

/// A change to one object, and the finding that tells of it.
pub(crate) struct Mend {
    finding: Finding,
    removed: Vec<FieldPath>,
    replaced: Vec<(FieldPath, Value)>,
    /// What the finding is if the remedy is switched off.
    otherwise: Severity,
}

impl Mend {
    fn removing(path: FieldPath, finding: Finding, otherwise: Severity) -> Self {
        Self { finding, removed: vec![path], replaced: Vec::new(), otherwise }
    }
}

pub(crate) fn switched_off(mut finding: Finding, severity: Severity) -> Finding {
    finding.withdraw_remedy(severity, "fix it in the source, or turn this remedy back on");
    finding
}

pub(crate) fn mend_objects(plan: &mut PlanData) {
    for id in (0..plan.items.len()).map(ItemId) {
        let (body, findings) = mended(plan, &plan.items[id]);
        plan.findings.extend(findings);
        if let Some(body) = body {
            plan.items[id].object.body = body;
        }
    }
}

pub(crate) fn add_objects(plan: &mut PlanData) {
    critical_pod_without_quota::add(plan);
    missing_operator_group::add(plan);
}

/// The object's body with all remedies, if they change it.
pub(crate) fn mended(plan: &PlanData, object: &Object) -> (Option<Value>, Vec<Finding>) {
    let crd_schema = || Schema::of_crd(plan.crd(&object.key.kind)?, object.version());
    let schema = Schema::builtin(object.api_version(), &object.key.kind.kind).or_else(crd_schema);
    let mut mends = placeholder_ca_bundle::find(object);
    mends.extend(rules_of_aggregated_role::find(object));
    let mut removed = Vec::new();
    if let Some(schema) = schema {
        let mut visit = |path: &FieldPath, value: &Value, schema: Schema| {
            mends.extend(repeated_list_item::find(object, path, value, schema));
        };
        walk(&object.body, schema, &mut FieldPath::default(), &mut visit, &mut removed);
    }
    let mut findings = Vec::new();
    let mut replaced = Vec::new();
    for mend in mends {
        if mend.finding.severity == Severity::Remedy && !plan.uses_remedy(mend.finding.rule) {
            findings.push(switched_off(mend.finding, mend.otherwise));
        } else {
            findings.push(mend.finding);
            removed.extend(mend.removed);
            replaced.extend(mend.replaced);
        }
    }
    let body = (!removed.is_empty()).then(|| {
        let mut body = object.body.clone();
        for (path, value) in replaced {
            if let Some(field) = path.find_mut(&mut body) {
                *field = value;
            }
        }
        FieldPath::remove_all(&removed, &mut body);
        body
    });
    (body, findings)
}

/// Visits each list, and collects the nulls that a create would ignore and server-side apply may refuse.
fn walk(
    value: &Value,
    schema: Schema,
    path: &mut FieldPath,
    visit: &mut dyn FnMut(&FieldPath, &Value, Schema),
    nulls: &mut Vec<FieldPath>,
) {
    use bringup_model::Segment::{Index, Key};

    // A CRD's own schema has no keyed lists, and can be most of a stack's bytes.
    if schema.type_name.is_some_and(|name| name.ends_with("JSONSchemaProps")) {
        return;
    }
    match value {
        Value::Object(map) => {
            for (key, inner) in map {
                let Some(field) = schema.field(key) else { continue };
                path.0.push(Key(key.clone()));
                if inner.is_null() && !field.is_nullable() && schema.node["properties"].get(key).is_some() {
                    nulls.push(path.clone());
                }
                walk(inner, field, path, visit, nulls);
                path.0.pop();
            }
        }
        Value::Array(items) => {
            visit(path, value, schema);
            let Some(item) = schema.item() else { return };
            for (index, inner) in items.iter().enumerate() {
                path.0.push(Index(index));
                walk(inner, item, path, visit, nulls);
                path.0.pop();
            }
        }
        _ => {}
    }
}
