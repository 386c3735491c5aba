use bringup_knowledge::Knowledge;
use bringup_model::{Finding, GroupKind, Json, glob, kinds};
use bringup_plan::Facts;
use serde_json::Value;

use crate::fleet::Node;
use crate::request::Request;

bringup_model::rule! {
    /// A GPU node isn't ready, has an operator's pod that isn't ready, or fails a computation on its GPUs.
    ///
    /// ## Why it matters
    /// `nvidia-smi` and the device plugin can look healthy while CUDA fails, for example without Fabric Manager. So
    /// `verify` runs a matrix multiplication on each GPU, and an all-reduce across the node's GPUs.
    ///
    /// ## What to do
    /// Fix the error that is quoted. For a pod that isn't ready, run `bringup why`.
    pub NODE_NOT_WORKING = "node-not-working"
}

/// Whether the DaemonSet equips nodes for GPU work.
fn is_operand(set: &Value, knowledge: &Knowledge) -> bool {
    let is_policy = |owner: &Value| {
        knowledge.kind(&GroupKind::of(owner)).and_then(|facts| facts.ready.as_ref()?.daemon_sets()).is_some()
    };
    let mut plugins = knowledge.operators.values().filter(|operator| !operator.node_resources.is_empty());
    set.items("metadata.ownerReferences").iter().any(is_policy)
        || knowledge.node_setup.iter().flatten().any(|pattern| glob(pattern, set.name()))
        || plugins.any(|plugin| plugin.runs_in(set.at("spec.template.spec")))
}

pub(crate) fn find(node: &Node, facts: &Facts, request: &Request) -> Vec<Finding> {
    if !node.object.holds("Ready") {
        return vec![NODE_NOT_WORKING.error("isn't ready").help(format!("run `bringup why node/{}`", node.name))];
    }
    let unready = node.pods.iter().filter(|pod| !pod.holds("Ready") && !request.is_on_cpus);
    let sets = unready.filter_map(|pod| {
        let owner = pod.items("metadata.ownerReferences").iter().find(|owner| owner["kind"] == "DaemonSet")?;
        facts.store.get(&kinds::DAEMON_SET.named(pod.namespace(), owner.text_or_empty("name")))
    });
    let finding = |set: &Value| {
        let (namespace, name) = (set.namespace().unwrap_or_default(), set.name());
        NODE_NOT_WORKING
            .error(format!("has a pod of DaemonSet {namespace}/{name} that isn't ready"))
            .help(format!("run `bringup why daemonset/{name} -n {namespace}`"))
    };
    sets.filter(|set| is_operand(set, &request.knowledge)).map(finding).collect()
}
