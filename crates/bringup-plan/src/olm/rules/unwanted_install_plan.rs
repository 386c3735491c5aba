use bringup_model::{Finding, Json};
use serde_json::Value;

use crate::Item;

bringup_model::rule! {
    /// A Subscription's InstallPlan needs approval, and holds something that the stack didn't ask for.
    ///
    /// ## Why it matters
    /// OLM creates one InstallPlan for a whole namespace, and one `Manual` Subscription makes it manual for all.
    /// Approving it would install a version other than the `startingCSV`, or upgrade another operator that someone is
    /// holding back.
    ///
    /// ## What to do
    /// Approve the plan yourself if you want everything in it. Otherwise correct `startingCSV`, or give each operator
    /// its own namespace.
    pub UNWANTED_INSTALL_PLAN = "unwanted-install-plan"
}

pub(in crate::olm) fn report(item: &Item, plan: &Value, objections: Vec<String>) -> Finding {
    let finding = UNWANTED_INSTALL_PLAN
        .error(format!("bringup won't approve the InstallPlan `{}`, which {} needs", plan.name(), item.key))
        .at(item, "spec.startingCSV", "")
        .help(format!("if you want everything in the plan, run: {}", approving_command(plan.namespace(), plan.name())));
    objections.into_iter().fold(finding, Finding::note)
}

pub(super) fn approving_command(namespace: Option<&str>, plan: &str) -> String {
    let namespace = namespace.unwrap_or_default();
    format!(r#"kubectl patch installplan -n {namespace} {plan} --type merge -p '{{"spec":{{"approved":true}}}}'"#)
}
