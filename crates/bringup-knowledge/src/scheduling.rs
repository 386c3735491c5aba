//! Where a kind says on which nodes its pods run.

use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SchedulingFields {
    /// The paths of its pod specs.
    pub pods: Vec<String>,
    pub nodes: Nodes,
    /// The paths of such fields outside a pod spec.
    pub node_selector: Option<String>,
    pub tolerations: Option<String>,
    /// The tolerations that hold while the kind's own list is absent.
    pub implied: Vec<Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Nodes {
    #[default]
    System,
    Gpu,
    /// Both pools' tolerations, and no selector.
    All,
    Unchanged,
}
