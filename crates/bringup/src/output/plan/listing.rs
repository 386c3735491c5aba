//! The plan in a terminal.

use std::fmt::Write;

use bringup_model::Severity;
use bringup_plan::Plan;

use super::changes::{self, Entry, Planned};
use super::diagram::Diagram;
use super::wording;
use crate::output::mask::Mask;

pub(super) fn of(plan: &Plan, mask: &Mask) -> String {
    let (entries, critical) = (changes::of(plan), plan.graph.expected_critical_path());
    let diagram = Diagram::of_components(plan, &critical, mask);
    let mut out = format!("Plan for {}, on {}\n\n", wording::title(plan), wording::cluster(plan));
    for (index, node) in diagram.nodes.iter().enumerate() {
        let name = &plan.stack.components[node.component].name;
        let own = || entries.iter().filter(|entry| entry.component == name && entry.item.is_some());
        let release = plan.releases.get(&node.component).filter(|release| release.is_changed);
        let revision = release.map(|release| format!(", as revision {} of its Helm release", release.revision + 1));
        _ = writeln!(out, "{name}: {}{}", changes::tally(own()), revision.unwrap_or_default());
        if own().any(|entry| entry.planned != Planned::Keep) {
            for arrow in diagram.arrows_into(index).filter(|arrow| !arrow.is_soft) {
                _ = writeln!(out, "  after {}, since {}", diagram.nodes[arrow.from].label, arrow.reasons[0]);
            }
            own().filter(|entry| entry.planned != Planned::Keep).for_each(|entry| list(entry, &mut out));
            out.push('\n');
        }
    }
    let mut section = |title: &str, lines: String| {
        if !lines.is_empty() {
            out = format!("{}\n\n{title}\n{lines}", out.trim_end());
        }
    };
    let mut pruned = String::new();
    entries.iter().filter(|entry| entry.item.is_none()).for_each(|entry| list(entry, &mut pruned));
    pruned.extend(plan.removal.releases.iter().map(|it| format!("  prune   the Helm release {}\n", it.release)));
    section("No longer in the stack:", pruned);
    section(
        "Needs `--allow-disruption`:",
        plan.disruptions().iter().map(|it| format!("  {it}\n")).collect::<Vec<_>>().concat(),
    );
    let remedies = plan.findings.iter().filter(|finding| finding.severity == Severity::Remedy);
    section("Mended:", remedies.flat_map(|it| ["  ", &it.message, " [", it.rule.name, "]\n"]).collect());
    if entries.iter().any(|entry| entry.item.is_some() && entry.planned != Planned::Keep) {
        let line = |(step, why): (_, String)| {
            format!("  {}{}{why}\n", plan.describe(step), if why.is_empty() { "" } else { ": " })
        };
        section(
            "Expected critical path, each after the one above:",
            wording::links(plan, &critical).into_iter().map(line).collect(),
        );
    }
    format!("{}\n\nIn all: {}\n", out.trim_end(), changes::tally(&entries))
}

fn list(entry: &Entry, out: &mut String) {
    let remarks = (!entry.remarks.is_empty()).then(|| format!(" ({})", entry.remarks.join("; ")));
    _ = writeln!(out, "  {:7} {}{}", entry.planned.word(), entry.object, remarks.unwrap_or_default());
    entry.fields.iter().flat_map(changes::lines).for_each(|line| _ = writeln!(out, "          {line}"));
}
