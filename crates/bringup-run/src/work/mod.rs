//! What each kind of step does when it starts, when its request is answered, and while it waits.

mod confirm;
mod crd;
mod deletion;
mod drift;
mod history;
mod hooks;
mod inventory;
mod olm;
mod unverified;
mod verdict;
mod wait;
mod webhook;
mod write;

use bringup_model::{ApiError, Deferral};
use bringup_plan::{Action, StepId, release};

pub(crate) use self::crd::look_for_kinds_soon;
pub(crate) use self::drift::undoing;
pub(crate) use self::history::ready_components;
pub(crate) use self::verdict::verdict;
pub(crate) use self::wait::is_read_since;
use crate::event::Event;
use crate::protocol::{Reply, Request};
use crate::retry::{CACHE_PATIENCE, patience_with};
use crate::run::Run;
use crate::schedule::{Planned, Work};
use crate::state::{Failure, State};

pub(crate) fn is_external(run: &Run, step: StepId) -> bool {
    run.schedule.planned(step).is_some_and(|it| {
        *it.action() == Action::Resolve && it.component().deferral.as_ref().is_some_and(Deferral::is_external)
    })
}

pub(crate) fn needs_only_a_plan(run: &Run, step: StepId) -> bool {
    run.schedule.planned(step).is_some_and(|it| *it.action() == Action::Resolve) && !is_external(run, step)
}

/// A step that must let something else go first stays unsent, and is asked again.
pub(crate) fn start(run: &mut Run, step: StepId) {
    let schedule = run.schedule.clone();
    let plan = schedule.plan.clone();
    match schedule.work(step) {
        Work::Planned(planned) => start_planned(run, planned),
        Work::Lock => run.send(step, Request::Lock(plan)),
        Work::Inventory(update) => inventory::store(run, step, *update),
        Work::History(update) => history::start(run, step, *update),
        Work::CleanUpFailedHooks(finish) if run.steps[finish.id()].state.is_ready() => run.become_ready(step),
        Work::CleanUpFailedHooks(finish) => hooks::clean_up(run, step, finish),
        Work::RecordFailure(finish) if has_left_half_a_release(run, finish) => record(run, step, finish, false),
        Work::RecordFailure(_) => run.become_ready(step),
        Work::Confirm => confirm::start(run, step),
        Work::MarkUninstalling(it) => run.send(step, Request::MarkUninstalling(plan, it.release.clone())),
        Work::EraseRelease(it) => run.send(step, Request::EraseRelease(it.release.clone())),
        Work::Delete(deletion) => run.send(step, Request::Delete(plan, deletion.clone())),
        Work::DeleteLeftover(hook) => match hooks::leftover(run, hook) {
            Some(deletion) => run.send(step, Request::Delete(hook.plan.clone(), deletion)),
            None => run.become_ready(step),
        },
        Work::Barrier(_) => {
            run.begin_waiting(step);
            examine(run, step);
        }
        Work::DeleteExternal(name) => {
            run.send(step, Request::External { component: name.clone(), timeout: run.timeout_of(step) });
        }
    }
}

fn start_planned(run: &mut Run, planned: &Planned) {
    let step = planned.id();
    if crd::must_queue(run, planned) || !webhook::is_way_clear(run, planned) {
        return;
    }
    run.steps[step].started_at.get_or_insert(run.now);
    match planned.action() {
        Action::Apply(item) | Action::Hook(item, _) => write::start(run, planned, *item),
        Action::FinishHooks(_) => hooks::clean_up(run, step, planned),
        Action::AwaitKind { .. } => crd::await_kind(run, step),
        Action::Barrier { .. } => run.become_ready(step),
        Action::Resolve if is_external(run, step) => {
            let component = planned.component().name.clone();
            run.send(step, Request::External { component, timeout: run.timeout_of(step) });
        }
        Action::Resolve => run.steps.enter(step, State::NeedsPlan),
        Action::Finish => record(run, step, planned, true),
    }
}

fn record(run: &mut Run, step: StepId, finish: &Planned, has_succeeded: bool) {
    let (plan, component) = (finish.plan.clone(), finish.step().component);
    if release::is_record_due(&plan, component) {
        run.send(step, Request::RecordRelease { plan, component, has_succeeded });
    } else {
        run.become_ready(step);
    }
}

/// Helm leaves a failed revision then, which can be uninstalled.
fn has_left_half_a_release(run: &Run, finish: &Planned) -> bool {
    let is_changed = |planned: &Planned| {
        planned.step().component == finish.step().component
            && run.steps[planned.id()].changed_at().is_some()
            && planned.item().is_some_and(|item| item.release.is_some())
    };
    !run.steps[finish.id()].state.is_ready() && run.schedule.installs().any(is_changed)
}

pub(crate) fn conclude(run: &mut Run, step: StepId, reply: Result<Reply, ApiError>) {
    let schedule = run.schedule.clone();
    match run.steps[step].state.clone() {
        State::Probing(wait) => run.steps.enter(step, State::Waiting(wait)),
        State::Sending(_) => {}
        // It was given up meanwhile. What it wrote all the same is still told, recorded and cleaned up.
        _ => {
            if let (Work::Planned(planned), Ok(Reply::Written(written))) = (schedule.work(step), reply) {
                write::track(run, planned, written);
            }
            return;
        }
    }
    match (schedule.work(step), reply) {
        (_, Ok(Reply::External(Err(findings)))) => run.fail(step, findings),
        (Work::History(update), reply) => history::conclude(run, step, *update, reply),
        (Work::Planned(planned), Ok(reply)) => conclude_planned(run, planned, reply),
        (Work::Confirm, reply) => confirm::on_reread(run, step, reply),
        (Work::Delete(_) | Work::DeleteLeftover(_), reply) => deletion::conclude(run, step, reply),
        (Work::EraseRelease(it), Ok(_)) => {
            run.emit(Event::Uninstalled { component: it.component.clone(), release: it.release.clone() });
            run.become_ready(step);
        }
        (_, Ok(_)) => run.become_ready(step),
        // The failure is reported already, and these requests may well meet the same cause.
        (Work::CleanUpFailedHooks(_) | Work::RecordFailure(_), Err(_)) => run.fail(step, []),
        (Work::Planned(it), Err(error)) if it.plan.admission_may_lag(it.local, error.class()) => {
            on_refused(run, step, &error, Some(CACHE_PATIENCE));
        }
        (_, Err(error)) => on_refused(run, step, &error, patience_with(&error)),
    }
}

fn conclude_planned(run: &mut Run, planned: &Planned, reply: Reply) {
    let step = planned.id();
    match reply {
        Reply::Written(written) => write::on_written(run, planned, written),
        Reply::Occupied(finalizers) => write::on_occupied(run, step, &finalizers),
        Reply::Served(resource) => crd::on_served(run, planned, resource),
        Reply::Probed { has_answered } => {
            run.steps[step].has_answered = has_answered;
            wait::on_proven(run, planned);
        }
        Reply::Amended(key) => olm::on_amended(run, planned, key),
        // What follows it may depend on its outputs, and on what it has done to the cluster.
        Reply::External(_) => run.steps.enter(step, State::NeedsPlan),
        _ => run.become_ready(step),
    }
}

fn on_refused(run: &mut Run, step: StepId, error: &ApiError, patience: Option<std::time::Duration>) {
    match patience {
        Some(patience) if run.try_again(step, &error.message, patience) => {}
        Some(_) if run.steps[step].state.wait().is_some() => run.give_up(step, Failure::Evident(error.message.clone())),
        _ => run.fail_with_refusal(step, error),
    }
}

/// Judges a waiting step by what is known now.
pub(crate) fn examine(run: &mut Run, step: StepId) {
    let (schedule, is_free) = (run.schedule.clone(), run.steps.may_become_ready(step));
    let State::Waiting(wait) = &mut run.steps[step].state else { return };
    wait.free_since = wait.free_since.or(is_free.then_some(run.now));
    match schedule.work(step) {
        Work::Planned(planned) => match planned.item() {
            Some(item) => wait::examine(run, planned, item),
            None => crd::examine_kind(run, planned),
        },
        Work::Confirm => confirm::examine(run, step),
        Work::Barrier(deletions) => deletion::await_pods(run, step, deletions),
        _ => deletion::examine(run, step),
    }
}
