//! Asks for the next stage's plan, and carries the steps' progress over to it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use bringup_model::Finding;
use bringup_plan::unfinished::UnfinishedHooks;
use bringup_plan::{Change, Plan, StepId};

use crate::protocol::{Effect, Replan};
use crate::run::Run;
use crate::schedule::{Schedule, StepKey, Work};
use crate::state::{State, StepProgress};
use crate::steps::Steps;
use crate::{timeline, work};

#[derive(Default)]
pub(crate) enum Replanner {
    #[default]
    Idle,
    /// The facts are stale, and the question has yet to be put.
    Stale,
    AskedForFacts,
    AskedToResolve(Vec<StepId>),
}

impl Replanner {
    pub(crate) fn note_stale_facts(&mut self) {
        *self = Self::Stale;
    }

    pub(crate) fn is_asking(&self) -> bool {
        matches!(self, Self::AskedForFacts | Self::AskedToResolve(_))
    }

    pub(crate) fn is_needed(&self, run: &Run) -> bool {
        !matches!(self, Self::Idle) || needing_a_plan(run).next().is_some()
    }

    /// Writes that are under way end first, so that the new facts have them. A playbook goes on meanwhile.
    pub(crate) fn ask_if_due(&mut self, run: &mut Run) {
        let is_writing = |step: &StepId| run.steps[*step].state.wait().is_none() && !work::is_external(run, *step);
        if self.is_asking() || !self.is_needed(run) || run.outstanding.values().any(is_writing) {
            return;
        }
        if let Self::Stale = self {
            *self = Self::AskedForFacts;
            return run.push(Effect::Replan(Replan::Stale));
        }
        let steps: Vec<StepId> = needing_a_plan(run).collect();
        let components = steps.iter().filter_map(|step| run.schedule.component_name(*step)).map(str::to_owned);
        let is_settled =
            |it: &StepProgress| it.changed_at().is_some() || matches!(it.state, State::Failed | State::HeldBack);
        let settled = run.schedule.installs().filter(|it| is_settled(&run.steps[it.id()]));
        let settled = settled.filter_map(|it| Some(it.item()?.key.clone())).collect();
        run.push(Effect::Replan(Replan::Resolve { components: components.collect(), settled }));
        *self = Self::AskedToResolve(steps);
    }

    pub(crate) fn take_answer(&mut self, run: &mut Run, answer: Result<Arc<Plan>, Vec<Finding>>) {
        match (std::mem::take(self), answer) {
            (Self::AskedToResolve(_), Ok(plan)) => adopt(run, &plan, |_| true),
            (Self::AskedToResolve(steps), Err(findings)) => reject(run, steps, findings),
            (_, Ok(plan)) => adopt(run, &plan, |key| *key == StepKey::Lock),
            (_, Err(findings)) => {
                findings.into_iter().for_each(|finding| run.tell(finding));
                run.schedule.ids().for_each(|step| run.steps.stop(step, State::HeldBack, run.now));
            }
        }
    }
}

fn needing_a_plan(run: &Run) -> impl Iterator<Item = StepId> {
    run.steps.active().filter(|step| matches!(run.steps[*step].state, State::NeedsPlan))
}

/// The plan in hand has passed its checks, so all that doesn't need these components goes on under it.
/// Where the findings are about some of them, the others ask again.
fn reject(run: &mut Run, mut steps: Vec<StepId>, findings: Vec<Finding>) {
    let is_blamed = |step: &StepId| {
        let name = run.schedule.component_name(*step);
        findings.iter().any(|finding| finding.is_error() && finding.component.as_deref() == name)
    };
    if steps.iter().any(is_blamed) {
        steps.retain(is_blamed);
    }
    findings.into_iter().for_each(|finding| run.tell(finding));
    steps.into_iter().for_each(|step| run.fail(step, []));
}

fn adopt(run: &mut Run, plan: &Arc<Plan>, carries: impl Fn(&StepKey) -> bool) {
    let (old, new) = (run.schedule.clone(), Arc::new(Schedule::of(plan)));
    let mut earlier: BTreeMap<StepKey, VecDeque<StepId>> = BTreeMap::new();
    for (key, step) in old.ids().filter_map(|step| Some((old.key(step).filter(&carries)?, step))) {
        earlier.entry(key).or_default().push_back(step);
    }
    let mut successors = BTreeMap::new();
    for step in new.ids() {
        let before = new.key(step).and_then(|key| earlier.get_mut(&key)?.pop_front());
        let before = before.filter(|before| !is_outdated(&run.steps[*before], old.work(*before), new.work(step)));
        successors.extend(before.map(|before| (before, step)));
    }
    let retired = old.installing.clone().map(StepId).filter(|step| !successors.contains_key(step));
    run.summary.timeline.extend(retired.filter_map(|step| timeline::interval(run, step)).collect::<Vec<_>>());

    let mut all: Vec<StepProgress> = new.ids().map(|_| StepProgress::default()).collect();
    successors.iter().for_each(|(before, step)| all[step.0] = std::mem::take(&mut run.steps[*before]));
    run.outstanding = run.outstanding.iter().filter_map(|(ticket, it)| Some((*ticket, *successors.get(it)?))).collect();
    run.steps = Steps::new(&new, all, run.now);
    run.schedule = new;
    run.view.rebase(plan.facts.store.clone());
    (run.inventory, run.unfinished) = (plan.inventories.own.clone(), UnfinishedHooks::of(&plan.facts));
}

/// Whether what a step has done is no longer what the new plan wants of it. A hook never runs twice, and a failure stands.
fn is_outdated(progress: &StepProgress, old: &Work, new: &Work) -> bool {
    let (Work::Planned(old), Work::Planned(new)) = (old, new) else { return false };
    let (Some(old), Some(new), Some(_)) = (old.item(), new.item(), &progress.object) else { return false };
    let has_drifted = progress.changed_at().is_none() && new.change != Change::None;
    let is_failing = matches!(progress.state, State::Explaining { .. } | State::Failed | State::HeldBack);
    !is_failing && new.hook().is_none() && (has_drifted || old.body != new.body)
}
