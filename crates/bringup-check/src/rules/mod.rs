//! The findings of `check`, one file for each. A file that has a [`Check`] of its own is listed in [`CHECKS`].

pub mod annotation_too_long;
pub mod applied_too_early;
pub mod being_deleted;
pub mod changing_selector;
pub mod cluster_operator_without_versions;
pub mod crd_loses_data;
pub mod crd_not_upgraded;
pub mod dead_webhook;
pub mod denied_by_policy;
pub mod failed_hook_left_behind;
pub mod host_port_clash;
pub mod immutable_field;
pub mod installed_twice;
pub mod invalid_name;
pub mod invalid_snapshot;
pub mod invalid_value;
pub mod kind_of_unread_package;
pub mod late_admission_crd;
pub mod limit_range_violation;
pub mod limit_too_low;
pub mod misses_gpu_nodes;
pub mod missing_backend;
pub mod missing_ca_source;
pub mod missing_image;
pub mod missing_namespace;
pub mod missing_reference;
pub mod missing_rights;
pub mod nodes_left_half_done;
pub mod not_checked;
pub mod not_mirrored;
pub mod not_rolled_back;
pub mod object_in_two_releases;
pub mod object_too_large;
pub mod operator_installed_already;
pub mod pod_security_violation;
pub mod pod_without_scc;
pub mod policy_not_evaluated;
pub mod quota_exceeded;
pub mod quota_needs_requests;
pub mod refused_by_server;
pub mod release_has_removed_api;
pub mod release_too_large;
pub mod risky_setting;
pub mod rollout_deadlock;
pub mod run_level_inversion;
pub mod second_operator_group;
pub mod unavailable_api;
pub mod unbound_claim;
pub mod unknown_catalog;
pub mod unknown_channel;
pub mod unknown_field;
pub mod unknown_kind;
pub mod unknown_package;
pub mod unknown_starting_csv;
pub mod unmet_requirement;
pub mod unresolvable_neighbour;
pub mod unschedulable_pod;
pub mod unserved_api;
pub mod unsupported_combination;
pub mod unsupported_install_mode;
pub mod wrong_namespace;
pub mod wrong_type;

use bringup_model::Finding;
use bringup_plan::Query;

use crate::findings::Findings;
use crate::forecast::Forecast;
use crate::{Purpose, payload, subscriptions, verdicts};

pub use bringup_plan::rules::immutable_field::IMMUTABLE_FIELD;

/// In the order in which an install would meet the faults. A later check can ask what an earlier one found.
static CHECKS: &[&Check] = &[
    &subscriptions::CHECK,
    &pod_without_scc::CHECK,
    &payload::CHECK,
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
    &missing_ca_source::CHECK,
    &wrong_namespace::CHECK,
    &pod_security_violation::CHECK,
    &limit_range_violation::CHECK,
    &quota_needs_requests::CHECK,
    &quota_exceeded::CHECK,
    &refused_by_server::CHECK,
    &unbound_claim::CHECK,
    &unschedulable_pod::CHECK,
    &misses_gpu_nodes::CHECK,
    &limit_too_low::CHECK,
    &installed_twice::CHECK,
    &risky_setting::CHECK,
    &unsupported_combination::CHECK,
    &crd_loses_data::CHECK,
    &annotation_too_long::CHECK,
    &applied_too_early::CHECK,
    &crd_not_upgraded::CHECK,
    &object_in_two_releases::CHECK,
    &release_has_removed_api::CHECK,
    &failed_hook_left_behind::CHECK,
    &release_too_large::CHECK,
    &not_mirrored::CHECK,
    &policy_not_evaluated::CHECK,
    &not_checked::CHECK,
];

pub(super) fn wanted(forecast: &Forecast) -> Vec<Query> {
    CHECKS.iter().flat_map(|check| (check.wanted)(forecast)).collect()
}

pub(super) fn run(forecast: &Forecast, purpose: Purpose) -> Vec<Finding> {
    let mut findings = Findings::new(&forecast.plan.items, purpose);
    for check in CHECKS.iter().filter(|check| check.is_for(purpose)) {
        (check.run)(forecast, &mut findings);
    }
    findings.finish()
}

/// What a rule's file says of its check.
pub(crate) struct Check {
    wanted: fn(&Forecast) -> Vec<Query>,
    runs_for: fn(Purpose) -> bool,
    runs_for_render: bool,
    run: fn(&Forecast, &mut Findings),
}

impl Check {
    /// A check that runs for every purpose but `render`, on the facts that are read anyway.
    pub(crate) const fn new(run: fn(&Forecast, &mut Findings)) -> Self {
        Self { wanted: |_| Vec::new(), runs_for: |_| true, runs_for_render: false, run }
    }

    /// `wanted` is asked again after each round of reads, until it has nothing new.
    pub(crate) const fn reading(self, wanted: fn(&Forecast) -> Vec<Query>) -> Self {
        Self { wanted, ..self }
    }

    pub(crate) const fn only_for(self, runs_for: fn(Purpose) -> bool) -> Self {
        Self { runs_for, ..self }
    }

    pub(crate) const fn also_for_render(self) -> Self {
        Self { runs_for_render: true, ..self }
    }

    fn is_for(&self, purpose: Purpose) -> bool {
        if purpose == Purpose::Render { self.runs_for_render } else { (self.runs_for)(purpose) }
    }
}
