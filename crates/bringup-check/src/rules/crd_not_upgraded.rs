use bringup_model::gitops::Deployment;
use bringup_model::{Role, kinds};
use bringup_plan::fields::covers;
use bringup_plan::{Change, Item};

use super::Check;
use crate::Purpose;
use crate::findings::Findings;
use crate::forecast::Forecast;
use bringup_plan::reduce::without_descriptions;

bringup_model::rule! {
    /// A CRD in a chart's `crds/` differs from the cluster's, and `helm upgrade` would leave it as it is.
    ///
    /// ## Why it matters
    /// The operator then runs against the old schema, which refuses or drops its new fields. bringup upgrades such CRDs,
    /// so only `--for helm` and `--for flux` report this. A chart with a hook that may upgrade them is left alone.
    ///
    /// ## What to do
    /// Apply the chart's CRDs with `kubectl apply --server-side` before the upgrade. In a HelmRelease, set
    /// `upgrade.crds: CreateReplace`.
    pub CRD_NOT_UPGRADED = "crd-not-upgraded"
}

pub(super) static CHECK: Check = Check::new(check).only_for(Purpose::is_for_helm);

pub(super) fn is_skipped_by_helm(forecast: &Forecast, crd: &Item) -> bool {
    crd.role == Role::ChartCrd
        && forecast.crd_upgrader(crd).is_none()
        && !forecast.plan.stack.deployment_of(&crd.component).is_some_and(Deployment::upgrades_crds)
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    for (id, crd) in
        forecast.plan.items.of_kind(&kinds::CRD).filter(|(_, it)| it.change == Change::Update || it.preview.is_some())
    {
        let differs = forecast.plan.live(crd).is_some_and(|live| match &crd.preview {
            Some(preview) => without_descriptions(preview)["spec"] != without_descriptions(live)["spec"],
            None => !covers(&live["spec"], &without_descriptions(&crd.body)["spec"]),
        });
        if differs && is_skipped_by_helm(forecast, crd) {
            let finding = CRD_NOT_UPGRADED
                .warning(format!("Helm won't upgrade {}, which is in the chart's `crds/` and has changed", crd.key));
            findings.add_by_cause(
                crd.owner().to_string(),
                id,
                "",
                finding.help("apply the chart's CRDs with `kubectl apply --server-side` first"),
            );
        }
    }
}
