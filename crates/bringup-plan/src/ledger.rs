//! How a run changes its stack's inventory. It grows before the first write and shrinks after the last deletion, so that
//! a run which dies in between forgets nothing.

use std::collections::BTreeSet;

use bringup_model::{Json, ObjectKey, Role, kinds};

use crate::inventory::{Entry, Inventory, ReleaseName};
use crate::rules::empty_input;
use crate::{Item, PlanData, unfinished};

fn is_recorded(plan: &PlanData, item: &Item) -> bool {
    let has_random_name = || {
        let mut random = plan.stack.components[item.owner()].release.iter().flat_map(|it| &it.random_in_hooks);
        random.any(|field| field.name.is_none() && field.is_in(&item.body))
    };
    let is_prunable = match item.role {
        Role::Hook(_) if !item.takes_part() && has_random_name() => false,
        Role::Ordinary | Role::ChartCrd | Role::Hook(_) => item.has("metadata.name"),
        Role::CreateOnly => item.is(&kinds::NAMESPACE) && !item.origin.is_written(),
        Role::Tombstone | Role::Awaited => false,
    };
    is_prunable && (!item.is_foreign || plan.inventories.other_with(&item.key).is_some())
}

/// What the selected components ship. A deferred one's objects are provisional, and wait for a later stage.
fn current_inventory(plan: &PlanData) -> Inventory {
    let mut entries: Vec<Option<Entry>> = vec![None; plan.stack.components.len()];
    for (index, component) in plan.components().filter(|(_, it)| it.deferral.is_none() && !plan.options.deletes) {
        let is_own = |release: &ReleaseName| !plan.inventories.foreign_releases.contains_key(release);
        let releases = component.release.iter().map(ReleaseName::of).filter(is_own).collect();
        let empty_inputs = component.empty_inputs.iter().map(|it| empty_input::recorded_name(it).to_owned()).collect();
        entries[index] =
            Some(Entry { releases, empty_inputs, reads_secret: component.reads_secret, ..Entry::default() });
    }
    for (_, item) in plan.items.iter().filter(|(_, item)| is_recorded(plan, item)) {
        let shared_with = item.is_foreign.then(|| ReleaseName::on(plan.live(item)?)).flatten();
        for component in &item.components {
            let Some(entry) = &mut entries[*component] else { continue };
            let keys = if item.hook().is_some() { &mut entry.hooks } else { &mut entry.objects };
            keys.insert(plan.recorded_key(item));
            entry.shared_with.extend(shared_with.clone());
        }
    }
    // A hook with a generated name isn't listed, and is due all the same.
    for (_, item) in plan.items.iter() {
        if let (Some(entry), Some(work)) = (&mut entries[item.owner()], unfinished::work_of(item)) {
            entry.unfinished.get_or_insert(work);
        }
    }
    let named = plan.stack.components.iter().zip(entries);
    let components = named.filter_map(|(it, entry)| Some((it.name.clone(), entry?))).collect();
    Inventory { components, ..Inventory::default() }
}

/// All that was recorded, all that the run may create, and all that it has yet to delete.
pub(crate) fn inventory_during(plan: &PlanData) -> Inventory {
    let mut inventory = plan.inventories.own.clone();
    if let (Some(name), Some(installation)) = (&plan.inventories.name, plan.inventories.installation.clone()) {
        inventory.stack = Some(installation.stack).filter(|stack| *stack != name.to_string());
        (inventory.environment, inventory.namespace) = (installation.environment, installation.namespace);
    }
    for (name, current) in current_inventory(plan).components {
        let new = || Entry { empty_inputs: current.empty_inputs.clone(), ..Entry::default() };
        let entry = inventory.components.entry(name).or_insert_with(new);
        entry.releases.extend(current.releases);
        entry.shared_with.extend(current.shared_with);
        inventory.adopted.extend(current.objects.iter().filter(|key| is_being_adopted(plan, key)).cloned());
        entry.objects.extend(current.objects);
        entry.hooks.extend(current.hooks);
        entry.reads_secret |= current.reads_secret;
        entry.unfinished = current.unfinished.or(entry.unfinished);
    }
    let doomed = plan.removal.objects.iter().map(|it| (&it.component, &it.key));
    let outstanding = plan.removal.kept.iter().filter(|it| it.reason.is_for_now());
    for (component, key) in doomed.chain(outstanding.map(|it| (&it.component, &it.key))) {
        let entry = inventory.components.entry(component.clone()).or_default();
        if !entry.lists(key) {
            entry.objects.insert(key.clone());
        }
    }
    inventory
}

/// What a first run finds is older than every revision, which shows a rollback that the stack didn't create it.
fn is_being_adopted(plan: &PlanData, key: &ObjectKey) -> bool {
    let is_first_run = plan.inventories.own.components.is_empty();
    !is_first_run && !plan.inventories.records(key) && plan.facts.store.live(key).is_some()
}

/// Forgets what has been removed, or was left to others.
pub(crate) fn narrow(plan: &PlanData, inventory: &mut Inventory) {
    let current = current_inventory(plan);
    let outstanding = plan.removal.kept.iter().filter(|it| it.reason.is_for_now());
    let outstanding: BTreeSet<&ObjectKey> = outstanding.map(|it| &it.key).chain(&plan.removal.old_hooks).collect();
    // An object that has moved to a component outside the selection stays recorded until that one is applied.
    let is_in_transit = |key: &ObjectKey| plan.removal.staying.contains(key) && !current.lists(key);
    let unselected = inventory.components.extract_if(.., |name, _| !plan.may_remove_from(name)).collect();
    let others = Inventory { components: unselected, ..Inventory::default() };
    let stays = |key: &ObjectKey| outstanding.contains(key) || is_in_transit(key) && !others.lists(key);
    for (name, entry) in &mut inventory.components {
        let own = current.components.get(name).cloned().unwrap_or_default();
        entry.objects.retain(|key| own.objects.contains(key) || stays(key));
        entry.hooks.retain(|key| own.hooks.contains(key) || stays(key));
        entry.releases.retain(|it| own.releases.contains(it) || plan.options.keeps_leftovers);
        if !plan.removal.kept.iter().any(|it| it.component == *name && it.reason.is_for_now()) {
            entry.empty_inputs = own.empty_inputs;
        }
    }
    inventory.components.retain(|name, entry| {
        current.components.contains_key(name)
            || !(entry.objects.is_empty() && entry.hooks.is_empty() && entry.releases.is_empty())
    });
    inventory.components.extend(others.components);
    inventory.adopted.retain(|key| inventory.components.values().any(|entry| entry.lists(key)));
    remember_former_releases(plan, inventory, &current);
}

/// An object that outlives its release keeps that release's marks until its new component is applied.
fn remember_former_releases(plan: &PlanData, inventory: &mut Inventory, current: &Inventory) {
    let former: BTreeSet<&ReleaseName> = plan.removal.releases.iter().map(|it| &it.release).collect();
    for entry in inventory.components.values_mut().filter(|_| !former.is_empty()) {
        let unwritten = entry.objects.iter().filter(|key| !current.lists(key));
        let marks = unwritten.filter_map(|key| ReleaseName::on(plan.facts.store.get(key)?));
        entry.shared_with.extend(marks.filter(|release| former.contains(release)));
    }
}
