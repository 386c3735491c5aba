//! Reading a name.

use std::rc::Rc;

use super::{Eval, Missing, MissingKind, Origin, Read};
use crate::jinja::{Expr, Site};
use crate::logic::Cond;
use crate::roles::Role;
use crate::rules::{self, Absence};
use crate::value::{Name, Shape, Value, digest};
use crate::variables::{Candidate, Layer, PlayScope, Scope};

impl Eval<'_> {
    pub(super) fn variable(&mut self, name: &Name, site: &Site) -> Value {
        if let Some(local) = self.locals.iter().rev().find(|local| local.name == *name) {
            return self.each(&local.value.clone(), |_, value| value.clone());
        }
        let counter = self.lane.scope.iterations().flat_map(|it| &it.counters).find(|(counter, _)| counter == name);
        if let Some((_, value)) = counter {
            self.reads.push(Read { name: Rc::clone(name), winner: None, when: Cond::ALWAYS, is_direct: false });
            return value.clone();
        }
        self.magic_variable(name).unwrap_or_else(|| self.resolve(name, site))
    }

    pub(crate) fn candidates(&mut self, name: &str) -> Vec<Candidate> {
        let (world, lane) = (&mut *self.world, &self.lane);
        let inventory = world.inventory.vars(&mut world.files, lane.host, &lane.scope.play.folder);
        world.state(lane.host).is_opaque |= inventory.is_incomplete;
        let facts = &world.states[world.inventory.hosts[lane.host].stand_in].facts;
        lane.scope.candidates(name, &world.extra, &inventory, facts, lane.is_dormant)
    }

    fn resolve(&mut self, name: &Name, site: &Site) -> Value {
        let record = self.world.reads.note(name, site);
        if self.lane.guard == Cond::NEVER {
            return Value::unknown(name, Shape::Any);
        }
        let candidates = self.candidates(name);
        let (mut alternatives, mut rest) = (Vec::new(), Cond::ALWAYS);
        for index in 0..=candidates.len() {
            let exists = candidates.get(index).map_or(Cond::ALWAYS, |candidate| candidate.when);
            let wins = self.world.logic.and(rest, exists);
            let value = self.under(wins, |eval| {
                (eval.lane.guard != Cond::NEVER).then(|| eval.read(name, site, record, &candidates, index))
            });
            alternatives.extend(value.map(|value| (wins, value)));
            rest = self.world.logic.and(rest, !exists);
            if self.world.logic.and(self.lane.guard, rest) == Cond::NEVER {
                break;
            }
        }
        if alternatives.len() == 1 && !matches!(alternatives[0].1, Value::Choice(_)) {
            return alternatives.remove(0).1;
        }
        self.choice(alternatives)
    }

    /// The value where the candidate at `index` wins, or where none does if that is past the end.
    fn read(&mut self, name: &Name, site: &Site, record: usize, candidates: &[Candidate], index: usize) -> Value {
        let winner = candidates.get(index);
        let read = Read {
            name: Rc::clone(name),
            winner: winner.cloned(),
            when: self.lane.guard,
            is_direct: self.trail.is_empty(),
        };
        let is_refused = !self.world.refused.is_empty() && self.world.refused.contains(&read.key());
        let replacement = read.key();
        self.reads.push(read);
        if self.is_observed() {
            self.world.reads.note_outcome(record, self.lane.host, winner.map(|winner| &*winner.definition));
        }
        if is_refused {
            return Value::symbol(replacement, Shape::Any);
        }
        let Some(winner) = winner else { return self.absent(name, site, candidates) };
        let is_merged = winner.value().shape() == Shape::Map
            && candidates.len() > index + 1
            && self.world.config.is("hash_behaviour", &["merge"]);
        if self.is_observed() && !is_merged {
            if !self.is_through_hostvars {
                rules::check_read(self, site, candidates, index);
            }
            self.mark_read(winner);
        }
        match winner.value() {
            value if is_merged => value.widened(),
            // Whoever calls the role may turn its switches, and fill in what is empty.
            value
                if self.world.is_role_alone
                    && winner.layer() == Layer::RoleDefault
                    && (value.is_placeholder() || value.shape() == Shape::Bool) =>
            {
                Value::unknown(winner.definition.place, Shape::Any)
            }
            value => self.force_from(site, value),
        }
    }

    pub(super) fn force_from(&mut self, site: &Site, value: &Value) -> Value {
        self.trail.push(site.clone());
        let value = self.force(value);
        self.trail.pop();
        value
    }

    fn mark_read(&self, winner: &Candidate) {
        if let Some(iteration) = &winner.iteration {
            iteration.was_read.set(true);
        }
        if let Some(write) = &winner.write {
            let mut readers = write.readers.get();
            let is_own = Role::is_same(winner.role.as_ref(), self.lane.scope.own_role());
            *(if is_own { &mut readers.own_role } else { &mut readers.others }) = true;
            write.readers.set(readers);
        }
    }

    fn absent(&mut self, name: &Name, site: &Site, candidates: &[Candidate]) -> Value {
        if let Some(value) = self.provided_by_ansible(name) {
            return value;
        }
        let (host, scope) = (self.lane.host, Rc::clone(&self.lane.scope));
        let is_unread = scope.play_files.is_incomplete
            || scope.roles().any(|it| it.role.vars.is_incomplete || it.role.defaults.is_incomplete)
            || scope.play.public_roles.borrow().iter().any(|it| it.vars.is_incomplete || it.defaults.is_incomplete);
        // A registered name is no input, and nor is one of a role's own that the role says nothing of.
        let is_registered = candidates.iter().any(|candidate| candidate.layer() == Layer::Register);
        let is_own = self.world.is_role_alone
            && scope.own_role().is_some_and(|role| {
                role.has_prefix_of(name)
                    && !role.mentions(&mut self.world.files, name)
                    && !self.is_setting_of_choice(role, name)
            });
        // Nor is a loop's variable, though whoever calls a role may do so in a loop.
        let own_loop = self.task.and_then(|task| task.repeat.as_ref());
        let is_item = own_loop.is_some_and(|repeat| self.is_title && repeat.variable.name == *name)
            || (&**name == "item" && !self.world.is_role_alone && !self.is_through_hostvars);
        let is_private = is_registered || is_own || is_item;
        let absence = Absence {
            may_be_in_file: self.world.state(host).has_unread_variables,
            named_for: scope.own_role().filter(|role| role.has_prefix_of(name)).cloned(),
            name: Rc::clone(name),
            host,
            is_opaque: (is_unread && !is_item) || (self.world.state(host).may_have(name) && !is_private),
            is_open: (self.is_supposed() && !is_item) || (self.world.is_role_alone && !is_private),
            is_through_hostvars: self.is_through_hostvars,
            via: self.trail.first().cloned(),
            skipped: candidates.iter().filter_map(|candidate| candidate.write.clone()).collect(),
        };
        rules::note_absent(self, site, &absence);
        let (id, may_be_supplied) = (digest((host, name)), absence.is_open || absence.is_opaque);
        let missing = Value::Missing(Rc::new(Missing { id, site: site.clone(), cause: MissingKind::Name(absence) }));
        if !may_be_supplied || !candidates.is_empty() {
            return missing;
        }
        let is_supplied = self.world.logic.atom(digest(("supplied", id)));
        self.choice(vec![(is_supplied, Value::symbol(id, Shape::Any)), (!is_supplied, missing)])
    }

    /// Whether the name is read only where the caller has picked the variant that it is named for, as `dns_azure_tenant` is
    /// under `dns_provider == 'azure'`. Such a setting can have no default, and comes with the choice.
    fn is_setting_of_choice(&mut self, role: &Role, name: &str) -> bool {
        let words = format!("{}_", name.trim_start_matches('_').get(role.name.len()..).unwrap_or_default());
        let is_picked = self.world.logic.is_any_text(|text| words.contains(&format!("_{}_", text.replace('-', "_"))));
        !name.starts_with('_') && self.world.logic.implies(self.lane.guard, is_picked)
    }

    /// `hostvars[host][name]`, which sees no variables of plays, roles or tasks.
    pub(super) fn host_variable(&mut self, host: usize, name: &Name, site: &Site) -> Value {
        let play = Rc::new(PlayScope { folder: self.lane.scope.play.folder.clone(), ..PlayScope::default() });
        let scope = Rc::new(Scope { play, failure: self.lane.scope.failure, ..Scope::default() });
        let before = (
            std::mem::replace(&mut self.lane.host, host),
            std::mem::replace(&mut self.lane.scope, scope),
            std::mem::replace(&mut self.is_through_hostvars, true),
        );
        let value = self.magic_variable(name).unwrap_or_else(|| self.resolve(name, site));
        let value = self.expand(&value);
        (self.lane.host, self.lane.scope, self.is_through_hostvars) = before;
        value
    }

    /// For a loop's item, this is the variable that holds the list.
    pub(super) fn origin(&mut self, expr: &Expr) -> Option<Origin> {
        let name = expr.root()?;
        if let Some(local) = self.locals.iter().rev().find(|local| local.name == *name) {
            return local.origin.clone();
        }
        let (logic, guard) = (&mut self.world.logic, self.lane.guard);
        let is_named = |read: &&Read| read.name == *name || &**name == "hostvars";
        let read = self.reads.iter().rev().filter(is_named).find(|read| logic.and(guard, read.when) != Cond::NEVER)?;
        let winner = read.winner.as_ref()?;
        let definition = winner.iteration.as_ref().and_then(|it| it.source.as_ref()).unwrap_or(&winner.definition);
        Some(Rc::clone(definition))
    }
}
