//! Which steps go first: those with the longest way still ahead of them.

use std::time::Duration;

use petgraph::algo::toposort;

use super::cycles::point;
use super::{Edge, Gate, Graph, Milestone, StepId};

impl Graph {
    /// All steps, each after those that its start waits for.
    pub fn in_order(&self) -> Vec<StepId> {
        self.points_in_order().into_iter().filter(|point| point % 2 == 0).map(|point| StepId(point / 2)).collect()
    }

    /// An order for people to read: each step as early as its start allows, and else as it was given.
    pub fn in_stages(&self) -> Vec<StepId> {
        let mut depths = vec![0; 2 * self.steps.len()];
        for current in self.points_in_order() {
            let earlier = self.edges_into(StepId(current / 2)).map(Edge::points).filter(|(_, to)| *to <= current);
            depths[current] = earlier.map(|(from, _)| depths[from] + 1).max().unwrap_or_default();
        }
        let mut steps: Vec<StepId> = self.ids().collect();
        steps.sort_by_key(|step| depths[point(*step, Gate::Start)]);
        steps
    }

    fn points_in_order(&self) -> Vec<usize> {
        toposort(&self.timeline(), None)
            .unwrap_or_default()
            .into_iter()
            .map(petgraph::graph::NodeIndex::index)
            .collect()
    }

    /// `costs` are guesses of how long each step takes. A head start counts for a step and for all that it waits for.
    pub(crate) fn prioritise(&mut self, costs: &[Duration], head_starts: &[Duration]) {
        let mut ahead = vec![Duration::ZERO; 2 * self.steps.len()];
        for current in self.points_in_order().into_iter().rev() {
            let step = StepId(current / 2);
            let is_start = current == point(step, Gate::Start);
            let own = if is_start { costs[step.0] + ahead[current + 1] } else { head_starts[step.0] };
            let through = |edge: &Edge| {
                let wait = if edge.reaches == Milestone::Started { costs[step.0] } else { Duration::ZERO };
                // An operator starts its work on an object only now.
                let work = if edge.gate == Gate::Ready { costs[edge.to.0] } else { Duration::ZERO };
                wait + work + ahead[edge.points().1]
            };
            let edges = self.edges_from(step).filter(|edge| edge.points().0 == current);
            ahead[current] = edges.map(through).fold(own, Duration::max);
        }
        for step in self.ids() {
            self[step].priority = ahead[point(step, Gate::Start)].as_millis().try_into().unwrap_or(u64::MAX);
        }
    }

    /// The chain of steps that is expected to decide how long the install takes.
    pub fn expected_critical_path(&self) -> Vec<StepId> {
        let highest = |steps: &mut dyn Iterator<Item = StepId>| steps.max_by_key(|step| self[*step].priority);
        let waiting_for = |step| self.edges_from(step).filter(|edge| edge.gate == Gate::Start).map(|edge| edge.to);
        std::iter::successors(highest(&mut self.ids()), |step| highest(&mut waiting_for(*step))).collect()
    }
}
