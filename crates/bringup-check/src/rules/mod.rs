//! The findings of `check`, one file for each.

mod annotation_too_long;
mod applied_too_early;
mod being_deleted;
mod changing_selector;
pub(super) mod crd_loses_data;
mod crd_not_upgraded;
mod dead_webhook;
mod denied_by_policy;
mod failed_hook_left_behind;
mod host_port_clash;
pub(super) mod immutable_field;
mod installed_twice;
mod invalid_name;
mod invalid_snapshot;
mod invalid_value;
mod limit_range_violation;
mod misses_gpu_nodes;
mod missing_backend;
mod missing_namespace;
mod missing_reference;
pub(super) mod missing_rights;
mod not_checked;
mod object_in_two_releases;
mod object_too_large;
mod pod_security_violation;
mod quota_exceeded;
mod quota_needs_requests;
mod refused_by_server;
mod release_has_removed_api;
mod release_too_large;
mod risky_setting;
pub(super) mod rollout_deadlock;
mod unavailable_api;
mod unbound_claim;
mod unknown_field;
mod unknown_kind;
mod unmet_requirement;
mod unschedulable_pod;
mod unserved_api;
mod wrong_namespace;
mod wrong_type;

use bringup_model::{Finding, Rule};
use bringup_plan::Query;

use super::outlook::Outlook;
use super::report::Report;
use super::{Deployer, Purpose, verdicts};

pub use annotation_too_long::ANNOTATION_TOO_LONG;
pub use applied_too_early::APPLIED_TOO_EARLY;
pub use being_deleted::BEING_DELETED;
pub use bringup_plan::rules::IMMUTABLE_FIELD;
pub use changing_selector::CHANGING_SELECTOR;
pub use crd_loses_data::CRD_LOSES_DATA;
pub use crd_not_upgraded::CRD_NOT_UPGRADED;
pub use dead_webhook::DEAD_WEBHOOK;
pub use denied_by_policy::DENIED_BY_POLICY;
pub use failed_hook_left_behind::FAILED_HOOK_LEFT_BEHIND;
pub use host_port_clash::HOST_PORT_CLASH;
pub use installed_twice::INSTALLED_TWICE;
pub use invalid_name::INVALID_NAME;
pub use invalid_snapshot::INVALID_SNAPSHOT;
pub use invalid_value::INVALID_VALUE;
pub use limit_range_violation::LIMIT_RANGE_VIOLATION;
pub use misses_gpu_nodes::MISSES_GPU_NODES;
pub use missing_backend::MISSING_BACKEND;
pub use missing_namespace::MISSING_NAMESPACE;
pub use missing_reference::MISSING_REFERENCE;
pub use missing_rights::MISSING_RIGHTS;
pub use not_checked::NOT_CHECKED;
pub use object_in_two_releases::OBJECT_IN_TWO_RELEASES;
pub use object_too_large::OBJECT_TOO_LARGE;
pub use pod_security_violation::POD_SECURITY_VIOLATION;
pub use quota_exceeded::QUOTA_EXCEEDED;
pub use quota_needs_requests::QUOTA_NEEDS_REQUESTS;
pub use refused_by_server::REFUSED_BY_SERVER;
pub use release_has_removed_api::RELEASE_HAS_REMOVED_API;
pub use release_too_large::RELEASE_TOO_LARGE;
pub use risky_setting::RISKY_SETTING;
pub use rollout_deadlock::ROLLOUT_DEADLOCK;
pub use unavailable_api::UNAVAILABLE_API;
pub use unbound_claim::UNBOUND_CLAIM;
pub use unknown_field::UNKNOWN_FIELD;
pub use unknown_kind::UNKNOWN_KIND;
pub use unmet_requirement::UNMET_REQUIREMENT;
pub use unschedulable_pod::UNSCHEDULABLE_POD;
pub use unserved_api::UNSERVED_API;
pub use wrong_namespace::WRONG_NAMESPACE;
pub use wrong_type::WRONG_TYPE;

pub static ALL: &[&Rule] = &[
    &ANNOTATION_TOO_LONG,
    &APPLIED_TOO_EARLY,
    &BEING_DELETED,
    &CHANGING_SELECTOR,
    &CRD_LOSES_DATA,
    &CRD_NOT_UPGRADED,
    &DEAD_WEBHOOK,
    &DENIED_BY_POLICY,
    &FAILED_HOOK_LEFT_BEHIND,
    &HOST_PORT_CLASH,
    &INSTALLED_TWICE,
    &INVALID_NAME,
    &INVALID_SNAPSHOT,
    &INVALID_VALUE,
    &LIMIT_RANGE_VIOLATION,
    &MISSES_GPU_NODES,
    &MISSING_BACKEND,
    &MISSING_NAMESPACE,
    &MISSING_REFERENCE,
    &MISSING_RIGHTS,
    &NOT_CHECKED,
    &OBJECT_IN_TWO_RELEASES,
    &OBJECT_TOO_LARGE,
    &POD_SECURITY_VIOLATION,
    &QUOTA_EXCEEDED,
    &QUOTA_NEEDS_REQUESTS,
    &REFUSED_BY_SERVER,
    &RELEASE_HAS_REMOVED_API,
    &RELEASE_TOO_LARGE,
    &RISKY_SETTING,
    &ROLLOUT_DEADLOCK,
    &UNAVAILABLE_API,
    &UNBOUND_CLAIM,
    &UNKNOWN_FIELD,
    &UNKNOWN_KIND,
    &UNMET_REQUIREMENT,
    &UNSCHEDULABLE_POD,
    &UNSERVED_API,
    &WRONG_NAMESPACE,
    &WRONG_TYPE,
];

pub(super) fn wanted(outlook: &Outlook) -> Vec<Query> {
    let all = [
        being_deleted::wanted,
        crd_loses_data::wanted,
        dead_webhook::wanted,
        denied_by_policy::wanted,
        installed_twice::wanted,
        missing_backend::wanted,
        missing_reference::wanted,
        risky_setting::wanted,
        unavailable_api::wanted,
        unbound_claim::wanted,
        unschedulable_pod::wanted,
    ];
    all.iter().flat_map(|wanted| wanted(outlook)).collect()
}

/// In the order in which an install would meet the faults. A later rule can ask what an earlier one found.
pub(super) fn run(outlook: &Outlook, purpose: Purpose) -> Vec<Finding> {
    let mut report = Report::new(&outlook.plan.items);
    missing_rights::check(outlook, &mut report, purpose);
    let all = [
        unmet_requirement::check,
        being_deleted::check,
        unknown_kind::check,
        unavailable_api::check,
        missing_namespace::check,
        verdicts::check,
        changing_selector::check,
        dead_webhook::check,
        denied_by_policy::check,
        missing_reference::check,
        missing_backend::check,
        wrong_namespace::check,
        pod_security_violation::check,
        limit_range_violation::check,
        quota_needs_requests::check,
        quota_exceeded::check,
        refused_by_server::check,
        unbound_claim::check,
        unschedulable_pod::check,
        misses_gpu_nodes::check,
        installed_twice::check,
        risky_setting::check,
    ];
    all.iter().for_each(|check| check(outlook, &mut report));
    crd_loses_data::check(outlook, &mut report, purpose);
    if let Purpose::For(deployer) = purpose {
        annotation_too_long::check(outlook, &mut report, deployer);
        applied_too_early::check(outlook, &mut report, deployer);
    }
    if purpose == Purpose::For(Deployer::Helm) {
        let of_helm = [
            crd_not_upgraded::check,
            object_in_two_releases::check,
            release_has_removed_api::check,
            failed_hook_left_behind::check,
        ];
        of_helm.iter().for_each(|check| check(outlook, &mut report));
    }
    if !matches!(purpose, Purpose::For(Deployer::Kubectl | Deployer::ArgoCd)) {
        release_too_large::check(outlook, &mut report, purpose == Purpose::For(Deployer::Helm));
    }
    not_checked::check(outlook, &mut report);
    report.finish()
}
