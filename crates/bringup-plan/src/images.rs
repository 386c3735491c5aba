//! The container images that a stack names.

use std::collections::{BTreeMap, BTreeSet};

use bringup_knowledge::ImageField;
use bringup_model::image::{names_image, names_in, split_tag};
use bringup_model::{FieldPath, GroupKind, HookEvent, Json, Role, Segment, kinds};
use serde::Serialize;
use serde_json::Value;

use crate::{Item, PlanData};

#[derive(Clone, Debug)]
pub struct ImageUse<'a> {
    pub item: &'a Item,
    pub path: FieldPath,
    /// What is known of the field, unless it is a pod's.
    pub known: Option<&'a ImageField>,
}

impl<'a> ImageUse<'a> {
    pub fn note(&self) -> Option<&'a str> {
        self.known?.note.as_deref()
    }
}

/// An image that a run brings, drops, or exchanges for another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ImageChange {
    pub before: Option<String>,
    pub after: Option<String>,
}

/// Hooks of later events count, since an upgrade or an uninstall will pull them. Tests don't.
fn may_run(item: &Item) -> bool {
    match &item.role {
        Role::Hook(hook) => hook.events.iter().any(|event| *event != HookEvent::Test),
        role => *role != Role::Tombstone && !item.is(&kinds::CRD),
    }
}

/// By name.
pub(crate) fn images(plan: &PlanData) -> BTreeMap<String, Vec<ImageUse<'_>>> {
    let mut all: BTreeMap<String, Vec<ImageUse>> = BTreeMap::new();
    for item in plan.items.iter().map(|(_, item)| item).filter(|item| may_run(item)) {
        for (path, (image, known)) in in_object(plan, &item.body) {
            all.entry(image).or_default().push(ImageUse { item, path, known });
        }
    }
    all
}

/// What has the form of an image's name in a field that isn't known to hold one, such as an operator's configuration.
pub(crate) fn mentioned(plan: &PlanData) -> BTreeMap<String, ImageUse<'_>> {
    let mut all = BTreeMap::new();
    for item in plan.items.iter().map(|(_, item)| item).filter(|item| may_run(item) && !item.is(&kinds::SECRET)) {
        let known = in_object(plan, &item.body);
        for (key, value) in item.entries("").filter(|(key, _)| *key != "metadata") {
            in_texts(value, &FieldPath::default().key(key), &mut |path, image| {
                if !known.keys().any(|field| path.0.starts_with(&field.0)) {
                    all.entry(image).or_insert(ImageUse { item, path, known: None });
                }
            });
        }
    }
    all
}

pub(crate) fn changes(plan: &PlanData) -> BTreeSet<ImageChange> {
    let names = |body: &Value| in_object(plan, body).into_values().map(|(name, _)| name).collect::<BTreeSet<_>>();
    let mut all = BTreeSet::new();
    for (_, item) in plan.items.iter().filter(|(_, it)| it.is_written() && may_run(it) && it.hook().is_none()) {
        let (old, new) = match plan.live(item) {
            Some(live) => (names(live), item.preview.as_ref().map_or_else(|| names(&item.applied_to(live)), names)),
            None => (BTreeSet::new(), names(&item.body)),
        };
        let mut gone: Vec<_> = old.difference(&new).collect();
        for after in new.difference(&old) {
            let last = |name| split_tag(name).0.rsplit('/').next();
            let before = gone.iter().position(|it| last(it) == last(after)).map(|position| gone.remove(position));
            all.insert(ImageChange { before: before.cloned(), after: Some(after.clone()) });
        }
        all.extend(gone.into_iter().map(|before| ImageChange { before: Some(before.clone()), after: None }));
    }
    let exchanged: BTreeSet<_> = all.iter().filter(|it| it.before.is_some()).map(|it| it.after.clone()).collect();
    all.retain(|change| change.before.is_some() || !exchanged.contains(&change.after));
    all
}

fn in_object<'a>(plan: &'a PlanData, body: &Value) -> BTreeMap<FieldPath, (String, Option<&'a ImageField>)> {
    let mut found = BTreeMap::new();
    for known in plan.knowledge.kind(&GroupKind::of(body)).into_iter().flat_map(|facts| &facts.images) {
        for (path, field) in FieldPath::from(known.path.as_str()).expand(body) {
            if let Some(image) = known.read(field) {
                found.entry(path).or_insert((image, Some(known)));
            }
        }
    }
    in_pods(body, &FieldPath::default(), &mut |path, image| _ = found.insert(path, (image.to_owned(), None)));
    found
}

fn in_texts(value: &Value, path: &FieldPath, found: &mut dyn FnMut(FieldPath, String)) {
    let Some(Segment::Key(key)) = path.0.iter().rfind(|it| matches!(it, Segment::Key(_))) else { return };
    let is_for_image = key.to_lowercase().ends_with("image");
    match value {
        Value::String(text) => names_in(text, is_for_image).for_each(|name| found(path.clone(), name.to_owned())),
        Value::Array(items) => items.iter().enumerate().for_each(|(at, it)| in_texts(it, &path.index(at), found)),
        Value::Object(map) => match value.text("repository").zip(value.text("tag").or(value.text("version"))) {
            Some((repository, tag)) if is_for_image || value.has("image") => {
                let parts = [value.text("registry"), Some(repository), value.text("image")];
                found(path.clone(), format!("{}:{tag}", parts.into_iter().flatten().collect::<Vec<_>>().join("/")));
            }
            _ => map.iter().for_each(|(key, it)| in_texts(it, &path.key(key), found)),
        },
        _ => {}
    }
}

/// Custom resources embed pods at any depth, so whatever has the shape of a pod's containers counts.
fn in_pods(value: &Value, path: &FieldPath, found: &mut dyn FnMut(FieldPath, &str)) {
    for (key, inner) in value.entries("") {
        let path = path.key(key);
        for (index, entry) in inner.items("").iter().enumerate() {
            match (key.as_str(), entry.text("image.reference")) {
                ("containers" | "initContainers", _) => in_container(entry, &path.index(index), found),
                ("volumes", Some(image)) => found(path.index(index).join("image.reference"), image),
                _ => in_pods(entry, &path.index(index), found),
            }
        }
        in_pods(inner, &path, found);
    }
}

fn in_container(container: &Value, path: &FieldPath, found: &mut dyn FnMut(FieldPath, &str)) {
    if let Some(image) = container.text("image") {
        found(path.key("image"), image);
    }
    for list in ["env", "command", "args"] {
        for (index, entry) in container.items(list).iter().enumerate() {
            let setting = entry.text("name").zip(entry.text("value")).or_else(|| entry.as_str()?.split_once('='));
            if let Some((_, image)) = setting.filter(|(name, value)| names_image(name, value)) {
                found(path.key(list).index(index), image);
            }
        }
    }
}
