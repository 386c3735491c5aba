//! The hooks of a first install that is tried again.
//!
//! Helm takes the second attempt for an upgrade. No install hook then runs twice, so a key that one made survives, but
//! those that never ran are lost. bringup runs the install hooks again, and leaves out those that could replace a key.

use bringup_model::{DeletePolicy, HookEvent, Json, Role, kinds};
use serde_json::Value;

use crate::inventory::{ReleaseName, Unfinished};
use crate::removal::{asks_to_stay, may_hold_key};
use crate::rules::hook_not_run_again;
use crate::{Item, ItemId, PlanData, release};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Attempt {
    First,
    /// A stack without a name has no inventory, so a run that was killed leaves no trace but its objects.
    Unknown,
    Again,
    /// An earlier one got past the pre-install hooks, and pods may be using what those made.
    AgainWithWorkloads,
}

/// Follows the scheduling of hooks.
pub(crate) fn spare_keys(plan: &mut PlanData) {
    let mut attempts = vec![None; plan.stack.components.len()];
    for id in (0..plan.items.len()).map(ItemId) {
        let item = &plan.items[id];
        // What an upgrade replaces is no lasting key, and may have to match the objects that are rendered with it.
        let is_install = |event: &HookEvent| matches!(event, HookEvent::PreInstall | HookEvent::PostInstall);
        if !item.events.iter().any(is_install) || item.hook().is_none_or(bringup_model::Hook::runs_on_upgrade) {
            continue;
        }
        let attempt = *attempts[item.owner()].get_or_insert_with(|| Attempt::of(plan, item.owner()));
        if let Some(live) = plan.live(item).filter(|live| is_key(plan, item, live, attempt)) {
            let finding = (!has_content(plan, item, live)).then(|| hook_not_run_again::report(item));
            plan.findings.extend(finding);
            plan.items[id].events.clear();
        } else if attempt == Attempt::AgainWithWorkloads && has_run_before_workloads(plan, item) {
            plan.items[id].events.clear();
        }
    }
}

impl Attempt {
    fn of(plan: &PlanData, index: usize) -> Self {
        let component = &plan.stack.components[index];
        let entry = plan.inventories.own.components.get(&component.name);
        let has_failed_revision = plan.releases.get(&index).is_some_and(|state| !state.next.is_install);
        let own = component.release.as_ref().map(ReleaseName::of);
        let has_records = own.iter().any(|it| !release::records(&plan.facts, &it.namespace, &it.name).is_empty());
        let was_deleted = has_records || entry.is_some_and(|it| it.unfinished == Some(Unfinished::Delete));
        let is_running = |item: &Item| {
            item.owner() == index
                && item.role == Role::Ordinary
                && plan
                    .live(item)
                    .is_some_and(|it| ReleaseName::on(it) == own && !asks_to_stay(it) && !it.is_terminating())
        };
        if !has_failed_revision && (was_deleted || entry.is_none() && plan.stack.name.is_some()) {
            Self::First
        } else if plan.items.workloads().any(|(_, item, _)| is_running(item)) {
            Self::AgainWithWorkloads
        } else if has_failed_revision || entry.is_some() {
            Self::Again
        } else {
            Self::Unknown
        }
    }
}

fn is_key(plan: &PlanData, item: &Item, live: &Value, attempt: Attempt) -> bool {
    let is_passing = item.hook().is_some_and(|hook| hook.delete_policies.contains(&DeletePolicy::Succeeded));
    if attempt == Attempt::First || !may_hold_key(&item.key.kind) || is_passing || live.is_terminating() {
        return false;
    }
    let release = plan.stack.components[item.owner()].release.as_ref();
    let is_generated = release.is_some_and(|it| it.random_in_hooks.iter().any(|field| field.is_in(&item.body)));
    match attempt {
        _ if is_generated => true,
        // Manifests don't show what in them was generated.
        Attempt::Unknown => item.is(&kinds::SECRET) && release.is_none(),
        // A Job may have put a key into it.
        _ => item.is(&kinds::SECRET) || has_content(plan, item, live),
    }
}

/// Whether the live object has all the hook's data, but for what is generated.
fn has_content(plan: &PlanData, item: &Item, live: &Value) -> bool {
    let mut wanted = item.clone();
    if let Some(release) = &plan.stack.components[item.owner()].release {
        wanted.object.body = release.without_random_fields(wanted.object.body);
    }
    let wanted = wanted.content();
    ["data", "binaryData"].iter().all(|field| wanted.entries(field).all(|(key, value)| live[field][key] == *value))
}

/// Whether it is a pre-install Job or Pod that has succeeded.
fn has_run_before_workloads(plan: &PlanData, item: &Item) -> bool {
    if item.events != [HookEvent::PreInstall] || !item.is(&kinds::JOB) && !item.is(&kinds::POD) {
        return false;
    }
    if let Some(live) = plan.live(item) {
        return live.holds("Complete") || live.at("status.phase") == "Succeeded";
    }
    let name = (item.key.kind.clone(), item.key.name.clone());
    let was_there = plan.releases.get(&item.owner()).is_some_and(|state| state.attempted_hooks.contains(&name))
        || plan.inventories.own.components.get(&item.component).is_some_and(|it| it.hooks.contains(&item.key));
    let goes_only_on_success = |hook: &bringup_model::Hook| {
        hook.delete_policies.contains(&DeletePolicy::Succeeded) && !hook.delete_policies.contains(&DeletePolicy::Failed)
    };
    was_there && item.hook().is_some_and(goes_only_on_success)
}
