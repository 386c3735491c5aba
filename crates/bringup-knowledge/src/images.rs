//! Where kinds name container images.

use bringup_model::image::has_registry;
use bringup_model::{FieldPath, Json};
use serde::Deserialize;
use serde_json::Value;

use crate::Expression;

/// Where a kind names an image. Of two entries that reach one field, the first counts.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImageField {
    pub path: String,
    /// Set if the field is a map, in which these keys hold the parts of the name.
    parts: Option<Parts>,
    /// What someone who mirrors the image must know.
    pub note: Option<String>,
    /// What an operator may add to the tag for a node, from `field`, `os`, `osVersion` and `kernel`.
    #[serde(default)]
    pub suffixes: Vec<Expression>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Parts {
    repository: String,
    name: String,
    version: String,
}

fn text<'a>(field: &'a Value, path: &str) -> Option<&'a str> {
    FieldPath::from(path).find(field).text("")
}

impl ImageField {
    pub fn whole(path: String) -> Self {
        Self { path, parts: None, note: None, suffixes: Vec::new() }
    }

    pub fn read(&self, field: &Value) -> Option<String> {
        let Some(parts) = &self.parts else { return field.text("").map(str::to_owned) };
        let repository = text(field, &parts.repository).map(|text| format!("{}/", text.trim_end_matches('/')));
        let version = text(field, &parts.version).map(|it| format!("{}{it}", if it.contains(':') { '@' } else { ':' }));
        Some(
            [repository.as_deref(), Some(text(field, &parts.name)?), version.as_deref()]
                .into_iter()
                .flatten()
                .collect(),
        )
    }

    /// The object's fields that hold the start of an image's name, which is what a mirror replaces.
    pub fn prefixes(&self, object: &Value) -> Vec<FieldPath> {
        let prefix = |(path, field): (FieldPath, &Value)| match &self.parts {
            None => Some(path),
            Some(parts) if text(field, &parts.repository).is_some() => Some(path.join(parts.repository.as_str())),
            Some(parts) => text(field, &parts.name)
                .filter(|name| name.contains('/') && has_registry(name))
                .map(|_| path.join(parts.name.as_str())),
        };
        FieldPath::from(self.path.as_str()).expand(object).into_iter().filter_map(prefix).collect()
    }
}
