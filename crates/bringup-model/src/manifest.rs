//! Turns the text of manifests into objects.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::rules::{duplicate_key::DUPLICATE_KEY, invalid_object::INVALID_OBJECT};
use crate::yaml::{self, Dialect, Document};
use crate::{Fault, FieldPath, Finding, Hook, Json, Object, Origin, Schema, Source, Span};

/// Reads YAML documents or a stream of JSON values as kubectl does, with Lists opened. The findings are warnings.
pub fn read_objects(source: &Arc<Source>) -> Result<(Vec<Object>, Vec<Finding>), Fault> {
    let Some(values) = json_stream(source) else { return objects_of(yaml::documents(source, Dialect::Kubernetes)) };
    let mut objects = Vec::new();
    for (text, value) in values {
        collect(value, &text, FieldPath::default(), &mut objects)?;
    }
    Ok((objects, Vec::new()))
}

/// [`read_objects`] for documents that are parsed already.
pub fn objects_of(
    documents: impl IntoIterator<Item = Result<Document, Fault>>,
) -> Result<(Vec<Object>, Vec<Finding>), Fault> {
    let mut objects = Vec::new();
    let mut warnings = Vec::new();
    for document in documents {
        let Document { root, text, overridden } = document?;
        let source = &text.source;
        warnings.extend(overridden.into_iter().map(|key| {
            DUPLICATE_KEY
                .warning(format!("the key `{}` has two values, and the last one wins", key.name))
                .label(source.span(key.last), "this wins")
                .label(source.span(key.first), "this is lost")
                .help("remove one of them")
        }));
        collect(root.into_value(), &text, FieldPath::default(), &mut objects)?;
    }
    Ok((objects, warnings))
}

/// JSON is not quite YAML: values may follow each other with no `---`, and `\ud83d\ude00` is one character.
fn json_stream(source: &Arc<Source>) -> Option<Vec<(Span, Value)>> {
    source.text.trim_start().starts_with('{').then_some(())?;
    let mut stream = serde_json::Deserializer::from_str(&source.text).into_iter::<IgnoredAny>();
    let mut values = Vec::new();
    let mut start = 0;
    while let Some(value) = stream.next() {
        value.ok()?;
        let text = source.span(start..stream.byte_offset());
        start = text.range.end;
        (text.text().matches([',', '[']).count() <= yaml::MAX_VALUES).then_some(())?;
        let value = serde_json::from_str(text.text()).ok()?;
        values.push((text, value));
    }
    Some(values)
}

fn collect(body: Value, text: &Span, path: FieldPath, objects: &mut Vec<Object>) -> Result<(), Fault> {
    if body.is_null() {
        return Ok(());
    }
    if is_list(&body) {
        return collect_items(body, text, &path, objects);
    }
    let object = Object::new(body, Origin::Document { text: text.clone(), path, rendering: None });
    let invalid = |field: &str, message: String| {
        Box::new(INVALID_OBJECT.error(message).label(object.origin.locate(&field.into()), ""))
    };
    if !object.body.is_object() {
        return Err(invalid("kind", "this document is not a map, so it is not a Kubernetes object".to_owned()));
    }
    let is_generated = object.has("metadata.generateName")
        && [Hook::ANNOTATION, crate::gitops::SYNC_HOOK].iter().any(|key| object.annotation(key).is_some());
    let name = if is_generated && !object.has("metadata.name") { "metadata.generateName" } else { "metadata.name" };
    for field in ["apiVersion", "kind", name, "metadata.namespace"] {
        match object.at(field) {
            Value::String(text) if !text.is_empty() => {}
            Value::String(_) | Value::Null if field == "metadata.namespace" => {}
            Value::String(_) | Value::Null => {
                let finding = invalid(field, format!("this object has no `{field}`"));
                return Err(finding.help("add it, or leave the file out if it holds no Kubernetes objects").into());
            }
            other => {
                let finding = invalid(field, format!("`{field}` must be a string, but reads as `{other}`"));
                return Err(finding.help("put it in quotes").into());
            }
        }
    }
    objects.push(object);
    Ok(())
}

/// A custom kind's name may end in `List` too. Such an object has a name, and its `items` are no objects.
fn is_list(body: &Value) -> bool {
    let Some(item_kind) = body.text_or_empty("kind").strip_suffix("List") else { return false };
    let is_object = |item: &Value| item.get("metadata").is_some() || is_list(item);
    match body.get("items") {
        None => item_kind.is_empty() && body["apiVersion"] == "v1",
        Some(_) if item_kind.is_empty() || !body.has("metadata.name") => true,
        Some(items) => {
            items.items("").iter().any(is_object)
                || Schema::builtin(body.text_or_empty("apiVersion"), item_kind).is_some()
        }
    }
}

fn collect_items(mut list: Value, text: &Span, path: &FieldPath, objects: &mut Vec<Object>) -> Result<(), Fault> {
    let items = match list["items"].take() {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        _ => {
            let origin = Origin::Document { text: text.clone(), path: path.clone(), rendering: None };
            let finding = INVALID_OBJECT.error("the `items` of a List must be a list");
            return Err(finding.label(origin.locate(&"items".into()), "").into());
        }
    };
    let item_kind = list.text_or_empty("kind").strip_suffix("List").unwrap_or_default();
    // To Helm the whole document is the hook.
    let hook: Vec<_> =
        list.entries("metadata.annotations").filter(|(key, _)| key.starts_with(Hook::ANNOTATION)).collect();
    for (index, mut item) in items.into_iter().enumerate() {
        // The server leaves both out of the items of a typed list.
        if item.is_object() && !item_kind.is_empty() && !item.has("kind") && !item.has("apiVersion") {
            (item["apiVersion"], item["kind"]) = (list["apiVersion"].clone(), item_kind.into());
        }
        let is_map_or_absent = |field| item.at(field).is_object() || item.at(field).is_null();
        if item.is_object() && is_map_or_absent("metadata") && is_map_or_absent("metadata.annotations") {
            hook.iter().for_each(|(key, value)| item["metadata"]["annotations"][key] = (*value).clone());
        }
        collect(item, text, path.key("items").index(index), objects)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<(Vec<Object>, Vec<Finding>), Fault> {
        read_objects(&Source::new("in.yaml", text))
    }

    #[test]
    fn lists_are_opened_and_their_items_keep_their_lines() {
        let text = "---\n# nothing\n---\nkind: List\nitems:\n- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: a\n";
        let (objects, _) = read(text).unwrap();
        assert_eq!(objects.len(), 1);
        assert_eq!(objects[0].origin.locate(&"metadata.name".into()).unwrap().to_string(), "in.yaml:9");
    }

    #[test]
    fn a_list_is_opened_with_a_name_a_type_or_lists_in_it() {
        let keys = |text: &str| read(text).unwrap().0.iter().map(|it| it.key.to_string()).collect::<Vec<_>>();
        let list =
            |kind, items: &str| format!("{{apiVersion: v1, kind: {kind}, metadata: {{name: all}}, items: {items}}}");
        let typed = list("ConfigMapList", "[{metadata: {name: a}}]");
        assert_eq!(keys(&typed), ["ConfigMap a"]);
        let nested = list("List", &format!("[{typed}, {{apiVersion: v1, kind: Pod, metadata: {{name: b}}}}]"));
        assert_eq!(keys(&nested), ["ConfigMap a", "Pod b"]);
        for empty in [list("List", "null"), list("PodList", "[]"), "{apiVersion: v1, kind: List}".to_owned()] {
            assert_eq!(keys(&empty), [""; 0]);
        }
        assert_eq!(keys(&list("AllowList", "[10.0.0.0/8]")), ["AllowList all"]);
        assert!(read(&list("List", "{a: b}")).unwrap_err().message.contains("must be a list"));

        let hook = read(&nested.replacen("name: all", "annotations: {helm.sh/hook: test}", 1)).unwrap().0;
        assert!(hook.iter().all(|it| it.annotation(Hook::ANNOTATION) == Some("test")));
    }

    #[test]
    fn json_values_may_follow_each_other() {
        let one = |name| {
            format!("{{\"apiVersion\": \"v1\",\n\t\"kind\": \"Pod\", \"metadata\": {{\"name\": \"{name}\"}}}}\n")
        };
        let (objects, _) = read(&(one("a") + &one("\\ud83d\\ude00") + &one("c"))).unwrap();
        assert_eq!(objects.iter().map(Json::name).collect::<Vec<_>>(), ["a", "😀", "c"]);
        assert_eq!(objects[2].origin.locate(&"kind".into()).unwrap().line(), 6);
    }

    #[test]
    fn a_document_that_is_no_object_is_named_with_its_line() {
        let error = |text| read(text).unwrap_err().to_string();
        assert_eq!(error("---\nreplicas: 1\n"), "error[invalid-object]: in.yaml:2: this object has no `apiVersion`");
        assert!(error("apiVersion: v1\nkind: Pod\nmetadata:\n  name: 1.10\n").contains(":4: `metadata.name` must be"));
        assert!(error("- a\n").contains("not a map"));
    }

    #[test]
    fn a_repeated_key_warns_only_if_its_values_differ() {
        let warnings = |data| read(&format!("{{apiVersion: v1, kind: A, metadata: {{name: a}}, {data}}}")).unwrap().1;
        assert_eq!(warnings("x: 1, x: 2").len(), 1);
        assert_eq!(warnings("x: 1, x: 1").len(), 0);
    }
}
