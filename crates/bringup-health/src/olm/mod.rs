//! How far OLM has come with each of its objects, and which of its complaints pass by themselves.

#[cfg(test)]
mod tests;

use std::time::Duration;

use bringup_model::{GroupKind, Json, ObjectKey, Version, quoted_list};
use bringup_plan::olm::{
    CATALOG_SOURCE, CLUSTER_CATALOG, CLUSTER_EXTENSION, CSV, OPERATOR_GROUP, SUBSCRIPTION, catalog_of, held_upgrade,
    is_connected, plan_of,
};
use bringup_plan::status::{explain, is_behind, true_condition};
use bringup_plan::{Presence, Store};
use serde_json::Value;

use crate::readiness::{Context, Verdict};

/// For what OLM says from caches that may be behind what mends it.
pub(super) const BRIEFLY: Duration = Duration::from_secs(5);
/// For what OLM retries, and often gets past.
pub(super) const A_WHILE: Duration = Duration::from_secs(90);
/// How long OLM gets to react to a changed Subscription or catalog, whose status doesn't tell which generation it describes.
const REACTION: Duration = Duration::from_secs(3);
/// How long a bundle may take to be pulled and unpacked, where the Subscription can't show whether one is.
const UNPACKING: Duration = Duration::from_mins(1);

/// The reasons of a failed CSV that last until its group or its bundle changes. From the others OLM starts over.
const LASTING_FAILURES: [&str; 10] = [
    "CannotModifyStaticOperatorGroupProvidedAPIs",
    "InstallComponentFailedNoRetry",
    "InterOperatorGroupOwnerConflict",
    "InvalidInstallModes",
    "InvalidInstallStrategy",
    "InvalidWebhookDescription",
    "NoOperatorGroup",
    "OwnerConflict",
    "TooManyOperatorGroups",
    "UnsupportedOperatorGroup",
];

#[derive(Debug)]
pub(crate) enum OlmState<'a> {
    Ready,
    Waiting(String),
    /// It is as far as this CSV or catalog is.
    Behind(&'a Value),
    Troubled(Trouble),
}

#[derive(Debug)]
pub(crate) struct Trouble {
    /// Follows the object's name.
    pub(crate) what: String,
    /// OLM's own.
    pub(crate) words: String,
    pub(crate) help: Option<String>,
    /// How long it must last to be taken for final.
    pub(crate) patience: Duration,
}

fn trouble(what: impl Into<String>, words: &str, patience: Duration) -> Trouble {
    Trouble { what: what.into(), words: words.to_owned(), help: None, patience }
}

impl Trouble {
    fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

pub(crate) fn is_olms(kind: &GroupKind) -> bool {
    [&SUBSCRIPTION, &CSV, &CATALOG_SOURCE, &OPERATOR_GROUP, &CLUSTER_EXTENSION, &CLUSTER_CATALOG].contains(&kind)
}

/// `None` if the kind isn't OLM's. A trouble is pending here, since only its duration shows whether it is final.
pub(crate) fn verdict(object: &Value, context: &Context) -> Option<Verdict> {
    let is_pinned = object.has("spec.startingCSV") && object.at("spec.startingCSV") == object.at("status.installedCSV");
    if let Some(earlier) = context.earlier_status.filter(|_| GroupKind::of(object) == SUBSCRIPTION) {
        // OLM may leave this condition behind for good, and with it a failure to resolve.
        let was_unpacking = earlier.items("conditions").iter().any(|it| it["type"] == "BundleUnpacking");
        let is_left_over =
            was_unpacking && context.waited >= UNPACKING && true_condition(object, "BundleUnpacking").is_some();
        let has_arrived = is_pinned && earlier["installedCSV"] != *object.at("status.installedCSV");
        if *earlier == object["status"] && context.waited < REACTION {
            return Some(Verdict::Pending("OLM hasn't reacted to the change yet".to_owned()));
        } else if let Some(unresolved) = resolution(object, context.related).filter(|_| !has_arrived && !is_left_over) {
            return Some(verdict_on(unresolved, context.related));
        }
    }
    let connection = object.at("status.connectionState");
    let is_old = context.earlier_status.is_some_and(|it| !connection.is_null() && it["connectionState"] == *connection);
    if is_old && GroupKind::of(object) == CATALOG_SOURCE && context.waited < REACTION {
        return Some(Verdict::Pending("OLM hasn't reacted to the change yet".to_owned()));
    }
    Some(verdict_on(olm_state(object, context.related, false)?, context.related))
}

fn verdict_on(found: OlmState, store: &Store) -> Verdict {
    match found {
        OlmState::Ready => Verdict::Ready,
        OlmState::Waiting(reason) => Verdict::Pending(reason),
        OlmState::Troubled(Trouble { what, words, .. }) if words.is_empty() => Verdict::Pending(format!("it {what}")),
        OlmState::Troubled(Trouble { what, words, .. }) => Verdict::Pending(format!("it {what}: {words}")),
        OlmState::Behind(other) => match olm_state(other, store, false).map(|it| verdict_on(it, store)) {
            Some(Verdict::Pending(reason)) => Verdict::Pending(format!("{}: {reason}", ObjectKey::of(other))),
            verdict => verdict.unwrap_or(Verdict::Ready),
        },
    }
}

/// An installed operator works whatever becomes of its catalog, unless its Subscription `must_resolve` anew.
pub(crate) fn olm_state<'a>(object: &Value, store: &'a Store, must_resolve: bool) -> Option<OlmState<'a>> {
    Some(match GroupKind::of(object) {
        kind if kind == SUBSCRIPTION => match subscription(object, store) {
            OlmState::Ready if must_resolve => resolution(object, store).unwrap_or(OlmState::Ready),
            found => found,
        },
        kind if kind == CSV => csv(object),
        kind if kind == CATALOG_SOURCE => catalog(object),
        kind if kind == OPERATOR_GROUP => group(object),
        kind if kind == CLUSTER_EXTENSION => by_progress(object, "Installed"),
        kind if kind == CLUSTER_CATALOG && object.at("spec.availabilityMode") == "Unavailable" => OlmState::Ready,
        kind if kind == CLUSTER_CATALOG => by_progress(object, "Serving"),
        _ => return None,
    })
}

fn subscription<'a>(object: &Value, store: &'a Store) -> OlmState<'a> {
    let installed = object.text("status.installedCSV");
    let wanted = object.text("status.currentCSV").filter(|_| held_upgrade(object, store).is_none()).or(installed);
    let live = wanted.and_then(|name| store.get(&CSV.named(object.namespace(), name)));
    let plan = plan_of(object, store);
    match live {
        Some(live) if matches!(csv(live), OlmState::Ready) && wanted == installed => {
            return short_of_its_version(object, store).unwrap_or(OlmState::Ready);
        }
        Some(live) if matches!(csv(live), OlmState::Ready) => {
            return OlmState::Waiting(format!("OLM hasn't recorded `{}` as installed yet", live.name()));
        }
        // OLM creates the CSV first, so it is there even if the rest of the plan fails.
        Some(live) => return plan.and_then(failed_plan).map_or(OlmState::Behind(live), OlmState::Troubled),
        None => {}
    }
    let obstacle = plan.and_then(failed_plan).or_else(|| wrong_groups(object, plan, store));
    match (obstacle.map(OlmState::Troubled).or_else(|| resolution(object, store)), plan, wanted) {
        (Some(found), ..) => found,
        (None, _, Some(name)) if wanted == installed && plan.is_none_or(|it| it.at("status.phase") == "Complete") => {
            let gone = trouble(format!("names the CSV `{name}`, which doesn't exist"), "", A_WHILE);
            OlmState::Troubled(gone.help("delete the Subscription, and apply again"))
        }
        (None, Some(plan), _) => running_plan(plan),
        (None, None, Some(name)) => match true_condition(object, "InstallPlanMissing") {
            Some(missing) => {
                let lost = trouble("has lost its InstallPlan", &explain(missing), BRIEFLY);
                OlmState::Troubled(lost.help("delete the Subscription, and apply again"))
            }
            None => OlmState::Waiting(format!("OLM is planning to install `{name}`")),
        },
        (None, None, None) => OlmState::Waiting("OLM hasn't resolved it yet".to_owned()),
    }
}

/// For a Subscription that names a newer version than it has, and is offered none.
fn short_of_its_version<'a>(subscription: &Value, store: &'a Store) -> Option<OlmState<'a>> {
    let version = |path| Version::parse(subscription.text(path)?.split_once('.')?.1);
    let is_asked = subscription.at("spec.installPlanApproval") == "Manual"
        && version("spec.startingCSV")? > version("status.installedCSV")?;
    (is_asked && held_upgrade(subscription, store).is_none()).then(|| {
        resolution(subscription, store).unwrap_or_else(|| {
            let what = format!("isn't offered `{}`", subscription.text_or_empty("spec.startingCSV"));
            OlmState::Troubled(trouble(what, "", A_WHILE).help("check that its channel has that version"))
        })
    })
}

/// With the wrong number of groups, a newer OLM says nothing at all.
fn wrong_groups(subscription: &Value, plan: Option<&Value>, store: &Store) -> Option<Trouble> {
    let namespace = subscription.namespace();
    let names: Vec<&str> = store.list(&OPERATOR_GROUP, namespace).map(Json::name).collect();
    let what = match names.len() {
        0 if store.covers(&OPERATOR_GROUP, namespace) => "has no OperatorGroup in its namespace".to_owned(),
        2.. => format!("has several OperatorGroups in its namespace: {}", quoted_list(names)),
        _ => return None,
    };
    let words = plan.and_then(|plan| plan.condition("Installed")?.text("message")).unwrap_or_default();
    Some(trouble(what, words, BRIEFLY).help("leave exactly one OperatorGroup in the namespace"))
}

/// What keeps OLM from making a plan, if anything.
fn resolution<'a>(subscription: &Value, store: &'a Store) -> Option<OlmState<'a>> {
    let catalog = catalog_of(subscription);
    let unpacking = true_condition(subscription, "BundleUnpacking");
    if let Some(failed) = true_condition(subscription, "BundleUnpackFailed") {
        // OLM clears an old failure only when a new attempt has succeeded.
        let may_pass = unpacking.is_some() || failed["reason"] == "EnsureInstallPlanFailed";
        let patience = if may_pass { A_WHILE } else { BRIEFLY };
        let help = format!(
            "see why the unpack Job in `{}` failed; OLM tries again once that Job and its ConfigMap are deleted",
            catalog.namespace().unwrap_or_default()
        );
        let failure = trouble("has a bundle that can't be unpacked", failed.text_or_empty("message"), patience);
        return Some(OlmState::Troubled(failure.help(help)));
    }
    // An old failure to resolve stays on the Subscription while the bundle is unpacked.
    if let Some(unpacking) = unpacking {
        let words = unpacking.text("message").map(|words| format!(": {words}")).unwrap_or_default();
        return Some(OlmState::Waiting(format!("OLM is unpacking its bundle{words}")));
    }
    let failed = true_condition(subscription, "ResolutionFailed");
    let words =
        failed.or(true_condition(subscription, "CatalogSourcesUnhealthy")).map_or("", |it| it.text_or_empty("message"));
    let is_unresolved = failed.is_some() || !subscription.has("status.currentCSV");
    match store.presence(&catalog) {
        Presence::Absent if is_unresolved => {
            Some(OlmState::Troubled(trouble(format!("names {catalog}, which doesn't exist"), words, BRIEFLY)))
        }
        Presence::Present(catalog) if is_unresolved && !is_connected(catalog) => Some(OlmState::Behind(catalog)),
        _ => failed.map(|failed| {
            // Any other reason is a request that failed, as happens while any catalog restarts.
            let patience = if failed["reason"] == "ConstraintsNotSatisfiable" { BRIEFLY } else { A_WHILE };
            let help = "OLM resolves a namespace as a whole, so fix whichever Subscription or CSV its message names";
            OlmState::Troubled(trouble("can't be resolved", words, patience).help(help))
        }),
    }
}

fn plan_words(plan: &Value) -> &str {
    let unmet = plan.condition("Installed").filter(|condition| condition["status"] == "False");
    let lookups = plan.items("status.bundleLookups").iter().flat_map(|lookup| lookup.items("conditions"));
    let mut said = unmet.into_iter().chain([&plan["status"]]).chain(lookups.rev());
    said.find_map(|it| it.text("message")).unwrap_or_default()
}

fn failed_plan(plan: &Value) -> Option<Trouble> {
    let help = "OLM never retries a failed plan: fix the cause, delete the Subscription and its CSV, and apply again";
    (plan.at("status.phase") == "Failed")
        .then(|| trouble(format!("has the failed InstallPlan `{}`", plan.name()), plan_words(plan), BRIEFLY).help(help))
}

fn running_plan<'a>(plan: &Value) -> OlmState<'a> {
    let (name, csvs) = (plan.name(), quoted_list(plan.texts("spec.clusterServiceVersionNames")));
    if !plan.is_true("spec.approved") {
        OlmState::Waiting(format!("the InstallPlan `{name}` for {csvs} needs approval"))
    } else if plan.condition("Installed").is_some_and(|condition| condition["reason"] == "InstallCheckFailed") {
        OlmState::Troubled(trouble(format!("has the blocked InstallPlan `{name}`"), plan_words(plan), A_WHILE))
    } else {
        let words = Some(plan_words(plan)).filter(|it| !it.is_empty()).map(|words| format!(": {words}"));
        OlmState::Waiting(format!("the InstallPlan `{name}` is installing {csvs}{}", words.unwrap_or_default()))
    }
}

fn csv<'a>(csv: &Value) -> OlmState<'a> {
    let reason = csv.text_or_empty("status.reason");
    let unmet: Vec<&Value> =
        csv.items("status.requirementStatus").iter().filter(|it| it["status"] != "Present").collect();
    let said = ["status.reason", "status.message"].into_iter().filter_map(|path| csv.text(path));
    let mut words = said.collect::<Vec<_>>().join(": ");
    for requirement in unmet.iter().filter(|_| reason == "RequirementsNotMet") {
        let [kind, name, message] = ["kind", "name", "message"].map(|field| requirement.text_or_empty(field));
        words = format!("{words}; {kind} {name}: {message}");
    }
    match csv.text_or_empty("status.phase") {
        "Succeeded" => OlmState::Ready,
        _ if csv.label("olm.copiedFrom").is_some() => OlmState::Ready,
        "Failed" if LASTING_FAILURES.contains(&reason) => OlmState::Troubled(trouble("has failed", &words, BRIEFLY)),
        "Failed" => OlmState::Troubled(trouble("has failed", &words, A_WHILE)),
        "Pending" if unmet.iter().any(|it| it.text_or_empty("message").contains("version requirement not met")) => {
            OlmState::Troubled(trouble("needs a newer Kubernetes", &words, BRIEFLY))
        }
        "" => OlmState::Waiting("it has no status yet".to_owned()),
        phase => OlmState::Waiting(format!("its phase is `{phase}` ({words})")),
    }
}

/// `TRANSIENT_FAILURE` is the state of any catalog whose pod is starting.
fn catalog<'a>(catalog: &Value) -> OlmState<'a> {
    let words = catalog.text_or_empty("status.message");
    match (catalog.text("status.reason"), catalog.text("status.connectionState.lastObservedState")) {
        _ if is_connected(catalog) => OlmState::Ready,
        (Some("SpecInvalidError"), _) => OlmState::Troubled(trouble("is invalid", words, BRIEFLY)),
        (Some("ConfigMapError" | "RegistryServerError"), _) => {
            OlmState::Troubled(trouble("can't be served", words, A_WHILE))
        }
        (_, Some(state)) => OlmState::Waiting(format!("OLM's connection to it is `{state}`")),
        (_, None) => OlmState::Waiting("OLM hasn't connected to it yet".to_owned()),
    }
}

fn group<'a>(group: &Value) -> OlmState<'a> {
    if !group.items("status.namespaces").is_empty() {
        OlmState::Ready
    } else if group.has("status.lastUpdated") && group.has("spec.selector") {
        OlmState::Troubled(trouble("selects no namespace", "", A_WHILE))
    } else {
        OlmState::Waiting("OLM hasn't worked out its namespaces yet".to_owned())
    }
}

/// OLM v1 keeps `Progressing` true when all is well, and makes it false only when it gives up.
fn by_progress<'a>(object: &Value, goal: &str) -> OlmState<'a> {
    let Some(progress) = object.condition("Progressing").filter(|it| !is_behind(object, it)) else {
        return OlmState::Waiting("OLM hasn't seen it yet".to_owned());
    };
    let words = progress.text_or_empty("message");
    match progress.text_or_empty("reason") {
        "Succeeded" if object.holds(goal) => OlmState::Ready,
        _ if progress["status"] == "False" => OlmState::Troubled(trouble("is blocked", words, BRIEFLY)),
        "Retrying" => OlmState::Troubled(trouble("keeps failing", words, A_WHILE)),
        _ => OlmState::Waiting(explain(progress)),
    }
}
