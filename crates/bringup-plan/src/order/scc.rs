//! A security context constraint, and the grant of it, come before the pods that may use it.

use super::{Order, wait};
use crate::graph::{Because, Strength};
use crate::scc;
use crate::scc::SCC;

pub(super) fn order(order: &mut Order) {
    let plan = order.plan;
    if plan.apis.preferred(&SCC).is_none() && plan.items.of_kind(&SCC).next().is_none() {
        return;
    }
    let admits = wait(Because::Admission, "the pods may need the SCC to be admitted").with(Strength::Firm);
    let grants = wait(Because::Rights, "the pods need permission to use an SCC").with(Strength::Firm);
    for (id, item, template) in plan.items.workloads() {
        for grant in scc::scc_grants(plan, item, template) {
            for (scc, _) in plan.items.of_kind(&SCC).filter(|(_, scc)| grant.scc == "*" || scc.key.name == grant.scc) {
                order.link_items(scc, id, &admits);
            }
            if let Some(binding) = grant.binding.filter(|binding| plan.items[*binding].hook().is_none()) {
                order.link_items(binding, id, &grants);
            }
        }
    }
}
