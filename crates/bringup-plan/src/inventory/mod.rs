//! What each named stack has put into a cluster.

mod format;
mod ledger;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use bringup_model::{Apis, Finding, Json, ObjectKey, Release, kinds};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use format::{key_of, query};

use crate::{FactSource, Facts, RELEASE_NAME, RELEASE_NAMESPACE};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inventory {
    pub components: BTreeMap<String, Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    /// More than one only while a renamed release awaits its uninstall.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub releases: BTreeSet<ReleaseName>,
    /// Other stacks' releases, whose marks are on objects that this component ships too.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub shared_with: BTreeSet<ReleaseName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<Unfinished>,
    /// Whether its live objects may hold the value of a secret variable.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reads_secret: bool,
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

    pub fn has_release(&self, release: &ReleaseName) -> bool {
        self.components.values().any(|entry| entry.releases.contains(release))
    }

    /// An object whose kind appears only at run time is recorded with a namespace, before its scope is known.
    fn settle_scopes(&mut self, apis: &Apis) {
        let settle = |mut key: ObjectKey| {
            key.namespace.take_if(|_| apis.preferred(&key.kind).is_some_and(|resource| !resource.namespaced));
            key
        };
        for keys in self.components.values_mut().flat_map(|entry| [&mut entry.objects, &mut entry.hooks]) {
            *keys = std::mem::take(keys).into_iter().map(settle).collect();
        }
    }
}

/// The inventories of a cluster, as they were before the run.
#[derive(Debug, Default)]
pub struct Inventories {
    pub own: Inventory,
    /// By the names of their stacks.
    pub others: BTreeMap<String, Inventory>,
    /// Why other stacks' inventories can't be read. That matters only to a run that deletes something.
    pub(crate) faults: Vec<Finding>,
}

impl Inventories {
    pub(crate) fn read(stack: Option<&str>, facts: &Facts, apis: &Apis, findings: &mut Vec<Finding>) -> Self {
        let mut all = Self::default();
        let namespace = &facts.state_namespace;
        // A snapshot has the names of ConfigMaps, and none of their data.
        for stored in facts.store.list(&kinds::CONFIG_MAP, Some(namespace)).filter(|_| facts.source == FactSource::Live)
        {
            let Some(name) = format::stack_of(stored) else { continue };
            match Inventory::decode(stored) {
                Ok(mut inventory) => {
                    inventory.settle_scopes(apis);
                    if stack == Some(name) {
                        all.own = inventory;
                    } else {
                        all.others.insert(name.to_owned(), inventory);
                    }
                }
                Err(fault) if stack == Some(name) => findings.push(*fault),
                Err(fault) => all.faults.push(*fault),
            }
        }
        all
    }

    /// Another stack that ships the object.
    pub fn other_with(&self, key: &ObjectKey) -> Option<&String> {
        self.others.iter().find(|(_, other)| other.lists(key)).map(|(name, _)| name)
    }

    pub fn other_with_release(&self, release: &ReleaseName) -> Option<&String> {
        self.others.iter().find(|(_, other)| other.has_release(release)).map(|(name, _)| name)
    }
}
