//! Whether the scheduler would put a pod on a node, and if not, why.

use std::collections::BTreeSet;
use std::fmt;

use bringup_model::{Json, ObjectKey, Quantity, Requirement, Selector};
use serde_json::{Value, json};

use crate::node_selection::NodeSelection;
use crate::resources::{self, Amounts};

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";
const NODE_CONDITIONS: [&str; 6] =
    ["not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The pod names another node.
    OtherNode,
    /// The unmet requirements of each way in which the node selector and required affinity could be met.
    Labels(Vec<Vec<Requirement>>),
    /// The node lacks the label over which the pod must be spread.
    Topology(String),
    Taint(Value),
    Cordoned,
    Lacks {
        resource: String,
        wanted: Quantity,
        free: Quantity,
    },
    HostPort {
        port: HostPort,
        holder: ObjectKey,
    },
    /// This pod is on the node, and one of the two must keep away from the other.
    AntiAffinity(ObjectKey),
    /// No such pod runs in the node's domain of this label.
    Affinity {
        pods: Selector,
        key: String,
    },
    /// This PersistentVolume can't be mounted on the node.
    Volume(String),
}

impl Obstacle {
    pub fn taint(&self) -> Option<&Value> {
        if let Self::Taint(taint) = self { Some(taint) } else { None }
    }
}

/// Completes "2 nodes …", in the scheduler's own terms.
impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherNode => f.write_str("didn't match the pod's `nodeName`"),
            Self::Labels(ways) => {
                let ways: Vec<_> = ways.iter().map(|unmet| format!("`{}`", Selector(unmet.clone()))).collect();
                write!(f, "didn't match the pod's node affinity/selector, which needs {}", ways.join(" or "))
            }
            Self::Topology(key) => write!(f, "didn't have the label `{key}` of the pod's topology spread constraints"),
            Self::Taint(taint) => write!(f, "had the untolerated taint `{}`", taint_text(taint)),
            Self::Cordoned => f.write_str("had been cordoned, and so made unschedulable"),
            Self::Lacks { resource, wanted, free } => {
                write!(f, "had Insufficient {resource}: the pod requests {wanted}, and there is {free}")
            }
            Self::HostPort { port, holder } => write!(f, "didn't have free ports: {holder} holds the hostPort {port}"),
            Self::AntiAffinity(other) => write!(f, "didn't satisfy the pod anti-affinity rules, because of {other}"),
            Self::Affinity { pods, key } => {
                write!(f, "didn't match the pod affinity rules: no pod with `{pods}` will run in the same `{key}`")
            }
            Self::Volume(name) => write!(f, "didn't match the node affinity of the PersistentVolume `{name}`"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostPort {
    pub number: i64,
    pub protocol: String,
    /// `None` for all of the node's addresses.
    pub address: Option<String>,
}

impl HostPort {
    pub fn all_of(spec: &Value) -> Vec<Self> {
        let sidecars = spec.items("initContainers").iter().filter(|it| it["restartPolicy"] == "Always");
        let held = |port: &Value| {
            let implied = port.number("containerPort").filter(|_| spec.is_true("hostNetwork"));
            Some(Self {
                number: port.number("hostPort").filter(|number| *number > 0).or(implied)?,
                protocol: port.text("protocol").unwrap_or("TCP").to_owned(),
                address: port.text("hostIP").filter(|it| *it != "0.0.0.0").map(str::to_owned),
            })
        };
        sidecars.chain(spec.items("containers")).flat_map(|it| it.items("ports")).filter_map(held).collect()
    }

    fn clashes(&self, other: &Self) -> bool {
        (self.number, &self.protocol) == (other.number, &other.protocol)
            && (self.address.is_none() || other.address.is_none() || self.address == other.address)
    }
}

impl fmt::Display for HostPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.protocol)
    }
}

pub fn taint_text(taint: &Value) -> String {
    let value = taint.text("value").map(|value| format!("={value}")).unwrap_or_default();
    format!("{}{value}:{}", taint.text_or_empty("key"), taint.text_or_empty("effect"))
}

pub fn toleration_for(taint: &Value) -> Value {
    json!({"key": taint["key"], "operator": "Exists", "effect": taint["effect"]})
}

pub fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let agrees = |field| toleration.text(field).is_none_or(|own| Some(own) == taint.text(field));
    agrees("effect")
        && agrees("key")
        && (toleration["operator"] == "Exists" || toleration.text("value") == taint.text("value"))
}

/// What the DaemonSet controller adds to its pods.
pub fn daemon_tolerations(spec: &Value) -> Vec<Value> {
    let conditions = NODE_CONDITIONS.into_iter().chain(spec.is_true("hostNetwork").then_some("network-unavailable"));
    let toleration = |condition| {
        let effect = if matches!(condition, "not-ready" | "unreachable") { "NoExecute" } else { "NoSchedule" };
        json!({"key": format!("node.kubernetes.io/{condition}"), "operator": "Exists", "effect": effect})
    };
    conditions.map(toleration).collect()
}

pub fn offers(node: &Value, resource: &str) -> bool {
    Quantity::of(&node.at("status.allocatable")[resource]) > Some(Quantity::ZERO)
}

/// Whether an affinity term of `pod` means `other`. A term that selects namespaces by label is taken to mean none.
pub fn term_selects(pod: &Value, term: &Value, other: &Value) -> bool {
    let in_scope = match term.get("namespaceSelector").filter(|it| !it.is_null()) {
        Some(selector) if Selector::of(selector).0.is_empty() => true,
        None if term.items("namespaces").is_empty() => pod.namespace() == other.namespace(),
        _ => term.texts("namespaces").any(|name| Some(name) == other.namespace()),
    };
    let keys_agree = term
        .texts("matchLabelKeys")
        .all(|key| pod.label(key).is_none_or(|own| other.label(key) == Some(own)))
        && term.texts("mismatchLabelKeys").all(|key| pod.label(key).is_none_or(|own| other.label(key) != Some(own)));
    in_scope
        && keys_agree
        && term.has("labelSelector")
        && Selector::of(&term["labelSelector"]).matches(other.at("metadata.labels"))
}

pub fn anti_affinity(pod: &Value) -> &[Value] {
    pod.at("spec.affinity.podAntiAffinity").items(REQUIRED)
}

/// What a pod needs of a node.
#[derive(Debug)]
pub struct Demand<'a> {
    pub pod: &'a Value,
    /// Only those above zero, with one of `pods`.
    pub requests: Amounts,
    pub ports: Vec<HostPort>,
    selection: NodeSelection,
}

impl<'a> Demand<'a> {
    /// The pod must be as admission leaves it, with its defaults and added tolerations.
    pub fn of(pod: &'a Value) -> Self {
        let spec = &pod["spec"];
        let mut requests = resources::requests(spec);
        requests.retain(|_, amount| *amount > Quantity::ZERO);
        requests.insert("pods".to_owned(), Quantity::whole(1));
        Self { pod, requests, ports: HostPort::all_of(spec), selection: NodeSelection::of(spec) }
    }

    /// All that keeps the pod off the node, where `neighbours` are the pods on it.
    pub fn obstacles(&self, node: &Value, neighbours: &[&Value]) -> Vec<Obstacle> {
        let mut found = self.exclusions(node);
        found.extend(self.shortages(node, neighbours));
        found
    }

    /// What keeps the pod off the node even if that is empty and large. A DaemonSet makes no pod for such a node.
    pub fn exclusions(&self, node: &Value) -> Vec<Obstacle> {
        let spec = &self.pod["spec"];
        if spec.text("nodeName").is_some_and(|name| name != node.name()) {
            return vec![Obstacle::OtherNode];
        }
        let mut found = Vec::new();
        if !self.selection.takes(node) {
            found.push(Obstacle::Labels(self.selection.unmet(node)));
        }
        // A pod that names its node passes the scheduler by, and only the kubelet's rules hold for it.
        let is_scheduled = spec.text("nodeName").is_none();
        let bars = |taint: &Value| {
            (taint["effect"] == "NoExecute" || taint["effect"] == "NoSchedule" && is_scheduled)
                && !spec.items("tolerations").iter().any(|toleration| tolerates(toleration, taint))
        };
        if node.is_true("spec.unschedulable") && bars(&json!({"key": UNSCHEDULABLE, "effect": "NoSchedule"})) {
            found.push(Obstacle::Cordoned);
        }
        let taints = node.items("spec.taints").iter().filter(|taint| taint["key"] != UNSCHEDULABLE && bars(taint));
        found.extend(taints.cloned().map(Obstacle::Taint));
        let spreads =
            spec.items("topologySpreadConstraints").iter().filter(|it| it["whenUnsatisfiable"] == "DoNotSchedule");
        let keys =
            spreads.map(|it| it.text_or_empty("topologyKey")).filter(|key| is_scheduled && node.label(key).is_none());
        found.extend(keys.map(|key| Obstacle::Topology(key.to_owned())));
        found
    }

    /// What the node has too little of, or has given to its pods already.
    pub fn shortages(&self, node: &Value, neighbours: &[&Value]) -> Vec<Obstacle> {
        let free = free(node, neighbours);
        let mut found = Vec::new();
        for (resource, wanted) in &self.requests {
            let free = free.get(resource).copied().unwrap_or_default().max(Quantity::ZERO);
            if *wanted > free {
                found.push(Obstacle::Lacks { resource: resource.clone(), wanted: *wanted, free });
            }
        }
        for other in neighbours {
            let holder = || ObjectKey::of(other);
            found.extend(self.clash(other).map(|port| Obstacle::HostPort { port: port.clone(), holder: holder() }));
            let repels = |one: &Value, other: &Value| {
                let is_in_domain = |term: &&Value| node.label(term.text_or_empty("topologyKey")).is_some();
                anti_affinity(one).iter().filter(is_in_domain).any(|term| term_selects(one, term, other))
            };
            if repels(self.pod, other) || repels(other, self.pod) {
                found.push(Obstacle::AntiAffinity(holder()));
            }
        }
        found
    }

    pub fn clash(&self, other: &Value) -> Option<&HostPort> {
        let held = if self.ports.is_empty() { Vec::new() } else { HostPort::all_of(&other["spec"]) };
        self.ports.iter().find(|port| held.iter().any(|it| it.clashes(port)))
    }

    /// How many such pods fit on the node by its free resources and ports, with the resource that runs out first.
    pub fn room(&self, free: &Amounts) -> (u64, &str) {
        let times = self.requests.iter().map(|(resource, wanted)| {
            (free.get(resource).and_then(|it| it.times_holding(*wanted)).unwrap_or_default(), resource.as_str())
        });
        times.chain((!self.ports.is_empty()).then_some((1, "hostPort"))).min().unwrap_or_default()
    }

    /// At most how many such pods its own anti-affinity lets onto these nodes, with the label that limits them.
    pub fn domains(&self, nodes: &[&Value]) -> Option<(u64, &'a str)> {
        let own = anti_affinity(self.pod).iter().filter(|term| term_selects(self.pod, term, self.pod));
        let count = |key: &'a str| {
            let values: Option<BTreeSet<_>> = nodes.iter().map(|node| node.label(key)).collect();
            Some((values?.len() as u64, key))
        };
        own.filter_map(|term| count(term.text_or_empty("topologyKey"))).min()
    }
}

/// What is left of the node's allocatable resources.
pub fn free(node: &Value, neighbours: &[&Value]) -> Amounts {
    let mut left = resources::amounts(node.at("status.allocatable"));
    for pod in neighbours {
        for (resource, amount) in
            resources::requests(&pod["spec"]).into_iter().chain([("pods".to_owned(), Quantity::whole(1))])
        {
            left.entry(resource).and_modify(|free| *free = *free - amount);
        }
    }
    left
}
