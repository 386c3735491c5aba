//! How far each step has come, and so which may start.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use bringup_model::ObjectKey;
use bringup_plan::{Gate, Milestone, Query, StepId};

use crate::protocol::Time;
use crate::schedule::{Link, Schedule};
use crate::state::{State, StepProgress, Tracked, Wait};

#[derive(Clone, Copy, Debug, Default)]
struct Blockers {
    of_start: usize,
    of_readiness: usize,
}

pub(crate) struct Steps {
    schedule: Arc<Schedule>,
    all: Vec<StepProgress>,
    blockers: Vec<Blockers>,
    /// Unsent steps whose prerequisites hold, the most urgent first.
    runnable: BTreeSet<(Reverse<u64>, StepId)>,
    /// Steps that have started and aren't over.
    active: BTreeSet<StepId>,
    by_object: BTreeMap<ObjectKey, Vec<StepId>>,
    open: usize,
}

impl Steps {
    /// `all` has the progress of each step of the schedule, which an earlier plan may have made.
    pub(crate) fn new(schedule: &Arc<Schedule>, all: Vec<StepProgress>, now: Time) -> Self {
        let mut steps = Self {
            schedule: schedule.clone(),
            blockers: vec![Blockers::default(); all.len()],
            runnable: BTreeSet::new(),
            active: BTreeSet::new(),
            by_object: BTreeMap::new(),
            open: all.iter().filter(|it| !it.state.is_over()).count(),
            all,
        };
        for step in schedule.ids() {
            let unmet = |gate| steps.unmet(step).filter(|link| link.gate == gate).count();
            steps.blockers[step.0] = Blockers { of_start: unmet(Gate::Start), of_readiness: unmet(Gate::Ready) };
            steps.reindex(step);
            if let Some(object) = &steps.all[step.0].object {
                steps.by_object.entry(object.key.clone()).or_default().push(step);
            }
        }
        for step in schedule.ids() {
            if steps.unmet(step).any(|link| steps[link.from].state.is_over()) {
                steps.stop(step, State::HeldBack, now);
            }
        }
        steps
    }

    pub(crate) fn are_over(&self) -> bool {
        self.open == 0
    }

    /// The most urgent step that may start, after `previous` in that order.
    pub(crate) fn next_runnable(&self, previous: Option<StepId>) -> Option<StepId> {
        let next = match previous.map(|step| self.rank(step)) {
            Some(rank) => self.runnable.range(rank..).find(|other| **other != rank),
            None => self.runnable.first(),
        };
        next.map(|(_, step)| *step)
    }

    pub(crate) fn active(&self) -> impl Iterator<Item = StepId> + '_ {
        self.active.iter().copied()
    }

    pub(crate) fn may_become_ready(&self, step: StepId) -> bool {
        self.blockers[step.0].of_readiness == 0
    }

    /// The links into a step that don't hold yet.
    pub(crate) fn unmet(&self, step: StepId) -> impl Iterator<Item = &Link> {
        self.schedule.links_into(step).filter(|link| {
            let from = &self[link.from];
            from.reached() < Some(link.reaches) && !(link.is_soft && from.state.is_over())
        })
    }

    /// A step, what it waits for, what that waits for, and so on down to one that is under way.
    pub(crate) fn chain_of_waits(&self, step: StepId) -> Vec<StepId> {
        let mut chain = vec![step];
        loop {
            let unmet = self.unmet(chain[chain.len() - 1]).map(|link| link.from).filter(|from| !chain.contains(from));
            match unmet.max_by_key(|from| (self[*from].reached().is_some(), self.schedule.priority(*from))) {
                Some(next) => chain.push(next),
                None => return chain,
            }
        }
    }

    /// Moves an open step to another open state.
    pub(crate) fn enter(&mut self, step: StepId, state: State) {
        debug_assert!(!state.is_over() && !self[step].state.is_over());
        self[step].state = state;
        self.reindex(step);
    }

    /// Frees the steps that wait for this milestone.
    pub(crate) fn reach(&mut self, step: StepId, milestone: Milestone, now: Time) {
        let (before, schedule) = (self[step].reached(), self.schedule.clone());
        if before < Some(milestone) {
            self[step].milestones.push((milestone, now));
            let met = schedule.links_from(step).filter(|link| before < Some(link.reaches) && link.reaches <= milestone);
            met.for_each(|link| self.release(link));
        }
    }

    pub(crate) fn become_ready(&mut self, step: StepId, now: Time) {
        self.close(step, State::Ready, now);
        self.reach(step, Milestone::Ready, now);
    }

    /// Ends a step without readiness, and holds back all that still waits for it.
    pub(crate) fn stop(&mut self, step: StepId, state: State, now: Time) {
        let schedule = self.schedule.clone();
        let mut stopping = vec![(step, state)];
        while let Some((step, state)) = stopping.pop() {
            if self[step].state.is_over() {
                continue;
            }
            self.close(step, state, now);
            let reached = self[step].reached();
            for link in schedule.links_from(step).filter(|link| reached < Some(link.reaches)) {
                if link.is_soft {
                    self.release(link);
                } else {
                    stopping.push((link.to, State::HeldBack));
                }
            }
        }
    }

    /// Waits again for a step that was ready. Its timeout starts anew only once, so that flapping comes to an end.
    pub(crate) fn reopen(&mut self, step: StepId, now: Time) {
        let since = *self[step].relapsed_at.get_or_insert(now);
        self[step].state = State::Waiting(Wait { free_since: Some(since), ..Wait::default() });
        self.open += 1;
        self.reindex(step);
    }

    pub(crate) fn track(&mut self, step: StepId, object: Tracked) {
        self.by_object.entry(object.key.clone()).or_default().push(step);
        self[step].object = Some(object);
    }

    pub(crate) fn tracking(&self, key: &ObjectKey) -> &[StepId] {
        self.by_object.get(key).map_or(&[], Vec::as_slice)
    }

    /// Visits the tracked objects that a query names, whatever its selectors.
    pub(crate) fn visit_objects(&mut self, query: &Query, mut visit: impl FnMut(&mut Tracked)) {
        let first = query.kind.named(query.namespace.as_deref(), query.name.as_deref().unwrap_or_default());
        let is_named = |key: &ObjectKey| {
            key.kind == query.kind
                && (query.namespace.is_none() || key.namespace == query.namespace)
                && query.name.as_ref().is_none_or(|name| *name == key.name)
        };
        for step in self.by_object.range(first..).take_while(|(key, _)| is_named(key)).flat_map(|(_, steps)| steps) {
            self.all[step.0].object.iter_mut().for_each(&mut visit);
        }
    }

    fn close(&mut self, step: StepId, state: State, now: Time) {
        debug_assert!(!self[step].state.is_over());
        (self[step].state, self[step].ended_at) = (state, Some(now));
        self.open -= 1;
        self.reindex(step);
    }

    fn release(&mut self, link: &Link) {
        let blockers = &mut self.blockers[link.to.0];
        *if link.gate == Gate::Start { &mut blockers.of_start } else { &mut blockers.of_readiness } -= 1;
        self.reindex(link.to);
    }

    fn reindex(&mut self, step: StepId) {
        let (state, rank) = (&self.all[step.0].state, self.rank(step));
        // A step that has started once may be retried, even if it went ahead of its prerequisites.
        if matches!(state, State::Retrying(_)) || state.is_unsent() && self.blockers[step.0].of_start == 0 {
            self.runnable.insert(rank);
        } else {
            self.runnable.remove(&rank);
        }
        if state.is_over() || matches!(state, State::Blocked | State::BehindWebhook(_)) {
            self.active.remove(&step);
        } else {
            self.active.insert(step);
        }
    }

    fn rank(&self, step: StepId) -> (Reverse<u64>, StepId) {
        (Reverse(self.schedule.priority(step)), step)
    }
}

impl Index<StepId> for Steps {
    type Output = StepProgress;

    fn index(&self, step: StepId) -> &StepProgress {
        &self.all[step.0]
    }
}

impl IndexMut<StepId> for Steps {
    fn index_mut(&mut self, step: StepId) -> &mut StepProgress {
        &mut self.all[step.0]
    }
}
