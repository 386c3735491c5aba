//! The way from an object's root to one of its fields.

use std::fmt;

use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    Key(String),
    Index(usize),
}

/// Written as the API server writes it: `spec.containers[0].resources.limits[nvidia.com/gpu]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldPath(pub Vec<Segment>);

impl FieldPath {
    /// Appends one key, dots and all.
    pub fn key(&self, key: &str) -> Self {
        self.with([Segment::Key(key.to_owned())])
    }

    pub fn index(&self, index: usize) -> Self {
        self.with([Segment::Index(index)])
    }

    pub fn join(&self, rest: impl Into<Self>) -> Self {
        self.with(rest.into().0)
    }

    /// Reads a JSON pointer, in which only the object can tell an index from a key.
    pub fn of_pointer(pointer: &str, root: &Value) -> Self {
        pointer.split('/').skip(1).fold(Self::default(), |path, part| match part.parse() {
            Ok(index) if path.find(root).is_array() => path.index(index),
            _ => path.key(&part.replace("~1", "/").replace("~0", "~")),
        })
    }

    pub fn to_pointer(&self) -> String {
        let part = |segment: &Segment| match segment {
            Segment::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            Segment::Index(index) => format!("/{index}"),
        };
        self.0.iter().map(part).collect()
    }

    /// The root is its own.
    pub fn parent(&self) -> Self {
        Self(self.0[..self.0.len().saturating_sub(1)].to_vec())
    }

    fn with(&self, more: impl IntoIterator<Item = Segment>) -> Self {
        Self(self.0.iter().cloned().chain(more).collect())
    }

    /// The field, or null.
    pub fn find<'a>(&self, root: &'a Value) -> &'a Value {
        self.0.iter().fold(root, |value, segment| match segment {
            Segment::Key(key) => &value[key],
            Segment::Index(index) => &value[index],
        })
    }

    pub fn find_mut<'a>(&self, root: &'a mut Value) -> Option<&'a mut Value> {
        self.0.iter().try_fold(root, |value, segment| match segment {
            Segment::Key(key) => value.get_mut(key),
            Segment::Index(index) => value.get_mut(index),
        })
    }

    /// Takes the field out, keeping the order of the others.
    pub fn remove(&self, root: &mut Value) -> Option<Value> {
        match (self.parent().find_mut(root)?, self.0.last()?) {
            (Value::Object(map), Segment::Key(key)) => map.shift_remove(key),
            (Value::Array(items), Segment::Index(index)) if *index < items.len() => Some(items.remove(*index)),
            _ => None,
        }
    }

    pub fn remove_all(paths: &[Self], root: &mut Value) {
        // Later fields go first, so that taking one out doesn't shift the index of another.
        let ordered: std::collections::BTreeSet<&Self> = paths.iter().collect();
        ordered.into_iter().rev().for_each(|path| drop(path.remove(root)));
    }

    /// The fields that are present under this path, where `*` stands for every item of a list or value of a map.
    pub fn expand<'a>(&self, root: &'a Value) -> Vec<(Self, &'a Value)> {
        let mut found = vec![(Self::default(), root)];
        for segment in &self.0 {
            let children = |(path, value): (Self, &'a Value)| -> Vec<(Self, &'a Value)> {
                match (segment, value) {
                    (Segment::Key(key), Value::Array(items)) if key == "*" => {
                        items.iter().enumerate().map(|(index, item)| (path.index(index), item)).collect()
                    }
                    (Segment::Key(key), Value::Object(map)) if key == "*" => {
                        map.iter().map(|(key, item)| (path.key(key), item)).collect()
                    }
                    (Segment::Key(key), _) => value.get(key).map(|item| (path.key(key), item)).into_iter().collect(),
                    (Segment::Index(at), _) => value.get(at).map(|item| (path.index(*at), item)).into_iter().collect(),
                }
            };
            found = found.into_iter().flat_map(children).filter(|(_, value)| !value.is_null()).collect();
        }
        found
    }
}

impl From<&str> for FieldPath {
    fn from(mut text: &str) -> Self {
        let mut segments = Vec::new();
        while !text.is_empty() {
            if let Some(inside) = text.strip_prefix('[') {
                let (word, rest) = inside.split_once(']').unwrap_or((inside, ""));
                segments.push(word.parse().map_or_else(|_| Segment::Key(word.to_owned()), Segment::Index));
                text = rest;
            } else {
                let (word, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
                segments.extend((!word.is_empty()).then(|| Segment::Key(word.to_owned())));
                text = rest.strip_prefix('.').unwrap_or(rest);
            }
        }
        Self(segments)
    }
}

impl From<&Self> for FieldPath {
    fn from(path: &Self) -> Self {
        path.clone()
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Key(key) if key.contains('.') => write!(f, "[{key}]")?,
                Segment::Key(key) if position == 0 => f.write_str(key)?,
                Segment::Key(key) => write!(f, ".{key}")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_reads_and_prints_as_the_server_writes_it() {
        let text = "spec.containers[0].limits[nvidia.com/gpu]";
        let path = FieldPath::from(text);
        assert_eq!(path.find(&json!({"spec": {"containers": [{"limits": {"nvidia.com/gpu": 8}}]}})), 8);
        assert_eq!(path.to_string(), text);
    }

    #[test]
    fn a_star_visits_every_item_that_has_the_field() {
        let value = json!({"a": [{"b": 1}, {}, {"b": 3}]});
        let found = FieldPath::from("a[*].b").expand(&value);
        assert_eq!(found, [("a[0].b".into(), &json!(1)), ("a[2].b".into(), &json!(3))]);
    }
}
