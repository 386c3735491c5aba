//! Collects findings, one for each root cause.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{FieldPath, Finding, ObjectKey, Rule, Severity, quoted_list};
use bringup_plan::{ItemId, Items};

use crate::Purpose;

/// Of one rule's findings about one object.
const MOST_ALIKE: usize = 50;

pub(crate) struct Findings<'a> {
    pub(crate) purpose: Purpose,
    items: &'a Items,
    entries: Vec<Entry>,
    by_cause: BTreeMap<(&'static str, String), usize>,
    reported: BTreeSet<(ItemId, &'static str)>,
}

struct Entry {
    finding: Finding,
    /// Each object that suffers from the cause, with its field. The first is the one that the finding speaks of.
    places: Vec<(ItemId, FieldPath)>,
}

impl<'a> Findings<'a> {
    pub(crate) fn new(items: &'a Items, purpose: Purpose) -> Self {
        Self { purpose, items, entries: Vec::new(), by_cause: BTreeMap::new(), reported: BTreeSet::new() }
    }

    pub(crate) fn add(&mut self, finding: Finding) {
        self.entries.push(Entry { finding, places: Vec::new() });
    }

    pub(crate) fn extend(&mut self, findings: impl IntoIterator<Item = Finding>) {
        findings.into_iter().for_each(|finding| self.add(finding));
    }

    /// A finding about one field of one item.
    pub(crate) fn add_at(&mut self, id: ItemId, path: impl Into<FieldPath>, finding: Finding) {
        let path = path.into();
        self.add_by_cause(format!("{} {path} {}", id.0, finding.message), id, path, finding);
    }

    /// Of a rule's findings with the same `cause`, the gravest is kept, and names the others' objects.
    pub(crate) fn add_by_cause(&mut self, cause: String, id: ItemId, path: impl Into<FieldPath>, finding: Finding) {
        self.reported.insert((id, finding.rule.name));
        let position = *self.by_cause.entry((finding.rule.name, cause)).or_insert(self.entries.len());
        let place = (id, path.into());
        match self.entries.get_mut(position) {
            None => self.entries.push(Entry { finding, places: vec![place] }),
            Some(entry) if finding.severity < entry.finding.severity => {
                entry.finding = finding;
                entry.places.insert(0, place);
            }
            Some(entry) => entry.places.push(place),
        }
    }

    pub(crate) fn has(&self, id: ItemId, rules: &[&Rule]) -> bool {
        rules.iter().any(|rule| self.reported.contains(&(id, rule.name)))
    }

    /// Lines are looked up only now, since that parses a document again.
    pub(crate) fn finish(mut self) -> Vec<Finding> {
        let mut counts = BTreeMap::new();
        self.entries.retain_mut(|Entry { finding, places }| {
            let [(id, _)] = places.as_slice() else { return true };
            let count =
                *counts.entry((*id, finding.rule.name, finding.severity)).and_modify(|it| *it += 1).or_insert(1);
            finding.notes.extend(
                (count == MOST_ALIKE)
                    .then(|| "further findings of this kind in the same object are left out".to_owned()),
            );
            count <= MOST_ALIKE
        });
        let placed = |Entry { mut finding, places }| {
            let Some(((id, path), others)) = places.split_first() else { return finding };
            let further = std::mem::take(&mut finding.labels);
            finding = finding.at(&self.items[*id], path, "");
            finding.labels.extend(further);
            let others: BTreeSet<&ObjectKey> =
                others.iter().filter(|it| it.0 != *id).map(|it| &self.items[it.0].key).collect();
            if others.is_empty() {
                finding
            } else {
                finding.note(format!("this also applies to {}", quoted_list(others)))
            }
        };
        self.entries.into_iter().map(placed).collect()
    }
}

/// Makes a warning of an error if there is a reason to doubt it, and gives that reason.
pub(crate) fn warn_if(mut finding: Finding, doubt: Option<String>) -> Finding {
    if doubt.is_some() {
        finding.severity = finding.severity.max(Severity::Warning);
    }
    finding.notes.extend(doubt);
    finding
}
