use bringup_model::{FieldPath, Finding, Json};
use serde_json::Value;

use crate::fields::Manager;
use crate::item::{RELEASE_NAME, RELEASE_NAMESPACE};
use crate::{Item, Plan};

bringup_model::rule! {
    /// The stack would change an object that kubectl, another Helm release or another deployer put there.
    ///
    /// ## Why it matters
    /// The two would undo each other's changes, and either might delete the object. An object that already is as the
    /// stack wants it is used as it is. A namespace may gain labels, and a CRD that no deployer has marked is upgraded.
    ///
    /// ## What to do
    /// Take the object out of the stack, or take it over: with `--adopt` for one run, or by listing it under the
    /// component's `owns`.
    pub OWNED_BY_ANOTHER_TOOL = "owned-by-another-tool"
}

#[derive(Debug)]
pub(crate) struct Owner {
    name: String,
    /// Whether a deployer has marked the object as its own, as against having merely created it.
    pub(crate) is_marked: bool,
}

/// `None` if the object is this stack's.
pub(crate) fn owner(plan: &Plan, item: &Item, live: &Value) -> Option<Owner> {
    let marked = |name: String| Some(Owner { name, is_marked: true });
    let is_foreign_mark = |key: &&String| {
        live.label(key).or(live.annotation(key)).is_some() && item.label(key).or(item.annotation(key)).is_none()
    };
    if let Some(key) = plan.knowledge.owner_marks.keys().find(is_foreign_mark) {
        return marked(plan.knowledge.owner_marks[key].clone());
    }
    if let (Some(name), Some(namespace)) = (live.annotation(RELEASE_NAME), live.annotation(RELEASE_NAMESPACE))
        && item.annotation(RELEASE_NAME).is_none()
    {
        let mut releases = plan.stack.components.iter().filter_map(|component| component.release.as_ref());
        let is_ours = releases.any(|release| release.name == name && release.namespace == namespace);
        return if is_ours { None } else { marked(format!("the Helm release `{namespace}/{name}`")) };
    }
    let mut managers = Manager::all_of(live);
    if managers.clone().any(|manager| manager.name == "bringup" || manager.name == item.manager()) {
        return None;
    }
    let name = managers.next().map_or("someone else".to_owned(), |manager| format!("`{}`", manager.name));
    Some(Owner { name, is_marked: false })
}

const HELP: &str = "take it over with `--adopt` or the component's `owns`, or leave it out of the stack";

pub(crate) fn report(item: &Item, owner: &Owner) -> Finding {
    OWNED_BY_ANOTHER_TOOL
        .error(format!("{} exists already, and belongs to {}", item.key, owner.name))
        .at(item, "", "")
        .help(HELP)
}

pub(crate) fn report_field(item: &Item, owner: &Owner, path: &FieldPath) -> Finding {
    let message = format!("{} belongs to {}, and has another value for `{path}`", item.key, owner.name);
    OWNED_BY_ANOTHER_TOOL.error(message).at(item, path, "").help(HELP)
}
