//! The findings of bundling, and of checking another deployer's order.

mod cannot_bundle;
mod chart_frozen;
mod not_guaranteed;
mod order_not_checked;
mod secret_in_bundle;
mod undeclared_dependency;

pub use cannot_bundle::CANNOT_BUNDLE;
pub use chart_frozen::CHART_FROZEN;
pub use not_guaranteed::NOT_GUARANTEED;
pub use order_not_checked::ORDER_NOT_CHECKED;
pub use secret_in_bundle::SECRET_IN_BUNDLE;
pub use undeclared_dependency::UNDECLARED_DEPENDENCY;
