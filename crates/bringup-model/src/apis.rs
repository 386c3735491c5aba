//! Which kinds a cluster serves, and where.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::schema::BUILTIN;
use crate::{GroupKind, Json};

/// One version of one kind. All the objects of a plan that have it share one copy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ApiResource(Arc<ResourceParts>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ResourceParts {
    #[serde(flatten)]
    pub kind: GroupKind,
    pub version: String,
    pub plural: String,
    pub namespaced: bool,
}

impl Deref for ApiResource {
    type Target = ResourceParts;

    fn deref(&self) -> &ResourceParts {
        &self.0
    }
}

impl ApiResource {
    pub fn new(kind: GroupKind, version: &str, plural: &str, namespaced: bool) -> Self {
        Self(Arc::new(ResourceParts { kind, version: version.to_owned(), plural: plural.to_owned(), namespaced }))
    }

    pub fn api_version(&self) -> String {
        if self.kind.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.kind.group, self.version) }
    }

    /// The versions that a CRD serves, the stored one first.
    pub fn of_crd(crd: &Value) -> Vec<Self> {
        let mut versions: Vec<_> = crd.items("spec.versions").iter().filter(|entry| entry.is_true("served")).collect();
        versions.sort_by_key(|entry| !entry.is_true("storage"));
        let (plural, namespaced) = (crd.text_or_empty("spec.names.plural"), crd.at("spec.scope") != "Cluster");
        let resource =
            |entry: &Value| Self::new(GroupKind::defined_by(crd), entry.text_or_empty("name"), plural, namespaced);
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
            ApiResource::new(GroupKind::new(group, kind), version, plural, *namespaced)
        };
        BUILTIN.kinds.iter().rev().map(resource).collect()
    }

    pub fn is_builtin(kind: &GroupKind) -> bool {
        static STOCK: LazyLock<Apis> = LazyLock::new(Apis::builtin);
        STOCK.0.contains_key(kind)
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
