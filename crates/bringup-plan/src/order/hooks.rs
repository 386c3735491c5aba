//! Helm's order of hooks. It is a convention, and gives way to what an object really needs.

use std::collections::BTreeMap;

use bringup_model::{Apis, HookEvent, Role};

use super::{Order, wait};
use crate::Item;
use crate::graph::{Action, Because, Milestone, StepId, Strength};

/// Helm's order of kinds, as far as it tells hooks of one weight and name apart. Other kinds go last.
const KINDS: &[&str] = &[
    "PriorityClass",
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "Service",
    "DaemonSet",
    "Pod",
    "Deployment",
    "StatefulSet",
    "Job",
];

pub(super) fn order(order: &mut Order) {
    let plan = order.plan;
    let mut phases: BTreeMap<(usize, HookEvent), Vec<_>> = BTreeMap::new();
    for step in order.graph.ids() {
        if let Action::Hook(item, event) = order.graph[step].action {
            phases.entry((order.graph[step].component, event)).or_default().push((step, &plan.items[item]));
        }
    }
    for ((component, event), mut hooks) in phases {
        hooks.sort_by_key(|(_, item)| {
            let kind = KINDS.iter().position(|kind| *kind == item.key.kind.kind).unwrap_or(KINDS.len());
            (item.hook().map(|hook| hook.weight), &item.key.name, kind)
        });
        let finish = order.add_step(Action::FinishHooks(event), component);
        let by_weight = wait(Because::Hook, "hooks run one at a time, by weight and name").with(Strength::Convention);
        // Every pair has an edge, so that the rest keep their order where one edge gives way.
        for (position, (hook, item)) in hooks.iter().enumerate() {
            for (earlier, _) in hooks[..position].iter().filter(|(_, earlier)| !may_go_together(earlier, item)) {
                order.link(*earlier, *hook, &by_weight);
            }
            order.link(*hook, finish, &wait(Because::Part, "every hook of the event has to finish"));
        }
        if event.precedes_objects() {
            before_objects(order, component, event, finish);
        } else {
            after_objects(order, component, event, &hooks.iter().map(|(step, _)| *step).collect::<Vec<_>>());
        }
    }
}

/// No pod starts between two such hooks, so nothing can tell their order.
fn may_go_together(one: &Item, other: &Item) -> bool {
    let weight = |item: &Item| item.hook().map(|hook| hook.weight);
    one.key.kind.is_for_access()
        && other.key.kind.is_for_access()
        && weight(one) == weight(other)
        && one.key != other.key
}

fn before_objects(order: &mut Order, component: usize, event: HookEvent, finish: StepId) {
    let first =
        wait(Because::Hook, format!("{} hooks go before the chart's objects", event.name())).with(Strength::Convention);
    for (step, item) in order.applies_of(component) {
        let item = &order.plan.items[item];
        if item.role == Role::Ordinary && item.origin.is_written() {
            order.link(finish, step, &first);
        }
    }
}

fn after_objects(order: &mut Order, component: usize, event: HookEvent, hooks: &[StepId]) {
    let last =
        wait(Because::Hook, format!("{} hooks follow the chart's objects", event.name())).with(Strength::Convention);
    let is_earlier_phase =
        |step: &&StepId| matches!(order.graph[**step].action, Action::FinishHooks(other) if other < event);
    let earlier: Vec<StepId> = order.component_steps[component].iter().filter(is_earlier_phase).copied().collect();
    let objects = order.applies_of(component);
    for hook in hooks {
        // The same hook may run at both events, and the first run is cleaned up before the second.
        earlier.iter().for_each(|finish| order.link(*finish, *hook, &last.clone().with(Strength::Firm)));
        for (step, item) in &objects {
            order.link(*step, *hook, &last.clone().until(Milestone::Applied));
            // To Helm a new custom resource is ready at once, so a chart's hook may be what makes it really so.
            if Apis::is_builtin(&order.plan.items[*item].key.kind) {
                order.link(*step, *hook, &last);
            }
        }
    }
}
