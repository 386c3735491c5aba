//! A ClusterOperator, through which one of OpenShift's core operators reports.

use bringup_model::{GroupKind, Json};
use serde_json::Value;

pub static CLUSTER_OPERATOR: GroupKind = GroupKind::known("config.openshift.io", "ClusterOperator");

/// The manifest's versions that the operator doesn't report yet.
pub fn undone(live: &Value, manifest: &Value) -> Vec<String> {
    let is_reached = |wanted: &&Value| {
        live.items("status.versions")
            .iter()
            .any(|it| it["name"] == wanted["name"] && it["version"] == wanted["version"])
    };
    let behind = manifest.items("status.versions").iter().filter(|wanted| !is_reached(wanted));
    behind.map(|it| format!("`{}` to `{}`", it.text_or_empty("name"), it.text_or_empty("version"))).collect()
}
