use bringup_model::{Finding, Json};

use crate::subscriptions::choose;
use bringup_plan::Item;
use bringup_plan::olm::Package;

bringup_model::rule! {
    /// A Subscription names a channel that its package doesn't have.
    ///
    /// ## Why it matters
    /// OLM can then resolve no Subscription of that namespace. Each version of OpenShift has its own catalogs, and old
    /// channels drop out of them.
    ///
    /// ## What to do
    /// Name one of the channels that are listed, or leave `channel` out for the package's default.
    pub UNKNOWN_CHANNEL = "unknown-channel"
}

pub(crate) fn report(item: &Item, package: Package) -> Finding {
    let channel = item.text_or_empty("spec.channel");
    let finding = UNKNOWN_CHANNEL
        .error(format!("the package `{}` has no channel `{channel}`", package.name()))
        .at(item, "spec.channel", "")
        .note(format!("the default `channel` is `{}`", package.default_channel()));
    choose(finding, channel, "its channels are", package.channels().iter().filter_map(|it| it.text("name")))
}
