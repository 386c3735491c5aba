use bringup_model::{Role, kinds};
use bringup_plan::fields::covers;
use bringup_plan::{Change, Item};

use super::Check;
use crate::outlook::Outlook;
use crate::report::Report;
use crate::{Deployer, Purpose};
use bringup_plan::reduce::without_descriptions;

bringup_model::rule! {
    /// A CRD in a chart's `crds/` differs from the cluster's, and `helm upgrade` would leave it as it is.
    ///
    /// ## Why it matters
    /// The operator then runs against the old schema, which refuses or drops its new fields. bringup upgrades such CRDs,
    /// so only `check --for helm` reports this. A chart with a hook that may upgrade them is left alone.
    ///
    /// ## What to do
    /// Apply the chart's CRDs with `kubectl apply --server-side` before the upgrade.
    pub CRD_NOT_UPGRADED = "crd-not-upgraded"
}

pub(super) static CHECK: Check = Check::new(check).only_for(|purpose| purpose == Purpose::For(Deployer::Helm));

pub(super) fn is_skipped_by_helm(outlook: &Outlook, crd: &Item) -> bool {
    crd.role == Role::ChartCrd && outlook.crd_upgrader(crd).is_none()
}

fn check(outlook: &Outlook, report: &mut Report) {
    for (id, crd) in outlook.plan.items.of_kind(&kinds::CRD).filter(|(_, it)| it.change == Change::Update) {
        let differs = outlook.plan.live(crd).is_some_and(|live| match &crd.preview {
            Some(preview) => without_descriptions(preview)["spec"] != without_descriptions(live)["spec"],
            None => !covers(&live["spec"], &without_descriptions(&crd.body)["spec"]),
        });
        if differs && is_skipped_by_helm(outlook, crd) {
            let finding = CRD_NOT_UPGRADED
                .warning(format!("Helm won't upgrade {}, which is in the chart's `crds/` and has changed", crd.key));
            report.share(
                crd.owner().to_string(),
                id,
                "",
                finding.help("apply the chart's CRDs with `kubectl apply --server-side` first"),
            );
        }
    }
}
