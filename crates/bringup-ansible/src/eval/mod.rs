//! Evaluates Jinja for one host at one task, and hands what it sees to the rules.

mod access;
mod collections;
mod expression;
mod filters;
mod lookups;
mod macros;
mod operators;
mod paths;
mod special;
mod statements;
mod tests;
mod variable;

use std::rc::Rc;

use bringup_model::{Finding, Severity, Span};
pub(crate) use macros::Callable;
pub(crate) use paths::Folder;
pub(crate) use special::{gathered_facts, is_gathered_fact};

use crate::findings::PointAt;
use crate::inventory::HostKind;
use crate::jinja::{Site, Template};
use crate::logic::Cond;
use crate::rules;
use crate::syntax::Task;
use crate::value::{Name, Shape, TaskResult, Value, digest};
use crate::variables::{Candidate, Definition};
use crate::walk::OnFailure;
use crate::world::{Lane, World};

const MAX_NESTED_TEMPLATES: usize = 40;
const MAX_STEPS: u64 = 50_000;

pub(crate) struct Missing {
    /// The identity that the value would have, if it were there.
    pub(crate) id: u64,
    pub(crate) site: Site,
    pub(crate) cause: MissingKind,
}

pub(crate) enum MissingKind {
    Name(rules::Absence),
    Key { key: Name, found: Value, origin: Option<Origin> },
    Skipped { key: Name, result: Rc<TaskResult> },
    Unreported,
}

/// The variable that a value came from.
pub(crate) type Origin = Rc<Definition>;

#[derive(Clone)]
pub(crate) struct Read {
    pub(crate) name: Name,
    pub(crate) winner: Option<Candidate>,
    pub(crate) when: Cond,
    /// Not through another variable's value.
    pub(crate) is_direct: bool,
}

impl Read {
    /// Tells this name with this winner from others, in [`World::refused`].
    pub(crate) fn key(&self) -> u64 {
        digest((&self.name, self.winner.as_ref().map(|winner| winner.definition.place)))
    }
}

#[derive(Clone)]
struct Local {
    name: Name,
    value: Value,
    origin: Option<Origin>,
}

pub(crate) struct Eval<'w> {
    pub(crate) world: &'w mut World,
    pub(crate) lane: Lane,
    pub(crate) task: Option<&'w Task>,
    /// When the host gets to this evaluation, before its own branches narrow the lane.
    pub(crate) entry_guard: Cond,
    /// Faults count only where this holds too.
    pub(crate) reported_when: Cond,
    /// A title that can't be templated doesn't fail its task.
    pub(crate) is_title: bool,
    /// Nor does the `var` of `debug`.
    pub(crate) is_lenient: bool,
    pub(crate) reads: Vec<Read>,
    /// The texts of the files that lookups gave.
    pub(crate) loaded: Vec<Value>,
    /// The reads that led to the template at hand, from the task's own on.
    pub(crate) trail: Vec<Site>,
    /// The templates being evaluated, each with its host.
    active: Vec<(Rc<Template>, usize)>,
    locals: Vec<Local>,
    /// The macros being called.
    calls: Vec<u64>,
    /// While a variable's value is evaluated, what is undefined in it makes the variable undefined.
    caught: Option<Vec<(Cond, Value)>>,
    is_through_hostvars: bool,
    /// The step at which this evaluation is given up.
    deadline: u64,
}

impl<'w> Eval<'w> {
    pub(crate) fn new(world: &'w mut World, lane: &Lane, task: Option<&'w Task>) -> Self {
        Self {
            deadline: world.steps + MAX_STEPS,
            world,
            lane: lane.clone(),
            task,
            entry_guard: lane.guard,
            reported_when: Cond::ALWAYS,
            is_title: false,
            is_lenient: false,
            reads: Vec::new(),
            loaded: Vec::new(),
            trail: Vec::new(),
            active: Vec::new(),
            locals: Vec::new(),
            calls: Vec::new(),
            caught: None,
            is_through_hostvars: false,
        }
    }

    /// Evaluates for a value that Ansible doesn't ask for here, so that it leaves no trace.
    pub(crate) fn without_reporting<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let before = (std::mem::replace(&mut self.reported_when, Cond::NEVER), self.caught.take(), self.reads.len());
        let result = evaluate(self);
        self.reads.truncate(before.2);
        (self.reported_when, self.caught) = (before.0, before.1);
        result
    }

    pub(crate) fn is_observed(&self) -> bool {
        !self.lane.is_dormant && self.reported_when != Cond::NEVER && self.lane.guard != Cond::NEVER
    }

    pub(crate) fn is_plausible(&mut self) -> bool {
        let cond = self.world.logic.and(self.lane.guard, self.reported_when);
        self.is_observed() && self.world.logic.is_plausible(cond)
    }

    /// How grave it is for the expression at hand to fail, if that can happen.
    pub(crate) fn failure_severity(&mut self) -> Option<Severity> {
        let is_certain = self.lane.guard == Cond::ALWAYS
            && self.reported_when == Cond::ALWAYS
            && self.lane.scope.failure == OnFailure::Stops
            && !self.is_title
            && !self.is_lenient
            && !self.world.is_role_alone
            && !self.world.config.is("error_on_undefined_vars", &["false", "no"]);
        self.is_plausible().then_some(if is_certain { Severity::Error } else { Severity::Warning })
    }

    /// The task's own read, where the site at hand is in another variable's value or in a template's file.
    pub(crate) fn outer_span(&self, site: &Site) -> Option<Span> {
        let is_file = |site: &Site| site.template.form == crate::jinja::Form::File;
        let task = self.task.filter(|_| is_file(site)).map(|task| task.span.clone());
        self.trail.first().map(Site::span).or(task)
    }

    pub(crate) fn report(&mut self, cause: impl std::hash::Hash, site: &Site, finding: Finding) {
        let finding = finding.unless_shown(self.outer_span(site), "reached from here");
        self.world.findings.add(self.world.steps, cause, finding);
    }

    pub(crate) fn is_supposed(&self) -> bool {
        self.world.inventory.hosts[self.lane.host].kind == HostKind::Supposed
    }

    pub(crate) fn under<T>(&mut self, cond: Cond, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let guard = self.lane.guard;
        self.lane.guard = self.world.logic.and(guard, cond);
        let result = evaluate(self);
        self.lane.guard = guard;
        result
    }

    pub(crate) fn choice(&mut self, alternatives: Vec<(Cond, Value)>) -> Value {
        Value::choice(&mut self.world.logic, self.lane.guard, alternatives)
    }

    /// Applies a function to each alternative of a value.
    pub(crate) fn each(&mut self, value: &Value, mut apply: impl FnMut(&mut Self, &Value) -> Value) -> Value {
        let Value::Choice(alternatives) = value else { return apply(self, value) };
        let mut results = Vec::new();
        for (cond, value) in alternatives.iter() {
            let result = self.under(*cond, |eval| (eval.lane.guard != Cond::NEVER).then(|| apply(eval, value)));
            results.extend(result.map(|result| (*cond, result)));
        }
        self.choice(results)
    }

    /// Uses a value, which fails where it is undefined.
    pub(crate) fn require(&mut self, value: &Value) -> Value {
        if value.is_settled() {
            return value.clone();
        }
        self.each(value, |eval, value| {
            let Value::Missing(missing) = value else { return value.clone() };
            match (&mut eval.caught, &missing.cause) {
                (Some(caught), _) => caught.push((eval.lane.guard, value.clone())),
                (_, MissingKind::Name(absence)) => rules::note_undefined(eval, &missing.site, absence),
                (_, MissingKind::Key { key, found, origin }) => {
                    rules::missing_key(eval, &missing.site, key, found, origin.as_ref());
                }
                (_, MissingKind::Skipped { key, result }) => rules::read_of_skipped(eval, &missing.site, key, result),
                (_, MissingKind::Unreported) => {}
            }
            Value::symbol(missing.id, Shape::Any)
        })
    }

    /// Evaluates all of a value, as a task does with its arguments.
    pub(crate) fn evaluate_fully(&mut self, value: &Value) -> Value {
        self.descend(value, true)
    }

    /// Evaluates all of a value, and leaves what is undefined in its place.
    fn expand(&mut self, value: &Value) -> Value {
        self.descend(value, false)
    }

    fn descend(&mut self, value: &Value, is_required: bool) -> Value {
        match value {
            _ if value.is_settled() => value.clone(),
            Value::Lazy(template) if is_required => self.enter(template, |eval| {
                let value = eval.render(template);
                eval.evaluate_fully(&value)
            }),
            Value::Lazy(template) if self.is_active(template) => Value::unknown(template.id, Shape::Any),
            Value::Lazy(template) => self.defer(template, Self::expand),
            Value::List(list) => Value::list(list.items.iter().map(|it| self.descend(it, is_required)).collect()),
            Value::Map(map) => {
                Value::map(map.items.iter().map(|(key, it)| (Rc::clone(key), self.descend(it, is_required))).collect())
            }
            Value::Choice(_) => self.each(value, |eval, value| eval.descend(value, is_required)),
            _ if is_required => self.require(value),
            _ => value.clone(),
        }
    }

    /// Evaluates a template, and leaves those inside a list or a map for when they are read.
    pub(crate) fn force(&mut self, value: &Value) -> Value {
        match value {
            Value::Lazy(template) => self.defer(template, |_, value| value.clone()),
            _ => value.clone(),
        }
    }

    fn defer(&mut self, template: &Rc<Template>, then: impl FnOnce(&mut Self, &Value) -> Value) -> Value {
        let outer = self.caught.replace(Vec::new());
        let value = self.enter(template, |eval| {
            let value = eval.render(template);
            then(eval, &value)
        });
        let caught = std::mem::replace(&mut self.caught, outer).unwrap_or_default();
        if caught.is_empty() {
            return value;
        }
        let (mut alternatives, mut rest) = (Vec::new(), Cond::ALWAYS);
        for (cond, missing) in caught.into_iter().chain([(Cond::ALWAYS, value)]) {
            alternatives.push((self.world.logic.and(rest, cond), missing));
            rest = self.world.logic.and(rest, !cond);
        }
        self.choice(alternatives)
    }

    fn is_active(&self, template: &Template) -> bool {
        self.active.iter().any(|(other, host)| other.id == template.id && *host == self.lane.host)
    }

    /// A variable's value doesn't see the local names of the template that reads it.
    fn enter(&mut self, template: &Rc<Template>, evaluate: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.is_active(template) {
            rules::self_reference(self, template);
        } else if self.active.len() >= MAX_NESTED_TEMPLATES {
            self.world.gap(crate::GapKind::Limit, &template.span);
        } else {
            let locals = std::mem::take(&mut self.locals);
            self.active.push((Rc::clone(template), self.lane.host));
            let value = evaluate(self);
            self.active.pop();
            self.locals = locals;
            return value;
        }
        Value::unknown(template.id, Shape::Any)
    }

    /// When all of a task's conditions hold. Each is evaluated only where those before it hold.
    pub(crate) fn all_hold<'v>(&mut self, conditions: impl IntoIterator<Item = &'v Value>) -> Cond {
        conditions.into_iter().fold(Cond::ALWAYS, |so_far, condition| {
            let holds = self.under(so_far, |eval| {
                let value = eval.force(condition);
                rules::check_condition(eval, condition, &value);
                eval.truth(&value)
            });
            self.world.logic.and(so_far, holds)
        })
    }
}
