//! Sums a run up: what was held back, when each step ran, and which steps decided how long it took.

use std::time::Duration;

use bringup_plan::{Action, Gate, Milestone, StepId};

use crate::event::Interval;
use crate::run::Run;
use crate::state::State;

pub(crate) fn sum_up(run: &mut Run) {
    let schedule = run.schedule.clone();
    for planned in schedule.installs().filter(|it| matches!(run.steps[it.id()].state, State::HeldBack)) {
        if matches!(planned.action(), Action::Apply(_) | Action::Hook(..) | Action::Resolve) {
            let steps = run.summary.held_back.entry(planned.component().name.clone()).or_default();
            steps.push(schedule.describe(planned.id()));
        }
    }
    let intervals: Vec<_> = schedule.ids().filter_map(|step| interval(run, step)).collect();
    run.summary.timeline.extend(intervals);
    run.summary.critical_path = critical_path(run);
    run.summary.ready_components = crate::work::ready_components(run);
    run.summary.is_complete = schedule.ids().all(|step| run.steps[step].state.is_ready());
}

pub(crate) fn interval(run: &Run, step: StepId) -> Option<Interval> {
    let (planned, progress) = (run.schedule.planned(step)?, &run.steps[step]);
    let is_resolved = matches!(progress.state, State::NeedsPlan);
    Some(Interval {
        component: planned.component().name.clone(),
        started: progress.started_at?,
        ended: progress.ended_at.or(is_resolved.then_some(run.now))?,
        subject: run.schedule.describe(step),
        is_ready: progress.state.is_ready() || is_resolved,
    })
}

/// Goes back from the last step, each time along the edge that was the last to hold.
fn critical_path(run: &Run) -> Vec<Interval> {
    let reached = |step: StepId, milestone| Some((run.steps[step].time_of(milestone)?, step, milestone));
    let mut current = run.schedule.installs().filter_map(|it| reached(it.id(), Milestone::Ready)).max();
    let mut path = Vec::new();
    while let Some((ended, step, milestone)) = current {
        let edges = run.schedule.plan.graph.edges_into(step);
        let edges = edges.filter(|edge| edge.gate == Gate::Start || milestone == Milestone::Ready);
        current = edges.filter_map(|edge| reached(edge.from, edge.reaches)).max();
        let free = current.map_or(Duration::ZERO, |(since, ..)| since);
        path.extend(interval(run, step).map(|whole| Interval { started: whole.started.max(free), ended, ..whole }));
    }
    path.reverse();
    path
}
