//! Each component's changes, in as much detail as there is room for.

use std::collections::BTreeMap;

use bringup_model::{FieldPath, Severity, count, kinds};
use bringup_plan::Plan;
use bringup_plan::diff::FieldChange;

use super::changes::{self, Entry, Planned};
use super::diagram::Diagram;
use super::wording;
use crate::output::mask::Mask;

/// With the overview.
const FITTED_LINES: usize = 120;
const LONGEST_LINE: usize = 200;
/// Past this many components, those that stay as they are get one line together.
const MANY_COMPONENTS: usize = 20;
const ALL: Level = Level { lines_of_object: usize::MAX, objects_of_kind: usize::MAX };
/// The first that fits is taken.
const LEVELS: [Level; 6] = [
    Level { lines_of_object: 60, objects_of_kind: usize::MAX },
    Level { lines_of_object: 12, objects_of_kind: 12 },
    Level { lines_of_object: 5, objects_of_kind: 5 },
    Level { lines_of_object: 3, objects_of_kind: 2 },
    Level { lines_of_object: 0, objects_of_kind: 2 },
    Level { lines_of_object: 0, objects_of_kind: 0 },
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Fitted,
    Full,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Level {
    lines_of_object: usize,
    /// With the same action, in one component. Past that they are only counted.
    objects_of_kind: usize,
}

/// `used` is the number of lines before it.
pub(super) fn of(plan: &Plan, entries: &[Entry], detail: Detail, used: usize, mask: &Mask) -> Vec<String> {
    let critical = plan.graph.expected_critical_path();
    let listing = Listing { plan, entries, diagram: Diagram::of_components(plan, &critical, mask), critical };
    let full = listing.lines(ALL);
    if detail == Detail::Full {
        return full;
    }
    let mut levels = LEVELS.into_iter().map(|level| listing.lines(level));
    let mut lines = levels.find(|lines| used + lines.len() <= FITTED_LINES).unwrap_or_else(|| listing.lines(LEVELS[5]));
    lines.extend((lines != full).then(|| "`--full` shows every object and field.".to_owned()));
    lines
}

struct Listing<'a> {
    plan: &'a Plan,
    entries: &'a [Entry<'a>],
    diagram: Diagram,
    critical: Vec<bringup_plan::StepId>,
}

impl Listing<'_> {
    fn lines(&self, level: Level) -> Vec<String> {
        let Self { plan, entries, diagram, critical } = self;
        let (mut out, mut has_order, mut unchanged) = (Vec::new(), false, 0);
        for (index, node) in diagram.nodes.iter().enumerate() {
            let name = &plan.stack.components[node.component].name;
            let own = || entries.iter().filter(|entry| entry.component == name && entry.item.is_some());
            let release = plan.releases.get(&node.component).filter(|release| release.is_changed);
            let revision = release.map(|release| format!(", as revision {} of its Helm release", release.revision + 1));
            let changed: Vec<_> = own().filter(|entry| entry.planned != Planned::Keep).collect();
            if changed.is_empty() && revision.is_none() && level != ALL && diagram.nodes.len() > MANY_COMPONENTS {
                unchanged += 1;
                continue;
            }
            let tally = plan.stack.components[node.component].preview.as_ref().map(super::nodes::tally);
            out.push(format!(
                "{name}: {}{}",
                tally.unwrap_or_else(|| changes::tally(own())),
                revision.unwrap_or_default()
            ));
            if changed.is_empty() {
                continue;
            }
            // The order of an upgrade is that of the install.
            if level == ALL || changed.iter().all(|entry| entry.planned != Planned::Change) {
                has_order = true;
                let arrows = diagram.arrows_into(index).filter(|arrow| !arrow.is_soft);
                out.extend(
                    arrows.map(|it| format!("  after {}, since {}", diagram.nodes[it.from].label, it.reasons[0])),
                );
            }
            out.extend(objects(&changed, level, &plan.knowledge.version_labels));
            out.push(String::new());
        }
        out.extend((unchanged > 0).then(|| format!("No change in {}", count(unchanged, "component"))));
        let mut section = |title: &str, lines: Vec<String>| {
            if !lines.is_empty() {
                out.extend(out.last().is_some_and(|line| !line.is_empty()).then(String::new));
                out.extend([vec![title.to_owned()], lines, vec![String::new()]].concat());
            }
        };
        let left = entries.iter().filter(|entry| entry.item.is_none() && entry.planned != Planned::Prune);
        section("No longer in the stack:", left.map(|entry| format!("  {}", head(entry))).collect());
        let remedies = plan.findings.iter().filter(|finding| finding.severity == Severity::Remedy);
        section("Fixed by bringup:", remedies.map(|it| format!("  {} [{}]", it.message, it.rule.name)).collect());
        let link = |(step, why): (_, String)| {
            format!("  {}{}{why}", plan.describe(step), if why.is_empty() { "" } else { ": " })
        };
        let links = wording::links(plan, critical).into_iter().filter(|_| has_order);
        section("Expected critical path, each after the one above:", links.map(link).collect());
        out
    }
}

pub(super) fn head(entry: &Entry) -> String {
    let remarks = (!entry.remarks.is_empty()).then(|| format!(" ({})", entry.remarks.join("; ")));
    format!("{:7} {}{}", entry.planned.word(), entry.object, remarks.unwrap_or_default())
}

/// Each release of a chart changes these on all of its objects.
fn is_version_label(field: &FieldChange, labels: &[String]) -> bool {
    labels.iter().any(|label| field.path.ends_with(&FieldPath::from("labels").key(label).to_string()))
}

fn objects(entries: &[&Entry], level: Level, labels: &[String]) -> Vec<String> {
    let is_relabelled = |entry: &Entry| {
        let is_own_label = |field: &FieldChange| is_version_label(field, labels) && field.path.starts_with("metadata.");
        level != ALL && entry.remarks.is_empty() && !entry.fields.is_empty() && entry.fields.iter().all(is_own_label)
    };
    let (relabelled, entries): (Vec<&Entry>, Vec<&Entry>) = entries.iter().partition(|entry| is_relabelled(entry));
    let mut alike: BTreeMap<_, usize> = BTreeMap::new();
    entries.iter().for_each(|entry| *alike.entry((entry.planned, &entry.object.kind.kind)).or_default() += 1);
    let mut out = Vec::new();
    for entry in entries {
        let is_crd = entry.object.kind == kinds::CRD;
        if entry.is_disruptive {
            out.extend(object(
                entry,
                Level { lines_of_object: level.lines_of_object.max(LEVELS[1].lines_of_object), ..level },
                labels,
            ));
        } else if alike[&(entry.planned, &entry.object.kind.kind)] <= level.objects_of_kind {
            out.extend(object(
                entry,
                if is_crd && level != ALL { Level { lines_of_object: 0, ..level } } else { level },
                labels,
            ));
        }
    }
    alike.retain(|_, number| *number > level.objects_of_kind);
    for planned in Planned::ALL {
        let kinds = alike
            .iter()
            .filter(|((own, _), _)| *own == planned)
            .map(|((_, kind), number)| format!("{kind} ({number})"));
        let kinds = kinds.collect::<Vec<_>>().join(", ");
        out.extend((!kinds.is_empty()).then(|| format!("  {:7} {kinds}", planned.word())));
    }
    let relabelled = Some(relabelled.len()).filter(|number| *number > 0);
    out.extend(relabelled.map(|number| format!("  change  only the version labels of {}", count(number, "object"))));
    out
}

fn object(entry: &Entry, level: Level, labels: &[String]) -> Vec<String> {
    let is_version_label = |field: &FieldChange| is_version_label(field, labels);
    let is_shown =
        |field: &&FieldChange| level == ALL || !is_version_label(field) || entry.fields.iter().all(is_version_label);
    let mut lines: Vec<String> = entry.fields.iter().filter(is_shown).flat_map(changes::lines).collect();
    if lines.len() > level.lines_of_object {
        let hidden = lines.split_off(level.lines_of_object.saturating_sub(1)).len();
        lines.extend((level.lines_of_object > 0).then(|| format!("and {}", count(hidden, "more line"))));
    }
    let cut = |line: String| match line.char_indices().nth(LONGEST_LINE).filter(|_| level != ALL) {
        Some((end, _)) => format!("          {}…", line[..end].trim_end_matches(|c: char| !c.is_whitespace())),
        None => format!("          {line}"),
    };
    [format!("  {}", head(entry))].into_iter().chain(lines.into_iter().map(cut)).collect()
}
