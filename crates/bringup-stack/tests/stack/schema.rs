//! Keeps `schema/bringup.schema.json` in step with the parser, by asking the parser what it takes in each place.

use std::collections::BTreeSet;

use bringup_model::Json;
use bringup_stack::Inputs;
use serde_json::{Value, json};

use crate::project::{Project, open};

const STRANGER: &str = "zzzzzzzzzzzz";

/// Builds the stack file that has a value in one place.
type Nest<'a> = &'a dyn Fn(Value) -> Value;

fn complaints(stack: &Value) -> Vec<bringup_model::Finding> {
    let project = Project::empty().file("bringup.yaml", stack.to_string());
    let environment = stack["environments"].get("a").map(|_| "a".to_owned());
    open(Inputs { environment, ..project.inputs(&["bringup.yaml"]) })
        .err()
        .map(|error| error.findings().to_vec())
        .unwrap_or_default()
}

/// The least that makes the parser read on inside such a map.
fn least(schema: &Value) -> Value {
    let required = schema.texts("required").map(|key| (key, if key == "version" { json!(1) } else { json!("a") }));
    required.filter(|(key, _)| ["version", "name"].contains(key)).collect()
}

fn visit(root: &Value, schema: &Value, nest: Nest<'_>, visited: &mut usize) {
    if let Some(target) = schema["$ref"].as_str() {
        return visit(root, root.pointer(&target[1..]).unwrap(), nest, visited);
    }
    schema.items("anyOf").iter().for_each(|choice| visit(root, choice, nest, visited));
    if schema.has("items") {
        visit(root, &schema["items"], &|value| nest(json!([value])), visited);
    }
    if schema["additionalProperties"].is_object() {
        visit(root, &schema["additionalProperties"], &|value| nest(json!({"a": value})), visited);
    }
    let with = |key: &str, value: Value| {
        let mut map = least(schema);
        map[key] = value;
        nest(map)
    };
    if schema["additionalProperties"] == false
        && schema.entries("properties").count() > 0
        && !schema.has("properties.secret")
    {
        let found = complaints(&with(STRANGER, json!(1)));
        let refusal = found
            .iter()
            .find(|it| it.message.contains(STRANGER))
            .unwrap_or_else(|| panic!("{}", with(STRANGER, json!(1))));
        let parsed: BTreeSet<&str> = refusal.notes[0].split('`').skip(1).step_by(2).collect();
        assert_eq!(parsed, schema.entries("properties").map(|(key, _)| key.as_str()).collect());
        for key in schema.texts("required").filter(|key| least(schema).get(key).is_none()) {
            assert!(found.iter().any(|it| it.message == format!("`{key}` is missing here")), "`{key}` is not required");
        }
        *visited += 1;
    }
    for (key, property) in schema.entries("properties") {
        assert!(property.has("description"), "`{key}` has no description");
        for choice in
            property.items("enum").iter().chain(property.items("anyOf").iter().flat_map(|it| it.items("enum")))
        {
            assert!(
                !complaints(&with(key, choice.clone())).iter().any(|it| it.message.contains("can't be")),
                "{choice}"
            );
        }
        visit(root, property, &|value| with(key, value), visited);
    }
}

#[test]
fn the_schema_has_the_keys_that_the_parser_takes() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../schema/bringup.schema.json");
    let root: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let mut visited = 0;
    visit(&root, &root, &|stack| stack, &mut visited);
    assert!(visited >= 20, "only {visited} maps were compared");
}
