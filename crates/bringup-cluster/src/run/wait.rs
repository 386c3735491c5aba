//! Follows written objects until they are ready.

use std::sync::Arc;
use std::time::Duration;

use bringup_health::readiness::{self, Context, Verdict};
use bringup_model::{Json, ObjectKey, Role, Selector, kinds};
use bringup_plan::rules::readiness_unverified::READINESS_UNVERIFIED;
use bringup_plan::{Because, Gate, Item, Milestone, Query, SUBSCRIPTION, StepId, payload};
use serde_json::Value;
use tokio::time::Instant;

use super::Run;
use super::state::Phase;
use crate::Event;

/// How long a backend may run without becoming ready before we take it to be waiting for its registration.
const RUNNING_UNREADY: Duration = Duration::from_secs(2);

/// Resource versions of one object grow, so a watch that lags behind our own write can be told.
fn is_at_least(candidate: &Value, known: &Value) -> bool {
    let version = |object: &Value| object.text_or_empty("metadata.resourceVersion").parse::<u128>().ok();
    candidate.at("metadata.uid") == known.at("metadata.uid") && version(candidate) >= version(known)
}

impl Run<'_> {
    /// Gives the steps of an object its newest state from the store.
    pub(super) fn refresh(&mut self, key: &ObjectKey) {
        if let Some(object) = self.installer.store.shared(key) {
            self.hand_out(key, &object, false);
        }
    }

    pub(super) fn on_deleted(&mut self, object: Value) {
        let key = ObjectKey::of(&object);
        self.installer.store.remove(&key);
        self.hand_out(&key, &Arc::new(object), true);
    }

    fn hand_out(&mut self, key: &ObjectKey, object: &Arc<Value>, is_deleted: bool) {
        for step in self.by_key.get(key).into_iter().flatten() {
            let state = &mut self.steps[*step];
            if state.object.as_ref().is_none_or(|known| is_at_least(object, known)) {
                (state.object, state.is_deleted) = (Some(object.clone()), is_deleted);
            }
        }
    }

    pub(super) fn examine_all(&mut self) {
        for step in self.steps.waiting() {
            self.examine(step);
        }
    }

    /// The verdict on a step's object as it is now.
    pub(super) fn verdict(&self, step: StepId, item: &Item) -> Verdict {
        let state = &self.steps[step];
        let Some(mut object) = state.object.clone() else { return Verdict::Pending("it doesn't exist yet".to_owned()) };
        // A Job whose time to live is zero is deleted as soon as it has finished.
        if item.is(&kinds::JOB) && object.is_terminating() {
            bringup_model::FieldPath::from("metadata.deletionTimestamp").remove(Arc::make_mut(&mut object));
        }
        // To Helm, any hook but a Job or a Pod is ready once it is created.
        if item.hook().is_some() && !item.is(&kinds::JOB) && !item.is(&kinds::POD) && !item.is(&kinds::CRD) {
            return Verdict::Ready;
        }
        let context = Context {
            knowledge: &self.plan.knowledge,
            related: &self.installer.store,
            crd: self.plan.crd(&item.key.kind),
            waited: if state.is_touched {
                state.free_since.map(|since| since.elapsed()).unwrap_or_default()
            } else {
                Duration::MAX
            },
            earlier_status: state.earlier_status.as_ref(),
            has_controller: self
                .plan
                .graph
                .edges_into(step)
                .any(|edge| edge.because == Because::Operator && edge.gate == Gate::Ready)
                || self.plan.facts.apis.preferred(&item.key.kind).is_some(),
        };
        match readiness::judge(&object, &context) {
            Verdict::Pending(_) if state.is_deleted && item.role != Role::Awaited => {
                Verdict::Failed("something deleted it".to_owned())
            }
            Verdict::Ready if item.is(&SUBSCRIPTION) => self.await_operator_crds(&object),
            Verdict::Ready if item.role == Role::Awaited && payload::is_upgrade(&self.plan, item.owner()) => {
                readiness::cluster_operator::verdict(&object, Some(&item.body))
            }
            verdict => verdict,
        }
    }

    pub(super) fn examine(&mut self, step: StepId) {
        if self.steps[step].phase != Phase::Waiting
            || self.steps[step].inquiry.ended.is_some()
            || self.busy.contains(&step)
        {
            return;
        }
        let plan = self.plan.clone();
        let is_free = self.steps.may_become_ready(step);
        if is_free {
            self.steps[step].free_since.get_or_insert_with(Instant::now);
        }
        let Some(item) = plan.item_at(step) else {
            return self.verify(step);
        };
        let verdict = self.verdict(step, item);
        self.note_milestones(step, item);
        match verdict {
            Verdict::Failed(reason) => self.fail_unready(step, &reason),
            Verdict::Pending(reason) => {
                let state = &mut self.steps[step];
                state.reason = state.inquiry.summary.clone().unwrap_or(reason);
                if let Some(query) = state.object.as_ref().and_then(|it| readiness::related(it, &plan.knowledge)) {
                    self.follow(query);
                }
                self.follow_own(step, item);
                self.tend_subscription(step, item);
            }
            _ if !is_free => self.follow_own(step, item),
            _ if self.needs_proof(step) => self.verify(step),
            verdict => self.accept(step, item, verdict),
        }
    }

    fn follow_own(&mut self, step: StepId, item: &Item) {
        let Some(resource) = self.resource_of(item) else { return };
        // A kind that seemed to have no status may turn out to have one.
        let query = self
            .own_query(item, &resource)
            .unwrap_or_else(|| Query::one(self.steps[step].key.as_ref().unwrap_or(&item.key)));
        match self.installer.unreadable.get(&query).filter(|error| error.code == 403).cloned() {
            Some(error) if self.steps[step].applied_at.is_some_and(|at| at.elapsed() > Duration::from_secs(5)) => {
                self.fail_unready(step, &format!("it can't be watched: {error}"));
            }
            _ => match self.steps[step].object.as_ref().filter(|_| item.is(&kinds::CRD)) {
                Some(crd) => self.installer.watches.follow_from(&resource, crd),
                None => self.installer.watches.follow(&resource, query),
            },
        }
    }

    fn note_milestones(&mut self, step: StepId, item: &Item) {
        let Some(object) = self.steps[step].object.clone() else { return };
        let Some(template) = item.template() else { return self.steps.advance(step, Milestone::Started) };
        if !readiness::has_created_pods(&object) {
            return;
        }
        self.steps.advance(step, Milestone::PodsCreated);
        let is_awaited = self.plan.graph.edges_from(step).any(|edge| edge.reaches == Milestone::Started);
        if !is_awaited || !self.steps[step].is_touched && self.verdict(step, item) == Verdict::Ready {
            return;
        }
        self.follow(Query::all(&kinds::POD, item.namespace()));
        let pods = self.installer.store.select(&kinds::POD, item.namespace(), &Selector::of_labels(template.labels()));
        let is_ready = pods.iter().any(|pod| pod.holds("Ready"));
        if pods.into_iter().any(readiness::has_run) {
            let since = self.steps[step].running_since.get_or_insert_with(Instant::now);
            if is_ready || since.elapsed() >= RUNNING_UNREADY {
                self.steps.advance(step, Milestone::Started);
            }
        }
    }

    pub(super) fn accept(&mut self, step: StepId, item: &Item, verdict: Verdict) {
        match verdict {
            Verdict::Unverified(reason) if !self.steps[step].is_proven => {
                let finding = READINESS_UNVERIFIED.note(format!("{} is unverified: {reason}", item.key));
                self.tell(finding.at(item, "", ""));
            }
            _ => self.note_held_upgrade(step, item),
        }
        self.become_ready(step);
    }

    pub(super) fn become_ready(&mut self, step: StepId) {
        let state = &self.steps[step];
        if let Some(key) = state.key.clone().filter(|_| !state.reason.is_empty()) {
            if key.kind == kinds::CRD {
                self.installer.watches.stop(&Query::one(&key));
            }
            (self.installer.events)(Event::Ready { component: self.component_name(step), object: key });
        }
        self.steps.advance(step, Milestone::Ready);
    }
}
