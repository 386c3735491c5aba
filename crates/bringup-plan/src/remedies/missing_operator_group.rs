use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{Json, Object, Origin, Severity, kinds};
use serde_json::Value;

use crate::olm::catalog;
use crate::olm::catalog::Description;
use crate::olm::group;
use crate::olm::group::{ADDED, ALL_NAMESPACES, Group, OWN_NAMESPACE, group_in_mode};
use crate::olm::{OPERATOR_GROUP, SUBSCRIPTION};
use crate::remedies::switched_off;
use crate::{FactSource, Item, ItemId, PlanData, Presence};

bringup_model::rule! {
    /// A Subscription's namespace has no OperatorGroup.
    ///
    /// ## Why it matters
    /// OLM accepts the Subscription and then installs nothing. A newer OLM says why only in its own log.
    ///
    /// ## Remedy
    /// bringup adds the OperatorGroup `bringup-operators`, which targets the operator's own namespace. It targets all
    /// namespaces if the operator supports only that, or if the stack has the operator's custom resources in other
    /// namespaces.
    pub MISSING_OPERATOR_GROUP = "missing-operator-group", is_remedy: true
}

pub(crate) fn add(plan: &mut PlanData) {
    let mut by_namespace: BTreeMap<String, Vec<ItemId>> = BTreeMap::new();
    for (id, item) in plan.items.of_kind(&SUBSCRIPTION) {
        by_namespace.entry(item.namespace().unwrap_or_default().to_owned()).or_default().push(id);
    }
    by_namespace.retain(|namespace, _| lacks_group(plan, namespace));
    for (namespace, ids) in by_namespace {
        let subscriptions: Vec<&Item> = ids.iter().map(|id| &plan.items[*id]).collect();
        let first = subscriptions[0];
        let live = plan.facts.store.get(&OPERATOR_GROUP.named(Some(&namespace), ADDED));
        let finding = MISSING_OPERATOR_GROUP.remedy(format!("the namespace `{namespace}` has no OperatorGroup"));
        let finding = finding.at(first, "metadata.namespace", "");
        let Some(mode) = choose_mode(plan, &subscriptions, live) else {
            let note = "its operators support neither `OwnNamespace` nor `AllNamespaces` in common";
            let help = "add a group with the right `targetNamespaces`, or give each operator its own namespace";
            plan.findings.push(switched_off(finding, Severity::Error).note(note).help(help));
            continue;
        };
        let group = group_in_mode(&namespace, ADDED, mode);
        let mut finding = finding.manifest(&group).help(format!("bringup adds this one, in the mode `{mode}`"));
        if subscriptions.iter().any(|item| catalog::description(plan, item).is_none()) {
            finding = finding.note("the package can't be read, so its install modes aren't known yet");
        }
        if live.is_none() && !plan.uses_remedy(&MISSING_OPERATOR_GROUP) {
            let severity = if plan.facts.source == FactSource::Assumed { Severity::Warning } else { Severity::Error };
            plan.findings.push(switched_off(finding, severity).help("add this OperatorGroup"));
            continue;
        }
        let object = Object { component: first.component.clone(), ..Object::new(group, Origin::Generated) };
        let mut item = Item::new(object, first.owner());
        item.components = subscriptions.iter().map(|it| it.owner()).collect::<BTreeSet<_>>().into_iter().collect();
        item.resource = plan.apis.find(&OPERATOR_GROUP, item.version()).cloned();
        plan.findings.extend(live.is_none().then_some(finding));
        plan.items.push(item);
    }
}

/// Whether it is known to have none but ours. Without a cluster, that is taken to hold of the stack's own namespaces.
fn lacks_group(plan: &PlanData, namespace: &str) -> bool {
    let is_known = match plan.facts.namespace(namespace) {
        _ if plan.facts.store.covers(&OPERATOR_GROUP, Some(namespace)) => true,
        Presence::Absent => true,
        Presence::Unknown if plan.facts.source == FactSource::Assumed => {
            plan.items.with_key(&kinds::NAMESPACE.named(None, namespace)).next().is_some()
                && !plan.knowledge.namespaces_with_operator_group.iter().any(|known| known == namespace)
        }
        _ => false,
    };
    let is_ours = |group: &Group| matches!(group, Group::Live(live) if live.name() == ADDED);
    is_known && group::operator_groups(plan, namespace).iter().all(is_ours)
}

fn choose_mode(plan: &PlanData, subscriptions: &[&Item], live: Option<&Value>) -> Option<&'static str> {
    let described: Vec<Description> =
        subscriptions.iter().filter_map(|item| catalog::description(plan, item)).collect();
    let is_used_elsewhere = plan.items.active().any(|(_, item)| {
        item.namespace().is_some_and(|other| Some(other) != subscriptions[0].namespace())
            && described.iter().any(|operator| operator.has_kind(&item.key.kind))
    });
    let present = live.into_iter().flat_map(|group| Group::Live(group).modes());
    let preferred = is_used_elsewhere.then_some(ALL_NAMESPACES).into_iter().chain(present);
    preferred.chain([OWN_NAMESPACE, ALL_NAMESPACES]).find(|mode| {
        [OWN_NAMESPACE, ALL_NAMESPACES].contains(mode)
            && described.iter().all(|operator| operator.modes().is_none_or(|modes| modes.contains(mode)))
    })
}
