//! The last check, on a fresh read. What was ready early may since have fallen over, been deleted or been rolled back.

use bringup_health::readiness::Verdict;
use bringup_model::{ApiError, Finding, Role};
use bringup_plan::rules::installed_on_no_gpu_node::INSTALLED_ON_NO_GPU_NODE;
use bringup_plan::{Item, Live, Query, StepId};

use super::{unverified, verdict, write};
use crate::protocol::{LastSeen, Reply, Request, Time};
use crate::retry::CACHE_PATIENCE;
use crate::rules::request_failed::REQUEST_FAILED;
use crate::run::Run;
use crate::schedule::{Planned, Schedule};
use crate::state::{Failure, State};

/// The objects that must still be there when the run ends. A hook takes the place of an object of its name.
fn lasting<'a>(run: &Run, schedule: &'a Schedule) -> Vec<(&'a Planned, &'a Item)> {
    let is_hook = |step: &StepId| schedule.planned(*step).and_then(Planned::item).is_some_and(|it| it.hook().is_some());
    let lasts = |(planned, item): &(&Planned, &Item)| {
        let progress = &run.steps[planned.id()];
        progress.state.is_ready()
            && item.role != Role::Tombstone
            && !verdict::runs_once(item)
            && progress.object.as_ref().is_some_and(|it| !run.steps.tracking(&it.key).iter().any(is_hook))
    };
    schedule.installs().filter_map(|planned| Some((planned, planned.item()?))).filter(lasts).collect()
}

pub(super) fn start(run: &mut Run, step: StepId) {
    let schedule = run.schedule.clone();
    // Those that an earlier round found fallen over end first.
    if run.steps.active().any(|other| schedule.installing.contains(&other.0)) {
        return;
    }
    let is_all_ready = schedule.installs().all(|planned| run.steps[planned.id()].state.is_ready());
    if !is_all_ready || run.summary.findings.iter().any(Finding::is_error) {
        tell_of_doubts(run);
        return run.steps.stop(step, State::HeldBack, run.now);
    }
    if !has_taken_time(run) {
        run.steps[step].started_at = Some(Time::ZERO);
        run.begin_waiting(step);
        return examine(run, step);
    }
    let last_seen = |(planned, item): (&Planned, &Item)| {
        let progress = &run.steps[planned.id()];
        Some(LastSeen {
            resource: write::resource_of(run, item).or_else(|| planned.plan.apis.preferred(&item.key.kind).cloned())?,
            key: progress.object.as_ref()?.key.clone(),
            resource_version: progress.latest()?.resource_version.to_string(),
        })
    };
    let objects = lasting(run, &schedule).into_iter().filter_map(last_seen).collect();
    run.steps[step].started_at = Some(run.now);
    run.send(step, Request::Reread(objects));
    are_related_read(run, step);
}

/// If the run has neither written nor waited nor asked for consent, its facts are the fresh read.
fn has_taken_time(run: &Run) -> bool {
    let is_eventful = |step| run.steps[step].changed_at().is_some() || run.steps[step].was_waited_for;
    run.schedule.ids().any(is_eventful) || !run.schedule.plan.removal.is_empty()
}

pub(super) fn on_reread(run: &mut Run, step: StepId, reply: Result<Reply, ApiError>) {
    match reply {
        Ok(Reply::Reread(changes)) => {
            for (key, object) in changes {
                let object = object.map(Live::new);
                run.steps.visit_objects(&Query::one(&key), |tracked| tracked.take_fresh(object.as_ref()));
            }
            run.begin_waiting(step);
            examine(run, step);
        }
        Ok(_) => run.steps.enter(step, State::Blocked),
        Err(error) if run.try_again(step, &error.message, CACHE_PATIENCE) => {}
        Err(error) => {
            let finding =
                REQUEST_FAILED.error(format!("couldn't read the stack's objects for the last check: {error}"));
            run.fail(
                step,
                [finding.help(
                    "every object was applied and became ready; run the command again to confirm that they still are",
                )],
            );
        }
    }
}

fn are_related_read(run: &mut Run, step: StepId) -> bool {
    let (schedule, since) = (run.schedule.clone(), run.steps[step].started_at.unwrap_or_default());
    let objects = lasting(run, &schedule);
    let queries: Vec<_> =
        objects.into_iter().flat_map(|(planned, item)| verdict::related(run, planned, item)).collect();
    run.are_read_since(&queries, since)
}

pub(super) fn examine(run: &mut Run, step: StepId) {
    if !are_related_read(run, step) {
        return;
    }
    let (schedule, mut holds) = (run.schedule.clone(), true);
    for (planned, item) in lasting(run, &schedule) {
        let verdict = verdict::verdict(run, planned, item);
        let (Verdict::Pending(reason) | Verdict::Settling(reason) | Verdict::Failed(reason)) = &verdict else {
            continue;
        };
        holds = false;
        run.steps.reopen(planned.id(), run.now);
        run.keep_waiting(planned.id(), reason.clone());
        match verdict {
            Verdict::Failed(reason) => run.give_up(planned.id(), Failure::Evident(reason)),
            Verdict::Pending(_) if run.overdue_since(planned.id()).is_some() => run.time_out(planned.id()),
            _ => {}
        }
    }
    if holds {
        tell_of_doubts(run);
        run.become_ready(step);
    } else {
        run.steps.enter(step, State::Blocked);
    }
}

/// Only now is it certain that nothing of the stack will give the nodes the labels that are missing.
fn tell_of_doubts(run: &mut Run) {
    unverified::tell(run);
    let schedule = run.schedule.clone();
    for (planned, item) in lasting(run, &schedule) {
        if let Verdict::Idle(reason) = verdict::verdict(run, planned, item) {
            let finding =
                INSTALLED_ON_NO_GPU_NODE.warning(format!("{} is installed, but on no GPU node: {reason}", item.key));
            run.tell(finding.at(item, "", "").help("check the GPU nodes' labels and taints"));
        }
    }
}
