use bringup_model::{Finding, Json};
use serde_json::Value;

use super::unwanted_install_plan::approving_command;
use crate::Item;

bringup_model::rule! {
    /// An installed operator has a newer version, whose InstallPlan waits for approval.
    ///
    /// ## Why it matters
    /// That is what manual approval is for, so nothing is wrong. bringup approves a first install, and an upgrade only
    /// if `startingCSV` names it.
    ///
    /// ## What to do
    /// Nothing, until you want the upgrade. Then set `startingCSV` to the CSV that is named, and apply again.
    pub UPGRADE_AWAITS_APPROVAL = "upgrade-awaits-approval"
}

pub fn report(item: &Item, live: &Value, next: &str) -> Finding {
    let installed = live.text_or_empty("status.installedCSV");
    let command = approving_command(live.namespace(), live.text_or_empty("status.installPlanRef.name"));
    UPGRADE_AWAITS_APPROVAL
        .note(format!("`{installed}` stays installed, until `startingCSV: {next}` asks for the upgrade"))
        .at(item, "spec.installPlanApproval", "")
        .help(format!("to upgrade without changing the stack, run: {command}"))
}
