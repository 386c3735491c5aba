use bringup_model::{Finding, Json, ObjectKey};
use serde_json::Value;

use bringup_plan::olm::SUBSCRIPTION;
use bringup_plan::status::true_condition;
use bringup_plan::{Item, Plan};

bringup_model::rule! {
    /// Another Subscription of the namespace can't be resolved.
    ///
    /// ## Why it matters
    /// OLM resolves all Subscriptions of a namespace together, so one that fails keeps every new one from installing.
    ///
    /// ## What to do
    /// Fix or remove the other Subscription, or give this operator a namespace of its own.
    pub UNRESOLVABLE_NEIGHBOUR = "unresolvable-neighbour"
}

pub(crate) fn find(plan: &Plan, item: &Item) -> Option<Finding> {
    if !item.is_written() {
        return None;
    }
    // The condition is on each Subscription of the namespace, and its message names the one at fault.
    let is_at_fault = |other: &&Value| {
        let Some(failure) = true_condition(other, "ResolutionFailed") else {
            return false;
        };
        failure["reason"] == "ConstraintsNotSatisfiable"
            && failure.text_or_empty("message").contains(&format!("subscription {} ", other.name()))
            && plan.items.iter().all(|(_, own)| own.key != ObjectKey::of(other))
    };
    let other = plan.facts.store.list(&SUBSCRIPTION, item.namespace()).find(is_at_fault)?;
    let finding = UNRESOLVABLE_NEIGHBOUR
        .warning(format!("OLM won't resolve {} as long as it can't resolve {}", item.key, ObjectKey::of(other)))
        .note(other.condition("ResolutionFailed")?.text_or_empty("message"))
        .help("fix or remove that Subscription, or use another namespace");
    Some(finding.at(item, "metadata.namespace", ""))
}
