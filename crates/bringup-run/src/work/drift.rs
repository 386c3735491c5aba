//! Tells whether someone has undone a write since it was made.

use bringup_model::{FieldPath, Role, glob};
use bringup_plan::fields::{Manager, Owned, covers};
use bringup_plan::{Item, Plan};
use serde_json::Value;

use crate::state::Tracked;

/// Why the object is no longer what the stack wants, if it isn't.
///
/// A field counts if a person has changed it, or if anyone has put it back to its value from before the run. Any other
/// change is a controller's, which may take a field over, respell it, or drop a zero value.
pub(crate) fn undoing(plan: &Plan, item: &Item, tracked: &Tracked) -> Option<String> {
    let (written, latest) = (tracked.written.as_deref()?, tracked.latest.as_deref()?);
    if written.resource_version == latest.resource_version || !matches!(item.role, Role::Ordinary | Role::ChartCrd) {
        return None;
    }
    if written.uid != latest.uid {
        return (!covers(latest, &item.payload())).then(|| "something replaced it with another object".to_owned());
    }
    let ours = Manager::all_of(written).find(|it| it.name == item.manager() && it.applies)?;
    let before = tracked.before.as_deref();
    let old_fields = before.map(|before| ours.fields(written, before)).unwrap_or_default();
    let mut changed = ours.fields(written, latest).into_iter().enumerate().filter(|(_, it)| differs(it));
    let undone = changed.find_map(|(position, field)| {
        let owns = |it: &Manager| it.fields(written, latest).iter().any(|other| other.path == field.path);
        let taker = Manager::all_of(latest).find(owns).map(|it| it.name);
        let is_manual = taker.is_some_and(|name| plan.knowledge.manual_managers.iter().any(|it| glob(it, name)));
        let is_put_back = old_fields.get(position).is_some_and(|old| old.live == field.live)
            && !covers(&Value::Null, field.wanted)
            && !is_left_to_controllers(&field.path);
        (is_manual || is_put_back).then_some((taker, field.path))
    });
    let (taker, path) = undone.or_else(|| restored_field(item, before?, written, latest))?;
    let who = taker.map_or("something".to_owned(), |name| format!("`{name}`"));
    Some(format!("{who} has changed `{path}` during the run, so the object no longer matches the stack"))
}

/// A field that the write removed, and that is back with its old value.
fn restored_field<'a>(
    item: &Item,
    before: &Value,
    written: &Value,
    latest: &Value,
) -> Option<(Option<&'a str>, FieldPath)> {
    let ours = Manager::all_of(before).find(|it| it.name == item.manager() && it.applies)?;
    let mut fields = ours.fields(before, written).into_iter().zip(ours.fields(before, latest));
    let (field, _) = fields.find(|(then, now)| {
        then.live.is_null() && !covers(&Value::Null, now.wanted) && !differs(now) && !is_left_to_controllers(&now.path)
    })?;
    Some((None, field.path))
}

/// Both values are as the server stored them. Others may fill a map that was applied empty, and the creation of a CRD is
/// answered without its `spec`.
fn differs(field: &Owned) -> bool {
    field.wanted != field.live
        && !field.wanted.is_null()
        && !field.wanted.as_object().is_some_and(serde_json::Map::is_empty)
}

fn is_left_to_controllers(path: &FieldPath) -> bool {
    let path = path.to_string();
    path == "spec.replicas" || path.ends_with("caBundle")
}
