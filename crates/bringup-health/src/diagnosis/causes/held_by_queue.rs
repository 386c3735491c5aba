use bringup_model::{GroupKind, Json, ObjectKey};
use serde_json::Value;

use super::{Inspector, Subjects};
use crate::diagnosis::walk::{Walk, owns};
use crate::diagnosis::{Cause, Outlook};
use crate::readiness::queue;

bringup_model::rule! {
    /// A queue doesn't admit a workload.
    ///
    /// ## Why it matters
    /// The workload has no pods, or only pods with a scheduling gate. An install waits until the timeout, since other
    /// jobs may finish or the quota may be raised.
    ///
    /// ## What to do
    /// If the workload requests more than the queue's whole quota, lower its requests or raise the quota.
    HELD_BY_QUEUE = "held-by-queue"
}

pub(super) static INSPECTOR: Inspector =
    Inspector { subjects: Subjects::Unready(&["Job.batch", "Pod", "custom"]), inspect };

fn inspect<'a>(walk: &mut Walk<'a>, object: &'a Value) {
    let knowledge = walk.scene.knowledge;
    let is_held = queue::is_suspended(object, knowledge) || !object.items("spec.schedulingGates").is_empty();
    let places = queue::places(object, knowledge).into_iter().filter(|_| is_held);
    let mut entries: Vec<_> = places.flat_map(|it| walk.list(&it.kind, object.namespace())).collect();
    entries.retain(|entry| owns(object, entry));
    let Some(entry) = entries.first().copied() else { return };
    let rule = knowledge.kind(&GroupKind::of(entry)).and_then(|facts| facts.ready.as_ref());
    let never_fits = rule.and_then(|rule| rule.troubled.as_ref()).is_some_and(|it| it.holds(entry));
    let (subject, reason) = (ObjectKey::of(walk.workload()), queue::reason(entry));
    if !reason.is_empty() {
        let outlook = if never_fits { Outlook::MayHeal } else { Outlook::Progress };
        let cause = Cause::new(&HELD_BY_QUEUE, &subject, outlook, format!("{subject} is held by its queue: {reason}"))
            .help("wait for capacity, request fewer resources, or raise the queue's quota");
        walk.through(entry, |walk| walk.report(cause));
    }
}
