//! Where a workload's pods can go, now and once the stack has equipped the nodes.

use std::collections::BTreeMap;

use bringup_model::{Json, ObjectKey, Requirement, Selector, count, kinds, quoted_list};
use bringup_plan::placement::{self, Demand, HostPort, Obstacle};
use bringup_plan::resources::{self, Amounts};
use bringup_plan::workload::is_live;
use bringup_plan::{CRITICAL_CLASSES, PodTemplate};
use serde_json::{Value, json};

use super::admitted::{Workload, sent_pod};
use super::forecast::Forecast;
use super::ties;

/// A pod that asks for little is taken to fit somewhere, unless it can choose among no more nodes than this.
pub(crate) const FEW_NODES: usize = 8;
/// Room for fewer than this many times a workload's replicas is tight.
pub(crate) const SPARE_FACTOR: u64 = 4;

/// What becomes of an obstacle, from best to worst.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Relief {
    /// There is none.
    Open,
    /// The stack removes it, and the graph has an edge for that.
    Supplied,
    Doubtful(String),
    Closed,
}

impl Relief {
    pub(crate) fn doubt(&self) -> Option<String> {
        if let Self::Doubtful(reason) = self { Some(reason.clone()) } else { None }
    }
}

pub(crate) struct Prospect<'a> {
    pub(crate) node: &'a Value,
    /// Those that the stack doesn't remove.
    pub(crate) obstacles: Vec<Obstacle>,
    pub(crate) relief: Relief,
    pub(crate) free: Amounts,
}

/// The pods that will share the nodes with the stack's.
pub(crate) struct Neighbourhood<'a> {
    by_node: BTreeMap<&'a str, Vec<&'a Value>>,
    /// A pod for each DaemonSet that holds host ports, with nothing but those and the name of its owner.
    daemons: Vec<(Value, Value)>,
}

impl<'a> Neighbourhood<'a> {
    pub(crate) fn of(forecast: &Forecast<'a>) -> Self {
        let mut rewritten: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for owner in forecast.written_workloads().filter_map(|it| forecast.plan.live(it.item)) {
            let selector = owner.has("spec.selector").then(|| Selector::of(owner.at("spec.selector")));
            rewritten.entry(owner.namespace()).or_default().push((ObjectKey::of(owner), selector));
        }
        let is_replaced = |pod: &Value| {
            let (key, labels) = (ObjectKey::of(pod), pod.at("metadata.labels"));
            let mut owners = rewritten.get(&pod.namespace()).into_iter().flatten();
            owners.any(|(owner, selector)| *owner == key || selector.as_ref().is_some_and(|it| it.matches(labels)))
        };
        let mut by_node: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for pod in forecast.plan.facts.store.list(&kinds::POD, None) {
            if is_live(pod) && !is_replaced(pod) {
                by_node.entry(pod.text_or_empty("spec.nodeName")).or_default().push(pod);
            }
        }
        let daemon = |template: PodTemplate| {
            let port = |it: HostPort| json!({"hostPort": it.number, "protocol": it.protocol, "hostIP": it.address});
            let ports: Vec<_> = HostPort::all_of(template.spec).into_iter().map(port).collect();
            let metadata = json!({"name": template.owner.name(), "namespace": template.owner.namespace()});
            let holder = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": {"containers": [{"ports": ports}]}});
            (!ports.is_empty()).then(|| (sent_pod(template), holder))
        };
        let daemons = forecast
            .objects(&kinds::DAEMON_SET, None)
            .into_iter()
            .filter_map(PodTemplate::of)
            .filter_map(daemon)
            .collect();
        Self { by_node, daemons }
    }

    /// Whether some of the nodes take the workload, and have room for all its replicas and for `total` too.
    ///
    /// No set of nodes that it could share with others then runs out, so the rest of a large cluster needn't be looked at.
    pub(crate) fn has_ample_room(&self, forecast: &Forecast<'a>, workload: &Workload, total: &Amounts) -> bool {
        let (demand, spec) = (Demand::of(&workload.pod), workload.spec());
        let is_tied =
            ["affinity.podAffinity", "affinity.podAntiAffinity"].iter().any(|it| spec.at(it).has(placement::REQUIRED))
                || spec.has("topologySpreadConstraints")
                || spec.items("volumes").iter().any(|volume| volume.has("persistentVolumeClaim"));
        let is_choosy =
            is_tied || !demand.ports.is_empty() || demand.requests.keys().any(|it| resources::is_extended(it));
        if is_choosy || workload.is_daemon_set() {
            return false;
        }
        let (mut taking, mut room, mut free) = (0, 0_u64, Amounts::new());
        forecast.nodes.iter().any(|node| {
            let pods = self.by_node.get(node.name()).map_or(&[][..], Vec::as_slice);
            if demand.obstacles(node, pods).is_empty() {
                let left = placement::free(node, pods);
                (taking, room) = (taking + 1, room.saturating_add(demand.room(&left).0));
                resources::add(&mut free, &left, 1);
            }
            taking > FEW_NODES
                && room > SPARE_FACTOR * workload.replicas
                && total.iter().all(|(name, all)| !demand.requests.contains_key(name) || free.get(name) >= Some(all))
        })
    }

    /// Each node, as it stands for one pod of the workload.
    pub(crate) fn prospects(&self, forecast: &Forecast<'a>, workload: &Workload) -> Vec<Prospect<'a>> {
        let reach = |other: &Workload| {
            let prospects = self.untied_prospects(forecast, other).into_iter();
            prospects.filter(|it| it.relief != Relief::Closed).map(|it| it.node).collect()
        };
        let mut prospects = self.untied_prospects(forecast, workload);
        for tie in ties::of(forecast, workload, &reach) {
            let relief = tie.doubt.map_or(Relief::Closed, Relief::Doubtful);
            for prospect in prospects.iter_mut().filter(|it| !tie.nodes.contains(it.node.name())) {
                prospect.obstacles.push(tie.obstacle.clone());
                prospect.relief = relief.clone().max(prospect.relief.clone());
            }
        }
        prospects
    }

    /// Pods that will end or be preempted are left out.
    fn untied_prospects(&self, forecast: &Forecast<'a>, workload: &Workload) -> Vec<Prospect<'a>> {
        let demand = Demand::of(&workload.pod);
        let own = priority(forecast, workload.spec());
        let may_preempt = workload.spec()["preemptionPolicy"] != "Never";
        let stays = |pod: &&Value| {
            pod.at("spec.restartPolicy") == "Always" && !(may_preempt && priority(forecast, &pod["spec"]) < own)
        };
        let rivals = self
            .daemons
            .iter()
            .filter(|(_, holder)| demand.clash(holder).is_some() && ObjectKey::of(holder) != workload.item.key);
        let rivals: Vec<_> = rivals.map(|(pod, holder)| (Demand::of(pod), holder)).collect();
        let mut reliefs = Reliefs {
            forecast,
            workload,
            by_key: BTreeMap::new(),
            knows_gpu_nodes: forecast.nodes.iter().any(|it| forecast.plan.knowledge.has_gpu_label(it)),
        };
        let prospect = |node: &&'a Value| {
            let pods: Vec<&Value> =
                self.by_node.get(node.name()).into_iter().flatten().copied().filter(stays).collect();
            let daemons =
                rivals.iter().filter(|(rival, _)| rival.exclusions(node).is_empty()).map(|(_, holder)| *holder);
            let mut obstacles = demand.obstacles(node, &daemons.chain(pods.iter().copied()).collect::<Vec<_>>());
            let mut relief = Relief::Open;
            obstacles.retain(|obstacle| {
                let own = reliefs.of(obstacle, node);
                let remains = own > Relief::Supplied;
                relief = own.max(relief.clone());
                remains
            });
            Prospect { node, obstacles, relief, free: placement::free(node, &pods) }
        };
        forecast.nodes.iter().map(prospect).collect()
    }
}

fn priority(forecast: &Forecast, spec: &Value) -> i64 {
    match spec.text("priorityClassName") {
        Some(class) if CRITICAL_CLASSES.contains(&class) => i64::MAX,
        Some(class) => forecast
            .object(&kinds::PRIORITY_CLASS.named(None, class))
            .and_then(|it| it.number("value"))
            .unwrap_or_default(),
        None => 0,
    }
}

/// Remembers its reasons by label, taint or resource, since a cluster has thousands of like nodes.
struct Reliefs<'o, 'a> {
    forecast: &'o Forecast<'a>,
    workload: &'o Workload<'o>,
    by_key: BTreeMap<String, Option<String>>,
    /// Whether the nodes that have GPUs can be told by their labels.
    knows_gpu_nodes: bool,
}

impl<'a> Reliefs<'_, 'a> {
    fn doubt(&mut self, key: &str, find: fn(&Forecast<'a>, &str) -> Option<String>) -> Relief {
        let reason = self.by_key.entry(key.to_owned()).or_insert_with(|| find(self.forecast, key));
        reason.clone().map_or(Relief::Closed, Relief::Doubtful)
    }

    /// What is known to be of GPUs comes only to the nodes that have some.
    fn can_reach(&self, key: &str, node: &Value) -> bool {
        let knowledge = &self.forecast.plan.knowledge;
        !self.knows_gpu_nodes || !knowledge.is_gpu_mark(key) || knowledge.is_gpu_node(node)
    }

    fn label(&mut self, unmet: &Requirement, node: &Value) -> Relief {
        let mut others = self.forecast.supplies.iter().filter(|supply| supply.item != self.workload.id);
        if node.label(&unmet.key).is_none()
            && self.can_reach(&unmet.key, node)
            && others.any(|it| it.gives_label(&unmet.key))
        {
            return Relief::Supplied;
        }
        self.doubt(&unmet.key, Forecast::node_changer)
    }

    fn of(&mut self, obstacle: &Obstacle, node: &Value) -> Relief {
        match obstacle {
            Obstacle::Labels(ways) => {
                let each = ways.iter().filter_map(|unmet| unmet.iter().map(|it| self.label(it, node)).max());
                each.min().unwrap_or(Relief::Closed)
            }
            Obstacle::Taint(taint) if self.forecast.plan.knowledge.is_passing_taint(taint) => {
                Relief::Doubtful(format!("the taint `{}` usually clears by itself", placement::taint_text(taint)))
            }
            Obstacle::Taint(taint) => self.doubt(taint.text_or_empty("key"), Forecast::node_changer),
            Obstacle::Topology(key) => self.doubt(key, Forecast::node_changer),
            Obstacle::Lacks { resource, .. } if resources::is_extended(resource) => {
                let is_offered = placement::offers(node, resource);
                let supply = self.forecast.supplies.iter().find(|supply| supply.gives_resource(resource));
                match supply.map(|supply| &self.forecast.plan.items[supply.item]) {
                    _ if !is_offered && !self.can_reach(resource, node) => Relief::Closed,
                    Some(_) if !is_offered => Relief::Supplied,
                    Some(item) if item.is_written() => {
                        Relief::Doubtful(format!("{} may change how many a node offers", item.key))
                    }
                    _ if is_offered => Relief::Closed,
                    _ => self.doubt(resource, Forecast::device_plugin),
                }
            }
            _ => Relief::Closed,
        }
    }
}

/// One line for each set of nodes with the same obstacles, the nearest misses first.
pub(crate) fn summary<'p>(prospects: impl IntoIterator<Item = &'p Prospect<'p>>) -> Vec<String> {
    const MOST: usize = 5;
    let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for prospect in prospects.into_iter().filter(|it| !it.obstacles.is_empty()) {
        let mut reasons: Vec<_> = prospect.obstacles.iter().map(ToString::to_string).collect();
        reasons.dedup_by(|a, b| a.split(':').next() == b.split(':').next() && a.contains("ports"));
        groups.entry((distance(prospect), reasons.join(", and "))).or_default().push(prospect.node.name());
    }
    let line = |((_, reasons), names): ((_, String), Vec<&str>)| {
        format!("{} ({}) {reasons}", count(names.len(), "node"), quoted_list(&names))
    };
    groups.into_iter().take(MOST).map(line).collect()
}

/// How far a node is from fitting. A missing toleration is the likeliest slip, and a node without the device the least.
pub(crate) fn distance(prospect: &Prospect) -> usize {
    let weight = |obstacle: &Obstacle| match obstacle {
        Obstacle::Taint(_) => 1,
        Obstacle::Lacks { resource, .. } if !prospect.free.contains_key(resource) => 5,
        Obstacle::OtherNode | Obstacle::Labels(_) => 4,
        _ => 2,
    };
    prospect.obstacles.iter().map(weight).sum()
}
