//! A ClusterOperator, through which one of OpenShift's core operators reports.

use bringup_model::{GroupKind, Json};
use serde_json::Value;

use crate::readiness::{Verdict, explain};

pub(crate) static CLUSTER_OPERATOR: GroupKind = GroupKind::known("config.openshift.io", "ClusterOperator");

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

/// The manifest's versions that the operator doesn't report yet.
pub(super) fn undone(live: &Value, manifest: &Value) -> Vec<String> {
    let is_reached = |wanted: &&Value| {
        live.items("status.versions")
            .iter()
            .any(|it| it["name"] == wanted["name"] && it["version"] == wanted["version"])
    };
    let behind = manifest.items("status.versions").iter().filter(|wanted| !is_reached(wanted));
    behind.map(|it| format!("`{}` to `{}`", it.text_or_empty("name"), it.text_or_empty("version"))).collect()
}
