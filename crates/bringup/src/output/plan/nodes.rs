//! What would change for the nodes that OpenCHAMI boots.

use bringup_model::count;
use bringup_model::preview::{NodeAction, NodeChange, NodeField, Preview};
use bringup_plan::Plan;
use serde_json::{Value, json};

use super::Detail;
use crate::output::Printer;

const NODES_SHOWN: usize = 12;
/// What a fitted plan says of a new node, on one line.
const OF_NEW_NODE: [&str; 3] = ["adminMac", "adminIp", "bootConfiguration"];

impl Printer {
    /// Before a run.
    pub(crate) fn preview(&self, component: &str, preview: &Preview) {
        self.say(&format!("{component}: {}", tally(preview)));
        removals(preview).chain(changes(preview, Detail::Fitted)).for_each(|line| self.say(&format!("  {line}")));
        self.event("previewed", shape(component, preview));
    }
}

pub(super) fn of(plan: &Plan) -> impl Iterator<Item = (&String, &Preview)> {
    plan.components().filter_map(|(_, it)| Some((&it.name, it.preview.as_ref()?)))
}

pub(super) fn shape(component: &str, preview: &Preview) -> Value {
    let mut shape = json!(preview);
    shape["component"] = component.into();
    shape
}

pub(super) fn tally(preview: &Preview) -> String {
    let numbers =
        NodeAction::ALL.map(|action| (preview.changes.iter().filter(|it| it.action == action).count(), action));
    let changed = numbers.into_iter().filter(|(number, _)| *number > 0);
    let mut words: Vec<_> =
        changed.map(|(number, action)| format!("{} to {}", count(number, "node"), action.word())).collect();
    if preview.unchanged > 0 || words.is_empty() {
        words.push(format!("{} unchanged", count(preview.unchanged, "node")));
    }
    if preview.changes.is_empty() && preview.writes > 0 {
        words.push(format!("{} to correct", count(preview.writes, "other record")));
    }
    format!("{}{}", words.join(", "), if preview.is_live { "" } else { ", if OpenCHAMI has none yet" })
}

/// None is ever left out.
pub(super) fn removals(preview: &Preview) -> impl Iterator<Item = String> {
    preview.removals().map(|change| match change.action {
        NodeAction::Release => format!("{}, which stays registered since bringup didn't make it", head(change)),
        _ => head(change),
    })
}

/// All but the removals.
pub(super) fn changes(preview: &Preview, detail: Detail) -> Vec<String> {
    let mut out = Vec::new();
    for action in [NodeAction::Change, NodeAction::Create] {
        let all: Vec<_> = preview.changes.iter().filter(|it| it.action == action).collect();
        let shown = if detail == Detail::Full { all.len() } else { all.len().min(NODES_SHOWN) };
        for change in &all[..shown] {
            if action == NodeAction::Create && detail == Detail::Fitted {
                let values = change.fields.iter().filter(|it| OF_NEW_NODE.contains(&it.name)).map(|it| &*it.after);
                out.push(format!("{}: {}", head(change), values.collect::<Vec<_>>().join(", ")));
            } else {
                out.push(format!("{}{}", head(change), if change.needs_reboot { ", needs a reboot" } else { "" }));
                out.extend(change.fields.iter().map(|it| format!("        {}", field(it))));
            }
        }
        let hidden = Some(all.len() - shown).filter(|hidden| *hidden > 0);
        out.extend(
            hidden.map(|it| format!("{:7} {}, which `plan --full` lists", action.word(), count(it, "more node"))),
        );
    }
    out
}

fn head(NodeChange { action, node, xname, service_tag, .. }: &NodeChange) -> String {
    let names: Vec<_> = [service_tag, xname].into_iter().filter(|it| !it.is_empty()).map(String::as_str).collect();
    format!("{:7} node {node} ({})", action.word(), names.join(", "))
}

fn field(NodeField { name, before, after }: &NodeField) -> String {
    match (before.is_empty(), after.is_empty()) {
        (true, _) => format!("+ {name}: {after}"),
        (_, true) => format!("- {name}: {before}"),
        _ => format!("~ {name}: {before} -> {after}"),
    }
}
