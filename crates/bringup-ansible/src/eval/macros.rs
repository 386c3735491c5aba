//! Jinja's macros, whose bodies are checked where they are called, and the imports that bring them.

use std::rc::Rc;

use super::{Eval, Folder, Local};
use crate::jinja::{Arguments, CALLER, Delimiters, Expr, Imported, Macro, Site, Template};
use crate::logic::Cond;
use crate::value::{Name, Shape, Value, digest};

const IMPLICIT_PARAMETERS: [&str; 3] = [CALLER, "varargs", "kwargs"];

#[derive(Clone)]
pub(crate) struct Callable {
    pub(crate) id: u64,
    template: Rc<Template>,
    definition: Rc<Macro>,
    /// The names of the file that it was imported from, or those around its `call` block.
    neighbours: Vec<Local>,
    /// It is the body of a `call` block, which doesn't see the names of the macro that calls it.
    is_block: bool,
}

impl Eval<'_> {
    pub(super) fn define_macro(&mut self, template: &Rc<Template>, definition: &Rc<Macro>) {
        let (id, name) = (digest((template.id, &definition.name)), Rc::clone(&definition.name));
        let callable = Callable {
            id,
            template: Rc::clone(template),
            definition: Rc::clone(definition),
            neighbours: Vec::new(),
            is_block: false,
        };
        // Of two with one name, as in the branches of an `if`, either may be the one that is called.
        let is_second = self.locals.iter().any(|local| local.name == name);
        let value = if is_second { Value::symbol(id, Shape::Any) } else { Value::Macro(Rc::new(callable)) };
        self.locals.push(Local { name, value, origin: None });
        self.note_reads(template, definition, id);
    }

    pub(super) fn call_with_body(&mut self, template: &Rc<Template>, call: &Expr, body: &Rc<Macro>) -> Value {
        let id = digest((template.id, call.range.start));
        self.note_reads(template, body, id);
        let (outer_locals, neighbours) = (self.locals.len(), self.locals.clone());
        let callable =
            Callable { id, template: Rc::clone(template), definition: Rc::clone(body), neighbours, is_block: true };
        self.locals.push(Local { name: CALLER.into(), value: Value::Macro(Rc::new(callable)), origin: None });
        let text = self.required(template, call);
        self.locals.truncate(outer_locals);
        text
    }

    /// What a body reads counts as read, even if nothing calls it.
    fn note_reads(&mut self, template: &Rc<Template>, definition: &Macro, id: u64) {
        let outer_locals = self.locals.len();
        let parameters: Vec<Name> = definition
            .parameters
            .iter()
            .map(|(name, _)| Rc::clone(name))
            .chain(IMPLICIT_PARAMETERS.map(Name::from))
            .collect();
        self.bind(&parameters, &Value::symbol(id, Shape::Any), None);
        self.under(Cond::NEVER, |eval| eval.block(template, &definition.body));
        self.locals.truncate(outer_locals);
    }

    /// The body sees all of its caller's local names, which are more than Jinja shows it.
    pub(super) fn call_macro(&mut self, site: &Site, callable: &Callable, arguments: &Arguments) -> Value {
        let given = self.arguments(&site.template, arguments, false);
        let result = Value::unknown((callable.id, given.id()), Shape::Any);
        if self.lane.guard == Cond::NEVER || self.calls.contains(&callable.id) {
            return result;
        }
        let hidden = callable.is_block.then(|| std::mem::take(&mut self.locals));
        let outer_locals = self.locals.len();
        self.locals.extend_from_slice(&callable.neighbours);
        self.bind(&IMPLICIT_PARAMETERS.map(Name::from), &result, None);
        given.named(CALLER).into_iter().for_each(|body| self.bind(&[CALLER.into()], body, None));
        let mut passed = Vec::new();
        for (index, (name, default)) in callable.definition.parameters.iter().enumerate() {
            let named = arguments.named.iter().find(|(key, _)| key == name).map(|(_, argument)| argument);
            let argument = arguments.positional.get(index).or(named);
            let value = match (given.positional.get(index).or(given.named(name)), default) {
                _ if given.named("*").is_some() => Value::unknown((result.id(), index), Shape::Any),
                (Some(value), _) => value.clone(),
                (None, Some(default)) => self.expression(&callable.template, default),
                (None, None) => Self::unreported_missing(site),
            };
            let origin = argument.and_then(|argument| self.origin(argument));
            passed.extend(argument.map(|argument| (self.locals.len(), argument, value.clone())));
            self.locals.push(Local { name: Rc::clone(name), value, origin });
        }
        self.calls.push(callable.id);
        self.trail.push(site.clone());
        self.block(&callable.template, &callable.definition.body);
        self.trail.pop();
        self.calls.pop();
        // A list or a map that the body has changed in place is the caller's own.
        passed.retain(|(index, _, value)| self.locals[*index].value.id() != value.id());
        self.locals.truncate(outer_locals);
        if let Some(hidden) = hidden {
            self.locals = hidden;
        }
        for (_, argument, value) in passed {
            self.forget(argument, &value);
        }
        result
    }

    /// Each import is taken to be `with context`, which the parser doesn't record.
    pub(super) fn import(&mut self, template: &Rc<Template>, path: &Expr, imported: &Imported) {
        let name = self.required(template, path);
        let exports = self.exports(&name, &template.site(path.range.clone()));
        match imported {
            Imported::Whole(names) => self.bind(names, &exports, None),
            Imported::Names(names) => {
                for (name, alias) in names {
                    let value =
                        exports.get(name).cloned().unwrap_or_else(|| Value::unknown((exports.id(), name), Shape::Any));
                    self.bind(std::slice::from_ref(alias), &value, None);
                }
            }
        }
    }

    /// A map of what a file defines at its top, or an unknown.
    fn exports(&mut self, path: &Value, site: &Site) -> Value {
        if self.lane.guard == Cond::NEVER {
            return Value::unknown(path.id(), Shape::Any);
        }
        let file = match self.follow(&Value::Null, path, &site.span(), Folder::Templates).files.as_slice() {
            [(Cond::ALWAYS, file)] => self.world.files.template(file, &Delimiters::default()),
            _ => None,
        };
        let Some(file) = file.filter(|file| !self.is_active(file)) else {
            return Value::unknown(path.id(), Shape::Any);
        };
        let outer = self.locals.clone();
        self.enter(&file, |eval| {
            eval.locals.clone_from(&outer);
            let text = eval.render(&file);
            if file.tree().is_err() {
                return text;
            }
            let neighbours = eval.locals.split_off(outer.len());
            let export = |local: &Local| match &local.value {
                Value::Macro(callable) => {
                    let neighbours = [&neighbours[..], &callable.neighbours].concat();
                    Value::Macro(Rc::new(Callable { neighbours, ..Callable::clone(callable) }))
                }
                value => value.clone(),
            };
            Value::map(neighbours.iter().rev().map(|local| (Rc::clone(&local.name), export(local))).collect())
        })
    }
}
