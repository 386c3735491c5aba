use bringup_model::{FieldPath, Json};

use super::Check;
use crate::findings::Findings;
use crate::forecast::Forecast;

bringup_model::rule! {
    /// A workload's selector has a label that changes with each release.
    ///
    /// ## Why it matters
    /// A selector is immutable. The install works, and every upgrade is then refused.
    ///
    /// ## What to do
    /// Keep the label on the pod template, and remove it from `spec.selector` before the first install. Changing the
    /// selector later means recreating the workload.
    pub CHANGING_SELECTOR = "changing-selector"
}

pub(super) static CHECK: Check = Check::new(check);

fn check(forecast: &Forecast, findings: &mut Findings) {
    for workload in forecast.written_workloads().filter(|it| it.live.is_none() && it.item.hook().is_none()) {
        let labels = workload.item.entries("spec.selector.matchLabels");
        let versioned = labels.filter(|(_, value)| value.text_or_empty("").contains(|c: char| c.is_ascii_digit()));
        for (label, _) in versioned.filter(|(label, _)| forecast.plan.knowledge.version_labels.contains(label)) {
            let finding = CHANGING_SELECTOR
                .warning(format!(
                    "the immutable selector of {} has `{label}`, which an upgrade changes",
                    workload.item.key
                ))
                .help("remove the label from the selector before the first install; it can't be removed later");
            let path = FieldPath::from("spec.selector.matchLabels").key(label);
            findings.add_by_cause(workload.item.owner().to_string(), workload.id, path, finding);
        }
    }
}
