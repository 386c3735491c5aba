//! Carries out one request of the engine.

use bringup_model::{ApiError, ApiResource, Fault, ObjectKey, Refusal, kinds};
use bringup_plan::gate::Deletion;
use bringup_plan::inventory::Inventory;
use bringup_plan::webhook::Probe;
use bringup_plan::{Plan, lock_key};
use bringup_run::{Input, Reply, Request, Ticket};
use futures_util::future::{join_all, try_join_all};
use serde_json::Value;

use super::{Completed, Handoff, reread};
use crate::api::builtin;
use crate::lock::Lock;
use crate::{Cluster, Write, history, record, write};

/// An error ends the run. Any other failure is the engine's to judge.
pub(super) async fn perform(
    cluster: &Cluster,
    lock: &Lock,
    ticket: Ticket,
    request: Request,
) -> Result<Completed, Fault> {
    let done = |()| Reply::Done;
    let reply = match request {
        Request::Lock(plan) => Ok(Reply::Locked { are_facts_stale: lock.acquire(&plan.facts).await? }),
        Request::StoreInventory(plan, inventory) => Ok(done(store_inventory(cluster, &plan, &inventory).await?)),
        Request::OpenRevision(plan) => history::reply(history::open(cluster, &plan).await),
        Request::CloseRevision(plan, state, outcome) => {
            history::reply(history::close(cluster, &plan, state, outcome).await)
        }
        Request::EraseHistory(plan) => history::reply(history::erase(cluster, &plan).await.map(|()| None)),
        Request::StoreUnfinished(hooks) => {
            let (leases, key) = (builtin(&kinds::LEASE), lock_key(&cluster.state_namespace));
            let stored = cluster.patch(&leases, &key, &hooks.patch(), &Write::OWN).await;
            Ok(stored
                .map(|_| Reply::Done)
                .map_err(|error| cluster.fault(&error, "note on the lock which hooks are due"))?)
        }
        Request::Write(object) => write::write(cluster, object).await,
        Request::Delete(plan, deletion) => cluster.destroy(&plan, &deletion).await.map(Reply::Deleted),
        Request::DeleteHooks(plan, deletions) => delete_hooks(cluster, &plan, &deletions).await.map(done),
        Request::RecordRelease { plan, component, has_succeeded } => {
            record::write(cluster.clone(), plan, component, has_succeeded).await.map(done)
        }
        Request::MarkUninstalling(plan, release) => {
            let marked = record::mark_uninstalling(cluster, &plan, &release).await;
            Ok(marked.map(done).map_err(|error| cluster.fault(&error, &format!("uninstall `{release}`")))?)
        }
        Request::EraseRelease(release) => {
            let erased = record::erase(cluster, &release).await;
            Ok(erased.map(done).map_err(|error| cluster.fault(&error, &format!("uninstall `{release}`")))?)
        }
        Request::Discover(kind, version) => cluster.discover_kind(&kind, &version).await.map(Reply::Served),
        Request::TryKind(resource, namespace) => match cluster.serves(&resource, namespace.as_deref()).await {
            Err(error) if error.is_fatal() => Err(error),
            // Any other refusal has come from the kind's handler, or says nothing of it.
            is_served => Ok(Reply::Served(is_served.unwrap_or(true).then_some(resource))),
        },
        Request::Probe(probes, delay) => {
            tokio::time::sleep(delay).await;
            let answers = try_join_all(probes.iter().map(|probe| answers(cluster, probe))).await;
            answers.map(|answers| Reply::Probed { has_answered: !answers.contains(&false) })
        }
        Request::Amend(resource, key, patches) => {
            amend(cluster, &resource, &key, &patches).await.map(|()| Reply::Amended(key))
        }
        Request::Reread(objects) => reread::changes(cluster, objects).await.map(Reply::Reread),
        Request::ReadLogs(logs) => Ok(Reply::Logs(join_all(logs.iter().map(|log| cluster.log_of(log.as_ref()))).await)),
        Request::External { component, timeout } => {
            cluster.await_tenure().await.map_err(|error| cluster.fault(&error, "keep the lock"))?;
            return Ok(Completed::Handoff(Handoff::External { ticket, component, timeout }));
        }
    };
    match reply {
        Err(error) if error.is_fatal() => Err(cluster.fault(&error, "go on")),
        reply => Ok(Completed::Reply(Input::Reply(ticket, reply))),
    }
}

async fn delete_hooks(cluster: &Cluster, plan: &Plan, deletions: &[Deletion]) -> Result<(), ApiError> {
    for together in deletions.chunk_by(|one, next| one.key.kind.is_for_access() && next.key.kind.is_for_access()) {
        let results = join_all(together.iter().map(|deletion| cluster.destroy(plan, deletion))).await;
        results.into_iter().try_for_each(|result| result.map(drop))?;
    }
    Ok(())
}

async fn store_inventory(cluster: &Cluster, plan: &Plan, inventory: &Inventory) -> Result<(), Fault> {
    let (resource, namespace) = (builtin(&kinds::CONFIG_MAP), &cluster.state_namespace);
    let Some(name) = &plan.inventories.name else { return Ok(()) };
    let written = if inventory.components.is_empty() {
        cluster.delete(&resource, &name.key(namespace), None).await.map(drop)
    } else {
        let write = Write { force: true, ..Write::OWN };
        cluster.apply(&resource, &inventory.encode(namespace, name)?, &write).await.map(drop)
    };
    written.map_err(|error| cluster.fault(&error, &format!("store the inventory in `{namespace}`")))
}

/// Applying, and not creating, avoids the two seconds for which the server holds back creates under a new CRD.
async fn answers(cluster: &Cluster, probe: &Probe) -> Result<bool, ApiError> {
    let is_own = |name: &str| probe.webhooks.iter().any(|own| own == name);
    for (resource, object) in &probe.candidates {
        let Err(error) = cluster.apply(resource, object, &Write::DRY_RUN).await else { return Ok(true) };
        match error.class() {
            _ if error.is_fatal() => return Err(error),
            Refusal::WebhookDown(name) if is_own(name) => return Err(error),
            Refusal::Webhook(name) if is_own(name) => return Ok(true),
            // The object was refused before it got there, or by another webhook.
            _ => {}
        }
    }
    Ok(false)
}

async fn amend(cluster: &Cluster, resource: &ApiResource, key: &ObjectKey, patches: &[Value]) -> Result<(), ApiError> {
    for patch in patches {
        cluster.patch(resource, key, patch, &Write::OWN).await?;
    }
    Ok(())
}
