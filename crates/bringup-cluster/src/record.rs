//! Stores and erases a component's Helm release.
//!
//! A revision is written once, with its outcome. It is never `pending`, so a run that is killed can't block Helm.

use std::sync::Arc;

use bringup_model::{ApiError, Json, ObjectKey, kinds};
use bringup_plan::inventory::ReleaseName;
use bringup_plan::{Plan, Query, release};
use serde_json::Value;

use crate::api::builtin;
use crate::{Cluster, Write};

const AS_HELM: Write = Write { manager: "helm", ..Write::OWN };

pub(crate) async fn write(
    cluster: Cluster,
    plan: Arc<Plan>,
    component: usize,
    has_succeeded: bool,
) -> Result<(), ApiError> {
    let (Some(own), Some(state)) = (&plan.stack.components[component].release, plan.releases.get(&component)) else {
        return Ok(());
    };
    if state.is_changed {
        let source = plan.clone();
        let packing = tokio::task::spawn_blocking(move || {
            source.release_secret(component, has_succeeded, &jiff::Timestamp::now().to_string())
        });
        let secret = packing.await.ok().flatten().ok_or_else(|| ApiError {
            code: 400,
            message: format!("bringup could not make the record of the release `{}`", own.name),
            ..ApiError::default()
        })?;
        cluster.apply(&builtin(&kinds::SECRET), &secret, &AS_HELM).await?;
    } else if let Some(secret) =
        release::deployed(&plan.facts, &own.namespace, &own.name).filter(|_| state.is_unreadable)
    {
        set_status(&cluster, secret, "deployed").await?;
    }
    for secret in release::outdated(&plan, component).into_iter().filter(|_| has_succeeded) {
        set_status(&cluster, secret, "superseded").await?;
    }
    let forgotten = state.revision + i64::from(state.is_changed) - release::HISTORY;
    if forgotten > 0 {
        let old = revisions(&ReleaseName::of(own), &format!(",status!=deployed,version<{}", forgotten + 1));
        delete_all(&cluster, &old).await?;
    }
    Ok(())
}

/// Helm's own status for a release whose objects are being deleted. `helm uninstall` can carry on from it.
pub(crate) async fn mark_uninstalling(cluster: &Cluster, plan: &Plan, name: &ReleaseName) -> Result<(), ApiError> {
    let newest = release::records(&plan.facts, &name.namespace, &name.name).pop();
    match newest.filter(|it| !matches!(it.label("status"), Some("uninstalling" | "uninstalled"))) {
        Some(secret) => set_status(cluster, secret, "uninstalling").await,
        None => Ok(()),
    }
}

pub(crate) async fn erase(cluster: &Cluster, name: &ReleaseName) -> Result<(), ApiError> {
    delete_all(cluster, &revisions(name, "")).await
}

fn revisions(ReleaseName { namespace, name }: &ReleaseName, narrowing: &str) -> Query {
    Query::all(&kinds::SECRET, Some(namespace)).with_labels(format!("owner=helm,name={name}{narrowing}"))
}

/// The newest goes last, so that an older one never stands for the release.
async fn delete_all(cluster: &Cluster, records: &Query) -> Result<(), ApiError> {
    let secrets = builtin(&kinds::SECRET);
    let (mut found, _) = cluster.list(&secrets, records).await?;
    found.sort_by_key(release::revision_of);
    for secret in found {
        cluster.delete(&secrets, &ObjectKey::of(&secret), secret.text("metadata.uid")).await?;
    }
    Ok(())
}

async fn set_status(cluster: &Cluster, secret: &Value, status: &'static str) -> Result<(), ApiError> {
    let Some(patch) = release::status_patch(secret, status) else { return Ok(()) };
    match cluster.patch(&builtin(&kinds::SECRET), &ObjectKey::of(secret), &patch, &AS_HELM).await {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(()),
    }
}
