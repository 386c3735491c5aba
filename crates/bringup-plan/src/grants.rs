//! What the stack's own roles and bindings let each of its workloads do.

use std::collections::BTreeMap;

use bringup_model::{Json, kinds};
use serde_json::Value;

use crate::{ItemId, Items};

/// The stack's bindings, by the namespace and name of the service account. An empty name stands for all of a namespace's.
#[derive(Debug, Default)]
pub struct Grants(BTreeMap<(String, String), Vec<ItemId>>);

impl Grants {
    pub(crate) fn of(items: &Items) -> Self {
        let mut grants = Self::default();
        for (id, binding) in items.of_kind(&kinds::ROLE_BINDING).chain(items.of_kind(&kinds::CLUSTER_ROLE_BINDING)) {
            for subject in binding.items("subjects") {
                let name = subject.text_or_empty("name");
                let account = match subject.text_or_empty("kind") {
                    "ServiceAccount" => {
                        subject.text("namespace").or(binding.namespace()).map(|namespace| (namespace, name))
                    }
                    "User" => name.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':')),
                    _ => name.strip_prefix("system:serviceaccounts:").map(|namespace| (namespace, "")),
                };
                if let Some((namespace, name)) = account {
                    grants.0.entry((namespace.to_owned(), name.to_owned())).or_default().push(id);
                }
            }
        }
        grants
    }

    /// The bindings that name the service account of this workload.
    pub fn bindings(&self, items: &Items, workload: ItemId) -> Vec<ItemId> {
        let workload = &items[workload];
        let (Some(template), Some(namespace)) = (workload.template(), workload.namespace()) else { return Vec::new() };
        let of = |name: &str| self.0.get(&(namespace.to_owned(), name.to_owned())).into_iter().flatten().copied();
        // A grant to a whole namespace is meant for the chart's lasting pods, and is no reason to hurry it for a hook.
        of(template.service_account()).chain(of("").filter(|_| workload.hook().is_none())).collect()
    }

    /// The rules of those bindings' roles, as far as the stack ships the roles.
    pub fn rules<'a>(&self, items: &'a Items, workload: ItemId) -> Vec<&'a Value> {
        let roles = self.bindings(items, workload).into_iter().flat_map(|binding| &items[binding].references);
        roles.flat_map(|role| items.with_key(&role.target)).flat_map(|(_, role)| role.items("rules")).collect()
    }
}

/// Whether one rule of a role allows the verb on the resource.
pub fn rule_allows(rule: &Value, verb: &str, group: &str, resource: &str) -> bool {
    let lists = |field, wanted| rule.texts(field).any(|listed| listed == wanted || listed == "*");
    lists("verbs", verb) && lists("apiGroups", group) && lists("resources", resource)
}
