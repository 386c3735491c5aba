use bringup_model::{Finding, Json, count, quoted_list};
use bringup_plan::Plan;
use bringup_plan::status::busy_nodes;

bringup_model::rule! {
    /// An object would be deleted while its operator is still working on some nodes, as in a driver upgrade.
    ///
    /// ## Why it matters
    /// Nothing finishes that work afterwards, so a node that the operator has cordoned stays cordoned.
    ///
    /// ## What to do
    /// Wait for the upgrade to end. Or go ahead, and uncordon the nodes by hand.
    pub NODES_LEFT_HALF_DONE = "nodes-left-half-done"
}

pub(crate) fn find(plan: &Plan) -> impl Iterator<Item = Finding> {
    plan.removal.objects.iter().filter_map(|doomed| {
        let rule = plan.knowledge.kind(&doomed.key.kind)?.ready.as_ref()?.daemon_sets()?;
        let busy = busy_nodes(plan.facts.store.get(&doomed.key)?, rule, &plan.facts.store);
        let (node, label) = busy.first()?;
        let message = format!(
            "{} would be deleted while its operator is still working on {}",
            doomed.key,
            count(busy.len(), "node")
        );
        let finding = NODES_LEFT_HALF_DONE.warning(message).note(format!("`{}` has `{label}`", node.name()));
        let cordoned: Vec<_> =
            busy.iter().filter(|(it, _)| it.is_true("spec.unschedulable")).map(|it| it.0.name()).collect();
        let help = match cordoned[..] {
            [] => "wait until the operator is done, or check afterwards whether it has left a node cordoned".to_owned(),
            _ => format!("wait until the operator is done, or uncordon {} afterwards", quoted_list(cordoned)),
        };
        Some(finding.help(help).about(doomed.key.clone()).in_component(&doomed.component))
    })
}
