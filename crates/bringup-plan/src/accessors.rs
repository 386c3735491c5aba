//! What other crates ask of a plan. Each answer is worked out, and described, in the module of its subject.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{GroupKind, ObjectKey, Refusal};
use serde_json::Value;

use crate::change::{self, Assessment, Effects};
use crate::diff::FieldChange;
use crate::images::{ImageChange, ImageUse};
use crate::inventory::Inventory;
use crate::olm::{Description, Group};
use crate::order;
use crate::scc::Grant;
use crate::{Disruption, Item, ItemId, KindSource, NodeSupply, PlanData, PodTemplate, Provider, Reference, StepId};
use crate::{diff, disruption, images, ledger, olm, providers, release, scc};

impl PlanData {
    pub fn admission_may_lag(&self, step: StepId, refusal: Refusal) -> bool {
        order::corrections::admission_may_lag(self, step, refusal)
    }

    /// Without dry runs, so that what is in doubt is written.
    pub fn assess(&self, item: &Item, live: Option<&Value>) -> Assessment {
        change::assess(self, item, live, Effects::UNKNOWN).unwrap_or_default()
    }

    pub fn changed_fields(&self, item: &Item) -> Vec<FieldChange> {
        diff::changed_fields(self, item)
    }

    pub fn disruptions(&self) -> Vec<Disruption> {
        disruption::disruptions(self)
    }

    pub fn images(&self) -> BTreeMap<String, Vec<ImageUse<'_>>> {
        images::images(self)
    }

    pub fn mentioned_images(&self) -> BTreeMap<String, ImageUse<'_>> {
        images::mentioned(self)
    }

    pub fn image_changes(&self) -> BTreeSet<ImageChange> {
        images::changes(self)
    }

    pub fn inventory_during(&self) -> Inventory {
        ledger::inventory_during(self)
    }

    pub fn narrow(&self, inventory: &mut Inventory) {
        ledger::narrow(self, inventory);
    }

    pub fn writes_catalog_of(&self, subscription: &Item) -> bool {
        olm::catalog::writes_catalog_of(self, subscription)
    }

    pub fn description(&self, subscription: &Item) -> Option<Description<'_>> {
        olm::catalog::description(self, subscription)
    }

    pub fn operator_groups(&self, namespace: &str) -> Vec<Group<'_>> {
        olm::group::operator_groups(self, namespace)
    }

    pub fn possible_sources(&self, kind: &GroupKind) -> Vec<ItemId> {
        olm::provided::possible_sources(self, kind)
    }

    pub fn kind_source(&self, kind: &GroupKind, version: &str) -> KindSource {
        providers::kind_source(self, kind, version)
    }

    pub fn known_kind_source(&self, kind: &GroupKind, version: &str) -> Option<KindSource> {
        providers::known_kind_source(self, kind, version)
    }

    pub fn provider(&self, reference: &Reference, user: ItemId) -> Option<Provider> {
        providers::provider(self, reference, user)
    }

    pub fn workers_of(&self, component: usize) -> Vec<ItemId> {
        providers::workers_of(self, component)
    }

    pub fn backends_of(&self, service: &ObjectKey) -> Vec<ItemId> {
        providers::backends_of(self, service)
    }

    pub fn controllers_of(&self, kind: &GroupKind) -> Vec<ItemId> {
        providers::controllers_of(self, kind)
    }

    pub fn operand_namespaces(&self, item: &Item) -> BTreeSet<String> {
        providers::operand_namespaces(self, item)
    }

    pub fn node_supplies(&self) -> Vec<NodeSupply<'_>> {
        providers::node_supplies(self)
    }

    pub fn release_secret(&self, component: usize, has_succeeded: bool, now: &str) -> Option<Value> {
        release::release_secret(self, component, has_succeeded, now)
    }

    pub fn release_record(&self, component: usize, has_succeeded: bool, now: &str) -> Option<Value> {
        release::release_record(self, component, has_succeeded, now)
    }

    pub fn shipped_and_live<'a>(
        &'a self,
        kind: &GroupKind,
    ) -> impl Iterator<Item = (Option<ItemId>, &'a Value)> + use<'a> {
        scc::shipped_and_live(self, kind)
    }

    pub fn scc_grants(&self, workload: &Item, template: PodTemplate) -> Vec<Grant<'_>> {
        scc::scc_grants(self, workload, template)
    }
}
