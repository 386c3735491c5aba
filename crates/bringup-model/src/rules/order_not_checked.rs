use crate::{Finding, Severity};

crate::rule! {
    /// Something that Flux or Argo CD would install wasn't checked, or was checked without some of its inputs.
    ///
    /// ## Why it matters
    /// Problems in its objects or its ordering would be missed. bringup never follows plugins, Jsonnet, other
    /// repositories, or generators that query a cluster or a service. `--strict` fails on these findings.
    ///
    /// ## What to do
    /// Check another repository by itself. For variables and values that are not in Git, check against the cluster, or name
    /// a file that has their ConfigMap with another `-f`. A private chart needs `helm repo add` or `helm registry login`.
    pub ORDER_NOT_CHECKED = "order-not-checked"
}

pub fn is_not_followed(finding: &Finding) -> bool {
    finding.rule.name == ORDER_NOT_CHECKED.name && finding.severity <= Severity::Warning
}
