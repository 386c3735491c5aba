//! `Chart.yaml` with the types that Helm gives it.

use serde_json::Value;

/// Turns each number and boolean into text, where Helm has text. It does so itself when it loads a chart, but it can't read
/// a release's record in which that wasn't done.
pub fn type_chart_metadata(metadata: &mut Value) {
    for (key, value) in entries(metadata) {
        match key.as_str() {
            "deprecated" => {}
            "dependencies" => {
                let fields = value.as_array_mut().into_iter().flatten().flat_map(entries);
                fields.filter(|(key, _)| key != "enabled" && key != "import-values").for_each(|(_, it)| to_text(it));
            }
            _ => to_text(value),
        }
    }
}

/// Go takes a field's name in any case.
fn entries(map: &mut Value) -> impl Iterator<Item = (String, &mut Value)> {
    map.as_object_mut().into_iter().flatten().map(|(key, value)| (key.to_lowercase(), value))
}

fn to_text(value: &mut Value) {
    match value {
        Value::Bool(_) | Value::Number(_) => *value = value.to_string().into(),
        Value::Array(items) => items.iter_mut().for_each(to_text),
        Value::Object(map) => map.values_mut().for_each(to_text),
        Value::Null | Value::String(_) => {}
    }
}
