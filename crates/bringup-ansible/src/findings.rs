//! Collects findings, one for each cause however often the walk meets it.

use std::hash::Hash;

use bringup_model::{Finding, Label, Rule, Span};
use rustc_hash::FxHashMap;

use crate::rules::{stale_fact::STALE_FACT, undefined_variable::UNDEFINED_VARIABLE};
use crate::value::digest;
use crate::variables::{Definition, Layer, is_secret_name};

const MAX_LABELS: usize = 7;

#[derive(Default)]
pub(crate) struct WalkFindings {
    /// Each with the step at which it was met.
    findings: Vec<(u64, Finding)>,
    by_cause: FxHashMap<FindingKey, usize>,
    unreached: Vec<Unreached>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct FindingKey(u64);

impl FindingKey {
    pub(crate) fn of(rule: &Rule, subject: impl Hash) -> Self {
        Self(digest((rule.name, subject)))
    }
}

/// A finding that no run gets to, because it has failed for an earlier cause.
struct Unreached {
    step: u64,
    cause: FindingKey,
    earlier: FindingKey,
    finding: Finding,
}

impl WalkFindings {
    pub(crate) fn add(&mut self, step: u64, subject: impl Hash, finding: Finding) {
        self.add_after(None, step, subject, finding);
    }

    /// If the earlier cause is reported, the finding becomes a part of that one.
    pub(crate) fn add_after(&mut self, earlier: Option<FindingKey>, step: u64, subject: impl Hash, finding: Finding) {
        let cause = FindingKey::of(finding.rule, subject);
        match earlier {
            Some(_) if self.unreached.iter().any(|known| known.cause == cause) => {}
            Some(earlier) => self.unreached.push(Unreached { step, cause, earlier, finding }),
            None => self.insert(step, cause, finding),
        }
    }

    /// A later finding of the same cause adds its place, if that is in another file, unless it is graver.
    fn insert(&mut self, step: u64, cause: FindingKey, finding: Finding) {
        let index = *self.by_cause.entry(cause).or_insert(self.findings.len());
        let Some((_, known)) = self.findings.get_mut(index) else { return self.findings.push((step, finding)) };
        let other = if finding.severity < known.severity { std::mem::replace(known, finding) } else { finding };
        if let Some(mut label) = other.labels.into_iter().next()
            && known.labels.len() < MAX_LABELS
            && known.labels.iter().all(|it| it.span.source.name != label.span.source.name)
        {
            label.text = "also here".into();
            known.labels.push(label);
        }
    }

    pub(crate) fn into_findings(mut self) -> Vec<Finding> {
        for Unreached { step, cause, earlier, finding } in std::mem::take(&mut self.unreached) {
            match self.by_cause.get(&earlier).filter(|_| !self.by_cause.contains_key(&cause)) {
                Some(index) => {
                    let text = format!("these code paths would also fail here: {}", finding.message);
                    let read = finding.labels.into_iter().next().map(|label| Label { text, ..label });
                    self.findings[*index].1.labels.extend(read);
                }
                None => self.insert(step, cause, finding),
            }
        }
        self.findings.sort_by_key(|(step, _)| *step);
        with_unset_facts_joined(self.findings.into_iter().map(|(_, finding)| finding).collect())
    }
}

/// A fact that some pass doesn't set is undefined if that pass is the first, and stale if it isn't.
fn with_unset_facts_joined(mut findings: Vec<Finding>) -> Vec<Finding> {
    let read = |finding: &Finding, rule: &Rule| {
        let label = finding.labels.first().filter(|_| finding.rule.name == rule.name)?;
        Some((label.span.source.name.clone(), label.span.range.clone()))
    };
    let stale_reads: Vec<_> = findings.iter().filter_map(|finding| read(finding, &STALE_FACT)).collect();
    for place in stale_reads {
        let find = |rule| findings.iter().position(|finding| read(finding, rule).as_ref() == Some(&place));
        let (Some(stale), Some(undefined)) = (find(&STALE_FACT), find(&UNDEFINED_VARIABLE)) else { continue };
        let (kept, dropped, note) = if findings[undefined].is_error() {
            (
                undefined,
                stale,
                "once one iteration has set the variable, later iterations that skip the task reuse that value",
            )
        } else {
            (stale, undefined, "the variable is undefined until an iteration sets it")
        };
        findings[kept].notes.push(note.into());
        findings.remove(dropped);
    }
    findings
}

pub(crate) trait PointAt {
    fn defined(self, definition: &Definition, text: impl Into<String>) -> Self;
    /// A line that may hold a credential is named and not quoted.
    fn defined_at(self, key: &Span, text: impl Into<String>) -> Self;
    fn unless_shown(self, span: Option<Span>, text: &str) -> Self;
}

impl PointAt for Finding {
    fn defined(self, definition: &Definition, text: impl Into<String>) -> Self {
        match definition.written {
            None => self.label(definition.key.clone(), text),
            Some(_) if definition.layer == Layer::ExtraVar => self.note(format!("{}: {}", definition.key, text.into())),
            Some(_) => self.defined_at(&definition.key, text),
        }
    }

    fn defined_at(self, key: &Span, text: impl Into<String>) -> Self {
        if is_secret_name(&key.source.text[key.first_line()]) {
            return self.note(format!("{key}: {}", text.into()));
        }
        self.label(key.clone(), text)
    }

    fn unless_shown(self, span: Option<Span>, text: &str) -> Self {
        let is_shown = |span: &Span| {
            self.labels
                .iter()
                .any(|it| it.span.source.name == span.source.name && it.span.first_line() == span.first_line())
        };
        let span = span.filter(|span| !is_shown(span));
        self.label(span, text)
    }
}
