//! One value, as Helm's `--set` reads it.

use bringup_model::Segment;
use serde_json::{Value, json};

/// Helm's own limits.
const MAX_INDEX: usize = 65536;
const MAX_DEPTH: usize = 30;

pub(crate) fn typed(text: String) -> Value {
    match text.to_lowercase().as_str() {
        "true" => true.into(),
        "false" => false.into(),
        "null" => Value::Null,
        digits if digits == "0" || !digits.starts_with('0') => digits.parse::<i64>().map_or(text.into(), Value::from),
        _ => text.into(),
    }
}

pub(crate) fn path(name: &str) -> Option<Vec<Segment>> {
    let mut segments = Vec::new();
    for part in name.replace("\\.", "\0").split('.') {
        let mut pieces = part.split('[');
        segments.push(Segment::Key(pieces.next().filter(|key| !key.is_empty())?.replace('\0', ".")));
        for index in pieces {
            segments.push(Segment::Index(index.strip_suffix(']')?.parse().ok().filter(|it| *it <= MAX_INDEX)?));
        }
    }
    (segments.len() <= MAX_DEPTH).then_some(segments)
}

/// Makes the maps and lists on the way.
pub(crate) fn slot<'a>(root: &'a mut Value, path: &[Segment]) -> &'a mut Value {
    path.iter().fold(root, |value, segment| match segment {
        Segment::Key(key) => {
            if !value.is_object() {
                *value = json!({});
            }
            &mut value[key]
        }
        Segment::Index(index) => {
            let mut items = value.as_array_mut().map(std::mem::take).unwrap_or_default();
            items.resize(items.len().max(index + 1), Value::Null);
            *value = items.into();
            &mut value[*index]
        }
    })
}
