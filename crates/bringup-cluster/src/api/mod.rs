//! A connection to the Kubernetes API, over untyped objects.

mod connect;
mod discovery;
mod error;
mod session;
#[cfg(test)]
mod tests;
mod transport;
mod verbs;
mod watch;

pub use connect::{Access, Cluster};
pub(crate) use discovery::apis_of;
pub use transport::Reply;
pub use verbs::Write;
pub(crate) use verbs::encode;
pub(crate) use watch::{Observation, Watches};
