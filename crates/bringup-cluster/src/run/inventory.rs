//! Keeps the stack's inventory in step with the run.

use bringup_model::{Fault, kinds};
use bringup_plan::inventory::{self, Inventory};
use bringup_plan::{Action, Plan};

use super::Installer;
use super::state::Phase;
use crate::lock::builtin;
use crate::{Cluster, Write};

/// A named stack's inventory, as the cluster has it now.
pub(super) struct Ledger {
    stack: String,
    stored: Inventory,
}

impl Ledger {
    pub(super) fn of(plan: &Plan) -> Option<Self> {
        Some(Self { stack: plan.stack.name.clone()?, stored: plan.inventories.own.clone() })
    }

    async fn store(&mut self, cluster: &Cluster, inventory: Inventory) -> Result<(), Fault> {
        if inventory == self.stored {
            return Ok(());
        }
        let (resource, namespace) = (builtin(&kinds::CONFIG_MAP), &cluster.state_namespace);
        let written = if inventory.components.is_empty() {
            cluster.delete(&resource, &inventory::key_of(namespace, &self.stack), None).await.map(drop)
        } else {
            let write = Write { force: true, ..Write::OWN };
            cluster.apply(&resource, &inventory.encode(namespace, &self.stack)?, &write).await.map(drop)
        };
        written.map_err(|error| cluster.fault(&error, &format!("store the inventory in `{namespace}`")))?;
        self.stored = inventory;
        Ok(())
    }
}

impl Installer {
    /// Writes nothing if the change changes nothing, or the stack has no name.
    pub(super) async fn change_inventory(&mut self, change: impl FnOnce(&mut Inventory)) -> Result<(), Fault> {
        let Some(ledger) = &mut self.ledger else { return Ok(()) };
        let mut inventory = ledger.stored.clone();
        change(&mut inventory);
        ledger.store(&self.cluster, inventory).await
    }

    /// The components whose every step is ready.
    pub(super) fn finished_components(&self, plan: &Plan) -> Vec<String> {
        let ends = plan.graph.ids().filter(|step| plan.graph[*step].action == Action::Finish);
        let reached =
            ends.filter(|step| self.earlier.get(&plan.describe(*step)).is_some_and(|it| it.phase == Phase::Ready));
        reached.map(|step| plan.stack.components[plan.graph[step].component].name.clone()).collect()
    }
}
