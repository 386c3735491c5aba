use bringup_model::{Json, Object, Severity, kinds};

use super::Mend;

bringup_model::rule! {
    /// A ClusterRole has `rules` beside an `aggregationRule`.
    ///
    /// ## Why it matters
    /// A controller owns the rules of such a role. Even `rules: []` passes only once: the second apply conflicts with
    /// the controller, or if forced takes everyone's rights away for a moment.
    ///
    /// ## Remedy
    /// bringup leaves `rules` out.
    pub RULES_OF_AGGREGATED_ROLE = "rules-of-aggregated-role", is_remedy: true
}

pub(super) fn find(object: &Object) -> Option<Mend> {
    (object.is(&kinds::CLUSTER_ROLE) && object.has("aggregationRule") && object.has("rules")).then(|| {
        let finding = RULES_OF_AGGREGATED_ROLE.remedy(format!("a controller fills in the rules of {}", object.key));
        Mend::removing("rules".into(), finding.mended_at(object, "rules", "left out"), Severity::Warning)
    })
}
