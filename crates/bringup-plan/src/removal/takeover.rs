//! Whether an inventory without an environment may be taken for this environment's.

use bringup_model::{Finding, Role};

use crate::PlanData;
use crate::fields::covers;
use crate::rules::ambiguous_installation::{AMBIGUOUS_INSTALLATION, unrecorded};

/// Environments that differ in values alone have the same objects, so only the live content speaks against this one.
pub(super) fn report(plan: &PlanData) -> Option<Finding> {
    let (own, chosen) = (&plan.inventories.own, plan.stack.environment.as_ref()?);
    let has_rival = plan.stack.environments.iter().any(|other| other != chosen);
    if own.environment.is_some() || !has_rival {
        return None;
    }
    let mut recorded =
        plan.items.iter().filter(|(_, item)| item.role == Role::Ordinary && plan.inventories.records(&item.key));
    let (_, differing) = recorded.find(|(_, it)| plan.live(it).is_some_and(|live| !covers(live, &it.content())))?;
    let note = format!("{} differs from what this environment defines", differing.key);
    if plan.options.deletes {
        return Some(unrecorded(plan.inventories.installation.as_ref()?).note(note));
    }
    let finding = AMBIGUOUS_INSTALLATION
        .warning("the stack's inventory records no environment yet, so this run records the current one");
    Some(finding.note(note).help("if another environment installed it, apply that one first"))
}
