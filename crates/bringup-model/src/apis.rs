//! Which kinds a cluster serves, and where.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::schema::BUILTIN;
use crate::{GroupKind, Json};

/// One version of one kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ApiResource {
    #[serde(flatten)]
    pub kind: GroupKind,
    pub version: String,
    pub plural: String,
    pub namespaced: bool,
}

impl ApiResource {
    pub fn api_version(&self) -> String {
        if self.kind.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.kind.group, self.version) }
    }

    /// The versions that a CRD serves, the stored one first.
    pub fn of_crd(crd: &Value) -> Vec<Self> {
        let mut versions: Vec<_> = crd.items("spec.versions").iter().filter(|entry| entry.is_true("served")).collect();
        versions.sort_by_key(|entry| !entry.is_true("storage"));
        let resource = |entry: &Value| Self {
            kind: GroupKind::defined_by(crd),
            version: entry.text_or_empty("name").to_owned(),
            plural: crd.text_or_empty("spec.names.plural").to_owned(),
            namespaced: crd.at("spec.scope") != "Cluster",
        };
        versions.into_iter().map(resource).collect()
    }
}

/// A kind's versions keep the order in which they were added, so the preferred one comes first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Apis(BTreeMap<GroupKind, Vec<ApiResource>>);

impl Apis {
    /// What a stock cluster of [`crate::Schema::BUILTIN_VERSION`] serves.
    pub fn builtin() -> Self {
        let resource = |(api_version, kind, plural, namespaced, _): &(String, String, String, bool, String)| {
            let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
            let kind = GroupKind::new(group, kind);
            ApiResource { kind, version: version.to_owned(), plural: plural.clone(), namespaced: *namespaced }
        };
        BUILTIN.kinds.iter().rev().map(resource).collect()
    }

    pub fn is_builtin(kind: &GroupKind) -> bool {
        let group_of = |api_version: &'static str| api_version.split_once('/').map_or("", |(group, _)| group);
        BUILTIN.kinds.iter().any(|entry| entry.1 == kind.kind && group_of(&entry.0) == kind.group)
    }

    pub fn add(&mut self, resource: ApiResource) {
        let versions = self.0.entry(resource.kind.clone()).or_default();
        if !versions.iter().any(|known| known.version == resource.version) {
            versions.push(resource);
        }
    }

    /// Serves a CRD's kind as that CRD says, in place of what was served before.
    pub fn define(&mut self, crd: &Value) {
        self.0.insert(GroupKind::defined_by(crd), ApiResource::of_crd(crd));
    }

    pub fn retain(&mut self, keep: impl Fn(&ApiResource) -> bool) {
        self.0.values_mut().for_each(|versions| versions.retain(&keep));
    }

    pub fn versions(&self, kind: &GroupKind) -> &[ApiResource] {
        self.0.get(kind).map_or(&[], Vec::as_slice)
    }

    pub fn preferred(&self, kind: &GroupKind) -> Option<&ApiResource> {
        self.versions(kind).first()
    }

    pub fn find(&self, kind: &GroupKind, version: &str) -> Option<&ApiResource> {
        self.versions(kind).iter().find(|resource| resource.version == version)
    }

    pub fn iter(&self) -> impl Iterator<Item = &ApiResource> {
        self.0.values().flatten()
    }

    /// What Helm's `.Capabilities.APIVersions` holds on such a cluster.
    pub fn helm_capabilities(&self) -> BTreeSet<String> {
        self.iter().flat_map(|api| [format!("{}/{}", api.api_version(), api.kind.kind), api.api_version()]).collect()
    }
}

impl FromIterator<ApiResource> for Apis {
    fn from_iter<I: IntoIterator<Item = ApiResource>>(resources: I) -> Self {
        let mut apis = Self::default();
        resources.into_iter().for_each(|resource| apis.add(resource));
        apis
    }
}
