//! The findings of talking to a cluster.

pub mod cluster_unreachable;
pub mod credentials_refused;
pub mod lock_held;
pub mod no_cluster;
pub mod not_inspected;
pub mod wrong_cluster;
