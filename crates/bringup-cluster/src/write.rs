//! Writes one object.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use bringup_model::{ApiError, ApiResource, DeletePolicy, Json, ObjectKey, Refusal, kinds};
use bringup_plan::{Change, FORMER_MANAGERS, Item, ItemId, Plan, fields};
use serde_json::{Value, json};

use crate::run::Setback;
use crate::{Cluster, Outcome, Reply, Write};

/// How long a webhook whose backend looks ready may go without answering.
pub(crate) const WEBHOOK_PATIENCE: Duration = Duration::from_mins(1);
/// How long admission's caches may lag behind what was just written.
const CACHE_PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Written {
    pub(crate) key: ObjectKey,
    pub(crate) outcome: Outcome,
    pub(crate) object: Option<Arc<Value>>,
}

pub(crate) struct Job {
    pub(crate) cluster: Cluster,
    pub(crate) plan: Arc<Plan>,
    pub(crate) item: ItemId,
    pub(crate) resource: ApiResource,
    /// Whether the write may be refused for now, so that a dry run goes first.
    pub(crate) rehearses: bool,
}

/// Tells the refusals that pass by themselves from those that don't.
pub(crate) fn classify(error: ApiError) -> Setback {
    match error.class() {
        // The quota controller looks for new kinds only every 30 s.
        Refusal::WebhookDown(_) | Refusal::ConversionDown | Refusal::Unavailable | Refusal::QuotaUncounted => {
            Setback::NotYet(error, Some(WEBHOOK_PATIENCE))
        }
        Refusal::NotFound | Refusal::Conflict | Refusal::NoCoveringQuota | Refusal::AdmissionLookup => {
            Setback::NotYet(error, Some(CACHE_PATIENCE))
        }
        _ => Setback::Refused(error),
    }
}

impl Job {
    pub(crate) async fn run(self) -> Result<Written, Setback> {
        let mut item = Cow::Borrowed(&self.plan.items[self.item]);
        if item.resource.is_none() {
            let namespace = item.namespace().unwrap_or(self.plan.default_namespace(&item)).to_owned();
            item.to_mut().object.set_namespace(self.resource.namespaced.then_some(&namespace));
        }
        let live = self.plan.live(&item);
        if item.change == Change::Delete {
            self.cluster.delete(&self.resource, &item.key, None).await?;
            return Ok(Written { key: item.key.clone(), outcome: Outcome::Deleted, object: None });
        }
        let was_there = self.make_room(&item, live).await?;
        if item.migrates && !was_there {
            self.take_over_fields(&item).await?;
        }
        if !was_there && live.is_some_and(|live| live.has("spec.strategy.rollingUpdate")) {
            self.stop_rolling(&item).await?;
        }
        let reply = match self.send(&item).await {
            // A controller has taken a field since the facts were read.
            Err(conflict) if conflict.class() == Refusal::FieldConflict => {
                let assessment = self.plan.assess(&item, self.cluster.get(&self.resource, &item.key).await?.as_ref());
                if item.to_mut().follow(assessment).iter().any(bringup_model::Finding::is_error) {
                    return Err(Setback::Refused(conflict));
                }
                self.send(&item).await?
            }
            reply => reply?,
        };
        let version = |object: &Value| object.at("metadata.resourceVersion").clone();
        let outcome = match reply.code {
            201 if item.change == Change::Replace => Outcome::Replaced,
            201 => Outcome::Created,
            _ if live.map(version) == Some(version(&reply.body)) => Outcome::Unchanged,
            _ => Outcome::Configured,
        };
        Ok(Written { key: ObjectKey::of(&reply.body), outcome, object: Some(Arc::new(reply.body)) })
    }

    /// Clears away an object that must be gone first, and says whether there was one.
    async fn make_room(&self, item: &Item, planned: Option<&Value>) -> Result<bool, Setback> {
        // A finished Job or Pod never runs again, so as a hook it is replaced whatever its policy says.
        let runs_anew = item.is(&kinds::JOB) || item.is(&kinds::POD);
        let is_stale_hook =
            item.hook().is_some_and(|hook| runs_anew || hook.delete_policies.contains(&DeletePolicy::BeforeCreation));
        let replaces =
            (is_stale_hook || item.change == Change::Replace) && !item.is(&kinds::CRD) && item.has("metadata.name");
        if !replaces && !planned.is_some_and(Json::is_terminating) {
            return Ok(false);
        }
        let Some(mut old) = self.cluster.get(&self.resource, &item.key).await? else { return Ok(true) };
        // An earlier attempt may have got as far as creating the successor.
        let is_successor =
            item.hook().is_none() && planned.is_some_and(|it| it.at("metadata.uid") != old.at("metadata.uid"));
        if replaces && !is_successor && !old.is_terminating() {
            self.cluster.delete(&self.resource, &item.key, old.text("metadata.uid")).await?;
            match self.cluster.get(&self.resource, &item.key).await? {
                Some(lingering) => old = lingering,
                None => return Ok(true),
            }
        }
        if !old.is_terminating() {
            return Ok(false);
        }
        let finalizers =
            bringup_model::quoted_list(old.texts("metadata.finalizers").chain(old.texts("spec.finalizers")));
        let by = if finalizers.is_empty() { String::new() } else { format!(", and waits for {finalizers}") };
        Err(Setback::NotYet(
            ApiError {
                code: 409,
                message: format!("its predecessor is still being deleted{by}"),
                ..ApiError::default()
            },
            None,
        ))
    }

    async fn take_over_fields(&self, item: &Item) -> Result<(), ApiError> {
        let Some(live) = self.cluster.get(&self.resource, &item.key).await? else { return Ok(()) };
        let entries = fields::folded(&live, item.manager(), |manager| FORMER_MANAGERS.contains(&manager));
        // With a resource version this would lose to each write of the status, whose entry comes back by itself.
        let patch = json!({"metadata": {"uid": live.at("metadata.uid"), "managedFields": entries}});
        self.cluster
            .patch(&self.resource, &item.key, &patch, &Write { manager: item.manager(), ..Write::OWN })
            .await
            .map(drop)
    }

    /// The server filled `rollingUpdate` in, so an apply can't remove it, and refuses it beside the type `Recreate`.
    async fn stop_rolling(&self, item: &Item) -> Result<(), ApiError> {
        if item.is(&kinds::DEPLOYMENT) && item.at("spec.strategy.type") == "Recreate" {
            let patch = json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}});
            self.cluster
                .patch(&self.resource, &item.key, &patch, &Write { manager: item.manager(), ..Write::OWN })
                .await?;
            // The patch counts as another manager of the same name, with which a later change back would conflict.
            self.take_over_fields(item).await?;
        }
        Ok(())
    }

    async fn send(&self, item: &Item) -> Result<Reply, ApiError> {
        let body = item.payload();
        let attempt = async |dry_run| {
            let write = Write { manager: item.manager(), force: item.forces, dry_run };
            if item.is(&kinds::CRD) && item.change == Change::Create && !dry_run {
                self.cluster.apply_tersely(&self.resource, &body, &write).await
            } else if item.has("metadata.name") {
                self.cluster.apply(&self.resource, &body, &write).await
            } else {
                self.cluster.create(&self.resource, &body, &write).await
            }
        };
        if self.rehearses {
            match attempt(true).await {
                Err(error) if error.class() != Refusal::NoDryRun => return Err(error),
                _ => {}
            }
        }
        attempt(false).await
    }
}
