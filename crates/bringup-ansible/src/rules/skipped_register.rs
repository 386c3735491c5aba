use super::failed_paths::earlier_cause;
use crate::eval::Eval;
use crate::findings::{FindingKey, PointAt};
use crate::jinja::Site;
use crate::value::{ResultKind, TaskResult};

bringup_model::rule! {
    /// A task reads the result of one that was skipped.
    ///
    /// ## Why it matters
    /// `register` stores a result even when its task is skipped. That result has none of the module's fields, such as
    /// `stdout`, and it overwrites any earlier value of the variable. `is defined` is still true for it.
    ///
    /// ## What to do
    /// Register each task's result under its own name. Guard the task that uses it with the same `when`, or with
    /// `is not skipped`.
    pub SKIPPED_REGISTER = "ansible-skipped-register"
}

pub(crate) fn read_of_skipped(eval: &mut Eval<'_>, site: &Site, key: &str, result: &TaskResult) {
    let ResultKind::Skipped { condition, replaced } = &result.kind else { return };
    // A `rescue` reads the result of whichever task failed, and the later ones never ran.
    let is_excused = eval.is_lenient || (eval.lane.scope.is_in_recovery && replaced.is_some());
    let Some(severity) = eval.failure_severity().filter(|_| !is_excused) else {
        return;
    };
    let finding = SKIPPED_REGISTER
        .finding(severity, format!("`{}` has no `{key}` when its task is skipped", result.register.name))
        .label(site.span(), "read here")
        .label(result.register.key.clone(), "registered even when skipped")
        .label(condition.clone(), "skipped unless this holds")
        .label(replaced.as_ref().map(|(_, earlier)| earlier.key.clone()), "this result is lost")
        .help("guard this task with the same condition or `is not skipped`, and give each `register` its own name")
        .unless_shown(eval.outer_span(site), "reached from here");
    let earlier = earlier_cause(eval, FindingKey::of(&SKIPPED_REGISTER, result.register.place), &result.register);
    eval.world.findings.add_after(earlier, eval.world.steps, result.register.place, finding);
}

/// Even a guarded read is wrong if a real result was there, unread, until a skipped task replaced it.
pub(crate) fn check_replaced_result(eval: &mut Eval<'_>, site: &Site, result: &TaskResult) {
    let ResultKind::Skipped { condition, replaced: Some((was_real, earlier)) } = &result.kind else { return };
    let is_apart = earlier.key.source.name != result.register.key.source.name;
    if is_apart || eval.lane.scope.is_in_recovery || !eval.under(*was_real, Eval::is_plausible) {
        return;
    }
    let finding = SKIPPED_REGISTER
        .warning(format!("a skipped task replaces the result in `{}` before anything reads it", result.register.name))
        .label(site.span(), "read here")
        .label(result.register.key.clone(), "registered even when skipped")
        .label(condition.clone(), "skipped unless this holds")
        .label(earlier.key.clone(), "this result is lost")
        .help("give each `register` its own name");
    eval.report(result.register.place, site, finding);
}
