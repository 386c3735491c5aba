//! Puts findings on files of the repository, which is all that a pull request can annotate.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use bringup_model::{Finding, Label, Source, Span};

/// Where each component is declared.
#[derive(Default)]
pub(super) struct Anchors(Mutex<BTreeMap<String, Span>>);

impl Anchors {
    pub(super) fn learn<'a>(&self, components: impl Iterator<Item = (&'a String, &'a Span)>) {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.extend(components.map(|(name, span)| (name.clone(), span.clone())));
    }

    /// Each starts with the first of its places that is in a file, such as a chart's value, or else with its component.
    pub(super) fn anchored(&self, findings: &[Finding]) -> Vec<Finding> {
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let anchor = |mut finding: Finding| {
            let own = finding.labels.iter().position(|label| is_file(&label.span));
            if own != Some(0) {
                finding.notes.extend(finding.labels.first().map(|label| format!("it is at {}", label.span)));
                let declared = finding.component.as_ref().and_then(|name| known.get(name));
                let mut others = declared.into_iter().chain(finding.labels.iter().map(|label| &label.span));
                let other = others.find_map(file_behind).map(|span| Label { span, text: String::new() });
                let first = own.map(|position| finding.labels.remove(position)).or(other);
                finding.labels.splice(..0, first);
            }
            finding
        };
        findings.iter().cloned().map(anchor).collect()
    }
}

fn is_file(span: &Span) -> bool {
    Path::new(&span.source.name).is_file()
}

/// For what a program has made of a file or a folder, the start of that file or of the folder's kustomization.
fn file_behind(span: &Span) -> Option<Span> {
    if is_file(span) {
        return Some(span.clone());
    }
    let (name, _) = span.source.name.rsplit_once(" (")?;
    let names = [name.to_owned(), format!("{name}/kustomization.yaml"), format!("{name}/kustomization.yml")];
    names.into_iter().map(|name| Source::new(name, "").whole()).find(is_file)
}
