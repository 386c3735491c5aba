//! What is known of the target cluster before the first write.

use std::collections::BTreeMap;

use bringup_knowledge::{Knowledge, Platform, apis_of};
use bringup_model::{ApiError, Apis, Component, Json, ObjectKey, Schema, Version, kinds};
use serde_json::Value;

use crate::{Live, Presence, Query, Store};

/// Where the lock and the inventories live, unless the user names another namespace.
pub const STATE_NAMESPACE: &str = "bringup-system";

pub fn lock_key(state_namespace: &str) -> ObjectKey {
    kinds::LEASE.named(Some(state_namespace), "bringup")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FactSource {
    Live,
    Snapshot,
    /// There is no cluster, only a platform and a version.
    Assumed,
}

#[derive(Clone, Debug)]
pub struct Facts {
    pub source: FactSource,
    /// The platform, if it was asked for and so needn't be recognised.
    pub target: Option<String>,
    /// The platform that was recognised once the nodes had been read. Empty for none.
    pub platform: Option<String>,
    /// As the server reports it, with any vendor suffix.
    pub kube_version: String,
    pub apis: Apis,
    /// API versions whose discovery failed, so that their kinds are unknown rather than unserved.
    pub unavailable_apis: Vec<String>,
    pub default_namespace: String,
    pub state_namespace: String,
    pub store: Store,
    /// What couldn't be read, with the server's reason. The queries name no version.
    pub unread: BTreeMap<Query, ApiError>,
    /// The server's own answer, where a dry run got one.
    pub critical_pods_need_quota: Option<bool>,
}

impl Facts {
    pub fn assumed(target: Option<String>, kube_version: Option<String>) -> Self {
        let version = kube_version.as_deref().and_then(Version::parse).unwrap_or(Schema::BUILTIN_VERSION);
        Self {
            source: FactSource::Assumed,
            apis: apis_of(&Knowledge::builtin(), target.as_deref(), version),
            target,
            platform: None,
            kube_version: kube_version.unwrap_or_else(|| format!("v{}", Schema::BUILTIN_VERSION)),
            unavailable_apis: Vec::new(),
            default_namespace: "default".to_owned(),
            state_namespace: STATE_NAMESPACE.to_owned(),
            store: Store::default(),
            unread: BTreeMap::new(),
            critical_pods_need_quota: None,
        }
    }

    /// The platform that was asked for, or else the one whose marks the cluster has.
    pub fn platform<'a>(&self, knowledge: &'a Knowledge) -> Option<(&'a String, &'a Platform)> {
        if let Some(target) = self.target.as_ref().or(self.platform.as_ref()) {
            return knowledge.platforms.get_key_value(target);
        }
        knowledge.platforms.iter().find(|(_, platform)| {
            platform.version_marks.iter().any(|mark| self.kube_version.contains(mark))
                || self.apis.iter().any(|api| platform.api_groups.iter().any(|group| *group == api.kind.group))
                || self.nodes().any(|node| platform.node_labels.iter().any(|label| node.label(label).is_some()))
        })
    }

    /// Where the component's objects go if they name no namespace.
    pub(crate) fn namespace_for<'a>(&'a self, component: &'a Component) -> &'a str {
        let of_release = component.release.as_ref().map(|release| release.namespace.as_str());
        component.namespace.as_deref().or(of_release).unwrap_or(&self.default_namespace)
    }

    /// Whether a cluster or the user has named the version.
    pub fn is_version_known(&self) -> bool {
        self.source != FactSource::Assumed || self.kube_version != format!("v{}", Schema::BUILTIN_VERSION)
    }

    pub fn version(&self) -> Version {
        Version::parse(&self.kube_version).unwrap_or(Schema::BUILTIN_VERSION)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Value> {
        self.store.list(&kinds::NODE, None)
    }

    pub fn namespace(&self, name: &str) -> Presence<'_> {
        self.store.presence(&kinds::NAMESPACE.named(None, name))
    }

    /// Takes the server's answer to a query, or its refusal.
    pub fn record(&mut self, query: &Query, answer: Result<Vec<Value>, ApiError>) {
        let unversioned = Query { version: None, ..query.clone() };
        match answer {
            Ok(objects) => {
                self.unread.remove(&unversioned);
                self.store.record(query, objects);
            }
            Err(error) => _ = self.unread.insert(unversioned, error),
        }
    }

    /// The object, or that none was found, or why the server didn't say.
    pub fn read(&self, key: &ObjectKey) -> Result<Option<&Live>, &ApiError> {
        match self.presence(key) {
            Presence::Present(object) => Ok(Some(object)),
            Presence::Absent => Ok(None),
            Presence::Unknown => {
                let queries = [Query::one(key), Query::all(&key.kind, key.namespace()), Query::all(&key.kind, None)];
                queries.iter().find_map(|query| self.unread.get(query)).map_or(Ok(None), Err)
            }
        }
    }

    /// As the store says, and absent also where its namespace is.
    pub fn presence(&self, key: &ObjectKey) -> Presence<'_> {
        match key.namespace().map(|name| self.namespace(name)) {
            Some(Presence::Absent) => Presence::Absent,
            _ => self.store.presence(key),
        }
    }
}
