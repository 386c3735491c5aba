//! A release's `strategicMergePatches` and `jsonPatches`.

use bringup_model::Json;
use bringup_model::yaml::{self, Dialect, Node};
use serde_json::{Value, json};

use crate::field::Field;
use crate::import::entry::node;
use crate::import::fields::{as_yaml_1_2, items};
use crate::import::keys::unsupported;

pub(super) fn translate(release: Field<'_>) -> Vec<Node> {
    let mut patches = Vec::new();
    for item in items(release, "strategicMergePatches").chain(items(release, "jsonPatches")) {
        for patch in documents(item).unwrap_or_default() {
            let patch = if item.key == "jsonPatches" { operations(&patch) } else { merge(&patch) };
            if let Some(patch) = patch {
                patches.push(node(patch, &item.span()));
            } else {
                let finding = unsupported("a patch whose target is other than a kind, a namespace and a plain name");
                item.report(finding.label(item.span(), "").help("write one patch for each object"));
            }
        }
    }
    patches
}

fn documents(item: Field<'_>) -> Option<Vec<Value>> {
    if item.is_map() {
        return Some(vec![as_yaml_1_2(item).into_value()]);
    }
    let place = item.place()?;
    if place.has_extension(&["gotmpl"]) {
        item.report(unsupported("a patch file that is a template").label(item.span(), "").help("write it inline"));
        return None;
    }
    let values = place.read().and_then(|source| {
        crate::sops::refuse_file(&source)?;
        yaml::documents(&source, Dialect::Kubernetes).map(|document| Ok(document?.root.into_value())).collect()
    });
    values.map_err(|fault| item.report(*fault)).ok()
}

fn merge(patch: &Value) -> Option<Value> {
    let target = pattern(patch.text("kind")?, &patch["metadata"])?;
    if patch["$patch"] == "delete" {
        return Some(json!({"target": target, "remove": true}));
    }
    let mut change = patch.as_object()?.clone();
    change.retain(|key, _| key != "apiVersion" && key != "kind");
    Some(json!({"target": target, "merge": change}))
}

fn operations(patch: &Value) -> Option<Value> {
    let is_selected = patch.entries("target").any(|(key, _)| key.ends_with("Selector"));
    let target = pattern(patch.text("target.kind")?, &patch["target"]).filter(|_| !is_selected)?;
    Some(json!({"target": target, "json": patch["patch"]}))
}

/// Kustomize takes a name for a regular expression, of which `.*` has an equal in a pattern.
fn pattern(kind: &str, names: &Value) -> Option<String> {
    let parts = [Some(kind), names.text("namespace"), names.text("name").or(Some("*"))];
    let pattern = parts.into_iter().flatten().collect::<Vec<_>>().join("/").replace(".*", "*");
    (!pattern.contains(['|', '(', '[', '+', '?', '^', '$', '\\'])).then_some(pattern)
}
