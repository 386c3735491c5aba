use std::collections::{BTreeMap, BTreeSet};

use bringup_model::gitops::Controller;
use bringup_model::{Finding, Severity, kinds, quoted_list};

use crate::remedies::switched_off;
use crate::{Action, Because, Gate, Item, PlanData, Strength};

bringup_model::rule! {
    /// A pre-install or pre-upgrade hook needs an object that Helm would create only after the hook.
    ///
    /// ## Why it matters
    /// Under Helm the hook's pod never starts, for lack of its service account, its configuration or its CRD, and the
    /// install times out.
    ///
    /// ## Remedy
    /// bringup applies what the hook needs ahead of it. The rest of the chart still waits for the hook.
    pub HOOK_NEEDS_LATER_OBJECT = "hook-needs-later-object", is_remedy: true
}

pub(crate) fn report(plan: &PlanData) -> Vec<Finding> {
    let graph = &plan.graph;
    let hoisted = graph
        .yielded
        .iter()
        .filter(|edge| edge.because == Because::Hook && matches!(graph[edge.from].action, Action::FinishHooks(_)));
    let hoisted: BTreeSet<_> = hoisted.map(|edge| edge.to).collect();
    if hoisted.is_empty() {
        return Vec::new();
    }
    let is_argo_cd = plan.stack.gitops.as_ref().is_some_and(|it| it.controller == Controller::ArgoCd);
    // Argo CD moves these ahead of whatever needs them.
    let is_hoisted = |item: &Item| is_argo_cd && (item.is(&kinds::NAMESPACE) || item.is(&kinds::CRD));
    let (mut needs, deployer) = (BTreeMap::new(), if is_argo_cd { "Argo CD" } else { "Helm" });
    for step in graph.ids() {
        if let Action::Hook(hook, event) = graph[step].action
            && event.precedes_objects()
        {
            let direct =
                graph.edges_into(step).filter(|edge| edge.strength >= Strength::Firm && edge.gate == Gate::Start);
            // Nothing waits for a hook that is a webhook to answer.
            let direct = direct.filter(|edge| edge.because != Because::Backend);
            let later = direct.filter(|edge| hoisted.contains(&edge.from)).filter_map(|edge| graph[edge.from].item());
            let absent = later.map(|id| &plan.items[id]).filter(|item| plan.live(item).is_none() && !is_hoisted(item));
            absent.for_each(|item| needs.entry(hook).or_insert_with(Vec::new).push(&item.key));
        }
    }
    let finding = |(hook, keys): (_, Vec<_>)| {
        let hook = &plan.items[hook];
        let message =
            format!("the hook {} needs {}, which {deployer} would create only afterwards", hook.key, quoted_list(keys));
        let finding = HOOK_NEEDS_LATER_OBJECT.remedy(message).at(hook, "metadata.annotations[helm.sh/hook]", "");
        if plan.uses_remedy(&HOOK_NEEDS_LATER_OBJECT) {
            finding.help("bringup applies what the hook needs before it runs the hook")
        } else {
            switched_off(finding, Severity::Error)
        }
    };
    needs.into_iter().map(finding).collect()
}
