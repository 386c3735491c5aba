//! Comparisons, sums and concatenation.

use super::Eval;
use crate::jinja::{Expr, Kind, Operator, Site};
use crate::logic::Cond;
use crate::rules;
use crate::value::{ResultKind, Shape, Value, digest};

/// Past this many combinations, a part of a text is taken as unknown.
const MAX_TEXTS: usize = 8;
const MAX_MEMBERS_COMPARED: usize = 40;

impl Eval<'_> {
    pub(super) fn binary(&mut self, site: &Site, operator: Operator, left: &Expr, right: &Expr) -> Value {
        if let (Operator::In, Kind::Constant(Value::Text(name)), Kind::Name(all)) = (operator, &left.kind, &right.kind)
            && &**all == "vars"
        {
            let value = self.variable(name, site);
            return Value::truth(self.is_defined(&value));
        }
        let [a, b] = [left, right].map(|operand| self.required(&site.template, operand));
        match operator {
            Operator::Concatenate => {
                let (a, b) = (self.evaluate_fully(&a), self.evaluate_fully(&b));
                self.concatenate(&a, &b)
            }
            Operator::Equal | Operator::Less | Operator::In => {
                let is_number = |value: &Value| matches!(value.shape(), Shape::Number | Shape::Length);
                for (operand, value, other) in [(left, &a, &b), (right, &b, &a)] {
                    if operator == Operator::Less && value.shape() == Shape::Text && is_number(other) {
                        let origin = self.origin(operand);
                        rules::wrong_shape(self, site, "can't be compared with a number", value, origin.as_ref());
                    }
                    if operator == Operator::Equal && matches!(value, Value::Result(_)) {
                        let origin = self.origin(operand);
                        rules::check_compared_result(self, site, other, origin.as_ref());
                    }
                }
                let a = self.expand(&a);
                let b = if operator == Operator::In && b.shape() == Shape::Map { b } else { self.expand(&b) };
                Value::truth(self.whenever(&a, |eval, a| {
                    eval.whenever(&b, |eval, b| match operator {
                        Operator::Equal => eval.equal(a, b),
                        Operator::Less => eval.less(a, b),
                        _ => eval.contains(b, a),
                    })
                }))
            }
            _ => {
                self.each(&a, |eval, a| eval.each(&b, |eval, b| eval.arithmetic(site, operator, (left, a), (right, b))))
            }
        }
    }

    fn arithmetic(&mut self, site: &Site, operator: Operator, left: (&Expr, &Value), right: (&Expr, &Value)) -> Value {
        let (a, b) = (left.1, right.1);
        let unknown = |shape| Value::unknown((operator, a.id(), b.id()), shape);
        if let (Value::Int(a), Value::Int(b)) = (a, b) {
            let result = match operator {
                Operator::Add => a.checked_add(*b),
                Operator::Subtract => a.checked_sub(*b),
                Operator::Multiply => a.checked_mul(*b),
                _ if *b <= 0 => None,
                Operator::Remainder => a.checked_rem_euclid(*b),
                _ => a.checked_div_euclid(*b),
            };
            return result.map_or_else(|| unknown(Shape::Number), Value::Int);
        }
        match (a.shape(), b.shape()) {
            _ if operator != Operator::Add => unknown(Shape::Any),
            (Shape::List, Shape::List) => match (a, b) {
                (Value::List(a), Value::List(b)) => Value::list(a.items.iter().chain(&b.items).cloned().collect()),
                _ => self.evaluate_fully(&Value::list(vec![a.clone(), b.clone()])).widened(),
            },
            (Shape::List, Shape::Any) | (Shape::Any, Shape::List) => {
                self.evaluate_fully(&Value::list(vec![a.clone(), b.clone()])).widened()
            }
            (Shape::Text, Shape::Text | Shape::Any) | (Shape::Any, Shape::Text) => self.concatenate(a, b),
            (Shape::Any, _) | (_, Shape::Any) => unknown(Shape::Any),
            (Shape::List | Shape::Map, _) | (_, Shape::List | Shape::Map) => {
                let blames_right = right.0.root().is_some() && (a.shape() == Shape::List || left.0.root().is_none());
                let (odd, other) = if blames_right { (right, a) } else { (left, b) };
                let (origin, complaint) =
                    (self.origin(odd.0), format!("can't be added to {}", other.shape().described()));
                rules::wrong_shape(self, site, &complaint, odd.1, origin.as_ref());
                unknown(Shape::Any)
            }
            _ => unknown(Shape::Any),
        }
    }

    pub(super) fn concatenate(&mut self, a: &Value, b: &Value) -> Value {
        let count = |value: &Value| if let Value::Choice(all) = value { all.len() } else { 1 };
        let b = if count(a) * count(b) > MAX_TEXTS { &Value::symbol(b.id(), Shape::Text) } else { b };
        self.each(a, |eval, a| eval.each(b, |_, b| Value::text(&format!("{}{}", a.printed(), b.printed()))))
    }

    pub(crate) fn equal(&mut self, a: &Value, b: &Value) -> Cond {
        match (a, b) {
            _ if a.is_known() && b.is_known() => Cond::from(a.id() == b.id()),
            (Value::Unknown(unknown), constant) | (constant, Value::Unknown(unknown)) if constant.is_known() => {
                let is_empty =
                    constant.is_placeholder() || (unknown.shape == Shape::Length && matches!(constant, Value::Int(0)));
                match constant {
                    Value::Bool(true) => self.world.logic.atom(unknown.id),
                    Value::Null => self.world.logic.atom(digest(("none", unknown.id))),
                    _ if is_empty || matches!(constant, Value::Bool(false)) => !self.world.logic.atom(unknown.id),
                    // An unknown keeps its identity through `lower`.
                    Value::Text(text) => self.world.logic.is_text(unknown.id, text),
                    _ => self.world.logic.equals(unknown.id, constant.id()),
                }
            }
            _ if a.id() == b.id() => Cond::ALWAYS,
            _ => self.world.logic.atom(digest(("==", a.id().min(b.id()), a.id().max(b.id())))),
        }
    }

    pub(super) fn less(&mut self, a: &Value, b: &Value) -> Cond {
        match (a, b) {
            (Value::Int(a), Value::Int(b)) => Cond::from(a < b),
            (Value::Int(0), Value::Unknown(_)) => !self.equal(a, b),
            (Value::Unknown(_), Value::Int(1)) => self.equal(a, &Value::Int(0)),
            _ => self.world.logic.atom(digest(("<", a.id(), b.id()))),
        }
    }

    pub(super) fn contains(&mut self, container: &Value, member: &Value) -> Cond {
        match (container, member) {
            (Value::Text(text), Value::Text(part)) => Cond::from(text.contains(&**part)),
            // People write `os in "ubuntu"` for `os == "ubuntu"`.
            (Value::Text(_), Value::Unknown(_)) => self.equal(container, member),
            (Value::Unknown(whole), Value::Text(part)) => self.world.logic.has_text(whole.id, part),
            (Value::Map(_), Value::Text(_) | Value::Int(_)) => Cond::from(container.get(&member.printed()).is_some()),
            (Value::Result(result), Value::Text(key)) if !matches!(result.kind, ResultKind::Open) => {
                Cond::from(result.fields.iter().any(|(name, _)| name == key))
            }
            (Value::Host(host), Value::Text(name)) => {
                let (before, mut any) = (std::mem::replace(&mut self.lane.host, *host), Cond::NEVER);
                for candidate in
                    self.candidates(name).iter().filter(|it| it.write.is_some() || it.layer().is_inventory())
                {
                    any = self.world.logic.or(any, candidate.when);
                }
                let is_untold =
                    self.is_supposed() || self.world.state(*host).may_have(name) || name.starts_with("ansible_");
                self.lane.host = before;
                let supplied = if is_untold {
                    self.world.logic.atom(digest(("supplied", digest((*host, name)))))
                } else {
                    Cond::NEVER
                };
                self.world.logic.or(any, supplied)
            }
            (Value::List(list), _)
                if list.items.len() <= MAX_MEMBERS_COMPARED || (member.is_known() && container.is_known()) =>
            {
                list.items.iter().fold(Cond::NEVER, |any, item| {
                    let is_this = self.whenever(item, |eval, item| eval.equal(item, member));
                    self.world.logic.or(any, is_this)
                })
            }
            _ => self.world.logic.atom(digest(("in", member.id(), container.id()))),
        }
    }
}
