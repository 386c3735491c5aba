//! The objects of a plan.

use std::collections::BTreeMap;
use std::ops::{Deref, Index, IndexMut};

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::{ApiError, ApiResource, FieldPath, GroupKind, HookEvent, Json, Object, ObjectKey, Role, kinds};
use serde_json::{Value, json};

use crate::fields::Manager;
use crate::{PodTemplate, Reference};

/// The annotation that holds a [`Mark`], or `true` for a stack without a name. Field managers alone can't tell that an
/// object is ours: a bare ServiceAccount has none, and an edit of a ConfigMap's one key takes our only field.
pub const MANAGED: &str = "bringup/managed";

pub(crate) const UNNAMED: &str = "true";

pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(pub usize);

/// What applying an object would do to the cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Change {
    /// It is absent, or not known to be there.
    #[default]
    Create,
    /// It differs from the live object, or may and no dry run could tell.
    Update,
    /// It must be deleted and created again, since an immutable field changes.
    Replace,
    Delete,
    None,
}

#[derive(Clone, Debug)]
pub struct Item {
    /// With its namespace and the remedies: what `render` prints and a release records.
    pub object: Object,
    /// Every component that ships it, as indices. The first is its owner.
    pub components: Vec<usize>,
    /// `None` while neither the cluster nor a CRD of the stack defines its kind and version.
    pub resource: Option<ApiResource>,
    /// The name and namespace of the Helm release that its owner is.
    pub release: Option<(String, String)>,
    pub references: Vec<Reference>,
    /// For a hook, the events at which it runs this time.
    pub events: Vec<HookEvent>,
    pub change: Change,
    /// Fields that are left out of the write, because a controller owns them.
    pub ceded: Vec<FieldPath>,
    /// Whether the write takes fields from other managers.
    pub forces: bool,
    /// Whether the fields of its former managers must be made ours first, so that those which it dropped are removed.
    pub migrates: bool,
    /// Whether it belongs to someone else and is only used as it is.
    pub is_foreign: bool,
    /// The value of its annotation [`MANAGED`]. An ordinary object of a chart has Helm's marks instead.
    pub mark: Option<String>,
    /// The field manager of Flux or Argo CD, if one of them writes it.
    pub controller: Option<&'static str>,
    /// What the dry run of its update made of it.
    pub preview: Option<Value>,
    /// Why that dry run was refused.
    pub refusal: Option<Box<ApiError>>,
}

impl Deref for Item {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.object
    }
}

impl Item {
    pub fn new(object: Object, component: usize) -> Self {
        Self {
            object,
            components: vec![component],
            resource: None,
            release: None,
            references: Vec::new(),
            events: Vec::new(),
            change: Change::Create,
            ceded: Vec::new(),
            forces: false,
            migrates: false,
            is_foreign: false,
            mark: None,
            controller: None,
            preview: None,
            refusal: None,
        }
    }

    pub fn owner(&self) -> usize {
        self.components[0]
    }

    pub fn template(&self) -> Option<PodTemplate<'_>> {
        PodTemplate::of(&self.body)
    }

    /// False for a hook whose event doesn't happen in this run.
    pub fn takes_part(&self) -> bool {
        self.hook().is_none() || !self.events.is_empty()
    }

    /// Whether this run sends it to the server.
    pub fn is_written(&self) -> bool {
        self.takes_part() && self.role != Role::Awaited && !matches!(self.change, Change::None | Change::Delete)
    }

    /// Helm's own name lets a later `helm upgrade` change and remove these fields.
    pub fn manager(&self) -> &'static str {
        self.controller.unwrap_or(if self.release.is_some() { "helm" } else { "bringup" })
    }

    /// The body to send.
    pub fn payload(&self) -> Value {
        let mut body =
            if self.is_foreign || self.controller.is_some() { self.content() } else { self.marked_content() };
        FieldPath::remove_all(&self.ceded, &mut body);
        body
    }

    /// What the live object becomes. Every list counts as atomic, and no default is filled in again.
    pub(crate) fn applied_to(&self, live: &Value) -> Value {
        if let Some(preview) = self.preview.as_ref().filter(|_| self.controller.is_some()) {
            return preview.clone();
        }
        let wanted = self.payload();
        let ours = Manager::all_of(live).filter(|it| it.name == self.manager() || self.migrates && it.is_former());
        let dropped = ours.flat_map(|manager| manager.fields(&wanted, live)).filter(|field| field.wanted.is_null());
        let mut result = live.clone();
        FieldPath::remove_all(&dropped.map(|field| field.path).collect::<Vec<_>>(), &mut result);
        merge(&mut result, wanted);
        result
    }

    /// The content with the marks of its owner.
    pub(crate) fn marked_content(&self) -> Value {
        let mut body = self.content();
        if let Some((name, namespace)) = self.release.as_ref().filter(|_| self.role == Role::Ordinary) {
            set_in(&mut body["metadata"], "labels", "app.kubernetes.io/managed-by", json!("Helm"));
            set_in(&mut body["metadata"], "annotations", RELEASE_NAME, json!(name));
            set_in(&mut body["metadata"], "annotations", RELEASE_NAMESPACE, json!(namespace));
        } else if let Some(mark) = self.mark.as_deref().or(self.release.is_none().then_some(UNNAMED)) {
            set_in(&mut body["metadata"], "annotations", MANAGED, json!(mark));
        }
        body
    }

    pub(crate) fn content(&self) -> Value {
        let mut body = self.body.clone();
        // The server tracks no ownership through `stringData`, so a key that left it would never be removed.
        if self.is(&kinds::SECRET) && self.entries("stringData").all(|(_, text)| text.is_string()) {
            for (key, text) in self.entries("stringData") {
                set_in(&mut body, "data", key, BASE64_STANDARD.encode(text.text_or_empty("")).into());
            }
            FieldPath::from("stringData").remove(&mut body);
        }
        body
    }
}

/// A field of the wrong type is left as it is, for the checks to report.
fn set_in(parent: &mut Value, map: &str, key: &str, value: Value) {
    if parent[map].is_null() || parent[map].is_object() {
        parent[map][key] = value;
    }
}

/// Keys are unique, except that a hook may share its key with an ordinary object or with another hook.
#[derive(Clone, Debug, Default)]
pub struct Items {
    all: Vec<Item>,
    by_key: BTreeMap<ObjectKey, Vec<ItemId>>,
    workloads: Vec<ItemId>,
}

impl Items {
    pub fn push(&mut self, item: Item) -> ItemId {
        let id = ItemId(self.all.len());
        self.all.push(item);
        self.note(id);
        id
    }

    fn note(&mut self, id: ItemId) {
        let item = &self.all[id.0];
        self.by_key.entry(item.key.clone()).or_default().push(id);
        self.workloads.extend(item.template().map(|_| id));
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (ItemId, &Item)> + Clone {
        self.all.iter().enumerate().map(|(index, item)| (ItemId(index), item))
    }

    /// An item's key must stay as it is.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Item> {
        self.all.iter_mut()
    }

    /// The items that will be in the cluster during this run.
    pub fn active(&self) -> impl Iterator<Item = (ItemId, &Item)> + Clone {
        self.iter().filter(|(_, item)| item.takes_part() && item.role != Role::Tombstone)
    }

    pub fn workloads(&self) -> impl Iterator<Item = (ItemId, &Item, PodTemplate<'_>)> + Clone {
        self.resolve(self.workloads.iter()).filter_map(|(id, item)| Some((id, item, item.template()?)))
    }

    pub fn workloads_in<'a>(
        &'a self,
        namespace: Option<&'a str>,
    ) -> impl Iterator<Item = (ItemId, &'a Item, PodTemplate<'a>)> {
        let ids = self.workloads.iter().filter(move |id| self[**id].key.namespace() == namespace);
        self.resolve(ids).filter_map(|(id, item)| Some((id, item, item.template()?)))
    }

    /// The active items that have this key.
    pub fn with_key<'a>(&'a self, key: &ObjectKey) -> impl Iterator<Item = (ItemId, &'a Item)> + use<'a> {
        self.resolve(self.by_key.get(key).into_iter().flatten())
    }

    /// The active items of a kind.
    pub fn of_kind<'a>(&'a self, kind: &GroupKind) -> impl Iterator<Item = (ItemId, &'a Item)> + use<'a> {
        let first = kind.named(None, "");
        let entries = self.by_key.range(first.clone()..).take_while(move |(key, _)| key.kind == first.kind);
        self.resolve(entries.flat_map(|(_, ids)| ids))
    }

    fn resolve<'a>(
        &'a self,
        ids: impl Iterator<Item = &'a ItemId> + Clone,
    ) -> impl Iterator<Item = (ItemId, &'a Item)> + Clone {
        ids.map(|id| (*id, &self[*id])).filter(|(_, item)| item.takes_part() && item.role != Role::Tombstone)
    }
}

impl Index<ItemId> for Items {
    type Output = Item;

    fn index(&self, id: ItemId) -> &Item {
        &self.all[id.0]
    }
}

impl IndexMut<ItemId> for Items {
    fn index_mut(&mut self, id: ItemId) -> &mut Item {
        &mut self.all[id.0]
    }
}

impl From<Vec<Item>> for Items {
    fn from(all: Vec<Item>) -> Self {
        let mut items = Self { all, ..Self::default() };
        (0..items.len()).for_each(|position| items.note(ItemId(position)));
        items
    }
}

impl IntoIterator for Items {
    type Item = Item;
    type IntoIter = std::vec::IntoIter<Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.all.into_iter()
    }
}

fn merge(base: &mut Value, wanted: Value) {
    match (base, wanted) {
        (Value::Object(map), Value::Object(more)) => {
            more.into_iter().for_each(|(key, value)| merge(map.entry(key).or_insert(Value::Null), value));
        }
        (_, Value::Null) => {}
        (base, wanted) => *base = wanted,
    }
}
