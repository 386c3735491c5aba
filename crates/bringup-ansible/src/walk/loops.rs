//! The turns of a task: one, or one for each item of its loop.

use std::cell::Cell;
use std::rc::Rc;

use crate::eval::{Eval, Read};
use crate::logic::Cond;
use crate::rules;
use crate::syntax::{Action, Loop, Task};
use crate::value::{Shape, Value};
use crate::variables::{Definition, Frame, Iteration};
use crate::world::{Lane, World};

const MAX_ITEMS: usize = 64;
const MAX_ITEMS_INCLUDED: usize = 12;

/// Where a task's `when` holds, and what it read to tell.
pub(super) struct WhenResult {
    pub(super) holds: Cond,
    pub(super) reads: Vec<Read>,
    /// Where the reads of the task's own `when` start, after those that it inherits.
    pub(super) own_from: usize,
}

impl World {
    pub(super) fn verdict(&mut self, task: &Task, lane: &Lane) -> WhenResult {
        let mut eval = Eval::new(self, lane, Some(task));
        let inherited = eval.all_hold(&lane.scope.conditions);
        let own_from = eval.reads.len();
        let own = eval.under(inherited, |eval| eval.all_hold(&task.inherited.when));
        let reads = eval.reads;
        let holds = self.logic.and(inherited, own);
        let holds = match self.logic.and(lane.guard, holds) {
            Cond::NEVER => Cond::NEVER,
            both if both == lane.guard => Cond::ALWAYS,
            _ => holds,
        };
        WhenResult { holds, reads, own_from }
    }

    /// Where the task's `when` may hold for some item. Elsewhere Ansible forgives an undefined list.
    pub(super) fn may_run(&mut self, task: &Task, repeat: &Loop, lane: &Lane) -> Cond {
        let any =
            iteration_lane(lane, repeat, (0, Value::unknown("any item", Shape::Any)), Cond::ALWAYS, None, 0, true);
        Eval::new(self, &any, Some(task))
            .without_reporting(|eval| eval.all_hold(lane.scope.conditions.iter().chain(&task.inherited.when)))
    }

    /// A lane for each item. A list that isn't known, or is too long, has two items that stand for the rest.
    pub(super) fn loop_lanes(
        &mut self,
        task: &Task,
        repeat: &Loop,
        lane: &Lane,
        entered: u64,
        may_run: Cond,
    ) -> Vec<Lane> {
        let mut eval = Eval::new(self, lane, Some(task));
        eval.reported_when = may_run;
        // `first_found` passes over the paths that are undefined.
        let forgives = repeat.lookup.as_deref() == Some("first_found");
        let over = if forgives {
            eval.without_reporting(|eval| eval.evaluate_fully(&repeat.over))
        } else {
            eval.evaluate_fully(&repeat.over)
        };
        let first_read =
            eval.reads.first().filter(|_| matches!(repeat.over, Value::Lazy(_))).and_then(|read| read.winner.as_ref());
        let source = first_read.map(|it| {
            it.iteration.as_ref().and_then(|it| it.source.clone()).unwrap_or_else(|| Rc::clone(&it.definition))
        });
        let list = eval.each(&over, |eval, over| {
            rules::check_loop(eval, repeat, over, source.as_ref());
            match &repeat.lookup {
                Some(name) => eval.with_lookup(name, over.as_items(), &repeat.variable.key),
                None => over.clone(),
            }
        });
        let limit = if matches!(task.action, Action::Include { .. }) { MAX_ITEMS_INCLUDED } else { MAX_ITEMS };
        let mut lanes = Vec::new();
        for (cond, list) in list.alternatives() {
            let lane = Lane { guard: self.logic.and(lane.guard, cond), ..lane.clone() };
            let known = if let Value::List(list) = &list { list.items.as_slice() } else { &[] };
            let is_complete = matches!(list, Value::List(_)) && known.len() <= limit;
            let rest = (0..if is_complete { 0 } else { 2 })
                .map(|index| Value::unknown((list.id(), "item", index), Shape::Any));
            for item in known.iter().take(limit).cloned().chain(rest).enumerate() {
                let is_summary = !is_complete && item.0 >= known.len().min(limit);
                lanes.push(iteration_lane(
                    &lane,
                    repeat,
                    item,
                    if forgives { cond } else { Cond::ALWAYS },
                    source.clone(),
                    entered,
                    is_summary,
                ));
            }
        }
        if lanes.is_empty() && task.visits.borrow().len() == 1 {
            let item = (0, Value::unknown(entered, Shape::Any));
            lanes.push(Lane {
                is_dormant: true,
                ..iteration_lane(lane, repeat, item, Cond::ALWAYS, None, entered, true)
            });
        }
        lanes
    }
}

fn iteration_lane(
    lane: &Lane,
    repeat: &Loop,
    (index, item): (usize, Value),
    found_when: Cond,
    source: Option<Rc<Definition>>,
    entered: u64,
    is_summary: bool,
) -> Lane {
    let position = i64::try_from(index).map_or(Value::Null, Value::Int);
    let mut counters: Vec<_> = repeat.index.iter().map(|name| (Rc::clone(name), position.clone())).collect();
    if repeat.is_extended {
        let first = Value::unknown((entered, index), Shape::Map);
        counters.push(("ansible_loop".into(), first));
    }
    let variable = Rc::clone(&repeat.variable);
    let iteration =
        Iteration { variable, item, counters, source, found_when, entered, is_summary, was_read: Cell::new(false) };
    lane.with(|scope| scope.frames.push(Frame::Loop(Rc::new(iteration))))
}
