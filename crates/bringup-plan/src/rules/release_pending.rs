use bringup_model::{Component, Finding, Json};
use serde_json::Value;

use crate::release::revision_of;

bringup_model::rule! {
    /// Helm has begun a revision of a release, and hasn't ended it.
    ///
    /// ## Why it matters
    /// A Helm that was killed leaves its revision pending for good, and refuses every later upgrade. bringup writes the
    /// next revision, which frees the release. If that Helm is still running, though, the two will undo each other's work.
    ///
    /// ## What to do
    /// Make sure that no Helm, helmfile or Flux is at work on the release.
    pub RELEASE_PENDING = "release-pending"
}

pub(crate) fn report(component: &Component, newest: &Value) -> Option<Finding> {
    let status = newest.label("status").filter(|status| status.starts_with("pending-"))?;
    let (name, since) = (newest.label("name")?, newest.text_or_empty("metadata.creationTimestamp"));
    let message = format!("revision {} of the release `{name}` has been `{status}` since {since}", revision_of(newest));
    let finding = RELEASE_PENDING.warning(message).in_component(&component.name).label(component.declared.clone(), "");
    Some(finding.help("make sure that no Helm is at work on it; bringup writes the next revision"))
}
