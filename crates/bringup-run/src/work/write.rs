//! Writes a step's object, or finds that it needs no write.

use std::hash::{DefaultHasher, Hash, Hasher};

use bringup_model::{ApiError, ApiResource, Json, Role, kinds, quoted_list};
use bringup_plan::{Change, Item, ItemId, StepId};

use super::wait;
use crate::event::Outcome;
use crate::protocol::{ObjectWrite, Request, Written};
use crate::run::Run;
use crate::schedule::Planned;
use crate::state::Tracked;

pub(super) fn resource_of(run: &Run, item: &Item) -> Option<ApiResource> {
    let discovered = || run.view.discovered.get(&(item.key.kind.clone(), item.version().to_owned()));
    item.resource.as_ref().or_else(discovered).cloned()
}

pub(super) fn start(run: &mut Run, planned: &Planned, id: ItemId) {
    let (step, plan) = (planned.id(), &planned.plan);
    let item = &plan.items[id];
    if item.change == Change::None {
        let object = plan.facts.store.shared(&item.key);
        return on_written(run, planned, Written { key: item.key.clone(), outcome: Outcome::Unchanged, object });
    }
    let Some(resource) = resource_of(run, item) else {
        // An aggregated API's kinds are known only once it is available.
        return run.send(step, Request::Discover(item.key.kind.clone(), item.version().to_owned()));
    };
    // A Job may be deleted the moment it ends, so its watch has to be there first.
    if let Some(query) = wait::status_query(planned, item, &resource).filter(|_| item.template().is_some()) {
        run.view.follow(&resource, &query, run.now);
        if item.is(&kinds::JOB) && !run.view.has_answer(&query) {
            return;
        }
    }
    let is_unproven = |webhook: &StepId| {
        let progress = &run.steps[planned.peer(*webhook)];
        progress.reached().is_some() && !progress.has_answered
    };
    // Where a refusal is likely, a dry run meets it, so that no write is sent that would fail.
    let dry_run_first = run.steps[step].state.retry().is_some()
        || item.resource.is_none()
        || item.is(&kinds::POD)
        || is_counted_by_quota(run, planned, item, &resource)
        || planned.step().passes.iter().any(is_unproven)
        || plan.crd(&item.key.kind).is_some_and(|crd| crd.at("spec.conversion.strategy") == "Webhook");
    let name = (!item.has("metadata.name")).then(|| generated_name(run, step, &item.key.name));
    run.send(step, Request::Write(ObjectWrite { plan: plan.clone(), item: id, resource, name, dry_run_first }));
}

/// In the server's own form, and the same at each try of a step.
fn generated_name(run: &Run, step: StepId, prefix: &str) -> String {
    const LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    const LONGEST_PREFIX: usize = 58;
    let mut hasher = DefaultHasher::new();
    (run.settings.seed, step, run.steps[step].started_at).hash(&mut hasher);
    let letter = |byte: &u8| char::from(LETTERS[usize::from(*byte) % LETTERS.len()]);
    prefix.chars().take(LONGEST_PREFIX).chain(hasher.finish().to_le_bytes()[..5].iter().map(letter)).collect()
}

/// A quota refuses objects of a new kind until it has counted them once.
fn is_counted_by_quota(run: &Run, planned: &Planned, item: &Item, resource: &ApiResource) -> bool {
    let shipped = planned.plan.items.of_kind(&kinds::RESOURCE_QUOTA).map(|(_, quota)| &quota.body);
    let mut quotas = shipped.chain(run.view.store.list(&kinds::RESOURCE_QUOTA, item.namespace()));
    planned.plan.shipped_crd(&item.key.kind).is_some() && {
        let count = format!("count/{}.{}", resource.plural, resource.kind.group);
        quotas.any(|quota| quota.at("spec.hard").get(&count).is_some())
    }
}

pub(super) fn on_written(run: &mut Run, planned: &Planned, written: Written) {
    track(run, planned, written);
    if planned.item().is_some_and(|item| item.role == Role::Tombstone) {
        return run.become_ready(planned.id());
    }
    run.begin_waiting(planned.id());
    super::examine(run, planned.id());
}

pub(super) fn track(run: &mut Run, planned: &Planned, Written { key, outcome, object }: Written) {
    let Some(item) = planned.item() else { return };
    if item.role != Role::Awaited && (item.role != Role::Tombstone || outcome == Outcome::Deleted) {
        run.tell_outcome(&planned.component().name, &key, outcome);
    }
    // A claim's readiness reads its class.
    if let Some(class) = object.as_deref().filter(|_| item.is(&kinds::STORAGE_CLASS)) {
        run.view.store.insert(class.peek().into_owned());
    }
    let before = planned.plan.facts.store.shared(&item.key).filter(|_| outcome == Outcome::Configured);
    let mut tracked =
        Tracked { key, outcome, written_at: run.now, before, written: object.clone(), latest: object, is_gone: false };
    match run.view.store.shared(&tracked.key) {
        Some(seen) => tracked.see(&seen, false),
        None => tracked.is_gone = item.change == Change::None && tracked.latest.is_some(),
    }
    // A Job with no time to live may have run and gone before the reply to its write came.
    if let Some(last) = run.view.last_states.get(&tracked.key) {
        tracked.see(last, true);
    }
    run.steps.track(planned.id(), tracked);
}

pub(super) fn on_occupied(run: &mut Run, step: StepId, finalizers: &[String]) {
    let by = if finalizers.is_empty() { String::new() } else { format!(", and waits for {}", quoted_list(finalizers)) };
    let error = ApiError::new(409, format!("the previous object of this name is still being deleted{by}"));
    super::on_refused(run, step, &error, Some(run.timeout_of(step)));
}
