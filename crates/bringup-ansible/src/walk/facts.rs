//! `set_fact`, `include_vars` and `register`.

use std::cell::Cell;
use std::rc::Rc;

use bringup_model::Span;

use crate::coverage::GapKind;
use crate::eval::{Eval, Folder, Read};
use crate::files::{folder_of, normalised, vars_files_in};
use crate::logic::Cond;
use crate::syntax::{Action, Task, file_argument};
use crate::value::{HOLE_END, HOLE_START, Name, Shape, Value};
use crate::variables::{Definition, FactWrite, Layer, Readers};
use crate::world::{Lane, World};

impl World {
    /// The hosts that get a task's facts.
    pub(super) fn fact_hosts(&mut self, lane: &Lane, hosts: &[usize], delegate: Option<&Value>) -> Vec<usize> {
        let Some(delegate) = delegate.filter(|_| lane.scope.flags.delegate_facts) else { return hosts.to_vec() };
        if let Some(host) = delegate.as_str().and_then(|name| self.inventory.host(name)) {
            return vec![host];
        }
        self.state(lane.host);
        self.states.iter_mut().for_each(|state| state.is_opaque |= !lane.is_dormant);
        Vec::new()
    }

    /// Notes a task whose facts can't be told, for the hosts that get them.
    pub(super) fn note_unknown_facts(&mut self, lane: &Lane, hosts: &[usize], kind: Option<GapKind>, span: &Span) {
        for &host in hosts {
            self.note_unread_source(&Lane { host, ..lane.clone() }, kind, span);
        }
    }

    /// Notes a fact of whose name only the start and the end may be known.
    fn note_unknown_name(&mut self, lane: &Lane, hosts: &[usize], name: &Value, span: &Span) {
        if !lane.is_dormant {
            self.gap(GapKind::ComputedName, span);
        }
        for (_, name) in name.alternatives() {
            let name = name.printed();
            let ends = [name.split(HOLE_START).next(), name.rsplit(HOLE_END).next()];
            let ends: (String, String) = ends.map(|text| text.unwrap_or_default().trim().to_owned()).into();
            for host in hosts.iter().filter(|_| !lane.is_dormant) {
                self.state(*host).computed_names.insert(ends.clone());
            }
            self.computed_names.insert(ends);
        }
    }

    /// `reads` are those of the value and of the task's `when`.
    pub(super) fn write(
        &mut self,
        task: &Task,
        lane: &Lane,
        hosts: &[usize],
        fact: (Rc<Definition>, Value),
        chosen_when: Cond,
        reads: &[Read],
    ) {
        let ((definition, mut value), scope) = (fact, &lane.scope);
        let reads = || reads.iter().chain(&scope.tested);
        let own_reads = || reads().filter(|read| read.name == definition.name);
        let mut builds_on = Vec::new();
        for winner in own_reads().filter_map(|read| read.winner.as_ref()) {
            builds_on.push(winner.definition.place);
            builds_on.extend(winner.write.iter().flat_map(|write| &write.builds_on));
        }
        builds_on.sort_unstable();
        builds_on.dedup();
        let is_own =
            |name: &str| matches!(&task.action, Action::SetFact(all) if all.iter().any(|it| &*it.1.name == name));
        let is_counter =
            |name: &str| scope.iterations().flat_map(|it| &it.counters).any(|(counter, _)| &**counter == name);
        let is_derived = own_reads().next().is_some();
        // Two items stand for a whole list, so what is gathered from them is not all of it.
        if is_derived && definition.layer == Layer::SetFact && scope.iterations().any(|it| it.is_summary) {
            value = value.widened();
        }
        if let Value::Unknown(unknown) = &mut value {
            unknown.may_be_absent = false;
        }
        let arguments = match &task.action {
            Action::Module { arguments, .. } if definition.layer == Layer::Register => arguments.clone(),
            _ => Value::Null,
        };
        let refines = self.refined_text(lane, &definition, reads());
        let asks_for_groups = |condition: &Value| ["groups", "group_names"].iter().any(|name| condition.mentions(name));
        let write = FactWrite {
            is_for_some_groups: task.inherited.when.iter().chain(&scope.conditions).any(asks_for_groups),
            is_conditional: !task.inherited.when.is_empty()
                || !scope.conditions.is_empty()
                || !scope.tested.is_empty()
                || scope.is_in_recovery,
            is_carried: is_derived || reads().any(|read| is_own(&read.name) || is_counter(&read.name)),
            is_derived,
            time: self.tick(),
            task: task.span.clone(),
            scope: Rc::clone(scope),
            readers: Cell::new(Readers::default()),
            definition,
            value,
            chosen_when,
            builds_on,
            arguments,
            refines,
        };
        let write = Rc::new(write);
        for &host in hosts {
            self.state(host);
            let facts = &mut self.states[self.inventory.hosts[host].stand_in].facts;
            if lane.is_dormant {
                facts.record_dormant(Rc::clone(&write));
            } else {
                facts.record(&mut self.logic, lane.guard, Rc::clone(&write));
            }
        }
    }

    fn refined_text<'r>(
        &mut self,
        lane: &Lane,
        fact: &Definition,
        reads: impl Iterator<Item = &'r Read>,
    ) -> Option<Name> {
        let mut results = reads.filter_map(|read| read.winner.as_ref()?.write.as_ref());
        if fact.layer != Layer::SetFact || !results.any(|result| result.arguments.mentions(&fact.name)) {
            return None;
        }
        Eval::new(self, lane, None).candidates(&fact.name).first()?.value().as_str().map(Name::from)
    }

    /// All values are evaluated before any is set.
    pub(super) fn set_facts(
        &mut self,
        task: &Task,
        lane: &Lane,
        hosts: &[usize],
        facts: &[(Value, Rc<Definition>)],
        tested: &[Read],
    ) {
        let mut evaluated = Vec::new();
        for (name, definition) in facts {
            let mut eval = Eval::new(self, lane, Some(task));
            let (name, value) = (eval.evaluate_fully(name), eval.evaluate_fully(&definition.value));
            let reads = [&eval.reads[..], tested].concat();
            match name.as_str() {
                Some(name) if name == &*definition.name => evaluated.push((Rc::clone(definition), value, reads)),
                Some(name) => {
                    let named = Definition::new(
                        name,
                        Layer::SetFact,
                        Value::Null,
                        definition.key.clone(),
                        definition.written.clone(),
                    );
                    evaluated.push((self.files.reader(&definition.key.source).define(named), value, reads));
                }
                None => self.note_unknown_name(lane, hosts, &name, &definition.key),
            }
        }
        for (definition, value, reads) in evaluated {
            self.write(task, lane, hosts, (definition, value), Cond::ALWAYS, &reads);
        }
    }

    pub(super) fn include_vars(&mut self, task: &Task, lane: &Lane, hosts: &[usize], written: &Value, tested: &[Read]) {
        let mut eval = Eval::new(self, lane, Some(task));
        let arguments = eval.evaluate_fully(written);
        let (files, gap) = if let Some(folder) = arguments.get("dir") {
            let bases =
                lane.scope.own_role().into_iter().flat_map(|role| [role.folder.join("vars"), role.folder.clone()]);
            let mut bases =
                bases.chain([folder_of(self.files.path_of(&task.span)).to_owned(), lane.scope.play.folder.clone()]);
            let found =
                folder.as_str().and_then(|name| bases.find_map(|base| Some(base.join(name)).filter(|it| it.is_dir())));
            let is_filtered =
                ["files_matching", "ignore_files", "depth"].iter().any(|key| arguments.get(key).is_some());
            let is_loaded = if is_filtered { self.logic.vague(arguments.id()) } else { Cond::ALWAYS };
            let files = found.iter().flat_map(|folder| vars_files_in(&normalised(folder)));
            (files.map(|file| (is_loaded, file)).collect(), found.is_none().then_some(GapKind::ComputedPath))
        } else {
            let located = eval.follow(file_argument(written), file_argument(&arguments), &task.span, Folder::Vars);
            (located.files, located.gap)
        };
        let (mut loaded, mut is_partial) = (Vec::new(), gap.is_some());
        for (cond, file) in files {
            let vars = self.files.vars(&file, Layer::IncludeVars);
            is_partial |= vars.is_incomplete;
            loaded.push((cond, vars));
        }
        if let Some(name) = arguments.get("name").and_then(Value::as_str) {
            let value = match loaded.as_slice() {
                [(Cond::ALWAYS, vars)] if !is_partial => {
                    Value::map(vars.all.iter().map(|it| (Rc::clone(&it.name), it.value.clone())).collect())
                }
                _ => Value::unknown((arguments.id(), lane.host), Shape::Map),
            };
            let definition = Definition::new(name, Layer::IncludeVars, Value::Null, task.span.clone(), None);
            let definition = self.files.reader(&task.span.source).define(definition);
            return self.write(task, lane, hosts, (definition, value), Cond::ALWAYS, tested);
        }
        if let Some(name) = arguments.get("name") {
            return self.note_unknown_name(lane, hosts, name, &task.span);
        }
        if is_partial {
            self.note_unknown_facts(lane, hosts, gap, &task.span);
            hosts.iter().for_each(|host| self.state(*host).has_unread_variables |= gap != Some(GapKind::ComputedPath));
        }
        let own_turn = lane.scope.iterations().next().filter(|_| task.repeat.is_some());
        for (cond, vars) in loaded {
            let chosen_when = self.logic.and(cond, own_turn.map_or(Cond::ALWAYS, |turn| turn.found_when));
            let lane = Lane { guard: self.logic.and(lane.guard, cond), ..lane.clone() };
            for definition in &vars.all {
                self.steps += 1;
                self.write(task, &lane, hosts, (Rc::clone(definition), definition.value.clone()), chosen_when, tested);
            }
        }
    }

    pub(super) fn register(&mut self, task: &Task, lane: &Lane, hosts: &[usize], result: Value, tested: &[Read]) {
        if let Some(definition) = &task.register {
            self.write(task, lane, hosts, (Rc::clone(definition), result), Cond::ALWAYS, tested);
        }
    }
}
