//! From a CSV to a running operator, and some time later to its CRDs.

use bringup_model::Json;
use serde_json::{Value, json};

use super::{CSVS, GROUPS, MANAGER, targets};
use crate::Package;
use crate::cluster::{CRDS, DEPLOYMENTS, NOW, Verb};
use crate::simulators::tick::{Tick, workload};

pub(super) fn reconcile(tick: &mut Tick, csv: &Value) {
    let Some(package) = tick.options.catalog.iter().find(|package| package.has_csv(csv.name())) else { return };
    let (phase, reason, message) = advance(tick, csv, package);
    tick.set_status(
        MANAGER,
        CSVS,
        csv,
        json!({"phase": phase, "reason": reason, "message": message, "lastTransitionTime": NOW}),
    );
    if csv.at("status.phase") != "Succeeded" {
        return;
    }
    if let Some(replaced) = csv.text("spec.replaces").and_then(|name| tick.world.find(CSVS, csv.namespace(), name)) {
        tick.delete(MANAGER, CSVS, replaced);
    }
    if tick.has_lasted(csv, "succeeded", tick.options.crd_delay) {
        for kind in &package.owns {
            tick.write(MANAGER, Verb::Create, CRDS, kind.definition());
        }
    }
}

/// Returns the phase, the reason and the message.
fn advance(tick: &Tick, csv: &Value, package: &Package) -> (&'static str, &'static str, String) {
    let (world, namespace) = (tick.world, csv.namespace());
    if let Some(newer) = world.within(CSVS, namespace).find(|other| other.at("spec.replaces") == csv.name()) {
        return ("Replacing", "BeingReplaced", format!("being replaced by csv: {}", newer.name()));
    }
    let group = match world.within(GROUPS, namespace).collect::<Vec<_>>()[..] {
        [group] => group,
        [] => return ("Failed", "NoOperatorGroup", "csv in namespace with no operatorgroups".into()),
        _ => {
            return (
                "Failed",
                "TooManyOperatorGroups",
                "csv created in namespace with multiple operatorgroups, can't pick one automatically".into(),
            );
        }
    };
    let (mode, watched) = match &targets(group)[..] {
        [""] => ("AllNamespaces", "all namespaces".into()),
        [own] if Some(*own) == namespace => ("OwnNamespace", "own namespace".into()),
        [_] => ("SingleNamespace", "one namespace".into()),
        several => ("MultiNamespace", format!("{} namespaces", several.len())),
    };
    if !package.install_modes.iter().any(|supported| supported == mode) {
        return (
            "Failed",
            "UnsupportedOperatorGroup",
            format!("{mode} InstallModeType not supported, cannot configure to watch {watched}"),
        );
    }

    let name = &package.name;
    let pod = json!({"containers": [{"name": "operator", "image": package.image}]});
    tick.write(MANAGER, Verb::Apply, DEPLOYMENTS, workload(&tick.owned_by(CSVS, csv, namespace, name), &pod));
    let is_ours = |deployment: &&Value| {
        deployment.items("metadata.ownerReferences").iter().any(|owner| owner["name"] == csv.name())
    };
    if world.find(DEPLOYMENTS, namespace, name).filter(is_ours).is_some_and(|deployment| deployment.holds("Available"))
    {
        return ("Succeeded", "InstallSucceeded", "install strategy completed with no errors".into());
    }
    let cause = format!("deployment \"{name}\" not available: Deployment does not have minimum availability.");
    ("Installing", "InstallWaiting", format!("installing: waiting for deployment {name} to become ready: {cause}"))
}
