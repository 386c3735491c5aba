//! Edges that concern whole components: `needs`, late rendering, and each one's end.

use bringup_model::{Deferral, ObjectKey, ObjectPattern, Role, kinds};

use super::{Order, wait};
use crate::Item;
use crate::graph::{Action, Because, StepId, Strength};

pub(super) fn order(order: &mut Order) {
    let plan = order.plan;
    for (index, component) in plan.components() {
        if let Some(deferral) = &component.deferral {
            defer(order, index, deferral);
        }
    }
    let mut finishes = vec![None; plan.stack.components.len()];
    for (index, _) in plan.components() {
        let parts = order.component_steps[index].clone();
        let finish = order.add_step(Action::Finish, index);
        parts.into_iter().for_each(|part| {
            order.link(part, finish, &wait(Because::Part, "a component is ready only when all of its objects are"));
        });
        finishes[index] = Some(finish);
    }
    for (index, component) in plan.components() {
        for needed in &component.needs {
            let other = plan.stack.components.iter().position(|other| other.name == needed.value);
            let Some(finish) = other.and_then(|other| finishes[other]) else { continue };
            let needs =
                wait(Because::Needs, format!("`{}` needs `{}` ({})", component.name, needed.value, needed.span));
            let needs = if component.imported.is_some() { needs.with(Strength::Convention) } else { needs };
            for step in order.component_steps[index].clone() {
                if !is_common(order, step) {
                    order.link(finish, step, &needs);
                }
            }
        }
    }
}

/// Whether other components may rely on the step as much as its own does.
fn is_common(order: &Order, step: StepId) -> bool {
    let item = order.graph[step].item().map(|item| &order.plan.items[item]);
    item.is_some_and(|item| {
        item.components.len() > 1
            || !item.origin.is_written() && (item.is(&kinds::NAMESPACE) || item.is(&kinds::RESOURCE_QUOTA))
    })
}

/// A chart that looks into the cluster is rendered once what it looks for is there.
fn defer(order: &mut Order, component: usize, deferral: &Deferral) {
    let plan = order.plan;
    let mut parts = order.component_steps[component].clone();
    let resolve = order.add_step(Action::Resolve, component);
    if let Deferral::Lookup(patterns) = deferral {
        let own_namespace = plan.stack.components[component].release.as_ref().map(|release| release.namespace.as_str());
        // With a computed namespace and name, it is nearly always the chart's own object of an earlier install.
        let is_vague = |pattern: &ObjectPattern| {
            [&pattern.namespace, &pattern.name].iter().all(|part| part.as_deref().is_none_or(|part| part == "*"))
        };
        let is_near = |key: &ObjectKey| key.namespace().is_none_or(|namespace| Some(namespace) == own_namespace);
        let is_looked_up = |key: &ObjectKey| {
            patterns.iter().any(|pattern| pattern.matches(key) && (!is_vague(pattern) || is_near(key)))
        };
        // Of its own objects only CRDs may go early. Any other may hold a password that is about to be replaced.
        let may_go_first = |item: &Item| item.hook().is_none() && (item.owner() != component || item.is(&kinds::CRD));
        let shipped = plan.items.active().filter(|(_, item)| is_looked_up(&item.key)).map(|(id, item)| (id, &item.key));
        let produced =
            plan.products.iter().filter(|(it, _)| is_looked_up(&it.target)).map(|(it, id)| (*id, &it.target));
        for (id, key) in shipped.chain(produced).filter(|(id, _)| may_go_first(&plan.items[*id])) {
            let step = order.item_steps[id.0][0];
            let strength = if plan.items[id].is(&kinds::CRD) { Strength::Firm } else { Strength::Hint };
            order.link(step, resolve, &wait(Because::Reference, format!("the chart looks up {key}")).with(strength));
            parts.retain(|part| *part != step);
        }
    }
    for step in parts {
        let is_final = order.graph[step].item().is_some_and(|item| plan.items[item].role == Role::ChartCrd);
        if !is_final && !is_common(order, step) {
            order.link(
                resolve,
                step,
                &wait(Because::Part, "the component's objects are known only once it is rendered"),
            );
        }
    }
}
