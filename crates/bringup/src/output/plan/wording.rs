//! The sentences in which an order is explained.

use bringup_model::{Role, count, kinds};
use bringup_plan::status::is_ready_when_stored;
use bringup_plan::{Action, Change, Edge, FactSource, Gate, Milestone, Plan, StepId};

pub(super) fn title(plan: &Plan) -> String {
    let controller = plan.stack.gitops.as_ref().map(|gitops| format!("what {} would do", gitops.controller.name()));
    controller.or_else(|| plan.stack.name.clone()).unwrap_or_else(|| "an unnamed stack".to_owned())
}

pub(super) fn heading(plan: &Plan) -> String {
    let environment = plan.stack.environment.as_ref().filter(|name| !name.is_empty()).map(|name| format!(" ({name})"));
    let rollback = plan.options.rollback.as_ref().and_then(|it| it.to).map(|it| format!(", back to revision {it}"));
    let needs_cluster = super::nodes::of(plan).next().is_none() || plan.components().any(|(_, it)| !it.is_external);
    let place = needs_cluster.then(|| format!(", on {}", cluster(plan)));
    format!("Plan for {}{}", title(plan), [environment, rollback, place].into_iter().flatten().collect::<String>())
}

pub(super) fn cluster(plan: &Plan) -> String {
    let platform = plan.facts.platform(&plan.knowledge).map(|(name, _)| format!("{name} ")).unwrap_or_default();
    let source = match plan.facts.source {
        FactSource::Live => "the live",
        FactSource::Snapshot => "a snapshot of the",
        FactSource::Assumed => "a fresh, assumed",
    };
    format!("{source} {platform}cluster (Kubernetes {})", plan.facts.kube_version)
}

pub(super) fn sandbox(plan: &Plan) -> String {
    let platform = plan.facts.platform(&plan.knowledge).map(|(name, _)| format!("{name} ")).unwrap_or_default();
    let version = &plan.facts.kube_version;
    format!(
        "a throwaway {platform}cluster (Kubernetes {version}) with simulated nodes and operators. No container ran."
    )
}

/// What stands before the name of the step that is waited for.
pub(super) fn verb(edge: &Edge) -> &'static str {
    match (edge.gate, edge.reaches) {
        (Gate::Ready, _) => "is ready only after",
        (Gate::Start, Milestone::Applied) => "waits for the write of",
        (Gate::Start, Milestone::PodsCreated) => "waits for the pods of",
        (Gate::Start, Milestone::Started) => "waits for the start of",
        (Gate::Start, Milestone::Ready) => "waits for",
    }
}

/// Edges that have the same reason, in the order of each reason's first.
pub(super) fn by_reason<'a>(edges: impl IntoIterator<Item = &'a Edge>) -> Vec<Vec<&'a Edge>> {
    let mut groups: Vec<Vec<&Edge>> = Vec::new();
    for edge in edges {
        match groups.iter_mut().find(|group| group[0].reason == edge.reason && verb(group[0]) == verb(edge)) {
            Some(group) => group.push(edge),
            None => groups.push(vec![edge]),
        }
    }
    groups
}

/// The first of these edges, which stands for the others.
pub(super) fn sentence(plan: &Plan, alike: &[&Edge]) -> String {
    let edge = alike[0];
    let more = (alike.len() > 1).then(|| format!(" ({} like it)", count(alike.len() - 1, "more wait")));
    let (to, from) = (plan.describe(edge.to), plan.describe(edge.from));
    format!("{to} {} {from}: {}{}", verb(edge), edge.reason, more.unwrap_or_default())
}

/// The steps of a chain that take time or join two components, each with why it follows the one before.
pub(super) fn links(plan: &Plan, chain: &[StepId]) -> Vec<(StepId, String)> {
    let takes_time = |step: StepId| match plan.item_at(step) {
        Some(item) if item.change == Change::None && item.role != Role::Awaited => false,
        Some(item) => {
            let is_quick = item.is(&kinds::NAMESPACE)
                || is_ready_when_stored(&item.body, &plan.knowledge, plan.crd(&item.key.kind));
            !is_quick || !plan.graph[step].probes.is_empty()
        }
        None => !matches!(plan.graph[step].action, Action::Finish | Action::FinishHooks(_)),
    };
    let (mut links, mut skipped) = (Vec::new(), 0);
    for (position, step) in chain.iter().copied().enumerate() {
        let neighbours = &chain[position.saturating_sub(1)..chain.len().min(position + 2)];
        if !takes_time(step) && neighbours.iter().all(|it| plan.graph[*it].component == plan.graph[step].component) {
            skipped += 1;
            continue;
        }
        let edge = plan.graph.edges_into(step).find(|edge| chain[..position].last() == Some(&edge.from));
        links.push(match std::mem::take(&mut skipped) {
            0 => (step, edge.map(|edge| edge.reason.to_string()).unwrap_or_default()),
            skipped => (step, format!("after {}", count(skipped, "quick step"))),
        });
    }
    links
}
