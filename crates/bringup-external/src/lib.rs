//! Components that are no Kubernetes objects, such as playbooks. Each kind of them implements [`External`].
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod playbook;

use std::time::Duration;

use bringup_model::Finding;
use bringup_stack::{LoadError, Loader};
use futures_util::future::BoxFuture;
use serde_json::{Map, Value};

pub type Outputs = Map<String, Value>;
/// Dropping it ends the work, with any program that it has started.
pub type Task<'a, T> = BoxFuture<'a, Result<T, LoadError>>;
/// Gets a line whenever the work moves on.
pub type OnProgress = dyn Fn(&str) + Send + Sync;

pub trait External: Send + Sync {
    /// What is there now, in a form of its own. It changes nothing.
    fn observe(&self) -> Task<'_, Value>;

    fn compare(&self, observed: &Value) -> Comparison;

    fn apply<'a>(&'a self, observed: &'a Value, on_progress: &'a OnProgress) -> Task<'a, Outputs>;

    /// Removes what can be removed of what was observed.
    fn delete<'a>(&'a self, observed: &'a Value) -> Task<'a, ()>;

    /// The error for work that was ended after this long, which is given in words.
    fn timed_out(&self, after: &str) -> Finding;
}

pub enum Comparison {
    /// With the outputs that it has already.
    Same(Outputs),
    Differs,
}

/// The component with its variables evaluated, if it is of such a kind.
pub fn of_component(loader: &mut Loader, name: &str) -> Result<Option<Box<dyn External>>, LoadError> {
    Ok(loader.playbook(name)?.map(|playbook| Box::new(playbook) as _))
}

pub async fn bring_about(
    external: &dyn External,
    timeout: Duration,
    on_progress: &OnProgress,
) -> Result<Outputs, LoadError> {
    within(external, timeout, async {
        let observed = external.observe().await?;
        match external.compare(&observed) {
            Comparison::Same(outputs) => Ok(outputs),
            Comparison::Differs => external.apply(&observed, on_progress).await,
        }
    })
    .await
}

pub async fn remove(external: &dyn External, timeout: Duration) -> Result<(), LoadError> {
    within(external, timeout, async { external.delete(&external.observe().await?).await }).await
}

async fn within<T>(
    external: &dyn External,
    timeout: Duration,
    work: impl Future<Output = Result<T, LoadError>>,
) -> Result<T, LoadError> {
    tokio::time::timeout(timeout, work).await.unwrap_or_else(|_| {
        let after = format!("{:#}", jiff::SignedDuration::try_from(timeout).unwrap_or_default());
        Err(external.timed_out(&after).help("give it longer, with the component's `timeout` or `--timeout`").into())
    })
}
