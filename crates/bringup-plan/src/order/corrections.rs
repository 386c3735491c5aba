//! A live object that stands in the install's way, and that the stack itself corrects, is updated first.
//!
//! Namespaces and limit ranges need nothing here, since they always go before what they admit.

use std::collections::BTreeSet;

use bringup_model::{GroupKind, Json, Quantity, Refusal, kinds};
use serde_json::{Value, json};

use super::writes::{AdmittedWrite, Writes};
use super::{Order, wait};
use crate::fields::covers;
use crate::graph::{Because, Gate, Milestone, StepId, Strength};
use crate::providers;
use crate::webhook::Webhook;
use crate::{Change, Item, ItemId, PlanData};

/// Whether admission may have judged the step's write by a policy, a limit or a label that the install has just
/// replaced. Its caches follow within seconds, so such a refusal is worth trying again.
pub(crate) fn admission_may_lag(plan: &PlanData, step: StepId, refusal: Refusal) -> bool {
    let is_update = |item: &Item| item.is_written() && plan.live(item).is_some();
    matches!(refusal, Refusal::Policy(_) | Refusal::QuotaExceeded | Refusal::LimitRange | Refusal::PodSecurity)
        && plan.graph.edges_into(step).any(|edge| {
            matches!(edge.because, Because::Admission | Because::Namespace)
                && plan.item_at(edge.from).is_some_and(is_update)
        })
}

/// The stack's objects of a kind that it changes, each with its live form.
fn updates<'a>(plan: &'a PlanData, kind: &GroupKind) -> impl Iterator<Item = (ItemId, &'a Item, &'a Value)> + use<'a> {
    let written = plan.items.of_kind(kind).filter(|(_, item)| item.is_written());
    written.filter_map(|(id, item)| Some((id, item, plan.live(item)?)))
}

/// An unchanged workload may still lack its pods.
fn sends_requests(write: &AdmittedWrite) -> bool {
    write.item.is_written() || write.item.template().is_some()
}

/// A quota can count objects of any kind, and the live one holds for hooks too.
pub(super) fn quotas(order: &mut Order) {
    let plan = order.plan;
    let first = wait(Because::Admission, "the namespace's quota is raised first").with(Strength::Firm);
    for (quota, item, live) in updates(plan, &kinds::RESOURCE_QUOTA) {
        let is_raised = live.entries("spec.hard").any(|(name, limit)| {
            Quantity::of(&item.at("spec.hard")[name]).is_none_or(|new| Some(new) > Quantity::of(limit))
        });
        let is_counted = |other: &Item| {
            other.namespace() == item.namespace() && other.is_written() && !other.is(&kinds::RESOURCE_QUOTA)
        };
        for (id, _) in plan.items.active().filter(|(_, other)| is_raised && is_counted(other)) {
            order.link_items(quota, id, &first);
        }
    }
}

/// An admission policy, its binding or its parameters go before what the live policy judges.
pub(super) fn policies(order: &mut Order, writes: &Writes) {
    let plan = order.plan;
    let policy_of =
        |binding: &Value| plan.facts.store.get(&kinds::ADMISSION_POLICY.named(None, binding.text("spec.policyName")?));
    let mut changed: Vec<_> = updates(plan, &kinds::ADMISSION_POLICY).map(|it| (it, Some(it.2))).collect();
    changed.extend(updates(plan, &kinds::ADMISSION_POLICY_BINDING).map(|it| (it, policy_of(it.2))));
    for binding in plan.facts.store.list(&kinds::ADMISSION_POLICY_BINDING, None) {
        let Some(policy) = policy_of(binding).filter(|it| it.has("spec.paramKind")) else { continue };
        let parameters = updates(plan, &GroupKind::of(policy.at("spec.paramKind")));
        let named =
            parameters.filter(|(_, item, _)| binding.text("spec.paramRef.name").is_none_or(|it| it == item.name()));
        changed.extend(named.map(|it| (it, Some(policy))));
    }
    for ((correction, item, live), policy) in changed {
        let any = json!([{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]}]);
        let scope =
            json!({"webhooks": [{"rules": policy.map_or(&any, |it| it.at("spec.matchConstraints.resourceRules"))}]});
        // New labels alone are no reason to go ahead of a chart's hooks.
        let is_same = ["spec", "data"].iter().all(|field| covers(&live[field], &item.body[field]));
        let first = wait(Because::Admission, "an admission policy is updated before the objects that it validates");
        let first = first.with(if is_same { Strength::Hint } else { Strength::Firm });
        for write in writes.near(&Webhook::all_of(&scope)).into_iter().filter(|it| sends_requests(it)) {
            order.link_items(correction, write.id, &first);
        }
    }
}

/// Needs a settled graph. A configuration usually follows its backend, which would wait for ever if the registered
/// form refuses that backend's pods.
pub(super) fn webhooks(order: &mut Order, writes: &Writes) {
    let plan = order.plan;
    let closed =
        |configuration| Webhook::all_of(configuration).into_iter().filter(Webhook::fails_closed).collect::<Vec<_>>();
    for (id, item, live) in updates(plan, &kinds::MUTATING_WEBHOOKS).chain(updates(plan, &kinds::VALIDATING_WEBHOOKS)) {
        let (old, mut new) = (closed(live), closed(&item.body));
        new.retain(|webhook| !is_repointed(plan, webhook, &old));
        let is_freed = |write: &&AdmittedWrite| {
            old.iter().any(|it| writes.reaches(write, it)) && !new.iter().any(|it| writes.reaches(write, it))
        };
        let freed = writes.near(&old).into_iter().filter(|it| sends_requests(it)).filter(is_freed);
        let freed: BTreeSet<StepId> = freed.flat_map(|write| order.item_steps[write.id.0].clone()).collect();
        let step = order.item_steps[id.0][0];
        wait_only_for_readiness(order, step, &freed);
        let strength = if old.iter().all(|it| stays_up(plan, it)) { Strength::Hint } else { Strength::Required };
        let first = wait(
            Because::Webhook,
            "the webhook's current configuration may refuse the object, and the new one doesn't",
        );
        let first = first.until(Milestone::Applied).with(strength);
        freed.into_iter().for_each(|other| order.link(step, other, &first));
    }
}

/// The configuration is written before the parts of its backend that it frees, but it answers only after them.
fn wait_only_for_readiness(order: &mut Order, configuration: StepId, freed: &BTreeSet<StepId>) {
    if freed.is_empty() {
        return;
    }
    let graph = &mut order.graph;
    let is_held_up =
        |part: &StepId| freed.contains(part) || !graph.prerequisites(*part, Gate::Ready).is_disjoint(freed);
    let is_of_backend = |because| matches!(because, Because::Backend | Because::Operator);
    let parts = graph.edges_into(configuration).filter(|edge| is_of_backend(edge.because)).map(|edge| edge.from);
    let held_up: BTreeSet<_> = parts.filter(is_held_up).collect();
    for edge in &mut graph.edges {
        if edge.to == configuration && is_of_backend(edge.because) && held_up.contains(&edge.from) {
            edge.gate = Gate::Ready;
        }
    }
}

/// The stack's workloads behind the webhook that have a ready pod now.
fn running_backends<'a>(plan: &'a PlanData, webhook: &Webhook) -> Vec<&'a Item> {
    let runs = |live: &Value| ["status.readyReplicas", "status.numberReady"].iter().any(|it| live.number(it) > Some(0));
    let backends = webhook.service().into_iter().flat_map(|service| providers::backends_of(plan, &service));
    backends.map(|id| &plan.items[id]).filter(|item| plan.live(item).is_some_and(runs)).collect()
}

/// Whether some pod of its backend is there all through the install.
fn stays_up(plan: &PlanData, webhook: &Webhook) -> bool {
    running_backends(plan, webhook).iter().any(|item| {
        !item.is_written()
            || item.is(&kinds::DEPLOYMENT)
                && item.change == Change::Update
                && item.at("spec.strategy.type") != "Recreate"
    })
}

/// Whether it now calls a Service and a port that answer already, and that no registered webhook calls.
fn is_repointed(plan: &PlanData, webhook: &Webhook, registered: &[Webhook]) -> bool {
    let address = |it: &Webhook| (it.service(), it.entry.number("clientConfig.service.port").unwrap_or(443));
    let (service, port) = address(webhook);
    let live = service.and_then(|key| plan.facts.store.get(&key));
    registered.iter().all(|old| address(old) != address(webhook))
        && live.is_some_and(|service| service.items("spec.ports").iter().any(|it| it["port"] == port))
        && !running_backends(plan, webhook).is_empty()
}
