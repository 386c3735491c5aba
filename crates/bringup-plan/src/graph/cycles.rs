//! Makes the graph acyclic.
//!
//! Each step is two points in time, its start and its readiness, so that a webhook can be registered before its
//! backend is ready and still answer only afterwards.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::{Edge, Gate, Graph, Milestone, StepId, Strength};

pub(super) fn point(step: StepId, gate: Gate) -> usize {
    2 * step.0 + usize::from(gate == Gate::Ready)
}

impl Edge {
    pub(super) fn points(&self) -> (usize, usize) {
        let from = if self.reaches == Milestone::Ready { Gate::Ready } else { Gate::Start };
        (point(self.from, from), point(self.to, self.gate))
    }
}

impl Graph {
    /// Drops the edges that would close a cycle, weakest first. Returns the cycles of required edges.
    pub(crate) fn settle(&mut self) -> Vec<Vec<Edge>> {
        let mut seen = BTreeSet::new();
        self.edges.sort_by_key(|edge| Reverse(edge.strength));
        self.edges.retain(|edge| edge.from != edge.to && seen.insert((edge.from, edge.reaches, edge.to, edge.gate)));

        let mut tangle = vec![0; 2 * self.steps.len()];
        for (number, points) in kosaraju_scc(&self.timeline()).into_iter().enumerate() {
            points.into_iter().for_each(|point| tangle[point.index()] = number);
        }
        let mut kept: Vec<Edge> = Vec::with_capacity(self.edges.len());
        let mut tangled: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        let mut cycles: BTreeMap<usize, Vec<Edge>> = BTreeMap::new();
        for edge in std::mem::take(&mut self.edges) {
            let (from, to) = edge.points();
            if tangle[from] == tangle[to] {
                if let Some(way_back) = shortest_way(to, from, &tangled, &kept) {
                    if edge.strength == Strength::Required {
                        let cycle = way_back.into_iter().map(|index| kept[index].clone()).chain([edge.clone()]);
                        cycles.entry(tangle[from]).or_insert_with(|| cycle.collect());
                    }
                    self.yielded.push(edge);
                    continue;
                }
                tangled.entry(from).or_default().push(kept.len());
            }
            kept.push(edge);
        }
        self.edges = kept;
        self.index_edges();
        cycles.into_values().collect()
    }

    pub(super) fn timeline(&self) -> DiGraph<(), (), usize> {
        let within_steps = self.ids().map(|step| (point(step, Gate::Start), point(step, Gate::Ready)));
        DiGraph::from_edges(within_steps.chain(self.edges.iter().map(Edge::points)))
    }

    /// The steps that must have started before `step` can pass `gate`.
    pub fn prerequisites(&self, step: StepId, gate: Gate) -> BTreeSet<StepId> {
        let mut reached = BTreeSet::from([point(step, gate)]);
        let mut open = vec![point(step, gate)];
        while let Some(current) = open.pop() {
            let earlier = self.edges_into(StepId(current / 2)).map(Edge::points).filter(|(_, to)| *to <= current);
            open.extend(earlier.map(|(from, _)| from).filter(|from| reached.insert(*from)));
        }
        reached.into_iter().map(|point| StepId(point / 2)).filter(|other| *other != step).collect()
    }
}

/// The edges on a shortest way between two points. From a step's start, its readiness is reached without an edge.
fn shortest_way(from: usize, to: usize, outgoing: &BTreeMap<usize, Vec<usize>>, edges: &[Edge]) -> Option<Vec<usize>> {
    let mut came_by: BTreeMap<usize, (usize, Option<usize>)> = BTreeMap::from([(from, (from, None))]);
    let mut open = VecDeque::from([from]);
    while let Some(current) = open.pop_front() {
        if current == to {
            let back = std::iter::successors(Some(to), |point| (*point != from).then(|| came_by[point].0));
            let mut way: Vec<usize> = back.filter_map(|point| came_by[&point].1).collect();
            way.reverse();
            return Some(way);
        }
        let by_edges =
            outgoing.get(&current).into_iter().flatten().map(|index| (edges[*index].points().1, Some(*index)));
        for (next, edge) in by_edges.chain([(current | 1, None)]) {
            came_by.entry(next).or_insert_with(|| {
                open.push_back(next);
                (current, edge)
            });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::graph::{Action, Because, Step};

    const STEPS: usize = 7;

    fn graph(edges: Vec<Edge>) -> Graph {
        let step = Step {
            action: Action::Finish,
            component: 0,
            avoids: Vec::new(),
            passes: Vec::new(),
            probes: Vec::new(),
            priority: 0,
            deadline: None,
        };
        Graph { steps: vec![step; STEPS], edges, ..Graph::default() }
    }

    fn is_cyclic(edges: impl IntoIterator<Item = Edge>) -> bool {
        petgraph::algo::is_cyclic_directed(&graph(edges.into_iter().collect()).timeline())
    }

    prop_compose! {
        fn any_edge()(
            from in 0..STEPS,
            offset in 1..STEPS,
            reaches in prop::sample::select(vec![Milestone::Applied, Milestone::Ready]),
            gate in prop::sample::select(vec![Gate::Start, Gate::Ready]),
            strength in prop::sample::select(vec![Strength::Hint, Strength::Firm, Strength::Required]),
        ) -> Edge {
            let to = StepId((from + offset) % STEPS);
            Edge { from: StepId(from), reaches, to, gate, strength, because: Because::Needs, reason: "".into() }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_edge_gives_way_only_to_edges_at_least_as_strong(edges in prop::collection::vec(any_edge(), 0..20)) {
            let mut settled = graph(edges.clone());
            let cycles = settled.settle();
            prop_assert!(!is_cyclic(settled.edges.clone()));
            for yielded in &settled.yielded {
                let stronger = settled.edges.iter().filter(|edge| edge.strength >= yielded.strength);
                prop_assert!(is_cyclic(stronger.chain([yielded]).cloned()));
            }
            let required = edges.into_iter().filter(|edge| edge.strength == Strength::Required);
            prop_assert_eq!(!cycles.is_empty(), is_cyclic(required));
            for cycle in cycles {
                prop_assert!(is_cyclic(cycle));
            }
        }
    }
}
