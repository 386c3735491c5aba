//! What a write will change in a live object, field by field, with no secret in it.

use std::collections::BTreeSet;

use bringup_model::secret::{MASK, reveals};
use bringup_model::{FieldPath, Json, kinds};
use serde::Serialize;
use serde_json::Value;

use crate::equality::GoType;
use crate::fields::{Manager, covers};
use crate::reduce::reduced;
use crate::{Change, FactSource, Item, PlanData};

/// Where no secret is put.
const PUBLIC_FIELDS: [&str; 8] =
    ["name", "image", "imagePullPolicy", "repository", "version", "mountPath", "protocol", "type"];
const PUBLIC_MAPS: [&str; 6] =
    ["metadata.labels", ".resources.limits", ".resources.requests", ".nodeSelector", ".tolerations", ".affinity."];
/// What the server or kubectl writes by itself. The last one holds a copy of a Secret's values.
const NOISE: [&str; 8] = [
    "status",
    "metadata.managedFields",
    "metadata.resourceVersion",
    "metadata.generation",
    "metadata.uid",
    "metadata.creationTimestamp",
    "metadata.annotations[deprecated.daemonset.template.generation]",
    "metadata.annotations[kubectl.kubernetes.io/last-applied-configuration]",
];

/// Null stands for a field that is absent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FieldChange {
    /// An item of a list goes by its name where it has one: `containers[name=main].image`.
    pub path: String,
    pub before: Value,
    pub after: Value,
}

/// By the server's dry run. Where there was none, the fields that the item sets are compared, and those that were applied before.
pub(crate) fn changed_fields(plan: &PlanData, item: &Item) -> Vec<FieldChange> {
    let Some(live) = matches!(item.change, Change::Update | Change::Replace).then(|| plan.live(item)).flatten() else {
        return Vec::new();
    };
    let component = &plan.stack.components[item.owner()];
    let entries = plan.inventories.own.components.values();
    let has_read_secret = entries.filter(|entry| entry.reads_secret).any(|entry| entry.lists(&item.key));
    let mut comparison = Comparison {
        // A secret may have been rotated since, and what a chart computes from one can't be recognised.
        hides_old_text: component.reads_secret || has_read_secret,
        hides_new_text: component.reads_secret && component.release.is_some(),
        is_complete: item.preview.is_some(),
        is_secret: item.is(&kinds::SECRET),
        secrets: &plan.stack.secrets,
        changes: Vec::new(),
    };
    let wanted = item.preview.clone().unwrap_or_else(|| {
        let is_snapshot = plan.facts.source == FactSource::Snapshot;
        let mut sent = if is_snapshot { reduced(&item.payload(), &plan.knowledge) } else { item.payload() };
        GoType::of(live).strip(&mut sent, live);
        sent
    });
    let [before, after] = [live.clone(), wanted].map(|mut object| {
        FieldPath::remove_all(&NOISE.map(FieldPath::from), &mut object);
        object
    });
    comparison.compare("", &before, &after);
    if !comparison.is_complete {
        // An update's entry also lists the server's defaults, which come back.
        let is_applied_by_us = |it: &Manager| it.applies && it.is_former() && it.wrote_version_of(&after);
        if let Some(manager) = Manager::all_of(live).find(is_applied_by_us) {
            comparison.find_dropped("", manager.tree(), &before, &after);
        }
    }
    comparison.changes
}

fn below(path: &str, key: &str) -> String {
    match key.contains('.') {
        true => format!("{path}[{key}]"),
        false if path.is_empty() => key.to_owned(),
        false => format!("{path}.{key}"),
    }
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
struct Comparison<'a> {
    hides_old_text: bool,
    hides_new_text: bool,
    /// Whether a field that the new side lacks will be removed.
    is_complete: bool,
    is_secret: bool,
    secrets: &'a [String],
    changes: Vec<FieldChange>,
}

impl Comparison<'_> {
    fn compare(&mut self, path: &str, before: &Value, after: &Value) {
        let is_leaf = !after.is_object() && !after.is_array();
        if before == after || !self.is_complete && (after.is_null() || is_leaf && is_respelled(path, before, after)) {
            return;
        }
        let is_map = |value: &Value| value.is_object() || value.is_null();
        let has_fields = before.entries("").chain(after.entries("")).next().is_some();
        if is_map(before) && is_map(after) && has_fields && !path.ends_with(']')
            || before.is_object() && after.is_object()
        {
            let removed = before.entries("").filter(|(key, _)| after.get(key).is_none());
            for (key, _) in after.entries("").chain(removed) {
                self.compare(&below(path, key), &before[key], &after[key]);
            }
        } else if let Some((old, new)) = names(before).zip(names(after)).filter(|(old, new)| keep_order(old, new)) {
            for name in new.iter().chain(old.iter().filter(|name| !new.contains(name))) {
                let item = |names: &[&str]| names.iter().position(|other| other == name).unwrap_or(usize::MAX);
                self.compare(&format!("{path}[name={name}]"), &before[item(&old)], &after[item(&new)]);
            }
        } else if before.items("").len() == after.items("").len() && before[0].is_object() {
            for (index, (old, new)) in before.items("").iter().zip(after.items("")).enumerate() {
                self.compare(&format!("{path}[{index}]"), old, new);
            }
        } else {
            self.record(path, before, after);
        }
    }

    /// `applied` is the part of a manager's field set at this path. Only maps, and lists that it has whole, are followed.
    fn find_dropped(&mut self, path: &str, applied: &Value, before: &Value, after: &Value) {
        let fields = applied.entries("").filter_map(|(key, inner)| Some((key.strip_prefix("f:")?, inner)));
        for (key, inner) in fields.filter(|(key, _)| !before[key].is_null()) {
            let (path, before, after) = (below(path, key), &before[key], &after[key]);
            if inner.entries("").next().is_some() {
                self.find_dropped(&path, inner, before, after);
            } else if after.is_null() && !before.is_object() && !covers(after, before) {
                self.record(&path, before, after);
            } else if let Some((old, new)) = names(before).zip(names(after)).filter(|(old, new)| keep_order(old, new)) {
                let dropped = old.iter().zip(before.items("")).filter(|(name, _)| !new.contains(name));
                dropped.for_each(|(name, item)| self.record(&format!("{path}[name={name}]"), item, &Value::Null));
            }
        }
    }

    /// What a secret replaces is most likely an older secret, so both sides are masked.
    fn record(&mut self, path: &str, before: &Value, after: &Value) {
        let is_masked = self.is_secret && ["data", "stringData"].iter().any(|field| path.starts_with(field))
            || self.holds_secret(before)
            || self.holds_secret(after);
        let shown = |value: &Value, hides_text: bool| match value {
            Value::Null => Value::Null,
            _ if is_masked => MASK.into(),
            _ if hides_text => without_free_text(path, value),
            _ => value.clone(),
        };
        let (before, after) = (shown(before, self.hides_old_text), shown(after, self.hides_new_text));
        self.changes.push(FieldChange { path: path.to_owned(), before, after });
    }

    fn holds_secret(&self, value: &Value) -> bool {
        let is_in = |text: &str| self.secrets.iter().any(|secret| reveals(text, secret));
        match value {
            Value::Object(map) => map.iter().any(|(key, inner)| is_in(key) || self.holds_secret(inner)),
            Value::Array(items) => items.iter().any(|item| self.holds_secret(item)),
            Value::String(text) => is_in(text),
            Value::Number(number) => is_in(&number.to_string()),
            Value::Bool(_) | Value::Null => false,
        }
    }
}

/// Whether it is one amount in two spellings, such as `0.5` and `500m`.
fn is_respelled(path: &str, before: &Value, after: &Value) -> bool {
    let below = |key: &str, value: &Value| serde_json::json!({key: value});
    !before.is_null() && path.split(['.', '[']).any(|key| covers(&below(key, before), &below(key, after)))
}

fn without_free_text(path: &str, value: &Value) -> Value {
    let is_public = PUBLIC_MAPS.iter().any(|map| path.contains(map))
        || PUBLIC_FIELDS.contains(&path.rsplit('.').next().unwrap_or(path));
    match value {
        Value::String(_) if !is_public => MASK.into(),
        Value::Array(items) => items.iter().map(|item| without_free_text(path, item)).collect(),
        Value::Object(map) => {
            map.iter().map(|(key, inner)| (key, without_free_text(&format!("{path}.{key}"), inner))).collect()
        }
        _ => value.clone(),
    }
}

/// The names of a list's items, if each has one of its own.
fn names(list: &Value) -> Option<Vec<&str>> {
    let names: Vec<&str> = list.items("").iter().map(|item| item.text("name")).collect::<Option<_>>()?;
    ((!names.is_empty() || list.is_null()) && BTreeSet::from_iter(&names).len() == names.len()).then_some(names)
}

fn keep_order(old: &[&str], new: &[&str]) -> bool {
    old.iter().filter(|name| new.contains(name)).eq(new.iter().filter(|name| old.contains(name)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn changes(is_complete: bool, before: &Value, after: &Value) -> Vec<String> {
        let secrets = ["hunter2".to_owned()];
        let mut comparison = Comparison { is_complete, secrets: &secrets, ..Comparison::default() };
        comparison.compare("", before, after);
        comparison.changes.iter().map(|it| format!("{}: {} {}", it.path, it.before, it.after)).collect()
    }

    #[test]
    fn without_a_dry_run_only_what_was_applied_counts_as_dropped() {
        let applied = json!({"f:spec": {"f:kata": {"f:image": {}}, "f:env": {}, "f:kept": {}}});
        let before =
            json!({"spec": {"kata": {"image": "a"}, "env": [{"name": "A"}, {"name": "B"}], "kept": 1, "default": 2}});
        let mut comparison = Comparison::default();
        comparison.find_dropped("", &applied, &before, &json!({"spec": {"env": [{"name": "B"}], "kept": 1}}));
        let paths: Vec<_> = comparison.changes.iter().map(|it| it.path.as_str()).collect();
        assert_eq!(paths, ["spec.kata.image", "spec.env[name=A]"]);
    }

    #[test]
    fn items_of_a_list_are_matched_by_name() {
        let before = json!({"env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]});
        let after = json!({"env": [{"name": "NEW"}, {"name": "A", "value": "3"}]});
        let expected = [
            r#"env[name=NEW]: null {"name":"NEW"}"#,
            r#"env[name=A].value: "1" "3""#,
            r#"env[name=B]: {"name":"B","value":"2"} null"#,
        ];
        assert_eq!(changes(true, &before, &after), expected);
    }

    #[test]
    fn zeroes_are_changes_with_a_dry_run_and_without() {
        let (before, after) = (json!({"spec": {}}), json!({"spec": {"a": false, "b": {}, "c": []}}));
        for is_complete in [true, false] {
            assert_eq!(
                changes(is_complete, &before, &after),
                ["spec.a: null false", "spec.b: null {}", "spec.c: null []"]
            );
        }
        assert_eq!(changes(true, &after, &before), ["spec.a: false null", "spec.b: {} null", "spec.c: [] null"]);
    }

    #[test]
    fn a_new_order_is_a_change() {
        let (one, other) = (json!({"name": "a"}), json!({"name": "b"}));
        assert_eq!(changes(true, &json!({"init": [one, other]}), &json!({"init": [other, one]})).len(), 2);
    }

    #[test]
    fn without_a_dry_run_the_servers_defaults_are_no_change() {
        let live = json!({"spec": {"replicas": 1, "paused": true}});
        assert_eq!(changes(false, &live, &json!({"spec": {"replicas": 2}})), ["spec.replicas: 1 2"]);
    }

    #[test]
    fn the_value_that_a_secret_replaces_is_masked_too() {
        let found = changes(true, &json!({"args": ["--key=old"]}), &json!({"args": ["-v", "--key=hunter2"]}));
        assert_eq!(found, [r#"args: "***" "***""#]);
    }
}
