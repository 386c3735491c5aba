use bringup_model::{Finding, Json, quoted_list};
use serde_json::Value;

use crate::subscriptions::choose;
use bringup_plan::olm::{Package, versions};
use bringup_plan::{Item, Plan};

bringup_model::rule! {
    /// A Subscription's `startingCSV` isn't in its channel.
    ///
    /// ## Why it matters
    /// OLM can then resolve no Subscription of that namespace. The value is a CSV's whole name, such as
    /// `gpu-operator-certified.v25.3.4`, and not a version.
    ///
    /// ## What to do
    /// Name one of the CSVs that are listed, or a channel that has this one. Without `startingCSV`, OLM takes the newest.
    pub UNKNOWN_STARTING_CSV = "unknown-starting-csv"
}

pub(crate) fn find(plan: &Plan, item: &Item, package: Package, channel: &Value) -> Option<Finding> {
    let starting = item.text("spec.startingCSV")?;
    let has_it = |channel: &&Value| versions(channel).any(|name| name == starting);
    // OLM reads the field only until it has installed something.
    if has_it(&channel) || plan.live(item).is_some_and(|live| live.has("status.installedCSV")) {
        return None;
    }
    let name = channel.text_or_empty("name");
    if channel.items("entries").is_empty() {
        let head = channel.text_or_empty("currentCSV");
        let message =
            format!("the catalog lists only `{head}`, the newest CSV of `{name}`, so `{starting}` isn't checked");
        return Some(UNKNOWN_STARTING_CSV.note(message).at(item, "spec.startingCSV", ""));
    }
    let mut finding = UNKNOWN_STARTING_CSV
        .error(format!("the channel `{name}` of `{}` has no CSV `{starting}`", package.name()))
        .at(item, "spec.startingCSV", "");
    let others: Vec<&str> = package.channels().iter().filter(has_it).filter_map(|it| it.text("name")).collect();
    if !others.is_empty() {
        finding = finding.note(format!("it is in {}", quoted_list(others)));
    }
    Some(choose(finding, starting, "the channel has", versions(channel)))
}
