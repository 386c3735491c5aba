//! The readiness of custom resources: by a rule for the kind, or else by the usual conditions.

use std::time::Duration;

use bringup_knowledge::{Expression, ReadyRule};
use bringup_model::{Json, kinds};
use bringup_plan::status::{explain, has_status, is_behind, true_condition};
use serde_json::Value;

use super::{Context, Verdict, owns, workloads};

/// How long a running operator gets to react to an object, where the object can't show that it has.
const REACTION: Duration = Duration::from_secs(5);

pub(super) fn by_rule(object: &Value, rule: &ReadyRule, context: &Context) -> Verdict {
    if let Some(pending) = stale(object, context) {
        return pending;
    }
    let holds = |expression: &Option<Expression>| expression.as_ref().is_some_and(|it| it.holds(object));
    let named = rule.condition.as_ref().and_then(|kind| object.condition(kind));
    let is_current = holds(&rule.current) || named.is_some_and(|it| it["status"] == "True" && !is_behind(object, it));
    if holds(&rule.in_progress) {
        Verdict::Pending(summary(object))
    } else if holds(&rule.failed) {
        Verdict::Failed(summary(object))
    } else if !is_current {
        let broken = rule.current.as_ref().filter(|_| object.has("status")).and_then(|it| it.evaluate(object).err());
        let hint = broken.map(|error| format!("; its readiness rule can't be evaluated: {error}"));
        Verdict::Pending(summary(object) + &hint.unwrap_or_default())
    } else if let Some(idle) = &rule.idle {
        by_daemon_sets(object, idle, context)
    } else {
        Verdict::Ready
    }
}

/// For a kind that runs on GPU nodes. Its operator counts a DaemonSet at 0 of 0 as ready, and may be behind the others.
fn by_daemon_sets(object: &Value, idle: &Expression, context: &Context) -> Verdict {
    let sets: Vec<_> = context.related.list(&kinds::DAEMON_SET, None).filter(|set| owns(object, set)).collect();
    for set in &sets {
        if let Verdict::Pending(words) = workloads::daemon_set(set, context) {
            return Verdict::Pending(format!("its DaemonSet `{}` isn't ready: {words}", set.name()));
        }
    }
    let words = if idle.holds(object) {
        object.condition("Ready").map_or_else(|| summary(object), explain)
    } else if !sets.is_empty() && sets.iter().all(|set| set.at("status.desiredNumberScheduled") == 0) {
        "each of its DaemonSets has 0 of 0 pods".to_owned()
    } else {
        return Verdict::Ready;
    };
    // The nodes' labels may be a moment behind the pods that set them.
    if context.waited < REACTION { Verdict::Pending(words) } else { Verdict::Idle(words) }
}

pub(super) fn by_convention(object: &Value, context: &Context) -> Verdict {
    if let Some(pending) = stale(object, context) {
        return pending;
    }
    if let Some(stalled) = true_condition(object, "Stalled").filter(|condition| !is_behind(object, condition)) {
        return Verdict::Failed(explain(stalled));
    }
    if let Some(reconciling) = true_condition(object, "Reconciling") {
        return Verdict::Pending(explain(reconciling));
    }
    match object.condition("Ready").or_else(|| object.condition("Available")) {
        Some(ready) if ready["status"] == "True" && !is_behind(object, ready) => Verdict::Ready,
        Some(unready) => Verdict::Pending(explain(unready)),
        None if !object.has("status") && context.crd.is_none_or(|crd| !has_status(crd, object)) => Verdict::Ready,
        None if context.has_controller && context.waited < REACTION => Verdict::Pending(summary(object)),
        None => Verdict::Unverified(summary(object)),
    }
}

/// A status from before the change doesn't count.
fn stale(object: &Value, context: &Context) -> Option<Verdict> {
    let conditions = object.items("status.conditions");
    let dated: Vec<_> = conditions.iter().filter(|condition| condition.has("observedGeneration")).collect();
    let is_stale = if dated.is_empty() {
        !object.has("status.observedGeneration")
            && context.earlier_status == Some(&object["status"])
            && context.waited < REACTION
    } else {
        dated.iter().all(|condition| is_behind(object, condition))
    };
    is_stale.then(|| Verdict::Pending("its status is from before the change".to_owned()))
}

fn summary(object: &Value) -> String {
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
