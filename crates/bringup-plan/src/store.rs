//! Objects that were read from a cluster, and how much of the cluster they cover.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bringup_model::{GroupKind, Json, ObjectKey, Selector};
use serde_json::Value;

use crate::Live;

pub static PACKAGE_MANIFEST: GroupKind = GroupKind::known("packages.operators.coreos.com", "PackageManifest");

/// Something to read from a cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    pub kind: GroupKind,
    /// Without one, or where it isn't served, the preferred version is read.
    pub version: Option<String>,
    /// Without one, all namespaces are read.
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub label_selector: Option<String>,
    pub field_selector: Option<String>,
}

impl Query {
    pub fn all(kind: &GroupKind, namespace: Option<&str>) -> Self {
        let namespace = namespace.map(str::to_owned);
        Self { kind: kind.clone(), version: None, namespace, name: None, label_selector: None, field_selector: None }
    }

    pub fn one(key: &ObjectKey) -> Self {
        Self { name: Some(key.name.clone()), ..Self::all(&key.kind, key.namespace()) }
    }

    pub fn in_version(self, version: &str) -> Self {
        Self { version: Some(version.to_owned()), ..self }
    }

    pub fn with_labels(self, selector: impl Into<String>) -> Self {
        Self { label_selector: Some(selector.into()), ..self }
    }

    pub fn with_fields(self, selector: impl Into<String>) -> Self {
        Self { field_selector: Some(selector.into()), ..self }
    }

    /// Whether an answer to this query holds all of an answer to the other.
    pub fn includes(&self, other: &Self) -> bool {
        let is_wider = |own: &Option<String>, other: &Option<String>| own.is_none() || own == other;
        self.kind == other.kind
            && is_wider(&self.namespace, &other.namespace)
            && is_wider(&self.name, &other.name)
            && is_wider(&self.label_selector, &other.label_selector)
            && is_wider(&self.field_selector, &other.field_selector)
    }

    pub fn is_filtered(&self) -> bool {
        self.label_selector.is_some() || self.field_selector.is_some()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Presence<'a> {
    Present(&'a Live),
    Absent,
    /// It wasn't read: there is no cluster, or no right to read it.
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct Store {
    objects: BTreeMap<ObjectKey, Arc<Live>>,
    /// Kind, namespace and name, where `None` stands for all.
    covered: BTreeSet<(GroupKind, Option<String>, Option<String>)>,
}

impl Store {
    /// Takes the whole answer to a query. What an unfiltered one doesn't hold is from now on known to be absent.
    pub fn record(&mut self, query: &Query, objects: impl IntoIterator<Item = Value>) {
        if !query.is_filtered() {
            let stale: Vec<ObjectKey> = match &query.name {
                Some(name) => vec![query.kind.named(query.namespace.as_deref(), name)],
                None => self.range(&query.kind, query.namespace.as_deref()).map(|(key, _)| key.clone()).collect(),
            };
            stale.iter().for_each(|key| self.remove(key));
            self.covered.insert((query.kind.clone(), query.namespace.clone(), query.name.clone()));
        }
        objects.into_iter().for_each(|object| self.insert(object));
    }

    pub fn insert(&mut self, object: Value) {
        let object = Live::new(object);
        self.objects.insert(distinct_key(&object), object);
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        self.objects.remove(key);
    }

    pub fn get(&self, key: &ObjectKey) -> Option<&Value> {
        self.live(key).map(|live| &**live)
    }

    /// As [`Store::get`], and leaves an inert object as text.
    pub fn live(&self, key: &ObjectKey) -> Option<&Live> {
        self.objects.get(key).map(Arc::as_ref)
    }

    pub fn shared(&self, key: &ObjectKey) -> Option<Arc<Live>> {
        self.objects.get(key).cloned()
    }

    pub fn presence(&self, key: &ObjectKey) -> Presence<'_> {
        let was_asked_for =
            || self.covered.contains(&(key.kind.clone(), key.namespace.clone(), Some(key.name.clone())));
        match self.live(key) {
            Some(object) => Presence::Present(object),
            None if self.covers(&key.kind, key.namespace()) || was_asked_for() => Presence::Absent,
            None => Presence::Unknown,
        }
    }

    /// Whether [`Store::list`] is complete.
    pub fn covers(&self, kind: &GroupKind, namespace: Option<&str>) -> bool {
        [None, namespace]
            .into_iter()
            .any(|scope| self.covered.contains(&(kind.clone(), scope.map(str::to_owned), None)))
    }

    /// What is known of a kind, in one namespace or in all.
    pub fn list<'a>(&'a self, kind: &GroupKind, namespace: Option<&str>) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.list_live(kind, namespace).map(|live| &**live)
    }

    /// As [`Store::list`], and leaves inert objects as text.
    pub fn list_live<'a>(
        &'a self,
        kind: &GroupKind,
        namespace: Option<&str>,
    ) -> impl Iterator<Item = &'a Live> + use<'a> {
        self.range(kind, namespace).map(|(_, live)| live.as_ref())
    }

    pub fn select<'a>(&'a self, kind: &GroupKind, namespace: Option<&str>, selector: &Selector) -> Vec<&'a Value> {
        self.list(kind, namespace).filter(|object| selector.matches(&object["metadata"]["labels"])).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&ObjectKey, &Live)> {
        self.objects.iter().map(|(key, object)| (key, object.as_ref()))
    }

    fn range<'a>(
        &'a self,
        kind: &GroupKind,
        namespace: Option<&str>,
    ) -> impl Iterator<Item = (&'a ObjectKey, &'a Arc<Live>)> + use<'a> {
        let first = kind.named(namespace, "");
        self.objects.range(first.clone()..).take_while(move |(key, _)| {
            key.kind == first.kind && (first.namespace.is_none() || key.namespace == first.namespace)
        })
    }
}

/// The package server lists a package once for each catalog that has it, all under one name.
fn distinct_key(object: &Live) -> ObjectKey {
    let key = &object.key;
    if key.kind != PACKAGE_MANIFEST {
        return key.clone();
    }
    let [namespace, name] =
        ["status.catalogSourceNamespace", "status.catalogSource"].map(|it| object.text_or_empty(it));
    key.kind.named(key.namespace(), &format!("{} in {namespace}/{name}", key.name))
}
