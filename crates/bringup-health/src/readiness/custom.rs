//! The readiness of custom resources: by a rule for the kind, or else by the usual conditions.

use std::time::Duration;

use bringup_knowledge::{Expression, KindFacts, ReadyRule};
use bringup_model::{GroupKind, Json};
use bringup_plan::status::{explain, has_status, is_behind, true_condition};
use serde_json::Value;

use super::{Context, Verdict, operands, queue};
use crate::pods::time;

/// How long a running operator gets to react to an object, where the object can't show that it has.
pub(super) const REACTION: Duration = Duration::from_secs(5);
/// The conditions by which kinds say that they work, or that their work is done. The first that an object has counts.
const SUCCESS: [&str; 5] = ["Ready", "Available", "Succeeded", "Complete", "Completed"];

pub(super) fn by_rule(object: &Value, rule: &ReadyRule, context: &Context) -> Verdict {
    if let Some(pending) = stale(object, !rule.undated, context) {
        return pending;
    }
    let holds = |expression: &Option<Expression>| expression.as_ref().is_some_and(|it| it.holds(object));
    let named = rule.condition.as_ref().and_then(|kind| object.condition(kind));
    let is_current = holds(&rule.current) || named.is_some_and(|it| it["status"] == "True" && !is_behind(object, it));
    if holds(&rule.in_progress) {
        Verdict::Pending(summary(object))
    } else if holds(&rule.failed) {
        Verdict::Failed(summary(object))
    } else if let Some(failure) = failure(object, &["Failed"]).filter(|_| !is_current && rule.failed.is_none()) {
        Verdict::Failed(explain(failure))
    } else if !is_current && holds(&rule.suspended) {
        queue::verdict(object, context)
    } else if !is_current {
        let broken = rule.current.as_ref().filter(|_| object.has("status")).and_then(|it| it.evaluate(object).err());
        let hint = broken.map(|error| format!("; its readiness rule can't be evaluated: {error}"));
        Verdict::Pending(summary(object) + &hint.unwrap_or_default())
    } else {
        Verdict::Ready
    }
}

/// A condition of one of these types that holds for this generation, unless a later success has outdated it.
fn failure<'a>(object: &'a Value, kinds: &[&str]) -> Option<&'a Value> {
    let changed_at = |condition: &Value| time(condition, "lastTransitionTime");
    let success = SUCCESS.iter().filter_map(|kind| changed_at(true_condition(object, kind)?)).max();
    // Tekton's and Knative's tasks have no condition for a failure.
    let ended = object
        .condition("Succeeded")
        .filter(|it| it["status"] == "False" && it.text_or_empty("reason").contains("Fail"));
    let mut failures = kinds.iter().filter_map(|kind| true_condition(object, kind)).chain(ended);
    failures.find(|it| !is_behind(object, it) && changed_at(it).is_none_or(|at| Some(at) >= success))
}

pub(super) fn by_convention(object: &Value, context: &Context) -> Verdict {
    if let Some(pending) = stale(object, true, context) {
        return pending;
    }
    if let Some(failure) = failure(object, &["Failed", "Stalled"]) {
        return Verdict::Failed(explain(failure));
    }
    if let Some(reconciling) = true_condition(object, "Reconciling") {
        return Verdict::Pending(explain(reconciling));
    }
    let has_workloads = context.knowledge.kind(&GroupKind::of(object)).is_some_and(KindFacts::has_workloads);
    let is_inert = !has_workloads && !object.has("status") && context.crd.is_none_or(|crd| !has_status(crd, object));
    match SUCCESS.iter().find_map(|kind| object.condition(kind)) {
        Some(ready) if ready["status"] == "True" && !is_behind(object, ready) => Verdict::Ready,
        Some(unready) => Verdict::Pending(explain(unready)),
        None if is_inert => Verdict::Ready,
        // They are judged next.
        None if has_workloads && !operands::of(object, context.knowledge, context.related).is_empty() => Verdict::Ready,
        None if context.has_controller && context.waited < REACTION => Verdict::Pending(summary(object)),
        None => Verdict::Unverified(summary(object)),
    }
}

/// A status from before the change doesn't count.
fn stale(object: &Value, may_be_dated: bool, context: &Context) -> Option<Verdict> {
    let conditions = object.items("status.conditions");
    let dated: Vec<_> = conditions.iter().filter(|it| may_be_dated && it.has("observedGeneration")).collect();
    let is_stale = if dated.is_empty() {
        !(may_be_dated && object.has("status.observedGeneration"))
            && context.earlier_status == Some(&object["status"])
            && context.waited < REACTION
    } else {
        dated.iter().all(|condition| is_behind(object, condition))
    };
    is_stale.then(|| Verdict::Pending("its status is from before the change".to_owned()))
}

pub(crate) fn summary(object: &Value) -> String {
    const CONDITIONS_SHOWN: usize = 3;
    let status = &object["status"];
    let state =
        ["state", "phase"].into_iter().find_map(|field| Some(format!("its {field} is `{}`", status.text(field)?)));
    let remarks = ["reason", "message"].into_iter().filter_map(|field| status.text(field)).map(str::to_owned);
    let conditions = status.items("conditions").iter().filter(|it| it.has("type"));
    let has_words = conditions.clone().any(|it| it.text("message").is_some());
    let telling =
        conditions.filter(|it| !has_words || it.text("message").is_some()).take(CONDITIONS_SHOWN).map(explain);
    let words: Vec<String> = state.into_iter().chain(remarks).chain(telling).collect();
    match (words.is_empty(), status.entries("").next()) {
        (false, _) => words.join("; "),
        (true, None) => "it has no status yet".to_owned(),
        (true, Some(_)) => "its status has no conditions".to_owned(),
    }
}
