//! From a Subscription, by way of an InstallPlan, to a CSV.

use bringup_model::Json;
use serde_json::{Value, json};

use super::{CSVS, GROUPS, MANAGER, PLANS, SUBSCRIPTIONS, description, source_of};
use crate::cluster::{NOW, Verb, uid};
use crate::simulators::tick::{Tick, condition, digest};
use crate::{Assumed, Channel, Package};

const API_VERSION: &str = "operators.coreos.com/v1alpha1";

pub(super) fn reconcile(tick: &mut Tick, subscription: &Value) {
    let (world, namespace) = (tick.world, subscription.namespace());
    let source = source_of(tick, subscription);
    if source.is_some_and(|source| source.at("status.connectionState.lastObservedState") != "READY") {
        return;
    }
    let health = if source.is_some() {
        condition(
            "CatalogSourcesUnhealthy",
            false,
            "AllCatalogSourcesHealthy",
            "all available catalogsources are healthy",
        )
    } else {
        let spec = &subscription["spec"];
        let message = format!(
            "targeted catalogsource {}/{} missing",
            spec.text_or_empty("sourceNamespace"),
            spec.text_or_empty("source")
        );
        condition("CatalogSourcesUnhealthy", true, "UnhealthyCatalogSourceFound", &message)
    };
    let mut status = json!({"lastUpdated": NOW});
    let mut conditions = vec![health];

    // A namespace is resolved as a whole, so one bad Subscription holds up its neighbours.
    let neighbours_failure = world.within(SUBSCRIPTIONS, namespace).find_map(|other| resolve(tick, other).err());
    match resolve(tick, subscription).and_then(|resolved| neighbours_failure.map_or(Ok(resolved), Err)) {
        Err(cause) => {
            conditions.push(condition(
                "ResolutionFailed",
                true,
                "ConstraintsNotSatisfiable",
                &format!("constraints not satisfiable: {cause}"),
            ));
        }
        Ok((package, channel)) => conditions.extend(install(tick, subscription, package, channel, &mut status)),
    }
    status["conditions"] = conditions.into();
    tick.set_status(MANAGER, SUBSCRIPTIONS, subscription, status);
}

/// The error is in the resolver's words.
fn resolve<'a>(tick: &Tick<'a>, subscription: &Value) -> Result<(&'a Package, &'a Channel), String> {
    let name = subscription.name();
    let [wanted, channel, source, source_namespace] =
        ["name", "channel", "source", "sourceNamespace"].map(|field| subscription["spec"].text_or_empty(field));
    let none = |place: String| {
        format!("no operators found {place} referenced by subscription {name}, subscription {name} exists")
    };
    source_of(tick, subscription)
        .ok_or_else(|| none(format!("from catalog {source} in namespace {source_namespace}")))?;
    let package = tick.options.catalog.iter().find(|package| package.name == wanted && package.source == source);
    let package = package.ok_or_else(|| none(format!("in package {wanted} in the catalog")))?;
    let place = format!("in channel {channel} of package {wanted} in the catalog");
    let channel = package.channel(channel).ok_or_else(|| none(place.clone()))?;
    if subscription.has("status.currentCSV") {
        return Ok((package, channel));
    }
    if let Some(starting) =
        subscription.text("spec.startingCSV").filter(|starting| !channel.csvs.iter().any(|csv| csv == starting))
    {
        return Err(none(format!("with name {starting} {place}")));
    }
    match tick.world.within(CSVS, subscription.namespace()).find(|csv| package.has_csv(csv.name())) {
        Some(orphan) => Err(format!(
            "clusterserviceversion {} exists and is not referenced by a subscription, subscription {name} exists",
            orphan.name()
        )),
        None => Ok((package, channel)),
    }
}

/// Fills in `status`, and returns the condition that says what the plan is waiting for.
fn install(
    tick: &Tick,
    subscription: &Value,
    package: &Package,
    channel: &Channel,
    status: &mut Value,
) -> Option<Value> {
    let (world, namespace) = (tick.world, subscription.namespace());
    let head = channel.csvs.last()?.as_str();
    let wanted = match subscription.text("status.currentCSV") {
        None => subscription.text("spec.startingCSV").unwrap_or(head),
        // An upgrade goes one version at a time, each after the last has succeeded.
        Some(current)
            if subscription.at("status.installedCSV") == current
                && world.find(CSVS, namespace, current).is_some_and(|csv| csv.at("status.phase") == "Succeeded") =>
        {
            channel.csvs.iter().skip_while(|csv| *csv != current).nth(1).map_or(current, String::as_str)
        }
        Some(current) => current,
    };
    if package.assumed {
        let text = format!(
            "is in channel {} of catalog {}, and serves the kinds that the stack uses",
            channel.name, package.source
        );
        tick.shared.assume(Assumed::PackageExists, format!("Package {}", package.name), text);
    }

    let name = format!("install-{}", &digest(&format!("{}{wanted}", uid(subscription)))[..5]);
    let Some(plan) = world.find(PLANS, namespace, &name) else {
        if subscription.at("status.installedCSV") != wanted {
            let manual =
                world.within(SUBSCRIPTIONS, namespace).any(|other| other.at("spec.installPlanApproval") == "Manual");
            let spec = json!({"approval": if manual { "Manual" } else { "Automatic" }, "approved": !manual, "clusterServiceVersionNames": [wanted]});
            tick.write(
                MANAGER,
                Verb::Create,
                PLANS,
                json!({"metadata": tick.owned_by(SUBSCRIPTIONS, subscription, namespace, &name), "spec": spec}),
            );
        }
        return None;
    };
    status["currentCSV"] = wanted.into();
    status["installPlanRef"] = json!({"apiVersion": API_VERSION, "kind": "InstallPlan", "namespace": namespace, "name": name, "uid": uid(plan)});
    status["installplan"] = json!({"apiVersion": API_VERSION, "kind": "InstallPlan", "name": name, "uuid": uid(plan)});
    if plan.at("status.phase") == "Complete" {
        status["installedCSV"] = wanted.into();
        status["state"] = if wanted == head { "AtLatestKnown" } else { "UpgradeAvailable" }.into();
        return None;
    }
    status["state"] = "UpgradePending".into();
    // A CSV that is there before the Subscription names it would look like an orphan.
    if subscription.at("status.currentCSV") == wanted {
        tick.set_status(MANAGER, PLANS, plan, run_plan(tick, subscription, plan, package, wanted));
    }
    let message = plan.condition("Installed").map_or("", |installed| installed.text_or_empty("message"));
    Some(condition("InstallPlanPending", true, plan.text("status.phase").unwrap_or("NotYetReconciled"), message))
}

/// Returns the plan's status.
fn run_plan(tick: &Tick, subscription: &Value, plan: &Value, package: &Package, csv: &str) -> Value {
    let namespace = plan.namespace();
    let status = |phase, conditions: &[Value]| json!({"phase": phase, "catalogSources": [package.source], "conditions": conditions});
    if !plan.is_true("spec.approved") {
        return status("RequiresApproval", &[]);
    }
    let trouble = match tick.world.within(GROUPS, namespace).count() {
        1 => None,
        0 => Some("no operator group found that is managing this namespace".to_owned()),
        count => Some(format!("more than one operator group(s) are managing this namespace count={count}")),
    };
    if let Some(message) = trouble {
        return status("Installing", &[condition("Installed", false, "InstallCheckFailed", &message)]);
    }
    if tick.world.find(CSVS, namespace, csv).is_some() {
        return status("Complete", &[condition("Installed", true, "", "")]);
    }
    let mut spec = description(package, csv);
    spec["install"] = json!({"strategy": "deployment", "spec": {"deployments": [{"name": package.name}]}});
    if let Some(installed) = subscription.text("status.installedCSV") {
        spec["replaces"] = installed.into();
    }
    tick.write(MANAGER, Verb::Create, CSVS, json!({"metadata": {"namespace": namespace, "name": csv}, "spec": spec}));
    status("Installing", &[])
}
