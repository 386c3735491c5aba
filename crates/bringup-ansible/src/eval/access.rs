//! Keys, indices and methods.

use std::rc::Rc;

use super::expression::CallArguments;
use super::filters::Filter;
use super::{Eval, Missing, MissingKind, Read, special};
use crate::jinja::{Arguments, Expr, Kind, Site};
use crate::rules;
use crate::value::{Name, ResultKind, Shape, TaskResult, Value, digest};
use crate::variables::FactWrite;
use crate::words::lists;

const MAP_METHODS: &str = "clear copy get items keys pop popitem setdefault update values";
const LIST_METHODS: &str = "append clear copy count extend index insert pop remove reverse sort";
const TEXT_METHODS: &str = "capitalize casefold center count decode encode endswith expandtabs find format index isalnum \
    isalpha isdecimal isdigit islower isnumeric isspace isupper join ljust lower lstrip partition removeprefix \
    removesuffix replace rfind rindex rjust rpartition rsplit rstrip split splitlines startswith strip swapcase title \
    translate upper zfill";
const MUTATING_METHODS: &str = "append clear extend insert pop popitem remove reverse setdefault sort update";

impl Eval<'_> {
    pub(super) fn item(&mut self, site: &Site, base: &Expr, key: &Expr) -> Value {
        let container = self.expression(&site.template, base);
        let key = self.required(&site.template, key);
        if let (Kind::Name(name), Value::Text(key)) = (&base.kind, &key)
            && &**name == "vars"
        {
            return self.variable(key, site);
        }
        self.each(&container, |eval, container| eval.each(&key, |eval, key| eval.subscript(site, base, container, key)))
    }

    pub(super) fn subscript(&mut self, site: &Site, base: &Expr, container: &Value, key: &Value) -> Value {
        let unknown = || Value::perhaps_absent((container.id(), key.id()));
        let name = key.printed();
        let found = match (container, key) {
            (Value::Missing(missing), Value::Text(_)) if is_map_of_no_items(missing) => return unknown(),
            (Value::Missing(_), _) => return container.clone(),
            (_, key) if !matches!(key, Value::Text(_) | Value::Int(_)) => return unknown(),
            (Value::HostVars, _) => return self.world.inventory.host(&name).map_or_else(unknown, Value::Host),
            (Value::Host(host), _) => return self.host_variable(*host, &name, site),
            (Value::Facts(host), _) => return self.fact(*host, &name, site),
            (Value::Result(result), _) => match self.field(site, result, &name) {
                Some(value) => return value,
                None => None,
            },
            (Value::Map(_), _) => container.get(&name),
            (Value::List(list), Value::Int(index)) => {
                let index = if *index < 0 { index.checked_add_unsigned(list.items.len() as u64) } else { Some(*index) };
                index.and_then(|index| list.items.get(usize::try_from(index).ok()?))
            }
            (_, Value::Int(_)) if container.shape() != Shape::Null => return unknown(),
            _ if matches!(container.shape(), Shape::Any | Shape::Map) => return unknown(),
            _ => None,
        };
        match found {
            Some(value) => self.force_from(site, value),
            // Python's own attributes come before keys, and what a playbook means by them can't be told.
            None if has_method(container, &name) => unknown(),
            None => {
                let cause = MissingKind::Key { key: name, found: container.clone(), origin: self.origin(base) };
                Value::Missing(Rc::new(Missing { id: unknown().id(), site: site.clone(), cause }))
            }
        }
    }

    fn fact(&mut self, host: usize, name: &str, site: &Site) -> Value {
        let variable = format!("ansible_{name}");
        if special::is_gathered_fact(&variable) && !self.world.state(host).has_gathered_facts {
            return self.host_variable(host, &variable.into(), site);
        }
        special::gathered(host, name)
    }

    /// `None` where the result has no such key though its task ran.
    pub(super) fn field(&mut self, site: &Site, result: &Rc<TaskResult>, key: &Name) -> Option<Value> {
        rules::check_replaced_result(self, site, result);
        if let Some((_, value)) = result.fields.iter().find(|(name, _)| name == key) {
            return Some(value.clone());
        }
        let id = digest((result.id, key));
        match result.kind {
            ResultKind::Skipped { .. } => {
                let cause = MissingKind::Skipped { key: Rc::clone(key), result: Rc::clone(result) };
                Some(Value::Missing(Rc::new(Missing { id, site: site.clone(), cause })))
            }
            _ if matches!(&**key, "skipped" | "skip_reason") => Some(Self::unreported_missing(site)),
            ResultKind::Open => Some(Value::perhaps_absent(id)),
            _ if lists("msg warnings deprecations attempts exception unreachable ansible_facts invocation", key) => {
                Some(Value::perhaps_absent(id))
            }
            ResultKind::Closed | ResultKind::Looped => None,
        }
    }

    pub(super) fn call(&mut self, site: &Site, callee: &Expr, arguments: &Arguments) -> Value {
        let template = &site.template;
        if let Kind::Item(base, key) = &callee.kind
            && let Kind::Constant(Value::Text(method)) = &key.kind
        {
            let subject = self.required(template, base);
            if let Some(Value::Macro(callable)) = subject.get(method) {
                return self.call_macro(site, callable, arguments);
            }
            let given = self.arguments(template, arguments, &**method != "get");
            if lists(MUTATING_METHODS, method) {
                self.forget(base, &subject);
            }
            return self.each(&subject, |eval, subject| eval.method(site, base, subject, method, &given));
        }
        let function = self.required(template, callee);
        if let Value::Macro(callable) = &function {
            return self.call_macro(site, callable, arguments);
        }
        let name = if let Kind::Name(name) = &callee.kind { &**name } else { "" };
        let given = self.arguments(template, arguments, matches!(name, "lookup" | "query" | "q" | "range"));
        match name {
            "lookup" | "query" | "q" => self.call_lookup(site, given, name != "lookup"),
            "undef" => Self::unreported_missing(site),
            "dict" if given.positional.is_empty() && given.named("*").is_none() => Value::map(given.named),
            _ => Value::unknown((function.id(), given.id()), Shape::Any),
        }
    }

    /// A method has changed a value in place.
    pub(super) fn forget(&mut self, base: &Expr, value: &Value) {
        let Some(name) = base.root() else { return };
        match self.locals.iter_mut().rev().find(|local| local.name == *name) {
            Some(local) => local.value = Value::unknown(("changed", value.id()), Shape::Any),
            None => self.world.refused.extend(self.reads.iter().filter(|read| read.name == *name).map(Read::key)),
        }
    }

    fn method(&mut self, site: &Site, base: &Expr, subject: &Value, method: &Name, given: &CallArguments) -> Value {
        let unknown = |shape| Value::unknown((subject.id(), method, given.id()), shape);
        if subject.shape() != Shape::Any && !has_method(subject, method) && subject.shape() != Shape::Number {
            let origin = self.origin(base);
            rules::wrong_shape(self, site, &format!("has no method `{method}`"), subject, origin.as_ref());
            return unknown(Shape::Any);
        }
        let filter = |name| Filter { site, subject: base, name, given };
        let entries = || subject.entries().iter().cloned();
        match (&**method, subject) {
            ("get", _) if !given.positional.is_empty() => {
                let key = self.require(&given.positional[0]);
                let value = self.each(&key, |eval, key| eval.subscript(site, base, subject, key));
                self.or_default(&value, given.positional.get(1).unwrap_or(&Value::Null), false)
            }
            ("keys", Value::Map(_)) => Value::list(entries().map(|(key, _)| Value::Text(key)).collect()),
            ("values", Value::Map(_)) => Value::list(entries().map(|(_, value)| value).collect()),
            ("items", Value::Map(_)) => {
                Value::list(entries().map(|(key, value)| Value::list(vec![Value::Text(key), value])).collect())
            }
            ("startswith", Value::Text(text)) => {
                given.text(0).map_or_else(|| unknown(Shape::Bool), |it| Value::Bool(text.starts_with(it)))
            }
            ("endswith", Value::Text(text)) => {
                given.text(0).map_or_else(|| unknown(Shape::Bool), |it| Value::Bool(text.ends_with(it)))
            }
            ("lower" | "upper" | "replace" | "split", _) => self.apply_filter(filter(method), subject),
            ("strip", _) if given.positional.is_empty() => self.apply_filter(filter("trim"), subject),
            ("splitlines" | "rsplit", _) => unknown(Shape::List),
            _ => unknown(Shape::Any),
        }
    }
}

/// A map built from items that only a run can tell may lack any key, whether it starts as undefined or as empty.
fn is_map_of_no_items(missing: &Missing) -> bool {
    let MissingKind::Name(absence) = &missing.cause else { return false };
    let is_gathering = |write: &Rc<FactWrite>| {
        write.is_derived && write.value.shape() == Shape::Map && write.scope.iterations().any(|it| it.is_summary)
    };
    !absence.skipped.is_empty() && absence.skipped.iter().all(is_gathering)
}

fn has_method(value: &Value, name: &str) -> bool {
    name.starts_with("__")
        || match value.shape() {
            Shape::Map => lists(MAP_METHODS, name),
            Shape::List => lists(LIST_METHODS, name),
            Shape::Text => lists(TEXT_METHODS, name),
            _ => false,
        }
}
