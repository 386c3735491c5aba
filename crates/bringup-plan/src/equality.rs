//! Whether the server would store two values alike. `false` means "not known to": only a dry run can tell more.
//!
//! A custom object is stored as it is sent. A built-in one passes through Go's types, which drop some zero values, keep
//! others, fill in defaults and respell quantities. So the schemas here are those of built-in types alone.

use bringup_model::{FieldPath, Json, Quantity, Schema, Segment};
use serde_json::Value;

/// Common fields that mean the same with this value as without: Go drops it, or fills it in. An entry that is missing
/// costs a dry run. A wrong one would skip a change, so a field that is a pointer in Go has no zero here.
const IMPLIED: &[(&str, &str, &str)] = &[
    ("admissionregistration.v1.NamedRuleWithOperations", "scope", "*"),
    ("admissionregistration.v1.RuleWithOperations", "scope", "*"),
    ("apiextensions.v1.CustomResourceColumnDefinition", "priority", "0"),
    ("apiextensions.v1.CustomResourceDefinitionSpec", "preserveUnknownFields", "false"),
    ("apiextensions.v1.CustomResourceDefinitionVersion", "deprecated", "false"),
    ("apiextensions.v1.JSONSchemaProps", "description", ""),
    ("apiextensions.v1.JSONSchemaProps", "nullable", "false"),
    ("core.v1.EnvVar", "value", ""),
    ("core.v1.ObjectFieldSelector", "apiVersion", "v1"),
    ("core.v1.PersistentVolumeClaim", "apiVersion", "v1"),
    ("core.v1.PersistentVolumeClaim", "kind", "PersistentVolumeClaim"),
    ("core.v1.PersistentVolumeClaim", "status", r#"{"phase":"Pending"}"#),
    ("core.v1.PersistentVolumeClaimSpec", "volumeMode", "Filesystem"),
    ("core.v1.PodSpec", "hostIPC", "false"),
    ("core.v1.PodSpec", "hostNetwork", "false"),
    ("core.v1.PodSpec", "hostPID", "false"),
    ("core.v1.PodSpec", "priorityClassName", ""),
    ("core.v1.Probe", "initialDelaySeconds", "0"),
    ("core.v1.ResourceFieldSelector", "divisor", "0"),
    ("core.v1.Toleration", "effect", ""),
    ("core.v1.Toleration", "key", ""),
    ("core.v1.Toleration", "value", ""),
    ("core.v1.VolumeMount", "readOnly", "false"),
    ("core.v1.VolumeMount", "subPath", ""),
    ("networking.v1.NetworkPolicyPort", "protocol", "TCP"),
    ("rbac.v1.RoleRef", "apiGroup", "rbac.authorization.k8s.io"),
    ("rbac.v1.Subject", "apiGroup", ""),
    ("rbac.v1.Subject", "apiGroup", "rbac.authorization.k8s.io"),
    ("rbac.v1.Subject", "namespace", ""),
    ("resource.v1.ExactDeviceRequest", "allocationMode", "ExactCount"),
];

/// The Go type of a value, if it has one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct GoType(Option<Schema<'static>>);

impl GoType {
    /// Of a custom object, only the metadata has a type.
    pub(crate) fn of(object: &Value) -> Self {
        let builtin = Schema::builtin(object.text_or_empty("apiVersion"), object.text_or_empty("kind"));
        Self(builtin.or_else(|| Some(Schema { node: &ANY_OBJECT, type_name: None })))
    }

    pub(crate) fn is_known(self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn is_metadata(self) -> bool {
        self.is("ObjectMeta")
    }

    fn is(self, name: &str) -> bool {
        self.0.and_then(|schema| schema.type_name?.rsplit('.').next()) == Some(name)
    }

    pub(crate) fn field(self, key: &str) -> Self {
        let inner = Self(self.0.and_then(|schema| schema.field(key)));
        if inner.is("JSONSchemaPropsOrArray") || inner.is("JSONSchemaPropsOrBool") {
            return Self(Schema::builtin_type("apiextensions.v1.JSONSchemaProps"));
        }
        // Any JSON goes there, and is kept as it is.
        if inner.is("JSON") { Self(None) } else { inner }
    }

    pub(crate) fn item(self) -> Self {
        Self(self.0.and_then(Schema::item))
    }

    pub(crate) fn at(self, path: &FieldPath) -> Self {
        path.0.iter().fold(self, |outer, segment| match segment {
            Segment::Key(key) => outer.field(key),
            Segment::Index(_) => outer.item(),
        })
    }

    /// Whether the field of this type means the same with this value as without.
    pub(crate) fn implies(self, key: &str, value: &Value) -> bool {
        let Some((outer, inner)) = self.0.zip(self.field(key).0) else { return false };
        let is_listed = |(name, field, text): &(&str, &str, &str)| {
            *field == key
                && outer.type_name == Some(name)
                && value
                    .as_str()
                    .map_or_else(|| serde_json::from_str::<Value>(text).is_ok_and(|it| it == *value), |it| it == *text)
        };
        outer.node["properties"].get(key).is_some()
            && match value {
                Value::Null => true,
                Value::Array(items) => items.is_empty() && inner.node["type"] == "array",
                Value::Object(map) if map.is_empty() => inner.node.has("additionalProperties"),
                _ => IMPLIED.iter().any(is_listed),
            }
    }

    /// Whether writing `wanted` in place of `live`, whole, is known to change nothing.
    pub(crate) fn equal(self, live: &Value, wanted: &Value) -> bool {
        match (live, wanted) {
            _ if live == wanted => true,
            (Value::Object(theirs), Value::Object(ours)) => {
                let mut keys = ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key)));
                keys.all(|key| match (theirs.get(key), ours.get(key)) {
                    (Some(live), Some(wanted)) if !live.is_null() => self.field(key).equal(live, wanted),
                    (live, wanted) => live == wanted || live.into_iter().chain(wanted).all(|it| self.implies(key, it)),
                })
            }
            (Value::Array(theirs), Value::Array(ours)) => {
                theirs.len() == ours.len()
                    && theirs.iter().zip(ours).all(|(live, wanted)| self.item().equal(live, wanted))
            }
            (Value::String(_), _) if self.is("Quantity") => is_respelled(live, wanted),
            (Value::Number(live), Value::Number(wanted)) => {
                live.is_f64() != wanted.is_f64() && live.as_f64() == wanted.as_f64()
            }
            _ => false,
        }
    }

    /// Removes what the server is known to drop, or to fill in anyway.
    pub(crate) fn strip(self, value: &mut Value, live: &Value) {
        match value {
            Value::Object(map) => {
                map.retain(|key, inner| !(live[key].is_null() && self.implies(key, inner)));
                map.iter_mut().for_each(|(key, inner)| self.field(key).strip(inner, &live[key]));
            }
            Value::Array(items) => items.iter_mut().enumerate().for_each(|(at, it)| self.item().strip(it, &live[at])),
            _ => {}
        }
    }
}

static ANY_OBJECT: std::sync::LazyLock<Value> =
    std::sync::LazyLock::new(|| serde_json::json!({"properties": {"metadata": {"$ref": "meta.v1.ObjectMeta"}}}));

/// The server writes `0.5` as `500m`, but keeps the notation: `1024` doesn't become `1Ki`.
fn is_respelled(live: &Value, wanted: &Value) -> bool {
    let notation =
        |value: &Value| value.as_str().map_or((false, false), |it| (it.ends_with('i'), it.contains(['e', 'E'])));
    notation(live) == notation(wanted) && Quantity::of(wanted).is_some_and(|it| Quantity::of(live) == Some(it))
}

/// Gives a custom object's quantities the spelling that an operator's webhook has given them, as Kueue's does on a create.
pub(crate) fn keep_spelling(schema: Schema, wanted: &mut Value, live: &Value) {
    let is_quantity = schema.node.text_or_empty("pattern").contains("[KMGTPE]i");
    match wanted {
        _ if wanted == live => {}
        Value::Object(map) => {
            for (key, inner) in map {
                schema.field(key).into_iter().for_each(|schema| keep_spelling(schema, inner, &live[key]));
            }
        }
        Value::Array(items) => {
            for (inner, live) in items.iter_mut().zip(live.items("")) {
                schema.item().into_iter().for_each(|schema| keep_spelling(schema, inner, live));
            }
        }
        _ if is_quantity && live.is_string() && is_respelled(live, wanted) => wanted.clone_from(live),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn named(name: &'static str) -> GoType {
        GoType(Some(Schema::builtin_type(name).unwrap()))
    }

    #[test]
    fn the_table_names_real_fields() {
        for (name, field, _) in IMPLIED {
            assert!(named(name).field(field).is_known(), "{name}.{field}");
        }
        assert!(
            GoType::of(&json!({"apiVersion": "example.test/v1", "kind": "Widget"})).field("metadata").is_metadata()
        );
    }

    #[test]
    fn only_what_go_drops_or_fills_in_is_no_difference() {
        let peer = named("networking.v1.NetworkPolicyIngressRule");
        assert!(peer.equal(&json!({"ports": [{"protocol": "TCP"}]}), &json!({"ports": [{}], "from": []})));
        let (narrow, wide) = (json!({"from": [{}]}), json!({"from": [{"namespaceSelector": {}}]}));
        assert!(!peer.equal(&narrow, &wide) && !peer.equal(&wide, &narrow));
        for zero in [json!(false), json!(0), json!(""), json!({}), json!([]), Value::Null] {
            let (without, with) = (json!({}), json!({"a": zero}));
            assert!(!GoType(None).equal(&without, &with) && !GoType(None).equal(&with, &without), "{with}");
        }
    }

    #[test]
    fn a_custom_object_keeps_the_live_spelling_of_an_equal_quantity_and_of_nothing_else() {
        let quantity = json!({"x-kubernetes-int-or-string": true, "pattern": "^[0-9.]+(([KMGTPE]i)|[numkMGTPE])?$"});
        let node = json!({"properties": {"quotas": {"items": quantity}, "port": {"x-kubernetes-int-or-string": true}}});
        let mut wanted = json!({"quotas": [16, "0.5", 9], "port": 80});
        let live = json!({"quotas": ["16", "500m", "8"], "port": "80"});
        keep_spelling(Schema { node: &node, type_name: None }, &mut wanted, &live);
        assert_eq!(wanted, json!({"quotas": ["16", "500m", 9], "port": 80}));
    }

    #[test]
    fn quantities_are_compared_by_amount_only_where_the_server_respells_them() {
        let (resources, live) =
            (named("core.v1.ResourceRequirements"), json!({"limits": {"cpu": "500m", "memory": "1Ki"}}));
        assert!(resources.equal(&live, &json!({"limits": {"cpu": 0.5, "memory": "1Ki"}})));
        assert!(!resources.equal(&live, &json!({"limits": {"cpu": 0.5, "memory": 1024}})));
        assert!(!GoType(None).equal(&live, &json!({"limits": {"cpu": 0.5, "memory": "1Ki"}})));
    }
}
