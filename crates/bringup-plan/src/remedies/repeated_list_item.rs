use std::collections::BTreeMap;

use bringup_model::{FieldPath, Json, Object, Schema, Segment, Severity};
use serde_json::Value;

use super::Mend;

bringup_model::rule! {
    /// A list has two items with the same key, such as two environment variables of one name.
    ///
    /// ## Why it matters
    /// Helm 3 and client-side `kubectl apply` accept such a list. Server-side apply refuses the whole object with
    /// "duplicate entries for key".
    ///
    /// ## Remedy
    /// bringup drops exact duplicates. For environment variables it keeps the last value, as Kubernetes does, and
    /// preserves what `$(NAME)` references expand to. Other duplicates that differ are an error.
    ///
    /// ## What to do
    /// Remove the item that you don't mean, with `patches` if it is a chart's.
    pub REPEATED_LIST_ITEM = "repeated-list-item", is_remedy: true
}

pub(super) fn find(object: &Object, path: &FieldPath, list: &Value, schema: Schema) -> Vec<Mend> {
    let (items, keys) = (list.items(""), schema.list_keys());
    if items.len() < 2 || keys.is_empty() && !schema.is_set() {
        return Vec::new();
    }
    let key_of = |item: &Value, key: &str| match &item[key] {
        Value::Null if key == "protocol" => "TCP".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let mut latest = BTreeMap::new();
    let mut mends = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let identity = if keys.is_empty() {
            item.to_string()
        } else {
            keys.iter().map(|key| key_of(item, key)).collect::<Vec<_>>().join("/")
        };
        let Some(earlier) = latest.insert(identity.clone(), index) else { continue };
        let is_env = path.0.last() == Some(&Segment::Key("env".to_owned()));
        let replaced =
            if is_env { inline(path, items, earlier, index) } else { (items[earlier] == *item).then(Vec::new) };
        let severity = if replaced.is_some() { Severity::Remedy } else { Severity::Error };
        let finding = REPEATED_LIST_ITEM
            .finding(
                severity,
                format!("{} has `{identity}` twice in `{path}`, which server-side apply refuses", object.key),
            )
            .mended_at(
                object,
                path.index(earlier),
                if replaced.is_some() { "this one is dropped" } else { "once here" },
            )
            .at(object, path.index(index), "again here");
        mends.push(match replaced {
            Some(replaced) => {
                Mend { finding, removed: vec![path.index(earlier)], replaced, otherwise: Severity::Error }
            }
            None => Mend {
                finding: finding.help("keep one of them"),
                removed: Vec::new(),
                replaced: Vec::new(),
                otherwise: severity,
            },
        });
    }
    mends
}

/// The variables up to `later` that read the earlier value, with that written in. `None` if it isn't plain text.
fn inline(path: &FieldPath, variables: &[Value], earlier: usize, later: usize) -> Option<Vec<(FieldPath, Value)>> {
    let usage = format!("$({})", variables[earlier].text_or_empty("name"));
    let value = variables[earlier].text_or_empty("value");
    let is_plain = !variables[earlier].has("valueFrom") && !value.contains('$');
    let readers = (earlier + 1..=later).filter(|index| variables[*index].text_or_empty("value").contains(&usage));
    let rewrite = |index: usize| {
        let text = variables[index].text_or_empty("value");
        (is_plain && !text.contains("$$")).then(|| (path.index(index).key("value"), text.replace(&usage, value).into()))
    };
    readers.map(rewrite).collect()
}
