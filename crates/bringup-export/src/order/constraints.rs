//! The graph's edges as demands on the parts that its steps go into.

use bringup_model::kinds;
use bringup_plan::{Action, Because, Edge, Gate, Milestone, Plan, StepId, Strength};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::phase::{Phase, is_irrelevant_early, may_share};

/// `from` goes into an earlier part than `to`, or into the same one if it may.
#[derive(Clone, Copy, Debug)]
pub(super) struct Constraint {
    pub(super) from: StepId,
    pub(super) to: StepId,
    pub(super) may_share: bool,
}

pub(super) struct Constraints<'a> {
    /// By step.
    pub(super) phases: Vec<Phase>,
    /// By step, the component whose parts take it. `None` is the base, which has the groundwork that waits for nothing.
    pub(super) tracks: Vec<Option<usize>>,
    /// No cycle of them holds one whose ends must be apart.
    pub(super) all: Vec<Constraint>,
    /// Edges that no order of parts can keep.
    pub(super) dropped: Vec<&'a Edge>,
}

impl<'a> Constraints<'a> {
    pub(super) fn new(plan: &'a Plan, is_intact: impl Fn(usize) -> bool) -> Self {
        let graph = &plan.graph;
        let phases: Vec<Phase> =
            graph.ids().map(|step| Phase::of(plan, step, is_intact(graph[step].component))).collect();
        let binds = |edge: &&Edge| edge.strength > Strength::Hint && !is_irrelevant_early(edge, phases[edge.to.0]);
        let mut tracks: Vec<_> = graph.steps.iter().map(|step| Some(step.component)).collect();
        for step in graph.in_order().into_iter().filter(|step| phases[step.0] == Phase::Groundwork) {
            if graph.edges_into(step).filter(binds).all(|edge| tracks[edge.from.0].is_none()) {
                tracks[step.0] = None;
            }
        }
        let of_edge = |edge: &Edge| Constraint {
            from: edge.from,
            to: edge.to,
            may_share: tracks[edge.from.0] == tracks[edge.to.0]
                && may_share(plan, edge, phases[edge.from.0], phases[edge.to.0]),
        };
        let (starts, others): (Vec<&Edge>, Vec<&Edge>) =
            graph.edges.iter().filter(binds).partition(|edge| edge.gate == Gate::Start);
        let all = starts.iter().copied().map(of_edge).collect();
        let for_readiness: Vec<_> = others.iter().copied().map(of_edge).collect();

        // The hooks of one event clean up after each other, and what may be ready only later mustn't be waited for.
        let is_tie = |edge: &&Edge| {
            matches!(graph[edge.to].action, Action::FinishHooks(_))
                || edge.reaches != Milestone::Ready && edge.because != Because::Hook
        };
        let ties = starts.iter().copied().filter(is_tie).filter(|edge| of_edge(edge).may_share);
        let ties: Vec<_> = ties.map(|edge| Constraint { from: edge.to, to: edge.from, may_share: true }).collect();

        let mut constraints = Self { phases, tracks, all, dropped: Vec::new() };
        let for_records = constraints.for_release_records(plan);
        constraints.add(&for_records);
        constraints.dropped = constraints.add(&for_readiness).into_iter().map(|index| others[index]).collect();
        constraints.add(&ties);
        constraints
    }

    /// Helm first writes a Secret to the release's namespace, whatever the release holds.
    fn for_release_records(&self, plan: &Plan) -> Vec<Constraint> {
        let admission_crds = plan.missing_admission_crds();
        let mut found = Vec::new();
        for from in plan.graph.ids().filter(|step| self.phases[step.0].is_early()) {
            let Some(id) = plan.graph[from].item() else { continue };
            let (item, concerns_all) = (&plan.items[id], admission_crds.contains(&id));
            if !concerns_all && !item.is(&kinds::NAMESPACE) {
                continue;
            }
            let needs_it = |to: &StepId| {
                let namespace = plan.stack.components[plan.graph[*to].component].namespace.as_deref();
                !self.phases[to.0].is_early() && (concerns_all || namespace == Some(&item.key.name))
            };
            let constraint = |to: StepId| Constraint { from, to, may_share: self.tracks[from.0] == self.tracks[to.0] };
            found.extend(plan.graph.ids().filter(needs_it).map(constraint));
        }
        found
    }

    /// Adds those that can be met, and returns the positions of the others.
    fn add(&mut self, more: &[Constraint]) -> Vec<usize> {
        let known = self.all.len();
        self.all.extend(more);
        let mut group = vec![0; self.phases.len()];
        for (number, steps) in self.groups().into_iter().enumerate() {
            steps.into_iter().for_each(|step| group[step.0] = number);
        }
        if self.all.iter().all(|it| it.may_share || group[it.from.0] != group[it.to.0]) {
            return Vec::new();
        }
        self.all.truncate(known);
        if more.len() == 1 {
            return vec![0];
        }
        let (first, second) = more.split_at(more.len() / 2);
        let mut refused = self.add(first);
        refused.extend(self.add(second).into_iter().map(|position| position + first.len()));
        refused
    }

    /// The steps that must share a part, each group after those that it waits for.
    pub(super) fn groups(&self) -> Vec<Vec<StepId>> {
        let groups = strong_components(self.phases.len(), self.all.iter().map(|it| (it.from.0, it.to.0)));
        groups.into_iter().map(|steps| steps.into_iter().map(StepId).collect()).collect()
    }
}

/// In topological order.
pub(super) fn strong_components(size: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let graph = DiGraph::<(), (), usize>::from_edges((0..size).map(|node| (node, node)).chain(edges));
    kosaraju_scc(&graph)
        .into_iter()
        .rev()
        .map(|nodes| nodes.into_iter().map(petgraph::graph::NodeIndex::index).collect())
        .collect()
}
