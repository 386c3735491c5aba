use bringup_model::{Component, Finding, Json};
use serde_json::Value;

use crate::release::revision_of;

bringup_model::rule! {
    /// A Helm release has a pending revision.
    ///
    /// ## Why it matters
    /// If Helm is killed, its revision stays pending and Helm refuses every later upgrade. bringup writes the next
    /// revision, which unblocks the release. But if Helm is still running, the two will undo each other's work.
    ///
    /// ## What to do
    /// Make sure that Helm, helmfile or Flux isn't currently changing the release.
    pub RELEASE_PENDING = "release-pending"
}

pub(crate) fn report(component: &Component, newest: &Value) -> Option<Finding> {
    let status = newest.label("status").filter(|status| status.starts_with("pending-"))?;
    let (name, since) = (newest.label("name")?, newest.text_or_empty("metadata.creationTimestamp"));
    let message = format!("revision {} of the release `{name}` has been `{status}` since {since}", revision_of(newest));
    let finding = RELEASE_PENDING.warning(message).in_component(&component.name).label(component.declared.clone(), "");
    Some(finding.help("make sure that no Helm operation is still running on it; bringup writes the next revision"))
}
