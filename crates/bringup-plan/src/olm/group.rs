//! OperatorGroups, and the install modes that their targets call for.

use std::collections::BTreeSet;

use bringup_model::{Json, ObjectKey, Role};
use serde_json::{Value, json};

use super::catalog::Description;
use super::{CSV, OPERATOR_GROUP};
use crate::{Item, PlanData, Store};

pub const OWN_NAMESPACE: &str = "OwnNamespace";
pub const ALL_NAMESPACES: &str = "AllNamespaces";
/// The name of the group that bringup adds.
pub(crate) const ADDED: &str = "bringup-operators";

#[derive(Clone, Copy)]
pub enum Group<'a> {
    Shipped(&'a Item),
    Live(&'a Value),
}

impl<'a> Group<'a> {
    pub fn body(self) -> &'a Value {
        match self {
            Self::Shipped(item) => &item.body,
            Self::Live(body) => body,
        }
    }

    /// The modes that an operator must support to be in it. A selector's are known only once OLM has applied it.
    pub fn modes(self) -> Vec<&'static str> {
        let body = self.body();
        let has_selector = body.entries("spec.selector").any(|(_, terms)| *terms != json!({}) && *terms != json!([]));
        let by_selector = has_selector && body.items("spec.targetNamespaces").is_empty();
        let targets: BTreeSet<&str> =
            body.texts(if by_selector { "status.namespaces" } else { "spec.targetNamespaces" }).collect();
        match (targets.len(), body.namespace().is_some_and(|own| targets.contains(own))) {
            (0, _) if by_selector => Vec::new(),
            (0, _) => vec![ALL_NAMESPACES],
            (1, true) => vec![OWN_NAMESPACE],
            (1, false) => vec!["SingleNamespace"],
            (_, true) => vec!["MultiNamespace", OWN_NAMESPACE],
            (_, false) => vec!["MultiNamespace"],
        }
    }
}

/// The groups that the namespace will have, the stack's first.
pub(crate) fn operator_groups<'a>(plan: &'a PlanData, namespace: &str) -> Vec<Group<'a>> {
    let shipped = plan.items.of_kind(&OPERATOR_GROUP).filter(|(_, group)| group.namespace() == Some(namespace));
    let is_decided = |key: ObjectKey| {
        plan.items.iter().any(|(_, item)| item.key == key && (item.takes_part() || item.role == Role::Tombstone))
    };
    let live = plan.facts.store.list(&OPERATOR_GROUP, Some(namespace));
    let staying = live.filter(|group| !group.is_terminating() && !is_decided(ObjectKey::of(group)));
    shipped.map(|(_, group)| Group::Shipped(group)).chain(staying.map(Group::Live)).collect()
}

/// A group in [`OWN_NAMESPACE`] or [`ALL_NAMESPACES`] mode.
pub fn group_in_mode(namespace: &str, name: &str, mode: &str) -> Value {
    json!({
        "apiVersion": "operators.coreos.com/v1",
        "kind": "OperatorGroup",
        "metadata": {"name": name, "namespace": namespace},
        "spec": if mode == OWN_NAMESPACE { json!({"targetNamespaces": [namespace]}) } else { json!({}) },
    })
}

/// The group that bringup added, if its one namespace was a guess that the CSVs have since proved wrong.
pub fn regrouped(plan: &PlanData, namespace: &str, store: &Store) -> Option<ObjectKey> {
    let (_, added) = plan.items.with_key(&OPERATOR_GROUP.named(Some(namespace), ADDED)).next()?;
    store.get(&added.key).filter(|group| group.has("spec.targetNamespaces") && !added.origin.is_written())?;
    let csvs = || store.list(&CSV, Some(namespace));
    let is_refused = csvs().any(|csv| csv.at("status.reason") == "UnsupportedOperatorGroup");
    let all_fit = csvs().all(|csv| Description(&csv["spec"]).modes().is_some_and(|it| it.contains(ALL_NAMESPACES)));
    (is_refused && all_fit).then(|| added.key.clone())
}
