//! The findings of `check`, one file for each. A file that has a [`Check`] of its own is listed in [`CHECKS`].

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

use bringup_model::Finding;
use bringup_plan::Query;

use crate::outlook::Outlook;
use crate::report::Report;
use crate::{Purpose, verdicts};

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

/// In the order in which an install would meet the faults. A later check can ask what an earlier one found.
static CHECKS: &[&Check] = &[
    &missing_rights::CHECK,
    &unmet_requirement::CHECK,
    &being_deleted::CHECK,
    &unknown_kind::CHECK,
    &unavailable_api::CHECK,
    &missing_namespace::CHECK,
    &verdicts::CHECK,
    &changing_selector::CHECK,
    &dead_webhook::CHECK,
    &denied_by_policy::CHECK,
    &missing_reference::CHECK,
    &missing_backend::CHECK,
    &wrong_namespace::CHECK,
    &pod_security_violation::CHECK,
    &limit_range_violation::CHECK,
    &quota_needs_requests::CHECK,
    &quota_exceeded::CHECK,
    &refused_by_server::CHECK,
    &unbound_claim::CHECK,
    &unschedulable_pod::CHECK,
    &misses_gpu_nodes::CHECK,
    &installed_twice::CHECK,
    &risky_setting::CHECK,
    &crd_loses_data::CHECK,
    &annotation_too_long::CHECK,
    &applied_too_early::CHECK,
    &crd_not_upgraded::CHECK,
    &object_in_two_releases::CHECK,
    &release_has_removed_api::CHECK,
    &failed_hook_left_behind::CHECK,
    &release_too_large::CHECK,
    &not_checked::CHECK,
];

pub(super) fn wanted(outlook: &Outlook) -> Vec<Query> {
    CHECKS.iter().flat_map(|check| (check.wanted)(outlook)).collect()
}

pub(super) fn run(outlook: &Outlook, purpose: Purpose) -> Vec<Finding> {
    let mut report = Report::new(&outlook.plan.items, purpose);
    for check in CHECKS.iter().filter(|check| (check.runs_for)(purpose)) {
        (check.run)(outlook, &mut report);
    }
    report.finish()
}

/// What a rule's file says of its check.
pub(crate) struct Check {
    wanted: fn(&Outlook) -> Vec<Query>,
    runs_for: fn(Purpose) -> bool,
    run: fn(&Outlook, &mut Report),
}

impl Check {
    /// A check that runs for every purpose, on the facts that are read anyway.
    pub(crate) const fn new(run: fn(&Outlook, &mut Report)) -> Self {
        Self { wanted: |_| Vec::new(), runs_for: |_| true, run }
    }

    /// `wanted` is asked again after each round of reads, until it has nothing new.
    const fn reading(self, wanted: fn(&Outlook) -> Vec<Query>) -> Self {
        Self { wanted, ..self }
    }

    const fn only_for(self, runs_for: fn(Purpose) -> bool) -> Self {
        Self { runs_for, ..self }
    }
}
