use crate::{Finding, Severity};

crate::rule! {
    /// Something that Flux or Argo CD would install was not followed, or only without some of its inputs.
    ///
    /// ## Why it matters
    /// Its objects and its place in the order are not checked, and what it may supply to others counts as possible. Plugins,
    /// Jsonnet, other repositories and generators that ask a cluster or a service are never followed. The summary counts
    /// these findings, and `--strict` fails on them.
    ///
    /// ## What to do
    /// Check another repository by itself. For variables and values that are not in Git, check against the cluster, or name
    /// a file that has their ConfigMap with another `-f`. A private chart needs `helm repo add` or `helm registry login`.
    pub ORDER_NOT_CHECKED = "order-not-checked"
}

pub fn is_not_followed(finding: &Finding) -> bool {
    finding.rule.name == ORDER_NOT_CHECKED.name && finding.severity <= Severity::Warning
}
