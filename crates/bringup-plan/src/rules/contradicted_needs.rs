use std::collections::BTreeMap;

use bringup_model::Finding;

use crate::{Because, PlanData, Strength};

bringup_model::rule! {
    /// The order in a helmfile, a bundle or a recipe contradicts what the objects need.
    ///
    /// ## Why it matters
    /// One release is declared to wait for a second, but the second needs objects from the first. bringup applies those
    /// objects early and keeps the rest of the order. The original tool may fail on a fresh cluster.
    ///
    /// ## What to do
    /// Remove the dependency, or reverse it.
    pub CONTRADICTED_NEEDS = "contradicted-needs"
}

pub(crate) fn report(plan: &PlanData) -> Vec<Finding> {
    let graph = &plan.graph;
    let mut early: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for edge in graph.yielded.iter().filter(|edge| edge.because == Because::Needs && edge.strength < Strength::Required)
    {
        early.entry((graph[edge.to].component, graph[edge.from].component)).or_default().push(edge.to);
    }
    let finding = |((own, other), steps): ((usize, usize), Vec<_>)| {
        let (component, needed) = (&plan.stack.components[own], &plan.stack.components[other].name);
        let message = format!(
            "`{0}` is declared to wait for `{needed}`, but `{needed}` needs objects from `{0}`",
            component.name
        );
        let entry = component.needs.iter().find(|entry| entry.value == *needed);
        let mut finding = CONTRADICTED_NEEDS.warning(message).label(entry.map(|entry| entry.span.clone()), "");
        let onward = steps.into_iter().flat_map(|step| graph.edges_from(step));
        let outward = onward.filter(|edge| graph[edge.to].component != own);
        if let Some(edge) = outward.min_by_key(|edge| graph[edge.to].component != other) {
            let (later, earlier) = (plan.describe(edge.to), plan.describe(edge.from));
            finding = finding.note(format!("{later} waits for {earlier}: {}", edge.reason));
        }
        finding
            .in_component(&component.name)
            .help("bringup applies those objects first; remove this dependency, or reverse it")
    };
    early.into_iter().map(finding).collect()
}
