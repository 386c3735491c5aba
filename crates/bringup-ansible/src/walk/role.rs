//! Running roles, and exposing their variables to the play.

use std::cell::Cell;
use std::rc::Rc;

use crate::coverage::GapKind;
use crate::eval::{Eval, Folder};
use crate::logic::Cond;
use crate::roles::{Role, Variant};
use crate::syntax::{Action, FREE_FORM, Play, RoleEntry, Task, file_argument};
use crate::value::{Value, digest};
use crate::variables::{Pass, RoleScope, Vars};
use crate::world::{Lane, World};

const MAX_IMPORTS_SCANNED: usize = 2000;

/// How a role is asked for.
pub(super) struct Call {
    pub(super) vars: Rc<Vars>,
    pub(super) parameters: Rc<Vars>,
    pub(super) tasks_from: String,
    pub(super) handlers_from: String,
}

impl Default for Call {
    fn default() -> Self {
        Self { vars: Rc::default(), parameters: Rc::default(), tasks_from: "main".into(), handlers_from: "main".into() }
    }
}

impl Call {
    pub(super) fn of(entry: &RoleEntry) -> Self {
        Self { vars: Rc::clone(&entry.vars), parameters: Rc::clone(&entry.parameters), ..Self::default() }
    }
}

impl World {
    /// The role that the arguments of `include_role` or `import_role` name.
    pub(super) fn named_role(&mut self, arguments: &Value, lane: &Lane) -> Result<(Rc<Role>, Call), GapKind> {
        let text = |key| {
            arguments.get(key).map_or(Ok("main"), |it| it.as_str().ok_or(GapKind::ComputedPath)).map(String::from)
        };
        let name = ["name", "role", FREE_FORM].into_iter().find_map(|key| arguments.get(key));
        let name = name.and_then(Value::as_str).ok_or(GapKind::ComputedPath)?;
        let variant = Variant { defaults: text("defaults_from")?, vars: text("vars_from")? };
        let role = self.roles.get(&mut self.files, name, &lane.scope.play, lane.scope.own_role(), variant);
        let call = Call { tasks_from: text("tasks_from")?, handlers_from: text("handlers_from")?, ..Call::default() };
        self.absent_roles.extend(role.is_none().then(|| name.to_owned()));
        Ok((role.ok_or(GapKind::AbsentRole)?, call))
    }

    pub(super) fn expose(&self, role: &Rc<Role>, lane: &Lane) {
        let mut public = lane.scope.play.public_roles.borrow_mut();
        if !self.config.is("private_role_vars", &["true", "yes"]) && !lane.is_dormant {
            public.retain(|known| !Rc::ptr_eq(known, role));
            public.push(Rc::clone(role));
        }
    }

    /// Ansible loads `roles:` and every `import_role` with the play, so that their variables are there from its start.
    pub(super) fn expose_roles<'p>(
        &mut self,
        play: &'p Play,
        lanes: &[Lane],
    ) -> Vec<(&'p RoleEntry, Option<Rc<Role>>)> {
        let Some(lane) = lanes.first() else { return Vec::new() };
        let mut roles = Vec::new();
        for entry in &play.roles {
            let name = Eval::new(self, lane, None).without_reporting(|eval| eval.evaluate_fully(&entry.name));
            let role = name
                .as_str()
                .and_then(|name| self.roles.get(&mut self.files, name, &lane.scope.play, None, Variant::default()));
            role.iter().for_each(|role| self.expose(role, lane));
            roles.push((entry, role));
        }
        let mut budget = MAX_IMPORTS_SCANNED;
        for role in roles.iter().filter_map(|(_, role)| role.as_ref()) {
            self.expose_imports_of(role, &Call::default(), lane, &mut budget);
        }
        for tasks in [&play.post_tasks, &play.pre_tasks, &play.tasks] {
            self.expose_imports(tasks, lane, &mut budget);
        }
        self.report_faults(None);
        roles
    }

    fn expose_imports_of(&mut self, role: &Rc<Role>, call: &Call, lane: &Lane, budget: &mut usize) {
        let tasks = self
            .files
            .with_extension(&role.folder.join("tasks"), &call.tasks_from)
            .and_then(|it| self.files.tasks(&it));
        let inside = self.enter_role(role, call, std::slice::from_ref(lane));
        self.expose_imports(&tasks.unwrap_or_default(), &inside[0], budget);
    }

    pub(super) fn expose_imports(&mut self, tasks: &[Rc<Task>], lane: &Lane, budget: &mut usize) {
        for task in tasks {
            match &task.action {
                Action::Block { tasks, rescue, always } => {
                    [tasks, rescue, always].into_iter().for_each(|tasks| self.expose_imports(tasks, lane, budget));
                }
                Action::Include { is_role, is_static: true, arguments, .. } if *budget > 0 => {
                    *budget -= 1;
                    let mut eval = Eval::new(self, lane, Some(task));
                    let arguments = eval.without_reporting(|eval| eval.evaluate_fully(arguments));
                    if !is_role {
                        let path = Some(file_argument(&arguments)).filter(|path| path.is_known());
                        for (_, path) in eval.locate(path.unwrap_or(&Value::Null), &task.span, Folder::Tasks).files {
                            let tasks = self.files.tasks(&path).unwrap_or_default();
                            self.expose_imports(&tasks, lane, budget);
                        }
                    } else if let Ok((role, call)) = self.named_role(&arguments, lane) {
                        if arguments.get("public").and_then(Value::as_flag) != Some(false) {
                            self.expose(&role, lane);
                        }
                        self.add_role_handlers(&role, &call, &self.play.lanes.clone());
                        self.expose_imports_of(&role, &call, lane, budget);
                    }
                }
                _ => {}
            }
        }
    }

    pub(super) fn enter_role(&mut self, role: &Rc<Role>, call: &Call, lanes: &[Lane]) -> Vec<Lane> {
        let entered = self.tick();
        let inside = |lane: &Lane| {
            lane.with(|scope| {
                let (entry_vars, parameters) = (Rc::clone(&call.vars), Rc::clone(&call.parameters));
                let parent = scope.role.take();
                scope.role =
                    Some(Rc::new(RoleScope { role: Rc::clone(role), parent, entry_vars, parameters, entered }));
            })
        };
        lanes.iter().map(inside).collect()
    }

    /// An entry of `roles:` or of `dependencies:`.
    pub(super) fn run_entry(&mut self, entry: &RoleEntry, role: Option<&Rc<Role>>, lanes: &[Lane]) {
        let Some(role) = role else {
            self.absent_roles.extend(entry.name.as_str().map(str::to_owned));
            return lanes.iter().for_each(|lane| self.note_unread_source(lane, Some(GapKind::AbsentRole), &entry.span));
        };
        let mut lanes = self.inherit(lanes, &entry.inherited);
        // A role counts as having run only if one of its tasks did.
        lanes.retain(|lane| {
            let key = (lane.host, role.folder.clone(), entry.options);
            let is_new = role.allows_duplicates || !self.play.finished_roles.contains(&key);
            if lane.scope.conditions.is_empty() && lane.guard == Cond::ALWAYS && !lane.is_dormant {
                self.play.finished_roles.insert(key);
            }
            is_new
        });
        self.run_role(role, &Call::of(entry), &lanes);
    }

    pub(super) fn run_role(&mut self, role: &Rc<Role>, call: &Call, lanes: &[Lane]) {
        if lanes.is_empty() || self.is_exhausted() {
            return;
        }
        self.steps += 10;
        self.add_role_handlers(role, call, lanes);
        let pass = Rc::new(Pass { series: digest(&role.folder), repeats: None, ended: Cell::new(u64::MAX) });
        let inside = self.enter_role(role, call, lanes);
        let inside: Vec<Lane> =
            inside.iter().map(|lane| lane.with(|scope| scope.passes.push(Rc::clone(&pass)))).collect();
        for (entry, dependency) in &role.dependencies {
            self.run_entry(entry, dependency.as_ref(), &inside);
        }
        if let Some(path) = self.files.with_extension(&role.folder.join("tasks"), &call.tasks_from) {
            let before: Vec<_> = lanes.iter().map(|lane| (lane.host, self.state(lane.host).left_role)).collect();
            self.run_file(&path, &inside);
            for (host, left_role) in before {
                self.state(host).left_role = left_role;
            }
        }
        pass.ended.set(self.tick());
    }
}
