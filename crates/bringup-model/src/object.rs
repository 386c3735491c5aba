//! A Kubernetes object of the input.

use serde_json::Value;

use crate::{GroupKind, Hook, Json, ObjectKey, Origin};

/// How an object takes part in an install.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Ordinary,
    /// From a chart's `crds/` folder, and so no part of its release.
    ChartCrd,
    Hook(Hook),
    /// Created if absent, and never updated or pruned.
    CreateOnly,
    /// Never created, and deleted if present.
    Tombstone,
    /// Something else creates it, and the install waits until it is ready.
    Awaited,
}

#[derive(Clone, Debug)]
pub struct Object {
    /// Follows `body`: call [`Object::rekey`] after changing the name or the namespace.
    pub key: ObjectKey,
    pub body: Value,
    pub origin: Origin,
    pub role: Role,
    /// The name of the component that ships it.
    pub component: String,
}

impl Object {
    pub fn new(body: Value, origin: Origin) -> Self {
        Self { key: key_of(&body), body, origin, role: Role::Ordinary, component: String::new() }
    }

    pub fn rekey(&mut self) {
        self.key = key_of(&self.body);
    }

    pub fn is(&self, kind: &GroupKind) -> bool {
        self.key.kind == *kind
    }

    pub fn api_version(&self) -> &str {
        self.body.text_or_empty("apiVersion")
    }

    /// The API version without its group.
    pub fn version(&self) -> &str {
        self.api_version().rsplit('/').next().unwrap_or_default()
    }

    pub fn hook(&self) -> Option<&Hook> {
        match &self.role {
            Role::Hook(hook) => Some(hook),
            _ => None,
        }
    }

    pub fn set_namespace(&mut self, namespace: Option<&str>) {
        if let Some(metadata) = self.body.get_mut("metadata").and_then(Value::as_object_mut) {
            match namespace {
                Some(namespace) => metadata.insert("namespace".to_owned(), namespace.into()),
                None => metadata.shift_remove("namespace"),
            };
        }
        self.rekey();
    }
}

impl Json for Object {
    fn at(&self, path: &str) -> &Value {
        self.body.at(path)
    }
}

/// An object that has only a `generateName` goes by that prefix until it is created.
fn key_of(body: &Value) -> ObjectKey {
    let name = body.text("metadata.name").or(body.text("metadata.generateName")).unwrap_or_default();
    ObjectKey::new(GroupKind::of(body), body.namespace(), name)
}
