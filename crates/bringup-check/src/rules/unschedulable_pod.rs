use std::collections::BTreeSet;

use bringup_model::{FieldPath, Json, count, kinds};
use bringup_plan::placement::{Demand, Obstacle, anti_affinity, free, toleration_for};
use bringup_plan::resources::{Amounts, add, is_extended};
use bringup_plan::{Change, Query};
use serde_json::json;

use super::Check;
use super::{host_port_clash::HOST_PORT_CLASH, rollout_deadlock};
use crate::Purpose;
use crate::admitted::Workload;
use crate::findings::{Findings, warn_if};
use crate::forecast::Forecast;
use crate::prospects::{FEW_NODES, Neighbourhood, Prospect, Relief, SPARE_FACTOR, distance, summary};
use crate::room::{Placed, check_together};
use crate::{spread, ties};

bringup_model::rule! {
    /// A pod fits on no node, or the nodes have room for only some of a workload's replicas.
    ///
    /// ## Why it matters
    /// The pods stay Pending until the install times out. bringup simulates the scheduler's checks of taints,
    /// selectors, affinity, topology spread, resources and host ports.
    ///
    /// Labels and GPUs that the stack's own operators will add to the nodes count as present. With an autoscaler in the
    /// cluster, this is a warning.
    ///
    /// ## What to do
    /// Add the toleration that is shown, correct the selector, or lower the requests. The stack's `scheduling` sets
    /// tolerations and selectors for many components at once.
    pub UNSCHEDULABLE_POD = "unschedulable-pod"
}

pub(super) static CHECK: Check = Check::new(check).reading(wanted);

/// The pods of at most this many nodes are read. The others count as empty, which never makes an error.
const MAX_NODES_READ: usize = 16;

fn judged<'o, 'a>(forecast: &'o Forecast<'a>, neighbourhood: &Neighbourhood<'a>) -> Vec<&'o Workload<'a>> {
    let is_new = |it: &&Workload| it.is_due || it.item.change == Change::Create && !it.is_daemon_set();
    let mut all: Vec<_> = forecast.written_pods().filter(is_new).filter(|_| !forecast.nodes.is_empty()).collect();
    let mut total = Amounts::new();
    for workload in all.iter().filter(|it| !it.is_daemon_set()) {
        add(&mut total, &Demand::of(&workload.pod).requests, workload.replicas);
    }
    all.retain(|workload| !neighbourhood.has_ample_room(forecast, workload, &total));
    all
}

fn wanted(forecast: &Forecast) -> Vec<Query> {
    let (mut queries, mut crowded) = (Vec::new(), BTreeSet::new());
    let judged = judged(forecast, &Neighbourhood::of(forecast));
    for workload in &judged {
        let demand = Demand::of(&workload.pod);
        let nodes: Vec<_> = forecast.nodes.iter().filter(|node| demand.obstacles(node, &[]).is_empty()).collect();
        let room = nodes.iter().map(|node| demand.room(&free(node, &[])).0).fold(0, u64::saturating_add);
        let is_choosy = !anti_affinity(&workload.pod).is_empty()
            || !ties::affinity(workload).is_empty()
            || demand.requests.keys().any(|it| is_extended(it));
        let is_tight = room < SPARE_FACTOR * workload.replicas || nodes.len() <= FEW_NODES && demand.requests.len() > 1;
        if is_choosy || is_tight || !demand.ports.is_empty() {
            crowded.extend(nodes.iter().map(|node| node.name()).take(MAX_NODES_READ));
        }
        queries.extend(ties::wanted(forecast, workload).into_iter().chain(spread::wanted(workload)));
        if !demand.ports.is_empty() {
            queries.push(Query::all(&kinds::DAEMON_SET, None));
        }
    }
    let on_node = |name| {
        Query::all(&kinds::POD, None)
            .with_fields(format!("spec.nodeName={name},status.phase!=Succeeded,status.phase!=Failed"))
    };
    queries.extend(crowded.into_iter().take(MAX_NODES_READ).map(on_node));
    let mut trial = Findings::new(&forecast.plan.items, Purpose::Check);
    check(forecast, &mut trial);
    if judged
        .iter()
        .any(|it| trial.has(it.id, &[&UNSCHEDULABLE_POD, &HOST_PORT_CLASH, &rollout_deadlock::ROLLOUT_DEADLOCK]))
        && forecast.autoscaler().is_none()
    {
        queries.extend(forecast.plan.knowledge.autoscalers.statuses().map(|status| Query::one(&status)));
        queries.push(Query::all(&kinds::DEPLOYMENT, Some("kube-system")));
    }
    queries
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let neighbourhood = Neighbourhood::of(forecast);
    let mut placed = Vec::new();
    for workload in judged(forecast, &neighbourhood) {
        let (demand, prospects) = (Demand::of(&workload.pod), neighbourhood.prospects(forecast, workload));
        if workload.is_daemon_set() {
            check_daemon_set(forecast, findings, workload, &prospects);
            continue;
        }
        let best = prospects.iter().map(|it| &it.relief).min().cloned().unwrap_or(Relief::Open);
        if best > Relief::Supplied {
            let (key, nodes) = (&workload.item.key, prospects.len());
            let message = format!("the pods of {key} can't be scheduled: 0/{nodes} nodes are available");
            let doubt = best.doubt().or_else(|| forecast.other_place(workload));
            report_obstacle(forecast, findings, workload, message, &Vec::from_iter(&prospects), doubt);
        } else if prospects.iter().all(|it| matches!(it.relief, Relief::Open | Relief::Closed))
            && !workload.template.runs_to_completion()
            && !workload.template.is_embedded()
        {
            let (nodes, closed): (Vec<_>, Vec<_>) = prospects.into_iter().partition(|it| it.relief == Relief::Open);
            let candidate = Placed { workload, demand, nodes };
            placed.extend(candidate.fits(forecast, findings, &closed).then_some(candidate));
        }
    }
    check_together(forecast, findings, &placed);
}

/// It must fit on each node for which its controller makes a pod.
fn check_daemon_set(forecast: &Forecast, findings: &mut Findings, workload: &Workload, prospects: &[Prospect]) {
    let controller = Demand::of(&workload.sent);
    let is_stuck = |it: &&Prospect| it.relief > Relief::Supplied && controller.exclusions(it.node).is_empty();
    let stuck: Vec<_> = prospects.iter().filter(is_stuck).collect();
    let Some(worst) = stuck.iter().map(|it| &it.relief).max() else { return };
    let message = format!("the pods of {} can't be scheduled on {}", workload.item.key, count(stuck.len(), "node"));
    report_obstacle(
        forecast,
        findings,
        workload,
        message,
        &stuck,
        worst.doubt().or_else(|| forecast.other_scheduler(workload)),
    );
}

fn report_obstacle(
    forecast: &Forecast,
    findings: &mut Findings,
    workload: &Workload,
    message: String,
    prospects: &[&Prospect],
    doubt: Option<String>,
) {
    let Some(nearest) = prospects.iter().min_by_key(|it| (it.relief == Relief::Closed, distance(it))) else { return };
    let Some(obstacle) = nearest.obstacles.first() else { return };
    let mut finding = UNSCHEDULABLE_POD.error(message);
    let mut cause = format!("{} {obstacle}", workload.item.owner());
    let lasting_taints = || {
        nearest.obstacles.iter().filter_map(Obstacle::taint).filter(|it| !forecast.plan.knowledge.is_passing_taint(it))
    };
    let (path, help) = match obstacle {
        Obstacle::Taint(_) if lasting_taints().next().is_none() => {
            (FieldPath::default(), "wait until the taint is removed from the node, or find out why it remains")
        }
        Obstacle::Taint(_) => {
            let tolerations: Vec<_> = lasting_taints().map(toleration_for).collect();
            finding = finding.manifest(&json!({"tolerations": tolerations}));
            (workload.path("spec.tolerations"), "add this toleration to the pod's spec")
        }
        Obstacle::OtherNode => (workload.path("spec.nodeName"), "name a node that exists"),
        Obstacle::Labels(_) if workload.template.spec.has("affinity.nodeAffinity") => {
            (workload.path("spec.affinity.nodeAffinity"), "correct the affinity, or label a node")
        }
        Obstacle::Labels(_) => (workload.path("spec.nodeSelector"), "correct the nodeSelector, or label a node"),
        Obstacle::Topology(_) => {
            (workload.path("spec.topologySpreadConstraints"), "use a `topologyKey` that the nodes have")
        }
        Obstacle::Cordoned => (FieldPath::default(), "uncordon a node"),
        Obstacle::AntiAffinity(_) => {
            (workload.path("spec.affinity"), "make the anti-affinity preferred, or add a node")
        }
        Obstacle::Affinity { .. } => {
            (workload.path("spec.affinity.podAffinity"), "correct its selector, or let both pods use the same nodes")
        }
        Obstacle::Volume(_) => {
            (workload.path("spec.volumes"), "let the pod run where the volume is, or use a new claim")
        }
        Obstacle::Lacks { resource, .. } => (
            workload.amount_path(resource),
            match nearest.free.get(resource) {
                None => "install what advertises the resource, such as the GPU operator, or select nodes that have it",
                Some(_) => "lower the resource requests, or add a larger node",
            },
        ),
        Obstacle::HostPort { port, .. } => {
            (finding.rule, cause) = (&HOST_PORT_CLASH, port.to_string());
            let mut ports = workload.template.containers().flat_map(|(path, it)| {
                (0..).zip(it.items("ports")).map(move |(at, port)| (path.key("ports").index(at), port))
            });
            let own = ports.find(|(_, it)| it["hostPort"] == port.number || it["containerPort"] == port.number);
            (
                own.map(|(path, _)| path).unwrap_or_default(),
                "give one of them another port, or keep them on different nodes",
            )
        }
    };
    finding.notes = summary(prospects.iter().copied());
    finding.notes.push("they will stay Pending (FailedScheduling)".to_owned());
    findings.add_by_cause(
        cause,
        workload.id,
        path,
        workload.downgrade_if_uncertain(warn_if(finding.help(help), doubt)),
    );
}
