//! Waits until kinds are served: those of the stack's CRDs, and those that something registers during the run.

use std::time::Duration;

use bringup_model::{ApiError, ApiResource, Json, kinds};
use bringup_plan::{Action, Because, StepId, Strength};
use serde_json::{Value, json};

use super::{olm, wait};
use crate::protocol::{Effect, Request};
use crate::retry::{CACHE_PATIENCE, WEBHOOK_PATIENCE};
use crate::run::Run;
use crate::schedule::Planned;
use crate::state::{State, StepProgress};

/// A large CRD takes the server a core for a second, and more at once would only slow the urgent steps down.
const PARALLEL_CRDS: usize = 2;
/// A request that takes longer waits for something else than the server's cores.
const RIGHT_OF_WAY: Duration = Duration::from_millis(200);
/// A cluster with several API servers takes 5 s on purpose.
const ESTABLISHING: Duration = Duration::from_secs(8);
const LONGEST_QUEUE: Duration = Duration::from_secs(45);
/// How long discovery takes to follow a change of a CRD.
const DISCOVERY_LAG: Duration = Duration::from_millis(50);

/// A CRD also lets more urgent requests finish, so that a chain of small writes such as hooks meets an idle server.
pub(super) fn must_queue(run: &Run, planned: &Planned) -> bool {
    let writes_crd = |it: &Planned| it.item().is_some_and(|item| item.is(&kinds::CRD) && item.is_written());
    if !writes_crd(planned) {
        return false;
    }
    let sending = run.outstanding.values().filter(|step| matches!(run.steps[**step].state, State::Sending(_)));
    let (crds, others): (Vec<_>, Vec<_>) =
        sending.filter_map(|step| run.schedule.planned(*step)).partition(|it| writes_crd(it));
    let goes_first = |other: &Planned| {
        other.step().priority > planned.step().priority
            && run.steps[other.id()].started_at.is_some_and(|at| run.now < at + RIGHT_OF_WAY)
    };
    crds.len() >= run.settings.in_flight_for(PARALLEL_CRDS) || others.into_iter().any(goes_first)
}

/// A newly written CRD is established a moment before its kind is served, so that is tried for an object that waits.
pub(super) fn proof(run: &Run, planned: &Planned) -> Option<Request> {
    let plan = &planned.plan;
    planned.item().filter(|item| item.is(&kinds::CRD) && run.steps[planned.id()].changed_at().is_some())?;
    let edges = plan.graph.edges_from(planned.local);
    let mut users = edges.filter(|edge| edge.because == Because::Kind && edge.strength == Strength::Required);
    users.find_map(|edge| {
        let user = plan.item_at(edge.to)?;
        Some(Request::TryKind(user.resource.clone()?, user.key.namespace.clone()))
    })
}

pub(super) fn await_kind(run: &mut Run, step: StepId) {
    run.push(Effect::WatchCrds);
    run.begin_waiting(step);
    super::examine(run, step);
}

pub(super) fn examine_kind(run: &mut Run, planned: &Planned) {
    let (step, Action::AwaitKind { kind, version }) = (planned.id(), planned.action()) else { return };
    if run.overdue_since(step).is_some() && run.steps[step].was_waited_for {
        run.time_out(step);
    } else if olm::is_worth_discovering(run, planned, kind, version)
        && run.steps[step].state.retry().is_none_or(|retry| retry.at <= run.now)
    {
        run.send(step, Request::Discover(kind.clone(), version.clone()));
    }
}

pub(crate) fn look_for_kinds_soon(run: &mut Run) {
    let awaits_kind = |step: &StepId| run.schedule.planned(*step).is_some_and(|it| it.item().is_none());
    for step in run.steps.active().filter(awaits_kind).collect::<Vec<_>>() {
        if let Some(retry) = run.steps[step].state.retry_mut() {
            (retry.since, retry.at) = (run.now, run.now + DISCOVERY_LAG);
        }
    }
}

pub(super) fn on_served(run: &mut Run, planned: &Planned, resource: Option<ApiResource>) {
    let (step, is_written) = (planned.id(), run.steps[planned.id()].reached().is_some());
    let Some(resource) = resource else {
        let patience = match planned.item() {
            None => Duration::MAX,
            Some(_) if is_written => WEBHOOK_PATIENCE,
            Some(_) => CACHE_PATIENCE,
        };
        return super::on_refused(run, step, &ApiError::new(404, "the kind isn't served yet"), Some(patience));
    };
    run.view.discovered.insert((resource.kind.clone(), resource.version.clone()), resource);
    if is_written { wait::on_proven(run, planned) } else { run.steps.enter(step, State::Blocked) }
}

/// A server that restarts after it has accepted a CRD's names establishes it only at the CRD's next change.
pub(super) fn wake_controller(run: &mut Run, step: StepId) {
    let is_crd = |progress: &StepProgress| progress.object.as_ref().is_some_and(|it| it.key.kind == kinds::CRD);
    let progress = &run.steps[step];
    let (Some(tracked), Some(crd)) = (progress.object.as_ref().filter(|_| is_crd(progress)), progress.latest()) else {
        return;
    };
    let is_recent = |at| run.now < at + ESTABLISHING;
    let is_lost = !is_recent(tracked.written_at) && crd.holds("NamesAccepted") && !crd.holds("Established");
    // It works through them one by one, and a further change would only add to its queue.
    let is_busy = || {
        let crds = || run.schedule.ids().map(|it| &run.steps[it]).filter(|it| is_crd(it));
        let queue: Duration = crds().filter(|it| it.ended_at.is_none()).map(|_| ESTABLISHING).sum();
        let last = crds().filter_map(|it| it.ended_at).fold(tracked.written_at, Duration::max);
        run.now < last + queue.min(LONGEST_QUEUE)
    };
    if is_lost
        && !run.amending.contains_key(&tracked.key)
        && !is_busy()
        && let Some(resource) = run.schedule.plan.apis.preferred(&kinds::CRD).cloned()
    {
        let key = tracked.key.clone();
        let patches =
            [json!("true"), Value::Null].map(|it| json!({"metadata": {"annotations": {"bringup/nudge": it}}}));
        run.amending.insert(key.clone(), None);
        run.request(Request::Amend(resource, key, patches.into()));
    }
}
