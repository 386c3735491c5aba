use bringup_model::{Finding, Object};

use super::{owned_by_another_tool, pattern_for};
use crate::gate::{Intent, Keep};

bringup_model::rule! {
    /// The stack would have to delete an object that is protected from that.
    ///
    /// ## Why it matters
    /// An object that is recreated, a Job or a Pod that runs as a hook, and a tombstone each begin with a deletion. It
    /// isn't made if the object is marked `helm.sh/resource-policy: keep`, if another stack ships it too, or if it is a
    /// Namespace, a claim or a CRD. A tombstone is then skipped with a warning. Anything else can't be installed,
    /// and a delete hook with the name of another's object can't run.
    ///
    /// ## What to do
    /// If the object may go, say so: `--recreate` with its very name for one that is marked `keep`, `--adopt` for
    /// another's, and `--purge` for the tombstone of a Namespace, a claim or a CRD.
    pub PROTECTED_OBJECT = "protected-object"
}

pub(crate) fn report(object: &Object, intent: Intent, reason: &Keep) -> Finding {
    let key = &object.key;
    let finding = match (intent, reason) {
        (Intent::Tombstone, _) => {
            PROTECTED_OBJECT.warning(format!("{key} stays despite its tombstone: it is {reason}"))
        }
        (Intent::ReplaceHook, Keep::OtherOwner(owner)) => return owned_by_another_tool::report_hook(object, owner),
        _ => PROTECTED_OBJECT.error(format!("{key} would have to be deleted and created again, but it is {reason}")),
    };
    let finding = finding.at(object, "", "");
    match reason {
        Keep::Policy if intent == Intent::Tombstone => finding.help("remove the annotation if it may go"),
        Keep::Policy => finding.help(format!("if it may go, pass `--recreate {}`", pattern_for(key))),
        Keep::OtherOwner(_) | Keep::OtherStack(_) => finding.help("if it may go, pass `--adopt`"),
        _ => finding,
    }
}
