//! Who goes through the stack's webhooks, and who only has to keep out of their way.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{ApiResource, Apis, Json, kinds};
use serde_json::{Value, json};

use super::{Order, wait};
use crate::graph::{Because, Gate, Milestone, StepId, Strength};
use crate::webhook::{Probe, Request, Webhook};
use crate::{Change, Item, ItemId, Plan, PodTemplate, rules};

/// A webhook configuration, and the objects that one of its fail-closed webhooks would refuse while it is down.
pub(super) struct Exposed {
    configuration: ItemId,
    items: Vec<ItemId>,
    components: Vec<usize>,
}

struct AdmittedWrite<'a> {
    id: ItemId,
    item: &'a Item,
    resource: ApiResource,
    /// What controllers will create for it.
    later: Vec<(&'a ApiResource, Value)>,
}

impl AdmittedWrite<'_> {
    /// By the kinds alone, so the answer holds for all writes like it.
    fn may_reach(&self, webhook: &Webhook) -> bool {
        let mut resources = self.later.iter().map(|(resource, _)| *resource).chain([&self.resource]);
        resources.any(|resource| ["CREATE", "UPDATE"].iter().any(|operation| webhook.covers(resource, operation)))
    }
}

pub(super) fn order(order: &mut Order) -> Vec<Exposed> {
    let plan = order.plan;
    let namespaces = plan.namespace_labels();
    let configurations: Vec<_> = plan.webhook_configurations().collect();
    if configurations.is_empty() {
        return Vec::new();
    }
    let mut by_kind: BTreeMap<_, Vec<AdmittedWrite>> = BTreeMap::new();
    for (id, item) in plan.items.active() {
        let Some(resource) = item.resource.clone().or_else(|| guessed_resource(item)) else { continue };
        let write = AdmittedWrite { id, item, resource, later: by_controllers(plan, item) };
        by_kind
            .entry((&item.key.kind, item.version(), write.later.is_empty(), item.namespace().is_some()))
            .or_default()
            .push(write);
    }
    let mut all = Vec::new();
    for (id, configuration) in configurations {
        let step = order.item_steps[id.0][0];
        let webhooks = Webhook::all_of(&configuration.body);
        let closed: Vec<_> = webhooks.iter().filter(|webhook| webhook.fails_closed()).collect();
        order.graph[step].probes = Probe::all_for(plan, &closed, &namespaces);
        let mut exposed = Exposed { configuration: id, items: Vec::new(), components: Vec::new() };
        let alike = by_kind.values().filter(|writes| webhooks.iter().any(|webhook| writes[0].may_reach(webhook)));
        let mut writes: Vec<&AdmittedWrite> = alike.flatten().collect();
        writes.sort_by_key(|write| write.id);
        for AdmittedWrite { id, item, resource, later } in writes {
            let scope = if item.is(&kinds::NAMESPACE) { Some(item.name()) } else { item.namespace() };
            let namespace_labels = scope.and_then(|name| namespaces.get(name)).unwrap_or(&Value::Null);
            let operation = if matches!(item.change, Change::Create | Change::Replace) { "CREATE" } else { "UPDATE" };
            let own = Request { resource, object: &item.body, operation, namespace_labels };
            let later = later.iter().map(|(resource, object)| Request {
                resource,
                object,
                operation: "CREATE",
                namespace_labels,
            });
            for webhook in webhooks.iter().filter(|webhook| later.clone().chain([own]).any(|it| webhook.receives(it))) {
                if !Apis::is_builtin(&resource.kind) || webhook.is_opt_in() {
                    let through =
                        wait(Because::Webhook, format!("it must go through the webhook `{}`", webhook.name()));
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

fn by_controllers<'a>(plan: &'a Plan, item: &Item) -> Vec<(&'a ApiResource, Value)> {
    let Some(template) = item.template().filter(PodTemplate::starts_pods) else { return Vec::new() };
    let resources =
        template.intermediate_kind().into_iter().chain([&kinds::POD]).filter_map(|kind| plan.apis.preferred(kind));
    resources.map(|resource| (resource, template.pod())).collect()
}

/// A kind that is registered at run time has no known plural yet.
fn guessed_resource(item: &Item) -> Option<ApiResource> {
    let singular = item.key.kind.kind.to_lowercase();
    let plural = match singular.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o'])) {
        Some(stem) => format!("{stem}ies"),
        None => format!("{singular}{}", if singular.ends_with('s') { "es" } else { "s" }),
    };
    let resource = ApiResource {
        kind: item.key.kind.clone(),
        version: item.version().to_owned(),
        plural,
        namespaced: item.namespace().is_some(),
    };
    (!Apis::is_builtin(&resource.kind)).then_some(resource)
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
                let first =
                    wait(Because::Webhook, "the webhook needs this in order to answer, and would refuse it until then");
                order.link(step, webhook, &first.until(Milestone::PodsCreated).with(Strength::Firm));
                blocks_itself =
                    blocks_itself.or(order.graph[step].item().filter(|item| plan.is_backend_of(*item, configuration)));
                continue;
            }
            if is_registered {
                let after =
                    wait(Because::Webhook, "this webhook is registered already, and refuses it until it answers");
                order.link(webhook, step, &after.with(Strength::Hint));
            } else {
                order.graph[step].avoids.push(webhook);
                if !has_known_backend {
                    let first = wait(
                        Because::Webhook,
                        "this may start the webhook's backend, and would be refused without one",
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
