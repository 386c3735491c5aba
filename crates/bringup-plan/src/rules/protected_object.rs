use bringup_model::{Finding, Object};

use super::{owned_by_another_tool, pattern_for};
use crate::gate::{Intent, Keep};

bringup_model::rule! {
    /// The stack would have to delete a protected object.
    ///
    /// ## Why it matters
    /// Recreating an object, rerunning a hook and applying a tombstone (a manifest that marks an object for deletion)
    /// all delete something. By default, bringup doesn't delete Namespaces, volume claims, CRDs, objects marked
    /// `helm.sh/resource-policy: keep`, or objects that another stack also has. A tombstone is skipped with a warning.
    /// The other cases are errors.
    ///
    /// ## What to do
    /// To allow the deletion, pass `--recreate` with the exact name of an object marked `keep`, `--adopt` for an object
    /// with another owner, or `--purge` for the tombstone of a Namespace, a claim or a CRD.
    pub PROTECTED_OBJECT = "protected-object"
}

pub(crate) fn report(object: &Object, intent: Intent, reason: &Keep) -> Finding {
    let key = &object.key;
    let finding = match (intent, reason) {
        (Intent::Tombstone, _) => PROTECTED_OBJECT
            .warning(format!("{key} is marked for deletion by a tombstone, but is kept: it is {reason}")),
        (Intent::ReplaceHook, Keep::OtherOwner(owner)) => return owned_by_another_tool::report_hook(object, owner),
        _ => PROTECTED_OBJECT.error(format!("{key} would have to be deleted and created again, but it is {reason}")),
    };
    let finding = finding.at(object, "", "");
    match reason {
        Keep::Policy if intent == Intent::Tombstone => finding.help("to allow the deletion, remove the annotation"),
        Keep::Policy => finding.help(format!("to allow the deletion, pass `--recreate {}`", pattern_for(key))),
        Keep::OtherOwner(_) | Keep::OtherStack(_) => finding.help("to allow the deletion, pass `--adopt`"),
        _ => finding,
    }
}
