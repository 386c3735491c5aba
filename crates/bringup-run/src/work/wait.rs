//! Follows a written object until it is ready.

use std::mem::discriminant;
use std::time::Duration;

use bringup_health::readiness::{self, Count, Verdict};
use bringup_model::{ApiResource, Json, Role, Selector, kinds};
use bringup_plan::status::is_ready_when_stored;
use bringup_plan::{Item, Milestone, Query, StepId};

use super::verdict::{note_leader, related, verdict};
use super::{crd, olm, webhook, write};
use crate::event::Event;
use crate::protocol::Time;
use crate::run::Run;
use crate::schedule::Planned;
use crate::state::{Failure, State};

/// How long a backend may run without becoming ready before we take it to be waiting for its registration.
const RUNNING_UNREADY: Duration = Duration::from_secs(2);
/// How long the right to watch an object may lag behind its write.
const RIGHTS_LAG: Duration = Duration::from_secs(5);

pub(super) fn examine(run: &mut Run, planned: &Planned, item: &Item) {
    let related = related(run, planned, item);
    related.iter().for_each(|query| run.wait_on(query));
    note_leader(run, planned);
    let (step, verdict) = (planned.id(), verdict(run, planned, item));
    note_milestones(run, planned, item, &verdict);
    match verdict {
        Verdict::Failed(reason) => run.give_up(step, Failure::Evident(reason)),
        Verdict::Pending(reason) => {
            run.keep_waiting(step, reason);
            note_progress(run, planned);
            watch(run, planned, item);
            if run.overdue_since(step).is_some_and(|since| is_read_since(run, step, since)) {
                return run.time_out(step);
            }
            if matches!(run.steps[step].state, State::Waiting(_)) {
                olm::help_subscription(run, planned, item);
                crd::wake_controller(run, step);
            }
        }
        _ if !run.steps.may_become_ready(step) => watch(run, planned, item),
        _ if !run.are_answered(&related) => {}
        Verdict::Settling(reason) => {
            run.steps[step].works_since.get_or_insert(run.now);
            run.steps.reach(step, Milestone::Ready, run.now);
            run.keep_waiting(step, reason);
            watch(run, planned, item);
        }
        verdict => match crd::proof(run, planned).or_else(|| webhook::proof(run, planned)) {
            None => accept(run, planned, item, verdict),
            Some(proof) => match run.steps[step].state.retry() {
                Some(_) if run.overdue_since(step).is_some() => run.time_out(step),
                Some(retry) if retry.at > run.now => {}
                _ => run.send(step, proof),
            },
        },
    }
}

/// The object may have fallen over while its proof was outstanding.
pub(super) fn on_proven(run: &mut Run, planned: &Planned) {
    let Some(item) = planned.item() else { return run.become_ready(planned.id()) };
    match verdict(run, planned, item) {
        Verdict::Pending(_) | Verdict::Settling(_) | Verdict::Failed(_) => {}
        verdict => accept(run, planned, item, verdict),
    }
}

/// What to watch for the item's status, if it has one to wait for.
pub(super) fn status_query(planned: &Planned, item: &Item, resource: &ApiResource) -> Option<Query> {
    let plan = &planned.plan;
    if item.role != Role::Awaited && is_ready_when_stored(&item.body, &plan.knowledge, plan.crd(&item.key.kind)) {
        return None;
    }
    let namespace = resource.namespaced.then(|| item.namespace().unwrap_or(plan.default_namespace(item)));
    Some(if item.is(&kinds::CRD) { Query::one(&item.key) } else { Query::all(&item.key.kind, namespace) })
}

fn own_query(run: &Run, planned: &Planned, item: &Item) -> Option<(ApiResource, Query)> {
    let (resource, tracked) = (write::resource_of(run, item)?, run.steps[planned.id()].object.as_ref()?);
    // A kind that seemed to have no status may turn out to have one.
    let query = status_query(planned, item, &resource).unwrap_or_else(|| Query::one(&tracked.key));
    Some((resource, query))
}

/// Whether all that a step's verdict rests on was read since then, as it must be before the step fails for not having
/// changed. What wasn't is asked for.
pub(crate) fn is_read_since(run: &mut Run, step: StepId, since: Time) -> bool {
    let schedule = run.schedule.clone();
    let Some((planned, item)) = schedule.planned(step).and_then(|it| Some((it, it.item()?))) else { return true };
    let Some((resource, query)) = own_query(run, planned, item) else { return true };
    let is_read = run.view.is_read_since(&resource, &query, since, run.now);
    run.are_read_since(&related(run, planned, item), since) && is_read
}

fn watch(run: &mut Run, planned: &Planned, item: &Item) {
    let Some((resource, query)) = own_query(run, planned, item) else { return };
    let progress = &run.steps[planned.id()];
    let has_had_time = progress.object.as_ref().is_some_and(|it| it.written_at + RIGHTS_LAG < run.now);
    if let Some(error) = run.view.lasting_denial(&query).filter(|_| has_had_time) {
        return run.give_up(planned.id(), Failure::Evident(format!("it can't be watched: {error}")));
    }
    if let Some(crd) = progress.latest().filter(|_| item.is(&kinds::CRD)) {
        run.view.follow_from(&resource, crd, run.now);
    }
    run.view.wait_on(&resource, &query, run.now);
}

/// A count that the step hasn't had before is progress, so one that goes up and down is none.
fn note_progress(run: &mut Run, planned: &Planned) {
    let progress = &mut run.steps[planned.id()];
    progress.works_since = None;
    let counts = progress.latest().map(|it| readiness::counts(it, &planned.plan.knowledge, &run.view.store));
    for count in counts.into_iter().flatten() {
        let is_alike = |known: &Count| discriminant(known) == discriminant(&count);
        // A rollout starts from a new low, and then climbs to the very counts that the object had before it.
        if progress.counts.iter().filter(|known| is_alike(known)).all(|known| *known > count) {
            progress.counts.retain(|known| !is_alike(known));
        }
        if progress.counts.insert(count) {
            progress.advanced_at = run.now;
        }
    }
}

fn note_milestones(run: &mut Run, planned: &Planned, item: &Item, verdict: &Verdict) {
    let (step, now) = (planned.id(), run.now);
    let Some(object) = run.steps[step].latest() else { return };
    let Some(template) = item.template() else { return run.steps.reach(step, Milestone::Started, now) };
    if !readiness::has_created_pods(object) {
        return;
    }
    run.steps.reach(step, Milestone::PodsCreated, now);
    let is_awaited = run.schedule.links_from(step).any(|link| link.reaches == Milestone::Started);
    let progress = &run.steps[step];
    if !is_awaited
        || progress.reached() >= Some(Milestone::Started)
        || progress.changed_at().is_none() && *verdict == Verdict::Ready
    {
        return;
    }
    run.wait_on(&Query::all(&kinds::POD, item.namespace()));
    let pods = run.view.store.select(&kinds::POD, item.namespace(), &Selector::of_labels(template.labels()));
    let is_ready = pods.iter().any(|pod| pod.holds("Ready"));
    if pods.into_iter().any(readiness::has_run)
        && let Some(wait) = run.steps[step].state.wait_mut()
        && (is_ready || *wait.running_since.get_or_insert(now) + RUNNING_UNREADY <= now)
    {
        run.steps.reach(step, Milestone::Started, now);
    }
}

fn accept(run: &mut Run, planned: &Planned, item: &Item, verdict: Verdict) {
    let step = planned.id();
    match verdict {
        Verdict::Unverified(reason) if !run.steps[step].has_answered => run.steps[step].unverified = Some(reason),
        _ => olm::note_held_upgrade(run, step, item),
    }
    run.steps[step].works_since.get_or_insert(run.now);
    let progress = &run.steps[step];
    if let Some(key) = progress.object.as_ref().filter(|_| progress.was_waited_for).map(|it| it.key.clone()) {
        if key.kind == kinds::CRD {
            run.view.unfollow(&Query::one(&key));
        }
        run.emit(Event::Ready { component: planned.component().name.clone(), object: key });
    }
    run.become_ready(step);
}
