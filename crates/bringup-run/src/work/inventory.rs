//! Keeps the stack's inventory in step with the run.

use std::collections::BTreeSet;

use bringup_plan::inventory::Unfinished;
use bringup_plan::{Action, StepId};

use crate::protocol::Request;
use crate::run::Run;
use crate::schedule::InventoryUpdate;

/// Writes nothing if the update changes nothing.
pub(super) fn store(run: &mut Run, step: StepId, update: InventoryUpdate) {
    let plan = run.schedule.plan.clone();
    if plan.stack.name.is_none() {
        return store_unfinished(run, step, update);
    }
    let mut inventory = if update == InventoryUpdate::Widen { plan.inventory_during() } else { run.inventory.clone() };
    match update {
        InventoryUpdate::Widen => {}
        InventoryUpdate::HooksDone => {
            for component in finished_components(run).into_iter().map(|index| &plan.stack.components[index]) {
                if let Some(entry) = inventory.components.get_mut(&component.name) {
                    (entry.unfinished, entry.reads_secret) = (None, component.reads_secret);
                }
            }
        }
        InventoryUpdate::DeletionBegun => {
            for (name, entry) in inventory.components.iter_mut().filter(|_| plan.options.deletes) {
                if plan.may_remove_from(name) && entry.releases.is_empty() && !entry.hooks.is_empty() {
                    entry.unfinished = Some(Unfinished::Delete);
                }
            }
        }
        InventoryUpdate::Narrow => plan.narrow(&mut inventory),
    }
    if inventory == run.inventory {
        return run.become_ready(step);
    }
    run.inventory = inventory.clone();
    run.send(step, Request::StoreInventory(plan, inventory));
}

fn store_unfinished(run: &mut Run, step: StepId, update: InventoryUpdate) {
    let (plan, mut unfinished) = (run.schedule.plan.clone(), run.unfinished.clone());
    let hooks = plan.items.iter().map(|(_, item)| item).filter(|item| item.hook().is_some());
    match update {
        InventoryUpdate::Widen if !plan.options.deletes => {
            unfinished.begin(hooks.filter(|hook| plan.stack.components[hook.owner()].deferral.is_none()));
        }
        InventoryUpdate::HooksDone => {
            let finished = finished_components(run);
            unfinished.finish(hooks.filter(|hook| finished.contains(&hook.owner())));
        }
        InventoryUpdate::Narrow => unfinished.finish(hooks),
        InventoryUpdate::Widen | InventoryUpdate::DeletionBegun => {}
    }
    if unfinished == run.unfinished {
        return run.become_ready(step);
    }
    run.unfinished = unfinished.clone();
    run.send(step, Request::StoreUnfinished(unfinished));
}

pub(super) fn finished_components(run: &Run) -> BTreeSet<usize> {
    let finishes = run.schedule.installs().filter(|it| *it.action() == Action::Finish);
    finishes.filter(|it| run.steps[it.id()].state.is_ready()).map(|it| it.step().component).collect()
}
