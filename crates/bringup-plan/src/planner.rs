//! The phases of planning, in order. Each is a module that changes the plan only when it is called from here.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use bringup_knowledge::Knowledge;
use bringup_model::{Component, Fault, Finding, HookEvent, Stack};

use crate::dry_run::{Offline, Server};
use crate::read_failed::READ_FAILED;
use crate::removal::{Candidates, wanted_releases};
use crate::{FactSource, Facts, ItemId, Options, PlanData, Query};
use crate::{
    assemble, controlled, hooks, inventory, order, ownership, recreate, remedies, revision, selection, settle,
};

/// Names the items whose update would change an immutable field. The checks know that, and they are above the planner.
type ImmutableChanges = fn(&Plan) -> BTreeSet<ItemId>;

/// A stack as it will be installed on one cluster. It can be read, and never changed.
#[derive(Debug)]
pub struct Plan(PlanData);

impl Deref for Plan {
    type Target = PlanData;

    fn deref(&self) -> &PlanData {
        &self.0
    }
}

/// A plan whose changes, graph and removal are settled. The checks may still read more facts, and give it their findings.
#[derive(Debug)]
pub struct UncheckedPlan(Plan);

impl UncheckedPlan {
    /// The stack's namespaces must be settled, and the facts must hold what it wants.
    pub async fn new(
        mut stack: Stack,
        mut facts: Facts,
        knowledge: Knowledge,
        mut options: Options,
        server: &impl Server,
        immutable_changes: ImmutableChanges,
    ) -> Result<Self, Fault> {
        // Flux and Argo CD take whatever they are told to install.
        options.adopt |= stack.gitops.is_some();
        read_other_state_namespaces(&stack, &mut facts, server).await?;
        revision::keep_unchanged(&mut stack, |trial| {
            compared(trial, facts.clone(), knowledge.clone(), options.clone())
        });
        let mut plan = compared(stack, facts, knowledge, options);

        // Hooks and the graph follow from the changes, so these come first.
        settle_changes(&mut plan, 0, server).await?;
        plan = recreate_as_asked(Plan(plan), immutable_changes);
        hooks::schedule(&mut plan);
        plan.index();

        // A hook that runs may need a remedy too.
        let given = plan.items.len();
        remedies::add_objects(&mut plan);
        settle_changes(&mut plan, given, server).await?;

        plan.shipped = plan.items.iter().map(|(_, item)| item.key.clone()).collect();
        selection::drop_unselected(&mut plan);
        plan.index();
        order::infer(&mut plan);

        match plan.facts.source {
            FactSource::Live if plan.stack.gitops.is_some() => controlled::removal(&mut plan, server).await?,
            FactSource::Live => settle_removal(&mut plan, server).await?,
            FactSource::Snapshot | FactSource::Assumed => {}
        }
        Ok(Self(Plan(plan)))
    }

    /// With what the facts tell alone. An object that is in doubt is written, and none is recreated on request.
    pub fn offline(stack: Stack, facts: Facts, knowledge: Knowledge, options: Options) -> Self {
        at_once(Self::new(stack, facts, knowledge, options, &Offline, |_| BTreeSet::new()))
    }

    pub async fn read(&mut self, queries: Vec<Query>, server: &impl Server) -> Result<(), Fault> {
        server.read(queries, &mut self.0.0.facts).await
    }

    /// These findings take the place of those of planning.
    pub fn finish(mut self, findings: Vec<Finding>) -> Plan {
        self.0.0.findings = findings;
        self.0
    }
}

impl Deref for UncheckedPlan {
    type Target = Plan;

    fn deref(&self) -> &Plan {
        &self.0
    }
}

impl Plan {
    /// As [`UncheckedPlan::offline`], with no findings but those of planning.
    pub fn new(stack: Stack, facts: Facts, knowledge: Knowledge, options: Options) -> Self {
        UncheckedPlan::offline(stack, facts, knowledge, options).0
    }

    /// A plan that runs the removal's hooks for one event, and nothing else.
    pub fn of_delete_hooks(&self, event: HookEvent) -> Self {
        let mut components: BTreeMap<&String, Component> = BTreeMap::new();
        for hook in self.removal.hooks.iter().filter(|it| it.hook().is_some_and(|hook| hook.events.contains(&event))) {
            let own = self.stack.components.iter().find(|it| it.name == hook.component);
            let (timeout, owns) = own.map(|it| (it.timeout, it.owns.clone())).unwrap_or_default();
            let new = || Component { name: hook.component.clone(), timeout, owns, ..Component::default() };
            components.entry(&hook.component).or_insert_with(new).objects.push(hook.clone());
        }
        let stack = Stack { components: components.into_values().collect(), ..Stack::default() };
        let mut plan = assemble::plan(stack, self.facts.clone(), self.knowledge.clone(), Options::default());
        // The gate judges these hooks by the same owners and the same consent.
        (plan.inventories, plan.removal) = (self.inventories.clone(), self.removal.for_hooks());
        let Options { adopt, recreate, purges, .. } = self.options.clone();
        plan.options = Options { adopt, recreate, purges, ..Options::default() };
        remedies::mend_objects(&mut plan);
        at_once(settle::changes(&mut plan, 0, &Offline));
        plan.items.iter_mut().for_each(|item| item.events = vec![event]);
        plan.index();
        order::infer(&mut plan);
        Self(plan)
    }
}

/// Whoever may not list all namespaces has only the objects' marks to go by.
async fn read_other_state_namespaces(stack: &Stack, facts: &mut Facts, server: &impl Server) -> Result<(), Fault> {
    let Some(query) = inventory::wanted_elsewhere(stack, facts) else { return Ok(()) };
    server.read(vec![query.clone()], facts).await?;
    match facts.unread.remove(&query).filter(|error| error.code != 403) {
        Some(error) => {
            Err(READ_FAILED.error("the inventories of other state namespaces can't be read").note(error.message).into())
        }
        None => Ok(()),
    }
}

/// The stack's objects as one set, mended, and each Helm release held against its record.
fn compared(stack: Stack, facts: Facts, knowledge: Knowledge, options: Options) -> PlanData {
    let mut plan = assemble::plan(stack, facts, knowledge, options);
    ownership::find_foreign_releases(&mut plan);
    selection::check_components(&mut plan);
    selection::check_remedies(&mut plan);
    plan.index();
    remedies::mend_objects(&mut plan);
    revision::compare(&mut plan);
    plan
}

async fn settle_changes(plan: &mut PlanData, first: usize, server: &impl Server) -> Result<(), Fault> {
    if plan.stack.gitops.is_some() {
        controlled::changes(plan, first, server).await
    } else {
        settle::changes(plan, first, server).await
    }
}

fn recreate_as_asked(mut plan: Plan, immutable_changes: ImmutableChanges) -> PlanData {
    if !plan.options.recreate.is_empty() {
        let changes = immutable_changes(&plan);
        recreate::as_asked(&mut plan.0, changes);
    }
    plan.0
}

/// An answer may call for more reads, as a CRD does for its objects.
async fn settle_removal(plan: &mut PlanData, server: &impl Server) -> Result<(), Fault> {
    server.read(wanted_releases(plan), &mut plan.facts).await?;
    let mut candidates = Candidates::of(plan);
    let (mut asked, mut listed) = (BTreeSet::new(), BTreeSet::new());
    loop {
        let mut queries = candidates.wanted(plan);
        queries.retain(|query| asked.insert(query.clone()));
        if !queries.is_empty() {
            server.read(queries, &mut plan.facts).await?;
            continue;
        }
        let mut lists = candidates.wanted_census(plan);
        lists.retain(|query| listed.insert(query.clone()));
        if lists.is_empty() {
            candidates.settle(plan);
            return Ok(());
        }
        server.census(lists, &plan.facts, &mut candidates.census).await?;
    }
}

/// Runs what awaits nothing but [`Offline`].
fn at_once<T>(work: impl Future<Output = Result<T, Fault>>) -> T {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(Ok(done)) => done,
        _ => unreachable!("without a server nothing waits or fails"),
    }
}
