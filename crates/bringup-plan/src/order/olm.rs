//! A catalog and a group come before a Subscription, and that before the objects of its operator's kinds.

use std::collections::BTreeMap;

use bringup_model::{Apis, Json};

use super::{Order, wait};
use crate::graph::{Because, Milestone, Strength};
use crate::olm::{CATALOG_SOURCE, CLUSTER_CATALOG, CLUSTER_EXTENSION, OPERATOR_GROUP, SUBSCRIPTION, catalog_of};
use crate::providers;
use crate::{ItemId, KindSource, Reference};

pub(super) fn order(order: &mut Order) {
    let plan = order.plan;
    for (id, item) in plan.items.of_kind(&SUBSCRIPTION) {
        let named = Reference { target: catalog_of(&item.body), path: "spec.source".into(), is_optional: false };
        super::references::follow(order, id, &named);
        // It may depend on a package of any catalog that it can see.
        for (catalog, _) in plan.items.of_kind(&CATALOG_SOURCE).filter(|(_, it)| it.key != named.target) {
            let may_hold = wait(Because::Reference, "the catalog may hold dependencies of the operator's package");
            order.link_items(catalog, id, &may_hold.until(Milestone::Applied).with(Strength::Hint));
        }
        for (group, _) in plan.items.of_kind(&OPERATOR_GROUP).filter(|(_, it)| it.namespace() == item.namespace()) {
            order.link_items(
                group,
                id,
                &wait(Because::Reference, "OLM needs the OperatorGroup to install the operator"),
            );
        }
    }
    for (id, _) in plan.items.of_kind(&CLUSTER_EXTENSION) {
        for (catalog, _) in plan.items.of_kind(&CLUSTER_CATALOG) {
            let may_hold = wait(Because::Reference, "the catalog may hold the operator's package");
            order.link_items(catalog, id, &may_hold.with(Strength::Firm));
        }
    }
    if plan.items.of_kind(&SUBSCRIPTION).next().is_some() {
        before_resources(order);
    }
}

/// OLM registers an operator's webhooks, and upgrades its CRDs, only as it installs the CSV.
fn before_resources(order: &mut Order) {
    let plan = order.plan;
    let installs = wait(Because::Operator, "a custom resource needs its operator to be installed").with(Strength::Firm);
    let mut by_kind: BTreeMap<_, Vec<ItemId>> = BTreeMap::new();
    for (id, item) in plan.items.active().filter(|(_, item)| !Apis::is_builtin(&item.key.kind)) {
        let kind = &item.key.kind;
        let operators =
            by_kind.entry(kind).or_insert_with(|| match providers::kind_source(plan, kind, item.version()) {
                KindSource::RunTime { registrars, .. } => registrars,
                _ => providers::controllers_of(plan, kind),
            });
        for subscription in operators.iter().filter(|it| plan.items[**it].is(&SUBSCRIPTION)) {
            order.link_items(*subscription, id, &installs);
        }
    }
}
