//! Starts the steps whose turn it is.

use std::time::Duration;

use bringup_model::{ApiError, ApiResource, DeletePolicy, HookEvent, Json, ObjectKey, Role, kinds};
use bringup_plan::status::is_ready_when_stored;
use bringup_plan::{Action, Change, Item, ItemId, Milestone, Query, StepId};
use tokio::time::Instant;

use super::state::Phase;
use super::{Done, Run};
use crate::write::{Job, Written};
use crate::{Event, Outcome, record};

const PARALLEL_REQUESTS: usize = 16;
/// A large CRD takes the server a core for a second, and more at once would only slow the urgent steps down.
const PARALLEL_CRDS: usize = 2;
/// How long a webhook's registration waits for a bystander's controller to create its pods.
const POD_CREATION: Duration = Duration::from_secs(5);

impl Run<'_> {
    /// Starts steps, only of `among` if that is given. Returns the deferred components whose turn has come.
    pub(super) fn start_what_can(&mut self, among: Option<&Vec<StepId>>) -> Vec<String> {
        let plan = self.plan.clone();
        let mut due = Vec::new();
        let mut previous = None;
        while let Some(step) = self.steps.next_runnable(previous).filter(|_| self.tasks.len() < PARALLEL_REQUESTS) {
            previous = Some(step);
            let item = plan.item_at(step);
            let is_crd = item.is_some_and(|item| item.is(&kinds::CRD) && item.is_written());
            let state = &self.steps[step];
            if plan.graph[step].action == Action::Resolve && among.is_none() {
                due.push(self.component_name(step));
            } else if !self.busy.contains(&step)
                && due.is_empty()
                && among.is_none_or(|among| among.contains(&step))
                && state.retry_at.is_none_or(|at| at <= Instant::now())
                && !(is_crd && self.crds_in_flight() >= PARALLEL_CRDS)
                && self.is_clear_of_webhooks(step)
            {
                self.start(step);
                // A step that needed no request may have freed more urgent ones.
                previous = previous.filter(|_| self.steps[step].phase == Phase::Pending);
            }
        }
        due.sort();
        due.dedup();
        due
    }

    fn crds_in_flight(&self) -> usize {
        let is_crd = |step: &&StepId| self.plan.item_at(**step).is_some_and(|item| item.is(&kinds::CRD));
        self.busy.iter().filter(is_crd).filter(|step| self.steps[**step].phase == Phase::Pending).count()
    }

    /// Keeps bystanders out of the time between a fail-closed webhook's registration and its first answer.
    fn is_clear_of_webhooks(&mut self, step: StepId) -> bool {
        let graph = &self.plan.graph;
        let is_unanswered = |webhook: &&StepId| {
            let state = &self.steps[**webhook];
            state.phase != Phase::Ready && (self.busy.contains(webhook) || state.reached.is_some())
        };
        if let Some(webhook) = graph[step].avoids.iter().find(is_unanswered).copied() {
            self.steps[step].reason = format!("{} would refuse it until it answers", self.plan.describe(webhook));
            if self.steps[webhook].phase.is_over() {
                self.steps.stop(step, Phase::HeldBack);
            }
            return false;
        }
        let is_in_flight = |bystander: &StepId| {
            let state = &self.steps[*bystander];
            let lacks_pods = state.reached == Some(Milestone::Applied)
                && state.applied_at.is_some_and(|at| at.elapsed() < POD_CREATION);
            graph[*bystander].avoids.contains(&step) && (state.phase == Phase::Pending || lacks_pods)
        };
        graph[step].probes.is_empty() || !self.busy.iter().chain(&self.steps.waiting()).any(is_in_flight)
    }

    fn start(&mut self, step: StepId) {
        let plan = self.plan.clone();
        self.steps[step].started_at.get_or_insert_with(Instant::now);
        match &plan.graph[step].action {
            Action::Apply(item) | Action::Hook(item, _) => self.start_item(step, *item),
            Action::FinishHooks(event) => {
                let deletion = self.delete_hooks(plan.graph[step].component, *event, true);
                self.spawn(step, async move { deletion.await.map(|()| Done::Finished).map_err(Into::into) });
            }
            Action::AwaitKind { .. } => {
                plan.apis.preferred(&kinds::CRD).inspect(|crds| self.installer.watches.notice(crds));
                self.steps.advance(step, Milestone::Applied);
                self.examine(step);
            }
            Action::Finish if record::is_due(&plan, plan.graph[step].component) => {
                let recording =
                    record::write(self.installer.cluster.clone(), plan.clone(), plan.graph[step].component, true);
                self.spawn(step, async move { recording.await.map(|()| Done::Finished).map_err(Into::into) });
            }
            Action::Finish | Action::Barrier { .. } => self.become_ready(step),
            Action::Resolve => {}
        }
    }

    pub(super) fn resource_of(&self, item: &Item) -> Option<ApiResource> {
        let discovered = || self.installer.discovered.get(&(item.key.kind.clone(), item.version().to_owned()));
        item.resource.as_ref().or_else(discovered).cloned()
    }

    fn start_item(&mut self, step: StepId, id: ItemId) {
        let plan = self.plan.clone();
        let item = &plan.items[id];
        if item.change == Change::None {
            let object = self.installer.store.shared(&item.key);
            return self.on_written(step, Written { key: item.key.clone(), outcome: Outcome::Unchanged, object });
        }
        let Some(resource) = self.resource_of(item) else {
            // An aggregated API's kinds are known only once it is available.
            return self.discover_then_retry(step, item);
        };
        // A Job may be deleted the moment it ends, so its watch has to be there first.
        if let Some(query) = self.own_query(item, &resource).filter(|_| item.template().is_some()) {
            self.installer.watches.follow(&resource, query.clone());
            if item.is(&kinds::JOB) && !self.installer.answered.contains(&query) {
                return;
            }
        }
        let is_unproven = |webhook: &StepId| self.steps[*webhook].reached.is_some() && !self.steps[*webhook].is_proven;
        let rehearses = self.steps[step].setback_since.is_some()
            || item.resource.is_none()
            || item.is(&kinds::POD)
            || self.is_counted_by_quota(item, &resource)
            || plan.graph[step].passes.iter().any(is_unproven)
            || plan.crd(&item.key.kind).is_some_and(|crd| crd.at("spec.conversion.strategy") == "Webhook");
        let job = Job { cluster: self.installer.cluster.clone(), plan: plan.clone(), item: id, resource, rehearses };
        self.spawn(step, async move { job.run().await.map(Done::Written) });
    }

    /// A quota refuses objects of a new kind until it has counted them once.
    fn is_counted_by_quota(&self, item: &Item, resource: &ApiResource) -> bool {
        let shipped = self.plan.items.of_kind(&kinds::RESOURCE_QUOTA).map(|(_, quota)| &quota.body);
        let mut quotas = shipped.chain(self.installer.store.list(&kinds::RESOURCE_QUOTA, item.namespace()));
        let count = format!("count/{}.{}", resource.plural, resource.kind.group);
        self.plan.shipped_crd(&item.key.kind).is_some()
            && quotas.any(|quota| quota.at("spec.hard").get(&count).is_some())
    }

    /// What to follow while the item isn't ready, if there is anything to wait for.
    pub(super) fn own_query(&self, item: &Item, resource: &ApiResource) -> Option<Query> {
        let is_awaited = item.role == Role::Awaited;
        if !is_awaited && is_ready_when_stored(&item.body, &self.plan.knowledge, self.plan.crd(&item.key.kind)) {
            return None;
        }
        let namespace = resource.namespaced.then(|| item.namespace().unwrap_or(self.plan.default_namespace(item)));
        Some(if item.is(&kinds::CRD) { Query::one(&item.key) } else { Query::all(&item.key.kind, namespace) })
    }

    pub(super) fn on_written(&mut self, step: StepId, Written { key, outcome, object }: Written) {
        let plan = self.plan.clone();
        let Some(item) = plan.item_at(step) else { return };
        if !matches!(item.role, Role::Awaited) && (item.role != Role::Tombstone || outcome == Outcome::Deleted) {
            *self.installer.report.outcomes.entry(outcome).or_default() += 1;
            (self.installer.events)(Event::Applied {
                component: self.component_name(step),
                object: key.clone(),
                outcome,
            });
        }
        let generation = |object: &serde_json::Value| object.number("metadata.generation");
        let is_respecified = outcome == Outcome::Configured
            && plan.live(item).and_then(generation) != object.as_deref().and_then(generation);
        let state = &mut self.steps[step];
        state.earlier_status = object.as_ref().filter(|_| is_respecified).map(|object| object["status"].clone());
        (state.object, state.key, state.applied_at) = (object, Some(key.clone()), Some(Instant::now()));
        (state.is_touched, state.setback_since, state.retry_at) = (outcome != Outcome::Unchanged, None, None);
        if item.role == Role::Tombstone {
            return self.become_ready(step);
        }
        // A claim's readiness reads its class.
        if let Some(class) = state.object.as_deref().filter(|_| item.is(&kinds::STORAGE_CLASS)) {
            self.installer.store.insert(class.clone());
        }
        self.by_key.entry(key.clone()).or_default().push(step);
        self.refresh(&key);
        self.steps.advance(step, Milestone::Applied);
        self.examine(step);
    }

    /// Deletes the hooks of an event that ask for it, last first. Helm never deletes a CRD in this way.
    pub(super) fn delete_hooks(
        &self,
        component: usize,
        event: HookEvent,
        has_succeeded: bool,
    ) -> impl Future<Output = Result<(), ApiError>> + use<> {
        let graph = &self.plan.graph;
        let mut doomed: Vec<(Option<Instant>, ApiResource, ObjectKey, Option<String>)> = Vec::new();
        for step in graph.ids().filter(|step| graph[*step].component == component) {
            let (Action::Hook(item, own_event), state) = (&graph[step].action, &self.steps[step]) else { continue };
            let item = &self.plan.items[*item];
            let policy = if has_succeeded || state.phase == Phase::Ready {
                DeletePolicy::Succeeded
            } else {
                DeletePolicy::Failed
            };
            let asks = *own_event == event && item.hook().is_some_and(|hook| hook.delete_policies.contains(&policy));
            if let (true, Some(resource), Some(key), Some(object)) =
                (asks && !item.is(&kinds::CRD), self.resource_of(item), &state.key, &state.object)
            {
                doomed.push((state.applied_at, resource, key.clone(), object.text("metadata.uid").map(str::to_owned)));
            }
        }
        doomed.sort_by_key(|(applied_at, ..)| std::cmp::Reverse(*applied_at));
        let cluster = self.installer.cluster.clone();
        async move {
            for (_, resource, key, uid) in doomed {
                cluster.delete(&resource, &key, uid.as_deref()).await?;
            }
            Ok(())
        }
    }
}
