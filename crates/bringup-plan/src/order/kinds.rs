//! A kind is served before it is used.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{GroupKind, Json, kinds};
use serde_json::Value;

use super::{Order, wait};
use crate::graph::{Action, Because, Strength};
use crate::providers;
use crate::{ItemId, KindSource, rule_allows};

pub(super) fn order(order: &mut Order) {
    let plan = order.plan;
    let mut users: BTreeMap<(&GroupKind, &str), Vec<ItemId>> = BTreeMap::new();
    for (id, item) in plan.items.active() {
        users.entry((&item.key.kind, item.version())).or_default().push(id);
    }
    for ((kind, version), users) in users {
        let (from, reason) = match providers::kind_source(plan, kind, version) {
            KindSource::Crd(crd) => {
                (order.item_steps[crd.0][0], "a custom resource needs the CRD that defines its kind")
            }
            KindSource::ApiService(service) => {
                (order.item_steps[service.0][0], "an object needs the APIService that serves its kind")
            }
            KindSource::RunTime { component, registrars } => {
                let action = Action::AwaitKind { kind: kind.clone(), version: version.to_owned() };
                let step = order.add_step(action, component);
                let registers = wait(Because::Operator, "the operator registers the kind at run time");
                let registers = registers.for_readiness().with(Strength::Firm);
                for registrar in registrars {
                    order.link(order.item_steps[registrar.0][0], step, &registers);
                }
                (step, "the object's kind is registered only at run time")
            }
            KindSource::Cluster | KindSource::Unknown => continue,
        };
        for user in users {
            order.link_to_item(from, user, &wait(Because::Kind, reason));
        }
    }
    before_controllers(order);
}

/// A controller that starts without a kind that it watches crashes, or skips that integration until it restarts.
/// Only its rights show which kinds those are.
fn before_controllers(order: &mut Order) {
    let plan = order.plan;
    let mut by_group: BTreeMap<&str, Vec<ItemId>> = BTreeMap::new();
    for (id, crd) in plan.items.of_kind(&kinds::CRD) {
        by_group.entry(crd.text_or_empty("spec.group")).or_default().push(id);
    }
    for (id, workload, _) in plan.items.workloads() {
        let rules = plan.grants.rules(&plan.items, id);
        let named: BTreeSet<&str> = rules.iter().flat_map(|rule| rule.texts("apiGroups")).collect();
        let is_usable = |rule: &Value, crd: &Value| {
            let (group, plural) = (crd.text_or_empty("spec.group"), crd.text_or_empty("spec.names.plural"));
            ["get", "list", "create"].iter().any(|verb| rule_allows(rule, verb, group, plural))
        };
        let usable = named.iter().filter_map(|group| by_group.get(group)).flatten();
        for crd in usable.filter(|crd| rules.iter().any(|rule| is_usable(rule, &plan.items[**crd].body))) {
            order.link_items(
                *crd,
                id,
                &wait(Because::Kind, "the workload's RBAC role refers to the kind that the CRD defines")
                    .with(Strength::Hint),
            );
        }
        // Where its rights say nothing exact, it may need any CRD that it is shipped with.
        let is_vague =
            rules.is_empty() || named.contains("*") || named.contains(&*kinds::CRD.group) && workload.hook().is_some();
        let beside = by_group.values().flatten().filter(|crd| plan.items[**crd].components.contains(&workload.owner()));
        for crd in beside.filter(|_| is_vague) {
            order.link_items(
                *crd,
                id,
                &wait(Because::Kind, "the workload may use a CRD of its own component").with(Strength::Hint),
            );
        }
    }
}
