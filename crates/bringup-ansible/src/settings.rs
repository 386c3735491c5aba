//! A second walk, for the tasks that a project's files of settings turn off as it ships.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use bringup_model::{Finding, Severity, Span};

use crate::Analysis;
use crate::value::{Shape, Value, digest};
use crate::variables::{Definition, Layer, Vars};

/// Whether users edit a file, as they don't those of a `vars/` folder.
pub(crate) fn is_settings_file(path: &Path, layer: Layer) -> bool {
    let is_in_vars = path.ancestors().take(3).any(|folder| folder.ends_with("vars"));
    matches!(layer, Layer::IncludeVars | Layer::PlayVar) && !is_in_vars
}

/// With its switches, its lists and its blanks unknown. Texts stay, since paths are made of them.
pub(crate) fn varied(vars: &Vars) -> Vars {
    let mut varied = Vars::default();
    for it in &vars.all {
        let value = varied_value(&it.value, it.place);
        varied.insert(Rc::new(Definition::new(&it.name, it.layer, value, it.key.clone(), it.written.clone())));
    }
    varied
}

fn varied_value(value: &Value, id: u64) -> Value {
    match value {
        Value::List(_) => Value::symbol(id, Shape::List),
        _ if value.is_placeholder() || value.shape() == Shape::Bool => Value::symbol(id, Shape::Any),
        Value::Map(map) => Value::map(
            map.items.iter().map(|(key, it)| (Rc::clone(key), varied_value(it, digest((id, key))))).collect(),
        ),
        _ => value.clone(),
    }
}

fn place(span: &Span) -> (String, usize) {
    (span.source.name.clone(), span.range.start)
}

fn places_read(analysis: &Analysis, happens: bool) -> BTreeSet<(String, usize)> {
    let reads = analysis.variables.values().flat_map(|usage| &usage.reads);
    reads.filter(|read| read.outcomes.is_empty() != happens).map(|read| place(&read.span)).collect()
}

pub(crate) fn has_skipped_reads(analysis: &Analysis) -> bool {
    !places_read(analysis, false).is_empty()
}

/// Adds what the second walk found at the reads that the first never made.
pub(crate) fn merge(first: &mut Analysis, second: Analysis) {
    let made = places_read(first, true);
    let is_new = |finding: &Finding| {
        finding.labels.first().is_some_and(|label| !made.contains(&place(&label.span)))
            && first.findings.iter().all(|known| known.message != finding.message)
    };
    let warn = |finding| {
        Finding { severity: Severity::Warning, ..finding }
            .note("this task is skipped with the project's current settings, but would run with other values")
    };
    let added: Vec<Finding> = second.findings.into_iter().filter(is_new).map(warn).collect();
    let summary = first.findings.len().saturating_sub(1);
    first.findings.splice(summary..summary, added);
}
