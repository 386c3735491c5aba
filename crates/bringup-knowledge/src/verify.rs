//! The part of the knowledge that only `verify` uses.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct VerifyFacts {
    /// The last that fits counts.
    pub images: Vec<TestImage>,
    /// By a pattern of their names.
    pub rdma_resources: BTreeMap<String, Share>,
    /// Beside the GPU model, what nodes must share to be compared.
    pub like_labels: Vec<String>,
    /// The first that all nodes have names their racks or blocks.
    pub topology_labels: Vec<String>,
    /// Labels that say into how many shares each GPU is divided.
    pub replica_labels: Vec<String>,
    /// The DRA drivers whose devices are GPUs.
    pub claim_drivers: Vec<String>,
    /// The first that exists is used.
    pub runtime_classes: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct TestImage {
    pub image: String,
    /// A pattern of the RDMA resources that need this image.
    pub for_resource: Option<String>,
}

/// How much of a resource a pod must ask for to get all of a node's adapters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Share {
    One,
    All,
}
