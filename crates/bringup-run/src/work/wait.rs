//! Follows a written object until it is ready.

use std::sync::Arc;
use std::time::Duration;

use bringup_health::readiness::{self, Context, Verdict, cluster_operator};
use bringup_model::{ApiResource, FieldPath, Json, Role, Selector, kinds};
use bringup_plan::rules::readiness_unverified::READINESS_UNVERIFIED;
use bringup_plan::status::is_ready_when_stored;
use bringup_plan::{Because, Gate, Item, Milestone, Query, SUBSCRIPTION, StepId, payload};

use super::{crd, drift, olm, webhook, write};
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
    let (step, verdict) = (planned.id(), verdict(run, planned, item));
    note_milestones(run, planned, item, &verdict);
    match verdict {
        Verdict::Failed(reason) => run.give_up(step, Failure::Evident(reason)),
        Verdict::Pending(reason) => {
            run.keep_waiting(step, reason);
            related(run, planned, item).iter().for_each(|query| run.wait_on(query));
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
        Verdict::Pending(_) | Verdict::Failed(_) => {}
        verdict => accept(run, planned, item, verdict),
    }
}

/// The verdict on a step's object as it was last seen.
pub(crate) fn verdict(run: &Run, planned: &Planned, item: &Item) -> Verdict {
    let (plan, progress) = (&planned.plan, &run.steps[planned.id()]);
    // To Helm, any hook but a Job or a Pod is ready once it is created.
    if item.hook().is_some() && !item.is(&kinds::JOB) && !item.is(&kinds::POD) && !item.is(&kinds::CRD) {
        return Verdict::Ready;
    }
    let (Some(tracked), Some(mut object)) = (&progress.object, progress.latest().cloned()) else {
        return Verdict::Pending("it doesn't exist yet".to_owned());
    };
    // A Job whose time to live is zero is deleted as soon as it has finished.
    if item.is(&kinds::JOB) && object.is_terminating() {
        FieldPath::from("metadata.deletionTimestamp").remove(Arc::make_mut(&mut object));
    }
    let free_since = progress.state.wait().map_or(progress.changed_at(), |wait| wait.free_since.or(Some(run.now)));
    let generation = |object: &Option<Arc<serde_json::Value>>| object.as_ref()?.number("metadata.generation");
    let is_respecified = tracked.before.is_some() && generation(&tracked.before) != generation(&tracked.written);
    let has_operator = |edge: &bringup_plan::Edge| edge.because == Because::Operator && edge.gate == Gate::Ready;
    let context = Context {
        knowledge: &plan.knowledge,
        related: &run.view.store,
        crd: plan.crd(&item.key.kind),
        waited: progress.changed_at().and(free_since).map_or(Duration::MAX, |since| run.now.saturating_sub(since)),
        earlier_status: tracked.written.as_ref().filter(|_| is_respecified).map(|written| &written["status"]),
        has_controller: plan.graph.edges_into(planned.local).any(has_operator)
            || plan.facts.apis.preferred(&item.key.kind).is_some(),
    };
    match readiness::judge(&object, &context) {
        _ if tracked.is_gone && item.role == Role::Awaited => Verdict::Pending("it doesn't exist yet".to_owned()),
        Verdict::Ready if runs_once(item) => Verdict::Ready,
        failed @ Verdict::Failed(_) => failed,
        _ if tracked.is_gone => Verdict::Failed("something deleted it".to_owned()),
        _ if let Some(reason) = drift::undoing(plan, item, tracked) => Verdict::Failed(reason),
        Verdict::Ready if item.is(&SUBSCRIPTION) => olm::await_operator_crds(run, planned, &object),
        Verdict::Ready if item.role == Role::Awaited && payload::is_upgrade(plan, item.owner()) => {
            cluster_operator::verdict(&object, Some(&item.body))
        }
        verdict => verdict,
    }
}

/// Whether its work is done once it has been ready, whatever becomes of it afterwards.
pub(super) fn runs_once(item: &Item) -> bool {
    (item.is(&kinds::JOB) || item.is(&kinds::POD)) && item.template().is_some_and(|it| it.runs_to_completion())
}

/// The other objects that the verdict reads.
pub(super) fn related(run: &Run, planned: &Planned, item: &Item) -> Vec<Query> {
    let live = run.steps[planned.id()].latest();
    let mut queries = Vec::from_iter(live.and_then(|live| readiness::related(live, &planned.plan.knowledge)));
    queries.extend(olm::related(run, planned, item));
    queries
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
        Verdict::Unverified(reason) if !run.steps[step].has_answered => {
            run.tell(READINESS_UNVERIFIED.note(format!("{} is unverified: {reason}", item.key)).at(item, "", ""));
        }
        _ => olm::note_held_upgrade(run, step, item),
    }
    let progress = &run.steps[step];
    if let Some(key) = progress.object.as_ref().filter(|_| progress.was_waited_for).map(|it| it.key.clone()) {
        if key.kind == kinds::CRD {
            run.view.unfollow(&Query::one(&key));
        }
        run.emit(Event::Ready { component: planned.component().name.clone(), object: key });
    }
    run.become_ready(step);
}
