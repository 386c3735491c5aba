//! What the known marks say of a node.

use bringup_model::{Json, Quantity, glob};
use serde_json::Value;

use super::Knowledge;

impl Knowledge {
    /// Whether a label, a resource or a taint of this name has to do with GPUs.
    pub fn is_gpu_mark(&self, name: &str) -> bool {
        self.gpu_marks.iter().chain(&self.gpu_node_labels).any(|mark| glob(mark, name))
    }

    /// A resource that only a pattern matches is a slice of a GPU.
    pub fn is_whole_gpu(&self, resource: &str) -> bool {
        self.gpu_marks.iter().any(|mark| mark == resource)
    }

    /// Whether a pod that asks for this resource or node label is meant for the GPU nodes.
    pub fn is_gpu_request(&self, name: &str) -> bool {
        self.is_gpu_mark(name) || self.gpu_requests.iter().any(|pattern| glob(pattern, name))
    }

    pub fn has_gpu_label(&self, node: &Value) -> bool {
        node.entries("metadata.labels").any(|(key, value)| value != "false" && self.is_gpu_mark(key))
    }

    pub fn is_gpu_node(&self, node: &Value) -> bool {
        let is_gpu =
            |(name, amount): (&String, &Value)| self.is_gpu_mark(name) && Quantity::of(amount) > Some(Quantity::ZERO);
        self.has_gpu_label(node)
            || node.entries("status.allocatable").chain(node.entries("status.capacity")).any(is_gpu)
            || node.items("spec.taints").iter().any(|taint| self.is_gpu_mark(taint.text_or_empty("key")))
    }

    /// What the node's labels say for a key of a stack's `requires`.
    pub fn node_fact<'a>(&self, key: &str, node: &'a Value) -> Option<&'a str> {
        self.node_facts.get(key)?.iter().find_map(|label| node.label(label))
    }

    /// By a label, or else by the node's capacity.
    pub fn gpu_count(&self, node: &Value) -> Option<String> {
        let offered = || {
            let whole = node.entries("status.capacity").filter(|(name, _)| self.is_whole_gpu(name));
            whole
                .filter_map(|(_, amount)| Quantity::of(amount))
                .find(|it| *it > Quantity::ZERO)
                .map(|it| it.to_string())
        };
        self.node_fact("gpuCount", node).map(str::to_owned).or_else(offered)
    }

    /// Whether the taint usually clears by itself.
    pub fn is_passing_taint(&self, taint: &Value) -> bool {
        self.passing_taints.iter().any(|pattern| glob(pattern, taint.text_or_empty("key")))
    }
}
