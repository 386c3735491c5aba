//! Lays out a run: the lock, the revision, the inventory, the plan's steps, the last check, and then the removal.

use std::collections::BTreeSet;
use std::sync::Arc;

use bringup_plan::{Action, Because, Change, Edge, Gate, Milestone, Plan, StepId, Strength};

use super::{HistoryUpdate, InventoryUpdate, Link, Planned, Schedule, Work, removal};

impl Schedule {
    pub(crate) fn of(plan: &Arc<Plan>) -> Self {
        let mut builder = Builder::default();
        let installs = if plan.options.deletes { Vec::new() } else { builder.add_plan(plan) };
        let (early, rest) = before_the_lock(plan, &installs);
        let lock = builder.add(Work::Lock, &early);
        let open = builder.add(Work::History(HistoryUpdate::Open), &[lock]);
        let widen = builder.add(Work::Inventory(InventoryUpdate::Widen), &[open]);
        rest.iter().for_each(|step| builder.link(widen, *step, false));
        let start = if plan.options.deletes { widen } else { wind_up(&mut builder, &installs, widen) };
        let removed = removal::add(&mut builder, plan, start, widen);
        let erase = builder.add(Work::History(HistoryUpdate::Erase), &[removed]);
        let narrow = builder.add(Work::Inventory(InventoryUpdate::Narrow), &[erase]);
        let close = builder.add(Work::History(HistoryUpdate::Close), &[open]);
        builder.link(narrow, close, true);

        let Builder { works, links } = builder;
        let (mut incoming, mut outgoing) = (vec![Vec::new(); works.len()], vec![Vec::new(); works.len()]);
        for (index, link) in links.iter().enumerate() {
            incoming[link.to.0].push(index);
            outgoing[link.from.0].push(index);
        }
        Self { plan: plan.clone(), works, installing: 0..installs.len(), links, incoming, outgoing }
    }
}

/// The lock is a namespaced object too, so the CRDs that admission itself needs go before it.
fn before_the_lock(plan: &Plan, installs: &[Planned]) -> (Vec<StepId>, Vec<StepId>) {
    let crds = plan.missing_admission_crds();
    let mut early = BTreeSet::new();
    if !crds.is_empty() {
        for step in plan.graph.in_order() {
            let is_free = plan.graph.edges_into(step).all(|edge| early.contains(&edge.from));
            early.extend(plan.graph[step].item().filter(|item| is_free && crds.contains(item)).map(|_| step));
        }
    }
    installs.iter().map(Planned::id).partition(|step| early.contains(step))
}

/// What follows an install however it went. The step that is returned becomes ready only if all of it did.
fn wind_up(builder: &mut Builder, installs: &[Planned], widen: StepId) -> StepId {
    builder.clean_up_failed_hooks(installs, widen);
    let confirm = builder.add(Work::Confirm, &[widen]);
    installs.iter().for_each(|step| builder.link(step.id(), confirm, true));
    let releases = installs.iter().filter(|it| *it.action() == Action::Finish && it.component().release.is_some());
    for finish in releases {
        let record = builder.add(Work::RecordFailure(finish.clone()), &[widen]);
        builder.link(confirm, record, true);
    }
    let hooks_done = builder.add(Work::Inventory(InventoryUpdate::HooksDone), &[widen]);
    builder.link(confirm, hooks_done, true);
    builder.add(Work::Barrier(Vec::new()), &[confirm, hooks_done])
}

#[derive(Default)]
pub(super) struct Builder {
    works: Vec<Work>,
    links: Vec<Link>,
}

impl Builder {
    /// A step that starts once these are ready.
    pub(super) fn add(&mut self, work: Work, after: &[StepId]) -> StepId {
        let step = StepId(self.works.len());
        self.works.push(work);
        after.iter().for_each(|from| self.link(*from, step, false));
        step
    }

    pub(super) fn link(&mut self, from: StepId, to: StepId, is_soft: bool) {
        self.links.push(Link { from, reaches: Milestone::Ready, to, gate: Gate::Start, is_soft });
    }

    /// The steps of a plan, with the edges among them.
    pub(super) fn add_plan(&mut self, plan: &Arc<Plan>) -> Vec<Planned> {
        let offset = self.works.len();
        let steps: Vec<_> = plan.graph.ids().map(|local| Planned { plan: plan.clone(), local, offset }).collect();
        self.works.extend(steps.iter().cloned().map(Work::Planned));
        // What isn't written passes no webhook, so an unchanged run can try all webhooks at once.
        let is_unchanged = |step| plan.item_at(step).is_some_and(|item| item.change == Change::None);
        let is_moot =
            |edge: &Edge| edge.because == Because::Webhook && is_unchanged(edge.from) && is_unchanged(edge.to);
        self.links.extend(plan.graph.edges.iter().filter(|edge| !is_moot(edge)).map(|edge| Link {
            from: StepId(offset + edge.from.0),
            reaches: edge.reaches,
            to: StepId(offset + edge.to.0),
            gate: edge.gate,
            is_soft: edge.strength == Strength::Hint,
        }));
        steps
    }

    pub(super) fn clean_up_failed_hooks(&mut self, steps: &[Planned], widen: StepId) {
        for finish in steps.iter().filter(|it| matches!(it.action(), Action::FinishHooks(_))) {
            let clean_up = self.add(Work::CleanUpFailedHooks(finish.clone()), &[widen]);
            let hooks = finish.plan.graph.edges_into(finish.local).map(|edge| finish.peer(edge.from));
            hooks.chain([finish.id()]).for_each(|hook| self.link(hook, clean_up, true));
        }
    }
}
