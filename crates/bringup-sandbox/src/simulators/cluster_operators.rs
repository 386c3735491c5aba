//! OpenShift's core operators, each of which reports through a ClusterOperator.

use bringup_model::Json;
use serde_json::json;

use super::tick::{Tick, condition};
use crate::Assumed;
use crate::cluster::{Verb, describe};

pub(super) const COLLECTION: &str = "clusteroperators.config.openshift.io";
const MANAGER: &str = "cluster-operator";

/// Nothing ties a ClusterOperator to its pod, so each reports the versions of its manifest as soon as it can.
pub(super) fn run(tick: &mut Tick) {
    if tick.world.version(COLLECTION) == 0 {
        return;
    }
    for manifest in &tick.options.cluster_operators {
        let Some(present) = tick.world.find(COLLECTION, None, manifest.name()) else {
            tick.write(MANAGER, Verb::Create, COLLECTION, json!({"metadata": {"name": manifest.name()}, "spec": {}}));
            continue;
        };
        tick.shared.assume(Assumed::PlatformProvides, describe("ClusterOperator", manifest), "becomes available");
        let conditions =
            ["Available", "Progressing", "Degraded"].map(|kind| condition(kind, kind == "Available", "AsExpected", ""));
        tick.set_status(
            MANAGER,
            COLLECTION,
            present,
            json!({"versions": manifest.items("status.versions"), "conditions": conditions}),
        );
    }
}
