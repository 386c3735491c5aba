//! What a reviewer must see first: what is disrupted or destroyed, and which versions change.

use bringup_model::image::split_tag;
use bringup_model::{Json, Role};
use bringup_plan::Plan;
use bringup_plan::images::ImageChange;
use serde::Serialize;

use super::changes::{Entry, Planned};
use super::{Detail, nodes};
use crate::output::markdown::Section;

/// Of images that replace no other. A first install has dozens.
const NEW_IMAGES_SHOWN: usize = 8;

#[derive(Serialize)]
pub(super) struct ChartChange<'a> {
    name: &'a str,
    /// The installed version.
    before: Option<&'a str>,
    after: &'a str,
}

pub(super) fn chart(plan: &Plan, component: usize) -> Option<ChartChange<'_>> {
    let metadata = &plan.stack.components[component].release.as_ref()?.metadata;
    let before = plan.releases.get(&component)?.chart_version.as_deref();
    Some(ChartChange { name: metadata.text_or_empty("name"), before, after: metadata.text_or_empty("version") })
}

/// Nothing that is disrupted or destroyed is ever left out.
pub(super) fn sections(plan: &Plan, entries: &[Entry], detail: Detail) -> Vec<Section> {
    let playbooks =
        plan.components().filter(|(_, it)| it.is_external && it.preview.is_none()).map(|(_, it)| it.name.clone());
    let disrupts = if plan.stack.gitops.is_some() { "Disrupts" } else { "Disrupts, and needs `--allow-disruption`" };
    vec![
        Section::new(disrupts, plan.disruptions().iter().map(ToString::to_string)),
        Section::new("Destroys", destroyed(plan, entries)),
        Section::new("Nodes", nodes::of(plan).flat_map(|(_, preview)| nodes::changes(preview, detail))),
        Section::new("Charts", plan.components().filter_map(|(index, _)| chart_line(plan, index))),
        Section::new("Images", images(plan, detail)),
        Section::new("Playbooks to run", playbooks),
    ]
}

fn destroyed(plan: &Plan, entries: &[Entry]) -> Vec<String> {
    let line = |entry: &Entry| {
        let is_hook = entry.item.is_some_and(|id| matches!(plan.items[id].role, Role::Hook(_)));
        match entry.planned {
            Planned::Prune | Planned::Delete | Planned::Replace if !is_hook => Some(super::listing::head(entry)),
            _ if entry.losses.is_empty() => None,
            _ => Some(format!("change  {} loses {}", entry.object, entry.losses.join(", and "))),
        }
    };
    let releases = plan.removal.releases.iter().map(|it| format!("prune   the Helm release {}", it.release));
    entries
        .iter()
        .filter_map(line)
        .chain(releases)
        .chain(nodes::of(plan).flat_map(|it| nodes::removals(it.1)))
        .collect()
}

fn chart_line(plan: &Plan, index: usize) -> Option<String> {
    let ChartChange { name, before, after } = chart(plan, index).filter(|_| plan.releases[&index].is_changed)?;
    let component = &plan.stack.components[index].name;
    let label = if name == component { component.clone() } else { format!("{component} ({name})") };
    Some(match before {
        None => format!("{label}: {after}, new"),
        Some(before) if before == after => format!("{label}: stays {after}, with other values or objects"),
        Some(before) => format!("{label}: {before} -> {after}"),
    })
}

fn images(plan: &Plan, detail: Detail) -> Vec<String> {
    let (new, changed): (Vec<_>, Vec<_>) = plan.image_changes().into_iter().partition(|it| it.before.is_none());
    let line = |ImageChange { before, after }| match (before, after) {
        (Some(before), Some(after)) => match (split_tag(&before), split_tag(&after)) {
            ((repository, old), (other, new)) if repository == other => format!("{repository}: {old} -> {new}"),
            _ => format!("{before} -> {after}"),
        },
        (Some(before), None) => format!("{before}, dropped"),
        (None, after) => format!("{}, new", after.unwrap_or_default()),
    };
    let mut lines: Vec<_> = changed.into_iter().map(line).collect();
    if new.len() > NEW_IMAGES_SHOWN && detail == Detail::Fitted {
        lines.push(format!("{} new ones, which `--full` lists", new.len()));
    } else {
        lines.extend(new.into_iter().map(line));
    }
    lines
}
