//! The findings of talking to a cluster and of running an install.

mod cluster_unreachable;
mod credentials_refused;
mod deadline_missed;
mod lock_held;
mod no_cluster;
mod not_inspected;
mod request_failed;
mod write_refused;
mod wrong_cluster;

pub use cluster_unreachable::CLUSTER_UNREACHABLE;
pub use credentials_refused::CREDENTIALS_REFUSED;
pub use deadline_missed::DEADLINE_MISSED;
pub use lock_held::LOCK_HELD;
pub use no_cluster::NO_CLUSTER;
pub use not_inspected::NOT_INSPECTED;
pub use request_failed::REQUEST_FAILED;
pub use write_refused::WRITE_REFUSED;
pub use wrong_cluster::WRONG_CLUSTER;
