//! What the cluster's catalogs offer.

use std::collections::BTreeSet;

use bringup_model::{GroupKind, Json, ObjectKey};
use serde_json::Value;

use super::{CATALOG_SOURCE, CSV, PACKAGE_MANIFEST, SUBSCRIPTION, catalog_of};
use crate::{Item, PlanData, Store};

/// A PackageManifest.
#[derive(Clone, Copy)]
pub struct Package<'a>(pub &'a Value);

impl<'a> Package<'a> {
    pub fn all(store: &'a Store) -> impl Iterator<Item = Self> {
        store.list(&PACKAGE_MANIFEST, None).map(Self)
    }

    pub fn of(store: &'a Store, subscription: &Value) -> Option<Self> {
        let catalog = catalog_of(subscription);
        Self::all(store).find(|it| it.name() == subscription.text_or_empty("spec.name") && it.catalog() == catalog)
    }

    pub fn name(self) -> &'a str {
        self.0.name()
    }

    pub fn catalog(self) -> ObjectKey {
        CATALOG_SOURCE.named(self.0.text("status.catalogSourceNamespace"), self.0.text_or_empty("status.catalogSource"))
    }

    pub fn default_channel(self) -> &'a str {
        self.0.text_or_empty("status.defaultChannel")
    }

    pub fn channels(self) -> &'a [Value] {
        self.0.items("status.channels")
    }

    /// The one that the Subscription names, or else the default.
    pub fn channel(self, subscription: &Value) -> Option<&'a Value> {
        let name = subscription.text("spec.channel").unwrap_or(self.default_channel());
        self.channels().iter().find(|channel| channel["name"] == name)
    }
}

/// The CSVs of a channel, the newest first. An older package server lists only the newest.
pub fn versions(channel: &Value) -> impl Iterator<Item = &str> + Clone {
    let head = channel.text("currentCSV");
    let entries = channel.items("entries").iter().filter_map(|entry| entry.text("name"));
    head.into_iter().chain(entries.filter(move |name| Some(*name) != head))
}

pub fn is_connected(catalog: &Value) -> bool {
    catalog.at("status.connectionState.lastObservedState") == "READY"
}

/// What is said of one version of an operator: a CSV's spec, or a channel's summary of that.
#[derive(Clone, Copy)]
pub struct Description<'a>(pub &'a Value);

impl<'a> Description<'a> {
    /// Of the CSV that a live Subscription has installed.
    pub fn installed(store: &'a Store, subscription: &Value) -> Option<Self> {
        let key = CSV.named(subscription.namespace(), subscription.text("status.installedCSV")?);
        Some(Self(&store.get(&key)?["spec"]))
    }

    /// `None` if it doesn't say.
    pub fn modes(self) -> Option<BTreeSet<&'a str>> {
        let listed = Some(self.0.items("installModes")).filter(|modes| !modes.is_empty())?;
        Some(listed.iter().filter(|mode| mode.is_true("supported")).filter_map(|mode| mode.text("type")).collect())
    }

    /// Its own kinds and those that it requires, which OLM installs with it. Each has its CRD's name, if it has a CRD.
    pub fn kinds(self) -> impl Iterator<Item = (GroupKind, Option<&'a str>)> {
        let listed = move |section: &'static str| {
            ["owned", "required"].into_iter().flat_map(move |list| self.0[section].items(list))
        };
        let by_crd = listed("customresourcedefinitions").filter_map(|entry| {
            let name = entry.text("name")?;
            Some((GroupKind::new(name.split_once('.')?.1, entry.text("kind")?), Some(name)))
        });
        let aggregated = listed("apiservicedefinitions")
            .filter_map(|entry| Some((GroupKind::new(entry.text("group")?, entry.text("kind")?), None)));
        by_crd.chain(aggregated)
    }

    pub fn has_kind(self, kind: &GroupKind) -> bool {
        self.kinds().any(|(own, _)| own == *kind)
    }
}

/// Whether this run creates or changes the Subscription's catalog, so that what it offers now proves nothing.
pub(crate) fn writes_catalog_of(plan: &PlanData, subscription: &Item) -> bool {
    plan.items.with_key(&catalog_of(&subscription.body)).any(|(_, catalog)| catalog.is_written())
}

/// What the Subscription will install, as far as its catalog or its installed CSV tells.
pub(crate) fn description<'a>(plan: &'a PlanData, subscription: &Item) -> Option<Description<'a>> {
    let store = &plan.facts.store;
    let offered = Package::of(store, &subscription.body).and_then(|package| {
        let named = package.channel(&subscription.body);
        Some(Description(&named.or(package.channel(&Value::Null))?["currentCSVDesc"]))
    });
    offered
        .or_else(|| Description::installed(store, plan.live(subscription)?))
        .filter(|_| subscription.is(&SUBSCRIPTION) && !writes_catalog_of(plan, subscription))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Only the real package server can list two objects of one name, so no cluster test has this.
    #[test]
    fn packages_of_one_name_in_two_catalogs_stay_apart() {
        let mut store = Store::default();
        for (catalog, channel) in [("certified", "stable"), ("community", "alpha")] {
            store.insert(json!({
                "apiVersion": "packages.operators.coreos.com/v1",
                "kind": "PackageManifest",
                "metadata": {"name": "plain", "namespace": "olm"},
                "status": {"catalogSource": catalog, "catalogSourceNamespace": "olm", "defaultChannel": channel},
            }));
        }
        let channel_in = |source| {
            let subscription = json!({"spec": {"name": "plain", "source": source, "sourceNamespace": "olm"}});
            Package::of(&store, &subscription).map(Package::default_channel)
        };
        assert_eq!(["certified", "community", "other"].map(channel_in), [Some("stable"), Some("alpha"), None]);
    }
}
