//! Which Subscription brings a kind about, and whether that kind can still come.

use std::collections::BTreeSet;
use std::time::Duration;

use bringup_model::{ApiResource, Apis, GroupKind, Json, ObjectKey, kinds, quoted_list};
use serde_json::Value;

use super::catalog::Description;
use super::{GROUP, SUBSCRIPTION};
use crate::olm::catalog;
use crate::{Item, ItemId, PlanData, Store};

/// How long an installed operator gets to register a kind that its CSV doesn't list.
const UNLISTED_KIND: Duration = Duration::from_mins(3);
/// How long a CRD that is there gets to be upgraded to a version that it lacks.
const MISSING_VERSION: Duration = Duration::from_secs(5);

/// Whether the item is a Subscription whose package lists the kind.
pub(crate) fn offers_kind(plan: &PlanData, item: &Item, kind: &GroupKind) -> bool {
    item.is(&SUBSCRIPTION) && catalog::description(plan, item).is_some_and(|it| it.has_kind(kind))
}

/// Whether its package lists other kinds of the group and not this one, which then is no kind of that operator's.
pub(crate) fn rules_kind_out(plan: &PlanData, item: &Item, kind: &GroupKind) -> bool {
    let lists_group = |it: Description| it.kinds().any(|(own, _)| own.group == kind.group);
    item.is(&SUBSCRIPTION) && catalog::description(plan, item).is_some_and(|it| lists_group(it) && !it.has_kind(kind))
}

/// The Subscriptions whose packages can't be read, and which so might bring a kind that nothing else explains.
pub(crate) fn possible_sources(plan: &PlanData, kind: &GroupKind) -> Vec<ItemId> {
    let could_be_new = kind.group.contains('.') && kind.group != GROUP && plan.apis.preferred(kind).is_none();
    let subscriptions = plan.items.of_kind(&SUBSCRIPTION).filter(|_| could_be_new);
    subscriptions.filter(|(_, item)| catalog::description(plan, item).is_none()).map(|(id, _)| id).collect()
}

/// The CRDs of a live Subscription's CSV that weren't served when the run began, and aren't known to be by now.
pub fn unserved_crds(subscription: &Value, before: &Apis, store: &Store) -> Vec<ObjectKey> {
    let listed = Description::installed(store, subscription).into_iter().flat_map(Description::kinds);
    let new = listed.filter(|(kind, _)| before.preferred(kind).is_none()).filter_map(|(_, crd)| crd);
    let keys: BTreeSet<ObjectKey> = new.map(|name| kinds::CRD.named(None, name)).collect();
    keys.into_iter().filter(|key| store.get(key).is_none_or(|crd| !crd.holds("Established"))).collect()
}

/// The prospects of a kind that isn't served, though the operators that should bring it are installed.
#[derive(Debug)]
pub struct Arrival {
    pub reason: String,
    /// The CRD to watch, if a CSV names it.
    pub crd: Option<ObjectKey>,
    /// How long it is worth waiting, if that is less than the step's timeout.
    pub patience: Option<Duration>,
}

/// `None` until the CSV of each of these Subscriptions is known.
pub fn arrival(kind: &GroupKind, version: &str, subscriptions: &[&Item], store: &Store) -> Option<Arrival> {
    let installed = |item: &&Item| {
        let live = store.get(&item.key)?;
        Some((live.text("status.installedCSV")?, Description::installed(store, live)?))
    };
    let csvs: Vec<_> = subscriptions.iter().map(installed).collect::<Option<_>>()?;
    let listed = csvs.iter().find_map(|(name, csv)| Some((name, csv.kinds().find(|(own, _)| own == kind)?.1)));
    let Some((csv, crd)) = listed else {
        let names = quoted_list(csvs.iter().map(|(name, _)| name));
        let reason = format!("it isn't served, and isn't among the kinds of {names}");
        return Some(Arrival { reason, crd: None, patience: Some(UNLISTED_KIND) });
    };
    let crd = crd.map(|name| kinds::CRD.named(None, name));
    let served = crd.as_ref().and_then(|key| store.get(key)).map(ApiResource::of_crd).unwrap_or_default();
    Some(if served.is_empty() || served.iter().any(|resource| resource.version == version) {
        Arrival { reason: format!("`{csv}` has succeeded, but doesn't serve this kind yet"), crd, patience: None }
    } else {
        let versions = quoted_list(served.iter().map(|resource| &resource.version));
        Arrival { reason: format!("`{csv}` serves it only as {versions}"), crd, patience: Some(MISSING_VERSION) }
    })
}
