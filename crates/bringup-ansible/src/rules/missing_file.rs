use bringup_model::{Severity, Span};

use crate::eval::Eval;
use crate::syntax::Action;
use crate::value::Value;

bringup_model::rule! {
    /// A task or a play includes a file that doesn't exist, by a path with no variable in it.
    ///
    /// ## Why it matters
    /// An import fails before the first task runs, and an include fails when the play reaches it. This often happens
    /// after an update of a vendored project has renamed the file.
    ///
    /// ## What to do
    /// Correct the path, or fetch the missing files, for example by updating a Git submodule.
    pub MISSING_FILE = "ansible-missing-file"
}

/// For a file of tasks, plays or variables that wasn't found. Says whether it is reported.
pub(crate) fn check_missing(eval: &mut Eval<'_>, written: &Value, span: &Span) -> bool {
    let Some(path) = written.as_str().map(str::trim).filter(|path| !path.starts_with(['/', '~'])) else { return false };
    let is_of_collection = path.matches('.').count() >= 2 && !path.contains('/') && !path.contains(".y");
    let is_static = eval.task.is_none_or(|task| matches!(task.action, Action::Include { is_static: true, .. }));
    let is_written = path.split('/').any(|part| eval.world.written_names.contains(part));
    let severity = if is_static && !eval.lane.is_dormant { Some(Severity::Error) } else { eval.failure_severity() };
    let Some(severity) = severity.filter(|_| !is_of_collection && (is_static || !is_written)) else { return false };
    let start = span.source.text[span.range.start..].find(path).map(|at| span.range.start + at);
    let place = start.map_or_else(|| span.clone(), |start| span.source.span(start..start + path.len()));
    let finding = MISSING_FILE.finding(severity, format!("`{path}` doesn't exist")).label(place, "included here");
    eval.world.findings.add(eval.world.steps, (&span.source.name, path), finding.help("correct the path"));
    true
}
