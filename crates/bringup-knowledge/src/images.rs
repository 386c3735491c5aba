//! Where kinds name container images.

use bringup_model::Json;
use serde::Deserialize;
use serde_json::Value;

/// Where a kind names an image. Of two entries that reach one field, the first counts.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImageField {
    pub path: String,
    /// Set if the field is a map, in which these keys hold the parts of the name.
    parts: Option<Parts>,
    /// What someone who mirrors the image must know.
    pub note: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Parts {
    repository: String,
    name: String,
    version: String,
}

impl ImageField {
    pub fn read(&self, field: &Value) -> Option<String> {
        let Some(parts) = &self.parts else { return field.text("").map(str::to_owned) };
        let repository = field.text(&parts.repository).map(|text| format!("{}/", text.trim_end_matches('/')));
        let version = field.text(&parts.version).map(|it| format!("{}{it}", if it.contains(':') { '@' } else { ':' }));
        Some(
            [repository.as_deref(), Some(field.text(&parts.name)?), version.as_deref()].into_iter().flatten().collect(),
        )
    }
}
