//! Operators that the Operator Lifecycle Manager (OLM) installs.
//!
//! OLM goes from a CatalogSource, by way of an OperatorGroup, a Subscription and an InstallPlan, to a
//! ClusterServiceVersion (CSV), which runs the operator. The operator's kinds may be served before that or long after.

mod approval;
pub(crate) mod catalog;
pub(crate) mod group;
pub(crate) mod provided;
pub mod rules;
#[cfg(test)]
mod tests;
mod wanted;

use bringup_model::{GroupKind, Json, ObjectKey};
use serde_json::Value;

pub use crate::store::PACKAGE_MANIFEST;
pub use approval::{Approval, approval, held_upgrade, plan_of};
pub use catalog::{Description, Package, is_connected, versions};
pub use group::{ALL_NAMESPACES, Group, OWN_NAMESPACE, group_in_mode, regrouped};
pub use provided::{Arrival, arrival, unserved_crds};
pub use wanted::{csvs_in, related, wanted, wanted_in_doubt};

const GROUP: &str = "operators.coreos.com";

pub static CATALOG_SOURCE: GroupKind = GroupKind::known(GROUP, "CatalogSource");
pub static CSV: GroupKind = GroupKind::known(GROUP, "ClusterServiceVersion");
pub static INSTALL_PLAN: GroupKind = GroupKind::known(GROUP, "InstallPlan");
pub static OPERATOR_GROUP: GroupKind = GroupKind::known(GROUP, "OperatorGroup");
pub static SUBSCRIPTION: GroupKind = GroupKind::known(GROUP, "Subscription");
/// OLM v1's counterparts of a Subscription and of a CatalogSource.
pub static CLUSTER_EXTENSION: GroupKind = GroupKind::known("olm.operatorframework.io", "ClusterExtension");
pub static CLUSTER_CATALOG: GroupKind = GroupKind::known("olm.operatorframework.io", "ClusterCatalog");

/// Whether it is one of the kinds that users write, all of which are namespaced.
pub(crate) fn is_namespaced(kind: &GroupKind) -> bool {
    [&CATALOG_SOURCE, &OPERATOR_GROUP, &SUBSCRIPTION].contains(&kind)
}

/// The CatalogSource that a Subscription names.
pub fn catalog_of(subscription: &Value) -> ObjectKey {
    let namespace = subscription.text("spec.sourceNamespace").or(subscription.namespace());
    CATALOG_SOURCE.named(namespace, subscription.text_or_empty("spec.source"))
}
