//! Edges that concern whole components: `needs`, late rendering, and each one's end.

use bringup_model::{Deferral, Role, kinds};

use super::{Order, wait};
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
        parts.into_iter().for_each(|part| order.link(part, finish, &wait(Because::Part, "this is part of it")));
        finishes[index] = Some(finish);
    }
    for (index, component) in plan.components() {
        for needed in &component.needs {
            let other = plan.stack.components.iter().position(|other| other.name == needed.value);
            let Some(finish) = other.and_then(|other| finishes[other]) else { continue };
            let needs =
                wait(Because::Needs, format!("`{}` needs `{}` ({})", component.name, needed.value, needed.span));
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

/// Helm can render against a cluster only once that serves every kind in the chart.
fn defer(order: &mut Order, component: usize, deferral: &Deferral) {
    let plan = order.plan;
    let parts = order.component_steps[component].clone();
    let resolve = order.add_step(Action::Resolve, component);
    let is_served_first = |edge: &&crate::Edge| {
        edge.because == Because::Kind && edge.strength == Strength::Required && parts.contains(&edge.to)
    };
    let served: Vec<StepId> = order.graph.edges.iter().filter(is_served_first).map(|edge| edge.from).collect();
    for kind in &served {
        order.link(*kind, resolve, &wait(Because::Kind, "its chart uses this kind").with(Strength::Firm));
    }
    if let Deferral::Lookup(patterns) = deferral {
        let others =
            plan.items.active().filter(|(_, item)| !item.components.contains(&component) && item.hook().is_none());
        for (id, _) in others.filter(|(_, item)| patterns.iter().any(|pattern| pattern.matches(&item.key))) {
            order.link(
                order.item_steps[id.0][0],
                resolve,
                &wait(Because::Reference, "its chart looks this up").with(Strength::Firm),
            );
        }
        for (product, id) in plan.products.iter().filter(|(_, id)| plan.items[*id].owner() != component) {
            if patterns.iter().any(|pattern| pattern.matches(&product.target)) {
                let produces =
                    wait(Because::Reference, format!("its chart looks up {}, which this produces", product.target));
                order.link(order.item_steps[id.0][0], resolve, &produces.with(Strength::Firm));
            }
        }
    }
    for step in parts {
        let is_chart_crd = order.graph[step].item().is_some_and(|item| plan.items[item].role == Role::ChartCrd);
        if is_chart_crd {
            order.link(
                step,
                resolve,
                &wait(Because::Kind, "Helm serves `crds/` before it renders").with(Strength::Firm),
            );
        } else if !served.contains(&step) && !is_common(order, step) {
            order.link(resolve, step, &wait(Because::Part, "its content is known only then"));
        }
    }
}
