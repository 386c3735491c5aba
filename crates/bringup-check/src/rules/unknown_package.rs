use std::cmp::Reverse;
use std::collections::BTreeSet;

use bringup_model::{Finding, Json, quoted_list};

use crate::subscriptions::choose;
use bringup_plan::olm::Package;
use bringup_plan::olm::{PACKAGE_MANIFEST, catalog_of};
use bringup_plan::{Item, Plan};

bringup_model::rule! {
    /// A Subscription names a package that its catalog doesn't have.
    ///
    /// ## Why it matters
    /// OLM can then resolve no Subscription of that namespace. A package's name often differs from its product's:
    /// NVIDIA's GPU operator is `gpu-operator-certified`, in the catalog `certified-operators`.
    ///
    /// ## What to do
    /// Correct the package, or name the catalog that has it. `kubectl get packagemanifests` lists them all.
    pub UNKNOWN_PACKAGE = "unknown-package"
}

pub(crate) fn find(plan: &Plan, item: &Item) -> Option<Finding> {
    let (store, catalog, name) = (&plan.facts.store, catalog_of(&item.body), item.text_or_empty("spec.name"));
    let offered: BTreeSet<&str> = Package::all(store).filter(|it| it.catalog() == catalog).map(Package::name).collect();
    // The package server lists nothing of a catalog that it hasn't reached yet.
    if offered.is_empty() && offered_elsewhere(plan, item).is_none() || !store.covers(&PACKAGE_MANIFEST, None) {
        return None;
    }
    let message = format!("the catalog `{}` has no package `{name}`", catalog.name);
    let finding = if offered.is_empty() { UNKNOWN_PACKAGE.warning(message) } else { UNKNOWN_PACKAGE.error(message) };
    if let Some(elsewhere) = offered_elsewhere(plan, item) {
        return Some(finding.at(item, "spec.source", "").help(elsewhere));
    }
    let mut offered: Vec<&str> = offered.into_iter().collect();
    let shared = |other: &str| name.split('-').filter(|word| *word != "operator" && other.contains(word)).count();
    offered.sort_by_key(|other| Reverse(shared(other)));
    Some(choose(finding.at(item, "spec.name", ""), name, "it has", offered.iter().copied()))
}

pub(crate) fn offered_elsewhere(plan: &Plan, item: &Item) -> Option<String> {
    let name = item.text_or_empty("spec.name");
    let same = Package::all(&plan.facts.store).filter(|package| package.name() == name);
    let catalogs: BTreeSet<String> = same.map(|package| package.catalog().name.clone()).collect();
    (!catalogs.is_empty()).then(|| format!("`{name}` is in {}", quoted_list(catalogs)))
}
