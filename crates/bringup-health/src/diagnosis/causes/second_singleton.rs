use bringup_model::{GroupKind, Json, ObjectKey};
use serde_json::Value;

use super::{Inspector, Subjects};
use crate::diagnosis::walk::Walk;
use crate::diagnosis::{Cause, Outlook};
use crate::readiness::Verdict;

bringup_model::rule! {
    /// An operator acts on only one object of a kind, and the cluster has an older one.
    ///
    /// ## Why it matters
    /// The GPU operator ignores a second ClusterPolicy and writes no status to it, so it never becomes ready.
    ///
    /// ## What to do
    /// Give your object the older one's name, so that it updates that object, or delete the older one.
    IGNORED_FOR_OLDER_OBJECT = "ignored-for-older-object"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::Unready(&["custom"]), inspect };

fn inspect<'a>(walk: &mut Walk<'a>, object: &'a Value) {
    let kind = GroupKind::of(object);
    // An operator passes over it in silence, or with a status that the kind's rule calls a failure.
    let is_under_way = object.entries("status").next().is_some() && matches!(walk.verdict(), Verdict::Pending(_));
    let is_heeded = object.has("status.conditions") || is_under_way;
    if is_heeded || walk.scene.knowledge.kind(&kind).is_none_or(|facts| !facts.singleton) {
        return;
    }
    let others = walk
        .list(&kind, object.namespace())
        .into_iter()
        .filter(|it| !it.is_terminating() && it.name() != object.name());
    let mut older =
        others.filter(|it| it.text("metadata.creationTimestamp") <= object.text("metadata.creationTimestamp"));
    if let Some(heeded) = older.find(|it| it.has("status.conditions")) {
        let message =
            format!("{} is ignored, since its operator acts on {}", ObjectKey::of(object), ObjectKey::of(heeded));
        walk.report(
            Cause::new(&IGNORED_FOR_OLDER_OBJECT, object, Outlook::Final, message)
                .help("give this object the older one's name, or delete the older one"),
        );
    }
}
