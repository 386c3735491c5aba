//! What admission consults comes before what it admits.

use std::collections::BTreeMap;

use bringup_model::{Json, kinds};

use super::{Order, wait};
use crate::ItemId;
use crate::graph::{Because, Strength};
use crate::providers;

pub(super) fn order(order: &mut Order) {
    let plan = order.plan;
    let mut policies: BTreeMap<Option<&str>, Vec<ItemId>> = BTreeMap::new();
    for (id, policy) in plan.items.of_kind(&kinds::RESOURCE_QUOTA).chain(plan.items.of_kind(&kinds::LIMIT_RANGE)) {
        policies.entry(policy.namespace()).or_default().push(id);
    }
    let admits = wait(
        Because::Admission,
        "a quota or limit range must be in place before the pods and claims that it applies to",
    );
    for (id, item) in plan.items.active() {
        let own = item.namespace().filter(|_| item.template().is_some() || item.is(&kinds::CLAIM)).map(str::to_owned);
        for namespace in own.into_iter().chain(providers::operand_namespaces(plan, item)) {
            for policy in policies.get(&Some(&namespace)).into_iter().flatten() {
                // A chart's own quota might refuse a hook that Helm runs before it. But a priority class may need it.
                let is_optional = item.hook().is_some()
                    && plan.items[*policy].is(&kinds::RESOURCE_QUOTA)
                    && item.template().is_none_or(|it| !it.spec.has("priorityClassName"));
                order.link_items(
                    *policy,
                    id,
                    &admits.clone().with(if is_optional { Strength::Hint } else { Strength::Firm }),
                );
            }
        }
    }

    let stalls =
        wait(Because::Admission, "the API server's admission stalls namespaced writes until the CRD is served");
    for crd in plan.missing_admission_crds() {
        for (id, _) in plan.items.active().filter(|(_, item)| item.namespace().is_some()) {
            order.link_items(crd, id, &stalls);
        }
    }
}

/// Nothing may hold admission's own CRDs back, not a hook, a run level or `needs`: even the lock waits for them.
pub(super) fn free_crds(order: &mut Order) {
    let crds = order.plan.missing_admission_crds();
    let steps = &order.graph.steps;
    order.graph.edges.retain(|edge| steps[edge.to.0].item().is_none_or(|item| !crds.contains(&item)));
}
