//! Who may change the nodes, or add some.

use bringup_knowledge::{KindFacts, Knowledge};
use bringup_model::{Apis, GroupKind, Json, ObjectKey, glob, kinds};
use serde_json::Value;

use super::{Supplier, Suppliers, holds_text};
use crate::status::reports_ready;
use crate::{Item, ItemId, PlanData, Presence, Store};

const CHANGE: &[&str] = &["patch", "update"];

impl Suppliers<'_> {
    /// For nodes to get the label or the resource of this name, or to lose the taint.
    pub fn of_node_change(self, key: &str) -> Vec<Supplier> {
        let plan = self.0;
        // Roles, zones and the like are the platform's, and a program sets one only if it is told to.
        let is_reserved = key.contains("kubernetes.io/") && !key.starts_with("feature.");
        let is_likely = |(_, item): &(ItemId, &Item)| {
            !self.is_known_operator(item)
                && (!is_reserved || holds_text(item.at("spec"), &|text| text.contains(&format!("{key}="))))
        };
        let changers = self.empowered(CHANGE, &kinds::NODE, None).into_iter().filter(is_likely);
        let changers = changers.chain(plan.items.of_kind(&kinds::NODE));
        let name = key.rsplit('/').next().unwrap_or(key);
        let quoted = format!("\"{name}\"");
        let rules = plan.knowledge.node_rule_kinds.iter().flat_map(|kind| plan.items.of_kind(&GroupKind::parse(kind)));
        let rules = rules.filter(|(_, item)| {
            holds_text(item.at("spec"), &|text| text == key || text == name || text.contains(&quoted))
        });
        changers
            .map(|(id, it)| Supplier::item(id, format!("{} may change the nodes", it.key)))
            .chain(rules.map(|(id, it)| {
                Supplier::item(id, format!("{} mentions `{key}`, and may set it on the nodes", it.key))
            }))
            .chain(self.of_anything())
            .collect()
    }

    pub fn of_node_resource(self, resource: &str) -> Vec<Supplier> {
        let plan = self.0;
        let mut found = Vec::new();
        let registers = |volume: &Value| volume.text_or_empty("hostPath.path").contains("device-plugins");
        for (id, item, template) in plan.items.workloads() {
            if template.spec.items("volumes").iter().any(registers) && !self.is_known_operator(item) {
                found.push(Supplier::item(
                    id,
                    format!("{} is a device plugin, and may advertise `{resource}`", item.key),
                ));
            }
        }
        for (_, live) in equippers(plan).filter(|(facts, _)| facts.node_resources.iter().any(|it| glob(it, resource))) {
            let key = ObjectKey::of(live);
            if !reports_ready(live, &plan.knowledge, plan.crd(&key.kind)) {
                found.push(Supplier::other(format!(
                    "the cluster's {key} isn't ready yet, and may then advertise `{resource}`"
                )));
            }
        }
        for (item, class) in shipped_and_live(plan, &kinds::DEVICE_CLASS) {
            if class.at("spec.extendedResourceName") == resource {
                found
                    .push(Supplier { item, reason: format!("the DeviceClass `{}` may stand in for it", class.name()) });
            }
        }
        found.extend(self.of_node_change(resource));
        found
    }

    pub fn of_new_nodes(self) -> Vec<Supplier> {
        let plan = self.0;
        let shipped = plan.items.workloads().filter(|(.., it)| plan.knowledge.autoscalers.program.runs_in(it.spec));
        let live = autoscaler_in(&plan.facts.store, &plan.apis, &plan.knowledge).map(|evidence| (None, evidence));
        let all = live.into_iter().chain(shipped.map(|(id, item, _)| (Some(id), item.key.to_string())));
        all.map(|(item, it)| Supplier { item, reason: format!("an autoscaler may still add a node that fits ({it})") })
            .collect()
    }

    /// What may change the nodes in any way while it starts. Unlike a supplier, it has had its say once it is ready.
    pub fn node_agents(self) -> Vec<ItemId> {
        let by_kind = [&kinds::DAEMON_SET, &kinds::NODE].into_iter().flat_map(|kind| self.0.items.of_kind(kind));
        by_kind.chain(self.empowered(CHANGE, &kinds::NODE, None)).map(|(id, _)| id).collect()
    }
}

fn shipped_and_live<'a>(plan: &'a PlanData, kind: &GroupKind) -> impl Iterator<Item = (Option<ItemId>, &'a Value)> {
    let shipped = plan.items.of_kind(kind).map(|(id, item)| (Some(id), &item.body));
    shipped.chain(plan.facts.store.list(kind, None).map(|live| (None, live)))
}

/// The cluster's objects that make an operator equip the nodes.
pub(super) fn equippers(plan: &PlanData) -> impl Iterator<Item = (&KindFacts, &Value)> {
    let kinds = plan.knowledge.kinds.iter().filter(|(_, facts)| !facts.node_resources.is_empty());
    kinds.flat_map(|(kind, facts)| plan.facts.store.list(&GroupKind::parse(kind), None).map(move |live| (facts, live)))
}

/// What shows that a cluster adds nodes on demand.
pub fn autoscaler_in(store: &Store, apis: &Apis, knowledge: &Knowledge) -> Option<String> {
    let known = &knowledge.autoscalers;
    let status = || known.statuses().find(|key| matches!(store.presence(key), Presence::Present(_)));
    let runs = |deployment: &&Value| known.program.runs_in(deployment.at("spec.template.spec"));
    let program = || store.list(&kinds::DEPLOYMENT, None).find(runs).map(ObjectKey::of);
    known
        .sign_in(apis, &store.list(&kinds::NODE, None).collect::<Vec<_>>())
        .or_else(|| status().or_else(program).map(|key| key.to_string()))
}

/// Why the default scheduler's rules may not hold for a pod.
pub fn other_scheduler(pod_spec: &Value) -> Option<String> {
    let name = pod_spec.text("schedulerName").filter(|name| *name != "default-scheduler")?;
    Some(format!("the scheduler `{name}` may decide differently, or provision a node itself"))
}
