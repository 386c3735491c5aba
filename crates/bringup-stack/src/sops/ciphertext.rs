//! Recognises what SOPS has encrypted.

use std::sync::Arc;

use bringup_model::yaml::{self, Dialect};
use bringup_model::{FieldPath, Json, Source, Span};
use serde_json::Value;

pub(crate) const METADATA: &str = "sops";
pub(super) const FLAT_METADATA: &str = "sops_";
pub(crate) const START: &str = "ENC[AES256_GCM,data:";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Yaml,
    Json,
    Dotenv,
    Ini,
    Binary,
}

impl Format {
    /// SOPS's own word for it.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Yaml => "yaml",
            Self::Json => "json",
            Self::Dotenv => "dotenv",
            Self::Ini => "ini",
            Self::Binary => "binary",
        }
    }
}

/// The format of an encrypted file, and the place of its first ciphertext.
pub(super) fn recognise(source: &Arc<Source>) -> Option<(Format, Span)> {
    let first = source.text.find(START)?;
    let has_line = |start: &str| source.text.lines().any(|line| line.starts_with(start));
    for (start, format) in [("sops_mac=ENC[", Format::Dotenv), ("[sops]", Format::Ini)] {
        if has_line(start) {
            return Some((format, source.span(first..first + START.len())));
        }
    }
    yaml::documents(source, Dialect::Kubernetes).map_while(Result::ok).find_map(|document| {
        let value = document.root.to_value();
        let field = value[METADATA].is_object().then(|| find(&value, &is_ciphertext))??;
        let is_wrapped = value.entries("").count() == 2 && value["data"].is_string();
        let format = match source.text.trim_start().starts_with('{') {
            true if is_wrapped && !source.name.to_lowercase().ends_with("json") => Format::Binary,
            true => Format::Json,
            false => Format::Yaml,
        };
        Some((format, source.span(document.root.locate(&field))))
    })
}

/// The ciphertext that the text starts with.
fn leading(text: &str) -> Option<&str> {
    let mut rest = text;
    for label in [START, ",iv:", ",tag:", ",type:"] {
        rest = rest.strip_prefix(label)?.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+/=".contains(c));
    }
    Some(&text[..text.len() - rest.strip_prefix(']')?.len()])
}

pub(super) fn all_in(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(START).filter_map(|(at, _)| leading(&text[at..]))
}

pub(super) fn is_ciphertext(text: &str) -> bool {
    leading(text) == Some(text.trim_end())
}

pub(super) fn holds_ciphertext(text: &str) -> bool {
    all_in(text).next().is_some()
}

/// SOPS writes a comment in a list as one of its items.
pub(super) fn is_comment(item: &Value) -> bool {
    item.as_str().is_some_and(|text| is_ciphertext(text) && text.ends_with("type:comment]"))
}

pub(crate) fn has_ciphertext(value: &Value) -> bool {
    find(value, &is_ciphertext).is_some()
}

/// The first text in the value that passes the test.
pub(super) fn find(value: &Value, passes: &impl Fn(&str) -> bool) -> Option<FieldPath> {
    let root = FieldPath::default;
    match value {
        Value::String(text) => passes(text).then(root),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(at, it)| find(it, passes).map(|it| root().index(at).join(it)))
        }
        Value::Object(map) => map.iter().find_map(|(key, it)| find(it, passes).map(|it| root().key(key).join(it))),
        _ => None,
    }
}
