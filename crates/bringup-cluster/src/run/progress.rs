//! Tells how each component is doing, and sums the run up.

use std::collections::BTreeMap;
use std::time::Duration;

use bringup_health::diagnosis::Outlook;
use bringup_plan::{Action, Gate, Milestone, StepId};
use tokio::time::Instant;

use super::Run;
use super::state::Phase;
use crate::{Event, Span, Status};

/// What a component waits for changes many times a second at first, which nobody could read.
const DWELL: Duration = Duration::from_secs(2);
/// CI systems end a job that has been silent for too long.
const REMINDER: Duration = Duration::from_mins(1);

pub(super) struct Announced {
    status: Status,
    done: Option<usize>,
    at: Instant,
}

impl Run<'_> {
    pub(super) fn announce(&mut self) {
        let plan = self.plan.clone();
        let mut by_component: BTreeMap<usize, Vec<StepId>> = BTreeMap::new();
        plan.graph.ids().for_each(|step| by_component.entry(plan.graph[step].component).or_default().push(step));
        for (index, steps) in by_component {
            let objects = || steps.iter().filter(|step| plan.graph[**step].item().is_some());
            let done = objects().filter(|step| self.steps[**step].phase == Phase::Ready).count();
            let status = self.status_of(&steps);
            let known = self.installer.announced.entry(index).or_insert_with(|| Announced {
                status: Status::Working,
                done: None,
                at: Instant::now(),
            });
            let is_waiting = matches!(status, Status::Waiting { .. });
            let is_news = if status == known.status {
                is_waiting && known.at.elapsed() >= REMINDER
            } else {
                !is_waiting || known.at.elapsed() >= DWELL
            };
            if is_news {
                (known.status, known.at) = (status, Instant::now());
            }
            if known.done.replace(done) != Some(done) || is_news {
                let component = plan.stack.components[index].name.clone();
                (self.installer.events)(Event::Component {
                    component,
                    status: known.status.clone(),
                    done,
                    total: objects().count(),
                });
            }
        }
    }

    fn status_of(&self, steps: &[StepId]) -> Status {
        let with = |phase| steps.iter().copied().filter(move |step| self.steps[*step].phase == phase);
        let most_urgent = with(Phase::Waiting).chain(with(Phase::Pending)).max_by_key(|step| {
            let state = &self.steps[*step];
            let is_free = state.phase == Phase::Waiting && self.steps.may_become_ready(*step);
            (state.inquiry.outlook > Some(Outlook::Progress), is_free, self.plan.graph[*step].priority)
        });
        match most_urgent.and_then(|step| self.holders(step).pop()) {
            Some(holder) if self.steps[holder].reason.is_empty() => Status::Working,
            Some(holder) => {
                Status::Waiting { subject: self.plan.describe(holder), reason: self.steps[holder].reason.clone() }
            }
            None if with(Phase::Failed).next().is_some() => Status::Failed,
            None if with(Phase::HeldBack).next().is_some() => Status::HeldBack,
            None => Status::Ready,
        }
    }

    pub(super) fn sum_up(&mut self) {
        let plan = self.plan.clone();
        plan.graph.ids().for_each(|step| self.steps.stop(step, Phase::HeldBack));
        self.announce();
        for step in plan.graph.ids().filter(|step| self.steps[*step].phase == Phase::HeldBack) {
            if matches!(plan.graph[step].action, Action::Apply(_) | Action::Hook(..) | Action::Resolve) {
                let component = self.component_name(step);
                self.installer.report.held_back.entry(component).or_default().push(plan.describe(step));
            }
        }
        self.installer.report.critical_path = self.critical_path();
        self.installer.report.timeline = plan.graph.ids().filter_map(|step| self.span(step)).collect();
    }

    /// Goes back from the last step, each time along the edge that was the last to hold.
    fn critical_path(&self) -> Vec<Span> {
        let (graph, origin) = (&self.plan.graph, self.installer.started);
        let ready =
            graph.ids().filter_map(|step| Some((self.steps.time_of(step, Milestone::Ready)?, step, Milestone::Ready)));
        let mut current = ready.max();
        let mut path = Vec::new();
        while let Some((until, step, milestone)) = current {
            let edges = graph.edges_into(step).filter(|edge| edge.gate == Gate::Start || milestone == Milestone::Ready);
            current = edges
                .filter_map(|edge| Some((self.steps.time_of(edge.from, edge.reaches)?, edge.from, edge.reaches)))
                .max();
            let started = current.map_or(Duration::ZERO, |(since, ..)| since - origin);
            path.extend(self.span(step).map(|span| Span { started, ended: until - origin, ..span }));
        }
        path.reverse();
        path
    }

    fn span(&self, step: StepId) -> Option<Span> {
        let (state, origin) = (&self.steps[step], self.installer.started);
        Some(Span {
            component: self.component_name(step),
            subject: self.plan.describe(step),
            started: state.started_at? - origin,
            ended: state.ended_at? - origin,
            is_ready: state.phase == Phase::Ready,
        })
    }
}
