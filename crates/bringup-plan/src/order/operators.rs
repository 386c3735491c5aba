//! A custom resource may be written before its operator runs, but becomes ready only afterwards.

use std::collections::BTreeMap;

use super::{Order, wait};
use crate::graph::{Because, Strength};
use crate::providers;
use crate::status::is_ready_when_stored;

pub(super) fn order(order: &mut Order) {
    let plan = order.plan;
    let acts = wait(Because::Operator, "a custom resource needs its operator to be running")
        .for_readiness()
        .with(Strength::Firm);
    let mut controllers = BTreeMap::new();
    for (id, item) in plan.items.active().filter(|(_, item)| item.hook().is_none()) {
        let kind = &item.key.kind;
        if !is_ready_when_stored(&item.body, &plan.knowledge, plan.crd(kind)) {
            for controller in controllers.entry(kind).or_insert_with(|| providers::controllers_of(plan, kind)).clone() {
                order.link_items(controller, id, &acts);
            }
        }
        let earlier = plan.knowledge.kind(kind).into_iter().flat_map(|facts| &facts.after);
        for (other, _) in
            earlier.filter(|link| link.applies(&item.body)).flat_map(|link| plan.items.of_kind(&link.kind))
        {
            order.link_items(
                other,
                id,
                &wait(Because::Operator, "one operator's pods depend on those of the other").with(Strength::Firm),
            );
        }
    }
}
