//! The findings that a playbook can give. Each rule's file has its manual and its check.

pub mod beaten_variable;
mod early_read;
pub mod fact_on_other_hosts;
pub mod failed_paths;
pub mod foreign_template;
pub mod invalid_playbook;
pub mod missing_file;
pub mod misspelt_variable;
pub mod not_analysed;
pub mod resource_before_crd;
pub mod self_reference;
pub mod shape_mismatch;
pub mod shared_loop_variable;
pub mod skipped_register;
pub mod stale_fact;
pub mod undefined_variable;
mod unsupplied_name;

pub(crate) use early_read::check_import;
pub(crate) use failed_paths::FailedPath;
pub(crate) use foreign_template::check_unparsed;
pub(crate) use missing_file::check_missing;
pub(crate) use not_analysed::summary;
pub(crate) use resource_before_crd::{Operators, check_kubernetes_task, is_kubernetes_module};
pub(crate) use self_reference::self_reference;
pub(crate) use shape_mismatch::{check_compared_result, check_condition, check_loop, missing_key, unfit, wrong_shape};
pub(crate) use shared_loop_variable::check_shared_variable;
pub(crate) use skipped_register::{check_replaced_result, read_of_skipped};
pub(crate) use stale_fact::check_retry;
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
