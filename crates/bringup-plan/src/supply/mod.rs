//! Whether something that is missing may yet appear, though the graph knows of no provider.
//!
//! The check and the run both ask here. Where there is a supplier, the check warns instead of refusing, and the run
//! waits for it before it calls the lack final.

mod nodes;
mod objects;

use bringup_model::gitops::Coverage;
use bringup_model::{Deferral, GroupKind, Json};
use serde_json::Value;

use crate::{Item, ItemId, PlanData, SUBSCRIPTION, rule_allows};

pub use nodes::{autoscaler_in, other_scheduler};

/// The cluster's own roles that may write whatever is in a namespace.
const NAMESPACE_ROLES: [&str; 2] = ["admin", "edit"];

#[derive(Clone, Debug)]
pub struct Supplier {
    /// `None` for what is in the cluster already, and for a component whose objects aren't known yet.
    pub item: Option<ItemId>,
    /// Why it may supply what is missing, as a whole clause.
    pub reason: String,
}

impl Supplier {
    fn item(id: ItemId, reason: String) -> Self {
        Self { item: Some(id), reason }
    }

    fn other(reason: String) -> Self {
        Self { item: None, reason }
    }
}

/// Each answer has the likeliest supplier first.
#[derive(Clone, Copy)]
pub struct Suppliers<'a>(pub &'a PlanData);

impl<'a> Suppliers<'a> {
    /// The parts of the stack that could do anything.
    pub fn of_anything(self) -> Vec<Supplier> {
        let plan = self.0;
        let deferred = plan.components().map(|(_, component)| component);
        let deferred = deferred.filter(|it| matches!(it.deferral, Some(Deferral::Outputs | Deferral::Playbook)));
        let is_known = |item: &Item| {
            plan.knowledge.operators.values().any(|it| it.packages.iter().any(|name| item.at("spec.name") == name))
        };
        let operators = plan.items.of_kind(&SUBSCRIPTION).filter(|(_, item)| !is_known(item));
        let unfollowed = plan.stack.deployments().iter().filter(|it| it.coverage == Coverage::Partial);
        let unfollowed =
            unfollowed.map(|it| Supplier::other(format!("{} may supply it, and was not followed", it.object.key)));
        deferred
            .map(|it| Supplier::other(format!("what `{}` installs is known only during the install", it.name)))
            .chain(
                operators.map(|(id, it)| Supplier::item(id, format!("the operator of {} may still create it", it.key))),
            )
            .chain(unfollowed)
            .collect()
    }

    /// The stack's workloads that have one of these rights, for the object of this name or else for some object.
    pub fn empowered(self, verbs: &[&str], kind: &GroupKind, name: Option<&str>) -> Vec<(ItemId, &'a Item)> {
        let plan = self.0;
        let Some(resource) = plan.apis.preferred(kind) else { return Vec::new() };
        let is_broad = |binding: ItemId| match plan.items[binding].text_or_empty("roleRef.name") {
            "cluster-admin" => true,
            role => resource.namespaced && NAMESPACE_ROLES.contains(&role),
        };
        let allows = |rule: &&Value| {
            let names = rule.items("resourceNames");
            name.is_none_or(|name| names.is_empty() || names.iter().any(|listed| listed == name))
                && verbs.iter().any(|verb| rule_allows(rule, verb, &kind.group, &resource.plural))
        };
        let may = |(id, _): &(ItemId, &Item)| {
            plan.grants.rules(&plan.items, *id).iter().any(allows)
                || plan.grants.bindings(&plan.items, *id).into_iter().any(is_broad)
        };
        plan.items.workloads().map(|(id, item, _)| (id, item)).filter(may).collect()
    }

    pub fn is_known_operator(self, item: &Item) -> bool {
        item.template().is_some_and(|template| self.0.knowledge.operators.values().any(|it| it.runs_in(template.spec)))
    }
}

/// Whether some key or text in the value fits.
fn holds_text(value: &Value, fits: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => fits(text),
        Value::Array(items) => items.iter().any(|item| holds_text(item, fits)),
        Value::Object(map) => map.iter().any(|(key, item)| fits(key) || holds_text(item, fits)),
        _ => false,
    }
}
