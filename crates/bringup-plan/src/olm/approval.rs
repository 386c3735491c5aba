//! Which InstallPlans were asked for.

use bringup_model::{Finding, Json, ObjectKey};
use serde_json::Value;

use super::rules::unwanted_install_plan;
use super::{INSTALL_PLAN, SUBSCRIPTION};
use crate::{Item, PlanData, Store};

#[derive(Debug)]
pub enum Approval<'a> {
    /// No plan that the Subscription needs is waiting for approval.
    NotNeeded,
    /// All that this plan installs was asked for.
    Due(&'a Value),
    Refused(Box<Finding>),
}

pub fn plan_of<'a>(subscription: &Value, store: &'a Store) -> Option<&'a Value> {
    store.get(&INSTALL_PLAN.named(subscription.namespace(), subscription.text("status.installPlanRef.name")?))
}

/// The newer CSV that an installed Subscription could have, but which nobody has asked for or approved.
pub fn held_upgrade<'a>(subscription: &'a Value, store: &Store) -> Option<&'a str> {
    let (installed, next) = (subscription.text("status.installedCSV")?, subscription.text("status.currentCSV")?);
    let is_held = match plan_of(subscription, store) {
        Some(plan) => !plan.is_true("spec.approved"),
        None => subscription.at("spec.installPlanApproval") == "Manual",
    };
    (is_held && next != installed && subscription.at("spec.startingCSV") != next).then_some(next)
}

/// Whether to approve the plan of a Subscription of the stack. One plan serves a whole namespace.
pub fn approval<'a>(plan: &PlanData, item: &Item, store: &'a Store) -> Approval<'a> {
    let Some(subscription) = store.get(&item.key).filter(|it| held_upgrade(it, store).is_none()) else {
        return Approval::NotNeeded;
    };
    let is_waiting = |it: &&Value| !it.is_true("spec.approved") && it.at("status.phase") == "RequiresApproval";
    let is_settled = subscription.has("status.installedCSV")
        && subscription.at("status.installedCSV") == subscription.at("status.currentCSV");
    let Some(install_plan) = plan_of(subscription, store).filter(|it| is_waiting(it) && !is_settled) else {
        return Approval::NotNeeded;
    };
    let objections: Vec<String> = install_plan
        .texts("spec.clusterServiceVersionNames")
        .filter_map(|csv| objection(plan, install_plan, csv, store))
        .collect();
    if objections.is_empty() {
        Approval::Due(install_plan)
    } else {
        Approval::Refused(Box::new(unwanted_install_plan::report(item, install_plan, objections)))
    }
}

fn objection(plan: &PlanData, install_plan: &Value, csv: &str, store: &Store) -> Option<String> {
    let mut neighbours = store.list(&SUBSCRIPTION, install_plan.namespace());
    let Some(subscription) = neighbours.find(|it| it.at("status.currentCSV") == csv) else {
        // OLM subscribes to a dependency by a step of the plan.
        let subscribes = |step: &Value| step["resolving"] == csv && step.at("resource.kind") == "Subscription";
        let is_dependency = install_plan.items("status.plan").iter().any(subscribes);
        return (!is_dependency).then(|| format!("no Subscription of the stack asks for `{csv}`"));
    };
    let key = ObjectKey::of(subscription);
    let starting = subscription.text("spec.startingCSV");
    match subscription.text("status.installedCSV") {
        Some(installed) if installed == csv => None,
        _ if plan.items.with_key(&key).next().is_none() => {
            Some(format!("`{csv}` is for {key}, which is not part of this run"))
        }
        _ if starting == Some(csv) => None,
        Some(installed) => Some(format!("`{csv}` would upgrade `{installed}`")),
        None => starting.map(|starting| format!("it has `{csv}`, but the `startingCSV` is `{starting}`")),
    }
}
