//! All the steps of a run in one graph: the plan's own, and around them the lock, the inventory and the removal.

mod build;
mod key;
mod removal;

use std::ops::Range;
use std::sync::Arc;

use bringup_model::Component;
use bringup_plan::gate::Deletion;
use bringup_plan::removal::Uninstall;
use bringup_plan::{Action, Gate, Item, Milestone, Plan, Step, StepId};

pub(crate) use key::StepKey;

pub(crate) struct Schedule {
    pub(crate) plan: Arc<Plan>,
    works: Vec<Work>,
    /// The plan's own steps come first, and keep their ids. A deletion has none.
    pub(crate) installing: Range<usize>,
    links: Vec<Link>,
    incoming: Vec<Vec<usize>>,
    outgoing: Vec<Vec<usize>>,
}

#[derive(Clone)]
pub(crate) enum Work {
    /// A step of the plan, or of a plan of its delete hooks.
    Planned(Planned),
    Lock,
    Inventory(InventoryUpdate),
    History(HistoryUpdate),
    /// If this event's hooks haven't all succeeded, deletes those that ask for it.
    CleanUpFailedHooks(Planned),
    /// If this component hasn't finished, records its release as failed.
    RecordFailure(Planned),
    /// Reads all the stack's objects again.
    Confirm,
    MarkUninstalling(Uninstall),
    EraseRelease(Uninstall),
    Delete(Deletion),
    /// Deletes what this delete hook has left.
    DeleteLeftover(Planned),
    /// Follows a part of the removal, and waits for the pods of the workloads that these steps deleted.
    Barrier(Vec<StepId>),
    /// Removes a component that is no Kubernetes object.
    DeleteExternal(String),
}

/// In the order of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InventoryUpdate {
    /// Lists all that the run may create.
    Widen,
    /// The finished components' hooks need not run again.
    HooksDone,
    /// The pre-delete hooks must not run again.
    DeletionBegun,
    /// Forgets what has been removed.
    Narrow,
}

/// In the order of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HistoryUpdate {
    Open,
    /// If nothing is left of the stack. It goes before the inventory does, which is how a later run would find it.
    Erase,
    /// However the run went.
    Close,
}

/// A step of some plan's graph. The ids in that graph count from `offset` in the schedule.
#[derive(Clone)]
pub(crate) struct Planned {
    pub(crate) plan: Arc<Plan>,
    pub(crate) local: StepId,
    offset: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub(crate) from: StepId,
    pub(crate) reaches: Milestone,
    pub(crate) to: StepId,
    pub(crate) gate: Gate,
    /// Whether it also holds once `from` has ended without reaching the milestone.
    pub(crate) is_soft: bool,
}

impl Planned {
    pub(crate) fn id(&self) -> StepId {
        self.peer(self.local)
    }

    /// The schedule's id for another step of the same plan.
    pub(crate) fn peer(&self, local: StepId) -> StepId {
        StepId(self.offset + local.0)
    }

    pub(crate) fn step(&self) -> &Step {
        &self.plan.graph[self.local]
    }

    pub(crate) fn action(&self) -> &Action {
        &self.step().action
    }

    pub(crate) fn item(&self) -> Option<&Item> {
        self.plan.item_at(self.local)
    }

    pub(crate) fn component(&self) -> &Component {
        &self.plan.stack.components[self.step().component]
    }
}

impl Schedule {
    pub(crate) fn ids(&self) -> impl Iterator<Item = StepId> + use<> {
        (0..self.works.len()).map(StepId)
    }

    pub(crate) fn work(&self, step: StepId) -> &Work {
        &self.works[step.0]
    }

    pub(crate) fn planned(&self, step: StepId) -> Option<&Planned> {
        match self.work(step) {
            Work::Planned(planned) => Some(planned),
            _ => None,
        }
    }

    pub(crate) fn installs(&self) -> impl Iterator<Item = &Planned> {
        self.installing.clone().filter_map(|step| self.planned(StepId(step)))
    }

    pub(crate) fn links_into(&self, step: StepId) -> impl Iterator<Item = &Link> {
        self.incoming[step.0].iter().map(|index| &self.links[*index])
    }

    pub(crate) fn links_from(&self, step: StepId) -> impl Iterator<Item = &Link> {
        self.outgoing[step.0].iter().map(|index| &self.links[*index])
    }

    /// Of the steps that could start, the highest goes first.
    pub(crate) fn priority(&self, step: StepId) -> u64 {
        self.planned(step).map_or(0, |planned| planned.step().priority)
    }

    pub(crate) fn component_name(&self, step: StepId) -> Option<&str> {
        Some(match self.work(step) {
            Work::Planned(it) | Work::CleanUpFailedHooks(it) | Work::RecordFailure(it) | Work::DeleteLeftover(it) => {
                &it.component().name
            }
            Work::MarkUninstalling(it) | Work::EraseRelease(it) => &it.component,
            Work::Delete(deletion) => &deletion.component,
            Work::DeleteExternal(component) => component,
            Work::Lock | Work::Inventory(_) | Work::History(_) | Work::Confirm | Work::Barrier(_) => return None,
        })
    }

    /// For people to read. A step's identity is its [`StepKey`].
    pub(crate) fn describe(&self, step: StepId) -> String {
        match self.work(step) {
            Work::Planned(it) | Work::CleanUpFailedHooks(it) | Work::RecordFailure(it) | Work::DeleteLeftover(it) => {
                it.plan.describe(it.local)
            }
            Work::Lock => "the lock".to_owned(),
            Work::Inventory(_) => "the inventory".to_owned(),
            Work::History(_) => "the history".to_owned(),
            Work::Confirm => "the last check".to_owned(),
            Work::MarkUninstalling(it) | Work::EraseRelease(it) => format!("the release `{}`", it.release),
            Work::Delete(deletion) => deletion.key.to_string(),
            Work::Barrier(_) => "the pods of the deleted workloads".to_owned(),
            Work::DeleteExternal(component) => format!("component {component}"),
        }
    }
}
