use bringup_knowledge::Singleton;
use bringup_model::{GroupKind, Json, ObjectKey, kinds};
use bringup_plan::placement::Demand;
use bringup_plan::{Change, Item, ItemId, PodTemplate, Query};
use serde_json::Value;

use super::Check;
use crate::admitted::sent_pod;
use crate::findings::Findings;
use crate::forecast::Forecast;

bringup_model::rule! {
    /// The stack adds a second copy of something that a cluster or a node must have only once.
    ///
    /// ## Why it matters
    /// Two NFDs remove each other's labels, and two device plugins advertise the same GPUs. Both the GPU operator's and the
    /// network operator's chart bring an NFD of their own. A second ClusterPolicy is ignored and never becomes ready,
    /// which is an error. Copies are recognised by their images and kinds, and those on different nodes are fine.
    ///
    /// ## What to do
    /// Turn one copy off, as with `nfd.enabled=false`.
    pub INSTALLED_TWICE = "installed-twice"
}

pub(super) static CHECK: Check = Check::new(check).reading(wanted);

fn is_copy(singleton: &Singleton, object: &Value) -> bool {
    match PodTemplate::of(object) {
        Some(template) => {
            let is_meant = !singleton.unless_runs.iter().any(|it| template.mentions(it));
            // An operator's own DaemonSet is counted by its custom resource.
            object["kind"] == "DaemonSet"
                && !object.has("metadata.ownerReferences")
                && singleton.program.runs_in(template.spec)
                && is_meant
        }
        None => singleton.kinds.iter().any(|link| link.kind == GroupKind::of(object) && link.applies(object)),
    }
}

fn kinds_of(singleton: &Singleton) -> impl Iterator<Item = &GroupKind> {
    singleton
        .kinds
        .iter()
        .map(|link| &link.kind)
        .chain((!singleton.program.images.is_empty()).then_some(&kinds::DAEMON_SET))
}

fn shipped<'a>(forecast: &Forecast<'a>, singleton: &'a Singleton) -> impl Iterator<Item = (ItemId, &'a Item)> {
    let items = &forecast.plan.items;
    kinds_of(singleton).flat_map(|kind| items.of_kind(kind)).filter(|(_, item)| is_copy(singleton, &item.body))
}

fn wanted(forecast: &Forecast) -> Vec<Query> {
    let added = forecast
        .plan
        .knowledge
        .singletons
        .values()
        .filter(|it| shipped(forecast, it).any(|(_, item)| item.change == Change::Create));
    added.flat_map(kinds_of).map(|kind| Query::all(kind, None)).collect()
}

fn share_nodes(forecast: &Forecast, one: &Value, other: &Value) -> bool {
    let pod = |object: &Value| match PodTemplate::of(object) {
        Some(template) => sent_pod(template),
        None => {
            serde_json::json!({"spec": {"nodeSelector": object.at("spec.nodeSelector"), "tolerations": [{"operator": "Exists"}]}})
        }
    };
    let pods = [pod(one), pod(other)];
    let demands = pods.each_ref().map(Demand::of);
    let reached: Vec<Vec<bool>> =
        demands.iter().map(|it| forecast.nodes.iter().map(|node| it.exclusions(node).is_empty()).collect()).collect();
    if reached.iter().all(|it| it.contains(&true)) {
        return reached[0].iter().zip(&reached[1]).any(|(first, second)| *first && *second);
    }
    let selectors = pods.each_ref().map(|pod| pod.at("spec.nodeSelector"));
    selectors[0].entries("").all(|(key, value)| selectors[1].get(key).is_none_or(|other| other == value))
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    for (name, singleton) in &forecast.plan.knowledge.singletons {
        let copies: Vec<_> = kinds_of(singleton)
            .flat_map(|kind| forecast.objects(kind, None))
            .filter(|it| is_copy(singleton, it))
            .collect();
        for (id, item) in shipped(forecast, singleton) {
            // Two objects of one kind are the business of that kind's own entry.
            let is_alike = |other: &Value| {
                item.template().is_none()
                    && GroupKind::of(other) == item.key.kind
                    && !singleton.program.images.is_empty()
            };
            let is_rival = |other: &&&Value| {
                ObjectKey::of(other) != item.key && !is_alike(other) && share_nodes(forecast, &item.body, other)
            };
            let Some(other) = copies.iter().find(is_rival).map(|it| ObjectKey::of(it)) else { continue };
            let place = if forecast.plan.shipped.contains(&other) { "the stack" } else { "the cluster" };
            let message = format!(
                "{name} would be installed twice: {} is a second copy, and {place} already has {other}",
                item.key
            );
            let finding = if singleton.fails && item.change == Change::Create {
                INSTALLED_TWICE.error(message).note("the operator acts on only one, and the other is ignored")
            } else {
                INSTALLED_TWICE.warning(message)
            };
            findings.add_by_cause(name.clone(), id, "", finding.help(&singleton.help));
        }
    }
}
