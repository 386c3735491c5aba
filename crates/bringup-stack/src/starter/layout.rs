//! Lays a stack file out as a person would: with comments, and short maps and lists on one line.

use bringup_model::yaml;
use serde_json::{Value, json};

/// The key whose text stands as a comment above its map.
pub(crate) const COMMENT: &str = "\0";
const WIDTH: usize = 110;

pub(crate) fn document(stack: &Value) -> String {
    let mut lines = comment(stack, 0);
    lines.extend(block(stack, 0));
    lines.join("\n") + "\n"
}

/// The lines of a map or a list, to be indented by `indent`.
fn block(value: &Value, indent: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for (key, value) in fields(value) {
        let head = flow(&key.as_str().into());
        if let Some(short) = short(value, indent + head.len()) {
            lines.push(format!("{head}: {short}"));
        } else if is_filled(value) {
            lines.extend(comment(value, indent));
            lines.push(format!("{head}:"));
            lines.extend(block(value, indent + 2).iter().map(|line| indented(line)));
        } else {
            lines.extend(yaml::emit(&json!({key: value})).lines().map(str::to_owned));
        }
    }
    for (position, item) in value.as_array().into_iter().flatten().enumerate() {
        let is_component = indent == 2 && item.get("name").is_some();
        lines.extend((is_component && position > 0).then(String::new));
        lines.extend(comment(item, indent));
        match short(item, indent).filter(|_| !item.is_object() || indent > 2 && fields(item).count() > 1) {
            Some(short) => lines.push(format!("- {short}")),
            None if is_filled(item) => {
                let mut own = block(item, indent + 2).into_iter();
                lines.extend(own.next().map(|first| format!("- {first}")));
                lines.extend(own.map(|line| indented(&line)));
            }
            None if item.is_object() => lines.push("- {}".to_owned()),
            None => lines.extend(yaml::emit(&json!([item])).lines().map(str::to_owned)),
        }
    }
    lines
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten().filter(|(key, _)| *key != COMMENT)
}

fn is_filled(value: &Value) -> bool {
    fields(value).next().is_some() || value.as_array().is_some_and(|items| !items.is_empty())
}

fn indented(line: &str) -> String {
    if line.is_empty() { String::new() } else { format!("  {line}") }
}

/// A map or a list on one line, if it fits and hides no comment. What is near the top stays open, to be added to.
fn short(value: &Value, column: usize) -> Option<String> {
    let is_open = value.get("chart").is_some() || value.get(0).is_some_and(|first| first.get("name").is_some());
    let has_comment = value.to_string().contains("\"\\u0000\":");
    Some(flow(value)).filter(|line| is_filled(value) && !is_open && !has_comment && column + line.len() < WIDTH)
}

fn flow(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(_) => {
            let pairs = fields(value).map(|(key, value)| format!("{}: {}", flow(&key.as_str().into()), flow(value)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
        Value::String(text) => {
            let is_plain = yaml::emit(&json!([text])) == format!("- {text}\n")
                && !text.contains([',', ':', '?', '[', ']', '{', '}']);
            if is_plain { text.clone() } else { yaml::quote(text) }
        }
        other => other.to_string(),
    }
}

fn comment(value: &Value, indent: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for paragraph in value.get(COMMENT).and_then(Value::as_str).unwrap_or_default().lines() {
        let start = lines.len();
        for word in paragraph.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
            match lines[start..].last_mut().filter(|line| indent + line.len() + word.len() < WIDTH) {
                Some(line) => line.extend([" ", word]),
                None => lines.push(format!("# {word}")),
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use bringup_model::Source;
    use bringup_model::yaml::Dialect;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn any_value() -> impl Strategy<Value = Value> {
        let text = || prop_oneof!["[a-c ,:#{}\\[\\]\n\"'*&?-]{0,6}", "yes|null|0644|1e3|name|chart|(long ){30}"];
        let scalar = prop_oneof![Just(Value::Null), any::<i32>().prop_map(Value::from), text().prop_map(Value::from)];
        scalar.prop_recursive(4, 30, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_value_reads_back_the_same_whatever_its_comment(value in any_value(), remark in "(?s).{0,20}") {
            let text = document(&json!({COMMENT: remark, "components": [{COMMENT: remark, "name": "a", "values": value}]}));
            let read = yaml::parse_one(&Source::new("a", &text), Dialect::Kubernetes).unwrap().unwrap();
            prop_assert_eq!(read.root.into_value(), json!({"components": [{"name": "a", "values": value}]}), "{}", text);
        }
    }
}
