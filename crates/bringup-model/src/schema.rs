//! One view of the OpenAPI schemas of built-in kinds and of custom resources.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Json, Version};

#[derive(Deserialize)]
pub(crate) struct Builtin {
    /// API version, kind, plural, whether it is namespaced, and the name of its type.
    pub(crate) kinds: Vec<(String, String, String, bool, String)>,
    types: Map<String, Value>,
}

/// The names and types of the fields that a stock API server knows.
pub(crate) static BUILTIN: LazyLock<Builtin> =
    LazyLock::new(|| serde_json::from_str(include_str!("builtin.json")).expect("the built-in table is valid"));

#[derive(Clone, Copy, Debug)]
pub struct Schema<'a> {
    /// The OpenAPI node, with any reference resolved.
    pub node: &'a Value,
    /// The name of a built-in type, such as `core.v1.Container`.
    pub type_name: Option<&'a str>,
}

impl<'a> Schema<'a> {
    /// The Kubernetes version whose built-in kinds bringup knows.
    pub const BUILTIN_VERSION: Version = Version::new(1, 34, 3);

    pub fn builtin(api_version: &str, kind: &str) -> Option<Self> {
        let (.., name) = BUILTIN.kinds.iter().find(|entry| entry.0 == api_version && entry.1 == kind)?;
        Self::builtin_type(name)
    }

    pub fn builtin_type(name: &'a str) -> Option<Self> {
        Some(Self { node: BUILTIN.types.get(name)?, type_name: Some(name) })
    }

    pub fn of_crd(crd: &'a Value, version: &str) -> Option<Self> {
        let version = crd.items("spec.versions").iter().find(|entry| entry["name"] == version)?;
        Self::resolve(version.at("schema.openAPIV3Schema"))
    }

    fn resolve(node: &'a Value) -> Option<Self> {
        match node["$ref"].as_str() {
            Some(name) => Self::builtin_type(name),
            None => node.is_object().then_some(Self { node, type_name: None }),
        }
    }

    /// The schema of a named field, or of any value of a map.
    pub fn field(self, name: &str) -> Option<Self> {
        Self::resolve(&self.node["properties"][name]).or_else(|| Self::resolve(&self.node["additionalProperties"]))
    }

    pub fn item(self) -> Option<Self> {
        Self::resolve(&self.node["items"])
    }

    /// The fields by which server-side apply tells this list's items apart. Empty for other lists.
    pub fn list_keys(self) -> Vec<&'a str> {
        self.node.texts("x-kubernetes-list-map-keys").collect()
    }

    /// The field by which a strategic merge patch matches this list's items.
    pub fn merge_key(self) -> Option<&'a str> {
        self.node.text("x-kubernetes-patch-merge-key")
    }

    pub fn is_set(self) -> bool {
        self.node["x-kubernetes-list-type"] == "set"
    }

    pub fn is_nullable(self) -> bool {
        self.node.is_true("nullable")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_lead_from_a_kind_to_the_keys_of_its_lists() {
        let deployment = Schema::builtin("apps/v1", "Deployment").unwrap();
        let containers = ["spec", "template", "spec", "containers"].into_iter().try_fold(deployment, Schema::field);
        let ports = containers.unwrap().item().unwrap().field("ports").unwrap();
        assert_eq!((ports.list_keys(), ports.merge_key()), (vec!["containerPort", "protocol"], Some("containerPort")));
    }
}
