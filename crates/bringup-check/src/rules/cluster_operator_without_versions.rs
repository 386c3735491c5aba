use bringup_model::{Finding, Json};

use bringup_plan::Item;
use bringup_plan::payload::CLUSTER_OPERATOR;

bringup_model::rule! {
    /// A payload's ClusterOperator manifest lists no `status.versions`.
    ///
    /// ## Why it matters
    /// The manifest tells the cluster-version operator which versions to wait for. Without any it fails, on an install
    /// as on an update.
    ///
    /// ## What to do
    /// List at least the version named `operator`.
    pub CLUSTER_OPERATOR_WITHOUT_VERSIONS = "cluster-operator-without-versions"
}

pub(crate) fn find(item: &Item) -> Option<Finding> {
    (item.is(&CLUSTER_OPERATOR) && item.items("status.versions").is_empty()).then(|| {
        CLUSTER_OPERATOR_WITHOUT_VERSIONS
            .error(format!("{} doesn't say which versions to wait for", item.key))
            .at(item, "status", "")
            .help("add `status.versions`, with an entry named `operator`")
    })
}
