//! The findings of talking to a cluster.

mod cluster_unreachable;
mod credentials_refused;
mod lock_held;
mod no_cluster;
mod not_inspected;
mod wrong_cluster;

pub use cluster_unreachable::CLUSTER_UNREACHABLE;
pub use credentials_refused::CREDENTIALS_REFUSED;
pub use lock_held::LOCK_HELD;
pub use no_cluster::NO_CLUSTER;
pub use not_inspected::NOT_INSPECTED;
pub use wrong_cluster::WRONG_CLUSTER;
