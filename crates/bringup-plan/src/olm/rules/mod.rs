//! The findings of adding OLM's objects to a plan and of waiting for them, one file for each.

pub mod kind_never_served;
pub mod missing_operator_group;
pub mod unwanted_install_plan;
pub mod upgrade_awaits_approval;

pub use kind_never_served::KIND_NEVER_SERVED;
pub use missing_operator_group::MISSING_OPERATOR_GROUP;
