//! Decides which hooks run.

use std::collections::BTreeSet;

use bringup_model::{HookEvent, Role, kinds};

use crate::inventory::Unfinished;
use crate::unfinished::UnfinishedHooks;
use crate::{Change, PlanData, retry};

/// Install hooks run on a first install, and upgrade or rollback hooks only when their component changes.
pub(crate) fn schedule(plan: &mut PlanData) {
    let mut is_present = vec![None; plan.stack.components.len()];
    let mut is_changed = vec![false; plan.stack.components.len()];
    for (_, item) in plan.items.iter().filter(|(_, item)| item.role == Role::Ordinary && item.components.len() == 1) {
        is_changed[item.owner()] |= item.change != Change::None;
        if !item.is(&kinds::NAMESPACE) && !item.is(&kinds::CRD) {
            *is_present[item.owner()].get_or_insert(false) |= item.change != Change::Create;
        }
    }
    for (index, component) in plan.stack.components.iter().enumerate() {
        let Some(entry) = plan.inventories.own.components.get(&component.name) else { continue };
        match entry.unfinished {
            Some(Unfinished::Install | Unfinished::Delete) => is_present[index] = Some(false),
            Some(Unfinished::Upgrade) => (is_present[index], is_changed[index]) = (Some(true), true),
            None => _ = is_present[index].get_or_insert(true),
        }
    }
    let unfinished =
        if plan.stack.name.is_none() { UnfinishedHooks::of(&plan.facts) } else { UnfinishedHooks::default() };
    for (_, hook) in plan.items.iter().filter(|(_, item)| item.hook().is_some()) {
        match unfinished.get(&hook.key) {
            Some(Unfinished::Upgrade) => is_changed[hook.owner()] = true,
            Some(_) => is_present[hook.owner()] = Some(false),
            None => {}
        }
    }
    for item in plan.items.iter_mut() {
        let Some(hook) = item.hook() else { continue };
        let (is_installed, is_changed) = match plan.releases.get(&item.owner()) {
            Some(release) => (release.is_installed, release.is_changed),
            None => (is_present[item.owner()] == Some(true), is_changed[item.owner()]),
        };
        let happening: &[HookEvent] = match (is_installed, is_changed) {
            (false, _) => &[HookEvent::PreInstall, HookEvent::PostInstall],
            (true, true) if plan.options.rollback.is_some() => &[HookEvent::PreRollback, HookEvent::PostRollback],
            (true, true) => &[HookEvent::PreUpgrade, HookEvent::PostUpgrade],
            (true, false) => &[],
        };
        // After a failed install a chart is told that it is upgraded, and may have chosen its hooks' events by that.
        let was_told = plan.stack.components[item.owner()].release.as_ref().is_some_and(|it| it.tells_upgrades_apart)
            && plan.releases.get(&item.owner()).is_some_and(|release| !release.next.is_install);
        let is_hooked = |event: &HookEvent| match event {
            _ if hook.events.contains(event) => true,
            HookEvent::PreInstall => was_told && hook.events.contains(&HookEvent::PreUpgrade),
            HookEvent::PostInstall => was_told && hook.events.contains(&HookEvent::PostUpgrade),
            _ => false,
        };
        item.events = happening.iter().copied().filter(is_hooked).collect();
    }
    retry::spare_keys(plan);
    let hooks = plan.items.iter().filter(|(_, item)| !item.events.is_empty());
    let replaced: BTreeSet<_> = hooks.map(|(_, item)| item.key.clone()).collect();
    // A hook deletes an ordinary object of the same name, which must then be written again.
    for item in plan.items.iter_mut().filter(|item| item.change == Change::None && replaced.contains(&item.key)) {
        item.change = Change::Update;
    }
}
