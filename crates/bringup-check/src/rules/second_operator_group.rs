use std::collections::BTreeSet;

use bringup_model::{Finding, GroupKind, Json, kinds, quoted_list};

use bringup_plan::olm::Group;
use bringup_plan::olm::{OPERATOR_GROUP, SUBSCRIPTION};
use bringup_plan::{Item, Plan};

bringup_model::rule! {
    /// A namespace would have more than one OperatorGroup.
    ///
    /// ## Why it matters
    /// OLM then installs nothing there, and fails the operators that the namespace has already. `openshift-operators`
    /// comes with a group, and the console adds one to each namespace that it installs into.
    ///
    /// ## What to do
    /// Leave the stack's group out, since bringup adds one wherever it is missing. Or delete the other one.
    pub SECOND_OPERATOR_GROUP = "second-operator-group"
}

pub(crate) fn find(plan: &Plan) -> Vec<Finding> {
    let mut seen = BTreeSet::new();
    let concerned = plan.items.of_kind(&OPERATOR_GROUP).chain(plan.items.of_kind(&SUBSCRIPTION));
    concerned
        .filter(|(_, item)| seen.insert(item.namespace()))
        .filter_map(|(_, item)| in_namespace_of(plan, item))
        .collect()
}

fn in_namespace_of(plan: &Plan, item: &Item) -> Option<Finding> {
    let namespace = item.namespace()?;
    let groups = plan.operator_groups(namespace);
    if groups.len() < 2 {
        // It is OLM's own installation that brings those groups.
        let comes_with_one = plan.knowledge.namespaces_with_operator_group.iter().any(|known| known == namespace)
            && plan.items.of_kind(&kinds::CRD).all(|(_, crd)| GroupKind::defined_by(&crd.body) != OPERATOR_GROUP);
        let is_unread =
            !plan.facts.store.covers(&OPERATOR_GROUP, Some(namespace)) && plan.facts.nodes().next().is_none();
        return (item.is(&OPERATOR_GROUP) && comes_with_one && is_unread).then(|| {
            let message = format!("the namespace `{namespace}` comes with an OperatorGroup, and may have only one");
            SECOND_OPERATOR_GROUP.warning(message).at(item, "", "").help("remove this OperatorGroup from the stack")
        });
    }
    let names = quoted_list(groups.iter().map(|group| group.body().name()));
    let mut finding = SECOND_OPERATOR_GROUP
        .error(format!("the namespace `{namespace}` would have the OperatorGroups {names}, and OLM allows only one"));
    for group in &groups {
        finding = match group {
            Group::Shipped(shipped) => finding.at(shipped, "", ""),
            Group::Live(live) => finding.note(format!("`{}` is in the cluster already", live.name())),
        };
    }
    Some(if item.is(&OPERATOR_GROUP) {
        finding.help("leave one out of the stack, or delete the other from the cluster")
    } else {
        finding.at(item, "", "OLM won't act on this").help("delete all but one of them")
    })
}
