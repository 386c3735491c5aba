//! Handlers, which run at the next flush on the hosts that notified them.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::role::Call;
use crate::eval::Eval;
use crate::logic::Cond;
use crate::roles::Role;
use crate::syntax::{Action, Task};
use crate::value::Value;
use crate::world::{Lane, World};

pub(super) struct Handler {
    task: Rc<Task>,
    /// Its name and what it listens to.
    topics: Vec<Rc<str>>,
    lanes: Vec<Lane>,
    notified: BTreeMap<usize, Cond>,
}

impl World {
    pub(super) fn add_role_handlers(&mut self, role: &Rc<Role>, call: &Call, lanes: &[Lane]) {
        for role in role.with_dependencies() {
            let path = self.files.with_extension(&role.folder.join("handlers"), &call.handlers_from);
            if let Some(tasks) = path.and_then(|path| self.files.tasks(&path)) {
                let inside = self.enter_role(role, call, lanes);
                self.add_handlers(&tasks, &inside);
            }
        }
    }

    pub(super) fn add_handlers(&mut self, tasks: &[Rc<Task>], lanes: &[Lane]) {
        for task in tasks {
            if let Action::Block { tasks, .. } = &task.action {
                let inside = self.inherit(lanes, &task.inherited);
                self.add_handlers(tasks, &inside);
            } else if let Some(known) = self.play.handlers.iter_mut().find(|known| Rc::ptr_eq(&known.task, task)) {
                let live = lanes.iter().filter(|lane| !lane.is_dormant);
                known.lanes.splice(0..0, live.cloned());
                known.lanes.truncate(self.play.lanes.len() * 2);
            } else if let Some(lane) = lanes.first() {
                let mut eval = Eval::new(self, lane, None);
                let topics = task
                    .title
                    .iter()
                    .chain(&task.listen)
                    .map(|it| eval.without_reporting(|eval| eval.evaluate_fully(it)).printed());
                let topics = topics.collect();
                self.play.handlers.push(Handler {
                    task: Rc::clone(task),
                    topics,
                    lanes: lanes.to_vec(),
                    notified: BTreeMap::new(),
                });
            }
        }
    }

    pub(super) fn notify(&mut self, topic: &Value, host: usize, when: Cond) {
        let topic = topic.printed();
        let topic = topic.rsplit(" : ").next().unwrap_or_default();
        for handler in self.play.handlers.iter_mut().filter(|it| it.topics.iter().any(|known| &**known == topic)) {
            let notified = handler.notified.entry(host).or_insert(Cond::NEVER);
            *notified = self.logic.or(*notified, when);
        }
    }

    pub(super) fn flush_handlers(&mut self, lanes: &[Lane]) {
        for index in 0..self.play.handlers.len() {
            let (handler, mut due) = (&mut self.play.handlers[index], Vec::new());
            for lane in lanes.iter().filter(|lane| !lane.is_dormant) {
                let Some(notified) = handler.notified.get_mut(&lane.host) else { continue };
                let guard = self.logic.and(*notified, lane.guard);
                *notified = self.logic.and(*notified, !lane.guard);
                let own = handler.lanes.iter().find(|own| own.host == lane.host);
                due.extend(own.map(|own| Lane { guard, is_dormant: false, ..own.clone() }));
            }
            due.retain(|lane| lane.guard != Cond::NEVER);
            let task = Rc::clone(&handler.task);
            self.tasks(&[task], &due);
        }
    }

    pub(super) fn visit_idle_handlers(&mut self) {
        for handler in std::mem::take(&mut self.play.handlers) {
            let lane = handler.lanes.first().map(|lane| Lane { is_dormant: true, ..lane.clone() });
            self.tasks(&[handler.task], lane.as_slice());
        }
    }
}
