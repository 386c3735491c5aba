//! The findings of `check`, one file for each.

mod annotation_too_long;
mod applied_too_early;
mod being_deleted;
mod changing_selector;
pub(super) mod crd_loses_data;
mod crd_not_upgraded;
mod dead_webhook;
pub(super) mod denied_by_policy;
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
mod object_too_large;
mod pod_security_violation;
mod quota_exceeded;
mod quota_needs_requests;
mod refused_by_server;
mod release_too_large;
mod risky_setting;
mod rollout_deadlock;
mod unavailable_api;
mod unbound_claim;
mod unknown_field;
mod unknown_kind;
mod unmet_requirement;
mod unschedulable_pod;
mod unserved_api;
mod wrong_namespace;
mod wrong_type;

use bringup_model::{Finding, Rule, Severity};

pub use annotation_too_long::ANNOTATION_TOO_LONG;
pub use applied_too_early::APPLIED_TOO_EARLY;
pub use being_deleted::BEING_DELETED;
pub use changing_selector::CHANGING_SELECTOR;
pub use crd_loses_data::CRD_LOSES_DATA;
pub use crd_not_upgraded::CRD_NOT_UPGRADED;
pub use dead_webhook::DEAD_WEBHOOK;
pub use denied_by_policy::DENIED_BY_POLICY;
pub use host_port_clash::HOST_PORT_CLASH;
pub use immutable_field::IMMUTABLE_FIELD;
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
pub use object_too_large::OBJECT_TOO_LARGE;
pub use pod_security_violation::POD_SECURITY_VIOLATION;
pub use quota_exceeded::QUOTA_EXCEEDED;
pub use quota_needs_requests::QUOTA_NEEDS_REQUESTS;
pub use refused_by_server::REFUSED_BY_SERVER;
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

use super::outlook::Outlook;
use super::report::Report;
use super::{Deployer, Purpose, verdicts};
use crate::olm::rules::MISSING_OPERATOR_GROUP;
use crate::rules::{
    CRITICAL_POD_WITHOUT_QUOTA, FIELD_OWNED_BY_CONTROLLER, HOOK_NEEDS_LATER_OBJECT, REPEATED_LIST_ITEM,
};
use crate::{Plan, Query};

pub(crate) static ALL: &[&Rule] = &[
    &ANNOTATION_TOO_LONG,
    &APPLIED_TOO_EARLY,
    &BEING_DELETED,
    &CHANGING_SELECTOR,
    &CRD_LOSES_DATA,
    &CRD_NOT_UPGRADED,
    &DEAD_WEBHOOK,
    &DENIED_BY_POLICY,
    &HOST_PORT_CLASH,
    &IMMUTABLE_FIELD,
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
    &OBJECT_TOO_LARGE,
    &POD_SECURITY_VIOLATION,
    &QUOTA_EXCEEDED,
    &QUOTA_NEEDS_REQUESTS,
    &REFUSED_BY_SERVER,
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
        crd_loses_data::check,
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
    if let Purpose::For(deployer) = purpose {
        annotation_too_long::check(outlook, &mut report, deployer);
        applied_too_early::check(outlook, &mut report, deployer);
    }
    if purpose == Purpose::For(Deployer::Helm) {
        crd_not_upgraded::check(outlook, &mut report);
    }
    if !matches!(purpose, Purpose::For(Deployer::Kubectl | Deployer::ArgoCd)) {
        release_too_large::check(outlook, &mut report, purpose == Purpose::For(Deployer::Helm));
    }
    not_checked::check(outlook, &mut report);
    report.finish()
}

/// Turns what bringup would have mended into what it is under a deployer that mends nothing.
pub(super) fn withdraw_remedies(plan: &mut Plan, deployer: Deployer) {
    plan.findings.retain_mut(|finding| {
        let is = |rule: &Rule| rule.name == finding.rule.name;
        let (severity, help) = match deployer {
            _ if finding.severity != Severity::Remedy => return true,
            _ if is(&CRITICAL_POD_WITHOUT_QUOTA) => (Severity::Error, "add this quota to the namespace"),
            _ if is(&MISSING_OPERATOR_GROUP) => (Severity::Error, "add this OperatorGroup"),
            // kubectl runs a hook as an ordinary object, and client-side apply takes a repeated item and any field.
            Deployer::Kubectl if is(&HOOK_NEEDS_LATER_OBJECT) => return false,
            Deployer::Kubectl | Deployer::ArgoCd if is(&REPEATED_LIST_ITEM) => return false,
            _ if is(&HOOK_NEEDS_LATER_OBJECT) => (Severity::Error, "make that a hook too, with a lower weight"),
            _ if is(&REPEATED_LIST_ITEM) => (Severity::Error, "remove one of them: Helm 4 applies server-side"),
            _ if is(&FIELD_OWNED_BY_CONTROLLER) => (Severity::Warning, "remove the field from the source"),
            _ => (Severity::Warning, "remove the field from the source, or a later apply will fight its controller"),
        };
        (finding.severity, finding.help) = (severity, Some(help.to_owned()));
        finding
            .labels
            .iter_mut()
            .filter(|it| it.text.contains("left") || it.text.contains("dropped"))
            .for_each(|it| it.text.clear());
        true
    });
}
