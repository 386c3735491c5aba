//! Reasons to think that something which is missing may yet appear, though the graph knows of no provider.

use bringup_model::{Apis, Deferral, GroupKind, Json, ObjectKey, glob, kinds};
use bringup_plan::{Item, ItemId, Presence, SUBSCRIPTION, products, rule_allows};
use serde_json::Value;

use super::admitted::Workload;
use super::outlook::Outlook;

const BROAD_ROLES: [&str; 3] = ["cluster-admin", "admin", "edit"];

/// Whether some key or text in the value fits.
fn holds_text(value: &Value, fits: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => fits(text),
        Value::Array(items) => items.iter().any(|item| holds_text(item, fits)),
        Value::Object(map) => map.iter().any(|(key, item)| fits(key) || holds_text(item, fits)),
        _ => false,
    }
}

impl<'a> Outlook<'a> {
    /// A part of the stack that could do anything.
    pub(crate) fn opaque_part(&self) -> Option<String> {
        let mut components = self.plan.components().map(|(_, component)| component);
        if let Some(component) =
            components.find(|it| matches!(it.deferral, Some(Deferral::Outputs | Deferral::Playbook)))
        {
            return Some(format!("what `{}` does is known only at its turn", component.name));
        }
        let is_known = |item: &Item| {
            self.plan.knowledge.operators.values().any(|it| it.packages.iter().any(|name| item.at("spec.name") == name))
        };
        let (_, subscription) = self.plan.items.of_kind(&SUBSCRIPTION).find(|(_, item)| !is_known(item))?;
        Some(format!("the operator of {} may yet supply it", subscription.key))
    }

    /// The stack's workloads that have a right.
    pub(crate) fn empowered(&self, verb: &str, kind: &GroupKind) -> Vec<(ItemId, &'a Item)> {
        let plan = self.plan;
        let Some(resource) = plan.apis.preferred(kind) else { return Vec::new() };
        let may = |id: ItemId| {
            let is_broad = |binding: ItemId| match plan.items[binding].text_or_empty("roleRef.name") {
                "cluster-admin" => true,
                role => resource.namespaced && BROAD_ROLES.contains(&role),
            };
            plan.grants.rules(&plan.items, id).iter().any(|rule| rule_allows(rule, verb, &kind.group, &resource.plural))
                || plan.grants.bindings(&plan.items, id).into_iter().any(is_broad)
        };
        self.workloads.iter().filter(|it| may(it.id)).map(|it| (it.id, it.item)).collect()
    }

    /// The stack's workloads that may change objects of a kind.
    fn changers_of(&self, kind: &GroupKind) -> impl Iterator<Item = (ItemId, &'a Item)> {
        ["patch", "update"].into_iter().flat_map(move |verb| self.empowered(verb, kind))
    }

    /// A hook of the item's component that may replace CRDs before the item's turn.
    pub(crate) fn crd_upgrader(&self, item: &Item) -> Option<&'a Item> {
        self.changers_of(&kinds::CRD).map(|(_, it)| it).find(|it| it.owner() == item.owner() && it.hook().is_some())
    }

    pub(crate) fn is_known_operator(&self, item: &Item) -> bool {
        item.template()
            .is_some_and(|template| self.plan.knowledge.operators.values().any(|it| it.runs_in(template.spec)))
    }

    /// Why an object that `user` needs may appear all the same.
    pub(crate) fn supplier_of(&self, target: &ObjectKey, user: ItemId) -> Option<String> {
        let plan = self.plan;
        // What a known operator makes far from home is in the knowledge, and so has a provider.
        let is_likely = |(id, maker): &(ItemId, &Item)| {
            let is_near = maker.namespace() == target.namespace()
                || maker.owner() == plan.items[user].owner() && target.namespace.is_some();
            *id != user && (is_near || !self.is_known_operator(maker))
        };
        if let Some((_, maker)) = self.empowered("create", &target.kind).into_iter().find(is_likely) {
            return Some(format!("{} has the right to create it, and may do so", maker.key));
        }
        let asks_for_it = |(_, item): &(ItemId, &Item)| {
            let fields = if Apis::is_builtin(&item.key.kind) {
                &["metadata.annotations", "spec.tls"]
            } else {
                &["metadata.name", "spec"]
            };
            item.references.iter().all(|reference| !reference.is_met_by(target))
                && fields.iter().any(|field| holds_text(item.at(field), &|text| text == target.name))
        };
        let is_data = target.kind == kinds::SECRET || target.kind == kinds::CONFIG_MAP;
        let has_own_operator =
            |item: &Item| is_data || !Apis::is_builtin(&item.key.kind) && plan.knowledge.kind(&item.key.kind).is_none();
        let mut others = plan
            .items
            .active()
            .filter(|(id, item)| *id != user && item.key.kind != target.kind && has_own_operator(item));
        if let Some((_, asking)) = others.find(asks_for_it) {
            return Some(format!("{} names it too, and an operator may create it for that", asking.key));
        }
        let is_copied = |it: &Value| {
            it.entries("metadata.annotations")
                .any(|(key, _)| plan.knowledge.copy_marks.iter().any(|mark| glob(mark, key)))
        };
        if let Some((_, source)) =
            plan.items.of_kind(&target.kind).find(|(_, it)| it.key.name == target.name && is_copied(&it.body))
        {
            return Some(format!("{} asks an operator to copy it to other namespaces", source.key));
        }
        for (key, live) in self.live_operands() {
            if products(live, &plan.knowledge, &plan.apis).iter().any(|it| it.is_met_by(target)) {
                return Some(format!("the cluster's {key} makes it once it is ready"));
            }
        }
        let groups = plan.knowledge.suppliers.get(&target.kind.to_string()).into_iter().flatten();
        let mut served = groups.filter(|group| plan.facts.apis.iter().any(|api| glob(group, &api.kind.group)));
        served
            .next()
            .map(|group| format!("the cluster has an operator that can create it ({group})"))
            .or_else(|| self.opaque_part())
    }

    /// The cluster's objects that make an operator equip the nodes.
    fn live_operands(&self) -> impl Iterator<Item = (ObjectKey, &'a Value)> + use<'a> {
        let plan = self.plan;
        let kinds = plan.knowledge.kinds.iter().filter(|(_, facts)| !facts.node_resources.is_empty());
        kinds
            .flat_map(|(kind, _)| plan.facts.store.list(&GroupKind::parse(kind), None))
            .map(|it| (ObjectKey::of(it), it))
    }

    /// Why nodes may get a label or a resource, or lose a taint, by means that bringup doesn't know.
    pub(crate) fn node_changer(&self, key: &str) -> Option<String> {
        let plan = self.plan;
        // Roles, zones and the like are the platform's, and a program sets one only if it is told to.
        let is_reserved = key.contains("kubernetes.io/") && !key.starts_with("feature.");
        let is_likely = |item: &Item| {
            !self.is_known_operator(item)
                && (!is_reserved || holds_text(item.at("spec"), &|text| text.contains(&format!("{key}="))))
        };
        let mut changers = self.changers_of(&kinds::NODE);
        let changer = changers.find(|(_, item)| is_likely(item)).or_else(|| plan.items.of_kind(&kinds::NODE).next());
        if let Some((_, item)) = changer {
            return Some(format!("{} may change the nodes", item.key));
        }
        let name = key.rsplit('/').next().unwrap_or(key);
        let quoted = format!("\"{name}\"");
        let rules = plan.knowledge.node_rule_kinds.iter().flat_map(|kind| plan.items.of_kind(&GroupKind::parse(kind)));
        let mut naming = rules.filter(|(_, item)| {
            holds_text(item.at("spec"), &|text| text == key || text == name || text.contains(&quoted))
        });
        naming
            .next()
            .map(|(_, item)| format!("{} names `{key}`, and may put it on the nodes", item.key))
            .or_else(|| self.opaque_part())
    }

    pub(crate) fn device_plugin(&self, resource: &str) -> Option<String> {
        let plan = self.plan;
        let registers = |volume: &Value| volume.text_or_empty("hostPath.path").contains("device-plugins");
        let mut unknown = self.workloads.iter().filter(|it| !self.is_known_operator(it.item));
        if let Some(plugin) = unknown.find(|it| it.template.spec.items("volumes").iter().any(registers)) {
            return Some(format!("{} is a device plugin, and may advertise `{resource}`", plugin.item.key));
        }
        let gives = |key: &ObjectKey| {
            plan.knowledge.kind(&key.kind).is_some_and(|it| it.node_resources.iter().any(|it| glob(it, resource)))
        };
        let is_unready = |live: &Value| live.at("status.state") != "ready";
        if let Some((key, _)) = self.live_operands().find(|(key, live)| gives(key) && is_unready(live)) {
            return Some(format!("the cluster's {key} isn't ready yet, and may then advertise `{resource}`"));
        }
        let mut classes = self.objects(&kinds::DEVICE_CLASS, None).into_iter();
        let class = classes.find(|class| class.at("spec.extendedResourceName") == resource);
        class
            .map(|class| format!("the DeviceClass `{}` may stand in for it", class.name()))
            .or_else(|| self.node_changer(resource))
    }

    /// Why something other than the default scheduler may decide where the workload's pods go.
    pub(crate) fn other_scheduler(&self, workload: &Workload) -> Option<String> {
        let has_label = |key: &String| workload.item.label(key).or(workload.pod.label(key)).is_some();
        if self.plan.knowledge.queue_labels.iter().any(has_label)
            || !workload.spec().items("schedulingGates").is_empty()
        {
            return Some("a queue admits it first, and may change where it goes".to_owned());
        }
        let name = workload.spec().text("schedulerName").filter(|name| *name != "default-scheduler")?;
        Some(format!("the scheduler `{name}` may judge otherwise, or bring a node of its own"))
    }

    /// Why pods that fit none of today's nodes may run all the same.
    pub(crate) fn other_place(&self, workload: &Workload) -> Option<String> {
        self.other_scheduler(workload)
            .or_else(|| self.autoscaler().filter(|_| workload.spec().text("nodeName").is_none()))
    }

    /// What shows that nodes are added on demand.
    pub(crate) fn autoscaler(&self) -> Option<String> {
        let (plan, marks) = (self.plan, &self.plan.knowledge.autoscalers);
        let runs = |deployment: &&Value| marks.program.runs_in(deployment.at("spec.template.spec"));
        let evidence = marks
            .sign_in(&plan.apis, &self.nodes)
            .or_else(|| {
                marks.statuses().find(|it| matches!(self.presence(it), Presence::Present(_))).map(|it| it.to_string())
            })
            .or_else(|| {
                self.objects(&kinds::DEPLOYMENT, None).into_iter().find(runs).map(|it| ObjectKey::of(it).to_string())
            })?;
        Some(format!("an autoscaler may yet add a node that fits ({evidence})"))
    }
}
