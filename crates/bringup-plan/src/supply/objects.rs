//! Who may create an object.

use bringup_model::{Apis, Json, ObjectKey, glob, kinds};
use serde_json::Value;

use super::{Supplier, Suppliers, holds_text, nodes};
use crate::{Item, ItemId, PlanData, products};

impl Suppliers<'_> {
    /// For an object that `user` needs. If it exists, they are those that may put more into it.
    pub fn of_object(self, target: &ObjectKey, user: ItemId) -> Vec<Supplier> {
        let plan = self.0;
        let all = by_rights(self, target, user).chain(by_name(plan, target, user)).chain(by_copy(plan, target));
        all.chain(in_cluster(plan, target)).chain(self.of_anything()).collect()
    }

    /// Whether a workload may create the object, is told its name by a flag or a role, and can start without it.
    pub fn is_told_to_make(self, target: &ObjectKey) -> bool {
        let plan = self.0;
        self.empowered(&["create"], &target.kind, Some(&target.name)).into_iter().any(|(id, maker)| {
            let is_named = |rule: &&Value| rule.texts("resourceNames").any(|name| name == target.name);
            let is_told = maker.template().is_some_and(|template| template.mentions(&target.name))
                || plan.grants.rules(&plan.items, id).iter().any(is_named);
            is_told
                && maker.namespace() == target.namespace()
                && maker.references.iter().all(|it| it.is_optional || !it.is_met_by(target))
        })
    }
}

fn by_rights(suppliers: Suppliers, target: &ObjectKey, user: ItemId) -> impl Iterator<Item = Supplier> {
    let plan = suppliers.0;
    let exists = plan.shipped.contains(target) || plan.facts.store.get(target).is_some();
    let (verbs, act): (&[&str], _) =
        if exists { (&["create", "update", "patch"], "write") } else { (&["create"], "create") };
    // What a known operator makes far from home is in the knowledge, and so has a provider.
    let is_likely = move |(id, maker): &(ItemId, &Item)| {
        let is_near = maker.namespace() == target.namespace()
            || maker.owner() == plan.items[user].owner() && target.namespace.is_some();
        *id != user && (is_near || !suppliers.is_known_operator(maker))
    };
    let makers = suppliers.empowered(verbs, &target.kind, Some(&target.name)).into_iter().filter(is_likely);
    makers.map(move |(id, it)| Supplier::item(id, format!("{} has permission to {act} it, and may do so", it.key)))
}

/// An operator is told the name of what it should make, or derives that from the name of its custom resource.
fn by_name(plan: &PlanData, target: &ObjectKey, user: ItemId) -> impl Iterator<Item = Supplier> {
    let is_data = target.kind == kinds::SECRET || target.kind == kinds::CONFIG_MAP;
    let words = format!("-{}-", target.name);
    plan.items.active().filter_map(move |(id, item)| {
        let is_builtin = Apis::is_builtin(&item.key.kind);
        let is_unknown = !is_builtin && plan.knowledge.kind(&item.key.kind).is_none_or(|it| !it.has_known_behaviour());
        let only_uses_it = || item.references.iter().any(|reference| reference.is_met_by(target));
        if id == user || item.key.kind == target.kind || !(is_data || is_unknown) || only_uses_it() {
            return None;
        }
        let fields = if is_builtin { ["metadata.annotations", "spec.tls"] } else { ["metadata.name", "spec"] };
        let is_beside = item.namespace().is_none() || item.namespace() == target.namespace();
        let reason = if fields.iter().any(|field| holds_text(item.at(field), &|text| text == target.name)) {
            format!("{} also refers to it, so an operator may create it", item.key)
        } else if is_unknown && is_beside && words.contains(&format!("-{}-", item.key.name)) {
            format!("it is named after {}, whose operator may create it", item.key)
        } else {
            return None;
        };
        Some(Supplier::item(id, reason))
    })
}

fn by_copy(plan: &PlanData, target: &ObjectKey) -> impl Iterator<Item = Supplier> {
    let is_mark = |key: &str| plan.knowledge.copy_marks.iter().any(|mark| glob(mark, key));
    let namesakes = plan.items.of_kind(&target.kind).filter(|(_, item)| item.key.name == target.name);
    namesakes
        .filter(move |(_, item)| item.entries("metadata.annotations").any(|(key, _)| is_mark(key)))
        .map(|(id, it)| Supplier::item(id, format!("{} asks an operator to copy it to other namespaces", it.key)))
}

fn in_cluster(plan: &PlanData, target: &ObjectKey) -> impl Iterator<Item = Supplier> {
    let producers = nodes::equippers(plan)
        .filter(|(_, live)| products(live, &plan.knowledge, &plan.apis).iter().any(|it| it.is_met_by(target)))
        .map(|(_, live)| format!("the cluster's {} creates it once it is ready", ObjectKey::of(live)));
    let groups = plan.knowledge.suppliers.get(&target.kind.to_string()).into_iter().flatten();
    let operators = groups
        .filter(|group| plan.facts.apis.iter().any(|api| glob(group, &api.kind.group)))
        .map(|group| format!("the cluster has an operator that can create it ({group})"));
    producers.chain(operators).map(Supplier::other)
}
