//! Stores a component's Helm release.
//!
//! A revision is written once, with its outcome. It is never `pending`, so a run that is killed can't block Helm.

use std::sync::Arc;

use bringup_model::{Json, ObjectKey, kinds};
use bringup_plan::{Plan, release};
use serde_json::{Value, json};

use crate::lock::builtin;
use crate::{ApiError, Cluster, Write};

const AS_HELM: Write = Write { manager: "helm", ..Write::OWN };

pub(super) fn is_due(plan: &Plan, component: usize) -> bool {
    plan.releases.get(&component).is_some_and(|state| state.is_changed || !outdated(plan, component).is_empty())
}

/// The revisions that would still call themselves deployed beside the current one.
fn outdated(plan: &Plan, component: usize) -> Vec<&Value> {
    let (Some(own), Some(state)) = (&plan.stack.components[component].release, plan.releases.get(&component)) else {
        return Vec::new();
    };
    let mut records = release::records(&plan.facts, &own.namespace, &own.name);
    records.retain(|it| {
        it.label("status") == Some("deployed") && (state.is_changed || release::revision_of(it) < state.revision)
    });
    records
}

pub(super) async fn write(
    cluster: Cluster,
    plan: Arc<Plan>,
    component: usize,
    has_succeeded: bool,
) -> Result<(), ApiError> {
    let secrets = builtin(&kinds::SECRET);
    if plan.releases.get(&component).is_some_and(|state| state.is_changed) {
        let source = plan.clone();
        let packing = tokio::task::spawn_blocking(move || {
            let record = source.release_record(component, has_succeeded, &jiff::Timestamp::now().to_string())?;
            Some((release::secret_of(&record), record.text("name")?.to_owned()))
        });
        let Ok(Some((secret, name))) = packing.await else { return Ok(()) };
        cluster.apply(&secrets, &secret, &AS_HELM).await?;
        let forgotten = release::revision_of(&secret) - release::HISTORY;
        if forgotten > 0 && has_succeeded {
            cluster
                .delete(
                    &secrets,
                    &kinds::SECRET.named(secret.namespace(), &release::record_name(&name, forgotten)),
                    None,
                )
                .await?;
        }
    }
    for secret in outdated(&plan, component).into_iter().filter(|_| has_succeeded) {
        let Some(mut record) = release::decode(secret).filter(|record| record["info"].is_object()) else { continue };
        record["info"]["status"] = "superseded".into();
        let patch =
            json!({"metadata": {"labels": {"status": "superseded"}}, "data": release::secret_of(&record)["data"]});
        match cluster.patch(&secrets, &ObjectKey::of(secret), &patch, &AS_HELM).await {
            Err(error) if !error.is_not_found() => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
