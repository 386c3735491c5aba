use bringup_model::{Json, ObjectKey, quoted_list};
use serde_json::Value;

use super::{Inspector, Subjects, claim_unbound};
use crate::diagnosis::walk::Walk;
use crate::diagnosis::{Cause, Outlook};

bringup_model::rule! {
    /// The scheduler finds no node for a pod.
    ///
    /// ## Why it matters
    /// It is final if no node could take the pod even with all other workloads gone, and neither the install nor an
    /// autoscaler will bring one that can. A cluster that is only full, or whose nodes are still starting, is waited for.
    ///
    /// ## What to do
    /// Add the toleration, correct the selector, ask for less, or add nodes. GPU nodes are usually tainted.
    POD_UNSCHEDULABLE = "pod-unschedulable"
}

pub(super) static INSPECTOR: Inspector =
    Inspector { rules: &[&POD_UNSCHEDULABLE], subjects: Subjects::Unready(&["Pod"]), inspect };

fn inspect<'a>(walk: &mut Walk<'a>, pod: &'a Value) {
    if pod.has("spec.nodeName") {
        return;
    }
    let subject = ObjectKey::of(walk.workload());
    let gates: Vec<_> = pod.items("spec.schedulingGates").iter().filter_map(|gate| gate.text("name")).collect();
    if !gates.is_empty() {
        let message = format!("{subject} is held back by the scheduling gate {}", quoted_list(gates));
        return walk.report(
            Cause::new(&POD_UNSCHEDULABLE, Outlook::Progress, message)
                .help("look at the queue or controller that sets it"),
        );
    }
    let refusal = pod.condition("PodScheduled").filter(|it| it["status"] == "False");
    let said = refusal.map_or("", |it| it.text_or_empty("message"));
    // The scheduler says nothing while it waits for a volume that it has asked for.
    claim_unbound::follow_claims(walk, pod, said);
    if refusal.is_none() || walk.found().is_some() {
        return;
    }
    // The rest is about preemption, which repeats the count of nodes.
    let said = said.split(" preemption: ").next().unwrap_or(said);
    let cause = Cause::new(&POD_UNSCHEDULABLE, Outlook::MayHeal, format!("no node takes the pods of {subject}"));
    walk.report(cause.says("the scheduler", said));
}
