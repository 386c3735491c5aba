//! What the known marks say of a node.

use bringup_model::{Json, Quantity, glob};
use serde_json::Value;

use super::Knowledge;

impl Knowledge {
    /// Whether a label, a resource or a taint of this name has to do with GPUs.
    pub fn is_gpu_mark(&self, name: &str) -> bool {
        self.gpu_marks.iter().any(|mark| glob(mark, name))
    }

    pub fn has_gpu_label(&self, node: &Value) -> bool {
        node.entries("metadata.labels").any(|(key, value)| value != "false" && self.is_gpu_mark(key))
    }

    pub fn is_gpu_node(&self, node: &Value) -> bool {
        let is_gpu =
            |(name, amount): (&String, &Value)| self.is_gpu_mark(name) && Quantity::of(amount) > Some(Quantity::ZERO);
        self.has_gpu_label(node)
            || node.entries("status.allocatable").any(is_gpu)
            || node.items("spec.taints").iter().any(|taint| self.is_gpu_mark(taint.text_or_empty("key")))
    }

    /// Whether the taint usually clears by itself.
    pub fn is_passing_taint(&self, taint: &Value) -> bool {
        self.passing_taints.iter().any(|pattern| glob(pattern, taint.text_or_empty("key")))
    }
}
