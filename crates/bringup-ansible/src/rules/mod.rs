//! The findings that a playbook can give. Each rule's file has its manual and its check.

mod beaten_variable;
mod fact_on_other_hosts;
mod failed_paths;
mod foreign_template;
mod invalid_playbook;
mod misspelt_variable;
mod not_analysed;
mod resource_before_crd;
mod self_reference;
mod shape_mismatch;
mod shared_loop_variable;
mod skipped_register;
mod stale_fact;
mod undefined_variable;

pub use beaten_variable::BEATEN_VARIABLE;
pub use fact_on_other_hosts::FACT_ON_OTHER_HOSTS;
pub(crate) use failed_paths::FailedPath;
pub use foreign_template::FOREIGN_TEMPLATE;
pub(crate) use foreign_template::check_unparsed;
pub use invalid_playbook::INVALID_PLAYBOOK;
pub use misspelt_variable::MISSPELT_VARIABLE;
pub use not_analysed::NOT_ANALYSED;
pub(crate) use not_analysed::summary;
pub use resource_before_crd::RESOURCE_BEFORE_CRD;
pub(crate) use resource_before_crd::{Operators, check_kubernetes_task, is_kubernetes_module};
pub use self_reference::SELF_REFERENCE;
pub(crate) use self_reference::self_reference;
pub use shape_mismatch::SHAPE_MISMATCH;
pub(crate) use shape_mismatch::{check_compared_result, check_condition, check_loop, missing_key, wrong_shape};
pub use shared_loop_variable::SHARED_LOOP_VARIABLE;
pub(crate) use shared_loop_variable::check_shared_variable;
pub use skipped_register::SKIPPED_REGISTER;
pub(crate) use skipped_register::{check_replaced_result, read_of_skipped};
pub use stale_fact::STALE_FACT;
pub use undefined_variable::UNDEFINED_VARIABLE;
pub(crate) use undefined_variable::{Absence, Unresolved, note_absent, note_undefined, report_unresolved};

use crate::eval::Eval;
use crate::jinja::Site;
use crate::variables::Candidate;

/// The rules about which definition a read gets, where the candidate at `index` wins.
pub(crate) fn check_read(eval: &mut Eval<'_>, site: &Site, candidates: &[Candidate], index: usize) {
    let (winner, losers) = (&candidates[index], &candidates[index + 1..]);
    beaten_variable::check(eval, site, winner, losers, candidates);
    stale_fact::check(eval, site, winner);
    shared_loop_variable::check_read(eval, site, winner, losers);
}
