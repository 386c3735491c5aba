//! A YAML tree that knows where each part was written.

use std::ops::Range;

use serde_json::Value;

use crate::{FieldPath, Segment};

/// Aliases and merge keys are already expanded, and a map's keys are unique.
#[derive(Clone, Debug)]
pub struct Node {
    pub content: Content,
    /// Byte offsets in the source.
    pub range: Range<usize>,
    /// A tag that YAML doesn't define, such as `!vault` or `!unsafe`.
    pub tag: Option<Box<str>>,
}

#[derive(Clone, Debug)]
pub enum Content {
    /// Null, a boolean, a number or a string.
    Scalar(Value),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub key_range: Range<usize>,
    pub value: Node,
}

impl Node {
    pub fn as_scalar(&self) -> Option<&Value> {
        match &self.content {
            Content::Scalar(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_scalar()?.as_str()
    }

    pub fn is_null(&self) -> bool {
        self.as_scalar().is_some_and(Value::is_null)
    }

    /// Empty unless this is a list.
    pub fn items(&self) -> &[Self] {
        match &self.content {
            Content::List(items) => items,
            _ => &[],
        }
    }

    /// Empty unless this is a map.
    pub fn entries(&self) -> &[Entry] {
        match &self.content {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|entry| &entry.value)
    }

    pub fn to_value(&self) -> Value {
        self.clone().into_value()
    }

    pub fn into_value(self) -> Value {
        match self.content {
            Content::Scalar(value) => value,
            Content::List(items) => items.into_iter().map(Self::into_value).collect(),
            Content::Map(entries) => entries.into_iter().map(|entry| (entry.key, entry.value.into_value())).collect(),
        }
    }

    /// Where the field is written, from its key on, or else the deepest part of the path that exists.
    pub fn locate(&self, path: &FieldPath) -> Range<usize> {
        let (mut node, mut range) = (self, self.range.clone());
        for segment in &path.0 {
            let child = match segment {
                Segment::Index(index) => node.items().get(*index).map(|item| (item, item.range.clone())),
                Segment::Key(key) => node.entry(key).map(|entry| {
                    let is_inline = entry.value.as_scalar().is_some() && entry.value.range.end > entry.key_range.end;
                    let end = if is_inline { entry.value.range.end } else { entry.key_range.end };
                    (&entry.value, entry.key_range.start..end)
                }),
            };
            let Some(child) = child else { break };
            (node, range) = child;
        }
        range
    }
}
