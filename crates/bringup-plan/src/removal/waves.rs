//! The order of deletion. It reads the live objects, since what has left the stack is in no graph.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{Apis, GroupKind, Json, ObjectKey, kinds};
use petgraph::algo::tarjan_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use serde_json::Value;

use super::{Candidates, Purge, Tier, Wave};
use crate::olm::CSV;
use crate::{PlanData, PodTemplate, SUBSCRIPTION, references};

/// Whether it has a finalizer that is not Kubernetes' own.
pub(super) fn awaits_operator(live: &Value) -> bool {
    let is_built_in = |name: &str| name.split_once('/').is_none_or(|(domain, _)| domain.ends_with("kubernetes.io"));
    live.texts("metadata.finalizers").any(|name| !is_built_in(name) || !Apis::is_builtin(&GroupKind::of(live)))
}

fn tier(key: &ObjectKey, live: &Value, is_hook: bool) -> Tier {
    let kind = &key.kind;
    if Purge::of(kind).is_some() {
        Tier::Containers
    } else if is_hook || *kind == kinds::RESOURCE_QUOTA || *kind == kinds::LIMIT_RANGE {
        if awaits_operator(live) { Tier::Resources } else { Tier::AfterHooks }
    } else if kind.group == kinds::VALIDATING_WEBHOOKS.group || *kind == kinds::API_SERVICE {
        Tier::Registrations
    } else if *kind == SUBSCRIPTION || *kind == CSV || kind.kind == "ClusterExtension" {
        Tier::Workloads
    } else if kind.group == SUBSCRIPTION.group {
        Tier::Support
    } else {
        match PodTemplate::of(live).filter(|_| Apis::is_builtin(kind)) {
            Some(template) if template.runs_to_completion() => Tier::Resources,
            // An operator puts its finalizer on what it needs itself, too, and lifts it once its resources are gone.
            Some(_) => Tier::Workloads,
            None if Apis::is_builtin(kind) && !awaits_operator(live) => Tier::Support,
            None => Tier::Resources,
        }
    }
}

/// For each object, in their order. Within a tier, an object goes before what it names and what its component needs.
pub(super) fn assign(plan: &PlanData, candidates: &Candidates, doomed: &BTreeMap<&ObjectKey, &Value>) -> Vec<Wave> {
    let mut graph: DiGraph<Tier, ()> = DiGraph::new();
    let nodes: BTreeMap<&ObjectKey, NodeIndex> = doomed
        .iter()
        .map(|(key, live)| (*key, graph.add_node(tier(key, live, candidates.objects[*key].is_hook))))
        .collect();
    let of_kind = |kind: &GroupKind| {
        let first = kind.named(None, "");
        nodes
            .range::<&ObjectKey, _>(&first..)
            .take_while(|(key, _)| key.kind == *kind)
            .map(|(_, node)| *node)
            .collect::<Vec<_>>()
    };
    // One node stands for the end of a component's part of a tier, so that `needs` costs an edge for each object.
    let mut ends: BTreeMap<(&str, Tier), NodeIndex> = BTreeMap::new();
    for (key, live) in doomed {
        let (node, component) = (nodes[key], candidates.objects[*key].component.as_str());
        let tier = graph[node];
        let named = references(live, &plan.knowledge, &plan.apis);
        let mut later: Vec<NodeIndex> = named.iter().filter_map(|it| nodes.get(&it.target).copied()).collect();
        let links = plan.knowledge.kind(&key.kind).into_iter().flat_map(|facts| &facts.after);
        later.extend(links.filter(|link| link.applies(live)).flat_map(|link| of_kind(&link.kind)));
        // OLM would install the operator again for a Subscription that outlived it.
        later.extend((key.kind == SUBSCRIPTION).then(|| of_kind(&CSV)).into_iter().flatten());
        // Only OLM lifts a CSV's finalizer.
        let runs_olm = |live: &Value| PodTemplate::of(live).is_some_and(|it| plan.knowledge.olm.runs_in(it.spec));
        let olm = (key.kind == CSV).then(|| doomed.iter().filter(|(_, live)| runs_olm(live)));
        later.extend(olm.into_iter().flatten().map(|(other, _)| nodes[other]));
        // Were its parts to go first, the controller that gathers their rules might create it anew.
        let gathered = live
            .has("aggregationRule")
            .then(|| doomed.iter().filter(|(other, it)| other.kind == key.kind && !it.has("aggregationRule")));
        later.extend(gathered.into_iter().flatten().map(|(other, _)| nodes[other]));
        later.retain(|other| graph[*other] == tier);
        later.push(*ends.entry((component, tier)).or_insert_with(|| graph.add_node(tier)));
        later.into_iter().for_each(|other| _ = graph.add_edge(node, other, ()));
    }
    for (key, node) in &nodes {
        let component = &candidates.objects[*key].component;
        for user in plan.stack.components.iter().filter(|it| it.needs.iter().any(|need| need.value == *component)) {
            if let Some(end) = ends.get(&(user.name.as_str(), graph[*node])) {
                graph.add_edge(*end, *node, ());
            }
        }
    }
    let rounds = rounds(&graph);
    nodes.values().map(|node| Wave { tier: graph[*node], round: rounds[node.index()] }).collect()
}

/// For each node, the length of the longest way to it. The nodes of a cycle count as one.
fn rounds(graph: &DiGraph<Tier, ()>) -> Vec<usize> {
    let mut rounds = vec![0; graph.node_count()];
    for cycle in tarjan_scc(graph).into_iter().rev() {
        let round = cycle.iter().map(|node| rounds[node.index()]).max().unwrap_or_default();
        let members: BTreeSet<_> = cycle.iter().collect();
        for node in &cycle {
            rounds[node.index()] = round;
            for next in graph.neighbors(*node).filter(|next| !members.contains(next)) {
                rounds[next.index()] = rounds[next.index()].max(round + 1);
            }
        }
    }
    rounds
}
