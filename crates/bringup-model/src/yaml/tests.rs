use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::{Fault, Source};

fn try_read(text: &str, dialect: Dialect) -> Result<Value, Fault> {
    Ok(parse_one(&Source::new("in.yaml", text), dialect)?.map_or(Value::Null, |document| document.root.into_value()))
}

fn read(text: &str, dialect: Dialect) -> Value {
    try_read(text, dialect).unwrap()
}

#[test]
fn scalars_read_as_kubectl_and_pyyaml_read_them() {
    let table = [
        ("yes", json!(true), json!(true)),
        ("Off", json!(false), json!(false)),
        ("oFF", json!("oFF"), json!("oFF")),
        ("y", json!(true), json!("y")),
        ("N", json!(false), json!("N")),
        ("0644", json!(420), json!(420)),
        ("0o644", json!(420), json!("0o644")),
        ("08", json!(8), json!("08")),
        ("1e3", json!(1000), json!("1e3")),
        ("1.5e+3", json!(1500), json!(1500.0)),
        ("1234e56", json!(1234e56), json!("1234e56")),
        ("1e400", json!("1e400"), json!("1e400")),
        ("1_000", json!(1000), json!(1000)),
        ("0x1F", json!(31), json!(31)),
        ("-0b11", json!(-3), json!(-3)),
        ("1.10", json!(1.1), json!(1.1)),
        ("580.105.08", json!("580.105.08"), json!("580.105.08")),
        ("1:30", json!("1:30"), json!(90)),
        ("1:70", json!("1:70"), json!("1:70")),
        ("2026-01-02", json!("2026-01-02"), json!("2026-01-02")),
        ("=", json!("="), json!("=")),
        ("!!str 12", json!("12"), json!("12")),
        ("!!int '12'", json!(12), json!(12)),
        ("!!binary aGk=", json!("hi"), json!("hi")),
        ("", json!(null), json!(null)),
    ];
    for (text, kubernetes, ansible) in table {
        assert_eq!(read(&format!("a: {text}"), Dialect::Kubernetes)["a"], kubernetes, "{text}");
        assert_eq!(read(&format!("a: {text}"), Dialect::Ansible)["a"], ansible, "{text}");
    }
}

#[test]
fn keys_are_resolved_and_the_last_one_wins() {
    assert_eq!(read("on: 1\n1.10: 2\na: 3\na: 4", Dialect::Kubernetes), json!({"true": 1, "1.1": 2, "a": 4}));
    let many: Vec<_> = (0..100).chain([70]).enumerate().map(|(value, key)| format!("k{key}: {value}")).collect();
    let map = read(&many.join("\n"), Dialect::Kubernetes);
    assert_eq!((map.as_object().unwrap().len(), &map["k70"]), (100, &json!(100)));
}

#[test]
fn merge_keys_follow_each_dialect() {
    let text = "{a: 1, <<: [{a: 2, b: 2, c: 2}, {c: 3}], b: 4}";
    assert_eq!(read(text, Dialect::Kubernetes), json!({"a": 2, "b": 4, "c": 2}));
    assert_eq!(read(text, Dialect::Ansible), json!({"a": 1, "b": 4, "c": 2}));
}

#[test]
fn malformed_text_is_named_with_its_line() {
    let error = |text| try_read(text, Dialect::Kubernetes).unwrap_err().to_string();
    assert!(error("a: 1\nb: c: d\n").starts_with("error[invalid-yaml]: in.yaml:2:"));
    assert!(error("a: 1\nb: {{ name }}\n").contains("in.yaml:2: a key must be a string"));
    assert!(error("a: &a [*a]").contains("in.yaml:1"));
}

#[test]
fn input_past_the_limits_is_refused() {
    let level = |n: usize| format!("a{}: &a{} [{}]", n + 1, n + 1, vec![format!("*a{n}"); 10].join(","));
    let bomb = format!("a0: &a0 x\n{}", (0..12).map(level).collect::<Vec<_>>().join("\n"));
    for text in [bomb, "[".repeat(200) + &"]".repeat(200)] {
        assert_eq!(try_read(&text, Dialect::Kubernetes).unwrap_err().rule.name, "input-too-large");
    }
}

fn any_value() -> impl Strategy<Value = Value> {
    let text = || prop_oneof!["[-a-cy0-9_.:#|>'\"\\\\{}\\[\\],&*!%@=~ex \t\n\r\u{85}]{0,8}", "[ab \n]{0,8}", ".{0,6}"];
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 32, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_emitted_reads_back_in_both_dialects(value in any_value()) {
        let text = emit(&value);
        prop_assert_eq!(&read(&text, Dialect::Kubernetes), &value, "{}", text);
        prop_assert_eq!(&read(&text, Dialect::Ansible), &value, "{}", text);
    }
}

#[test]
fn a_very_long_key_reads_back() {
    let value = json!({"a": {"k".repeat(2000): [1, {"b": 2}]}});
    assert_eq!(read(&emit(&value), Dialect::Kubernetes), value);
}

#[test]
fn a_comment_may_follow_a_quote_or_a_bracket_at_once() {
    let source = crate::Source::new("a", "a: 1\n---\nb: \"x\"# é\nc: [w]#\n---\nd: z#no comment\n");
    let all: Vec<_> =
        super::documents(&source, super::Dialect::Kubernetes).map(|it| it.unwrap().root.into_value()).collect();
    assert_eq!(serde_json::json!(all), serde_json::json!([{"a": 1}, {"b": "x", "c": ["w"]}, {"d": "z#no comment"}]));
}
