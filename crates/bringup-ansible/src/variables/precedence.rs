//! Ansible's order of precedence, as its `VariableManager.get_vars` merges the layers.

use std::rc::Rc;

use super::{Definition, FactWrite, Facts, Frame, Iteration, Layer, Scope, Vars};
use crate::logic::Cond;
use crate::roles::Role;
use crate::value::Value;

/// A definition that a read can see.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub(crate) definition: Rc<Definition>,
    /// When it exists at all.
    pub(crate) when: Cond,
    /// When it came into scope, or was written.
    pub(crate) since: u64,
    /// The role that it belongs to, or whose task wrote it.
    pub(crate) role: Option<Rc<Role>>,
    pub(crate) write: Option<Rc<FactWrite>>,
    pub(crate) iteration: Option<Rc<Iteration>>,
}

impl Candidate {
    fn new(definition: &Rc<Definition>, since: u64, role: Option<&Rc<Role>>) -> Self {
        let definition = Rc::clone(definition);
        Self { definition, when: Cond::ALWAYS, since, role: role.cloned(), write: None, iteration: None }
    }

    pub(crate) fn layer(&self) -> Layer {
        self.definition.layer
    }

    pub(crate) fn value(&self) -> &Value {
        match (&self.write, &self.iteration) {
            (Some(write), _) => &write.value,
            (_, Some(iteration)) => &iteration.item,
            _ => &self.definition.value,
        }
    }
}

impl Scope {
    /// Every definition of a name that is visible here, the strongest first.
    pub(crate) fn candidates(
        &self,
        name: &str,
        extra: &Vars,
        inventory: &Vars,
        facts: &Facts,
        is_dormant: bool,
    ) -> Vec<Candidate> {
        let find = |vars: &Vars, since, role| vars.get(name).map(|definition| Candidate::new(definition, since, role));
        let mut all: Vec<Candidate> = find(extra, 0, None).into_iter().collect();
        let mut task_vars = Vec::new();
        for frame in self.frames.iter().rev() {
            match frame {
                Frame::Vars { vars, entered } => match find(vars, *entered, None) {
                    Some(found) if found.layer() == Layer::Parameter => all.push(found),
                    found => task_vars.extend(found),
                },
                Frame::Loop(iteration) if &*iteration.variable.name == name => {
                    let found = Candidate::new(&iteration.variable, iteration.entered, None);
                    all.push(Candidate { iteration: Some(Rc::clone(iteration)), ..found });
                }
                Frame::Loop(_) => {}
            }
        }
        all.extend(self.roles().filter_map(|scope| find(&scope.parameters, scope.entered, None)));
        all.extend(facts.writes(name, is_dormant).map(|(when, write)| Candidate {
            when,
            write: Some(Rc::clone(write)),
            ..Candidate::new(&write.definition, write.time, write.scope.own_role())
        }));
        all.append(&mut task_vars);

        let public = self.play.public_roles.borrow();
        let exported = || public.iter().rev().flat_map(Role::with_dependencies);
        if let Some(own) = &self.role {
            all.extend(find(&own.entry_vars, own.entered, None));
            all.extend(own.role.with_dependencies().filter_map(|role| find(&role.vars, 0, Some(role))));
            for parent in own.chain().skip(1) {
                all.extend(find(&parent.role.vars, 0, Some(&parent.role)));
                all.extend(find(&parent.entry_vars, parent.entered, None));
            }
        }
        all.extend(exported().filter_map(|role| find(&role.vars, 0, Some(role))));
        all.extend([&*self.play_files, &self.play.vars, inventory].into_iter().filter_map(|vars| find(vars, 0, None)));

        let dependencies = self.own_role().into_iter().flat_map(|role| role.with_dependencies().skip(1));
        let with_defaults = self.roles().map(|scope| &scope.role).chain(dependencies).chain(exported());
        all.extend(with_defaults.filter_map(|role| find(&role.defaults, 0, Some(role))));
        all
    }
}
