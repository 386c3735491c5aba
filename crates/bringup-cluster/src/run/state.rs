//! How far each step has come, and so which may start.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use bringup_model::ObjectKey;
use bringup_plan::{Edge, Gate, Milestone, Plan, StepId, Strength};
use serde_json::Value;
use tokio::time::Instant;

use super::diagnose::Inquiry;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Phase {
    /// Not written yet.
    #[default]
    Pending,
    /// Written, or in no need of that, and not ready yet.
    Waiting,
    Ready,
    Failed,
    HeldBack,
}

impl Phase {
    pub(super) fn is_over(self) -> bool {
        !matches!(self, Self::Pending | Self::Waiting)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct State {
    pub(super) phase: Phase,
    pub(super) reached: Option<Milestone>,
    history: Vec<(Milestone, Instant)>,
    /// Why it isn't ready, in a few words.
    pub(super) reason: String,
    pub(super) inquiry: Inquiry,
    /// How often it was ready, and then wasn't at the end of the run.
    pub(super) relapses: u32,
    /// The key of its object in the cluster, which has a generated name and a late kind's namespace filled in.
    pub(super) key: Option<ObjectKey>,
    /// Its object as last seen, and never older than our write.
    pub(super) object: Option<Arc<Value>>,
    pub(super) is_deleted: bool,
    /// Whether this run has changed its object.
    pub(super) is_touched: bool,
    pub(super) earlier_status: Option<Value>,
    /// For a webhook configuration, whether a dry run has shown that it answers.
    pub(super) is_proven: bool,
    pub(super) started_at: Option<Instant>,
    pub(super) applied_at: Option<Instant>,
    /// Since when it has been written and all that its readiness needs has been ready.
    pub(super) free_since: Option<Instant>,
    /// Since when one of its pods has been running.
    pub(super) running_since: Option<Instant>,
    /// Since when OLM's objects have shown that it won't become ready.
    pub(super) doubted_since: Option<Instant>,
    pub(super) setback_since: Option<Instant>,
    pub(super) retry_at: Option<Instant>,
    pub(super) ended_at: Option<Instant>,
}

/// What depends on the graph, and so isn't carried over to a later plan.
#[derive(Clone, Copy, Debug, Default)]
struct Blockers {
    of_start: usize,
    of_readiness: usize,
}

pub(super) struct Steps {
    plan: Arc<Plan>,
    states: Vec<State>,
    blockers: Vec<Blockers>,
    /// Pending steps whose prerequisites hold, the most urgent first.
    runnable: BTreeSet<(Reverse<u64>, StepId)>,
    waiting: BTreeSet<StepId>,
    open: usize,
}

impl Steps {
    pub(super) fn new(plan: &Arc<Plan>, mut earlier: BTreeMap<String, State>) -> Self {
        let graph = &plan.graph;
        let carried = |step| {
            if earlier.is_empty() { State::default() } else { earlier.remove(&plan.describe(step)).unwrap_or_default() }
        };
        let states: Vec<State> = graph.ids().map(carried).collect();
        let open = states.iter().filter(|state| !state.phase.is_over()).count();
        let waiting = graph.ids().filter(|step| states[step.0].phase == Phase::Waiting).collect();
        let blockers = vec![Blockers::default(); states.len()];
        let mut steps = Self { plan: plan.clone(), states, blockers, runnable: BTreeSet::new(), waiting, open };
        for step in graph.ids() {
            let unmet = |gate| steps.unmet(step).filter(|edge| edge.gate == gate).count();
            steps.blockers[step.0] = Blockers { of_start: unmet(Gate::Start), of_readiness: unmet(Gate::Ready) };
            steps.enqueue(step);
        }
        for step in graph.ids() {
            if steps.unmet(step).any(|edge| steps[edge.from].phase.is_over()) {
                steps.stop(step, Phase::HeldBack);
            }
        }
        steps
    }

    pub(super) fn into_states(self) -> Vec<(StepId, State)> {
        self.plan.graph.ids().zip(self.states).collect()
    }

    pub(super) fn are_over(&self) -> bool {
        self.open == 0
    }

    /// The most urgent step that may start, after `previous` in that order.
    pub(super) fn next_runnable(&self, previous: Option<StepId>) -> Option<StepId> {
        let next = match previous.map(|step| self.rank(step)) {
            Some(rank) => self.runnable.range(rank..).find(|other| **other != rank),
            None => self.runnable.first(),
        };
        next.map(|(_, step)| *step)
    }

    /// Whether it is under way, or nothing in the graph keeps it from starting.
    pub(super) fn may_start(&self, step: StepId) -> bool {
        !self[step].phase.is_over() && self.blockers[step.0].of_start == 0
    }

    pub(super) fn may_become_ready(&self, step: StepId) -> bool {
        self.blockers[step.0].of_readiness == 0
    }

    pub(super) fn waiting(&self) -> Vec<StepId> {
        self.waiting.iter().copied().collect()
    }

    /// When a step reached a milestone, if it has.
    pub(super) fn time_of(&self, step: StepId, milestone: Milestone) -> Option<Instant> {
        self[step].history.iter().find(|(reached, _)| *reached >= milestone).map(|(_, at)| *at)
    }

    /// The edges into a step that don't hold yet. A mere hint from a step that has failed is given up.
    pub(super) fn unmet(&self, step: StepId) -> impl Iterator<Item = &Edge> {
        self.plan.graph.edges_into(step).filter(|edge| {
            let from = &self[edge.from];
            from.reached < Some(edge.reaches) && !(edge.strength == Strength::Hint && from.phase.is_over())
        })
    }

    pub(super) fn advance(&mut self, step: StepId, milestone: Milestone) {
        let before = self[step].reached;
        if before >= Some(milestone) {
            if milestone == Milestone::Ready && self[step].phase == Phase::Waiting {
                self.enter(step, Phase::Ready);
            }
            return;
        }
        self[step].reached = Some(milestone);
        self[step].history.push((milestone, Instant::now()));
        self.enter(step, if milestone == Milestone::Ready { Phase::Ready } else { Phase::Waiting });
        let plan = self.plan.clone();
        for edge in plan.graph.edges_from(step).filter(|edge| before < Some(edge.reaches) && edge.reaches <= milestone)
        {
            self.release(edge);
        }
    }

    /// Waits again for a step that was ready. Its timeout starts anew only once, so that flapping comes to an end.
    pub(super) fn reopen(&mut self, step: StepId) {
        self[step].relapses += 1;
        if self[step].relapses == 1 {
            self[step].free_since = None;
        }
        self[step].inquiry = Inquiry::default();
        self.open += 1;
        self.enter(step, Phase::Waiting);
    }

    /// Ends a step without readiness, and holds back all that still waits for it.
    pub(super) fn stop(&mut self, step: StepId, phase: Phase) {
        let plan = self.plan.clone();
        let mut open = vec![(step, phase)];
        while let Some((step, phase)) = open.pop() {
            if self[step].phase.is_over() {
                continue;
            }
            self.enter(step, phase);
            let reached = self[step].reached;
            for edge in plan.graph.edges_from(step).filter(|edge| reached < Some(edge.reaches)) {
                if edge.strength == Strength::Hint {
                    self.release(edge);
                } else {
                    open.push((edge.to, Phase::HeldBack));
                }
            }
        }
    }

    fn enter(&mut self, step: StepId, phase: Phase) {
        self[step].phase = phase;
        self.runnable.remove(&self.rank(step));
        if phase.is_over() {
            self.waiting.remove(&step);
            self[step].ended_at = Some(Instant::now());
            self.open -= 1;
        } else {
            self.waiting.insert(step);
        }
    }

    fn release(&mut self, edge: &Edge) {
        let blockers = &mut self.blockers[edge.to.0];
        *if edge.gate == Gate::Start { &mut blockers.of_start } else { &mut blockers.of_readiness } -= 1;
        self.enqueue(edge.to);
    }

    fn enqueue(&mut self, step: StepId) {
        if self[step].phase == Phase::Pending && self.may_start(step) {
            self.runnable.insert(self.rank(step));
        }
    }

    fn rank(&self, step: StepId) -> (Reverse<u64>, StepId) {
        (Reverse(self.plan.graph[step].priority), step)
    }
}

impl Index<StepId> for Steps {
    type Output = State;

    fn index(&self, step: StepId) -> &State {
        &self.states[step.0]
    }
}

impl IndexMut<StepId> for Steps {
    fn index_mut(&mut self, step: StepId) -> &mut State {
        &mut self.states[step.0]
    }
}
