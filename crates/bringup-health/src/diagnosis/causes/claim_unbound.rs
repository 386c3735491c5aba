use bringup_model::{Json, ObjectKey, kinds};
use bringup_plan::Presence;
use serde_json::Value;

use super::{Inspector, Subjects, missing_object};
use crate::diagnosis::walk::{Walk, words};
use crate::diagnosis::{Cause, Need, Outlook};

bringup_model::rule! {
    /// A volume claim gets no volume, so its pod is never scheduled.
    ///
    /// ## Why it matters
    /// A claim that names no class needs a default StorageClass, which new EKS clusters don't have. A class needs its
    /// provisioner to be running.
    ///
    /// ## What to do
    /// Name a class or mark one as the default, install the class's CSI driver, or create a volume that fits.
    CLAIM_UNBOUND = "claim-unbound"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::All(&["PersistentVolumeClaim"]), inspect };

fn inspect<'a>(walk: &mut Walk<'a>, claim: &'a Value) {
    // One that waits for its first pod counts as ready, until a pod has chosen a node for it.
    let is_wanted = claim.annotation("volume.kubernetes.io/selected-node").is_some();
    if claim.at("status.phase") != "Pending" || !(is_wanted || walk.is_unready(claim)) {
        return;
    }
    let key = ObjectKey::of(claim);
    let class = claim.text_or_empty("spec.storageClassName");
    let said = walk.warning(claim, &["ProvisioningFailed", "VolumeMismatch", "FailedBinding"]).map_or("", words);
    let provisioner = match (class, claim.text("spec.volumeName")) {
        ("", _) | (_, Some(_)) => Presence::Absent,
        _ => walk.get(&kinds::STORAGE_CLASS.named(None, class)),
    };
    let cause = match provisioner {
        Presence::Present(class) => {
            let name = class.text_or_empty("provisioner");
            let outlook = if said.is_empty() { Outlook::Progress } else { Outlook::MayHeal };
            Cause::new(&CLAIM_UNBOUND, &key, outlook, format!("{key} waits for a volume from `{name}`"))
                .help("check that this provisioner runs, and may create volumes")
        }
        Presence::Absent if !has_volume(walk, claim) => {
            if let Some(volume) = claim.text("spec.volumeName") {
                return missing_object::report(
                    walk,
                    &kinds::PERSISTENT_VOLUME.named(None, volume),
                    "its controller",
                    said,
                );
            }
            let supply = walk.supply(Need::Kinds(&["StorageClass", "PersistentVolume"], None));
            if !class.is_empty() && supply.coming.is_none() {
                return missing_object::report(walk, &kinds::STORAGE_CLASS.named(None, class), "its controller", said);
            }
            let mut cause = Cause::new(
                &CLAIM_UNBOUND,
                &key,
                Outlook::Final,
                format!("{key} has no storage class, and no volume fits it"),
            )
            .help("set `storageClassName`, or mark a StorageClass as the default")
            .unless(supply, None);
            let is_default =
                |class: &&Value| class.annotation("storageclass.kubernetes.io/is-default-class") == Some("true");
            if !claim.has("spec.storageClassName") && walk.list(&kinds::STORAGE_CLASS, None).iter().any(is_default) {
                cause = cause.reprieved("there is a default class now");
            }
            cause
        }
        _ => Cause::new(&CLAIM_UNBOUND, &key, Outlook::MayHeal, format!("{key} isn't bound yet")),
    };
    walk.report(cause.says("its controller", said));
}

/// Whether a volume that was made by hand may fit. The controller looks for one only every 15 s.
fn has_volume(walk: &mut Walk, claim: &Value) -> bool {
    let may_fit = |volume: &&Value| match claim.text("spec.volumeName") {
        Some(name) => volume.name() == name,
        None => {
            volume.at("status.phase") != "Bound"
                && volume.text("spec.storageClassName") == claim.text("spec.storageClassName")
        }
    };
    walk.list(&kinds::PERSISTENT_VOLUME, None).iter().any(may_fit)
        || !walk.scene.store.covers(&kinds::PERSISTENT_VOLUME, None)
}

/// Follows the claims that keep a pod from being scheduled.
pub(super) fn follow_claims<'a>(walk: &mut Walk<'a>, pod: &'a Value, said: &str) {
    for volume in pod.items("spec.volumes") {
        let own = volume.has("ephemeral").then(|| format!("{}-{}", pod.name(), volume.text_or_empty("name")));
        let Some(name) = volume.text("persistentVolumeClaim.claimName").or(own.as_deref()) else { continue };
        let key = kinds::CLAIM.named(pod.namespace(), name);
        match walk.get(&key) {
            Presence::Present(claim) => _ = walk.follow(claim),
            Presence::Absent if own.is_none() => missing_object::report(walk, &key, "the scheduler", said),
            _ => {}
        }
    }
}
