//! Which changes to an object make its operator evict workloads, and where.

use bringup_model::Version;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::Expression;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Disrupts {
    /// Labels or resources, any of which marks a node that is hit. Without any, the GPU nodes are.
    pub nodes: Vec<String>,
    /// The object's field whose labels narrow those nodes down.
    pub node_selector: Option<String>,
    pub changes: Vec<DisruptiveChange>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DisruptiveChange {
    /// Completes "… changes".
    pub what: String,
    /// What happens on the nodes, if that is less than an eviction.
    pub effect: Option<String>,
    pub fields: Vec<String>,
    /// Whether another minor version of the operator counts as such a change.
    #[serde(default)]
    pub operator_upgrade: bool,
    /// The fields have no effect while this holds, both before and after.
    pub(crate) unless: Option<Expression>,
    /// They have none if this is false afterwards.
    pub(crate) when: Option<Expression>,
    #[serde(default, deserialize_with = "version")]
    operator_before: Option<Version>,
    #[serde(default, deserialize_with = "version")]
    operator_from: Option<Version>,
}

fn version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Version>, D::Error> {
    let text = String::deserialize(deserializer)?;
    Version::parse(&text).map(Some).ok_or_else(|| D::Error::custom(format!("`{text}` is not a version")))
}

impl DisruptiveChange {
    /// `operator` is the lowest version that runs before or after the change. An unknown one counts as the oldest.
    pub fn applies(&self, before: &Value, after: &Value, operator: Option<Version>) -> bool {
        self.operator_before.is_none_or(|limit| operator < Some(limit))
            && operator >= self.operator_from
            && self.unless.as_ref().is_none_or(|off| !off.holds(before) || !off.holds(after))
            && self.when.as_ref().is_none_or(|when| when.evaluate(after).unwrap_or(true))
    }
}
