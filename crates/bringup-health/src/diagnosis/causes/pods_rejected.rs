use std::time::Duration;

use bringup_model::{Json, ObjectKey, count, kinds};
use jiff::Timestamp;
use serde_json::Value;

use crate::diagnosis::cause::Spot;
use crate::diagnosis::walk::{Walk, last_seen, time, warnings_query, words};
use crate::diagnosis::{Cause, Need, Outlook};

bringup_model::rule! {
    /// The kubelet rejects or evicts a workload's pods.
    ///
    /// ## Why it matters
    /// Each rejected pod is replaced by another that fails the same way, so the workload always looks as if it were
    /// just starting.
    ///
    /// ## What to do
    /// Fix what the kubelet's message says. An unsafe sysctl must be in the kubelet's `allowedUnsafeSysctls`.
    PODS_REJECTED = "pods-rejected"
}

/// The reasons of the kubelet's admission that don't pass by themselves, each with the field to blame.
const LASTING: [(&str, &[&str]); 4] = [
    ("SysctlForbidden", &["securityContext"]),
    ("AppArmor", &["securityContext", "containers"]),
    ("PodOSNotSupported", &["os", "nodeSelector"]),
    ("SMTAlignmentError", &["containers"]),
];
/// A pod that failed longer ago is only left over.
const RECENT: Duration = Duration::from_mins(10);
const IN_A_ROW: usize = 3;

struct Loss<'a> {
    reason: &'a str,
    words: &'a str,
    at: Timestamp,
}

impl<'a> Loss<'a> {
    fn of_pod(pod: &'a Value) -> Option<Self> {
        let (reason, words) = (pod.text("status.reason")?, pod.text_or_empty("status.message"));
        let changes = pod.items("status.conditions").iter().filter_map(|it| time(it, "lastTransitionTime"));
        let at = changes.max().or(time(pod, "metadata.creationTimestamp"))?;
        let is_loss =
            pod.at("status.phase") == "Failed" && (reason == "Evicted" || words.starts_with("Pod was rejected"));
        is_loss.then_some(Self { reason, words, at })
    }

    /// A StatefulSet deletes a failed pod at once, so only events tell of it.
    fn of_event(event: &'a Value, set: &Value) -> Option<Self> {
        let (stem, reason) = (event.text("involvedObject.name")?.rsplit_once('-')?.0, event.text("reason")?);
        let is_loss = reason == "Evicted" || LASTING.iter().any(|(lasting, _)| *lasting == reason);
        (is_loss && event.at("involvedObject.kind") == "Pod" && stem == set.name()).then_some(Self {
            reason,
            words: words(event),
            at: last_seen(event)?,
        })
    }

    fn is_over_own_limit(&self) -> bool {
        self.reason == "Evicted" && self.words.contains("limit") && !self.words.contains("node was low")
    }
}

/// `pods` are those of the current revision.
pub(super) fn of_workload<'a>(walk: &mut Walk<'a>, workload: &'a Value, pods: &[&'a Value]) {
    let mut losses: Vec<_> = pods.iter().filter_map(|pod| Loss::of_pod(pod)).collect();
    if workload["kind"] == "StatefulSet" && walk.want(warnings_query(workload.namespace())) {
        let events = walk.scene.store.list(&kinds::EVENT, workload.namespace());
        losses.extend(events.filter_map(|event| Loss::of_event(event, workload)));
    }
    losses.retain(|loss| walk.scene.now.duration_since(loss.at).unsigned_abs() < RECENT);
    let Some(last) = losses.iter().max_by_key(|loss| loss.at) else { return };
    let has_recovered = |pod: &&Value| pod.holds("Ready") && time(pod, "metadata.creationTimestamp") > Some(last.at);
    let alike = losses.iter().filter(|loss| loss.reason == last.reason).count();
    let lasting = LASTING.iter().find(|(reason, _)| *reason == last.reason);
    let is_pods_fault = lasting.is_some() || last.is_over_own_limit();
    if pods.iter().any(has_recovered) && !is_pods_fault {
        return;
    }
    let (subject, verb) = (ObjectKey::of(walk.workload()), if last.reason == "Evicted" { "evicts" } else { "rejects" });
    let outlook = if is_pods_fault || alike >= IN_A_ROW { Outlook::Final } else { Outlook::MayHeal };
    let cause = Cause::new(&PODS_REJECTED, &subject, outlook, format!("the kubelet {verb} the pods of {subject}"))
        .says("the kubelet", &format!("{}: {}", last.reason, last.words))
        .note(format!("{} failed in this way", count(alike, "pod")))
        .at(Spot::Pod(lasting.map_or(&["volumes", "containers"], |(_, fields)| fields)))
        .help(match (last.reason, is_pods_fault) {
            ("Evicted", true) => "raise that limit, or have the pod write less",
            ("Evicted", false) => "give the pod requests that cover what it uses, or free up resources on the node",
            _ => "change the pod as the kubelet's message says, or change the kubelet's settings",
        });
    // With no kind, this says only when the workload itself was written.
    let mut supply = walk.supply(Need::Kinds(&[], None));
    if !is_pods_fault {
        supply = supply.and(walk.supply(Need::Nodes));
    }
    walk.report(cause.unless(supply, Some(last.at)));
}
