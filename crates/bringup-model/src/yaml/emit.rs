//! Writes YAML that every dialect reads back as the same value.

use std::fmt::Write;

use serde_json::Value;

use super::Dialect;

/// YAML allows a key of at most 1,024 characters without a `?` before it.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// One document, ending in a line break.
pub fn emit(value: &Value) -> String {
    let mut out = String::new();
    match value {
        Value::String(text) => out = quote(text) + "\n",
        _ => block(value, 0, &mut out),
    }
    out
}

/// A double-quoted scalar on one line, which is safe in any place of a document.
pub fn quote(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ if is_unprintable(c) => _ = write!(out, "\\u{:04X}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out + "\""
}

/// Writes a value whose first line is already indented.
fn block(value: &Value, indent: usize, out: &mut String) {
    let start_line = |position: usize, out: &mut String| pad(if position > 0 { indent } else { 0 }, out);
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (position, (key, value)) in map.iter().enumerate() {
                start_line(position, out);
                entry(key, value, indent, out);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (position, item) in items.iter().enumerate() {
                start_line(position, out);
                out.push_str("- ");
                block(item, indent + 2, out);
            }
        }
        Value::String(text) if fits_literal(text) => {
            out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
            for line in text.lines() {
                pad(if line.is_empty() { 0 } else { indent }, out);
                out.extend([line, "\n"]);
            }
        }
        Value::String(text) if fits_plain(text) => out.extend([text, "\n"]),
        Value::String(text) => out.extend([&quote(text), "\n"]),
        other => _ = writeln!(out, "{other}"),
    }
}

fn entry(key: &str, value: &Value, indent: usize, out: &mut String) {
    let key = if fits_plain(key) { key.to_owned() } else { quote(key) };
    if key.len() > LONGEST_SIMPLE_KEY {
        out.extend(["? ", &key, "\n"]);
        pad(indent, out);
    } else {
        out.push_str(&key);
    }
    let nested = match value {
        Value::Object(map) if !map.is_empty() => Some(indent + 2),
        Value::Array(items) if !items.is_empty() && key.len() > LONGEST_SIMPLE_KEY => Some(indent + 2),
        Value::Array(items) if !items.is_empty() => Some(indent),
        _ => None,
    };
    out.push_str(if nested.is_some() { ":\n" } else { ": " });
    pad(nested.unwrap_or_default(), out);
    block(value, nested.unwrap_or(indent + 2), out);
}

fn pad(width: usize, out: &mut String) {
    out.extend(std::iter::repeat_n(' ', width));
}

fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_literal(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with("\n\n")
        && !text.contains(|c| c != '\n' && is_unprintable(c))
        && text.lines().all(|line| line.is_empty() || !line.trim().is_empty())
}

fn fits_plain(text: &str) -> bool {
    let starts_safely = match text.as_bytes() {
        [b'-', b'-', third, ..] => third.is_ascii_alphabetic(),
        // PyYAML would take it for a date.
        [a, b, c, d, b'-', ..] if [a, b, c, d].iter().all(|digit| digit.is_ascii_digit()) => false,
        [first, ..] => first.is_ascii_alphanumeric() || b"/_$(".contains(first),
        [] => false,
    };
    starts_safely
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(is_unprintable)
        && Dialect::Kubernetes.resolve(text).is_none()
        && Dialect::Ansible.resolve(text).is_none()
}
