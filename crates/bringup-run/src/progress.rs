//! Tells how each component is doing.

use std::collections::BTreeMap;
use std::time::Duration;

use bringup_plan::StepId;

use crate::diagnoser::Diagnoser;
use crate::event::{Event, Status};
use crate::protocol::Time;
use crate::run::Run;
use crate::state::State;

/// What a component waits for changes many times a second at first, which nobody could read.
const DWELL: Duration = Duration::from_secs(2);
/// CI systems end a job that has been silent for too long.
const REMINDER: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Install,
    /// Only its waits are told, since a component that is gone is far from ready.
    Removal,
}

#[derive(Default)]
pub(crate) struct Announcer {
    told: BTreeMap<(Part, String), Told>,
}

struct Told {
    status: Status,
    done: Option<usize>,
    at: Time,
}

impl Announcer {
    pub(crate) fn announce(&mut self, run: &mut Run, diagnoser: &Diagnoser) {
        let schedule = run.schedule.clone();
        let mut by_component: BTreeMap<usize, Vec<StepId>> = BTreeMap::new();
        schedule.installs().for_each(|it| by_component.entry(it.step().component).or_default().push(it.id()));
        for (index, steps) in by_component {
            let objects = || steps.iter().filter(|step| schedule.plan.graph[**step].item().is_some());
            let counts = (objects().filter(|step| run.steps[**step].state.is_ready()).count(), objects().count());
            let status = status_of(run, diagnoser, &steps);
            self.tell(run, Part::Install, &schedule.plan.stack.components[index].name, status, counts);
        }
        let mut removing: BTreeMap<&str, Vec<StepId>> = BTreeMap::new();
        for step in run.steps.active().filter(|step| !schedule.installing.contains(&step.0)) {
            schedule.component_name(step).into_iter().for_each(|name| removing.entry(name).or_default().push(step));
        }
        for (component, steps) in removing {
            if let status @ Status::Waiting { .. } = status_of(run, diagnoser, &steps) {
                self.tell(run, Part::Removal, component, status, (0, 0));
            }
        }
    }

    fn tell(&mut self, run: &mut Run, part: Part, component: &str, status: Status, (done, total): (usize, usize)) {
        let first = if part == Part::Install { Status::Working } else { status.clone() };
        let told =
            self.told.entry((part, component.to_owned())).or_insert(Told { status: first, done: None, at: run.now });
        let (is_waiting, age) = (matches!(status, Status::Waiting { .. }), run.now.saturating_sub(told.at));
        let is_news = if status == told.status { is_waiting && age >= REMINDER } else { !is_waiting || age >= DWELL };
        if is_news {
            (told.status, told.at) = (status, run.now);
        }
        if told.done.replace(done) != Some(done) || is_news {
            run.emit(Event::Component { component: component.to_owned(), status: told.status.clone(), done, total });
        }
    }
}

fn status_of(run: &Run, diagnoser: &Diagnoser, steps: &[StepId]) -> Status {
    let states = || steps.iter().map(|step| &run.steps[*step].state);
    let most_urgent = steps.iter().filter(|step| !run.steps[**step].state.is_over()).max_by_key(|step| {
        let is_free = run.steps[**step].reached().is_some() && run.steps.may_become_ready(**step);
        (diagnoser.is_troubled(**step), is_free, run.schedule.priority(**step))
    });
    match most_urgent.and_then(|step| run.steps.chain_of_waits(*step).pop()) {
        Some(root) => match diagnoser.summary(root).or_else(|| run.steps[root].state.reason()) {
            Some(reason) => Status::Waiting { subject: run.schedule.describe(root), reason },
            None => Status::Working,
        },
        None if states().any(|state| matches!(state, State::Failed)) => Status::Failed,
        None if states().any(|state| matches!(state, State::HeldBack)) => Status::HeldBack,
        None => Status::Ready,
    }
}
