use std::rc::Rc;

use bringup_model::{Severity, did_you_mean};

use crate::eval::{Eval, Origin};
use crate::findings::PointAt;
use crate::jinja::Site;
use crate::logic::Cond;
use crate::syntax::Loop;
use crate::value::{ResultKind, Shape, Value};
use crate::variables::Layer;

bringup_model::rule! {
    /// A variable is used as a list, a map or a string, but its value has another type or lacks the key.
    ///
    /// ## Why it matters
    /// The task fails with a message such as "'str' object has no attribute", which doesn't say where the value came
    /// from. `join` and `for` silently iterate over a string's characters. Remember that Ansible replaces maps instead
    /// of merging them, and that a task with a loop registers its results under `results`.
    ///
    /// ## What to do
    /// Look at the marked definition. If it is an unrelated variable with the same name, rename one of the two.
    /// Otherwise fix its value, or guard the expression with `default` or `is defined`.
    pub SHAPE_MISMATCH = "ansible-shape-mismatch"
}

/// An empty value is often replaced by a way that the walk can't see, so it counts only where the read is certain.
fn failure_severity(
    eval: &mut Eval<'_>,
    found: &Value,
    origin: Option<&Origin>,
    is_about_content: bool,
) -> Option<Severity> {
    let is_default = origin.is_some_and(|it| it.layer == Layer::RoleDefault);
    let may_be_replaced = is_default && (eval.world.is_role_alone || eval.is_supposed());
    let is_doubtful = eval.lane.guard != Cond::ALWAYS || may_be_replaced || eval.world.state(eval.lane.host).is_opaque;
    if eval.is_lenient || ((found.is_placeholder() || is_about_content) && is_doubtful) {
        return None;
    }
    eval.failure_severity().map(|severity| if is_doubtful { Severity::Warning } else { severity })
}

fn report(
    eval: &mut Eval<'_>,
    site: &Site,
    severity: Severity,
    message: String,
    origin: Option<&Origin>,
    help: Option<String>,
) {
    let mut finding = SHAPE_MISMATCH.finding(severity, message).label(site.span(), "read here");
    if let Some(origin) = origin {
        finding = finding.defined(origin, format!("`{}` gets its value here", origin.name));
    }
    finding.help = help.or_else(|| {
        Some("give the variable the type and keys that this expression expects, or change the expression".to_owned())
    });
    let cause = origin.map_or(site.template.id, |origin| origin.place);
    eval.report(cause, site, finding);
}

fn subject(origin: Option<&Origin>) -> String {
    origin.map_or_else(|| "this value".into(), |origin| format!("the value read from `{}`", origin.name))
}

pub(crate) fn missing_key(eval: &mut Eval<'_>, site: &Site, key: &str, found: &Value, origin: Option<&Origin>) {
    let is_about_content =
        matches!(found, Value::Map(_)) || (matches!(found, Value::List(_)) && key.parse::<i64>().is_ok());
    let Some(severity) = failure_severity(eval, found, origin, is_about_content) else { return };
    let (shape, help) = match found {
        Value::Result(result) if matches!(result.kind, ResultKind::Looped) => {
            ("the result of a loop", Some("each item's result is in the list `results`".into()))
        }
        Value::Result(result) => ("a task's result", did_you_mean(key, result.fields.iter().map(|(name, _)| &**name))),
        _ => (found.shape().described(), did_you_mean(key, found.entries().iter().map(|(name, _)| &**name))),
    };
    report(eval, site, severity, format!("{} is {shape}, and has no `{key}`", subject(origin)), origin, help);
}

/// `complaint` follows "is a list, and".
pub(crate) fn wrong_shape(eval: &mut Eval<'_>, site: &Site, complaint: &str, found: &Value, origin: Option<&Origin>) {
    let Some(severity) = failure_severity(eval, found, origin, false) else { return };
    let message = format!("{} is {}, and {complaint}", subject(origin), found.shape().described());
    report(eval, site, severity, message, origin, None);
}

/// `usage` follows "doesn't fit".
pub(crate) fn unfit(eval: &mut Eval<'_>, site: &Site, usage: &str, found: &Value, origin: Option<&Origin>) {
    let Some(severity) = failure_severity(eval, found, origin, false) else { return };
    // Going through a string's letters is wrong, but doesn't fail.
    let severity = if found.shape() == Shape::Text { Severity::Warning } else { severity };
    let message = format!("{} is {}, and doesn't fit {usage}", subject(origin), found.shape().described());
    report(eval, site, severity, message, origin, None);
}

/// `result == 0`, where `result.rc` was meant. In `changed_when` it decides no more than the colour of a line.
pub(crate) fn check_compared_result(eval: &mut Eval<'_>, site: &Site, other: &Value, origin: Option<&Origin>) {
    let field = match other {
        Value::Int(_) => "rc",
        Value::Text(_) if !other.is_placeholder() => "stdout",
        _ => return,
    };
    let is_only_shown = eval.task.is_some_and(|task| {
        task.inherited.notify.is_empty() && task.changed_when.iter().any(|condition| condition.id() == site.template.id)
    });
    if !is_only_shown && eval.is_plausible() {
        let message = format!("{} is a task's result, and never equals {}", subject(origin), other.shape().described());
        report(
            eval,
            site,
            Severity::Warning,
            message,
            origin,
            Some(format!("compare one of its keys, such as `{field}`")),
        );
    }
}

pub(crate) fn check_loop(eval: &mut Eval<'_>, repeat: &Loop, over: &Value, source: Option<&Origin>) {
    let Value::Lazy(template) = &repeat.over else { return };
    let complaint = match (repeat.lookup.as_deref(), over.shape()) {
        (None, shape) if !matches!(shape, Shape::List | Shape::Any) => "`loop` needs a list",
        (Some("dict"), _) if over.as_items().iter().any(|it| it.as_str().is_some()) => "`with_dict` needs a map",
        _ => return,
    };
    wrong_shape(eval, &template.whole(), complaint, over, source);
}

/// The text `false`, which an INI inventory or `-e` gives, is true to Jinja, and an error since ansible-core 2.19.
pub(crate) fn check_condition(eval: &mut Eval<'_>, condition: &Value, value: &Value) {
    let is_word = value.as_str().is_some_and(|text| ["false", "no"].contains(&text.to_lowercase().as_str()));
    if let (Value::Lazy(template), true) = (condition, is_word) {
        let winner = eval.reads.last().and_then(|read| read.winner.as_ref());
        let origin = winner.map(|it| Rc::clone(&it.definition));
        unfit(eval, &template.whole(), "a condition without `| bool`", value, origin.as_ref());
    }
}
