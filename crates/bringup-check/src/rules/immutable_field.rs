use bringup_model::{FieldPath, Finding, kinds};
use bringup_plan::Item;

use crate::outlook::Outlook;

pub(crate) fn explain(mut finding: Finding, outlook: &Outlook, item: &Item, path: &FieldPath) -> Finding {
    const MOST: usize = 200;
    if !finding.message.contains("immutable") {
        finding = finding.note("the field is immutable once the object exists");
    }
    let live =
        outlook.plan.live(item).map(|live| path.find(live)).filter(|it| !it.is_null() && !item.is(&kinds::SECRET));
    if let Some(live) = live.map(ToString::to_string).filter(|text| text.len() <= MOST) {
        finding = finding.note(format!("the cluster has `{live}`"));
    }
    let loss = if item.is(&kinds::CLAIM) || item.is(&kinds::CRD) { ", which loses its data" } else { "" };
    finding.help(format!("keep the live value, or delete {} first{loss}", item.key))
}
