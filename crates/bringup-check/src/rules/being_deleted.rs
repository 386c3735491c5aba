use bringup_model::{Finding, GroupKind, Json, ObjectKey, Role, kinds, quoted_list};
use bringup_plan::Query;
use serde_json::Value;

use super::Check;
use crate::findings::{Findings, warn_if};
use crate::forecast::Forecast;

bringup_model::rule! {
    /// An object of the stack, its namespace or its CRD is still terminating from an earlier deletion.
    ///
    /// ## Why it matters
    /// A terminating namespace or CRD refuses new objects, and any other terminating object disappears after it is
    /// applied. If nothing blocks the deletion, this is a warning: bringup waits, and then recreates the object.
    ///
    /// ## What to do
    /// Restore the controller that owns the finalizer, so that it can finish. Remove a finalizer by hand only if you
    /// have cleaned up the resources that it protects.
    pub BEING_DELETED = "being-deleted"
}

pub(super) static CHECK: Check = Check::new(check).reading(wanted);

/// Kubernetes removes these by itself.
const PASSING_FINALIZERS: [&str; 4] = [
    "foregroundDeletion",
    "orphan",
    "customresourcecleanup.apiextensions.k8s.io",
    "service.kubernetes.io/load-balancer-cleanup",
];

/// A CRD goes as soon as its objects have.
fn wanted(forecast: &Forecast) -> Vec<Query> {
    let dying = forecast.plan.facts.store.list(&kinds::CRD, None).filter(|crd| crd.is_terminating());
    dying.map(|crd| Query::all(&GroupKind::defined_by(crd), None)).collect()
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let plan = forecast.plan;
    for (id, item) in plan.items.active().filter(|(_, item)| item.role != Role::Awaited) {
        let namespace = item.namespace().and_then(|name| plan.facts.store.get(&kinds::NAMESPACE.named(None, name)));
        let crd = item.resource.as_ref().map(|it| kinds::CRD.named(None, &format!("{}.{}", it.plural, it.kind.group)));
        let own = plan.facts.store.live(&item.key).filter(|it| !it.is_inert());
        let around = [namespace, crd.and_then(|key| plan.facts.store.get(&key)), own.map(|it| &**it)];
        if let Some(dying) = around.into_iter().flatten().find(|it| it.is_terminating()) {
            findings.add_by_cause(ObjectKey::of(dying).to_string(), id, "", judge(forecast, dying));
        }
    }
}

fn judge(forecast: &Forecast, dying: &Value) -> Finding {
    let key = ObjectKey::of(dying);
    let finalizers: Vec<_> = dying.texts("metadata.finalizers").filter(|it| !PASSING_FINALIZERS.contains(it)).collect();
    let is_blocker = |it: &&Value| {
        key.kind == kinds::NAMESPACE && it["status"] == "True" && it["type"] != "NamespaceContentRemaining"
    };
    let mut notes: Vec<_> = dying
        .items("status.conditions")
        .iter()
        .filter(is_blocker)
        .map(|it| it.text_or_empty("message").to_owned())
        .collect();
    notes.extend((!finalizers.is_empty()).then(|| format!("it waits for the finalizers {}", quoted_list(finalizers))));
    if key.kind == kinds::CRD {
        let objects = forecast.plan.facts.store.list(&GroupKind::defined_by(dying), None);
        let mut held = objects.filter(|it| it.texts("metadata.finalizers").any(|it| !PASSING_FINALIZERS.contains(&it)));
        notes.extend(held.next().map(|it| {
            format!("{} waits for the finalizers {}", ObjectKey::of(it), quoted_list(it.texts("metadata.finalizers")))
        }));
    }
    let will_return = notes.is_empty() && forecast.plan.items.with_key(&key).next().is_some();
    let since = dying.text_or_empty("metadata.deletionTimestamp");
    let finding = BEING_DELETED.error(format!("{key} is Terminating: its deletion began at {since}"));
    let finding = Finding { notes, ..finding }.help("let the deletion finish first");
    warn_if(finding, will_return.then(|| "nothing seems to be blocking the deletion".to_owned()))
}
