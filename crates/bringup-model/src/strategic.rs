//! Strategic merge: maps merge, a null removes, and the lists that Kubernetes keys merge item by item.

use serde_json::{Map, Value};

use crate::Schema;

const DIRECTIVE: &str = "$patch";
const OTHER_DIRECTIVES: [&str; 3] = ["$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/"];

pub fn merge(base: &mut Value, patch: &Value, schema: Option<Schema<'_>>) -> Result<(), String> {
    match patch {
        Value::Object(fields) => merge_map(base, fields, schema),
        Value::Array(items) => merge_list(base, items, schema),
        scalar => {
            base.clone_from(scalar);
            Ok(())
        }
    }
}

fn merge_map(base: &mut Value, patch: &Map<String, Value>, schema: Option<Schema<'_>>) -> Result<(), String> {
    let mut map = match (base.take(), patch.get(DIRECTIVE)) {
        (Value::Object(map), None) => map,
        (_, Some(directive)) if directive != "replace" => {
            return Err(format!("`{DIRECTIVE}` can't be {directive} here"));
        }
        _ => Map::new(),
    };
    for (key, value) in patch.iter().filter(|(key, _)| *key != DIRECTIVE) {
        if OTHER_DIRECTIVES.iter().any(|directive| key.starts_with(directive)) {
            return Err(format!("`{key}` is not supported; use a `json` patch"));
        }
        if value.is_null() || value[DIRECTIVE] == "delete" {
            map.shift_remove(key);
        } else {
            merge(map.entry(key).or_insert(Value::Null), value, schema.and_then(|schema| schema.field(key)))?;
        }
    }
    *base = map.into();
    Ok(())
}

fn merge_list(base: &mut Value, patch: &[Value], schema: Option<Schema<'_>>) -> Result<(), String> {
    let is_replace = |item: &Value| item[DIRECTIVE] == "replace" && item.as_object().is_some_and(|map| map.len() == 1);
    let (key, is_set) = (schema.and_then(Schema::merge_key), schema.is_some_and(Schema::is_set));
    let mut items = match base.take() {
        Value::Array(items) if (key.is_some() || is_set) && !patch.iter().any(is_replace) => items,
        _ => Vec::new(),
    };
    for item in patch.iter().filter(|item| !is_replace(item)) {
        let is_same = |other: &Value| key.map_or(is_set && other == item, |key| other[key] == item[key]);
        match (key, items.iter().position(is_same)) {
            (Some(key), _) if item[key].is_null() => return Err(format!("an item of a list has no `{key}`")),
            (Some(_), Some(_)) if item[DIRECTIVE] == "delete" => items.retain(|other| !is_same(other)),
            (Some(key), None) if item[DIRECTIVE] == "delete" => {
                return Err(format!("no item has the `{key}` {}", item[key]));
            }
            (_, position) => {
                let position = position.unwrap_or(items.len());
                items.resize(items.len().max(position + 1), Value::Null);
                merge(&mut items[position], item, schema.and_then(Schema::item))?;
            }
        }
    }
    *base = items.into();
    Ok(())
}

/// A custom kind takes a JSON merge patch, in which a directive would be written into the object.
pub fn refuse_directives(patch: &Value) -> Result<(), String> {
    match patch {
        Value::Object(map) if map.contains_key(DIRECTIVE) => {
            Err(format!("`{DIRECTIVE}` works only on built-in kinds; use a `json` patch"))
        }
        Value::Object(map) => map.values().try_for_each(refuse_directives),
        Value::Array(items) => items.iter().try_for_each(refuse_directives),
        _ => Ok(()),
    }
}
