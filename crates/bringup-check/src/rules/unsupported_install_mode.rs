use bringup_model::{Finding, Json, Severity, quoted_list};

use bringup_plan::olm::{ALL_NAMESPACES, Group, OWN_NAMESPACE, group_in_mode};
use bringup_plan::olm::{Description, Package};
use bringup_plan::{Item, Plan};

bringup_model::rule! {
    /// An OperatorGroup's targets call for an install mode that the operator doesn't support.
    ///
    /// ## Why it matters
    /// The CSV fails with `UnsupportedOperatorGroup`. No target means `AllNamespaces`, the group's own namespace
    /// `OwnNamespace`, one other `SingleNamespace`, and several `MultiNamespace`. The GPU operator doesn't support
    /// `AllNamespaces`, so it can't go into `openshift-operators`.
    ///
    /// ## What to do
    /// Change the group's `targetNamespaces`, or give the operator a namespace of its own.
    pub UNSUPPORTED_INSTALL_MODE = "unsupported-install-mode"
}

pub(crate) fn find(plan: &Plan, item: &Item) -> Option<Finding> {
    let (store, namespace) = (&plan.facts.store, item.namespace()?);
    let [group] = plan.operator_groups(namespace)[..] else { return None };
    let installed = plan.live(item).filter(|_| !item.is_written()).and_then(|live| Description::installed(store, live));
    let supported = installed.or_else(|| plan.description(item))?.modes()?;
    let needed = group.modes().into_iter().find(|mode| !supported.contains(mode))?;

    // A catalog describes only the newest CSV of a channel.
    let head = Package::of(store, &item.body).and_then(|package| package.channel(&item.body)?.text("currentCSV"));
    let is_older = installed.is_none() && item.text("spec.startingCSV").is_some_and(|starting| Some(starting) != head);
    let (package, name) = (item.text_or_empty("spec.name"), group.body().name());
    let message = format!("`{package}` doesn't support the install mode `{needed}` of the OperatorGroup `{name}`");
    let finding = UNSUPPORTED_INSTALL_MODE
        .finding(if is_older { Severity::Warning } else { Severity::Error }, message)
        .note(format!("it supports {}", quoted_list(&supported)));
    let Group::Shipped(shipped) = group else {
        return Some(finding.at(item, "metadata.namespace", "").help("give the operator a namespace of its own"));
    };
    let finding = finding.at(shipped, "spec.targetNamespaces", "");
    Some(match [OWN_NAMESPACE, ALL_NAMESPACES].into_iter().find(|mode| supported.contains(mode)) {
        Some(mode) => finding.help("change the group to this").manifest(&group_in_mode(namespace, name, mode)),
        None => finding.help("change the group's `targetNamespaces`"),
    })
}
