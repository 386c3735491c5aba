//! The findings of waiting for OLM's objects, one file for each.

pub mod kind_never_served;
pub mod unwanted_install_plan;
pub mod upgrade_awaits_approval;

pub use kind_never_served::KIND_NEVER_SERVED;
