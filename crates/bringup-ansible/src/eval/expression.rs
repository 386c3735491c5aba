//! Expressions, and what is true.

use std::rc::Rc;

use super::{Eval, Missing, MissingKind};
use crate::jinja::{Arguments, Expr, Kind, Site, Template};
use crate::logic::Cond;
use crate::value::{HOLE_END, HOLE_START, Name, Shape, Value, digest};

/// A filter's, a test's or a function's arguments, evaluated.
#[derive(Default)]
pub(crate) struct CallArguments {
    pub(crate) positional: Vec<Value>,
    pub(crate) named: Vec<(Name, Value)>,
}

impl CallArguments {
    pub(super) fn named(&self, name: &str) -> Option<&Value> {
        self.named.iter().find(|(key, _)| &**key == name).map(|(_, value)| value)
    }

    pub(super) fn text(&self, index: usize) -> Option<&str> {
        self.positional.get(index)?.as_str()
    }

    pub(super) fn id(&self) -> u64 {
        let values = self.positional.iter().chain(self.named.iter().map(|(_, value)| value));
        digest(values.map(Value::id).collect::<Vec<_>>())
    }
}

impl Eval<'_> {
    pub(super) fn expression(&mut self, template: &Rc<Template>, expr: &Expr) -> Value {
        self.world.steps += 1;
        if self.world.steps > self.deadline {
            self.world.gap(crate::GapKind::Limit, self.task.map_or(&template.span, |task| &task.span));
            return Value::unknown(self.world.steps, Shape::Any);
        }
        let site = template.site(expr.range.clone());
        match &expr.kind {
            Kind::Constant(value) => value.clone(),
            Kind::Name(name) => self.variable(name, &site),
            Kind::Item(base, key) => self.item(&site, base, key),
            Kind::List(items) => Value::list(items.iter().map(|item| self.expression(template, item)).collect()),
            Kind::Map(entries) => self.map(template, entries),
            Kind::Not(operand) => Value::truth(!self.condition(template, operand)),
            Kind::And(left, right) | Kind::Or(left, right) => {
                let left = self.required(template, left);
                let is_true = self.truth(&left);
                let goes_on = if matches!(expr.kind, Kind::And(..)) { is_true } else { !is_true };
                let right = self.under(goes_on, |eval| eval.expression(template, right));
                self.choice(vec![(!goes_on, left), (goes_on, right)])
            }
            Kind::If(test, then, otherwise) => {
                let holds = self.condition(template, test);
                let then = self.under(holds, |eval| eval.expression(template, then));
                let otherwise = match otherwise {
                    Some(otherwise) => self.under(!holds, |eval| eval.expression(template, otherwise)),
                    None => Value::text(""),
                };
                self.choice(vec![(holds, then), (!holds, otherwise)])
            }
            Kind::Binary(operator, left, right) => self.binary(&site, *operator, left, right),
            Kind::Filter(name, subject, arguments) => self.filter(&site, name, subject, arguments),
            Kind::Test(name, subject, arguments) => Value::truth(self.test(&site, name, subject, arguments)),
            Kind::Call(callee, arguments) => self.call(&site, callee, arguments),
            Kind::Other(operands) => {
                let ids: Vec<u64> = operands.iter().map(|operand| self.required(template, operand).id()).collect();
                Value::unknown((site.text(), ids), Shape::Any)
            }
        }
    }

    fn map(&mut self, template: &Rc<Template>, entries: &[(Expr, Expr)]) -> Value {
        let pairs: Vec<_> =
            entries.iter().map(|(key, it)| (self.required(template, key), self.expression(template, it))).collect();
        let is_known = pairs.iter().all(|(key, _)| key.is_known());
        let map = Value::map(pairs.into_iter().map(|(key, value)| (key.printed(), value)).collect());
        if is_known { map } else { self.evaluate_fully(&map).widened() }
    }

    pub(super) fn required(&mut self, template: &Rc<Template>, expr: &Expr) -> Value {
        let value = self.expression(template, expr);
        self.require(&value)
    }

    pub(super) fn condition(&mut self, template: &Rc<Template>, expr: &Expr) -> Cond {
        let value = self.expression(template, expr);
        self.truth(&value)
    }

    pub(super) fn arguments(
        &mut self,
        template: &Rc<Template>,
        arguments: &Arguments,
        are_required: bool,
    ) -> CallArguments {
        let mut evaluate = |expr| {
            let value = self.expression(template, expr);
            if !are_required {
                return value;
            }
            let value = self.expand(&value);
            self.require(&value)
        };
        let positional = arguments.positional.iter().map(&mut evaluate).collect();
        CallArguments {
            positional,
            named: arguments.named.iter().map(|(name, it)| (Rc::clone(name), evaluate(it))).collect(),
        }
    }

    /// When a predicate holds of a value that may be one of several.
    pub(super) fn whenever(&mut self, value: &Value, mut holds: impl FnMut(&mut Self, &Value) -> Cond) -> Cond {
        let Value::Choice(alternatives) = value else { return holds(self, value) };
        let (mut any, mut is_uniform) = (Cond::NEVER, true);
        for (cond, value) in alternatives.iter() {
            let Some(here) = self.under(*cond, |eval| (eval.lane.guard != Cond::NEVER).then(|| holds(eval, value)))
            else {
                continue;
            };
            is_uniform &= here == Cond::ALWAYS;
            let both = self.world.logic.and(*cond, here);
            any = self.world.logic.or(any, both);
        }
        if is_uniform { Cond::ALWAYS } else { any }
    }

    pub(crate) fn truth(&mut self, value: &Value) -> Cond {
        let value = self.require(value);
        self.whenever(&value, |eval, value| match value {
            Value::Bool(flag) => Cond::from(*flag),
            Value::Int(number) => Cond::from(*number != 0),
            Value::Unknown(unknown) if unknown.shape == Shape::Number => {
                !eval.world.logic.equals(unknown.id, Value::Int(0).id())
            }
            Value::Unknown(unknown) => eval.world.logic.atom(unknown.id),
            Value::Partial(text) if text.starts_with(HOLE_START) && text.ends_with(HOLE_END) => {
                eval.world.logic.atom(value.id())
            }
            _ => Cond::from(!value.is_placeholder()),
        })
    }

    pub(super) fn unreported_missing(site: &Site) -> Value {
        Value::Missing(Rc::new(Missing { id: site.template.id, site: site.clone(), cause: MissingKind::Unreported }))
    }
}
