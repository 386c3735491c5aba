//! Reads, writes and erases a stack's revisions.

use std::sync::Arc;

use bringup_model::{ApiError, Fault, Json, ObjectKey, Stack, kinds};
use bringup_plan::Plan;
use bringup_plan::history::rules::revision_not_recorded;
use bringup_plan::history::{self, History, Outcome, Recording, Revision, baseline};
use bringup_plan::inventory::InventoryName;
use bringup_run::{Reply, RevisionState};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use crate::api::builtin;
use crate::lock::user;
use crate::{Cluster, Write};

const FORCED: Write = Write { force: true, ..Write::OWN };

pub(crate) enum Error {
    Api(ApiError),
    Other(Fault),
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        Self::Api(error)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Other(fault)
    }
}

pub(crate) fn reply(result: Result<Option<u32>, Error>) -> Result<Reply, ApiError> {
    match result {
        Ok(number) => Ok(Reply::Recorded(Ok(number))),
        Err(Error::Api(error)) => Err(error),
        Err(Error::Other(fault)) => {
            Ok(Reply::Recorded(Err(revision_not_recorded::report(&fault.message, false).into())))
        }
    }
}

impl Cluster {
    pub async fn history(&self, name: &InventoryName) -> Result<History, Fault> {
        read(self, name).await.map_err(|error| match error {
            Error::Api(error) => self.fault(&error, "read the stack's history"),
            Error::Other(fault) => fault,
        })
    }

    /// The stack as a revision has the selected components, or all.
    pub async fn restore(&self, history: &History, target: &Revision, only: &[String]) -> Result<Stack, Fault> {
        let resource = builtin(&kinds::SECRET);
        let keys: Vec<_> =
            history.wanted(target, only).iter().map(|it| kinds::SECRET.named(Some(&history.namespace), it)).collect();
        let reads = stream::iter(keys.iter().map(|key| self.get(&resource, key)).collect::<Vec<_>>())
            .buffered(self.parallelism());
        let secrets: Vec<_> = reads.try_collect().await.map_err(|error| self.fault(&error, "read the revision"))?;
        history.restore(target, only, &secrets.into_iter().flatten().collect::<Vec<_>>())
    }
}

async fn read(cluster: &Cluster, name: &InventoryName) -> Result<History, Error> {
    let (secrets, _) = cluster.list(&builtin(&kinds::SECRET), &history::query(&cluster.state_namespace, name)).await?;
    Ok(History::decode(name, &cluster.state_namespace, &secrets)?)
}

pub(crate) async fn open(cluster: &Cluster, plan: &Arc<Plan>) -> Result<Option<u32>, Error> {
    let Some(name) = &plan.inventories.name else { return Ok(None) };
    let mut history = read(cluster, name).await?;
    if history.revisions.is_empty() {
        if plan.options.deletes && plan.options.only.is_empty() {
            return Ok(None);
        }
        let mut facts = plan.facts.clone();
        cluster.read(baseline::wanted(plan), &mut facts).await?;
        let found = baseline::components(plan, &facts);
        if !found.is_empty() {
            store(cluster, history.found(plan, &found)).await?;
        }
    }
    store(cluster, history.open(plan, &user())).await.map(Some)
}

pub(crate) async fn close(
    cluster: &Cluster,
    plan: &Arc<Plan>,
    state: RevisionState,
    outcome: Outcome,
) -> Result<Option<u32>, Error> {
    let Some(name) = &plan.inventories.name else { return Ok(None) };
    let secrets = builtin(&kinds::SECRET);
    let mut history = read(cluster, name).await?;
    let opened = match state {
        RevisionState::Open(None) if plan.options.deletes => return Ok(None),
        RevisionState::Open(number) => number,
        _ if history.is_redeemed_by(plan, &outcome) => None,
        _ => return Ok(None),
    };
    let source = plan.clone();
    let packing = tokio::task::spawn_blocking(move || (history.close(&source, opened, &outcome, &user()), history));
    let content = history::content_query(&cluster.state_namespace, name);
    let (packed, earlier_parts) = tokio::join!(packing, cluster.list_metadata(&secrets, &content));
    let (recording, mut history) = packed.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
    let number = store(cluster, recording).await?;
    for old in history.forget_old() {
        cluster.delete(&secrets, &history.key(old.number), None).await?;
    }
    delete_all(cluster, earlier_parts?.iter().filter(|it| !history.needs(it.name()))).await?;
    Ok(Some(number))
}

pub(crate) async fn erase(cluster: &Cluster, plan: &Plan) -> Result<(), Error> {
    for query in [history::query, history::content_query] {
        if let Some(name) = &plan.inventories.name {
            let found = cluster.list_metadata(&builtin(&kinds::SECRET), &query(&cluster.state_namespace, name)).await?;
            delete_all(cluster, found.iter()).await?;
        }
    }
    Ok(())
}

async fn store(cluster: &Cluster, recording: Recording) -> Result<u32, Error> {
    let resource = builtin(&kinds::SECRET);
    let writes: Vec<_> = recording.parts.iter().map(|part| cluster.apply_tersely(&resource, part, &FORCED)).collect();
    stream::iter(writes).buffer_unordered(cluster.parallelism()).try_for_each(|_| async { Ok(()) }).await?;
    cluster.apply(&resource, &recording.revision, &FORCED).await?;
    Ok(recording.number)
}

async fn delete_all(cluster: &Cluster, secrets: impl Iterator<Item = &Value>) -> Result<(), ApiError> {
    let resource = builtin(&kinds::SECRET);
    for secret in secrets {
        cluster.delete(&resource, &ObjectKey::of(secret), secret.text("metadata.uid")).await?;
    }
    Ok(())
}
