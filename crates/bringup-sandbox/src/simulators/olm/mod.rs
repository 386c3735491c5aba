//! The Operator Lifecycle Manager: catalogs and operator groups here, and then each step of an install.

mod csv;
mod subscription;

use bringup_model::Json;
use serde_json::{Value, json};

use super::tick::Tick;
use crate::catalog::{INSTALL_MODES, MARKETPLACE};
use crate::cluster::{NOW, Verb, World, describe};
use crate::{Assumed, Package};

const MANAGER: &str = "olm";
const SOURCES: &str = "catalogsources.operators.coreos.com";
const MANIFESTS: &str = "packagemanifests.packages.operators.coreos.com";
const GROUPS: &str = "operatorgroups.operators.coreos.com";
const SUBSCRIPTIONS: &str = "subscriptions.operators.coreos.com";
const PLANS: &str = "installplans.operators.coreos.com";
const CSVS: &str = "clusterserviceversions.operators.coreos.com";
pub(super) const COLLECTIONS: [&str; 6] = [SOURCES, MANIFESTS, GROUPS, SUBSCRIPTIONS, PLANS, CSVS];

pub(super) fn run(tick: &mut Tick) {
    let world = tick.world;
    if COLLECTIONS.iter().any(|collection| world.version(collection) == 0) {
        return;
    }
    for source in world.all(SOURCES) {
        serve_catalog(tick, source);
    }
    for group in world.all(GROUPS) {
        tick.set_status(MANAGER, GROUPS, group, json!({"namespaces": targets(group), "lastUpdated": NOW}));
    }
    for subscription in world.all(SUBSCRIPTIONS) {
        subscription::reconcile(tick, subscription);
    }
    for csv in world.all(CSVS) {
        csv::reconcile(tick, csv);
    }
}

/// The CSV that owns this CRD, once it has succeeded.
pub(super) fn installed_owner_of<'a>(world: &'a World, crd: &str) -> Option<&'a Value> {
    let owns =
        |csv: &&Value| csv.items("spec.customresourcedefinitions.owned").iter().any(|owned| owned["name"] == crd);
    world.all(CSVS).filter(owns).find(|csv| csv.at("status.phase") == "Succeeded")
}

fn serve_catalog(tick: &mut Tick, source: &Value) {
    let is_added = source.has("spec.image") || source.has("spec.address");
    if is_added {
        tick.shared.assume(Assumed::PackageExists, describe("CatalogSource", source), "can be reached");
        if !tick.has_lasted(source, "connected", tick.options.pod_start) {
            return tick.set_status(
                MANAGER,
                SOURCES,
                source,
                json!({"connectionState": {"lastObservedState": "CONNECTING"}}),
            );
        }
    }
    let offered = || tick.options.catalog.iter().filter(|package| package.source == source.name());
    for package in offered() {
        tick.write(MANAGER, Verb::Apply, MANIFESTS, manifest(tick, source, package));
    }
    if offered().all(|package| tick.world.find(MANIFESTS, source.namespace(), &package.name).is_some()) {
        tick.set_status(MANAGER, SOURCES, source, json!({"connectionState": {"lastObservedState": "READY"}}));
    }
}

fn manifest(tick: &Tick, source: &Value, package: &Package) -> Value {
    let channels = package.channels.iter().filter_map(|channel| {
        let head = channel.csvs.last()?;
        let entries = channel.csvs.iter().rev().map(|csv| json!({"name": csv, "version": version_of(csv)}));
        Some(json!({"name": channel.name, "currentCSV": head, "currentCSVDesc": description(package, head), "entries": entries.collect::<Value>()}))
    });
    let mut metadata = tick.owned_by(SOURCES, source, source.namespace(), &package.name);
    metadata["labels"] = json!({"catalog": source.name(), "catalog-namespace": source.namespace()});
    json!({
        "metadata": metadata,
        "status": {
            "packageName": package.name,
            "catalogSource": source.name(),
            "catalogSourceNamespace": source.namespace(),
            "defaultChannel": package.channel("").map_or("", |channel| &channel.name),
            "channels": channels.collect::<Value>(),
        },
    })
}

/// What a PackageManifest and a CSV both say of one version.
fn description(package: &Package, csv: &str) -> Value {
    let modes = INSTALL_MODES.map(
        |mode| json!({"type": mode, "supported": package.install_modes.iter().any(|supported| supported == mode)}),
    );
    let owned: Value = package
        .owns
        .iter()
        .map(|owned| json!({"name": owned.name, "kind": owned.kind, "version": owned.version}))
        .collect();
    json!({"displayName": package.name, "version": version_of(csv), "installModes": modes, "customresourcedefinitions": {"owned": owned}})
}

fn version_of(csv: &str) -> &str {
    csv.split_once('.').map_or("0.0.0", |(_, version)| version.trim_start_matches('v'))
}

/// The empty name stands for all namespaces.
fn targets(group: &Value) -> Vec<&str> {
    let named: Vec<_> = group.texts("spec.targetNamespaces").collect();
    if named.is_empty() { vec![""] } else { named }
}

/// A Subscription sees the catalogs of its own namespace, and the global ones.
fn source_of<'a>(tick: &Tick<'a>, subscription: &Value) -> Option<&'a Value> {
    let namespace = subscription
        .text("spec.sourceNamespace")
        .filter(|namespace| *namespace == MARKETPLACE || subscription.namespace() == Some(namespace))?;
    tick.world.find(SOURCES, Some(namespace), subscription.text_or_empty("spec.source"))
}
