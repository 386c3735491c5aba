//! Who goes through the stack's webhooks, and who only has to keep out of their way.

use std::collections::BTreeSet;

use bringup_model::{Apis, kinds};
use serde_json::{Value, json};

use super::writes::{AdmittedWrite, Writes};
use super::{Order, wait};
use crate::graph::{Because, Gate, Milestone, StepId, Strength};
use crate::providers;
use crate::webhook::{Request, Webhook};
use crate::{ItemId, rules};

/// A webhook configuration, and the objects that one of its fail-closed webhooks would refuse while it is down.
pub(super) struct Exposed {
    configuration: ItemId,
    items: Vec<ItemId>,
    components: Vec<usize>,
}

pub(super) fn order(order: &mut Order, writes: &Writes) -> Vec<Exposed> {
    let (plan, namespaces) = (order.plan, &writes.namespaces);
    let mut all = Vec::new();
    for (id, configuration) in plan.webhook_configurations() {
        let step = order.item_steps[id.0][0];
        let webhooks = Webhook::all_of(&configuration.body);
        let closed: Vec<_> = webhooks.iter().filter(|webhook| webhook.fails_closed()).collect();
        order.graph[step].probes = super::probes::all_for(plan, &closed, namespaces);
        let mut exposed = Exposed { configuration: id, items: Vec::new(), components: Vec::new() };
        for write @ AdmittedWrite { id, resource, .. } in writes.near(&webhooks) {
            for webhook in webhooks.iter().filter(|webhook| writes.reaches(write, webhook)) {
                if !Apis::is_builtin(&resource.kind) || webhook.is_opt_in() {
                    let through =
                        wait(Because::Webhook, format!("the object must go through the webhook `{}`", webhook.name()));
                    let strength = if webhook.fails_closed() { Strength::Firm } else { Strength::Hint };
                    order.link_to_item(step, *id, &through.with(strength));
                }
                if webhook.fails_closed() && exposed.items.last() != Some(id) {
                    exposed.items.push(*id);
                }
            }
        }
        for (index, component) in plan.stack.components.iter().enumerate() {
            let (Some(release), Some(resource)) = (&component.release, plan.apis.preferred(&kinds::SECRET)) else {
                continue;
            };
            let record = json!({"metadata": {"namespace": release.namespace, "labels": {"owner": "helm"}}});
            let namespace_labels = namespaces.get(&release.namespace).unwrap_or(&Value::Null);
            let request = Request { resource, object: &record, operation: "CREATE", namespace_labels };
            exposed.components.extend(closed.iter().any(|webhook| webhook.receives(request)).then_some(index));
        }
        all.push(exposed);
    }
    all
}

/// Once the graph is known, sorts what each webhook exposes into before it, after it, and either.
pub(super) fn protect(order: &mut Order, all: Vec<Exposed>) {
    let plan = order.plan;
    for Exposed { configuration, items, components } in all {
        let webhook = order.item_steps[configuration.0][0];
        let needed: BTreeSet<StepId> = order.graph.prerequisites(webhook, Gate::Ready);
        let is_registered = plan.facts.store.get(&plan.items[configuration].key).is_some();
        let finishes = components.into_iter().filter_map(|component| order.component_steps[component].last());
        let steps: Vec<StepId> =
            items.iter().flat_map(|item| &order.item_steps[item.0]).chain(finishes).copied().collect();
        let has_known_backend =
            order.graph.edges_into(webhook).any(|edge| edge.because == Because::Backend && edge.gate == Gate::Ready);
        let mut blocks_itself = None;
        for step in steps {
            if needed.contains(&step) {
                let first = wait(
                    Because::Webhook,
                    "the webhook's backend needs the object, which the webhook would refuse until the backend is up",
                );
                order.link(step, webhook, &first.until(Milestone::PodsCreated).with(Strength::Firm));
                blocks_itself = blocks_itself
                    .or(order.graph[step].item().filter(|item| providers::is_backend_of(plan, *item, configuration)));
                continue;
            }
            if is_registered {
                let after = wait(
                    Because::Webhook,
                    "the webhook is registered already, and refuses the object until its backend is up",
                );
                order.link(webhook, step, &after.with(Strength::Hint));
            } else {
                order.graph[step].avoids.push(webhook);
                if !has_known_backend {
                    let first = wait(
                        Because::Webhook,
                        "the workload may start the webhook's backend, and would be refused until that is up",
                    );
                    order.link(step, webhook, &first.until(Milestone::PodsCreated).with(Strength::Hint));
                }
            }
            order.graph[step].passes.push(webhook);
        }
        let hazard = blocks_itself
            .map(|backend| rules::webhook_blocks_own_backend::report(&plan.items[configuration], &plan.items[backend]));
        order.findings.extend(hazard);
    }
}
