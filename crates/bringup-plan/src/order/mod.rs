//! Infers the graph. Each module adds the edges for one kind of reason.

mod admission;
mod backends;
mod components;
pub(crate) mod corrections;
mod hooks;
mod kinds;
mod nodes;
mod olm;
mod operators;
mod probes;
mod references;
mod run_levels;
mod scc;
mod urgency;
mod webhooks;
mod writes;

use std::borrow::Cow;

use bringup_model::{Finding, HookEvent};

use crate::graph::{Action, Because, Edge, Gate, Graph, Milestone, Step, StepId, Strength};
use crate::{ItemId, PlanData, rules};

pub(crate) fn infer(plan: &mut PlanData) {
    let mut order = Order::new(plan);
    kinds::order(&mut order);
    references::order(&mut order);
    admission::order(&mut order);
    scc::order(&mut order);
    olm::order(&mut order);
    nodes::order(&mut order);
    operators::order(&mut order);
    backends::order(&mut order);
    hooks::order(&mut order);
    let writes = writes::Writes::of(plan);
    let bystanders = webhooks::order(&mut order, &writes);
    corrections::quotas(&mut order);
    corrections::policies(&mut order, &writes);
    run_levels::order(&mut order);
    components::order(&mut order);
    admission::free_crds(&mut order);
    let cycles = order.graph.settle();
    corrections::webhooks(&mut order, &writes);
    webhooks::protect(&mut order, bystanders);
    order.graph.settle();
    urgency::assign(&mut order);

    let Order { graph, mut findings, .. } = order;
    plan.graph = graph;
    findings.extend(cycles.iter().map(|cycle| rules::dependency_cycle::report(plan, cycle)));
    findings.extend(rules::contradicted_needs::report(plan));
    findings.extend(rules::hook_needs_later_object::report(plan));
    plan.findings.extend(findings);
}

struct Order<'a> {
    plan: &'a PlanData,
    graph: Graph,
    findings: Vec<Finding>,
    /// By item. A hook has one for each event at which it runs.
    item_steps: Vec<Vec<StepId>>,
    /// By component.
    component_steps: Vec<Vec<StepId>>,
}

/// The part of an edge that doesn't depend on its ends.
#[derive(Clone)]
struct Wait {
    because: Because,
    reason: Cow<'static, str>,
    reaches: Milestone,
    gate: Gate,
    strength: Strength,
}

/// A required wait, before the start, until the other step is ready.
fn wait(because: Because, reason: impl Into<Cow<'static, str>>) -> Wait {
    Wait { because, reason: reason.into(), reaches: Milestone::Ready, gate: Gate::Start, strength: Strength::Required }
}

impl Wait {
    fn until(self, reaches: Milestone) -> Self {
        Self { reaches, ..self }
    }

    fn for_readiness(self) -> Self {
        Self { gate: Gate::Ready, ..self }
    }

    fn with(self, strength: Strength) -> Self {
        Self { strength, ..self }
    }
}

impl<'a> Order<'a> {
    fn new(plan: &'a PlanData) -> Self {
        let mut order = Self {
            plan,
            graph: Graph::default(),
            findings: Vec::new(),
            item_steps: vec![Vec::new(); plan.items.len()],
            component_steps: vec![Vec::new(); plan.stack.components.len()],
        };
        for (id, item) in plan.items.iter() {
            let hooks = item.events.iter().map(|event| Action::Hook(id, *event));
            for action in hooks.chain(item.hook().is_none().then_some(Action::Apply(id))) {
                let step = order.add_step(action, item.owner());
                order.item_steps[id.0].push(step);
                item.components[1..].iter().for_each(|other| order.component_steps[*other].push(step));
            }
        }
        order
    }

    fn add_step(&mut self, action: Action, component: usize) -> StepId {
        let id = StepId(self.graph.steps.len());
        let (avoids, passes, probes) = Default::default();
        self.graph.steps.push(Step { action, component, avoids, passes, probes, priority: 0, deadline: None });
        self.component_steps[component].push(id);
        id
    }

    fn link(&mut self, from: StepId, to: StepId, wait: &Wait) {
        let Wait { because, reason, reaches, gate, strength } = wait.clone();
        self.graph.edges.push(Edge { from, reaches, to, gate, strength, because, reason });
    }

    /// Makes each step of `to` wait for whichever of `copies` is in the cluster at its time. They share a key.
    fn link_copies(&mut self, copies: impl IntoIterator<Item = ItemId>, to: ItemId, wait: &Wait) {
        let steps: Vec<StepId> = copies.into_iter().flat_map(|copy| self.item_steps[copy.0].clone()).collect();
        for to in self.item_steps[to.0].clone() {
            let distance = |from: &&StepId| match (self.event(**from), self.event(to)) {
                (Some(_), Some(_)) if self.phase(**from) == self.phase(to) => 0,
                (None, _) => 1,
                (Some(event), _) if event.precedes_objects() => 2,
                (Some(_), _) => 3,
            };
            if let Some(from) = steps.iter().min_by_key(distance) {
                self.link(*from, to, wait);
            }
        }
    }

    fn link_items(&mut self, from: ItemId, to: ItemId, wait: &Wait) {
        self.link_copies([from], to, wait);
    }

    fn link_to_item(&mut self, from: StepId, to: ItemId, wait: &Wait) {
        for to in self.item_steps[to.0].clone() {
            self.link(from, to, wait);
        }
    }

    fn event(&self, step: StepId) -> Option<HookEvent> {
        match self.graph[step].action {
            Action::Hook(_, event) => Some(event),
            _ => None,
        }
    }

    fn phase(&self, step: StepId) -> (usize, Option<HookEvent>) {
        (self.graph[step].component, self.event(step))
    }

    /// The steps of a component that apply ordinary objects, with those objects.
    fn applies_of(&self, component: usize) -> Vec<(StepId, ItemId)> {
        let with_item = |step: &StepId| match self.graph[*step].action {
            Action::Apply(item) => Some((*step, item)),
            _ => None,
        };
        self.component_steps[component].iter().filter_map(with_item).collect()
    }
}
