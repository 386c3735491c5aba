use bringup_model::{FieldPath, Finding, kinds};
use bringup_plan::rules::pattern_for;
use bringup_plan::{Item, may_be_recreated};

use crate::forecast::Forecast;

pub(crate) fn explain(mut finding: Finding, forecast: &Forecast, item: &Item, path: &FieldPath) -> Finding {
    const MOST: usize = 200;
    let live =
        forecast.plan.live(item).map(|live| path.find(live)).filter(|it| !it.is_null() && !item.is(&kinds::SECRET));
    if let Some(live) = live.map(ToString::to_string).filter(|text| text.len() <= MOST) {
        finding = finding.note(format!("the cluster has `{live}`"));
    }
    if may_be_recreated(item) {
        let pattern = pattern_for(&item.key);
        return finding
            .help(format!("keep the live value, or delete and recreate the object with `--recreate {pattern}`"));
    }
    let loss = if item.is(&kinds::CLAIM) || item.is(&kinds::CRD) { ", which loses its data" } else { "" };
    finding.help(format!("keep the live value, or delete {} first{loss}", item.key))
}
