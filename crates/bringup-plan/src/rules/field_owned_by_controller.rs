use bringup_model::{Finding, Severity, quoted_list};
use serde_json::Value;

use crate::fields::Owned;
use crate::remedies::switched_off;
use crate::{Item, PlanData};

bringup_model::rule! {
    /// A controller manages a field that the stack sets to a different value.
    ///
    /// ## Why it matters
    /// Server-side apply refuses the write. Forcing it could erase a certificate that a controller filled in, or reset
    /// the replicas that an autoscaler chose. Manual changes, such as with kubectl, count as drift instead and are
    /// reverted.
    ///
    /// ## Remedy
    /// bringup leaves the field to the controller. Since your value doesn't take effect, this is a warning, except for
    /// empty values, CA bundles and replica counts.
    ///
    /// ## What to do
    /// Remove the field from the source. To take it back instead, list the object under the component's `owns`.
    pub FIELD_OWNED_BY_CONTROLLER = "field-owned-by-controller", is_remedy: true
}

/// A placeholder, as `false` and `0` are not.
fn is_empty(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.values().all(is_empty),
        Value::Array(items) => items.is_empty(),
        _ => value.is_null() || value == "",
    }
}

fn is_expected(field: &Owned) -> bool {
    let path = field.path.to_string();
    is_empty(field.wanted) || path.ends_with("caBundle") || path == "spec.replicas"
}

/// One finding for all the fields that are meant for a controller, and one for each other.
pub(crate) fn report(plan: &PlanData, item: &Item, fields: &[Owned], manager: &str) -> Vec<Finding> {
    let (expected, others): (Vec<_>, Vec<_>) = fields.iter().partition(|field| is_expected(field));
    let of = |fields: &[&Owned], severity| {
        let paths = quoted_list(fields.iter().map(|field| &field.path));
        let finding = FIELD_OWNED_BY_CONTROLLER
            .finding(severity, format!("`{manager}` owns {paths} of {}", item.key))
            .mended_at(item, &fields.first()?.path, "left as it is in the cluster");
        Some(match plan.uses_remedy(&FIELD_OWNED_BY_CONTROLLER) {
            true if severity == Severity::Remedy => finding,
            true => finding.help("to set the field anyway, list the object under the component's `owns`"),
            false => switched_off(finding, Severity::Error),
        })
    };
    let warnings = others.into_iter().filter_map(|field| of(&[field], Severity::Warning));
    warnings.chain(of(&expected, Severity::Remedy)).collect()
}
