//! Jinja's and Ansible's tests, as in `x is defined`.

use regex::Regex;

use super::Eval;
use super::expression::CallArguments;
use crate::jinja::{Arguments, Expr, Site};
use crate::logic::Cond;
use crate::value::{ResultKind, Shape, Value, digest};

impl Eval<'_> {
    pub(super) fn test(&mut self, site: &Site, name: &str, subject: &Expr, arguments: &Arguments) -> Cond {
        let mut value = self.expression(&site.template, subject);
        if name != "defined" && name != "undefined" {
            value = self.require(&value);
        }
        let given = self.arguments(&site.template, arguments, true);
        self.whenever(&value, |eval, value| eval.apply_test(site, name, value, &given))
    }

    pub(super) fn is_defined(&mut self, value: &Value) -> Cond {
        self.whenever(value, |eval, value| match value {
            Value::Unknown(unknown) if unknown.may_be_absent => eval.world.logic.atom(digest(("defined", unknown.id))),
            _ => Cond::from(!value.is_missing()),
        })
    }

    pub(super) fn apply_test(&mut self, site: &Site, name: &str, value: &Value, given: &CallArguments) -> Cond {
        let shape = value.shape();
        let has_shape = |shapes: &[Shape]| Cond::from(shapes.contains(&shape));
        match (name, value, given.positional.first()) {
            ("defined", ..) => self.is_defined(value),
            ("undefined", ..) => !self.is_defined(value),
            ("truthy", ..) => self.truth(value),
            ("falsy", ..) => !self.truth(value),
            ("true" | "false", ..) => self.equal(value, &Value::Bool(name == "true")),
            ("none", ..) => self.equal(value, &Value::Null),
            ("eq" | "equalto" | "==", _, Some(other)) => self.equal(value, other),
            ("ne" | "!=", _, Some(other)) => !self.equal(value, other),
            ("lt" | "lessthan" | "<", _, Some(other)) => self.less(value, other),
            ("gt" | "greaterthan" | ">", _, Some(other)) => self.less(other, value),
            ("ge" | ">=", _, Some(other)) => !self.less(value, other),
            ("le" | "<=", _, Some(other)) => !self.less(other, value),
            ("in", _, Some(container)) => self.contains(container, value),
            ("contains", _, Some(member)) => self.contains(value, member),
            ("skipped" | "skip", Value::Result(result), _) if !matches!(result.kind, ResultKind::Looped) => {
                Cond::from(matches!(result.kind, ResultKind::Skipped { .. }))
            }
            ("skipped" | "skip", Value::Result(_), _) => self.outcome(site, value, "skipped"),
            ("changed" | "change", ..) => self.outcome(site, value, "changed"),
            ("failed" | "failure", ..) => self.outcome(site, value, "failed"),
            ("succeeded" | "success" | "successful", ..) => !self.outcome(site, value, "failed"),
            ("string", ..) if shape != Shape::Any => has_shape(&[Shape::Text]),
            ("mapping", ..) if shape != Shape::Any => has_shape(&[Shape::Map]),
            ("boolean", ..) if shape != Shape::Any => has_shape(&[Shape::Bool]),
            ("number", ..) if shape != Shape::Any => has_shape(&[Shape::Number, Shape::Length, Shape::Bool]),
            ("sequence" | "iterable", ..) if shape != Shape::Any => has_shape(&[Shape::Text, Shape::List, Shape::Map]),
            _ => {
                let known = if matches!(name, "version" | "version_compare") {
                    self.version(value, given)
                } else {
                    decided(name, value, given).map(Cond::from)
                };
                known.unwrap_or_else(|| self.world.logic.atom(digest((name, value.id(), given.id()))))
            }
        }
    }

    /// A comparison with a version that is all numbers.
    fn version(&mut self, value: &Value, given: &CallArguments) -> Option<Cond> {
        let bound = version_numbers(given.positional.first().or(given.named("version"))?)?;
        let operator = given.positional.get(1).or(given.named("operator")).map_or(Some("eq"), Value::as_str)?;
        // Other schemes than the loose one take `1.2` and `1.2.0` for the same.
        if given.positional.len() > 2 || given.named.iter().any(|(key, _)| !matches!(&**key, "version" | "operator")) {
            return None;
        }
        let logic = &mut self.world.logic;
        let [is_below, is_at_most] = [false, true].map(|or_equal| match version_numbers(value) {
            Some(numbers) => Cond::from(numbers < bound || (or_equal && numbers == bound)),
            None => logic.is_below(value.id(), (bound.clone(), or_equal)),
        });
        Some(match operator {
            "<" | "lt" => is_below,
            "<=" | "le" => is_at_most,
            ">" | "gt" => !is_at_most,
            ">=" | "ge" => !is_below,
            "!=" | "<>" | "ne" => !logic.and(is_at_most, !is_below),
            _ => logic.and(is_at_most, !is_below),
        })
    }

    /// A flag of a task's result, which is off if the result lacks it.
    fn outcome(&mut self, site: &Site, value: &Value, key: &str) -> Cond {
        let flag = match value {
            Value::Result(result) => self.field(site, result, &key.into()),
            Value::Map(_) => value.get(key).cloned(),
            _ => Some(Value::unknown((value.id(), Value::text(key).id()), Shape::Bool)),
        };
        flag.filter(|flag| !flag.is_missing()).map_or(Cond::NEVER, |flag| self.truth(&flag))
    }
}

/// The tests that are worked out only on values that are at hand.
fn decided(name: &str, value: &Value, given: &CallArguments) -> Option<bool> {
    let other = given.positional.first().filter(|other| other.is_known() && value.is_known() && given.named.is_empty());
    let is_within = |part: &Value, whole: &Value| {
        part.as_items().iter().all(|it| whole.as_items().iter().any(|other| other.id() == it.id()))
    };
    Some(match (name, value) {
        ("odd" | "even", Value::Int(number)) => (number % 2 == 0) == (name == "even"),
        ("subset", Value::List(_)) => is_within(value, other?),
        ("superset", Value::List(_)) => is_within(other?, value),
        ("match" | "search" | "regex", Value::Text(text)) if given.positional.len() == 1 => {
            Regex::new(other?.as_str()?).ok()?.find(text).is_some_and(|found| name != "match" || found.start() == 0)
        }
        _ => return None,
    })
}

fn version_numbers(version: &Value) -> Option<Vec<u64>> {
    version.printed().split('.').map(|part| part.parse().ok()).collect()
}
