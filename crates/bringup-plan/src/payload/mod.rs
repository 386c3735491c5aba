//! OpenShift release payloads, and the orders in which the cluster-version operator (CVO) applies them.

mod cluster_operator;
mod names;

use bringup_model::{Json, Role, kinds};

pub use cluster_operator::{CLUSTER_OPERATOR, undone};
pub use names::{FileName, Place, places};

use crate::{Change, Item, PlanData};

/// Whether the component is a payload that the cluster has already. A first install that broke off is still a first
/// install, whose ClusterOperators would wait at a barrier for what later levels bring.
pub fn is_upgrade(plan: &PlanData, component: usize) -> bool {
    let own = || plan.items.iter().map(|(_, item)| item).filter(|item| item.components.contains(&component));
    let is_present = |item: &Item| {
        item.role != Role::Awaited && !item.is(&kinds::NAMESPACE) && !item.is_foreign && plan.live(item).is_some()
    };
    let mut reporting =
        own().filter(|item| item.role == Role::Awaited).filter_map(|item| Some((item, plan.live(item)?)));
    let has_other_version = reporting.clone().any(|(item, live)| {
        !live.items("status.versions").is_empty() && !cluster_operator::undone(live, &item.body).is_empty()
    });
    let is_complete = own().filter(|item| item.role == Role::Awaited).count() == reporting.clone().count()
        && reporting.all(|(_, live)| live.holds("Available"));
    let is_only_crds = own().filter(|item| is_present(item)).all(|it| it.is(&kinds::CRD) && it.change == Change::None);
    plan.stack.components[component].is_payload && (has_other_version || is_complete && !is_only_crds)
}
