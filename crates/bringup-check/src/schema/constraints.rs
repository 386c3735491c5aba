//! What a CRD's schema can ask of a value beyond its type.

use std::cmp::Ordering;

use bringup_model::{Json, Schema, quoted_list};
use serde_json::Value;

use super::Visit;
use crate::validation::Flaw;

impl<'a> Visit<'a, '_> {
    pub(super) fn bounds(&mut self, value: &Value, node: &Value) {
        let allowed = node.items("enum");
        let is_listed = |it: &Value| it == value || it.is_number() && it.as_f64() == value.as_f64();
        if !allowed.is_empty() && !allowed.iter().any(is_listed) {
            let plain = |it: &Value| it.as_str().map_or_else(|| it.to_string(), str::to_owned);
            let message = format!(
                "has the unsupported value `{}`; supported values are {}",
                plain(value),
                quoted_list(allowed.iter().map(plain))
            );
            self.report(Flaw::Value, message);
        }
        let (size, suffix, unit) = match value {
            Value::String(text) => (text.chars().count(), "Length", "characters"),
            Value::Array(items) => (items.len(), "Items", "items"),
            Value::Object(map) => (map.len(), "Properties", "fields"),
            _ => return self.range(value, node),
        };
        for (bound, words, beyond) in [("min", "at least", Ordering::Less), ("max", "at most", Ordering::Greater)] {
            let Some(limit) = node[format!("{bound}{suffix}")].as_u64() else { continue };
            if (size as u64).cmp(&limit) == beyond {
                self.report(Flaw::Value, format!("must have {words} {limit} {unit} ({bound}{suffix}), but has {size}"));
            }
        }
    }

    fn range(&mut self, value: &Value, node: &Value) {
        let Some(number) = value.as_f64() else { return };
        for (bound, exclusive, sign, words) in
            [("minimum", "exclusiveMinimum", 1.0, "greater than"), ("maximum", "exclusiveMaximum", -1.0, "less than")]
        {
            let Some(margin) = node[bound].as_f64().map(|limit| sign * (number - limit)) else { continue };
            if margin < 0.0 || margin <= 0.0 && node.is_true(exclusive) {
                let equal = if node.is_true(exclusive) { "" } else { " or equal to" };
                self.report(
                    Flaw::Value,
                    format!("should be {words}{equal} the {bound} of {}, but is {value}", node[bound]),
                );
            }
        }
        if let (Some(whole), Some(step @ 1..)) = (value.as_i64(), node.number("multipleOf"))
            && whole % step != 0
        {
            self.report(Flaw::Value, format!("should be a multiple of {step}, but is {value}"));
        }
    }

    /// A branch may use a format that isn't judged here and so seem to fit, which is why `oneOf` has to be exact only
    /// where its branches merely require fields.
    pub(super) fn alternatives(&mut self, value: &'a Value, node: &'a Value) {
        let mut attempt = |branch: &'a Value| {
            let (kept, was_partial) = (std::mem::take(&mut self.found), std::mem::replace(&mut self.is_partial, true));
            self.value(value, Schema { node: branch, type_name: None });
            self.is_partial = was_partial;
            std::mem::replace(&mut self.found, kept)
        };
        let of_all: Vec<_> = node.items("allOf").iter().flat_map(&mut attempt).collect();
        let [any, one] = ["anyOf", "oneOf"].map(|it| node.items(it).iter().filter(|it| attempt(it).is_empty()).count());
        let is_exact = |branch: &Value| branch.entries("").all(|(key, _)| key == "required");
        let is_forbidden =
            node.has("not") && is_exact(&node["not"]) && value.is_object() && attempt(&node["not"]).is_empty();
        self.found.extend(of_all);
        if any == 0 && !node.items("anyOf").is_empty() {
            self.report(Flaw::Value, "must fit at least one of the schemas in its `anyOf`".to_owned());
        }
        let branches = node.items("oneOf");
        if one == 0 && !branches.is_empty() || one > 1 && branches.iter().all(is_exact) {
            self.report(
                Flaw::Value,
                format!("must fit one and only one of the schemas in its `oneOf`, but fits {one}"),
            );
        }
        if is_forbidden {
            self.report(Flaw::Value, format!("must not have {}", quoted_list(node.texts("not.required"))));
        }
    }
}
