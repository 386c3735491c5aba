//! Smaller CRDs that get the same verdict from the server. Whole ones are most of a stack's bytes.

use bringup_model::Json;
use bringup_plan::reduce::{with_schemas, without_descriptions};
use serde_json::{Map, Value};

const RULES: &str = "x-kubernetes-validations";
/// Up to this size without its descriptions, a CRD is sent with all of its fields.
const SMALL_BYTES: usize = 24 << 10;

/// `None` if the CRD is large and has no CEL rule, so that it can be judged here.
pub(crate) fn sketch(crd: &Value) -> Option<Value> {
    let bare = without_descriptions(crd);
    if bare.to_string().len() <= SMALL_BYTES {
        return Some(bare);
    }
    let mut has_rules = false;
    let sketch = with_schemas(&bare, &mut |schema| {
        let kept = around_rules(schema);
        has_rules |= kept.is_some();
        kept.unwrap_or_else(|| serde_json::json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}))
    });
    has_rules.then_some(sketch)
}

/// The branches that lead to a rule. Required fields stay, since they bound how many items a list can have, and so what
/// a rule may cost.
fn around_rules(schema: &Value) -> Option<Value> {
    if schema.has(RULES) {
        return Some(schema.clone());
    }
    let leading: Map<_, _> =
        schema.entries("properties").filter_map(|(name, it)| Some((name.clone(), around_rules(it)?))).collect();
    let inner = ["items", "additionalProperties"].into_iter().find_map(|it| Some((it, around_rules(schema.get(it)?)?)));
    if leading.is_empty() && inner.is_none() {
        return None;
    }
    if ["default", "allOf", "anyOf", "oneOf", "not"].iter().any(|it| schema.has(it)) {
        return Some(schema.clone());
    }
    let is_needed = |name: &str, field: &Value| field.has("default") || schema.texts("required").any(|it| it == name);
    let kept = schema.entries("properties").filter_map(|(name, field)| {
        Some((name.clone(), leading.get(name).or(Some(field).filter(|_| is_needed(name, field)))?.clone()))
    });
    let mut map: Map<_, _> =
        schema.entries("").filter(|(key, _)| *key != "properties").map(|(key, it)| (key.clone(), it.clone())).collect();
    map.extend(schema.has("properties").then(|| ("properties".to_owned(), Value::Object(kept.collect()))));
    map.extend(inner.map(|(key, kept)| (key.to_owned(), kept)));
    Some(map.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_large_crd_keeps_its_rules_and_what_is_required_beside_them() {
        let crd = |ruled: Value| {
            let bulk: Map<_, _> = (0..2000).map(|n| (format!("field{n}"), json!({"type": "string"}))).collect();
            let fields = json!({"description": {"type": "string", "description": "long"}, "bulk": {"properties": bulk}, "ruled": ruled});
            json!({"spec": {"versions": [{"schema": {"openAPIV3Schema": {"required": ["description"], "properties": fields}}}]}})
        };
        assert_eq!(sketch(&crd(json!({}))), None);
        let ruled = json!({RULES: [{"rule": "true"}]});
        let kept = sketch(&crd(ruled.clone())).unwrap();
        let expected = json!({"description": {"type": "string"}, "ruled": ruled});
        assert_eq!(*kept["spec"]["versions"][0].at("schema.openAPIV3Schema.properties"), expected);
    }
}
