//! The metadata of the objects around a deletion.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{GroupKind, Json, ObjectKey};
use serde_json::Value;

use crate::{Query, Store};

/// Kept apart from the facts, whose objects are whole.
#[derive(Debug, Default)]
pub struct Census {
    store: Store,
    /// By the UID of an owner.
    owned: BTreeMap<String, BTreeSet<ObjectKey>>,
    /// With the server's reason.
    unread: BTreeMap<Query, String>,
}

impl Census {
    /// Takes the list of a kind, in one namespace or in all.
    pub fn record(&mut self, query: Query, answer: Result<Vec<Value>, String>) {
        let objects = match answer {
            Ok(objects) => objects,
            Err(reason) => return drop(self.unread.insert(query, reason)),
        };
        for object in &objects {
            for owner in object.items("metadata.ownerReferences") {
                self.owned.entry(owner.text_or_empty("uid").to_owned()).or_default().insert(ObjectKey::of(object));
            }
        }
        self.store.record(&query, objects);
    }

    pub(super) fn has_asked(&self, query: &Query) -> bool {
        self.store.covers(&query.kind, query.namespace.as_deref()) || self.unread.contains_key(query)
    }

    pub(super) fn refusal(&self, query: &Query) -> Option<&String> {
        self.unread.get(query).filter(|_| !self.store.covers(&query.kind, query.namespace.as_deref()))
    }

    pub fn get(&self, key: &ObjectKey) -> Option<&Value> {
        self.store.get(key)
    }

    pub(super) fn list<'a>(
        &'a self,
        kind: &GroupKind,
        namespace: Option<&str>,
    ) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.store.list(kind, namespace)
    }

    pub(super) fn owned_by(&self, uid: &str) -> impl Iterator<Item = (&ObjectKey, &Value)> + use<'_> {
        self.owned.get(uid).into_iter().flatten().filter_map(|key| Some((key, self.store.get(key)?)))
    }
}
