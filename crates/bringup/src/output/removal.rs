//! What a run will delete, keep and disrupt.

use std::collections::BTreeMap;

use bringup_model::{Object, ObjectKey, Role, count, quoted_list};
use bringup_plan::gate::{Consequences, Keep, Verdict};
use bringup_plan::removal::Doomed;
use bringup_plan::{ItemId, Plan};
use serde_json::{Value, json};

pub(super) fn dependents(doomed: &Doomed) -> Option<String> {
    let others = doomed.dependents.filter(|number| *number > 0).map(|number| count(number, "other object"));
    let all: Vec<String> = doomed.takes.iter().map(ObjectKey::to_string).chain(others).collect();
    (!all.is_empty()).then(|| format!("{} deleted with it", all.join(", ")))
}

/// The gate's verdict on the live object that an item begins by deleting.
pub(super) fn replacement(plan: &Plan, id: ItemId) -> Vec<String> {
    let item = &plan.items[id];
    match plan.removal.replacements.get(&id) {
        None => Vec::new(),
        Some(Verdict::Keep(reason)) if reason.allows_update_of(item) => vec![format!("updated in place: {reason}")],
        Some(Verdict::Keep(reason)) => vec![format!("not deleted: {reason}")],
        Some(Verdict::Delete(Consequences { taken, spared, .. })) => {
            let anew = (item.role != Role::Tombstone).then(|| "delete and create".to_owned());
            let taken = taken.iter().map(|key| format!("{key} is deleted with it"));
            anew.into_iter().chain(taken).chain(spared.iter().map(|it| format!("{} stays", it.key))).collect()
        }
    }
}

fn events(hook: &Object) -> Vec<&'static str> {
    hook.hook().into_iter().flat_map(|hook| &hook.events).map(|event| event.name()).collect()
}

/// Empty if nothing is deleted or left behind.
pub(crate) fn lines(plan: &Plan) -> Vec<String> {
    let removal = &plan.removal;
    let object = |it: &Doomed| {
        let with = dependents(it).map(|others| format!(", and {others}"));
        format!("  {}: {}{}", it.component, it.key, with.unwrap_or_default())
    };
    let mut lines = Vec::from_iter((!removal.is_empty()).then(|| "To delete:".to_owned()));
    lines.extend(removal.objects.iter().map(object));
    lines.extend(removal.releases.iter().map(|it| format!("  {}: the Helm release {}", it.component, it.release)));
    lines.extend((!removal.hooks.is_empty()).then(|| "Delete hooks to run:".to_owned()));
    lines.extend(removal.hooks.iter().map(|it| format!("  {}: {} ({})", it.component, it.key, events(it).join(", "))));
    let mut kept: BTreeMap<&Keep, Vec<&ObjectKey>> = BTreeMap::new();
    removal.kept.iter().for_each(|it| kept.entry(&it.reason).or_default().push(&it.key));
    lines.extend((!kept.is_empty()).then(|| "To keep:".to_owned()));
    lines.extend(kept.into_iter().map(|(reason, keys)| format!("  {}: {reason}", quoted_list(keys))));
    lines
}

pub(crate) fn disruption_lines(plan: &Plan) -> Vec<String> {
    plan.disruptions().iter().map(|disruption| format!("Disruptive: {disruption}")).collect()
}

pub(crate) fn shape(plan: &Plan) -> Value {
    let removal = &plan.removal;
    let object = |it: &Doomed| json!({"component": it.component, "object": it.key, "dependents": it.dependents, "takes": it.takes});
    let hook = |it: &Object| json!({"component": it.component, "object": it.key, "events": events(it)});
    let releases = removal.releases.iter().map(|it| json!({"component": it.component, "release": it.release}));
    let kept = removal.kept.iter();
    let kept = kept.map(|it| json!({"component": it.component, "object": it.key, "reason": it.reason.to_string()}));
    let disruptions = plan.disruptions().into_iter();
    let disruptions = disruptions
        .map(|it| json!({"component": it.component, "object": it.key, "causes": it.causes, "nodes": it.nodes}));
    json!({
        "deleted": removal.objects.iter().map(object).collect::<Value>(),
        "uninstalled": releases.collect::<Value>(),
        "deleteHooks": removal.hooks.iter().map(hook).collect::<Value>(),
        "kept": kept.collect::<Value>(),
        "disruptions": disruptions.collect::<Value>(),
    })
}
