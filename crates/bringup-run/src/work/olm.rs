//! Follows a Subscription through OLM's objects, approves what was asked for, and then waits for the operator's kinds.

use std::time::Duration;

use bringup_health::readiness::Verdict;
use bringup_model::{GroupKind, Json, ObjectKey, Provided, quoted_list};
use bringup_plan::olm::rules::kind_never_served::KIND_NEVER_SERVED;
use bringup_plan::olm::rules::upgrade_awaits_approval;
use bringup_plan::olm::{self, Approval, SUBSCRIPTION};
use bringup_plan::{Item, Query, StepId};
use serde_json::{Value, json};

use crate::event::{Event, Outcome};
use crate::protocol::{Request, Time};
use crate::run::Run;
use crate::schedule::Planned;
use crate::state::Failure;

/// OLM names a plan in each Subscription of a namespace in turn, so for a moment a part of it looks unasked for.
const PLAN_SETTLES: Duration = Duration::from_secs(3);

/// OLM's objects for a Subscription, and the CRDs that its operator has yet to bring.
pub(super) fn related(run: &Run, planned: &Planned, item: &Item) -> Vec<Query> {
    let Some(live) = run.steps[planned.id()].latest().filter(|_| item.is(&SUBSCRIPTION)) else { return Vec::new() };
    let crds = olm::unserved_crds(live, &planned.plan.facts.apis, &run.view.store);
    olm::related(&item.body).into_iter().chain(crds.iter().map(Query::one)).collect()
}

/// A CSV can say that it has succeeded minutes before its CRDs are served.
pub(super) fn await_operator_crds(run: &Run, planned: &Planned, subscription: &Value) -> Verdict {
    let mut missing = olm::unserved_crds(subscription, &planned.plan.facts.apis, &run.view.store);
    missing.retain(|crd| run.view.lasting_denial(&Query::one(crd)).is_none());
    if missing.is_empty() {
        return Verdict::Ready;
    }
    let (csv, names) = (subscription.text_or_empty("status.installedCSV"), missing.iter().map(|crd| &crd.name));
    Verdict::Pending(format!("`{csv}` has succeeded, but doesn't serve {} yet", quoted_list(names)))
}

/// For a Subscription that isn't ready, approves its InstallPlan or corrects the OperatorGroup that bringup added.
pub(super) fn help_subscription(run: &mut Run, planned: &Planned, item: &Item) {
    let (step, plan) = (planned.id(), &planned.plan);
    if !item.is(&SUBSCRIPTION) {
        return;
    }
    if let Some(error) = run.view.lasting_denial(&olm::csvs_in(item.namespace())) {
        return run.give_up(step, Failure::Evident(format!("its CSV can't be watched: {error}")));
    }
    let related = olm::related(&item.body);
    let is_due = run.steps[step].state.retry().is_none_or(|retry| retry.at <= run.now);
    if !is_due || !related.iter().all(|query| run.view.has_answer(query)) {
        return;
    }
    let store = &run.view.store;
    let amendment = match olm::approval(plan, item, store) {
        Approval::Refused(finding) => {
            let since = hopeless_for(run, step, PLAN_SETTLES);
            if since.is_some_and(|since| super::is_read_since(run, step, since)) {
                run.fail(step, [*finding]);
            }
            return;
        }
        Approval::Due(install_plan) => {
            let patch = json!({"metadata": {"uid": install_plan.at("metadata.uid")}, "spec": {"approved": true}});
            Some((ObjectKey::of(install_plan), patch))
        }
        Approval::NotNeeded => olm::regrouped(plan, item.namespace().unwrap_or_default(), store)
            .map(|group| (group, json!({"spec": {"targetNamespaces": null}}))),
    };
    run.steps[step].state.wait_mut().into_iter().for_each(|wait| wait.hopeless_since = None);
    // Subscriptions share these objects, and the first to need the change makes it.
    if let Some((key, patch)) = amendment
        && let Some(resource) = plan.apis.preferred(&key.kind)
        && run.amending.entry(key.clone()).or_insert_with(|| Some(item.key.clone())).as_ref() == Some(&item.key)
    {
        run.send(step, Request::Amend(resource.clone(), key, vec![patch]));
    }
}

pub(super) fn on_amended(run: &mut Run, planned: &Planned, key: ObjectKey) {
    run.amending.insert(key.clone(), None);
    run.emit(Event::Applied { component: planned.component().name.clone(), object: key, outcome: Outcome::Configured });
}

/// Tells of an upgrade that a ready Subscription is holding back.
pub(super) fn note_held_upgrade(run: &mut Run, step: StepId, item: &Item) {
    let Some(live) = run.steps[step].latest().filter(|_| item.is(&SUBSCRIPTION)) else { return };
    if let Some(next) = olm::held_upgrade(live, &run.view.store) {
        run.tell(upgrade_awaits_approval::report(item, live, next));
    }
}

/// Says what a late kind is waited for once its operators are installed, and gives up on one that won't come.
pub(super) fn is_worth_discovering(run: &mut Run, planned: &Planned, kind: &GroupKind, version: &str) -> bool {
    let (step, plan) = (planned.id(), &planned.plan);
    let registrars: Vec<&Item> = plan.graph.edges_into(planned.local).filter_map(|it| plan.item_at(it.from)).collect();
    let is_up_to_olm = !registrars.is_empty() && registrars.iter().all(|item| item.is(&SUBSCRIPTION));
    if !is_up_to_olm || !run.steps.may_become_ready(step) {
        return !is_up_to_olm;
    }
    let Some(arrival) = olm::arrival(kind, version, &registrars, &run.view.store) else { return true };
    arrival.crd.iter().for_each(|crd| run.wait_on(&Query::one(crd)));
    let is_promised =
        planned.component().provides.iter().any(|it| matches!(&it.value, Provided::Kind(own) if own == kind));
    let patience = arrival.patience.filter(|_| arrival.crd.is_some() || !is_promised);
    if patience.and_then(|patience| hopeless_for(run, step, patience)).is_none() {
        run.keep_waiting(step, arrival.reason);
        return true;
    }
    let mut finding = KIND_NEVER_SERVED
        .error(format!("{} never became available: {}", run.schedule.describe(step), arrival.reason))
        .help("check the object's `apiVersion` and `kind`, or list the kind under the operator's `provides`");
    if let Some((_, user)) = plan.items.of_kind(kind).find(|(_, item)| item.version() == version) {
        finding = finding.at(user, "apiVersion", "");
    }
    run.fail(step, [finding]);
    false
}

/// Notes that the step looks hopeless. If it has for this long, the result says since when that is so.
fn hopeless_for(run: &mut Run, step: StepId, patience: Duration) -> Option<Time> {
    let since = *run.steps[step].state.wait_mut()?.hopeless_since.get_or_insert(run.now);
    Some(since + patience).filter(|at| *at <= run.now)
}
