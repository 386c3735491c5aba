use bringup_model::{Json, quoted_list};
use bringup_plan::release;

use super::Check;
use crate::Purpose;
use crate::findings::Findings;
use crate::forecast::Forecast;

bringup_model::rule! {
    /// The installed revision of a release has an object in an API version that the cluster no longer serves.
    ///
    /// ## Why it matters
    /// `helm upgrade` reads the old manifest too, and stops with "no matches for kind", however right the new one is.
    /// bringup doesn't need that version, so only `check --for helm` reports this.
    ///
    /// ## What to do
    /// Rewrite the stored manifest with Helm's `mapkubeapis` plugin, or apply the chart once with bringup.
    pub RELEASE_HAS_REMOVED_API = "release-has-removed-api"
}

pub(super) static CHECK: Check = Check::new(check).only_for(Purpose::is_for_helm);

fn check(forecast: &Forecast, findings: &mut Findings) {
    let plan = forecast.plan;
    for (_, component) in plan.components() {
        let Some(own) = &component.release else { continue };
        let record = release::deployed(&plan.facts, own.records_namespace(), &own.name).and_then(release::decode);
        let stored = record.and_then(|record| release::objects(&record)).unwrap_or_default();
        let unserved =
            stored.iter().filter(|it| it.hook().is_none() && plan.apis.find(&it.key.kind, it.version()).is_none());
        let unserved: Vec<_> = unserved
            .filter(|it| plan.facts.unavailable_apis.iter().all(|api| api != it.api_version()))
            .map(|it| format!("{} {} {}", it.api_version(), it.key.kind.kind, it.name()))
            .collect();
        if !unserved.is_empty() {
            let message = format!(
                "Helm can't upgrade the release `{}`, whose stored manifest has {}",
                own.name,
                quoted_list(unserved)
            );
            let finding = RELEASE_HAS_REMOVED_API.error(message).in_component(&component.name);
            findings.add(
                finding
                    .label(component.declared.clone(), "")
                    .help("run `helm mapkubeapis` on it, or apply it once with bringup"),
            );
        }
    }
}
