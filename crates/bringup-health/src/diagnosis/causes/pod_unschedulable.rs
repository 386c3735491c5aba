use std::collections::BTreeMap;

use bringup_model::{GroupKind, Json, ObjectKey, count, glob, kinds, quoted_list};
use bringup_plan::Query;
use bringup_plan::placement::{Demand, Obstacle, offers, toleration_for};
use bringup_plan::resources::is_extended;
use bringup_plan::supply::{autoscaler_in, other_scheduler};
use bringup_plan::workload::{is_finished, is_live};
use serde_json::Value;

use super::{Inspector, Subjects, claim_unbound};
use crate::diagnosis::cause::{BENEFIT_OF_DOUBT, Spot};
use crate::diagnosis::walk::{Walk, last_seen, selector_of, words};
use crate::diagnosis::{Cause, Need, Outlook, Scene, Supply};

bringup_model::rule! {
    /// The scheduler finds no node for a pod.
    ///
    /// ## Why it matters
    /// bringup keeps waiting if the cluster is only full or its nodes are still starting. It fails the install if the
    /// pod wouldn't fit even on an empty node, and neither the stack nor an autoscaler will provide a suitable one.
    ///
    /// ## What to do
    /// Add the toleration, correct the selector, lower the requests, or add nodes. GPU nodes are usually tainted.
    POD_UNSCHEDULABLE = "pod-unschedulable"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::Unready(&["Pod"]), inspect };

const OBSTACLES_SHOWN: usize = 6;
/// The pods of this many nodes are read to find who holds a port. On the others it is most likely the same daemon.
const NODES_SEARCHED: usize = 3;

fn inspect<'a>(walk: &mut Walk<'a>, pod: &'a Value) {
    if pod.has("spec.nodeName") {
        return;
    }
    let subject = ObjectKey::of(walk.workload());
    let gates: Vec<_> = pod.items("spec.schedulingGates").iter().filter_map(|gate| gate.text("name")).collect();
    if !gates.is_empty() {
        let message = format!("{subject} is held back by the scheduling gate {}", quoted_list(gates));
        return walk.report(
            Cause::new(&POD_UNSCHEDULABLE, &subject, Outlook::Progress, message)
                .help("look at the queue or controller that sets it"),
        );
    }
    let refusal = pod.condition("PodScheduled").filter(|it| it["status"] == "False");
    let said = refusal.map_or("", |it| it.text_or_empty("message"));
    // The scheduler says nothing while it waits for a volume that it has asked for.
    claim_unbound::follow_claims(walk, pod, said);
    if refusal.is_none() || walk.found().is_some() {
        return;
    }
    // The rest is about what it tried next, and repeats the count of nodes.
    let end = [" no new claims to deallocate", " preemption: "].into_iter().filter_map(|rest| said.find(rest)).min();
    let said = &said[..end.unwrap_or(said.len())];
    let demand = Demand::of(pod);
    let nodes = walk.list(&kinds::NODE, None);
    follow_device_suppliers(walk, &demand, &nodes);
    if walk.found().is_some() {
        return;
    }
    let pods = if subject.kind == kinds::POD { "" } else { "the pods of " };
    let cause = Cause::new(&POD_UNSCHEDULABLE, &subject, Outlook::Final, format!("no node can run {pods}{subject}"));
    let cause = by_nodes(walk, cause.says("the scheduler", said), &demand, &nodes);
    let cause = unless_autoscaled(walk, cause, pod);
    walk.report(cause);
}

/// A device that no node offers is no fault of the pod's while the DaemonSet that would offer it isn't ready.
fn follow_device_suppliers(walk: &mut Walk, demand: &Demand, nodes: &[&Value]) {
    let knowledge = walk.scene.knowledge;
    for name in demand.requests.keys().filter(|name| is_extended(name) && !nodes.iter().any(|node| offers(node, name)))
    {
        let gives = |patterns: &[String]| patterns.iter().any(|pattern| glob(pattern, name));
        for set in walk.list(&kinds::DAEMON_SET, None) {
            let mut owners =
                set.items("metadata.ownerReferences").iter().filter_map(|it| knowledge.kind(&GroupKind::of(it)));
            let mut plugins = knowledge.operators.values().filter(|it| it.runs_in(set.at("spec.template.spec")));
            let supplies = owners.any(|it| gives(&it.node_resources)) || plugins.any(|it| gives(&it.node_resources));
            if supplies && walk.is_unready(set) {
                walk.follow(set);
            }
        }
    }
}

/// It stays final only if every node has an obstacle that stays.
fn by_nodes<'a>(walk: &mut Walk<'a>, mut cause: Cause, demand: &Demand<'a>, nodes: &[&'a Value]) -> Cause {
    let fellows = settled_fellows(walk);
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    let mut nearest: Option<Vec<Obstacle>> = None;
    for node in nodes {
        let mut obstacles = demand.exclusions(node);
        // A DaemonSet's pod is bound to one node by its name, and the others are of no interest.
        let is_for_another = |it: &Obstacle| matches!(it, Obstacle::Labels(ways) if ways.iter().flatten().any(|it| it.key == "metadata.name"));
        if obstacles.iter().any(is_for_another) && walk.workload()["kind"] == "DaemonSet" {
            continue;
        }
        let mut neighbours = fellows.get(node.name()).cloned().unwrap_or_default();
        if obstacles.is_empty() {
            neighbours.extend(port_holders(walk, demand, node));
        }
        obstacles.extend(demand.shortages(node, &neighbours));
        let relief: Vec<_> = obstacles.iter().map(|it| relief(walk, it, node, nodes)).collect();
        if relief.iter().all(|it| it.coming.is_some()) {
            let reason = relief
                .into_iter()
                .find_map(|it| it.coming)
                .map(|what| format!("the pod may just be waiting for {what}"));
            return cause
                .reprieved(reason.unwrap_or_else(|| "it might fit on a node once other pods are gone".to_owned()));
        } else if relief.iter().all(|it| it.coming.is_some() || it.is_possible) {
            cause = cause.after(BENEFIT_OF_DOUBT);
        }
        obstacles.iter().for_each(|obstacle| *counts.entry(obstacle.to_string()).or_default() += 1);
        // A toleration is more likely what is missing than another kind of node.
        let distance =
            |all: &[Obstacle]| (all.iter().filter(|it| !matches!(it, Obstacle::Taint(_))).count(), all.len());
        if nearest.as_ref().is_none_or(|known| distance(&obstacles) < distance(known)) {
            nearest = Some(obstacles);
        }
    }
    for (obstacle, nodes) in counts.into_iter().take(OBSTACLES_SHOWN) {
        cause = cause.note(format!("{} {obstacle}", count(nodes, "node")));
    }
    let passes = |it: &&Obstacle| it.taint().is_some_and(|taint| walk.scene.knowledge.is_passing_taint(taint));
    match nearest.iter().flatten().find(|it| !passes(it)) {
        Some(obstacle) => advise(cause, obstacle),
        None => cause.reprieved("no node is known yet"),
    }
}

/// The workload's other pods by node, if they are all there to stay: none is starting, stopping or going to finish.
fn settled_fellows<'a>(walk: &mut Walk<'a>) -> BTreeMap<&'a str, Vec<&'a Value>> {
    let workload = walk.workload();
    let mut by_node: BTreeMap<_, Vec<_>> = BTreeMap::new();
    if matches!(workload.text("kind"), Some("Pod" | "Job" | "DaemonSet"))
        || workload.number("spec.minReadySeconds") > Some(0)
    {
        return by_node;
    }
    for pod in walk.select(&kinds::POD, workload.namespace(), &selector_of(workload)) {
        match pod.text("spec.nodeName") {
            Some(node) if is_live(pod) && pod.holds("Ready") => by_node.entry(node).or_default().push(pod),
            Some(_) if !is_finished(pod) => return BTreeMap::new(),
            _ => {}
        }
    }
    by_node
}

/// Other workloads' daemons on the node that hold a port which the pod wants.
fn port_holders<'a>(walk: &mut Walk<'a>, demand: &Demand, node: &Value) -> Vec<&'a Value> {
    let query = Query::all(&kinds::POD, None).with_fields(format!("spec.nodeName={}", node.name()));
    let asked = &walk.diagnosis.queries;
    let looked_at = asked.iter().filter(|it| it.kind == kinds::POD && it.field_selector.is_some()).count();
    if demand.ports.is_empty() || (looked_at >= NODES_SEARCHED && !asked.contains(&query)) {
        return Vec::new();
    }
    walk.want(query);
    let own = selector_of(walk.workload());
    let is_fellow = |pod: &Value| {
        pod.namespace() == demand.pod.namespace() && !own.0.is_empty() && own.matches(pod.at("metadata.labels"))
    };
    let stays = |pod: &&Value| is_live(pod) && pod.at("spec.restartPolicy") == "Always" && !is_fellow(pod);
    let pods = walk.scene.store.list(&kinds::POD, None).filter(|pod| pod.at("spec.nodeName") == node.name());
    pods.filter(stays).filter(|pod| demand.clash(pod).is_some()).collect()
}

/// What may take the obstacle away.
fn relief(walk: &Walk, obstacle: &Obstacle, node: &Value, nodes: &[&Value]) -> Supply {
    let passing = |what: String| Supply { coming: Some(what), ..Supply::default() };
    // Once some node has a label or a resource, whatever brings it has had its say.
    let label = |key: &str| {
        let supply = walk.supply(Need::NodeLabel(key));
        Supply { is_possible: supply.is_possible && nodes.iter().all(|node| node.label(key).is_none()), ..supply }
    };
    match obstacle {
        Obstacle::Cordoned => passing(format!("`{}` to be uncordoned", node.name())),
        Obstacle::Taint(taint) => {
            let key = taint.text_or_empty("key");
            if walk.scene.knowledge.is_passing_taint(taint) {
                passing(format!("the taint `{key}` to be removed"))
            } else {
                walk.supply(Need::NoTaint(key))
            }
        }
        Obstacle::Labels(ways) => {
            ways.iter().flatten().map(|unmet| label(&unmet.key)).fold(Supply::default(), Supply::and)
        }
        Obstacle::Topology(key) => label(key),
        // Devices that are unhealthy, or whose plugin is restarting, stay in the capacity.
        Obstacle::Lacks { resource, .. }
            if is_extended(resource)
                && !offers(node, resource)
                && node.at("status.capacity").get(resource).is_some() =>
        {
            passing(format!("`{resource}` to become allocatable again"))
        }
        Obstacle::Lacks { resource, .. } if is_extended(resource) => {
            let supply = walk.supply(Need::NodeResource(resource));
            Supply { is_possible: supply.is_possible && !nodes.iter().any(|node| offers(node, resource)), ..supply }
        }
        Obstacle::Lacks { resource, .. } if resource.starts_with("hugepages-") => walk.supply(Need::Nodes),
        _ => Supply::default(),
    }
}

fn advise(cause: Cause, obstacle: &Obstacle) -> Cause {
    let (spot, help) = match obstacle {
        Obstacle::Taint(taint) => (
            Spot::Pod(&["tolerations", "containers"]),
            format!("add the toleration `{}`, or add a node without that taint", toleration_for(taint)),
        ),
        Obstacle::Lacks { resource, .. } => (
            Spot::Container("resources"),
            format!("request less `{resource}`, run fewer pods, or add nodes that have it"),
        ),
        Obstacle::HostPort { .. } => {
            (Spot::Container("ports"), "use another port, or keep the two on different nodes".to_owned())
        }
        Obstacle::AntiAffinity(_) => (
            Spot::Pod(&["affinity"]),
            "run fewer pods or add nodes; a rollout needs `maxUnavailable: 1` or a spare node".to_owned(),
        ),
        _ => (
            Spot::Pod(&["nodeSelector", "affinity", "topologySpreadConstraints"]),
            "correct the selector, or label the nodes".to_owned(),
        ),
    };
    cause.at(spot).help(help)
}

fn unless_autoscaled(walk: &mut Walk, cause: Cause, pod: &Value) -> Cause {
    if cause.outlook != Outlook::Final || walk.workload()["kind"] == "DaemonSet" {
        return cause;
    }
    let cause = if other_scheduler(&pod["spec"]).is_some() { cause.after(BENEFIT_OF_DOUBT) } else { cause };
    let Scene { store, apis, knowledge, .. } = walk.scene;
    knowledge.autoscalers.statuses().for_each(|key| _ = walk.get(&key));
    // An autoscaler adds no node for its own pods, so only another one that keeps a status could.
    let has_status = knowledge.autoscalers.statuses().any(|key| store.get(&key).is_some());
    if knowledge.autoscalers.program.runs_in(&pod["spec"]) && !has_status {
        return cause.after(BENEFIT_OF_DOUBT);
    }
    if autoscaler_in(store, apis, knowledge).is_none() {
        return cause.unless(walk.supply(Need::Autoscaler), None);
    }
    walk.want(Query::all(&kinds::EVENT, pod.namespace()).with_fields("source=cluster-autoscaler"));
    let is_verdict = |event: &&Value| {
        event.at("involvedObject.uid") == pod.at("metadata.uid")
            && matches!(event.text("reason"), Some("TriggeredScaleUp" | "NotTriggerScaleUp"))
    };
    let verdict =
        walk.scene.store.list(&kinds::EVENT, pod.namespace()).filter(is_verdict).max_by_key(|event| last_seen(event));
    let said = verdict.map_or("", words);
    let has_declined = said.contains("didn't trigger scale-up")
        && !["backoff", "max ", "not ready"].iter().any(|it| said.contains(it));
    let cause = cause.says("the autoscaler", said);
    // GKE goes on to consider a new node pool after it has declined.
    if has_declined { cause.after(BENEFIT_OF_DOUBT) } else { cause.reprieved("an autoscaler may add a node") }
}
