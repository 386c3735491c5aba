//! Holds an object against the OpenAPI schema of its kind, as server-side apply and then validation do.

mod constraints;

use std::collections::BTreeMap;

use bringup_model::{FieldPath, Json, Quantity, Schema, Segment, closest, quoted_list};
use bringup_plan::secrets::decoded;
use kube_cel::{ErrorKind, Validator};
use regex::Regex;
use serde_json::{Map, Value};

use super::validation::{Flaw, Violation};

/// Fields that CEL knows by an escaped name, which the local evaluator and the server spell differently.
const ESCAPED_IN_CEL: [&str; 4] = ["_", ".namespace", ".package", ".function"];

/// Keeps what is costly to compile from one object to the next.
#[derive(Debug, Default)]
pub(crate) struct Walker {
    patterns: BTreeMap<String, Option<Regex>>,
    cel: Option<Validator>,
}

#[derive(Clone, Copy)]
enum PathStep<'a> {
    Key(&'a str),
    Index(usize),
}

struct Visit<'a, 'w> {
    walker: &'w mut Walker,
    is_custom: bool,
    /// Whether values may be quoted.
    is_public: bool,
    /// Set inside `anyOf` and its like, whose schemas list only some of the fields.
    is_partial: bool,
    /// `None` until it has met a CEL rule.
    are_rules_affordable: Option<bool>,
    path: Vec<PathStep<'a>>,
    found: Vec<Violation>,
}

impl Walker {
    /// Only names and types are judged: what a built-in kind requires is not in its schema.
    pub(crate) fn builtin(&mut self, object: &Value, schema: Schema) -> Vec<Violation> {
        let mut walk = self.walk(false);
        walk.is_public = object["kind"] != "Secret";
        walk.value(object, schema);
        walk.found
    }

    /// `old` is the live object, for the rules that forbid changes.
    pub(crate) fn custom(&mut self, object: &Value, schema: Schema, old: Option<&Value>) -> Vec<Violation> {
        let defaulted = kube_cel::apply_defaults(schema.node, object);
        let mut walk = self.walk(true);
        walk.value(&defaulted, schema);
        let Visit { mut found, are_rules_affordable, .. } = walk;
        if are_rules_affordable == Some(true) && found.is_empty() {
            let errors = self.cel.get_or_insert_default().validate(schema.node, object, old).err();
            for error in errors.iter().flat_map(kube_cel::ValidationErrors::as_slice) {
                let is_transition = error.rule.contains("oldSelf");
                // The local evaluator pairs old and new list items by position, and the server by key.
                let is_paired = !is_transition || old.is_some() && !error.field_path.contains('[');
                let is_plain = !ESCAPED_IN_CEL.iter().any(|word| error.rule.contains(word));
                if error.kind == ErrorKind::ValidationFailure && is_paired && is_plain {
                    let flaw = if is_transition { Flaw::Immutable } else { Flaw::Value };
                    let message =
                        format!("breaks the CRD's validation rule `{}`: {}", error.rule.trim(), error.message);
                    found.push(Violation::new(flaw, error.field_path.as_str(), message));
                }
            }
        }
        found
    }

    fn walk<'a>(&mut self, is_custom: bool) -> Visit<'a, '_> {
        let (path, found) = Default::default();
        Visit { walker: self, is_custom, is_public: true, is_partial: false, are_rules_affordable: None, path, found }
    }
}

impl<'a> Visit<'a, '_> {
    fn report(&mut self, flaw: Flaw, message: String) -> &mut Violation {
        let segment = |step: &PathStep| match *step {
            PathStep::Key(key) => Segment::Key(key.to_owned()),
            PathStep::Index(index) => Segment::Index(index),
        };
        self.found.push_mut(Violation::new(flaw, FieldPath(self.path.iter().map(segment).collect()), message))
    }

    fn inside(&mut self, step: PathStep<'a>, visit: impl FnOnce(&mut Self)) {
        self.path.push(step);
        visit(self);
        self.path.pop();
    }

    fn shown(&self, value: &Value) -> String {
        let (kind, text) = match value {
            Value::Null => return "null".to_owned(),
            Value::Array(_) => return "a list".to_owned(),
            Value::Object(_) => return "a map".to_owned(),
            Value::Bool(_) => ("boolean", value.to_string()),
            Value::Number(_) => ("number", value.to_string()),
            Value::String(text) => ("string", text.chars().take(80).collect()),
        };
        if self.is_public { format!("the {kind} `{text}`") } else { format!("a {kind}") }
    }

    fn value(&mut self, value: &'a Value, schema: Schema<'a>) {
        if value.is_null() && (!self.is_custom || schema.is_nullable()) {
            return;
        }
        if let Some(expected) = mismatch(value, schema) {
            let message = format!("must be {expected}, but is {}", self.shown(value));
            self.report(Flaw::Type, message).help = match (expected, value) {
                ("a string", Value::Bool(_)) => Some(
                    "put it in quotes: YAML reads a bare `yes`, `no`, `on`, `off`, `y` or `n` as a boolean".to_owned(),
                ),
                ("a string" | "an integer or a string", Value::Number(_)) => Some("put it in quotes".to_owned()),
                (_, Value::String(text))
                    if serde_json::from_str(text).is_ok_and(|it| mismatch(&it, schema).is_none()) =>
                {
                    Some("remove the quotes".to_owned())
                }
                _ => None,
            };
            return;
        }
        match value {
            Value::Object(map) => self.map(map, schema),
            Value::Array(items) => self.list(items, schema),
            Value::String(text) => self.text(text, schema),
            _ => {}
        }
        if self.is_custom {
            self.bounds(value, schema.node);
            self.alternatives(value, schema.node);
            for rule in schema.node.items("x-kubernetes-validations") {
                let texts = ["rule", "messageExpression"].map(|field| rule.text_or_empty(field));
                let is_affordable = texts.iter().all(|text| bringup_knowledge::cel::is_affordable(text, value));
                self.are_rules_affordable = Some(is_affordable && self.are_rules_affordable != Some(false));
            }
        }
    }

    fn map(&mut self, map: &'a Map<String, Value>, schema: Schema<'a>) {
        let (node, declared) = (schema.node, schema.node["properties"].as_object());
        let is_resource = self.is_custom
            && !self.is_partial
            && (self.path.is_empty() || node.is_true("x-kubernetes-embedded-resource"));
        let is_open = self.is_partial
            || node.is_true("x-kubernetes-preserve-unknown-fields")
            || node["additionalProperties"] == true;
        for (key, inner) in map {
            self.inside(PathStep::Key(key), |walk| match schema.field(key) {
                _ if is_resource && key == "metadata" => walk.metadata(inner),
                Some(_) if inner.is_null() && declared.is_some_and(|it| it.contains_key(key)) => {}
                Some(field) => walk.value(inner, field),
                None if is_open || is_resource && (key == "apiVersion" || key == "kind") => {}
                // Without declared fields, apply takes any, and a custom resource then loses them.
                None if declared.is_none_or(Map::is_empty) && !walk.is_custom => {}
                None if declared.is_none_or(Map::is_empty) => {
                    walk.report(Flaw::Pruned, "is not in the CRD's schema, and the server drops it".to_owned());
                }
                None => {
                    let names = || declared.into_iter().flatten().map(|(name, _)| name.as_str());
                    let help = match closest(key, names()) {
                        Some(near) => format!("did you mean `{near}`?"),
                        None => format!("check its indentation; the fields here are {}", quoted_list(names())),
                    };
                    walk.report(Flaw::UnknownField, "is an unknown field, not declared in the schema".to_owned())
                        .help = Some(help);
                }
            });
        }
        if self.is_custom {
            for name in node.texts("required").filter(|name| !map.contains_key(*name)) {
                self.inside(PathStep::Key(name), |walk| {
                    _ = walk.report(Flaw::Value, "is required, but missing".to_owned());
                });
            }
        }
    }

    fn metadata(&mut self, metadata: &'a Value) {
        let was_custom = std::mem::replace(&mut self.is_custom, false);
        if let Some(schema) = Schema::builtin_type("meta.v1.ObjectMeta") {
            self.value(metadata, schema);
        }
        self.is_custom = was_custom;
    }

    fn list(&mut self, items: &'a [Value], schema: Schema<'a>) {
        let Some(each) = schema.item() else { return };
        for (index, item) in items.iter().enumerate() {
            self.inside(PathStep::Index(index), |walk| {
                if item.is_null() && !schema.list_keys().is_empty() {
                    walk.report(Flaw::Type, "must be a map, but is an empty list item".to_owned());
                } else {
                    walk.value(item, each);
                }
            });
        }
    }

    fn text(&mut self, text: &str, schema: Schema) {
        let node = schema.node;
        let expected = match node.text_or_empty("format") {
            _ if is_quantity(schema) && Quantity::parse(text.trim()).is_none() => {
                "a quantity, such as `500m`, `2` or `4Gi`"
            }
            "byte" if !self.is_custom && decoded(text).is_none() => "base64",
            "date-time" if !text.is_empty() && text.parse::<jiff::Timestamp>().is_err() => "a time in RFC 3339",
            _ => "",
        };
        if !expected.is_empty() {
            let message = format!("must be {expected}, but is {}", self.shown(&text.into()));
            self.report(Flaw::Type, message);
        }
        if let Some(pattern) = node.text("pattern").filter(|_| self.is_custom) {
            let compiled = self.walker.patterns.entry(pattern.to_owned()).or_insert_with(|| Regex::new(pattern).ok());
            if compiled.as_ref().is_some_and(|regex| !regex.is_match(text)) {
                self.report(Flaw::Value, format!("should match the pattern `{pattern}`, but is `{text}`"));
            }
        }
    }
}

fn is_quantity(schema: Schema) -> bool {
    schema.type_name.is_some_and(|name| name.ends_with("resource.Quantity"))
}

/// What the value should have been, if it is of another type.
fn mismatch(value: &Value, schema: Schema) -> Option<&'static str> {
    let is_whole = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    let (fits, expected) = match schema.node.text_or_empty("type") {
        _ if is_quantity(schema) => (value.is_number() || value.is_string(), "a quantity"),
        _ if schema.node.is_true("x-kubernetes-int-or-string") => {
            (is_whole || value.is_string(), "an integer or a string")
        }
        "string" => (value.is_string(), "a string"),
        "integer" => (is_whole, "an integer"),
        "number" => (value.is_number(), "a number"),
        "boolean" => (value.is_boolean(), "a boolean"),
        "array" => (value.is_array(), "a list"),
        "object" => (value.is_object(), "a map"),
        _ => (true, ""),
    };
    (!fits).then_some(expected)
}
