//! What each installation of a named stack has put into a cluster.

mod choice;
mod cluster;
mod format;
mod installation;
pub mod rules;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use bringup_model::{Apis, Json, ObjectKey, Release};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use crate::item::MANAGED;
pub(crate) use choice::Selection;
pub use choice::{Choice, choose_by_flags};
pub(crate) use cluster::wanted_elsewhere;
pub use cluster::{Inventories, Stored};
pub use format::{InventoryName, query};
pub use installation::Installation;
pub(crate) use installation::Mark;

use crate::{RELEASE_NAME, RELEASE_NAMESPACE};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inventory {
    /// The stack's name, where the inventory has another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack: Option<String>,
    /// As in [`Installation`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub components: BTreeMap<String, Entry>,
    /// The objects that were there already when a run after the first one listed them. A rollback leaves them.
    #[serde(default, with = "format::grouped", skip_serializing_if = "BTreeSet::is_empty")]
    pub adopted: BTreeSet<ObjectKey>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    /// More than one only while a renamed release awaits its uninstall.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub releases: BTreeSet<ReleaseName>,
    /// Releases whose marks are on this component's objects: other stacks', and the stack's own former ones.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub shared_with: BTreeSet<ReleaseName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<Unfinished>,
    /// Whether its live objects may hold the value of a secret variable.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reads_secret: bool,
    /// Its inputs that were empty already when it was last pruned.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub empty_inputs: BTreeSet<String>,
    #[serde(with = "format::grouped", skip_serializing_if = "BTreeSet::is_empty")]
    pub objects: BTreeSet<ObjectKey>,
    /// They go only with their component, since a chart may render a hook on its first install alone.
    #[serde(with = "format::grouped", skip_serializing_if = "BTreeSet::is_empty")]
    pub hooks: BTreeSet<ObjectKey>,
}

/// Work with hooks that a run began on a component. A Helm release's own record tells this instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unfinished {
    Install,
    Upgrade,
    /// Its pre-delete hooks have run, and what they need may be gone.
    Delete,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ReleaseName {
    pub namespace: String,
    pub name: String,
}

impl ReleaseName {
    pub fn of(release: &Release) -> Self {
        Self { namespace: release.namespace.clone(), name: release.name.clone() }
    }

    /// The release that has marked an object as its own.
    pub fn on(live: &Value) -> Option<Self> {
        let (namespace, name) = live.annotation(RELEASE_NAMESPACE).zip(live.annotation(RELEASE_NAME))?;
        Some(Self { namespace: namespace.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for ReleaseName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

impl Entry {
    pub fn lists(&self, key: &ObjectKey) -> bool {
        self.objects.contains(key) || self.hooks.contains(key)
    }
}

impl Inventory {
    pub fn lists(&self, key: &ObjectKey) -> bool {
        self.components.values().any(|entry| entry.lists(key))
    }

    fn keys(&self) -> impl Iterator<Item = &ObjectKey> {
        self.components.values().flat_map(|entry| entry.objects.iter().chain(&entry.hooks))
    }

    pub fn has_release(&self, release: &ReleaseName) -> bool {
        self.components.values().any(|entry| entry.releases.contains(release))
    }

    fn installation(&self, name: &InventoryName) -> Installation {
        let stack = self.stack.clone().unwrap_or_else(|| name.to_string());
        Installation { stack, environment: self.environment.clone(), namespace: self.namespace.clone() }
    }

    /// The namespace that has most of its objects.
    pub(crate) fn main_namespace(&self) -> Option<&str> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for namespace in self.components.values().flat_map(|it| &it.objects).filter_map(ObjectKey::namespace) {
            *counts.entry(namespace).or_default() += 1;
        }
        counts.into_iter().max_by_key(|(_, number)| *number).map(|(namespace, _)| namespace)
    }

    /// An object whose kind appears only at run time is recorded with a namespace, before its scope is known.
    fn settle_scopes(&mut self, apis: &Apis) {
        let settle = |key: ObjectKey| match apis.preferred(&key.kind) {
            Some(resource) if !resource.namespaced => key.kind.named(None, &key.name),
            _ => key,
        };
        for keys in self.components.values_mut().flat_map(|entry| [&mut entry.objects, &mut entry.hooks]) {
            *keys = std::mem::take(keys).into_iter().map(settle).collect();
        }
    }
}
