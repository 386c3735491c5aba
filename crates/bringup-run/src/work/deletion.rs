//! Deletes an object, and waits until it and its pods are gone.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bringup_health::diagnosis::DELETION_STUCK;
use bringup_health::readiness::PodOwners;
use bringup_model::{ApiError, Finding, Json, Refusal, count, kinds, quoted_list};
use bringup_plan::gate::{Deleted, Deletion};
use bringup_plan::rules::not_deleted::NOT_DELETED;
use bringup_plan::webhook::Webhook;
use bringup_plan::{Live, PodTemplate, Query, StepId};
use serde_json::Value;

use super::hooks;
use crate::event::{Event, Outcome};
use crate::protocol::Reply;
use crate::retry::patience_with;
use crate::rules::write_refused::WRITE_REFUSED;
use crate::run::Run;
use crate::schedule::Work;
use crate::state::{State, Tracked};

/// Pods get a little more than the default grace period to end while they still have their rights. One on a node that is
/// down never ends, and must not hold the rest up.
const POD_PATIENCE: Duration = Duration::from_secs(35);
/// Admission learns a moment later that a webhook is gone.
const UNREGISTRATION: Duration = Duration::from_secs(3);
const STUCK_SHOWN: usize = 10;

fn deletion_of(run: &Run, step: StepId) -> Option<Deletion> {
    match run.schedule.work(step) {
        Work::Delete(deletion) => Some(deletion.clone()),
        Work::DeleteLeftover(hook) => hooks::leftover(run, hook),
        _ => None,
    }
}

pub(super) fn conclude(run: &mut Run, step: StepId, reply: Result<Reply, ApiError>) {
    let Some(deletion) = deletion_of(run, step) else { return run.become_ready(step) };
    match reply {
        Ok(Reply::Deleted(Deleted::Gone)) => {
            track(run, step, &deletion, None);
            on_gone(run, step, deletion);
        }
        Ok(Reply::Deleted(Deleted::Terminating(live))) => {
            track(run, step, &deletion, Some(Live::new(live)));
            run.begin_waiting(step);
            super::examine(run, step);
        }
        Ok(Reply::Deleted(Deleted::Kept(reason))) => {
            let finding = NOT_DELETED.warning(format!("{} was not deleted after all: {reason}", deletion.key));
            let finding = finding.note("it has changed since the plan was made");
            run.tell(finding.about(deletion.key).in_component(deletion.component));
            run.become_ready(step);
        }
        Ok(_) => run.become_ready(step),
        Err(error) => on_refused(run, step, deletion, error),
    }
}

fn track(run: &mut Run, step: StepId, deletion: &Deletion, live: Option<Arc<Live>>) {
    let (key, before) = (deletion.key.clone(), run.schedule.plan.facts.store.shared(&deletion.key));
    let (written, is_gone) = (live.clone(), live.is_none());
    let tracked =
        Tracked { key, outcome: Outcome::Deleted, written_at: run.now, before, written, latest: live, is_gone };
    run.steps.track(step, tracked);
}

fn on_gone(run: &mut Run, step: StepId, Deletion { key, component, .. }: Deletion) {
    match run.schedule.work(step) {
        // What this run's own hooks have made isn't counted.
        Work::DeleteLeftover(_) => run.emit(Event::Applied { component, object: key, outcome: Outcome::Deleted }),
        _ => run.tell_outcome(&component, &key, Outcome::Deleted),
    }
    run.become_ready(step);
}

fn on_refused(run: &mut Run, step: StepId, deletion: Deletion, error: ApiError) {
    // A broken install must be removable, so a webhook that is down and due for deletion goes ahead of its turn.
    if let Some(webhook) = dead_webhook(run, &error).filter(|it| matches!(run.steps[*it].state, State::Blocked)) {
        super::start(run, webhook);
        run.steps.enter(step, State::Sending(None));
    }
    let patience = if error.is_webhook_down() { Some(UNREGISTRATION) } else { patience_with(&error) };
    if !patience.is_some_and(|patience| run.try_again(step, &error.message, patience)) {
        let finding = WRITE_REFUSED.error(format!("the server refused to delete {}", deletion.key));
        run.fail(step, [finding.note(error.message).about(deletion.key).in_component(deletion.component)]);
    }
}

/// The step that deletes the configuration of the webhook that didn't answer.
fn dead_webhook(run: &Run, error: &ApiError) -> Option<StepId> {
    let Refusal::WebhookDown(name) = error.class() else { return None };
    run.schedule.ids().find(|step| {
        let Work::Delete(deletion) = run.schedule.work(*step) else { return false };
        let live = run.schedule.plan.facts.store.get(&deletion.key);
        live.is_some_and(|live| Webhook::all_of(live).iter().any(|webhook| webhook.name() == name))
    })
}

/// The object was there before any list, so one that lacks it shows that it is gone.
pub(super) fn examine(run: &mut Run, step: StepId) {
    let (Some(deletion), Some(terminating)) = (deletion_of(run, step), run.steps[step].latest().cloned()) else {
        return;
    };
    let Deletion { key, resource, uid, .. } = &deletion;
    let query = if key.kind == kinds::CRD { Query::one(key) } else { Query::all(&key.kind, key.namespace()) };
    run.view.wait_on(resource, &query, run.now);
    let is_listed = run.view.store.get(key).is_some_and(|live| live.text("metadata.uid") == uid.as_deref());
    let is_gone = match run.view.refusal(&query) {
        Some(error) => error.is_not_found(),
        None => run.view.has_answer(&query) && !is_listed,
    };
    if is_gone {
        return on_gone(run, step, deletion);
    }
    run.keep_waiting(step, hindrance(&terminating));
    if run.overdue_since(step).is_some_and(|since| run.view.is_read_since(resource, &query, since, run.now)) {
        let told = run.summary.findings.iter().filter(|it| it.rule.name == DELETION_STUCK.name).count();
        let all = told + run.steps.active().filter(|other| run.steps[*other].state.wait().is_some()).count();
        let mut finding = stuck(deletion, &terminating, run.timeout_of(step));
        finding.notes.extend((all > STUCK_SHOWN).then(|| format!("{} are stuck in total", count(all, "object"))));
        run.fail(step, Some(finding).filter(|_| told < STUCK_SHOWN));
    }
}

fn hindrance(live: &Value) -> String {
    let finalizers: Vec<_> = live.texts("metadata.finalizers").chain(live.texts("spec.finalizers")).collect();
    match finalizers.len() {
        0 => "it is shutting down".to_owned(),
        1 => format!("it is held by the finalizer {}", quoted_list(finalizers)),
        _ => format!("it is held by the finalizers {}", quoted_list(finalizers)),
    }
}

fn stuck(Deletion { key, component, .. }: Deletion, live: &Value, waited: Duration) -> Finding {
    let finding = DELETION_STUCK.error(format!("{key} is still there after {waited:?}: {}", hindrance(live)));
    // A Namespace and a CRD say in their conditions what they still hold.
    let is_telling = |it: &&Value| {
        let kind = it.text_or_empty("type");
        it["status"] == "True" && (kind.starts_with("Namespace") || kind == "Terminating")
    };
    let conditions = live.items("status.conditions").iter().filter(is_telling);
    conditions
        .fold(finding, |finding, condition| finding.note(condition.text_or_empty("message")))
        .about(key)
        .in_component(component)
        .help("get the finalizer's controller running, then run this command again; bringup never removes finalizers")
}

/// Waits for the pods of the workloads that these steps have deleted.
pub(super) fn await_pods(run: &mut Run, step: StepId, deletions: &[StepId]) {
    let deleted = deletions.iter().filter(|it| run.schedule.planned(**it).is_none());
    let before = deleted.filter_map(|it| run.steps[*it].object.as_ref()?.before.clone());
    let workloads: Vec<Arc<Live>> = before.filter(|live| PodTemplate::of(live).is_some()).collect();
    let queries: BTreeSet<_> = workloads.iter().map(|it| Query::all(&kinds::POD, it.namespace())).collect();
    queries.iter().for_each(|query| run.wait_on(query));
    let owners = PodOwners::of(workloads.iter().map(|it| &***it));
    let has_pods = |query: &Query| {
        let mut pods = run.view.store.list(&kinds::POD, query.namespace.as_deref());
        !run.view.has_answer(query) || run.view.refusal(query).is_none() && pods.any(|pod| owners.own(pod))
    };
    let since = run.steps[step].state.wait().and_then(|wait| wait.free_since).unwrap_or(run.now);
    if !queries.iter().any(has_pods) || since + POD_PATIENCE.min(run.settings.timeout) <= run.now {
        run.become_ready(step);
    }
}
