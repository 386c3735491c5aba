//! Deletes a set of objects, and waits until they are gone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bringup_health::diagnosis::DELETION_STUCK;
use bringup_model::{ApiError, ApiResource, Fault, Finding, Json, ObjectKey, count, kinds, quoted_list};
use bringup_plan::gate::{Deleted, Deletion, Intent};
use bringup_plan::webhook::Webhook;
use bringup_plan::{Plan, PodTemplate, Query, Store};
use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::Installer;
use crate::api::{Observation, Watches};
use crate::lock::builtin;
use crate::rules::WRITE_REFUSED;
use crate::{Event, Status};

const PARALLEL_REQUESTS: usize = 16;
/// Pods get a little more than the default grace period to end while they still have their rights. One on a node that is
/// down never ends, and must not hold the rest up.
const POD_PATIENCE: Duration = Duration::from_secs(35);
const STUCK_SHOWN: usize = 10;

#[derive(Clone)]
pub(super) struct Target {
    pub(super) key: ObjectKey,
    pub(super) component: String,
    pub(super) resource: ApiResource,
    pub(super) uid: String,
    /// False for what this run's own hooks have made.
    pub(super) is_counted: bool,
}

impl Target {
    pub(super) fn of(plan: &Plan, key: &ObjectKey, component: &str) -> Option<Self> {
        let uid = plan.facts.store.get(key)?.text("metadata.uid")?.to_owned();
        // The run may have upgraded the kind's CRD, and a deletion doesn't.
        let apis = if plan.options.deletes { &plan.facts.apis } else { &plan.apis };
        let resource = apis.preferred(&key.kind)?.clone();
        Some(Self { key: key.clone(), component: component.to_owned(), resource, uid, is_counted: true })
    }

    fn query(&self) -> Query {
        if self.key.kind == kinds::CRD {
            Query::one(&self.key)
        } else {
            Query::all(&self.key.kind, self.key.namespace())
        }
    }

    fn find<'a>(&self, store: &'a Store) -> Option<&'a Value> {
        store.get(&self.key).filter(|live| live.at("metadata.uid") == &self.uid)
    }
}

impl Installer {
    /// Says whether all are gone. If not, findings tell why.
    pub(super) async fn delete_together(&mut self, plan: &Plan, targets: Vec<Target>) -> Result<bool, Fault> {
        self.hold_lock().await?;
        let cluster = self.cluster.clone();
        let send = async |target: Target| {
            let Target { key, resource, uid, component, is_counted } = target.clone();
            let intent = if is_counted { Intent::Remove } else { Intent::CleanUpHook };
            let reply = cluster.destroy(plan, &Deletion { key, resource, uid: Some(uid), component, intent }).await;
            (
                reply.map(|it| match it {
                    Deleted::Terminating(live) => Some(live),
                    Deleted::Gone => Some(Value::Null),
                    _ => None,
                }),
                target,
            )
        };
        let mut replies = stream::iter(targets.clone()).map(&send).buffer_unordered(PARALLEL_REQUESTS);
        let mut lingering = Vec::new();
        while let Some((mut reply, target)) = replies.next().await {
            // A broken install must be removable, so a webhook that is down and due for deletion goes early.
            let mut cleared = BTreeSet::new();
            while let Some(blocker) = reply.as_ref().err().and_then(|error| dead_webhook(plan, error))
                && cleared.insert(blocker.key.clone())
            {
                if let (Ok(Some(_)), blocker) = send(blocker).await {
                    self.count_deletion(&blocker);
                }
                reply = self.delete_once_unregistered(&target).await;
            }
            match reply {
                Ok(Some(live)) if live.is_terminating() => lingering.push(target),
                Ok(Some(_)) => self.count_deletion(&target),
                Ok(None) => {}
                Err(error) if error.is_fatal() => return Err(cluster.fault(&error, "delete")),
                Err(error) => {
                    let finding = WRITE_REFUSED.error(format!("the server refused to delete {}", target.key));
                    self.tell(finding.note(error.message).about(target.key).in_component(target.component));
                }
            }
        }
        self.await_departure(lingering).await?;
        if !self.has_failed() {
            self.await_pods(plan, &targets).await?;
        }
        Ok(!self.has_failed())
    }

    /// Admission learns a moment later that a webhook is gone.
    async fn delete_once_unregistered(&self, target: &Target) -> Result<Option<Value>, ApiError> {
        let started = Instant::now();
        loop {
            match self.cluster.remove(&target.resource, &target.key, Some(&target.uid)).await {
                Err(error) if error.is_webhook_down() && started.elapsed() < Duration::from_secs(3) => {
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
                reply => return reply,
            }
        }
    }

    async fn await_departure(&mut self, mut lingering: Vec<Target>) -> Result<(), Fault> {
        let mut lookout = Lookout::new(self, lingering.iter().map(|it| (it.query(), it.resource.clone())));
        let deadline = Instant::now() + self.settings.timeout;
        let mut told = BTreeMap::new();
        while !lingering.is_empty() && lookout.next(deadline).await? {
            let gone: Vec<_> = lingering
                .extract_if(.., |it| lookout.has_seen(&it.query()) && it.find(&lookout.store).is_none())
                .collect();
            gone.iter().for_each(|target| self.count_deletion(target));
            let firsts: BTreeMap<_, _> = lingering.iter().rev().map(|it| (&it.component, it)).collect();
            for (component, target) in firsts {
                let Some(live) = target.find(&lookout.store) else { continue };
                let status = Status::Waiting { subject: target.key.to_string(), reason: hindrance(live) };
                if told.insert(component.clone(), status.clone()).as_ref() != Some(&status) {
                    (self.events)(Event::Component { component: component.clone(), status, done: 0, total: 0 });
                }
            }
        }
        for target in lingering.iter().take(STUCK_SHOWN) {
            let finding = stuck(target, target.find(&lookout.store), self.settings.timeout);
            self.tell(match lingering.len().saturating_sub(STUCK_SHOWN) {
                0 => finding,
                _ => finding.note(format!("{} are stuck in all", count(lingering.len(), "object"))),
            });
        }
        Ok(())
    }

    async fn await_pods(&self, plan: &Plan, targets: &[Target]) -> Result<(), Fault> {
        let has_pods = |it: &&Target| it.find(&plan.facts.store).is_some_and(|live| PodTemplate::of(live).is_some());
        let workloads: Vec<&Target> = targets.iter().filter(has_pods).collect();
        let queries: BTreeSet<_> = workloads.iter().map(|it| Query::all(&kinds::POD, it.key.namespace())).collect();
        let mut lookout = Lookout::new(self, queries.iter().map(|query| (query.clone(), builtin(&kinds::POD))));
        let deadline = Instant::now() + POD_PATIENCE.min(self.settings.timeout);
        let owners = PodOwners::of(&workloads);
        while !queries.iter().all(|query| lookout.has_seen(query))
            || lookout.store.list(&kinds::POD, None).any(|pod| owners.own(pod))
        {
            if !lookout.next(deadline).await? {
                break;
            }
        }
        Ok(())
    }
}

/// Workloads, in a form that tells their pods without a search.
struct PodOwners<'a> {
    uids: BTreeSet<&'a str>,
    /// By namespace and name. Their pods name only a ReplicaSet, whose name is the Deployment's with a hash.
    deployments: BTreeSet<(Option<&'a str>, &'a str)>,
}

impl<'a> PodOwners<'a> {
    fn of(workloads: &[&'a Target]) -> Self {
        let deployments = workloads.iter().map(|it| &it.key).filter(|key| key.kind == kinds::DEPLOYMENT);
        Self {
            uids: workloads.iter().map(|it| it.uid.as_str()).collect(),
            deployments: deployments.map(|key| (key.namespace(), key.name.as_str())).collect(),
        }
    }

    fn own(&self, pod: &Value) -> bool {
        let suffix = format!("-{}", pod.label("pod-template-hash").unwrap_or_default());
        pod.items("metadata.ownerReferences").iter().any(|owner| {
            let deployment = owner.text_or_empty("name").strip_suffix(&suffix);
            self.uids.contains(owner.text_or_empty("uid"))
                || deployment.is_some_and(|name| self.deployments.contains(&(pod.namespace(), name)))
        })
    }
}

/// The configuration, among those to be deleted, of the webhook that didn't answer.
fn dead_webhook(plan: &Plan, error: &ApiError) -> Option<Target> {
    let is_named = |hook: &Webhook| error.message.contains(&format!("failed calling webhook \"{}\"", hook.name()));
    let has_it = |key| plan.facts.store.get(key).is_some_and(|live| Webhook::all_of(live).iter().any(is_named));
    plan.removal.objects.iter().find(|it| has_it(&it.key)).and_then(|it| Target::of(plan, &it.key, &it.component))
}

fn hindrance(live: &Value) -> String {
    let finalizers: Vec<_> = live.texts("metadata.finalizers").chain(live.texts("spec.finalizers")).collect();
    match finalizers.len() {
        0 => "it is shutting down".to_owned(),
        1 => format!("it is held by the finalizer {}", quoted_list(finalizers)),
        _ => format!("it is held by the finalizers {}", quoted_list(finalizers)),
    }
}

fn stuck(target: &Target, live: Option<&Value>, waited: Duration) -> Finding {
    let reason = live.map_or("it can't be read".to_owned(), hindrance);
    let finding = DELETION_STUCK.error(format!("{} is still there after {waited:?}: {reason}", target.key));
    // A Namespace and a CRD say in their conditions what they still hold.
    let is_telling = |it: &&Value| {
        let kind = it.text_or_empty("type");
        it["status"] == "True" && (kind.starts_with("Namespace") || kind == "Terminating")
    };
    let conditions = live.into_iter().flat_map(|live| live.items("status.conditions")).filter(is_telling);
    conditions
        .fold(finding, |finding, condition| finding.note(condition.text_or_empty("message")))
        .about(target.key.clone())
        .in_component(&target.component)
        .help("get the finalizer's controller to run, then run this again; bringup strips no finalizer")
}

/// Follows some queries for a while.
struct Lookout {
    watches: Watches,
    cluster: crate::Cluster,
    store: Store,
    seen: BTreeSet<Query>,
}

impl Lookout {
    fn new(installer: &Installer, queries: impl Iterator<Item = (Query, ApiResource)>) -> Self {
        let mut watches = Watches::new(installer.cluster.clone());
        queries.for_each(|(query, resource)| watches.follow(&resource, query));
        Self { watches, cluster: installer.cluster.clone(), store: Store::default(), seen: BTreeSet::new() }
    }

    fn has_seen(&self, query: &Query) -> bool {
        self.seen.contains(query)
    }

    /// Takes in what has happened, and says whether anything did in time.
    async fn next(&mut self, deadline: Instant) -> Result<bool, Fault> {
        let observations = &mut self.watches.observations;
        let mut batch = Vec::new();
        if Instant::now() >= deadline || timeout_at(deadline, observations.recv_many(&mut batch, 1000)).await.is_err() {
            return Ok(false);
        }
        for observation in batch {
            match observation {
                Observation::Listed(query, objects) => self.record(query, objects),
                Observation::Changed(object) => self.store.insert(object),
                Observation::Deleted(object) => self.store.remove(&ObjectKey::of(&object)),
                Observation::Refused(_, error) if error.is_fatal() => {
                    return Err(self.cluster.fault(&error, "watch"));
                }
                // The kind itself is gone, or the user may not list pods.
                Observation::Refused(query, error) if error.is_not_found() || query.kind == kinds::POD => {
                    self.record(query, Vec::new());
                }
                Observation::Refused(..) | Observation::Noticed => {}
                Observation::Vanished(key) => self.store.remove(&key),
            }
        }
        Ok(true)
    }

    fn record(&mut self, query: Query, objects: Vec<Value>) {
        self.store.record(&query, objects);
        self.seen.insert(query);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_is_told_by_its_owners_uid_or_its_replica_sets_name() {
        let owners = PodOwners { uids: ["agent"].into(), deployments: [(Some("demo"), "web")].into() };
        let owns = |namespace: &str, name: &str, uid: &str| {
            let (labels, owner) = (json!({"pod-template-hash": "5d"}), json!({"name": name, "uid": uid}));
            owners.own(&json!({"metadata": {"namespace": namespace, "labels": labels, "ownerReferences": [owner]}}))
        };
        assert!(owns("demo", "web-5d", "set") && owns("demo", "any", "agent"));
        assert!(!owns("other", "web-5d", "set") && !owns("demo", "web-api-5d", "set"));
    }
}
