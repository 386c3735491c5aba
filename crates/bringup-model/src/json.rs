//! Reading untyped Kubernetes objects. A missing or mistyped field reads as absent.

use serde_json::Value;

/// Paths are keys joined by dots; the empty path is the value itself.
pub trait Json {
    fn at(&self, path: &str) -> &Value;

    /// An empty string reads as absent, as it does to Kubernetes.
    fn text(&self, path: &str) -> Option<&str> {
        self.at(path).as_str().filter(|text| !text.is_empty())
    }

    fn text_or_empty(&self, path: &str) -> &str {
        self.text(path).unwrap_or_default()
    }

    fn number(&self, path: &str) -> Option<i64> {
        self.at(path).as_i64()
    }

    fn is_true(&self, path: &str) -> bool {
        self.at(path) == true
    }

    fn has(&self, path: &str) -> bool {
        !self.at(path).is_null()
    }

    fn items(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self, path: &str) -> impl Iterator<Item = &str> + Clone {
        self.items(path).iter().filter_map(Value::as_str)
    }

    fn entries(&self, path: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.at(path).as_object().into_iter().flatten()
    }

    fn name(&self) -> &str {
        self.text_or_empty("metadata.name")
    }

    fn namespace(&self) -> Option<&str> {
        self.text("metadata.namespace")
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.at("metadata.labels")[key].as_str()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.at("metadata.annotations")[key].as_str()
    }

    fn condition(&self, kind: &str) -> Option<&Value> {
        self.items("status.conditions").iter().find(|condition| condition["type"] == kind)
    }

    /// Whether the condition's status is `True`.
    fn holds(&self, kind: &str) -> bool {
        self.condition(kind).is_some_and(|condition| condition["status"] == "True")
    }

    fn is_terminating(&self) -> bool {
        self.has("metadata.deletionTimestamp")
    }
}

impl Json for Value {
    fn at(&self, path: &str) -> &Value {
        path.split_terminator(['.']).fold(self, field)
    }
}

/// Most maps are small, and a look at each key is faster than the hash of one.
fn field<'a>(value: &'a Value, key: &str) -> &'a Value {
    match value {
        Value::Object(map) if map.len() <= 16 => map.iter().find(|it| it.0 == key).map_or(&Value::Null, |it| it.1),
        _ => &value[key],
    }
}
