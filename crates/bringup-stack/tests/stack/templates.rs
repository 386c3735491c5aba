use bringup_model::yaml;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::project::{Project, config_map, data, names, object, objects};

fn project(vars: &Value, template: &str) -> Project {
    Project::new("vars: vars.yaml\ncomponents: [{name: a, manifests: a.yaml.j2}]")
        .file("vars.yaml", yaml::emit(vars))
        .file("a.yaml.j2", template)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn text_stays_text_in_every_place(text in "(\n---\n|: | #|[\n\"'\\\\{}\\[\\],&*!|>%a0 \u{e000}\u{e001}]|no|null|1e3){0,8}") {
        let entries = "plain: {{ t }}\ndouble: \"<{{ t }}>\"\nsingle: '{{ t }}'\npart: a{{ t }}z\nflow: [{{ t }}, z]\nblock: |\n  a\n  {{ t }}\nk{{ t }}: key";
        let stack = project(&json!({"t": text}), &config_map("a", entries)).load();
        let expected = json!({"plain": text, "double": format!("<{text}>"), "single": text, "part": format!("a{text}z"),
            "flow": [text, "z"], "block": format!("a\n{text}\n"), format!("k{text}"): "key"});
        prop_assert_eq!(objects(&stack).count(), 1);
        prop_assert_eq!(data(&stack, "a"), &expected);
    }
}

#[test]
fn a_value_that_stands_alone_keeps_its_type() {
    let entries = "bare: &x {{ count }}\nalias: *x\nquoted: \"{{ count }}\"\nblock: |-\n  {{ count }}\nmap: {{ labels }}\n\
                   json: {{ labels | tojson }}\ntruth: is {{ count > 1 }}\nnothing: a{{ 'b' if count > 9 }}";
    let stack = project(&json!({"count": 2, "labels": {"a": ["b"]}}), &config_map("a", entries)).load();
    let expected = json!({"bare": 2, "alias": 2, "quoted": "2", "block": "2", "map": {"a": ["b"]},
        "json": r#"{"a":["b"]}"#, "truth": "is true", "nothing": "a"});
    assert_eq!(data(&stack, "a"), &expected);
}

#[test]
fn captured_text_has_the_real_values() {
    let template = "{% set script %}\necho {{ word }}{% endset %}\n{% macro twice(x) %}{{ x }}{{ x }}{% endmacro %}\n"
        .to_owned()
        + &config_map(
            "a",
            "script: {{ script | b64encode }}\ntwice: {{ twice(1) }}\nraw: '{% raw %}{{ $value }}{% endraw %}'",
        );
    let stack = project(&json!({"word": "hi"}), &template).load();
    assert_eq!(data(&stack, "a"), &json!({"script": "ZWNobyBoaQ==", "twice": "11", "raw": "{{ $value }}"}));
}

#[test]
fn objects_from_a_loop_point_at_the_templates_lines() {
    let template = format!(
        "{{# note #}}\n{{% for team in teams %}}\n---\n{}{{% endfor %}}\n",
        config_map("{{ team }}", "a: {{ text }}\nb: 1")
    );
    let project = project(&json!({"teams": ["red", "blue"], "text": "many\nlines\n"}), &template);
    let stack = project.load();
    assert_eq!(names(&stack), ["red", "blue"]);
    assert_eq!(project.places(object(&stack, "blue"), "data.b"), "a.yaml.j2:10");
}

#[test]
fn a_mistake_is_shown_at_its_line_of_the_template() {
    for (entries, expected) in [
        ("a: {{ cuont }}", "undefined-variable a.yaml.j2:6: `cuont` is undefined (did you mean `count`?)"),
        ("a: 1\n{% if cuont %}{% endif %}", "undefined-variable a.yaml.j2:7: `cuont` is undefined"),
        ("a: {{ [cuont] }}", "undefined-variable a.yaml.j2:6"),
        ("a: {{ $labels.pod }}", "invalid-expression a.yaml.j2:6: syntax error"),
        ("a: {{ count | indent(2) }}", "remove the filter"),
        (
            "{# gone #}\na: x{{ [count] }}",
            "invalid-expression a.yaml.j2:7: a list or a map can't be inserted into a string",
        ),
        ("{# gone #}\na: b: {{ count }}", "invalid-yaml a.yaml.j2:7"),
        ("{% for i in [1, 1] %}\nk{{ i }}: x\n{% endfor %}", "a.yaml.j2:7: the key `k1` is given twice"),
        (
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            "exceeds the limit on evaluation steps",
        ),
        (
            "{% set s = namespace(x='x') %}{% for a in range(99) %}{% set s.x = s.x ~ s.x %}{% endfor %}",
            "evaluation steps",
        ),
        (&format!("a: {{{{ 1{} }}}}", "+1".repeat(50_000)), "more than 1000 names and operators"),
        (&format!("a: {{{{ 1{} }}}}", "+1".repeat(990) + "+cuont"), "`cuont` is undefined"),
        ("{% for a in range(9999) %}{{ 'x' * 99999 }}{% endfor %}", "invalid-expression"),
    ] {
        let error = project(&json!({"count": 1}), &config_map("a", entries)).error();
        assert!(error.contains(expected), "{entries}: {error}");
    }
}
