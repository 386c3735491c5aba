//! The container images that a stack names.

use std::collections::BTreeMap;

use bringup_knowledge::ImageField;
use bringup_model::image::names_image;
use bringup_model::{FieldPath, HookEvent, Json, Role, kinds};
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

/// By name. Hooks of later events count, since an upgrade or an uninstall will pull them. Tests don't.
pub(crate) fn images(plan: &PlanData) -> BTreeMap<String, Vec<ImageUse<'_>>> {
    let may_run = |item: &&Item| match &item.role {
        Role::Hook(hook) => hook.events.iter().any(|event| *event != HookEvent::Test),
        role => *role != Role::Tombstone && !item.is(&kinds::CRD),
    };
    let mut all: BTreeMap<String, Vec<ImageUse>> = BTreeMap::new();
    for item in plan.items.iter().map(|(_, item)| item).filter(may_run) {
        let mut found = BTreeMap::new();
        for known in plan.knowledge.kind(&item.key.kind).into_iter().flat_map(|facts| &facts.images) {
            for (path, field) in FieldPath::from(known.path.as_str()).expand(&item.body) {
                if let Some(image) = known.read(field) {
                    found.entry(path).or_insert((image, Some(known)));
                }
            }
        }
        in_pods(&item.body, &FieldPath::default(), &mut |path, image| {
            found.insert(path, (image.to_owned(), None));
        });
        for (path, (image, known)) in found {
            all.entry(image).or_default().push(ImageUse { item, path, known });
        }
    }
    all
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
