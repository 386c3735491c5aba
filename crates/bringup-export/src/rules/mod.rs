//! The findings of bundling, and of checking another deployer's order.

pub mod cannot_bundle;
pub mod chart_frozen;
pub mod not_guaranteed;
pub mod secret_in_bundle;
pub mod undeclared_dependency;
