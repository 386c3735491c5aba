//! What a pod's service account may do. With no container running, that is the best sign of what the pod would do.

use bringup_model::Json;
use serde_json::Value;

use super::{RBAC, World};

#[derive(Default)]
pub(crate) struct Rights {
    /// Each rule, with the namespace that it is confined to.
    rules: Vec<(Option<String>, Value)>,
}

impl Rights {
    /// Only what is bound to the account by name.
    pub(crate) fn of(world: &World, namespace: &str, account: &str) -> Self {
        let [local_roles, bindings, cluster_roles, cluster_bindings] = RBAC;
        let mut rules = Vec::new();
        for binding in world.all(bindings).chain(world.all(cluster_bindings)) {
            let is_account = |subject: &Value| {
                subject["name"] == account
                    && subject["kind"] == "ServiceAccount"
                    && subject.text("namespace").or(binding.namespace()) == Some(namespace)
            };
            if binding.items("subjects").iter().any(is_account) {
                let collection = if binding.at("roleRef.kind") == "Role" { local_roles } else { cluster_roles };
                let role = world.find(collection, binding.namespace(), binding.text_or_empty("roleRef.name"));
                let granted = role.into_iter().flat_map(|role| role.items("rules"));
                rules.extend(granted.map(|rule| (binding.namespace().map(String::from), rule.clone())));
            }
        }
        Self { rules }
    }

    pub(crate) fn can_create(&self, namespace: &str, core_resource: &str) -> bool {
        self.rules.iter().any(|(scope, rule)| {
            scope.as_ref().is_none_or(|scope| scope == namespace) && grants(rule, "create", "", core_resource)
        })
    }

    pub(crate) fn can_change(&self, group: &str, resource: &str) -> bool {
        self.rules.iter().any(|(_, rule)| changes(rule, group, resource))
    }

    /// Whether it may write the status of `PLURAL.GROUP` by a rule that names the group. A right to everything is no sign.
    pub(crate) fn is_controller_of(&self, collection: &str) -> bool {
        let (plural, group) = collection.split_once('.').unwrap_or_default();
        let status = format!("{plural}/status");
        self.rules
            .iter()
            .any(|(_, rule)| rule.texts("apiGroups").any(|named| named == group) && changes(rule, group, &status))
    }
}

fn changes(rule: &Value, group: &str, resource: &str) -> bool {
    ["update", "patch"].iter().any(|verb| grants(rule, verb, group, resource))
}

fn grants(rule: &Value, verb: &str, group: &str, resource: &str) -> bool {
    let lists = |field, wanted| rule.texts(field).any(|listed| listed == wanted || listed == "*");
    lists("apiGroups", group) && lists("resources", resource) && lists("verbs", verb)
}
