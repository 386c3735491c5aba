//! A webhook or an aggregated API is registered as late as is safe, so that it is hardly ever there without answering.
//!
//! That is not after its backend is ready, since some backends aren't until they find their registration.

use std::collections::BTreeSet;

use bringup_model::{Apis, GroupKind, Json, ObjectKey, kinds};
use serde_json::Value;

use super::{Order, wait};
use crate::graph::{Because, Milestone, Strength};
use crate::providers;
use crate::webhook::{Webhook, service_of};
use crate::{Item, ItemId, Provider, is_always_there, rule_allows};

pub(super) fn order(order: &mut Order) {
    let plan = order.plan;
    for (id, configuration) in plan.webhook_configurations() {
        let services: BTreeSet<_> = Webhook::all_of(&configuration.body).iter().filter_map(Webhook::service).collect();
        services.iter().for_each(|service| register_late(order, id, service));
        trust(order, id, configuration);
    }
    for (id, api) in plan.items.of_kind(&kinds::API_SERVICE) {
        if let Some(service) = service_of(api.at("spec")) {
            register_late(order, id, &service);
            trust(order, id, api);
        }
    }
    for (_, crd) in plan.items.of_kind(&kinds::CRD) {
        convert(order, &crd.body);
    }
}

fn register_late(order: &mut Order, id: ItemId, service: &ObjectKey) {
    let plan = order.plan;
    let leads =
        wait(Because::Backend, "a webhook or API is registered after the Service of its backend").with(Strength::Firm);
    order.link_copies(plan.items.with_key(service).map(|(id, _)| id), id, &leads);
    let serves =
        wait(Because::Backend, "a webhook or API is registered after the backend that serves it").with(Strength::Firm);
    let backends = providers::backends_of(plan, service);
    if backends.is_empty() && plan.facts.store.get(service).is_none() {
        let beside =
            plan.items.active().filter(|(_, item)| item.owner() == plan.items[id].owner() && item.hook().is_none());
        for (maker, _) in beside.filter(|(_, item)| item.template().is_some() || !Apis::is_builtin(&item.key.kind)) {
            order.link_items(
                maker,
                id,
                &wait(Because::Operator, "the backend is in no manifest, and may be started by that workload")
                    .with(Strength::Hint),
            );
        }
    }
    for backend in backends {
        // A pod that waits for a Secret of unknown origin may be waiting for something that reads the registration.
        let can_start = plan.items[backend].references.iter().all(|reference| {
            reference.is_optional
                || is_always_there(&reference.target)
                || plan.facts.store.get(&reference.target).is_some()
                || matches!(
                    providers::provider(plan, reference, backend),
                    Some(Provider::Shipped(_) | Provider::Producer(_) | Provider::Guessed(_))
                )
        });
        order.link_items(
            backend,
            id,
            &serves.clone().until(if can_start { Milestone::Started } else { Milestone::PodsCreated }),
        );
        order.link_items(backend, id, &serves.clone().for_readiness());
    }
}

/// Orders whatever gives the registration its CA bundle.
fn trust(order: &mut Order, id: ItemId, registration: &Item) {
    let plan = order.plan;
    let injects = wait(Because::Backend, "a webhook or API needs its CA bundle injected").with(Strength::Firm);
    let mut has_injector = false;
    for operator in plan.knowledge.operators.values() {
        for (annotation, kind) in &operator.injects_ca {
            let Some((namespace, name)) = registration.annotation(annotation).and_then(|it| it.split_once('/')) else {
                continue;
            };
            has_injector = true;
            let source = GroupKind::parse(kind).named(Some(namespace), name);
            order.link_copies(plan.items.with_key(&source).map(|(id, _)| id), id, &injects);
            for (injector, ..) in plan.items.workloads().filter(|(.., template)| operator.runs_in(template.spec)) {
                order.link_items(injector, id, &injects);
            }
        }
    }
    let Some(resource) = registration.resource.as_ref().filter(|_| !has_injector) else { return };
    let may_patch = |job| {
        let allows = |rule: &&Value| {
            ["update", "patch"].iter().any(|verb| rule_allows(rule, verb, &resource.kind.group, &resource.plural))
        };
        plan.grants.rules(&plan.items, job).iter().any(allows)
    };
    let runs_later =
        |job: &Item| job.hook().is_none() || job.events.iter().any(|event| event.name().starts_with("post-"));
    for (job, item, template) in plan.items.workloads() {
        let is_beside = item.owner() == registration.owner() && template.runs_to_completion() && template.starts_pods();
        if is_beside
            && runs_later(item)
            && (may_patch(job) || template.mentions(&registration.key.name) && template.mentions("patch"))
        {
            let Some(patch) = order.item_steps[job.0].last().copied() else { continue };
            let patches = wait(Because::Backend, "the Job seems to patch the CA bundle into that object")
                .until(Milestone::Applied);
            order.link(order.item_steps[id.0][0], patch, &patches.with(Strength::Firm));
            order.link_to_item(patch, id, &injects.clone().for_readiness());
        }
    }
}

/// The server calls a conversion webhook for any version but the stored one, and has no failure policy for it.
fn convert(order: &mut Order, crd: &Value) {
    let plan = order.plan;
    let Some(service) = service_of(crd.at("spec.conversion.webhook.clientConfig")) else { return };
    let stored = crd.items("spec.versions").iter().find(|version| version.is_true("storage"));
    let backends: Vec<_> = providers::backends_of(plan, &service)
        .into_iter()
        .chain(plan.items.with_key(&service).map(|(id, _)| id))
        .collect();
    for (id, item) in plan.items.of_kind(&GroupKind::defined_by(crd)) {
        let is_stored = stored.is_some_and(|version| version["name"] == item.version());
        let converts = wait(Because::Backend, "a custom resource needs the conversion webhook of its CRD");
        for backend in &backends {
            order.link_items(
                *backend,
                id,
                &converts.clone().with(if is_stored { Strength::Hint } else { Strength::Required }),
            );
        }
    }
}
