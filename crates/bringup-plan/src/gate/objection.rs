//! What speaks against deleting an object, by its owner, its kind and its annotations.

use bringup_model::{Json, ObjectKey, kinds};
use serde_json::Value;

use super::{Case, Intent, Keep, Purge, runs_once};
use crate::olm::CSV;
use crate::ownership;

pub fn asks_to_stay(object: &Value) -> bool {
    object.annotation("helm.sh/resource-policy").is_some_and(|policy| policy.trim().eq_ignore_ascii_case("keep"))
}

pub(super) fn to_deleting(case: &Case) -> Option<Keep> {
    let owner = match case.intent {
        Intent::Remove => of_owner_to_removal(case),
        // Whoever made it, the consent to its CRD or Namespace covers it.
        Intent::RemoveDependent => of_other_stack(case, case.key, case.live),
        _ if ownership::is_claimed(case.plan, case.component, case.key) => None,
        Intent::CleanUpHook | Intent::ReplaceHook => of_owner_to_hook(case),
        // The stack names the object itself. Only another deployer's mark outweighs that.
        Intent::Recreate | Intent::Tombstone => of_sharer(case, case.key).or_else(|| {
            let holder = ownership::holder(case.plan, case.key, case.live).filter(|it| it.is_marked)?;
            Some(Keep::OtherOwner(holder.name))
        }),
    };
    owner
        .or_else(|| (asks_to_stay(case.live) && !overrides_policy(case)).then_some(Keep::Policy))
        .or_else(|| of_kind(case, case.key))
}

/// Why an object must not go along with the case's own, as its dependent or as its content.
pub(super) fn to_losing(case: &Case, key: &ObjectKey, live: &Value) -> Option<Keep> {
    let taken_over = || {
        let holder =
            ownership::holder(case.plan, key, live).filter(|it| it.is_marked && case.plan.inventories.records(key));
        holder.map(|it| Keep::OtherOwner(it.name))
    };
    of_other_stack(case, key, live)
        .or_else(|| asks_to_stay(live).then_some(Keep::Policy))
        .or_else(|| of_kind(case, key))
        .or_else(|| case.staying.contains(key).then_some(Keep::Staying))
        .or_else(taken_over)
}

fn of_kind(case: &Case, key: &ObjectKey) -> Option<Keep> {
    let purge = Purge::of(&key.kind)?;
    if case.intent.heeds_purge() {
        (!case.plan.options.purges.contains(&purge)).then_some(Keep::NotPurged(purge))
    } else {
        Some(Keep::ProtectedKind)
    }
}

/// `--recreate` has to give the very name. A chart that marks a hook Job `keep` still means it to run each time.
fn overrides_policy(case: &Case) -> bool {
    let Case { plan, key, intent, .. } = *case;
    let is_named = plan.options.recreate.iter().any(|it| it.matches(key) && it.name.as_ref() == Some(&key.name));
    let is_own_policy = || runs_once(&key.kind) && plan.items.with_key(key).any(|(_, it)| asks_to_stay(&it.body));
    matches!(intent, Intent::Recreate | Intent::ReplaceHook) && is_named
        || intent == Intent::ReplaceHook && is_own_policy()
}

fn of_sharer(case: &Case, key: &ObjectKey) -> Option<Keep> {
    case.plan.inventories.other_with(key).map(|stack| Keep::OtherStack(stack.to_string()))
}

fn of_other_stack(case: &Case, key: &ObjectKey, live: &Value) -> Option<Keep> {
    let elsewhere = || ownership::other_stack(case.plan, key, live, false).filter(|it| it.is_marked);
    of_sharer(case, key).or_else(|| elsewhere().map(|it| Keep::OtherOwner(it.name)))
}

fn of_owner_to_removal(case: &Case) -> Option<Keep> {
    let Case { plan, key, live, .. } = *case;
    let holder = || ownership::holder(plan, key, live).map(|it| it.name).or_else(|| ownership::successor(live));
    // OLM made it, for a Subscription of the stack.
    of_sharer(case, key).or_else(|| (key.kind != CSV).then(holder)?.map(Keep::OtherOwner))
}

fn of_owner_to_hook(case: &Case) -> Option<Keep> {
    let Case { plan, key, live, .. } = *case;
    if key.kind == kinds::NAMESPACE {
        return None;
    }
    if let Some(other) = plan.inventories.others.iter().find(|it| it.inventory.lists(key)) {
        // Installations side by side may each run a hook of one name, and the mark tells whose turn it was last.
        let is_hook_there = !other.inventory.components.values().any(|entry| entry.objects.contains(key));
        return match (is_hook_there, ownership::bears_own_mark(plan, live), plan.inventories.records(key)) {
            (true, true, _) => None,
            (true, false, true) => Some(Keep::OtherStack(other.installation.to_string())),
            _ => Some(Keep::OtherOwner(format!("the stack {}", other.installation))),
        };
    }
    // A claim or a CRD that someone merely created is updated in place, and stays theirs.
    let holder = ownership::holder(plan, key, live).filter(|it| it.is_marked || Purge::of(&key.kind).is_none())?;
    Some(Keep::OtherOwner(holder.name))
}

pub(super) fn spares_claims(case: &Case) -> bool {
    !case.intent.heeds_purge() || !case.plan.options.purges.contains(&Purge::Claims)
}
