//! The findings of bundling, and of checking another deployer's order.

pub(crate) mod cannot_bundle;
pub(crate) mod chart_frozen;
mod not_guaranteed;
mod order_not_checked;
mod secret_in_bundle;
mod undeclared_dependency;

pub use not_guaranteed::NOT_GUARANTEED;
pub use order_not_checked::ORDER_NOT_CHECKED;
pub use secret_in_bundle::SECRET_IN_BUNDLE;
pub use undeclared_dependency::UNDECLARED_DEPENDENCY;
