//! What a task gives when it has run, or been skipped.

use std::rc::Rc;

use super::OnFailure;
use crate::eval::Eval;
use crate::logic::Cond;
use crate::syntax::{Action, Task};
use crate::value::{Name, ResultKind, Shape, TaskResult, Value, digest};
use crate::variables::{Definition, Frame, Iteration};
use crate::world::{Lane, World};

const COMMAND_FIELDS: [(&str, Shape); 8] = [
    ("stdout", Shape::Text),
    ("stderr", Shape::Text),
    ("stdout_lines", Shape::List),
    ("stderr_lines", Shape::List),
    ("cmd", Shape::Any),
    ("start", Shape::Any),
    ("end", Shape::Any),
    ("delta", Shape::Any),
];
/// Other modules whose results have no more keys than these.
const CLOSED_RESULTS: [(&str, &[&str]); 3] = [
    ("stat", &["stat"]),
    ("slurp", &["content", "encoding", "source"]),
    ("find", &["files", "matched", "examined", "skipped_paths"]),
];
/// Modules that change nothing, and fail only on an error in the playbook or by design.
const INERT: [&str; 7] = ["debug", "meta", "fail", "add_host", "group_by", "set_stats", "include_vars"];

pub(super) struct TaskOutcome {
    pub(super) result: Value,
    pub(super) ran: Cond,
    pub(super) changed: Cond,
    pub(super) failed: Cond,
}

impl World {
    /// `run` is the lane in which the action happened, and when. `refuses` is when the action fails by design.
    pub(super) fn outcome(
        &mut self,
        task: &Task,
        lane: &Lane,
        run: Option<(&Lane, Cond)>,
        refuses: Cond,
    ) -> TaskOutcome {
        let Some((running, ran)) = run else {
            return TaskOutcome {
                result: self.skipped(task, lane),
                ran: Cond::NEVER,
                changed: Cond::NEVER,
                failed: Cond::NEVER,
            };
        };
        let ran = if lane.is_dormant { Cond::ALWAYS } else { ran };
        let id = digest(("result", self.tick()));
        let is_command = matches!(task.module(), "command" | "shell") && !task.is_async;
        let is_inert = !matches!(task.action, Action::Module { .. }) || INERT.contains(&task.module());
        let is_judged = !task.failed_when.is_empty() || !task.until.is_empty();
        let mut failed = match running.scope.failure {
            _ if is_inert => refuses,
            OnFailure::Stops => Cond::NEVER,
            OnFailure::Ignored => !self.logic.equals(digest((id, "rc")), Value::Int(0).id()),
            OnFailure::Rescued(started) => self.may_fail(running, started),
        };
        let mut changed = match &task.action {
            Action::Module { arguments, .. }
                if is_command && arguments.get("creates").or(arguments.get("removes")).is_none() =>
            {
                Cond::ALWAYS
            }
            _ if is_inert => Cond::NEVER,
            _ => self.logic.atom(digest((id, "changed"))),
        };
        // A module that breaks gives other keys, such as `module_stderr`.
        let may_break = running.scope.has_rescue || (!is_command && failed != Cond::NEVER);
        let mut fields: Vec<(Name, Value)> = item_fields(task, lane);
        if is_command {
            fields.extend(COMMAND_FIELDS.map(|(key, shape)| (key.into(), Value::unknown((id, key), shape))));
            let is_zero = failed == Cond::NEVER && !is_judged;
            fields.push(("rc".into(), if is_zero { Value::Int(0) } else { Value::unknown((id, "rc"), Shape::Number) }));
        }
        let own_keys =
            CLOSED_RESULTS.iter().find(|(module, _)| *module == task.module() && !task.is_async).map(|(_, keys)| *keys);
        fields.extend(own_keys.unwrap_or_default().iter().map(|key| ((*key).into(), Value::perhaps_absent((id, key)))));
        let result = |changed, failed: Value| {
            let Some(register) = task.register.clone() else { return Value::Null };
            let fields = [("changed".into(), Value::truth(changed)), ("failed".into(), failed)]
                .into_iter()
                .chain(fields.iter().cloned());
            let kind = if (is_command || own_keys.is_some()) && !is_judged && !may_break {
                ResultKind::Closed
            } else {
                ResultKind::Open
            };
            Value::Result(Rc::new(TaskResult { id, register, kind, fields: fields.collect() }))
        };
        let mut gives_up = Cond::NEVER;
        if is_judged || !task.changed_when.is_empty() {
            let judging = with_result(
                running,
                task.register.as_ref(),
                result(changed, Value::unknown((id, "failed"), Shape::Bool)),
            );
            let mut eval = Eval::new(self, &judging, Some(task));
            if !task.changed_when.is_empty() {
                changed = eval.all_hold(&task.changed_when);
            }
            if !task.failed_when.is_empty() {
                failed = eval.all_hold(&task.failed_when);
            }
            eval.reads.clear();
            gives_up = !eval.all_hold(&task.until);
            let reads = std::mem::take(&mut eval.reads);
            crate::rules::check_retry(self, task, &reads);
        }
        let looks_failed = self.logic.or(failed, gives_up);
        // Running out of retries marks the result as failed, but only `failed_when` decides whether the host stops.
        if task.failed_when.is_empty() {
            failed = looks_failed;
        }
        let (result, skipped) = (result(changed, Value::truth(looks_failed)), self.skipped(task, lane));
        let result = Value::choice(&mut self.logic, lane.guard, vec![(ran, result), (!ran, skipped)]);
        TaskOutcome { result, ran, changed: self.logic.and(ran, changed), failed: self.logic.and(ran, failed) }
    }

    fn skipped(&mut self, task: &Task, lane: &Lane) -> Value {
        let Some(register) = task.register.clone() else { return Value::Null };
        let earlier =
            self.state(lane.host).facts.writes(&register.name, false).next().map(|(when, it)| (when, Rc::clone(it)));
        let replaced = earlier.filter(|(_, write)| !write.was_read() && write.definition.place != register.place).map(|(when, write)| {
            let is_real = |value: &Value| matches!(value, Value::Result(it) if !matches!(it.kind, ResultKind::Skipped { .. }));
            let real = write.value.alternatives().into_iter().filter(|(_, value)| is_real(value));
            let was_real = real.fold(Cond::NEVER, |any, (cond, _)| self.logic.or(any, cond));
            (self.logic.and(when, was_real), Rc::clone(&write.definition))
        });
        let condition =
            task.inherited.when.iter().chain(lane.scope.conditions.iter().rev()).find_map(
                |condition| match condition {
                    Value::Lazy(template) => Some(template.span.clone()),
                    _ => None,
                },
            );
        let mut fields = item_fields(task, lane);
        fields.extend([("changed".into(), Value::Bool(false)), ("skipped".into(), Value::Bool(true))]);
        fields.extend(["skip_reason", "false_condition"].map(|key| (key.into(), Value::unknown(key, Shape::Any))));
        let kind = ResultKind::Skipped { condition, replaced };
        Value::Result(Rc::new(TaskResult { id: digest(("skipped", self.tick())), register, kind, fields }))
    }

    pub(super) fn loop_outcome(
        &mut self,
        task: &Task,
        lane: &Lane,
        turns: &[Lane],
        outcomes: Vec<TaskOutcome>,
    ) -> TaskOutcome {
        let id = digest(("results", self.tick()));
        let mut all = TaskOutcome { result: Value::Null, ran: Cond::NEVER, changed: Cond::NEVER, failed: Cond::NEVER };
        let (mut results, mut is_known) = (Vec::new(), true);
        for (turn, outcome) in turns.iter().zip(outcomes).filter(|(turn, _)| turn.is_dormant == lane.is_dormant) {
            let parts =
                [(&mut all.ran, outcome.ran), (&mut all.changed, outcome.changed), (&mut all.failed, outcome.failed)];
            for (any, cond) in parts {
                let here = if turn.guard == lane.guard { cond } else { self.logic.and(turn.guard, cond) };
                *any = self.logic.or(*any, here);
            }
            is_known &= turn.guard == lane.guard && turn.scope.iterations().next().is_some_and(|it| !it.is_summary);
            results.push(outcome.result);
        }
        if let Some(register) = task.register.clone() {
            let results = if is_known { Value::list(results) } else { Value::symbol(id, Shape::List) };
            let flags = [("changed", all.changed), ("failed", all.failed), ("skipped", !all.ran)];
            let flags = flags.map(|(key, cond)| {
                (key.into(), if is_known { Value::truth(cond) } else { Value::unknown((id, key), Shape::Bool) })
            });
            let fields = flags.into_iter().chain([("results".into(), results)]).collect();
            all.result = Value::Result(Rc::new(TaskResult { id, register, kind: ResultKind::Looped, fields }));
        }
        all
    }
}

/// The result of one turn of a loop holds its item.
fn item_fields(task: &Task, lane: &Lane) -> Vec<(Name, Value)> {
    let Some(iteration) = lane.scope.iterations().next().filter(|_| task.repeat.is_some()) else { return Vec::new() };
    let name = &iteration.variable.name;
    let own = [(Rc::clone(name), iteration.item.clone()), ("ansible_loop_var".into(), Value::Text(Rc::clone(name)))];
    own.into_iter().chain(iteration.counters.iter().cloned()).collect()
}

/// `until`, `changed_when` and `failed_when` see the task's own result above all else.
fn with_result(lane: &Lane, register: Option<&Rc<Definition>>, item: Value) -> Lane {
    let Some(variable) = register.cloned() else { return lane.clone() };
    let iteration = Iteration {
        variable,
        item,
        counters: Vec::new(),
        source: None,
        found_when: Cond::ALWAYS,
        entered: 0,
        is_summary: false,
        was_read: true.into(),
    };
    lane.with(|scope| scope.frames.push(Frame::Loop(Rc::new(iteration))))
}
