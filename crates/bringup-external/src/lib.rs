//! Components that are no Kubernetes objects: playbooks and nodes. Each kind of them implements [`External`].
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod nodes;
mod playbook;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bringup_model::Finding;
use bringup_model::preview::Preview;
use bringup_stack::{ExternalWork, LoadError, Loader};
use futures_util::future::BoxFuture;
use serde_json::{Map, Value};

pub type Outputs = Map<String, Value>;
/// Dropping it ends the work, with any program that it has started.
pub type Task<'a, T> = BoxFuture<'a, Result<T, LoadError>>;
/// Gets a line whenever the work moves on.
pub type OnProgress = Arc<dyn Fn(&str) + Send + Sync>;

pub trait External: Send + Sync {
    /// What [`Self::run`] would change, or `None` if only running shows that. It changes nothing.
    fn preview(&self, is_offline: bool) -> Task<'_, Option<Preview>>;

    fn run(&self, on_progress: OnProgress) -> Task<'_, Outputs>;

    /// The error for work that was ended after this long, which is given in words.
    fn timed_out(&self, after: &str) -> Finding;
}

/// What the command asks of such components, and what the user has agreed to.
#[derive(Clone, Default)]
pub struct Orders {
    pub deletes: bool,
    pub adopts: bool,
    pub keeps_leftovers: bool,
    pub removals: Removals,
}

#[derive(Clone)]
pub enum Removals {
    Any,
    /// By xname and service tag.
    Only(BTreeSet<(String, String)>),
}

impl Default for Removals {
    fn default() -> Self {
        Self::Only(BTreeSet::new())
    }
}

/// The component with its variables evaluated, if it is of such a kind and has something to do. A playbook has no reverse.
pub fn of_component(loader: &mut Loader, name: &str, orders: &Orders) -> Result<Option<Box<dyn External>>, LoadError> {
    Ok(match loader.external(name)? {
        Some(ExternalWork::Playbook(playbook)) if !orders.deletes => Some(Box::new(playbook)),
        Some(ExternalWork::Nodes { nodes, has_needs }) => {
            Some(Box::new(nodes::Registration::new(nodes, has_needs, name, loader.settings(), orders)))
        }
        _ => None,
    })
}

pub async fn run(external: &dyn External, timeout: Duration, on_progress: OnProgress) -> Result<Outputs, LoadError> {
    tokio::time::timeout(timeout, external.run(on_progress)).await.unwrap_or_else(|_| {
        let after = format!("{:#}", jiff::SignedDuration::try_from(timeout).unwrap_or_default());
        Err(external
            .timed_out(&after)
            .help("allow more time with the component's `timeout` or with `--timeout`")
            .into())
    })
}
