use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::{CustomKind, Package, Target};

#[derive(Clone, Debug)]
pub struct Options {
    pub target: Target,
    /// How long a pod takes to become ready, or a Job's pod to finish, once nothing blocks it.
    pub pod_start: Duration,
    /// Named `cpu-0`, `cpu-1` and so on.
    pub cpu_nodes: usize,
    /// Named `gpu-0` and so on, each with eight GPUs and the taint `nvidia.com/gpu=present:NoSchedule`.
    pub gpu_nodes: usize,
    pub cpu_extras: NodeExtras,
    pub gpu_extras: NodeExtras,
    /// The GPUs are on offer from the start, with NFD's labels and the `nvidia` RuntimeClass.
    pub gpus_ready: bool,
    /// The nodes have NFD's labels from the start. Otherwise a node gets them when an NFD worker is ready on it.
    pub nfd_labels: bool,
    /// Objects to create first. With Nodes among them they are a whole cluster's snapshot: they replace the default
    /// nodes and storage classes, and the operators of their CRDs count as running.
    pub seed: Vec<Value>,
    /// How the containers of an image behave, by its exact name. All others start and work.
    pub images: BTreeMap<String, Behaviour>,
    /// What the containers of an image have logged, by its exact name.
    pub logs: BTreeMap<String, String>,
    /// What any other container has logged, given its pod.
    pub log_of: fn(&Value) -> String,
    /// The pause after a first crash or failed pull, in place of the kubelet's ten seconds. It doubles up to 30 times this.
    pub backoff: Duration,
    /// OpenShift: the packages that OLM can install.
    pub catalog: Vec<Package>,
    /// OpenShift: how long after a CSV has succeeded its CRDs appear.
    pub crd_delay: Duration,
    /// Each namespaced create hangs for ten seconds and fails until the ClusterResourceQuota CRD is served.
    /// There are no security context constraints yet, since the payload brings them.
    pub bootstrap: bool,
    /// OpenShift: a payload's ClusterOperator manifests, whose operators are taken to come up.
    pub cluster_operators: Vec<Value>,
    /// Kinds that the platform is taken to serve, with no schema.
    pub assumed_kinds: Vec<CustomKind>,
}

/// What the default nodes of one sort have, beyond what their platform gives them.
#[derive(Clone, Debug, Default)]
pub struct NodeExtras {
    pub labels: Map<String, Value>,
    pub resources: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Behaviour {
    /// Runs for this long before it is ready, or before it finishes in a Job.
    Slow(Duration),
    /// The registry has no such tag.
    NotFound,
    /// The registry asks for credentials.
    Unauthorized,
    /// The registry answers 429 to this many pulls.
    RateLimited { pulls: u32 },
    /// Exits with code 1 this many times, or for ever. A pod that may not restart fails.
    Crashes { times: Option<u32> },
    /// Is killed for its memory each time it starts.
    OutOfMemory,
    /// Runs, but never passes its readiness probe, and never finishes.
    NeverReady,
    /// Runs, but is ready only once a webhook is registered for a Service that selects its pod.
    UnreadyUntilWebhook,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            target: Target::Generic,
            pod_start: Duration::from_millis(300),
            cpu_nodes: 1,
            gpu_nodes: 2,
            cpu_extras: NodeExtras::default(),
            gpu_extras: NodeExtras::default(),
            gpus_ready: false,
            nfd_labels: false,
            seed: Vec::new(),
            images: BTreeMap::new(),
            logs: BTreeMap::new(),
            log_of: |_| String::new(),
            backoff: Duration::from_millis(200),
            catalog: Package::built_in(),
            crd_delay: Duration::from_secs(2),
            bootstrap: false,
            cluster_operators: Vec::new(),
            assumed_kinds: Vec::new(),
        }
    }
}

impl Options {
    pub(crate) fn has_snapshot(&self) -> bool {
        self.seed.iter().any(|object| object["kind"] == "Node")
    }

    pub(crate) fn nodes(&self) -> usize {
        let seeded = self.seed.iter().filter(|object| object["kind"] == "Node").count();
        if seeded > 0 { seeded } else { self.cpu_nodes + self.gpu_nodes }
    }
}
