use bringup_model::{Component, FieldPath, Finding, Object};

use crate::inventory::ReleaseName;
use crate::ownership::Owner;
use crate::{Item, PlanData};

bringup_model::rule! {
    /// The stack would change an object that belongs to kubectl, another stack, another Helm release or another tool.
    ///
    /// ## Why it matters
    /// The two would undo each other's changes, and either might delete the object. The same goes for a hook or a
    /// release whose name is already taken. bringup does use an existing object that already matches, add labels to a
    /// namespace, and upgrade a CRD that no tool has marked as its own, without taking ownership.
    ///
    /// ## What to do
    /// Remove the object from the stack, or take it over: with `--adopt` for one run, or by listing it under the
    /// component's `owns`.
    pub OWNED_BY_ANOTHER_TOOL = "owned-by-another-tool"
}

const HELP: &str = "take it over with `--adopt` or the component's `owns`, or leave it out of the stack";

pub(crate) fn report(item: &Item, owner: &Owner) -> Finding {
    OWNED_BY_ANOTHER_TOOL
        .error(format!("{} exists already, and belongs to {}", item.key, owner.name))
        .at(item, "", "")
        .help(HELP)
}

/// A new revision would replace what another has installed under that name.
pub(crate) fn report_release(plan: &PlanData, component: &Component) -> Option<Finding> {
    let release = ReleaseName::of(component.release.as_ref()?);
    let is_ours = plan.options.adopt || plan.inventories.own.has_release(&release);
    let stack = plan.inventories.other_with_release(&release).filter(|_| !is_ours).map(|it| format!("the stack {it}"));
    let owner = stack.or_else(|| plan.inventories.foreign_releases.get(&release).cloned())?;
    let finding = OWNED_BY_ANOTHER_TOOL.error(format!("the Helm release `{release}` belongs to {owner}"));
    let finding = finding.in_component(&component.name).label(component.declared.clone(), "");
    Some(finding.help("take it over with `--adopt`, or give the release another name"))
}

pub(crate) fn report_field(item: &Item, owner: &Owner, path: &FieldPath) -> Finding {
    let message = format!("{} belongs to {}, and has another value for `{path}`", item.key, owner.name);
    OWNED_BY_ANOTHER_TOOL.error(message).at(item, path, "").help(HELP)
}

pub(crate) fn report_hook(hook: &Object, owner: &str) -> Finding {
    OWNED_BY_ANOTHER_TOOL
        .error(format!("a hook has the name of {}, which exists already and belongs to {owner}", hook.key))
        .at(hook, "", "")
        .help("give the hook another name, or take the object over with `--adopt` or the component's `owns`")
}
