//! Compares what we want with what the server has, and reads who manages which field.

use bringup_model::{FieldPath, Json, Quantity};
use serde_json::{Value, json};

/// The field managers whose fields become ours when we write an object that is ours.
pub const FORMER_MANAGERS: [&str; 4] = ["helm", "bringup", "kubectl-client-side-apply", "before-first-apply"];

/// Whether `live` may have all that `wanted` says. It may have more, and a zero that it lacks is taken to be one that Go
/// dropped. So `false` shows a difference, and `true` doesn't show that there is none.
pub fn covers(live: &Value, wanted: &Value) -> bool {
    covers_within(live, wanted, false)
}

/// The fields below which the server respells quantities, as it does `0.5` to `500m`.
const AMOUNTS: [&str; 9] =
    ["limits", "requests", "hard", "sizeLimit", "capacity", "overhead", "podFixed", "divisor", "averageValue"];

fn covers_within(live: &Value, wanted: &Value, is_amount: bool) -> bool {
    match (wanted, live) {
        (Value::Object(map), Value::Object(_) | Value::Null) => map
            .iter()
            .all(|(key, value)| covers_within(&live[key], value, is_amount || AMOUNTS.contains(&key.as_str()))),
        (_, Value::String(_)) if is_amount && Quantity::of(wanted).is_some() => {
            Quantity::of(wanted) == Quantity::of(live)
        }
        (Value::Array(wanted), Value::Array(live)) => {
            wanted.len() == live.len()
                && wanted.iter().zip(live).all(|(wanted, live)| covers_within(live, wanted, is_amount))
        }
        // Go leaves zero values out of what it stores.
        (_, Value::Null) => is_zero(wanted),
        (Value::Number(wanted), Value::Number(live)) => {
            wanted.as_f64() == live.as_f64()
                && wanted.as_i64().is_none_or(|it| live.as_i64().is_none_or(|live| live == it))
        }
        _ => wanted == live || wanted.is_null(),
    }
}

fn is_zero(value: &Value) -> bool {
    value.is_null() || value == "" || value == false || value == 0 || value.as_array().is_some_and(Vec::is_empty)
}

/// One entry of `metadata.managedFields` for the object itself, and not for its status.
#[derive(Clone, Copy, Debug)]
pub struct Manager<'a> {
    pub name: &'a str,
    pub applies: bool,
    entry: &'a Value,
}

/// A field that a manager owns, with our value and the live one.
#[derive(Debug)]
pub struct Owned<'a> {
    /// In the wanted object, whose lists may be in another order than the live ones.
    pub path: FieldPath,
    pub wanted: &'a Value,
    pub live: &'a Value,
    /// A map or a list of which the manager owns nothing inside. It is either atomic, or was applied empty.
    pub is_whole: bool,
}

impl<'a> Manager<'a> {
    pub fn all_of(live: &'a Value) -> impl Iterator<Item = Self> + Clone {
        let entries = live.items("metadata.managedFields").iter().filter(|entry| entry["subresource"] != "status");
        entries.map(|entry| Self {
            name: entry.text_or_empty("manager"),
            applies: entry["operation"] == "Apply",
            entry,
        })
    }

    pub(crate) fn is_former(self) -> bool {
        FORMER_MANAGERS.contains(&self.name) && !self.entry.has("subresource")
    }

    /// What it owns, in the server's notation.
    pub(crate) fn tree(self) -> &'a Value {
        &self.entry["fieldsV1"]
    }

    /// Its fields are named as they are in the API version that it wrote. A snapshot doesn't say which that was.
    pub(crate) fn wrote_version_of(self, object: &Value) -> bool {
        self.entry.get("apiVersion").is_none_or(|version| *version == object["apiVersion"])
    }

    /// Whether it set the label or annotation of this name.
    pub(crate) fn set_mark(self, name: &str) -> bool {
        ["f:labels", "f:annotations"]
            .iter()
            .any(|map| !self.entry["fieldsV1"]["f:metadata"][map][format!("f:{name}")].is_null())
    }

    /// Its fields. Of those that `wanted` lacks, only the outermost is listed.
    pub fn fields(self, wanted: &'a Value, live: &'a Value) -> Vec<Owned<'a>> {
        let mut found = Vec::new();
        walk(&self.entry["fieldsV1"], &FieldPath::default(), wanted, live, &mut found);
        found
    }
}

fn walk<'a>(fields: &Value, path: &FieldPath, wanted: &'a Value, live: &'a Value, found: &mut Vec<Owned<'a>>) {
    for (name, inner) in fields.entries("") {
        let (path, wanted, live) = if let Some(key) = name.strip_prefix("f:") {
            (path.key(key), &wanted[key], &live[key])
        } else if let Some((kind, identity)) = name.split_once(':') {
            let identity: Value = serde_json::from_str(identity).unwrap_or_default();
            // An item may leave out a key that has a default, as a port does its protocol.
            let fits = |item: &Value, may_lack: bool| match kind {
                "k" => identity.entries("").all(|(key, value)| item[key] == *value || may_lack && item[key].is_null()),
                _ => *item == identity,
            };
            let position = |list: &Value| {
                [false, true].into_iter().find_map(|may_lack| list.items("").iter().position(|it| fits(it, may_lack)))
            };
            let (ours, theirs) = (position(wanted).unwrap_or(usize::MAX), position(live).unwrap_or(usize::MAX));
            (path.index(ours), &wanted[ours], &live[theirs])
        } else {
            continue;
        };
        if wanted.is_null() || inner.entries("").next().is_none() {
            let is_whole = (wanted.is_object() || wanted.is_array()) && !name.starts_with("k:");
            found.push(Owned { path, wanted, live, is_whole });
        } else {
            walk(inner, &path, wanted, live, found);
        }
    }
}

/// `managedFields` with the entries of the named managers made into one, so that an apply by `manager` removes what
/// they set and it no longer wants.
pub fn folded(live: &Value, manager: &str, folds: impl Fn(&str) -> bool) -> Value {
    let is_folded = |entry: &&Value| !entry.has("subresource") && folds(entry.text_or_empty("manager"));
    let (ours, others): (Vec<_>, Vec<_>) = live.items("metadata.managedFields").iter().partition(is_folded);
    let mut fields = json!({});
    ours.iter().for_each(|entry| unite(&mut fields, &entry["fieldsV1"]));
    let entry = json!({"manager": manager, "operation": "Apply", "apiVersion": live["apiVersion"], "fieldsType": "FieldsV1", "fieldsV1": fields});
    others.into_iter().cloned().chain([entry]).collect()
}

/// The object as bringup and Helm have written it, as far as they still own its fields, and without bringup's mark.
pub fn as_written(live: &Value) -> Value {
    let mut fields = json!({});
    Manager::all_of(live)
        .filter(|it| ["bringup", "helm"].contains(&it.name))
        .for_each(|it| unite(&mut fields, it.tree()));
    let mut body = json!({"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": {}});
    if fields.entries("").next().is_some() {
        owned_part(&fields, live).entries("").for_each(|(key, value)| body[key] = value.clone());
    }
    for key in ["name", "namespace"] {
        live["metadata"].get(key).inspect(|value| body["metadata"][key] = (*value).clone());
    }
    FieldPath::from("metadata.annotations[bringup/managed]").remove(&mut body);
    body
}

fn owned_part(fields: &Value, live: &Value) -> Value {
    let parts = || fields.entries("").filter_map(|(name, inner)| Some((name.split_once(':')?, inner)));
    match live {
        _ if fields.entries("").next().is_none() => live.clone(),
        Value::Object(map) => {
            let owned = |(key, value): (&String, &Value)| {
                Some((key.clone(), owned_part(fields.get(format!("f:{key}"))?, value)))
            };
            map.iter().filter_map(owned).collect()
        }
        Value::Array(items) => {
            let identities: Vec<(bool, Value, &Value)> = parts()
                .map(|((kind, text), inner)| (kind == "k", serde_json::from_str(text).unwrap_or_default(), inner))
                .collect();
            let owned = |item: &Value| {
                identities.iter().find_map(|(is_keyed, identity, inner)| match is_keyed {
                    true => {
                        identity.entries("").all(|(key, value)| item[key] == *value).then(|| owned_part(inner, item))
                    }
                    false => (identity == item).then(|| item.clone()),
                })
            };
            items.iter().filter_map(owned).collect()
        }
        _ => live.clone(),
    }
}

fn unite(fields: &mut Value, more: &Value) {
    for (name, inner) in more.entries("") {
        if fields[name].is_null() {
            fields[name] = json!({});
        }
        unite(&mut fields[name], inner);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_and_dropped_zeroes_are_no_difference() {
        let live = json!({"a": 1, "ports": [{"port": 80, "protocol": "TCP"}]});
        assert!(covers(&live, &json!({"ports": [{"port": 80}], "b": "", "c": {}, "d": []})));
        assert!(!covers(&live, &json!({"ports": []})));
        assert!(!covers(&live, &json!({"a": 0})));
    }

    #[test]
    fn quantities_are_compared_by_amount_only_where_the_server_respells_them() {
        let live = json!({"limits": {"cpu": "500m", "nvidia.com/gpu": "8"}, "data": {"size": "1k"}});
        assert!(covers(&live, &json!({"limits": {"cpu": 0.5, "nvidia.com/gpu": 8}})));
        assert!(!covers(&live, &json!({"limits": {"cpu": "0.6"}})));
        assert!(!covers(&live, &json!({"data": {"size": "1000"}})));
    }

    #[test]
    fn owned_fields_are_found_in_a_list_of_another_order() {
        let fields =
            json!({"f:hooks": {"k:{\"name\":\"b\"}": {"f:ca": {}}, "k:{\"name\":\"gone\"}": {".": {}, "f:name": {}}}});
        let live = json!({"metadata": {"managedFields": [{"manager": "injector", "fieldsV1": fields}]}, "hooks": [{"name": "b", "ca": "real"}]});
        let wanted = json!({"hooks": [{"name": "a"}, {"name": "b", "ca": "fake"}]});
        let owned = Manager::all_of(&live).next().unwrap().fields(&wanted, &live);
        assert_eq!((owned[0].path.to_string().as_str(), owned[0].live.as_str()), ("hooks[1].ca", Some("real")));
        assert!(owned[1].wanted.is_null() && owned.len() == 2);
    }
}
