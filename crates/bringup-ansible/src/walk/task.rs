//! One task, on each host and for each item.

use std::rc::Rc;

use super::OnFailure;
use super::loops::WhenResult;
use super::outcome::TaskOutcome;
use crate::coverage::GapKind;
use crate::eval::{Eval, Read};
use crate::logic::Cond;
use crate::rules;
use crate::syntax::{Action, Task};
use crate::value::Value;
use crate::variables::Layer;
use crate::world::{Lane, World};

impl World {
    pub(super) fn tasks(&mut self, tasks: &[Rc<Task>], lanes: &[Lane]) {
        for task in tasks {
            if self.is_exhausted() {
                return self.gap(GapKind::Limit, &task.span);
            }
            let is_new = task.visits.borrow().is_empty();
            let mut present: Vec<Lane> = Vec::new();
            for lane in lanes.iter().filter(|lane| !lane.is_dormant) {
                let state = self.state(lane.host);
                let exits = [state.ended, state.failing, state.left_role];
                let guard = exits.into_iter().fold(lane.guard, |guard, has_left| self.logic.and(guard, !has_left));
                present.extend((guard != Cond::NEVER).then(|| Lane { guard, ..lane.clone() }));
            }
            if present.is_empty() && is_new {
                present.extend(lanes.first().map(|lane| Lane {
                    guard: Cond::ALWAYS,
                    is_dormant: true,
                    ..lane.clone()
                }));
            }
            if !present.is_empty() {
                self.steps += 4 * present.len() as u64;
                self.coverage.tasks += usize::from(is_new && !matches!(task.action, Action::Block { .. }));
                task.visits.borrow_mut().push(self.tick());
                self.task(task, &present);
                self.report_faults(present.first());
            }
        }
    }

    fn task(&mut self, task: &Task, lanes: &[Lane]) {
        match &task.action {
            Action::Block { tasks, rescue, always } => self.block(task, [tasks, rescue, always], lanes),
            Action::Include { .. } => self.include(task, lanes),
            _ => {
                let entered = self.tick();
                let mut inside = self.inherit(lanes, &task.inherited);
                // The task's own `when` is evaluated apart from those that it inherits.
                for (lane, outer) in inside.iter_mut().zip(lanes) {
                    Rc::make_mut(&mut lane.scope).conditions.truncate(outer.scope.conditions.len());
                }
                let runs_once = inside[0].scope.flags.run_once || matches!(task.module(), "add_host" | "pause");
                let mut flushing = Vec::new();
                for (index, lane) in inside.iter().enumerate().take(if runs_once { 1 } else { usize::MAX }) {
                    let hosts: Vec<usize> =
                        if runs_once { lanes.iter().map(|it| it.host).collect() } else { vec![lane.host] };
                    let ran = self.run_on_host(task, lane, &hosts, entered + 1, index == 0);
                    let guard = self.logic.and(lane.guard, ran);
                    if runs_once {
                        self.assume_agreement(task, guard, &inside[1..]);
                    }
                    flushing.push(Lane { guard, ..lane.clone() });
                }
                if super::module::meta_action(task) == Some("flush_handlers") {
                    self.flush_handlers(&flushing);
                }
            }
        }
    }

    /// Where only a run can tell whether the first host runs a `run_once` task, it is taken to do so if another would.
    fn assume_agreement(&mut self, task: &Task, first_runs: Cond, others: &[Lane]) {
        if matches!(first_runs, Cond::ALWAYS | Cond::NEVER) || task.repeat.is_some() {
            return;
        }
        for lane in others {
            let conditions = lane.scope.conditions.iter().chain(&task.inherited.when);
            let holds = Eval::new(self, lane, Some(task)).without_reporting(|eval| eval.all_hold(conditions));
            let would_run = self.logic.and(lane.guard, holds);
            let agrees = self.logic.or(!would_run, first_runs);
            self.logic.assume(agrees);
        }
    }

    /// Returns when it ran. `hosts` get its facts and its result.
    fn run_on_host(&mut self, task: &Task, lane: &Lane, hosts: &[usize], entered: u64, is_first: bool) -> Cond {
        let Some(repeat) = &task.repeat else {
            let verdict = self.verdict(task, lane);
            if is_first {
                self.title(task, lane, verdict.holds);
            }
            let outcome = self.run_iteration(task, lane, hosts, &verdict);
            self.register(task, lane, hosts, outcome.result, &verdict.reads);
            self.fail(lane, outcome.failed);
            return verdict.holds;
        };
        let may_run = self.may_run(task, repeat, lane);
        if is_first {
            self.title(task, lane, may_run);
        }
        let (turns, mut outcomes) = (self.loop_lanes(task, repeat, lane, entered, may_run), Vec::new());
        for turn in &turns {
            let verdict = self.verdict(task, turn);
            let outcome = self.run_iteration(task, turn, hosts, &verdict);
            if let Some(label) = &repeat.label {
                Eval::new(self, turn, Some(task)).under(verdict.holds, |eval| eval.evaluate_fully(label));
            }
            // The next item's `when` sees this item's result.
            self.register(task, turn, hosts, outcome.result.clone(), &verdict.reads);
            outcomes.push(outcome);
        }
        rules::check_shared_variable(self, task, lane, may_run);
        let outcome = self.loop_outcome(task, lane, &turns, outcomes);
        self.register(task, lane, hosts, outcome.result, &[]);
        self.fail(lane, outcome.failed);
        may_run
    }

    /// Ansible templates a title once, outside the task's loop.
    pub(super) fn title(&mut self, task: &Task, lane: &Lane, runs: Cond) {
        if let Some(title @ Value::Lazy(_)) = &task.title {
            let mut eval = Eval::new(self, lane, Some(task));
            eval.is_title = true;
            eval.under(runs, |eval| eval.evaluate_fully(title));
        }
    }

    /// The lane in which a task's action happens, if it is to be walked at all.
    pub(super) fn running_lane(&mut self, task: &Task, lane: &Lane, holds: Cond) -> Option<Lane> {
        if holds == Cond::NEVER || lane.is_dormant {
            let is_new = task.visits.borrow().len() == 1;
            return is_new.then(|| Lane { guard: Cond::ALWAYS, is_dormant: true, ..lane.clone() });
        }
        Some(Lane { guard: self.logic.and(lane.guard, holds), ..lane.clone() })
    }

    fn run_iteration(&mut self, task: &Task, lane: &Lane, hosts: &[usize], verdict: &WhenResult) -> TaskOutcome {
        let Some(running) = self.running_lane(task, lane, verdict.holds) else {
            return self.outcome(task, lane, None, Cond::NEVER);
        };
        let mut eval = Eval::new(self, &running, Some(task));
        task.environment.iter().for_each(|variables| eval.evaluate_environment(variables));
        task.settings.iter().for_each(|setting| drop(eval.evaluate_fully(setting)));
        let delegate = lane.scope.delegate_to.as_ref().map(|host| eval.evaluate_fully(host));
        let topics: Vec<Value> =
            lane.scope.notify.iter().map(|topic| eval.without_reporting(|eval| eval.evaluate_fully(topic))).collect();
        let hosts = self.fact_hosts(&running, hosts, delegate.as_ref());
        let refuses = match &task.action {
            Action::SetFact(facts) => {
                self.set_facts(task, &running, &hosts, facts, &verdict.reads);
                Cond::NEVER
            }
            Action::Assert { that, messages } => {
                let mut eval = Eval::new(self, &running, Some(task));
                let holds = eval.all_hold(that);
                let reads = std::mem::take(&mut eval.reads);
                eval.reported_when = holds;
                messages.iter().for_each(|message| drop(eval.evaluate_fully(message)));
                self.unless_refused(&running, !holds, &reads)
            }
            Action::Module { name, arguments } if &**name == "fail" => {
                let mut eval = Eval::new(self, &running, Some(task));
                eval.evaluate_fully(arguments);
                let own = &verdict.reads[verdict.own_from..];
                let reads = if own.is_empty() { &[&verdict.reads[..], &lane.scope.tested].concat() } else { own };
                let is_forced = verdict.holds == Cond::ALWAYS && (!own.is_empty() || lane.guard == Cond::ALWAYS);
                if is_forced { self.unless_refused(&running, Cond::ALWAYS, reads) } else { Cond::ALWAYS }
            }
            Action::Module { name, arguments } => {
                self.module(task, &running, &hosts, name, arguments, &verdict.reads);
                Cond::NEVER
            }
            Action::Block { .. } | Action::Include { .. } => Cond::NEVER,
        };
        let outcome = self.outcome(task, lane, Some((&running, verdict.holds)), refuses);
        if !running.is_dormant {
            let notifies = self.logic.and(running.guard, outcome.changed);
            for (topic, host) in
                topics.iter().flat_map(Value::as_items).flat_map(|it| hosts.iter().map(move |host| (it, host)))
            {
                self.notify(topic, *host, notifies);
            }
        }
        outcome
    }

    /// A check that can only fail asks for other inputs than these. The walk goes on as if it had been given some.
    fn unless_refused(&mut self, lane: &Lane, fails: Cond, reads: &[Read]) -> Cond {
        let is_input = |read: &&Read| {
            read.is_direct
                && read.winner.as_ref().is_none_or(|it| !matches!(it.layer(), Layer::Register | Layer::LoopVar))
        };
        let inputs: Vec<u64> = reads.iter().filter(is_input).map(Read::key).collect();
        if lane.is_dormant
            || lane.scope.failure != OnFailure::Stops
            || inputs.is_empty()
            || !self.logic.implies(lane.guard, fails)
        {
            return fails;
        }
        self.refused.extend(inputs);
        Cond::NEVER
    }
}
