//! What gives the nodes a label or a resource comes before the pods that ask for it.

use bringup_model::Json;

use super::{Order, wait};
use crate::graph::{Because, Strength};
use crate::providers;

pub(super) fn order(order: &mut Order) {
    let plan = order.plan;
    let supplies = providers::node_supplies(plan);
    for (id, item) in plan.items.active() {
        let template = item.template().filter(crate::PodTemplate::starts_pods);
        let is_placeable = template.is_some_and(|template| plan.facts.nodes().any(|node| template.selects(node)));
        let mut labels = template.filter(|_| !is_placeable).map(|it| it.wanted_node_labels()).unwrap_or_default();
        let for_operands = plan.knowledge.kind(&item.key.kind).into_iter().flat_map(|kind| &kind.needs_node_labels);
        labels.extend(for_operands.filter(|label| plan.facts.nodes().all(|node| node.label(label).is_none())).cloned());
        let resources: Vec<_> = template.iter().flat_map(crate::PodTemplate::resource_names).collect();

        // One part of a supplier doesn't wait for another: NFD's own workers may select on a label of NFD's.
        let own = supplies.iter().find(|supply| supply.item == id);
        labels.retain(|label| own.is_none_or(|own| !own.gives_label(label)));
        for supply in &supplies {
            let label =
                labels.iter().find(|label| supply.gives_label(label)).map(|label| format!("the label `{label}`"));
            let resource = resources.iter().find(|name| supply.gives_resource(name)).map(|name| format!("`{name}`"));
            if let Some(needed) = resource.or(label) {
                let gives =
                    wait(Because::Nodes, format!("the pods need nodes with {needed}, which has to be provided first"));
                order.link_items(supply.item, id, &gives.with(Strength::Firm));
            }
        }
    }
}
