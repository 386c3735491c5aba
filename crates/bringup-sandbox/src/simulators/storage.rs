//! Plays every volume provisioner. Binding is left to the real controller.

use bringup_model::Json;
use serde_json::json;

use super::tick::Tick;
use crate::Assumed;
use crate::cluster::{CLAIMS, STORAGE_CLASSES, VOLUMES, Verb, describe, uid};

const DRIVER: &str = "bringup-sandbox";

pub(super) fn run(tick: &mut Tick) {
    for claim in tick.world.all(CLAIMS).filter(|claim| !claim.has("spec.volumeName") && !claim.is_terminating()) {
        // The controller sets this once it is time: under `WaitForFirstConsumer`, when a node has been chosen.
        let Some(provisioner) = claim.annotation("volume.kubernetes.io/storage-provisioner") else { continue };
        tick.shared.assume(
            Assumed::PlatformProvides,
            describe("PersistentVolumeClaim", claim),
            format!("gets a volume from `{provisioner}`"),
        );
        let class = tick.world.find(STORAGE_CLASSES, None, claim.text_or_empty("spec.storageClassName"));
        let volume = json!({
            "metadata": {"name": format!("pvc-{}", uid(claim)), "annotations": {"pv.kubernetes.io/provisioned-by": provisioner}},
            "spec": {
                "accessModes": claim.at("spec.accessModes"),
                "capacity": {"storage": claim.at("spec.resources.requests.storage")},
                "volumeMode": claim.at("spec.volumeMode"),
                "storageClassName": claim.at("spec.storageClassName"),
                "persistentVolumeReclaimPolicy": class.map(|class| &class["reclaimPolicy"]),
                "claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": claim.namespace(), "name": claim.name(), "uid": uid(claim)},
                "csi": {"driver": DRIVER, "volumeHandle": uid(claim)},
            },
        });
        tick.write(DRIVER, Verb::Create, VOLUMES, volume);
    }
    for volume in tick.world.all(VOLUMES) {
        let is_reclaimed =
            volume.at("status.phase") == "Released" && volume.at("spec.persistentVolumeReclaimPolicy") == "Delete";
        if is_reclaimed && volume.at("spec.csi.driver") == DRIVER && !volume.is_terminating() {
            tick.delete(DRIVER, VOLUMES, volume);
        }
    }
}
