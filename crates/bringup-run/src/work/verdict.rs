//! Judges a step's object by all that the run has seen.

use std::time::Duration;

use bringup_health::readiness::{self, Context, Verdict, cluster_operator, leader};
use bringup_model::{FieldPath, Json, ObjectKey, Role, kinds};
use bringup_plan::{Because, Gate, Item, Query, SUBSCRIPTION, StepId, payload};
use serde_json::Value;

use super::{drift, olm};
use crate::run::Run;
use crate::schedule::Planned;

/// The verdict on a step's object as it was last seen.
pub(crate) fn verdict(run: &Run, planned: &Planned, item: &Item) -> Verdict {
    let (plan, progress) = (&planned.plan, &run.steps[planned.id()]);
    if !is_judged(item) {
        return Verdict::Ready;
    }
    let (Some(tracked), Some(live)) = (&progress.object, progress.latest()) else {
        return Verdict::Pending("it doesn't exist yet".to_owned());
    };
    if readiness::is_plainly_ready(live, &plan.knowledge) && tracked.is_as_written() {
        return Verdict::Ready;
    }
    let mut object = live.peek();
    // A Job whose time to live is zero is deleted as soon as it has finished.
    if item.is(&kinds::JOB) && object.is_terminating() {
        FieldPath::from("metadata.deletionTimestamp").remove(object.to_mut());
    }
    // A new release of an operator may change its DaemonSets for an object that is as it was.
    let has_daemon_sets = plan.knowledge.kind(&item.key.kind).and_then(|it| it.ready.as_ref()?.daemon_sets()).is_some();
    let is_changed = tracked.is_respecified() || has_daemon_sets && restarted_operators(run, planned).next().is_some();
    let free_since = progress.state.wait().map_or(tracked.written_at, |wait| wait.free_since.unwrap_or(run.now));
    let waited = run.now.saturating_sub(free_since.max(progress.unattended_at.unwrap_or_default()));
    let context = Context {
        knowledge: &plan.knowledge,
        related: &run.view.store,
        crd: plan.crd(&item.key.kind),
        waited: if is_changed || progress.changed_at().is_some() { waited } else { Duration::MAX },
        earlier_status: tracked.written.as_ref().filter(|_| is_changed).map(|written| &written["status"]),
        has_controller: operators(planned).next().is_some() || plan.facts.apis.preferred(&item.key.kind).is_some(),
        now: run.settings.started + run.now,
        settle: run.settings.settle,
        unchanged_for: &|object: &Value| run.now.saturating_sub(run.view.changed_at(object)),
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

/// To Helm, any hook but a Job or a Pod is ready once it is created.
fn is_judged(item: &Item) -> bool {
    item.hook().is_none() || item.is(&kinds::JOB) || item.is(&kinds::POD) || item.is(&kinds::CRD)
}

/// Whether its work is done once it has been ready, whatever becomes of it afterwards.
pub(super) fn runs_once(item: &Item) -> bool {
    (item.is(&kinds::JOB) || item.is(&kinds::POD)) && item.template().is_some_and(|it| it.runs_to_completion())
}

/// The other objects that the verdict reads.
pub(super) fn related(run: &Run, planned: &Planned, item: &Item) -> Vec<Query> {
    let (knowledge, latest) = (&planned.plan.knowledge, run.steps[planned.id()].latest());
    let live = latest.filter(|it| is_judged(item) && !readiness::is_plainly_ready(it, knowledge));
    let mut queries = live.map(|it| readiness::related(it, knowledge, &run.view.store)).unwrap_or_default();
    queries.extend(restarted_operators(run, planned).flat_map(leader::related));
    queries.extend(olm::related(run, planned, item));
    queries
}

/// The steps of the stack that run the operator of this step's object.
fn operators(planned: &Planned) -> impl Iterator<Item = StepId> {
    let edges = planned.plan.graph.edges_into(planned.local);
    edges.filter(|edge| edge.because == Because::Operator && edge.gate == Gate::Ready).map(|it| planned.peer(it.from))
}

/// Those of them that the run has given new pods.
fn restarted_operators<'a>(run: &'a Run, planned: &'a Planned) -> impl Iterator<Item = &'a ObjectKey> {
    let tracked = operators(planned).filter_map(|step| run.steps[step].object.as_ref());
    tracked.filter(|it| it.is_respecified() && it.key.kind == kinds::DEPLOYMENT).map(|it| &it.key)
}

/// An operator's time to react counts only from when its new pod has taken over.
pub(super) fn note_leader(run: &mut Run, planned: &Planned) {
    let free_since = run.steps[planned.id()].state.wait().and_then(|wait| wait.free_since);
    let ready_for = run.now.saturating_sub(free_since.unwrap_or(run.now));
    if restarted_operators(run, planned).any(|operator| leader::is_awaited(operator, ready_for, &run.view.store)) {
        run.steps[planned.id()].unattended_at = Some(run.now);
    }
}
