//! Whether OLM will install what the stack subscribes to.

use bringup_model::{Deferral, Finding, Json, Severity, did_you_mean, quoted_list};
use bringup_plan::olm::{Package, SUBSCRIPTION, catalog_of, is_connected};
use bringup_plan::{Change, FactSource, Item, Plan};

use crate::findings::Findings;
use crate::forecast::Forecast;
use crate::rules::{
    Check, kind_of_unread_package, operator_installed_already, second_operator_group, unknown_catalog, unknown_channel,
    unknown_package, unknown_starting_csv, unresolvable_neighbour, unsupported_install_mode,
};

pub(crate) static CHECK: Check = Check::new(check).also_for_render();

fn check(forecast: &Forecast, findings: &mut Findings) {
    let plan = forecast.plan;
    findings.extend(second_operator_group::find(plan));
    for (id, item) in plan.items.of_kind(&SUBSCRIPTION) {
        let unresolvable = unknown_catalog::find(plan, id).or_else(|| in_catalog(plan, item));
        findings.extend(unresolvable.map(|finding| downgrade_if_uncertain(plan, item, finding)));
        findings.extend(unresolvable_neighbour::find(plan, item));
        findings.extend(unsupported_install_mode::find(plan, item));
        findings.extend(operator_installed_already::find(plan, item));
    }
    findings.extend(kind_of_unread_package::find(plan));
}

fn in_catalog(plan: &Plan, item: &Item) -> Option<Finding> {
    if plan.writes_catalog_of(item) {
        return None;
    }
    let Some(package) = Package::of(&plan.facts.store, &item.body) else { return unknown_package::find(plan, item) };
    match package.channel(&item.body) {
        Some(channel) => unknown_starting_csv::find(plan, item, package, channel),
        None => Some(unknown_channel::report(item, package)),
    }
}

/// Makes a warning of an error that needn't stop this install.
fn downgrade_if_uncertain(plan: &Plan, item: &Item, finding: Finding) -> Finding {
    let is_unknown = |deferral: &Deferral| !matches!(deferral, Deferral::Lookup(_));
    let doubt = if item.change == Change::None && plan.live(item).is_some_and(|it| it.has("status.installedCSV")) {
        "the installed operator goes on working, but gets no upgrades"
    } else if plan.facts.store.get(&catalog_of(&item.body)).is_some_and(|catalog| !is_connected(catalog)) {
        "the catalog isn't ready, so what it lists may be out of date"
    } else if plan.facts.source == FactSource::Snapshot {
        "this catalog was read from a snapshot, and may have changed since"
    } else if plan.components().any(|(_, component)| component.deferral.as_ref().is_some_and(is_unknown)) {
        "a component that is only rendered during the install may still change the catalogs"
    } else {
        return finding;
    };
    Finding { severity: finding.severity.max(Severity::Warning), ..finding }.note(doubt)
}

/// Names the valid choices, and the one that was probably meant.
pub(crate) fn choose<'a>(
    finding: Finding,
    wrong: &str,
    what: &str,
    valid: impl Iterator<Item = &'a str> + Clone,
) -> Finding {
    let listed = format!("{what} {}", quoted_list(valid.clone()));
    match did_you_mean(wrong, valid) {
        Some(guess) => finding.note(listed).help(guess),
        None => finding.help(listed),
    }
}
