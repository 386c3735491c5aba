//! A release's `set` and `setString`, which mean what Helm's `--set`, `--set-string` and `--set-file` mean.

use bringup_model::Segment;
use serde_json::{Value, json};

use super::release::refuse_references;
use crate::field::Field;
use crate::import::entry::{Values, merged, node};
use crate::import::fields::{items, required_text, text, text_at};
use crate::sources::helm::setting::{path, slot, typed};
use crate::stack_file::child;

pub(super) fn add(release: Field<'_>, values: &mut Vec<Values>) {
    for setting in items(release, "set").chain(items(release, "setString")) {
        let map = translate(setting, values);
        values.extend(map.map(|map| Values::Map(node(map, &setting.span()))));
    }
}

fn translate(setting: Field<'_>, earlier: &[Values]) -> Option<Value> {
    setting.record(&["name", "value", "values", "file"]);
    refuse_references(setting);
    let name = required_text(setting, "name")?.value;
    let path = path(&name).or_else(|| setting.refuse(format!("`{name}` is not a path such as `a.b[0].c`")))?;
    let scalar = |text: String| if setting.key == "set" { typed(text) } else { text.into() };
    let value = if let Some(value) = text_at(setting, "value") {
        scalar(value.value)
    } else if let Some(file) = child(setting, "file") {
        let source = file.place()?.read().and_then(|source| crate::sops::refuse_file(&source).map(|()| source));
        source.map_err(|fault| setting.report(*fault)).ok()?.text.as_str().into()
    } else {
        child(setting, "values")?.items().filter_map(text).map(|item| scalar(item.value)).collect()
    };
    let mut map = json!({});
    // A list is merged as a whole, so one whose item is set must bring its other items along.
    if let Some(first) = path.iter().position(|segment| matches!(segment, Segment::Index(_))) {
        let mut before = merged(earlier).map_err(|fault| setting.report(*fault)).ok()?;
        *slot(&mut map, &path[..first]) = slot(&mut before, &path[..first]).take();
    }
    *slot(&mut map, &path) = value;
    Some(map)
}
