//! Filters: the values of the few that paths and conditions depend on, and the shapes that the others take and give.

use super::Eval;
use super::expression::CallArguments;
use crate::jinja::{Arguments, Expr, Site};
use crate::logic::Cond;
use crate::rules;
use crate::value::{Shape, Unknown, Value};
use crate::words::lists;

const GIVE_TEXT: &str = "b64decode b64encode basename capitalize checksum comment dirname expanduser format hash indent \
    join lower md5 password_hash quote realpath regex_escape regex_replace replace sha1 string title trim type_debug \
    upper urlencode";
const GIVE_LIST: &str = "dict2items dictsort difference flatten intersect list map regex_findall reject rejectattr select \
    selectattr sort split subelements symmetric_difference union unique";

/// One use of a filter, or of the method that does the same.
#[derive(Clone, Copy)]
pub(super) struct Filter<'a> {
    pub(super) site: &'a Site,
    pub(super) subject: &'a Expr,
    pub(super) name: &'a str,
    pub(super) given: &'a CallArguments,
}

fn result_shape(filter: &str) -> Shape {
    match filter {
        _ if lists(GIVE_TEXT, filter) => Shape::Text,
        _ if lists(GIVE_LIST, filter) => Shape::List,
        "combine" | "items2dict" => Shape::Map,
        "int" | "float" => Shape::Number,
        _ => Shape::Any,
    }
}

/// Whether a filter fails on this shape, or for a string goes through it letter by letter.
fn is_wrong_shape_for(filter: &str, value: &Value) -> bool {
    let is_scalar = matches!(value.shape(), Shape::Bool | Shape::Number | Shape::Length | Shape::Null);
    let is_words = matches!(value, Value::Partial(_)) || value.as_str().is_some_and(|text| text.len() > 1);
    match filter {
        "dict2items" | "dictsort" => !matches!(value.shape(), Shape::Map | Shape::Any),
        "items2dict" => !matches!(value.shape(), Shape::List | Shape::Any),
        "combine" => {
            is_words || (value.shape() == Shape::List && value.as_items().iter().any(|it| it.as_str().is_some()))
        }
        "length" | "count" | "first" | "last" | "list" => is_scalar,
        "join" | "selectattr" | "rejectattr" | "map" | "sort" | "unique" | "union" | "difference" | "intersect" => {
            is_words
        }
        "split" => matches!(value.shape(), Shape::List | Shape::Map),
        _ => false,
    }
}

impl Eval<'_> {
    pub(super) fn filter(&mut self, site: &Site, name: &str, subject: &Expr, arguments: &Arguments) -> Value {
        let value = self.expression(&site.template, subject);
        let given = self.arguments(&site.template, arguments, !matches!(name, "default" | "d" | "ternary"));
        match (name, given.positional.as_slice()) {
            ("default" | "d", rest) => {
                let replaces_false =
                    rest.get(1).or(given.named("boolean")).is_some_and(|it| it.as_flag() != Some(false));
                self.or_default(&value, rest.first().unwrap_or(&Value::text("")), replaces_false)
            }
            ("mandatory", _) => self.require(&value),
            _ => self.each(&value, |eval, value| match value {
                // Since ansible-core 2.19, a later `default` still catches this.
                Value::Missing(_) => value.clone(),
                _ => eval.apply_filter(Filter { site, subject, name, given: &given }, value),
            }),
        }
    }

    pub(super) fn or_default(&mut self, value: &Value, fallback: &Value, replaces_false: bool) -> Value {
        let is_false = fallback.is_placeholder() || matches!(fallback, Value::Bool(false));
        self.each(value, |eval, value| match value {
            Value::Missing(_) => fallback.clone(),
            Value::Unknown(unknown) if unknown.may_be_absent || replaces_false => {
                if is_false {
                    Value::symbol(unknown.id, unknown.shape)
                } else {
                    Value::unknown((unknown.id, fallback.id()), Shape::Any)
                }
            }
            _ if replaces_false && eval.truth(value) == Cond::NEVER => fallback.clone(),
            _ => value.clone(),
        })
    }

    pub(super) fn apply_filter(&mut self, filter: Filter<'_>, value: &Value) -> Value {
        let Filter { site, subject, name, given } = filter;
        let unknown = |value: &Value| Value::unknown((name, value.id(), given.id()), result_shape(name));
        if is_wrong_shape_for(name, value) {
            let origin = self.origin(subject);
            rules::unfit(self, site, &format!("the filter `{name}`"), value, origin.as_ref());
            return unknown(value).widened();
        }
        let uses_all = name.starts_with("to_") || result_shape(name) == Shape::Text;
        let value = &match name {
            "length" | "count" | "dict2items" | "list" | "bool" | "ternary" => value.clone(),
            _ if uses_all && name != "type_debug" => self.evaluate_fully(value),
            _ => self.expand(value),
        };
        let known = match (name, value, given.positional.as_slice()) {
            ("ternary", _, [yes, no]) => {
                let holds = self.truth(value);
                Some(self.choice(vec![(holds, yes.clone()), (!holds, no.clone())]))
            }
            ("bool", Value::Unknown(_), _) => Some(Value::truth(self.truth(value))),
            ("bool", ..) => value.as_flag().map(Value::Bool),
            ("length" | "count", Value::Unknown(it), _) => Some(Value::symbol(it.id, Shape::Length)),
            ("int", Value::Int(_) | Value::Unknown(Unknown { shape: Shape::Length, .. }), _)
            | ("string" | "trim" | "lower", Value::Partial(_), _) => Some(value.clone()),
            ("lower" | "upper" | "trim" | "string" | "int" | "list", Value::Unknown(it), _) => {
                Some(Value::symbol(it.id, result_shape(name)))
            }
            ("type_debug", Value::Map(_), _) => Some(Value::text("dict")),
            ("type_debug", Value::List(_), _) => Some(Value::text("list")),
            ("type_debug", Value::Text(_), _) => Some(Value::text("str")),
            ("string", Value::Int(_) | Value::Bool(_), _) => Some(Value::Text(value.printed())),
            (_, Value::Text(text), _) => text_filter(name, text, given),
            (_, Value::List(_) | Value::Map(_), _) => self.collection_filter(filter, value),
            _ => None,
        };
        known.unwrap_or_else(|| unknown(value))
    }
}

fn text_filter(name: &str, text: &str, given: &CallArguments) -> Option<Value> {
    let texts = |parts: Vec<&str>| Value::list(parts.into_iter().map(Value::text).collect());
    Some(match (name, given.positional.len() + given.named.len()) {
        ("string", 0) => Value::text(text),
        ("lower", 0) => Value::text(&text.to_lowercase()),
        ("upper", 0) => Value::text(&text.to_uppercase()),
        ("trim", 0) => Value::text(text.trim()),
        ("basename", 0) => Value::text(text.rsplit('/').next()?),
        ("dirname", 0) => Value::text(text.rsplit_once('/').map_or("", |(folder, _)| folder)),
        ("length" | "count", 0) => Value::Int(text.chars().count().try_into().ok()?),
        ("int", _) => Value::Int(text.trim().parse().ok()?),
        ("replace", 2) if text.len() + given.text(1)?.len() < 4096 => {
            Value::text(&text.replace(given.text(0)?, given.text(1)?))
        }
        ("split", 0) => texts(text.split_whitespace().collect()),
        ("split", 1) => texts(text.split(given.text(0)?).collect()),
        _ => return None,
    })
}
