//! OpenShift's security context constraints (SCCs): which a pod may use, and whether one admits it.

mod fit;
mod needs;

use bringup_model::{GroupKind, Json, ObjectKey, kinds};
use serde_json::{Value, json};

use crate::resources::CONTAINER_LISTS;
use crate::{Item, ItemId, PlanData, PodTemplate, rule_allows};

pub use fit::{Misfit, misfits};
pub(crate) use needs::wanted;
pub use needs::{beyond_default, policy, queries, required};

pub static SCC: GroupKind = GroupKind::known("security.openshift.io", "SecurityContextConstraints");
/// OpenShift has a ClusterRole of this name for each of its own SCCs.
pub const ROLE_PREFIX: &str = "system:openshift:scc:";

/// The right to use an SCC, or all of them if the name is `*`.
pub struct Grant<'a> {
    pub scc: &'a str,
    /// The binding, if the stack ships it.
    pub binding: Option<ItemId>,
}

/// Sets what the default SCC sets in a pod that leaves it open.
pub fn fill_in(spec: &mut Value) {
    let of_pod = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    let of_container = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    fill(spec, &json!({"securityContext": of_pod}));
    for list in CONTAINER_LISTS {
        for container in spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            fill(container, &json!({"securityContext": of_container}));
        }
    }
}

fn fill(value: &mut Value, defaults: &Value) {
    match value {
        Value::Null => value.clone_from(defaults),
        Value::Object(map) => {
            defaults.entries("").for_each(|(key, inner)| fill(map.entry(key).or_insert(Value::Null), inner));
        }
        _ => {}
    }
}

/// The stack's objects of a kind, and the cluster's that those don't replace.
pub(crate) fn shipped_and_live<'a>(
    plan: &'a PlanData,
    kind: &GroupKind,
) -> impl Iterator<Item = (Option<ItemId>, &'a Value)> + use<'a> {
    let live = plan.facts.store.list(kind, None);
    let kept = live.filter(|it| plan.items.with_key(&ObjectKey::of(it)).next().is_none());
    plan.items.of_kind(kind).map(|(id, item)| (Some(id), &item.body)).chain(kept.map(|it| (None, it)))
}

/// What the stack and the cluster grant to the workload's service account.
pub(crate) fn scc_grants<'a>(plan: &'a PlanData, workload: &Item, template: PodTemplate) -> Vec<Grant<'a>> {
    let (namespace, account) = (workload.namespace().unwrap_or_default(), template.service_account());
    let user = format!("system:serviceaccount:{namespace}:{account}");
    let groups = ["system:authenticated", "system:serviceaccounts", &format!("system:serviceaccounts:{namespace}")];
    let mut grants = Vec::new();
    for (_, scc) in shipped_and_live(plan, &SCC) {
        if scc.texts("users").any(|it| it == user) || scc.texts("groups").any(|it| groups.contains(&it)) {
            grants.push(Grant { scc: scc.name(), binding: None });
        }
    }
    let local = shipped_and_live(plan, &kinds::ROLE_BINDING).filter(|(_, it)| it.namespace() == Some(namespace));
    for (id, binding) in local.chain(shipped_and_live(plan, &kinds::CLUSTER_ROLE_BINDING)) {
        let is_subject = |subject: &Value| match (subject.text_or_empty("kind"), subject.text_or_empty("name")) {
            ("ServiceAccount", name) => {
                name == account && subject.text("namespace").or(binding.namespace()) == Some(namespace)
            }
            ("User", name) => name == user,
            (_, name) => groups.contains(&name),
        };
        if binding.items("subjects").iter().any(is_subject) {
            grants.extend(sccs_of_role(plan, binding).into_iter().map(|scc| Grant { scc, binding: id }));
        }
    }
    grants
}

fn sccs_of_role<'a>(plan: &'a PlanData, binding: &'a Value) -> Vec<&'a str> {
    let name = binding.text_or_empty("roleRef.name");
    let key = match binding.text_or_empty("roleRef.kind") {
        "Role" => kinds::ROLE.named(binding.namespace(), name),
        _ => kinds::CLUSTER_ROLE.named(None, name),
    };
    let shipped = plan.items.with_key(&key).next().map(|(_, role)| &role.body);
    let Some(role) = shipped.or_else(|| plan.facts.store.get(&key)) else {
        return name.strip_prefix(ROLE_PREFIX).or((name == "cluster-admin").then_some("*")).into_iter().collect();
    };
    let lets_use = |rule: &&Value| {
        [&*SCC.group, ""].iter().any(|group| rule_allows(rule, "use", group, "securitycontextconstraints"))
    };
    let names =
        |rule: &'a Value| rule.texts("resourceNames").chain(rule.items("resourceNames").is_empty().then_some("*"));
    role.items("rules").iter().filter(lets_use).flat_map(names).collect()
}
