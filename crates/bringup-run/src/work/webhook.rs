//! Keeps bystanders out of the time between a fail-closed webhook's registration and its first answer.

use std::time::Duration;

use bringup_plan::{Change, Milestone, StepId};

use crate::protocol::Request;
use crate::run::Run;
use crate::schedule::Planned;
use crate::state::State;

/// How long a webhook's registration waits for a bystander's controller to create its pods.
const POD_CREATION: Duration = Duration::from_secs(5);
/// Admission learns of a webhook through a cache. Until then a dry run would pass by going around it.
const REGISTRATION_LAG: Duration = Duration::from_millis(150);

/// Whether the step may start now, as a bystander or as a webhook.
pub(super) fn is_way_clear(run: &mut Run, planned: &Planned) -> bool {
    if planned.item().is_some_and(|item| item.change == Change::None) {
        return true;
    }
    let step = planned.id();
    let is_unanswered = |webhook: &StepId| {
        let progress = &run.steps[*webhook];
        !progress.state.is_ready() && (matches!(progress.state, State::Sending(_)) || progress.reached().is_some())
    };
    if let Some(webhook) = planned.step().avoids.iter().map(|it| planned.peer(*it)).find(is_unanswered) {
        if run.steps[webhook].state.is_over() {
            run.steps.stop(step, State::HeldBack, run.now);
        } else if matches!(run.steps[step].state, State::Blocked) {
            run.steps[step].was_waited_for = true;
            run.steps.enter(step, State::BehindWebhook(run.schedule.describe(webhook)));
        }
        return false;
    }
    let is_in_flight = |other: StepId| {
        let progress = &run.steps[other];
        let lacks_pods = progress.reached() == Some(Milestone::Applied)
            && progress.time_of(Milestone::Applied).is_some_and(|at| run.now < at + POD_CREATION);
        let avoids = |it: &Planned| it.step().avoids.iter().any(|webhook| it.peer(*webhook) == step);
        run.schedule.planned(other).is_some_and(avoids) && (matches!(progress.state, State::Sending(_)) || lacks_pods)
    };
    planned.step().probes.is_empty() || !run.steps.active().any(is_in_flight)
}

/// A ready pod doesn't prove that a webhook answers, and a dry run does.
pub(super) fn proof(run: &Run, planned: &Planned) -> Option<Request> {
    let probes = &planned.step().probes;
    probes.iter().find(|probe| !probe.candidates.is_empty())?;
    let lag = run.steps[planned.id()].changed_at().map(|at| (at + REGISTRATION_LAG).saturating_sub(run.now));
    Some(Request::Probe(probes.clone(), lag.unwrap_or_default()))
}
