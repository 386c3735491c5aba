//! OpenShift's core operators, each of which reports through a ClusterOperator.

use bringup_model::Json;
use serde_json::json;

use super::turn::{Turn, condition};
use crate::Assumed;
use crate::cluster::{Verb, describe};

pub(super) const COLLECTION: &str = "clusteroperators.config.openshift.io";
const MANAGER: &str = "cluster-operator";

/// Nothing ties a ClusterOperator to its pod, so each reports the versions of its manifest as soon as it can.
pub(super) fn run(turn: &mut Turn) {
    if turn.world.version(COLLECTION) == 0 {
        return;
    }
    for manifest in &turn.options.cluster_operators {
        let Some(present) = turn.world.find(COLLECTION, None, manifest.name()) else {
            turn.write(MANAGER, Verb::Create, COLLECTION, json!({"metadata": {"name": manifest.name()}, "spec": {}}));
            continue;
        };
        turn.shared.assume(Assumed::PlatformProvides, describe("ClusterOperator", manifest), "becomes available");
        let conditions =
            ["Available", "Progressing", "Degraded"].map(|kind| condition(kind, kind == "Available", "AsExpected", ""));
        turn.set_status(
            MANAGER,
            COLLECTION,
            present,
            json!({"versions": manifest.items("status.versions"), "conditions": conditions}),
        );
    }
}
