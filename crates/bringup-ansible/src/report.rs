//! Collects findings, one for each cause however often the walk meets it.

use std::hash::Hash;

use bringup_model::{Finding, Span};
use rustc_hash::FxHashMap;

use crate::value::digest;
use crate::variables::{Definition, Layer, is_secret_name};

const MAX_LABELS: usize = 7;

#[derive(Default)]
pub(crate) struct Report {
    /// Each with the step at which it was met.
    findings: Vec<(u64, Finding)>,
    by_cause: FxHashMap<u64, usize>,
}

impl Report {
    /// A later finding of the same cause adds its place, if that is in another file, unless it is graver.
    pub(crate) fn add(&mut self, step: u64, cause: impl Hash, finding: Finding) {
        let index = *self.by_cause.entry(digest((finding.rule.name, cause))).or_insert(self.findings.len());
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
        self.findings.sort_by_key(|(step, _)| *step);
        self.findings.into_iter().map(|(_, finding)| finding).collect()
    }
}

pub(crate) trait PointAt {
    fn defined(self, definition: &Definition, text: impl Into<String>) -> Self;
    fn unless_shown(self, span: Option<Span>, text: &str) -> Self;
}

impl PointAt for Finding {
    /// A line that may hold a credential is named and not quoted.
    fn defined(self, definition: &Definition, text: impl Into<String>) -> Self {
        let key = &definition.key;
        let may_be_secret = definition.layer == Layer::ExtraVar || is_secret_name(&key.source.text[key.first_line()]);
        if definition.written.is_some() && may_be_secret {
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
