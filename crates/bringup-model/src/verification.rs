//! A stack file's `verify` key.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::Spanned;

#[derive(Clone, Debug, Default)]
pub struct Verification {
    pub image: Option<String>,
    pub namespace: Option<String>,
    /// What a pod asks for between nodes, beside or in place of the RDMA resources that are found. 0 leaves one out.
    pub resources: BTreeMap<String, u64>,
    pub env: BTreeMap<String, String>,
    /// In GB/s.
    pub min_bandwidth: Option<f64>,
    /// By how many percent a node may be slower than similar nodes.
    pub tolerance: Option<f64>,
    /// The bytes of each all-reduce.
    pub size: Option<u64>,
    pub topology_label: Option<String>,
    /// A strategic merge patch for the pod template.
    pub pod: Option<Spanned<Value>>,
}
