//! The commonest of the API server's own rules for built-in kinds. A server that can be asked has the last word.

mod definitions;
mod immutable;
mod kinds;
mod names;
mod pods;

use std::collections::BTreeSet;

use bringup_model::{FieldPath, Json, quoted_list};
use bringup_plan::PodTemplate;
use serde_json::Value;

pub(crate) use immutable::changes;
pub(crate) use immutable::is_same;
pub(crate) use names::{MAX_ANNOTATION_BYTES, annotation_bytes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Flaw {
    UnknownField,
    /// The server takes the object and drops the field.
    Pruned,
    /// The object can't even be decoded.
    Type,
    Value,
    Name,
    /// The server takes the object, but not what a controller makes from its name.
    DerivedName,
    Size,
    Immutable,
}

#[derive(Clone, Debug)]
pub(crate) struct Violation {
    pub(crate) flaw: Flaw,
    pub(crate) path: FieldPath,
    /// Completes "the field of the object …".
    pub(crate) message: String,
    pub(crate) help: Option<String>,
    /// Whether a shorter name would mend it.
    pub(crate) is_name_too_long: bool,
}

impl Violation {
    pub(crate) fn new(flaw: Flaw, path: impl Into<FieldPath>, message: impl Into<String>) -> Self {
        Self { flaw, path: path.into(), message: message.into(), help: None, is_name_too_long: false }
    }
}

/// The object's fields must have the right types.
pub(crate) fn validate(object: &Value) -> Vec<Violation> {
    let mut found = Vec::new();
    let root = &mut Field { value: object, path: FieldPath::default(), found: &mut found };
    names::metadata(root);
    kinds::validate(root);
    if let Some(template) = PodTemplate::of(object) {
        pods::validate(root, template);
    }
    found
}

/// A place in the object that is being validated.
struct Field<'a, 'f> {
    value: &'a Value,
    path: FieldPath,
    found: &'f mut Vec<Violation>,
}

impl<'a> Field<'a, '_> {
    fn at(&mut self, path: impl Into<FieldPath>) -> Field<'a, '_> {
        let path = path.into();
        Field { value: path.find(self.value), path: self.path.join(path), found: self.found }
    }

    fn key(&mut self, key: &str) -> Field<'a, '_> {
        self.at(FieldPath::default().key(key))
    }

    /// Visits what is present under a path, in which `*` stands for every item.
    fn each(&mut self, pattern: &str, mut visit: impl FnMut(&mut Field<'a, '_>)) {
        for (path, _) in FieldPath::from(pattern).expand(self.value) {
            visit(&mut self.at(path));
        }
    }

    fn text(&self) -> &'a str {
        self.value.text_or_empty("")
    }

    fn report(&mut self, flaw: Flaw, message: impl Into<String>) {
        self.found.push(Violation::new(flaw, &self.path, message));
    }

    fn refuse_if(&mut self, is_wrong: bool, message: impl Into<String>) {
        if is_wrong {
            self.report(Flaw::Value, message);
        }
    }

    fn require(&mut self, fields: &[&str]) {
        for field in fields {
            let value = self.value.at(field);
            let is_empty = value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
            self.at(*field).refuse_if(is_empty, "is required, but missing");
        }
    }

    fn one_of(&mut self, field: &str, allowed: &[&str]) {
        if let Some(text) = self.value.text(field).filter(|text| !allowed.contains(text)) {
            let message = format!("has the unsupported value `{text}`; supported values are {}", quoted_list(allowed));
            self.at(field).report(Flaw::Value, message);
        }
    }

    fn between(&mut self, field: &str, least: i64, most: i64) {
        if let Some(number) = self.value.number(field).filter(|number| !(least..=most).contains(number)) {
            let range =
                if most == i64::MAX { format!("at least {least}") } else { format!("between {least} and {most}") };
            self.at(field).report(Flaw::Value, format!("must be {range}, but is {number}"));
        }
    }

    /// Requires that no two of the texts under the patterns are equal.
    fn unique(&mut self, patterns: &[&str]) {
        let mut seen = BTreeSet::new();
        for pattern in patterns {
            self.each(pattern, |field| {
                let text = field.text();
                field.refuse_if(!text.is_empty() && !seen.insert(text), format!("has the duplicate value `{text}`"));
            });
        }
    }
}
