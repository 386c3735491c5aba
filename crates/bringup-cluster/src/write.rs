//! Writes one object.

use std::borrow::Cow;

use bringup_model::{ApiError, ApiResource, Json, ObjectKey, Refusal, kinds};
use bringup_plan::gate::{Deleted, Deletion, Intent};
use bringup_plan::{Change, FORMER_MANAGERS, Item, Live, Plan, fields};
use bringup_run::{ObjectWrite, Outcome, Reply, Written};
use serde_json::{Value, json};

use crate::destroy::withheld;
use crate::{Cluster, Write};

struct Writer<'a> {
    cluster: &'a Cluster,
    plan: &'a Plan,
    resource: &'a ApiResource,
    dry_run_first: bool,
}

/// What stands under an item's name once its predecessor has been dealt with.
enum Place {
    /// Whatever is there is updated.
    AsItWas,
    Cleared,
    /// By an object that is being deleted, and has these finalizers.
    Occupied(Vec<String>),
}

pub(crate) async fn write(cluster: &Cluster, request: ObjectWrite) -> Result<Reply, ApiError> {
    let ObjectWrite { plan, item, resource, name, dry_run_first } = request;
    let mut item = Cow::Borrowed(&plan.items[item]);
    if item.resource.is_none() {
        let namespace = item.namespace().unwrap_or(plan.default_namespace(&item)).to_owned();
        item.to_mut().object.set_namespace(resource.namespaced.then_some(&namespace));
    }
    Writer { cluster, plan: &plan, resource: &resource, dry_run_first }.write(item, name).await
}

impl Writer<'_> {
    async fn write(&self, mut item: Cow<'_, Item>, generated_name: Option<String>) -> Result<Reply, ApiError> {
        let live = self.plan.live(&item);
        if item.change == Change::Delete {
            let outcome = match self.cluster.destroy(self.plan, &self.deletion(&item, Intent::Tombstone, None)).await? {
                Deleted::Gone | Deleted::Terminating(_) => Outcome::Deleted,
                Deleted::Absent | Deleted::Kept(_) => Outcome::Unchanged,
            };
            return Ok(Reply::Written(Written { key: item.key.clone(), outcome, object: None }));
        }
        let mark = Some(self.plan.inventories.mark());
        if item.mark != mark {
            item.to_mut().mark = mark;
        }
        let is_new = match self.make_room(&item, live).await? {
            Place::Occupied(finalizers) => return Ok(Reply::Occupied(finalizers)),
            place => matches!(place, Place::Cleared),
        };
        if let Some(name) = generated_name {
            let object = &mut item.to_mut().object;
            object.body["metadata"]["name"] = name.into();
            object.rekey();
        }
        if item.migrates && !is_new {
            self.take_over_fields(&item).await?;
        }
        if !is_new && live.is_some_and(|live| live.has("spec.strategy.rollingUpdate")) {
            self.stop_rolling(&item).await?;
        }
        let reply = match self.send(&item).await {
            // A controller has taken a field since the facts were read.
            Err(conflict) if conflict.class() == Refusal::FieldConflict => {
                let assessment = self.plan.assess(&item, self.cluster.get(self.resource, &item.key).await?.as_ref());
                if item.to_mut().follow(assessment).iter().any(bringup_model::Finding::is_error) {
                    return Err(conflict);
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
        Ok(Reply::Written(Written { key: ObjectKey::of(&reply.body), outcome, object: Some(Live::new(reply.body)) }))
    }

    fn deletion(&self, item: &Item, intent: Intent, uid: Option<&str>) -> Deletion {
        let (key, component) = (item.key.clone(), item.component.clone());
        Deletion { key, resource: self.resource.clone(), uid: uid.map(str::to_owned), component, intent }
    }

    /// Deletes an object that must be gone first.
    async fn make_room(&self, item: &Item, planned: Option<&Value>) -> Result<Place, ApiError> {
        if let Some(intent) = Intent::of(item) {
            // An earlier attempt may have got as far as creating the successor.
            let uid = planned.filter(|_| intent == Intent::Recreate).and_then(|it| it.text("metadata.uid"));
            match self.cluster.destroy(self.plan, &self.deletion(item, intent, uid)).await? {
                Deleted::Absent | Deleted::Gone => return Ok(Place::Cleared),
                Deleted::Terminating(_) => {}
                Deleted::Kept(reason) if reason.allows_update_of(item) => return Ok(Place::AsItWas),
                Deleted::Kept(reason) => {
                    return Err(withheld(format!("an object of its name is in the way, and is {reason}")));
                }
            }
        } else if !planned.is_some_and(Json::is_terminating) {
            return Ok(Place::AsItWas);
        }
        let Some(old) = self.cluster.get(self.resource, &item.key).await? else { return Ok(Place::Cleared) };
        if !old.is_terminating() {
            return Ok(Place::AsItWas);
        }
        let finalizers = old.texts("metadata.finalizers").chain(old.texts("spec.finalizers"));
        Ok(Place::Occupied(finalizers.map(str::to_owned).collect()))
    }

    async fn take_over_fields(&self, item: &Item) -> Result<(), ApiError> {
        let Some(live) = self.cluster.get(self.resource, &item.key).await? else { return Ok(()) };
        let entries = fields::folded(&live, item.manager(), |manager| FORMER_MANAGERS.contains(&manager));
        // With a resource version this would lose to each write of the status, whose entry comes back by itself.
        let patch = json!({"metadata": {"uid": live.at("metadata.uid"), "managedFields": entries}});
        self.cluster
            .patch(self.resource, &item.key, &patch, &Write { manager: item.manager(), ..Write::OWN })
            .await
            .map(drop)
    }

    /// The server filled `rollingUpdate` in, so an apply can't remove it, and refuses it beside the type `Recreate`.
    async fn stop_rolling(&self, item: &Item) -> Result<(), ApiError> {
        if item.is(&kinds::DEPLOYMENT) && item.at("spec.strategy.type") == "Recreate" {
            let patch = json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}});
            self.cluster
                .patch(self.resource, &item.key, &patch, &Write { manager: item.manager(), ..Write::OWN })
                .await?;
            // The patch counts as another manager of the same name, with which a later change back would conflict.
            self.take_over_fields(item).await?;
        }
        Ok(())
    }

    async fn send(&self, item: &Item) -> Result<crate::ApiReply, ApiError> {
        let body = item.payload();
        let attempt = async |dry_run| {
            let write = Write { manager: item.manager(), force: item.forces, dry_run };
            if item.is(&kinds::CRD) && item.change == Change::Create && !dry_run {
                self.cluster.apply_tersely(self.resource, &body, &write).await
            } else {
                self.cluster.apply(self.resource, &body, &write).await
            }
        };
        if self.dry_run_first {
            match attempt(true).await {
                Err(error) if error.class() != Refusal::NoDryRun => return Err(error),
                _ => {}
            }
        }
        attempt(false).await
    }
}
