use bringup_model::{FieldPath, Finding, kinds};

use crate::Item;
use crate::check::outlook::Outlook;

bringup_model::rule! {
    /// An upgrade changes a field that can't change once the object exists.
    ///
    /// ## Why it matters
    /// The API server refuses the write halfway through the upgrade. Such fields are a workload's selector, a running
    /// Job's template, a StatefulSet's claim templates, a class's settings, and those that a CRD's rules pin. bringup
    /// recreates only role bindings and finished Jobs unasked, since anything else would lose pods or data.
    ///
    /// ## What to do
    /// Keep the live value, give the object a new name, or delete it before the upgrade.
    pub IMMUTABLE_FIELD = "immutable-field"
}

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
