//! The expression language, and the passage of values into and out of it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::yaml;
use minijinja::machinery::{Token, tokenize};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value as Jinja};
use serde_json::Value;

use crate::files;

const MAX_STEPS: u64 = 5_000_000;
const MAX_DEPTH: usize = 100;
/// A chain such as `a + b + c` is as deep as it is long, and the engine would overflow the stack on it.
const MAX_OPERATIONS: usize = 1000;
const MAX_BRANCHES: usize = 500;
pub(super) const MAX_BYTES: usize = 16 << 20;
/// What a value counts for, beside its text, toward [`MAX_BYTES`].
const VALUE_BYTES: usize = 64;

pub(super) static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut engine = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build();
    engine.set_syntax(syntax.expect("the delimiters are the default ones"));
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_auto_escape_callback(|_| minijinja::AutoEscape::None);
    // Only in debug mode does an error name the value that is undefined.
    engine.set_debug(true);
    engine.set_fuel(Some(MAX_STEPS));
    engine.set_recursion_limit(MAX_DEPTH);
    engine.remove_global("debug");
    // Values are placed after the YAML is parsed, so text that was indented by hand would be indented twice.
    engine.remove_filter("indent");
    engine.add_filter("string", |value: &Jinja| text(&to_json(value)?));
    engine.add_filter("tojson", |value: &Jinja| to_json(value).map(|value| value.to_string()));
    engine.add_filter("toyaml", |value: &Jinja| to_json(value).map(|value| yaml::emit(&value)));
    engine.add_filter("b64encode", |value: &Jinja| text(&to_json(value)?).map(|text| BASE64_STANDARD.encode(text)));
    engine.add_filter("sha256", |value: &Jinja| text(&to_json(value)?).map(|text| files::sha256(text.as_bytes())));
    engine.add_filter("b64decode", |text: &str| {
        let decoded = BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        decoded.ok_or_else(|| invalid("`b64decode` needs text in base64"))
    });
    engine
});

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.into())
}

pub(super) fn too_large() -> Error {
    invalid(format!("the result is past the limit of {} MiB or {MAX_DEPTH} levels", MAX_BYTES >> 20))
}

pub(super) fn from_json(value: &Value) -> Jinja {
    match value {
        Value::Null => ().into(),
        Value::Bool(truth) => (*truth).into(),
        Value::Number(number) => number.as_i128().map_or_else(|| number.as_f64().into(), Jinja::from),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(from_json).collect::<Vec<_>>().into(),
        Value::Object(map) => Jinja::from_pairs(map.iter().map(|(key, item)| (key.as_str(), from_json(item)))),
    }
}

pub(super) fn to_json(value: &Jinja) -> Result<Value, Error> {
    convert(value, 0, &mut 0)
}

fn convert(value: &Jinja, depth: usize, bytes: &mut usize) -> Result<Value, Error> {
    *bytes += VALUE_BYTES + value.as_str().map_or(0, str::len);
    if *bytes > MAX_BYTES || depth > MAX_DEPTH {
        return Err(too_large());
    }
    let mut inner = |item: &Jinja| convert(item, depth + 1, bytes);
    match value.kind() {
        ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
        ValueKind::None => Ok(Value::Null),
        ValueKind::Bool => Ok(value.is_true().into()),
        ValueKind::String => Ok(value.as_str().into()),
        ValueKind::Number => {
            let number = if value.is_integer() {
                serde_json::Number::from_i128(value.clone().try_into()?)
            } else {
                serde_json::Number::from_f64(value.clone().try_into()?)
            };
            number.map(Value::Number).ok_or_else(|| invalid("the number is out of range"))
        }
        ValueKind::Seq | ValueKind::Iterable => value.try_iter()?.map(|item| inner(&item)).collect(),
        ValueKind::Map => {
            value.try_iter()?.map(|key| Ok((text(&inner(&key)?)?, inner(&value.get_item(&key)?)?))).collect()
        }
        _ => Err(invalid("the result is not a value that YAML can hold")),
    }
}

/// A value as part of a longer text.
pub(super) fn text(value: &Value) -> Result<String, Error> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        Value::Null => Err(invalid("null can't be inserted into a string; use `| default(..., true)`")),
        _ => Err(invalid("a list or a map can't be inserted into a string; use `| tojson`, `| toyaml` or `| join`")),
    }
}

fn tokens(code: &str, is_expression: bool) -> Vec<Token<'_>> {
    tokenize(code, is_expression, ENGINE.syntax().clone()).map_while(Result::ok).map(|(token, _)| token).collect()
}

pub(super) fn check_length(code: &str, is_expression: bool) -> Result<(), Error> {
    let is_data = |token: &&Token<'_>| {
        matches!(
            token,
            Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Float(_) | Token::Comma | Token::Colon
        )
    };
    let tokens = tokens(code, is_expression);
    // Each `elif` is a level too.
    if tokens.iter().filter(|token| matches!(token, Token::Ident("elif"))).count() > MAX_BRANCHES {
        return Err(invalid(format!("a template has more than {MAX_BRANCHES} `elif`s")));
    }
    let mut tags = tokens.split(|token| matches!(token, Token::VariableEnd | Token::BlockEnd));
    if tags.any(|tag| tag.iter().filter(|token| !is_data(token)).count() > MAX_OPERATIONS) {
        return Err(invalid(format!("an expression has more than {MAX_OPERATIONS} names and operators")));
    }
    Ok(())
}

/// The component and the name of each `outputs.COMPONENT.NAME`, or `None` if one is not spelled out.
pub(super) fn outputs_read(code: &str, is_expression: bool) -> Option<BTreeSet<(String, String)>> {
    let tokens = tokens(code, is_expression);
    let is_root = |at: &usize| {
        matches!(tokens[*at], Token::Ident("outputs")) && !matches!(tokens[..*at].last(), Some(Token::Dot))
    };
    let full_name = |at: usize| {
        let (component, rest) = attribute(&tokens[at + 1..])?;
        Some((component.to_owned(), attribute(rest)?.0.to_owned()))
    };
    (0..tokens.len()).filter(is_root).map(full_name).collect()
}

fn attribute<'a, 'b>(tokens: &'b [Token<'a>]) -> Option<(&'a str, &'b [Token<'a>])> {
    match tokens {
        [Token::Dot, Token::Ident(name), rest @ ..]
        | [Token::BracketOpen, Token::Str(name), Token::BracketClose, rest @ ..] => Some((name, rest)),
        _ => None,
    }
}
