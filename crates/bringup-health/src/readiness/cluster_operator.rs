//! The readiness of one of OpenShift's core operators.

use bringup_model::Json;
use bringup_plan::payload::undone;
use bringup_plan::status::explain;
use serde_json::Value;

use super::Verdict;

/// It must be available. An upgrade also needs it not degraded, and at the versions of the payload's manifest.
pub fn verdict(live: &Value, upgraded_to: Option<&Value>) -> Verdict {
    let unmet = |kind: &str, status: &str| match live.condition(kind) {
        Some(condition) if condition["status"] == status => None,
        Some(condition) => Some(explain(condition)),
        None => Some(format!("its operator hasn't reported `{kind}` yet")),
    };
    let unfinished = || {
        let undone = undone(live, upgraded_to?);
        unmet("Degraded", "False")
            .or_else(|| (!undone.is_empty()).then(|| format!("it is updating {}", undone.join(", "))))
    };
    unmet("Available", "True").or_else(unfinished).map_or(Verdict::Ready, Verdict::Pending)
}
