//! What a plan does to each object.

use std::collections::BTreeMap;

use bringup_check::rules::crd_loses_data::losses;
use bringup_model::{ObjectKey, Role, kinds, yaml};
use bringup_plan::diff::FieldChange;
use bringup_plan::gate::Verdict;
use bringup_plan::{Change, FactSource, Item, ItemId, Plan};
use serde::Serialize;
use serde_json::Value;

use crate::output::removal::{dependents, replacement};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Planned {
    Create,
    Change,
    Replace,
    /// A hook.
    Run,
    Await,
    Delete,
    Prune,
    Keep,
}

impl Planned {
    pub(super) const ALL: [Self; 8] =
        [Self::Create, Self::Change, Self::Replace, Self::Run, Self::Await, Self::Delete, Self::Prune, Self::Keep];

    pub(super) fn of(item: &Item) -> Self {
        match (&item.role, item.change) {
            (Role::Hook(_), _) => Self::Run,
            (Role::Awaited, _) => Self::Await,
            (_, Change::Create) => Self::Create,
            (_, Change::Update) => Self::Change,
            (_, Change::Replace) => Self::Replace,
            (_, Change::Delete) => Self::Delete,
            (_, Change::None) => Self::Keep,
        }
    }

    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Change => "change",
            Self::Replace => "replace",
            Self::Run => "run",
            Self::Await => "await",
            Self::Delete => "delete",
            Self::Prune => "prune",
            Self::Keep => "keep",
        }
    }
}

pub(super) struct Entry<'a> {
    pub(super) component: &'a str,
    pub(super) object: &'a ObjectKey,
    pub(super) planned: Planned,
    pub(super) fields: Vec<FieldChange>,
    /// What else there is to know of the write.
    pub(super) remarks: Vec<String>,
    pub(super) is_disruptive: bool,
    /// For a CRD, what it has now and won't have.
    pub(super) losses: Vec<String>,
    /// None for what has left the stack.
    pub(super) item: Option<ItemId>,
}

/// In the order of the install.
pub(super) fn of(plan: &Plan) -> Vec<Entry<'_>> {
    let mut seen = std::collections::BTreeSet::new();
    let steps = plan.graph.in_stages().into_iter();
    let items = steps.filter_map(|step| plan.graph[step].item()).filter(|item| seen.insert(*item));
    // Flux and Argo CD add nothing that a remedy would.
    let is_theirs = |item: &Item| item.origin.is_written() || item.is(&kinds::NAMESPACE);
    let items = items.filter(|id| plan.stack.gitops.is_none() || is_theirs(&plan.items[*id]));
    let mut entries: Vec<Entry> = items.map(|id| entry(plan, id)).collect();
    for disruption in plan.disruptions() {
        let nodes = disruption.nodes.map_or("some nodes".to_owned(), |nodes| bringup_model::count(nodes, "node"));
        if let Some(entry) = entries.iter_mut().find(|entry| *entry.object == disruption.key) {
            entry.is_disruptive = true;
            entry.remarks.push(format!("disruptive: evicts the workloads on {nodes}"));
        }
    }
    entries.extend(removals(plan));
    entries
}

fn removals(plan: &Plan) -> impl Iterator<Item = Entry<'_>> {
    let entry = |component, object, planned, remark: Option<String>| Entry {
        component,
        object,
        planned,
        fields: Vec::new(),
        remarks: Vec::from_iter(remark),
        is_disruptive: false,
        losses: Vec::new(),
        item: None,
    };
    let hooks = plan
        .removal
        .hooks
        .iter()
        .map(move |it| entry(&it.component, &it.key, Planned::Run, Some("delete hook".to_owned())));
    let doomed =
        plan.removal.objects.iter().map(move |it| entry(&it.component, &it.key, Planned::Prune, dependents(it)));
    let kept = plan
        .removal
        .kept
        .iter()
        .map(move |it| entry(&it.component, &it.key, Planned::Keep, Some(it.reason.to_string())));
    hooks.chain(doomed).chain(kept)
}

fn entry(plan: &Plan, id: ItemId) -> Entry<'_> {
    let item = &plan.items[id];
    let is_spared =
        item.change == Change::Delete && matches!(plan.removal.replacements.get(&id), Some(Verdict::Keep(_)));
    let (planned, fields) = (if is_spared { Planned::Keep } else { Planned::of(item) }, plan.changed_fields(item));
    let mut remarks: Vec<String> = item.events.iter().map(|event| format!("{} hook", event.name())).collect();
    if planned == Planned::Change && plan.facts.source == FactSource::Snapshot {
        remarks.push("the snapshot holds only part of this object, so it can't be compared in full".to_owned());
    } else if planned == Planned::Change && fields.is_empty() {
        remarks.push("written again, with no change to its fields".to_owned());
    }
    remarks.extend(replacement(plan, id));
    let component = &plan.stack.components[item.owner()].name;
    let upgraded = (item.is(&kinds::CRD) && item.is_written()).then(|| plan.live(item)).flatten();
    let losses = upgraded.map(|live| losses(live, &item.body)).unwrap_or_default();
    Entry { component, object: &item.key, planned, fields, remarks, is_disruptive: false, losses, item: Some(id) }
}

/// "3 to create, 1 to change, 40 unchanged".
pub(super) fn tally<'a>(entries: impl IntoIterator<Item = &'a Entry<'a>>) -> String {
    let mut counts: BTreeMap<Planned, usize> = BTreeMap::new();
    entries.into_iter().for_each(|entry| *counts.entry(entry.planned).or_default() += 1);
    let words = counts.into_iter().map(|(planned, number)| match planned {
        Planned::Keep => format!("{number} unchanged"),
        Planned::Run => format!("{} to run", bringup_model::count(number, "hook")),
        _ => format!("{number} to {}", planned.word()),
    });
    let text = words.collect::<Vec<_>>().join(", ");
    if text.is_empty() { "no objects".to_owned() } else { text }
}

/// The lines of a field's change. Of a long value, only the lines between the first and the last that differ.
pub(super) fn lines(FieldChange { path, before, after }: &FieldChange) -> Vec<String> {
    let [old, new] = [before, after].map(|value| match value {
        Value::Null => String::new(),
        Value::String(text) if text.contains('\n') || text == "***" => text.clone(),
        _ => yaml::emit(value),
    });
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    match (&old[..], &new[..]) {
        ([], [new]) => return vec![format!("+ {path}: {new}")],
        ([old], []) => return vec![format!("- {path}: {old}")],
        ([old], [new]) => return vec![format!("~ {path}: {old} -> {new}")],
        _ => {}
    }
    let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let differing = |mark, all: &[&str]| -> Vec<String> {
        all[start..all.len() - end].iter().map(|line| format!("    {mark} {line}")).collect()
    };
    let place = if start > 0 { format!(" from line {}", start + 1) } else { String::new() };
    [vec![format!("~ {path}{place}:")], differing('-', &old), differing('+', &new)].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_shows_only_the_lines_that_differ() {
        let change =
            FieldChange { path: "data.a".to_owned(), before: "a\nb\nc\n".into(), after: "a\nx\ny\nc\n".into() };
        assert_eq!(lines(&change), ["~ data.a from line 2:", "    - b", "    + x", "    + y"]);
    }
}
