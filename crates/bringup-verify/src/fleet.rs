//! The nodes to verify, as the cluster describes them.

use std::collections::BTreeMap;

use bringup_knowledge::{Knowledge, Share};
use bringup_model::{Fault, GroupKind, Json, Quantity, glob, kinds};
use bringup_plan::read_failed::READ_FAILED;
use bringup_plan::resources::limits;
use bringup_plan::workload::is_finished;
use bringup_plan::{Facts, Query};
use serde_json::Value;

use crate::request::{Request, Site};

static RESOURCE_SLICE: GroupKind = GroupKind::known("resource.k8s.io", "ResourceSlice");

pub(crate) struct Node<'a> {
    pub(crate) name: &'a str,
    pub(crate) object: &'a Value,
    pub(crate) pods: Vec<&'a Value>,
    /// The same for nodes that should measure the same.
    pub(crate) like: Vec<&'a str>,
    /// Those of its allocatable resources that are GPUs or slices of them.
    pub(crate) gpus: BTreeMap<&'a str, u64>,
    pub(crate) rdma: BTreeMap<&'a str, u64>,
    /// The GPUs that it offers through dynamic resource allocation.
    pub(crate) claimable_gpus: usize,
}

pub(crate) fn amount(quantity: &Value) -> u64 {
    Quantity::of(quantity).and_then(|it| it.times_holding(Quantity::whole(1))).unwrap_or_default()
}

/// Without the pods a busy node would pass for an idle one, so all of it has to be readable.
pub(crate) async fn read(site: &impl Site, request: &Request, facts: &mut Facts) -> Result<(), Fault> {
    let nodes = Query { label_selector: request.selector.clone(), ..Query::all(&kinds::NODE, None) };
    let mut queries = vec![nodes, Query::all(&kinds::DAEMON_SET, None), Query::all(&RESOURCE_SLICE, None)];
    if !request.is_quick {
        queries.extend([&kinds::PRIORITY_CLASS, &kinds::RUNTIME_CLASS].map(|kind| Query::all(kind, None)));
    }
    site.read(queries, facts).await?;
    let on = |node: &Node| Query::all(&kinds::POD, None).with_fields(format!("spec.nodeName={}", node.name));
    let queries = nodes_of(facts, request).iter().map(on).collect();
    site.read(queries, facts).await?;
    match facts.unread.iter().find(|(query, _)| query.kind != RESOURCE_SLICE) {
        Some((query, error)) => Err(READ_FAILED
            .error(format!("objects of the kind {} can't be read", query.kind))
            .note(&error.message)
            .into()),
        None => Ok(()),
    }
}

pub(crate) fn nodes_of<'a>(facts: &'a Facts, request: &Request) -> Vec<Node<'a>> {
    let knowledge = &request.knowledge;
    let mut pods: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
    for pod in facts.store.list(&kinds::POD, None).filter(|pod| !is_finished(pod)) {
        pods.entry(pod.text_or_empty("spec.nodeName")).or_default().push(pod);
    }
    let mut claimable: BTreeMap<&str, usize> = BTreeMap::new();
    for slice in facts.store.list(&RESOURCE_SLICE, None) {
        if knowledge.verify.claim_drivers.iter().any(|driver| slice.at("spec.driver") == driver) {
            *claimable.entry(slice.text_or_empty("spec.nodeName")).or_default() += slice.items("spec.devices").len();
        }
    }
    let all = facts.nodes().map(|object| {
        let offered = |is_meant: &dyn Fn(&str) -> bool| {
            let all = object.entries("status.allocatable").map(|(name, it)| (name.as_str(), amount(it)));
            all.filter(|(name, amount)| *amount > 0 && is_meant(name)).collect()
        };
        let labels = knowledge.verify.like_labels.iter().map(|key| object.label(key));
        Node {
            name: object.name(),
            object,
            pods: pods.remove(object.name()).unwrap_or_default(),
            like: labels.chain([knowledge.node_fact("gpuModel", object)]).map(Option::unwrap_or_default).collect(),
            gpus: offered(&|name| knowledge.is_gpu_mark(name)),
            rdma: offered(&|name| share_of(knowledge, name).is_some()),
            claimable_gpus: claimable.get(object.name()).copied().unwrap_or_default(),
        }
    });
    all.filter(|node| request.is_on_cpus || node.claimable_gpus > 0 || knowledge.is_gpu_node(node.object)).collect()
}

pub(crate) fn share_of(knowledge: &Knowledge, resource: &str) -> Option<Share> {
    knowledge.verify.rdma_resources.iter().find(|(pattern, _)| glob(pattern, resource)).map(|(_, share)| *share)
}

pub(crate) fn by_like<'n, 'a>(nodes: impl IntoIterator<Item = &'n Node<'a>>) -> Vec<Vec<&'n Node<'a>>> {
    let mut groups: BTreeMap<&[&str], Vec<&Node>> = BTreeMap::new();
    nodes.into_iter().for_each(|node| groups.entry(&node.like).or_default().push(node));
    groups.into_values().collect()
}

impl<'a> Node<'a> {
    /// The resource that stands for its whole GPUs, and how many it offers.
    pub(crate) fn whole_gpus(&self, knowledge: &Knowledge) -> Option<(&'a str, u64)> {
        self.gpus.iter().map(|(name, count)| (*name, *count)).find(|(name, _)| knowledge.is_whole_gpu(name))
    }

    /// Why no test may or can run there.
    pub(crate) fn obstacle(&self, request: &Request) -> Option<String> {
        let uses_gpus = |pod: &&&Value| {
            pod.has("spec.resourceClaims")
                || limits(&pod["spec"])
                    .iter()
                    .any(|(name, it)| *it > Quantity::ZERO && request.knowledge.is_gpu_mark(name))
        };
        let is_shared = |key: &String| self.object.label(key).is_some_and(|replicas| replicas != "1");
        match self.pods.iter().find(uses_gpus) {
            Some(pod) => Some(format!("is busy with the pod {}/{}", pod.namespace().unwrap_or_default(), pod.name())),
            None if request.is_on_cpus => None,
            None if self.gpus.is_empty() => Some("offers its GPUs only to resource claims".to_owned()),
            None => (self.whole_gpus(&request.knowledge).is_none()
                || request.knowledge.verify.replica_labels.iter().any(is_shared))
            .then(|| "offers only shared GPUs".to_owned()),
        }
    }
}
