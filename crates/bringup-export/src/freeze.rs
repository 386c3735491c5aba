//! When a bundle can't hand the deployer a chart as it is, and carries the rendered objects instead.

use std::fmt;

use bringup_model::{Json, ObjectKey, Origin, Release, Role, Source, read_objects};
use bringup_plan::placement::tolerates;
use bringup_plan::{Because, Item, Plan};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Frozen {
    Patched,
    Altered(ObjectKey),
    Shares(ObjectKey),
    HooksReordered,
    Split,
}

impl fmt::Display for Frozen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Patched => f.write_str("it has patches"),
            Self::Altered(key) => write!(f, "`scheduling` or a remedy changes {key}"),
            Self::Shares(key) => write!(f, "another component ships {key} too, and only one release can own it"),
            Self::HooksReordered => f.write_str("its hooks need each other in another order than their weights give"),
            Self::Split => f.write_str("some of its objects must wait for others longer than one release can"),
        }
    }
}

/// Any reason but a split, which only the order shows.
pub(crate) fn reason(plan: &Plan, component: usize) -> Option<Frozen> {
    let release = plan.stack.components[component].release.as_ref()?;
    let items = || {
        plan.items
            .iter()
            .map(|(_, item)| item)
            .filter(|item| item.components.contains(&component) && item.origin.is_written())
    };
    let is_contested = |item: &&Item| {
        let is_shared_crd = item.role == Role::ChartCrd && item.components.len() > 1;
        (item.owner() != component || is_shared_crd) && !is_in_crds(release, item)
    };
    (release.is_patched.then_some(Frozen::Patched))
        .or_else(|| items().find(is_contested).map(|item| Frozen::Shares(item.key.clone())))
        .or_else(|| has_reordered_hooks(plan, component).then_some(Frozen::HooksReordered))
        .or_else(|| items().find(|item| is_altered(item)).map(|item| Frozen::Altered(item.key.clone())))
}

/// Helm is told to skip `crds/`, so any number of charts may have a copy there.
fn is_in_crds(release: &Release, item: &Item) -> bool {
    let charts = release.subcharts.iter().map(|(_, files)| files).chain([&release.files]);
    let mut files = charts.flat_map(|files| files.iter()).filter(|(path, _)| path.starts_with("crds/"));
    item.role == Role::ChartCrd && files.any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(&item.key.name))
}

/// Only for a hook that runs pods does it matter: a binding may well come before its role.
pub(crate) fn has_reordered_hooks(plan: &Plan, component: usize) -> bool {
    let hook = |step| plan.item_at(step).filter(|item| item.hook().is_some());
    plan.graph.yielded.iter().any(|edge| {
        edge.because == Because::Hook
            && hook(edge.from)
                .zip(hook(edge.to))
                .is_some_and(|(it, _)| it.owner() == component && it.template().is_some())
    })
}

/// Whether it differs from what the chart rendered, in more than Helm and the server would settle themselves.
fn is_altered(item: &Item) -> bool {
    let Origin::Document { text, .. } = &item.origin else { return false };
    let Ok((rendered, _)) = read_objects(&Source::new("", text.text())) else { return true };
    let is_same = |original: &Value| {
        let mut fields = original.entries("").chain(item.entries("")).map(|(key, _)| key.as_str());
        ["metadata.name", "metadata.labels", "metadata.annotations"]
            .iter()
            .all(|path| is_alike(original.at(path), item.at(path)))
            && fields.all(|key| ["metadata", "status"].contains(&key) || is_alike(&original[key], &item.body[key]))
    };
    !rendered.iter().any(|original| is_same(&original.body))
}

/// Equal, but for fields that are null, and tolerations that add nothing.
fn is_alike(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Object(map), Value::Object(more)) => {
            map.iter().all(|(key, value)| {
                is_alike(value, &other[key]) || key == "tolerations" && tolerate_alike(value, &other[key])
            }) && more.iter().all(|(key, value)| value.is_null() || map.contains_key(key))
        }
        (Value::Array(items), Value::Array(more)) => {
            items.len() == more.len() && items.iter().zip(more).all(|(one, other)| is_alike(one, other))
        }
        _ => one == other,
    }
}

fn tolerate_alike(original: &Value, extended: &Value) -> bool {
    let covers =
        |wide: &Value, added| wide["operator"] == "Exists" && !wide.has("tolerationSeconds") && tolerates(wide, added);
    let added = extended.items("").strip_prefix(original.items(""));
    added.is_some_and(|added| added.iter().all(|added| original.items("").iter().any(|wide| covers(wide, added))))
}
