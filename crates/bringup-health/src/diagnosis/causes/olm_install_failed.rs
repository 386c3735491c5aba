use std::time::Duration;

use bringup_model::{GroupKind, Json, ObjectKey, Selector, kinds};
use bringup_plan::Presence;
use bringup_plan::olm::{CATALOG_SOURCE, CSV, catalog_of, plan_of};
use serde_json::{Value, json};

use super::{Inspector, Subjects};
use crate::diagnosis::walk::Walk;
use crate::diagnosis::{Cause, Outlook};
use crate::olm::{OlmState, olm_state};

bringup_model::rule! {
    /// OLM can't install an operator: its resolution, its bundle, its InstallPlan or its CSV has failed.
    ///
    /// ## Why it matters
    /// OLM accepts any Subscription, and reports problems only in the status of one of several related objects. bringup
    /// waits briefly in case OLM retries, and then fails the install.
    ///
    /// ## What to do
    /// Fix what OLM's message says. OLM resolves all Subscriptions in a namespace together, so the cause may be another
    /// one.
    OLM_INSTALL_FAILED = "olm-install-failed"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::Unready(&["custom"]), inspect };

const UNPACK_LABEL: &str = "operatorframework.io/bundle-unpack-ref";

fn inspect<'a>(walk: &mut Walk<'a>, object: &'a Value) {
    let Some(found) = olm_state(object, walk.scene.store, true) else { return };
    // OLM only ever says that its pods aren't ready. They say why.
    for runner in runners(walk, object) {
        if walk.is_unready(runner) {
            walk.follow(runner);
        }
    }
    if object.holds("BundleUnpacking")
        && matches!(found, OlmState::Waiting(_))
        && plan_of(object, walk.scene.store).is_none_or(|it| it.at("status.phase") == "Complete")
    {
        follow_unpacking(walk, object);
    }
    match found {
        OlmState::Behind(other) => drop(walk.follow(other)),
        OlmState::Troubled(trouble) if walk.found().is_none_or(|outlook| outlook == Outlook::Progress) => {
            let message = format!("{} {}", ObjectKey::of(object), trouble.what);
            let mut cause = Cause::new(&OLM_INSTALL_FAILED, object, Outlook::Final, message);
            cause.help = trouble.help;
            walk.report(cause.says("OLM", &trouble.words).after(trouble.patience));
        }
        _ => {}
    }
}

/// Nothing says which Job unpacks whose bundle, so a cause is final only if every unfinished one has it.
fn follow_unpacking(walk: &mut Walk, subscription: &Value) {
    const TO_PLAN: Duration = Duration::from_secs(8);
    let marked = Selector::of(&json!({"matchExpressions": [{"key": UNPACK_LABEL, "operator": "Exists"}]}));
    let mut jobs = walk.select(&kinds::JOB, catalog_of(subscription).namespace(), &marked);
    jobs.retain(|job| !job.holds("Complete") && !job.holds("Failed"));
    let found: Vec<_> = jobs.into_iter().filter_map(|job| Some((job, walk.aside(job).into_iter().next()?))).collect();
    let are_all_stuck = found.iter().all(|(_, cause)| cause.outlook == Outlook::Final);
    for (job, cause) in found.into_iter().filter(|(_, cause)| cause.outlook > Outlook::Progress) {
        let patience = cause.patience.max(TO_PLAN);
        let cause = cause.note("OLM needs this to unpack a bundle").after(patience);
        let cause = if are_all_stuck { cause } else { cause.reprieved("it may be another operator's bundle") };
        walk.through(job, |walk| walk.report(cause));
    }
}

/// A CSV's Deployments, or a catalog's pods.
fn runners<'a>(walk: &mut Walk<'a>, object: &Value) -> Vec<&'a Value> {
    let (kind, namespace) = (GroupKind::of(object), object.namespace());
    if kind == CATALOG_SOURCE {
        return walk.select(&kinds::POD, namespace, &Selector::of_labels(&json!({"olm.catalogSource": object.name()})));
    }
    let names = object.items("spec.install.spec.deployments").iter().filter_map(|it| it.text("name"));
    let live = names.filter(|_| kind == CSV).map(|name| walk.get(&kinds::DEPLOYMENT.named(namespace, name)));
    live.filter_map(|it| if let Presence::Present(deployment) = it { Some(&**deployment) } else { None }).collect()
}
