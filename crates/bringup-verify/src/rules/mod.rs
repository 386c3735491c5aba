//! The findings of `verify`, one file for each. A message about a node completes "the node …".

pub mod gpu_unhealthy;
pub mod gpus_not_offered;
pub mod node_differs;
pub mod node_not_working;
pub mod not_verified;
pub mod slow_link;
pub mod slow_node;
pub mod wrong_transport;
