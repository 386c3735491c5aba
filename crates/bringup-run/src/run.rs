//! What every kind of step works on, and the few moves that they all make.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bringup_model::{ApiError, Finding, ObjectKey};
use bringup_plan::inventory::Inventory;
use bringup_plan::unfinished::UnfinishedHooks;
use bringup_plan::{Milestone, Plan, Query, StepId};

use crate::event::{Event, Outcome, Summary};
use crate::protocol::{Effect, Request, RevisionState, Settings, Ticket, Time};
use crate::retry::Retry;
use crate::rules::write_refused::WRITE_REFUSED;
use crate::schedule::Schedule;
use crate::state::{Failure, State, StepProgress, Wait};
use crate::steps::Steps;
use crate::view::View;

pub(crate) struct Run {
    pub(crate) now: Time,
    pub(crate) settings: Settings,
    pub(crate) schedule: Arc<Schedule>,
    pub(crate) steps: Steps,
    pub(crate) view: View,
    /// The stack's inventory, as the cluster has it or is about to.
    pub(crate) inventory: Inventory,
    /// The same, for a stack without a name.
    pub(crate) unfinished: UnfinishedHooks,
    pub(crate) revision: RevisionState,
    /// Objects outside the stack that the run changes, each once. `None` if it has, and else the key of who tries.
    pub(crate) amending: BTreeMap<ObjectKey, Option<ObjectKey>>,
    pub(crate) outstanding: BTreeMap<Ticket, StepId>,
    pub(crate) summary: Summary,
    tickets: u64,
    effects: Vec<Effect>,
}

impl Run {
    pub(crate) fn new(plan: &Arc<Plan>, settings: Settings) -> Self {
        let schedule = Arc::new(Schedule::of(plan));
        let mut view = View::default();
        view.rebase(plan.facts.store.clone());
        Self {
            now: Time::ZERO,
            settings,
            steps: Steps::new(&schedule, schedule.ids().map(|_| StepProgress::default()).collect(), Time::ZERO),
            schedule,
            view,
            inventory: plan.inventories.own.clone(),
            unfinished: UnfinishedHooks::of(&plan.facts),
            revision: RevisionState::default(),
            amending: BTreeMap::new(),
            outstanding: BTreeMap::new(),
            summary: Summary::default(),
            tickets: 0,
            effects: Vec::new(),
        }
    }

    /// Watches go first, so that none misses what a request brings about.
    pub(crate) fn take_effects(&mut self) -> Vec<Effect> {
        self.effects.splice(..0, self.view.effects.drain(..));
        std::mem::take(&mut self.effects)
    }

    pub(crate) fn push(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub(crate) fn emit(&mut self, event: Event) {
        self.push(Effect::Emit(event));
    }

    pub(crate) fn tell(&mut self, finding: Finding) {
        self.emit(Event::Finding(Box::new(finding.clone())));
        self.summary.findings.push(finding);
    }

    /// Tells what became of an object, and counts it.
    pub(crate) fn tell_outcome(&mut self, component: &str, object: &ObjectKey, outcome: Outcome) {
        *self.summary.outcomes.entry(outcome).or_default() += 1;
        self.emit(Event::Applied { component: component.to_owned(), object: object.clone(), outcome });
    }

    pub(crate) fn request(&mut self, request: Request) -> Ticket {
        self.tickets += 1;
        self.push(Effect::Request(Ticket(self.tickets), request));
        Ticket(self.tickets)
    }

    /// Sends a request for a step, which sends no other until the reply.
    pub(crate) fn send(&mut self, step: StepId, request: Request) {
        let state = match &self.steps[step].state {
            State::Waiting(wait) => State::Probing(wait.clone()),
            state => State::Sending(state.retry().cloned()),
        };
        self.steps.enter(step, state);
        let ticket = self.request(request);
        self.outstanding.insert(ticket, step);
    }

    /// Schedules another try of the step's request, and says whether the patience allows one.
    pub(crate) fn try_again(&mut self, step: StepId, words: &str, patience: Duration) -> bool {
        let (earlier, timeout) = (self.steps[step].state.retry(), self.timeout_of(step));
        let Some(retry) = Retry::after(earlier, words, patience, timeout, self.now) else { return false };
        self.steps[step].was_waited_for = true;
        match self.steps[step].state.wait_mut() {
            Some(wait) => (wait.retry, wait.reason) = (Some(retry), None),
            None => self.steps.enter(step, State::Retrying(retry)),
        }
        true
    }

    pub(crate) fn begin_waiting(&mut self, step: StepId) {
        self.steps.enter(step, State::Waiting(Wait::default()));
        self.steps.reach(step, Milestone::Applied, self.now);
    }

    pub(crate) fn keep_waiting(&mut self, step: StepId, reason: String) {
        self.steps[step].was_waited_for = true;
        if let Some(wait) = self.steps[step].state.wait_mut() {
            wait.reason = Some(reason);
        }
    }

    pub(crate) fn become_ready(&mut self, step: StepId) {
        self.steps.become_ready(step, self.now);
    }

    /// The step has failed. It stays open for a moment, until its cause is known.
    pub(crate) fn give_up(&mut self, step: StepId, failure: Failure) {
        self.steps.enter(step, State::Explaining { failure, since: self.now });
    }

    pub(crate) fn fail(&mut self, step: StepId, findings: impl IntoIterator<Item = Finding>) {
        findings.into_iter().for_each(|finding| self.tell(finding));
        self.steps.stop(step, State::Failed, self.now);
    }

    pub(crate) fn fail_with_refusal(&mut self, step: StepId, error: &ApiError) {
        let item = self.schedule.planned(step).and_then(|planned| planned.item());
        let words = item.map_or_else(|| error.message.clone(), |item| item.masked(&error.message));
        let finding = WRITE_REFUSED
            .error(format!("the server refused {}", self.schedule.describe(step)))
            .note(words)
            .help("change the object as the API server's message says, and apply again");
        self.fail(step, [self.locate(step, finding, error.causes.first().map_or("", |(field, _)| field))]);
    }

    /// Points a finding at a field of the step's object, or else at its component.
    pub(crate) fn locate(&self, step: StepId, finding: Finding, field: &str) -> Finding {
        match self.schedule.planned(step).map(|planned| (planned.item(), planned.component())) {
            Some((Some(item), _)) => finding.at(item, field, ""),
            Some((None, component)) => finding.in_component(&component.name).label(component.declared.clone(), ""),
            None => finding,
        }
    }

    pub(crate) fn timeout_of(&self, step: StepId) -> Duration {
        self.schedule.planned(step).and_then(|planned| planned.component().timeout).unwrap_or(self.settings.timeout)
    }

    /// When a waiting step's time was up, if it is.
    pub(crate) fn overdue_since(&self, step: StepId) -> Option<Time> {
        let since = self.steps[step].state.wait()?.free_since?.max(self.steps[step].advanced_at);
        Some(since.saturating_add(self.timeout_of(step))).filter(|end| *end < self.now)
    }

    pub(crate) fn time_out(&mut self, step: StepId) {
        self.give_up(step, Failure::TimedOut { after: self.timeout_of(step), reason: self.steps[step].state.reason() });
    }

    /// Follows a query whose next change a step is waiting for, if its kind is served.
    pub(crate) fn wait_on(&mut self, query: &Query) {
        if let Some(resource) = self.schedule.plan.apis.preferred(&query.kind) {
            self.view.wait_on(resource, query, self.now);
        }
    }

    /// Whether each of these has its answer, or can't be read.
    pub(crate) fn are_answered(&self, queries: &[Query]) -> bool {
        queries.iter().all(|it| self.view.is_decided(it) || self.schedule.plan.apis.preferred(&it.kind).is_none())
    }

    /// Whether all these were read since then. Those that weren't are asked for.
    pub(crate) fn are_read_since<'a>(&mut self, queries: impl IntoIterator<Item = &'a Query>, since: Time) -> bool {
        let served = queries.into_iter().filter_map(|it| Some((self.schedule.plan.apis.preferred(&it.kind)?, it)));
        served.filter(|(resource, query)| !self.view.is_read_since(resource, query, since, self.now)).count() == 0
    }
}
