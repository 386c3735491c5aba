//! Includes and imports of tasks and roles.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::MAX_INCLUDE_DEPTH;
use super::role::Call;
use crate::coverage::GapKind;
use crate::eval::{Eval, Folder};
use crate::logic::Cond;
use crate::roles::Role;
use crate::rules;
use crate::syntax::{Action, Task, file_argument};
use crate::value::{Shape, Value};
use crate::variables::Pass;
use crate::world::{Lane, World};

/// A file that includes itself, as one that retries does, is followed this many times.
const MAX_RECURSION: usize = 2;

/// How often one include is followed, in all the loops around it.
const MAX_VISITS: usize = 200;

enum Included {
    File(PathBuf),
    Role { role: Rc<Role>, call: Call, is_public: bool },
}

/// The hosts that go through one file or role together.
struct Visit {
    turn: usize,
    target: Included,
    lanes: Vec<Lane>,
}

impl Included {
    fn key(&self) -> (&Path, &str) {
        match self {
            Self::File(path) => (path, ""),
            Self::Role { role, call, .. } => (&role.folder, &call.tasks_from),
        }
    }
}

impl World {
    /// Ansible evaluates an include for every host and item before it runs any of what is included.
    pub(super) fn include(&mut self, task: &Task, lanes: &[Lane]) {
        let Action::Include { is_static, apply, .. } = &task.action else { return };
        let (mut visits, mut looping) = (Vec::<Visit>::new(), Vec::new());
        let entered = self.tick();
        if *is_static {
            for lane in self.inherit(lanes, &task.inherited) {
                self.plan_visit(task, &lane, 0, &mut visits);
            }
        }
        for (index, lane) in lanes.iter().enumerate().filter(|_| !is_static) {
            let mut lane = lane.with(|scope| scope.push_vars(&task.inherited.vars, entered));
            lane.is_dormant |= task.inherited.flags.is_opt_in;
            let may_run = match &task.repeat {
                Some(repeat) => self.may_run(task, repeat, &lane),
                None => self.verdict(task, &lane).holds,
            };
            if index == 0 {
                self.title(task, &lane, may_run);
            }
            let turns = task
                .repeat
                .as_ref()
                .map_or_else(|| vec![lane.clone()], |it| self.loop_lanes(task, it, &lane, entered, may_run));
            for (number, turn) in turns.iter().enumerate() {
                let verdict = self.verdict(task, turn);
                if let Some(running) = self.running_lane(task, turn, verdict.holds) {
                    let running =
                        running.with(|scope| scope.tested.extend_from_slice(&verdict.reads[verdict.own_from..]));
                    self.plan_visit(task, &running, number, &mut visits);
                }
            }
            self.register(task, &lane, &[lane.host], Value::unknown(entered, Shape::Map), &[]);
            looping.push((lane, may_run));
        }
        visits.sort_by_key(|visit| visit.turn);
        for visit in visits {
            let mut lanes = self.inherit(&visit.lanes, apply);
            let repeats = task.repeat.as_ref().map(|repeat| Rc::clone(&repeat.variable));
            let pass = Rc::new(Pass { series: entered, repeats, ended: Cell::new(u64::MAX) });
            if task.repeat.is_some() {
                lanes.iter_mut().for_each(|lane| Rc::make_mut(&mut lane.scope).passes.push(Rc::clone(&pass)));
            }
            self.visit(task, &visit.target, &lanes);
            pass.ended.set(self.tick());
        }
        for (lane, may_run) in looping {
            rules::check_shared_variable(self, task, &lane, may_run);
        }
    }

    fn plan_visit(&mut self, task: &Task, lane: &Lane, turn: usize, visits: &mut Vec<Visit>) {
        let Action::Include { is_role, is_static, arguments: written, .. } = &task.action else { return };
        let mut eval = Eval::new(self, lane, Some(task));
        let arguments = eval.evaluate_fully(written);
        if *is_static {
            rules::check_import(&mut eval, written);
        }
        let mut targets = Vec::new();
        if *is_role {
            let found = self.named_role(&arguments, lane);
            if let Some((_, Value::Lazy(template))) = written.entries().iter().find(|(_, value)| !value.is_settled()) {
                self.note_templated_path(lane, &template.span, found.as_ref().err().copied());
            }
            let is_public = arguments.get("public").map_or(*is_static, |flag| flag.as_flag() != Some(false));
            match found {
                Ok((role, call)) => targets.push((Cond::ALWAYS, Included::Role { role, call, is_public })),
                Err(gap) => self.note_unread_source(lane, Some(gap), &task.span),
            }
        } else {
            let located = eval.follow(file_argument(written), file_argument(&arguments), &task.span, Folder::Tasks);
            if located.gap.is_some() {
                self.note_unread_source(lane, None, &task.span);
            }
            targets.extend(located.files.into_iter().map(|(cond, path)| (cond, Included::File(path))));
        }
        for (cond, target) in targets {
            let lane = Lane { guard: self.logic.and(lane.guard, cond), ..lane.clone() };
            let is_shared = |visit: &&mut Visit| {
                visit.turn == turn
                    && visit.target.key() == target.key()
                    && visit.lanes.iter().all(|it| it.host != lane.host)
            };
            match visits.iter_mut().find(is_shared) {
                Some(visit) => visit.lanes.push(lane),
                None => visits.push(Visit { turn, target, lanes: vec![lane] }),
            }
        }
    }

    fn visit(&mut self, task: &Task, target: &Included, lanes: &[Lane]) {
        if self.play.open_files.len() >= MAX_INCLUDE_DEPTH || task.visits.borrow().len() > MAX_VISITS {
            return lanes.iter().for_each(|lane| self.note_unread_source(lane, Some(GapKind::Limit), &task.span));
        }
        match target {
            Included::File(path) => self.run_file(path, lanes),
            Included::Role { role, call, is_public } => {
                let is_exposed =
                    |lane: &Lane| lane.scope.play.public_roles.borrow().iter().any(|it| Rc::ptr_eq(it, role));
                let is_static = matches!(task.action, Action::Include { is_static: true, .. });
                for lane in lanes.iter().filter(|lane| *is_public && !(is_static && is_exposed(lane))) {
                    self.expose(role, lane);
                }
                self.run_role(role, call, lanes);
            }
        }
    }

    pub(super) fn run_file(&mut self, path: &Path, lanes: &[Lane]) {
        if self.play.open_files.iter().filter(|open| *open == path).count() >= MAX_RECURSION {
            return;
        }
        let Some(tasks) = self.files.tasks(path) else {
            self.report_faults(lanes.first());
            return lanes
                .iter()
                .filter(|lane| !lane.is_dormant)
                .for_each(|lane| self.state(lane.host).is_opaque = true);
        };
        self.play.open_files.push(path.to_owned());
        self.tasks(&tasks, lanes);
        self.play.open_files.pop();
    }
}
