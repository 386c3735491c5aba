//! A connection to the Kubernetes API, over untyped objects.

mod connect;
mod connections;
mod context;
mod dial;
mod discovery;
mod error;
mod proxy;
mod session;
mod tenure;
#[cfg(test)]
mod tests;
mod transport;
mod verbs;
mod watch;

pub use connect::{Access, Cluster};
pub(crate) use discovery::apis_of;
pub(crate) use tenure::{Deadline, Tenure};
pub use transport::ApiReply;
pub use verbs::Write;
pub(crate) use verbs::encode;
pub(crate) use watch::Watches;

/// For requests that the server may pass on to a webhook or a kubelet. A small webhook that is flooded would time out.
pub(crate) const PARALLEL_RELAYED: usize = 32;

pub(crate) fn builtin(kind: &bringup_model::GroupKind) -> bringup_model::ApiResource {
    bringup_model::Apis::builtin().preferred(kind).cloned().expect("the kind is built in")
}
