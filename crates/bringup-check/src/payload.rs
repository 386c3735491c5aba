//! What would fail if the cluster-version operator applied the payload.

use bringup_model::{Finding, Role, count};
use bringup_plan::payload::{Place, places};

use crate::Purpose;
use crate::findings::Findings;
use crate::forecast::Forecast;
use crate::rules::{Check, cluster_operator_without_versions, late_admission_crd, run_level_inversion};

pub(crate) static CHECK: Check = Check::new(check).only_for(|purpose| purpose == Purpose::Payload);

/// Judges each component as a payload: by name as at bootstrap, flattened as at install, and by level as at update.
fn check(forecast: &Forecast, findings: &mut Findings) {
    let plan = forecast.plan;
    for (index, _) in plan.components() {
        let own = plan.items.iter().filter(|(_, item)| item.components.contains(&index));
        let mut places = places(own);
        places.retain(|place| place.item.role != Role::Tombstone);
        findings.extend(late_admission_crd::find(plan, &places));
        findings.extend(run_level_inversion::find(plan, &places));
        findings.extend(places.iter().filter_map(|place| cluster_operator_without_versions::find(place.item)));
    }
}

/// The advice to give a file a new name, and what that costs.
pub(crate) fn propose(finding: Finding, file: &str, name: Option<String>, places: &[Place]) -> Finding {
    let Some(name) = name else { return finding.help(format!("rename what needs `{file}`, so that it sorts later")) };
    let mut overtaken: Vec<&str> =
        places.iter().map(|it| it.file).filter(|it| name.as_str() < *it && *it < file).collect();
    overtaken.sort_unstable();
    overtaken.dedup();
    let cost = format!(
        "after the move, a failure in this file blocks all later ones, including {} that used to come first",
        count(overtaken.len(), "file")
    );
    finding.note(cost).help(format!("rename `{file}` to `{name}`"))
}
