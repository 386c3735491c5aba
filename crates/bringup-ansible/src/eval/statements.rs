//! Whole templates: text, `if`, `for`, `set` and includes.

use std::rc::Rc;

use super::collections::members;
use super::{Eval, Folder, Local, Origin};
use crate::coverage::GapKind;
use crate::jinja::{Delimiters, Expr, Form, Statement, Template};
use crate::logic::Cond;
use crate::rules;
use crate::value::{Name, Shape, Value};

const MAX_ITEMS_RENDERED: usize = 24;

impl Eval<'_> {
    pub(super) fn render(&mut self, template: &Rc<Template>) -> Value {
        let statements = match template.tree() {
            Ok(statements) => statements,
            Err(offset) => {
                if !rules::check_unparsed(self, template, *offset) {
                    self.world.gap(GapKind::UnparsedTemplate, &template.site(*offset..*offset).span());
                }
                return Value::unknown((template.id, self.lane.host), Shape::Any);
            }
        };
        if let ([Statement::Print(expr)], Form::Inline | Form::Bare) = (statements.as_slice(), template.form) {
            return self.expression(template, expr);
        }
        let text = self.block(template, statements);
        let prints_one =
            statements.iter().filter(|it| !matches!(it, Statement::Text(text) if text.printed().trim().is_empty()));
        let is_native = prints_one.count() == 1 && statements.len() > 1;
        self.each(&text, |_, text| {
            // Depending on its version, Ansible takes such text for the list, the map or the boolean that it spells.
            let printed = text.printed();
            let is_literal = printed.trim_start().starts_with(['[', '{']) || matches!(printed.trim(), "True" | "False");
            let is_untold =
                is_literal || (matches!(text, Value::Partial(_)) && (is_native || template.text.contains("{%")));
            if template.form == Form::Inline && is_untold && text.shape() == Shape::Text {
                Value::symbol(text.id(), Shape::Any)
            } else {
                text.clone()
            }
        })
    }

    /// Renders a file, with these names added to its variables.
    pub(crate) fn render_file(&mut self, template: &Rc<Template>, names: &[(Name, Value)]) -> Value {
        let locals =
            names.iter().map(|(name, value)| Local { name: Rc::clone(name), value: value.clone(), origin: None });
        let locals = locals.collect();
        self.enter(template, |eval| {
            eval.locals = locals;
            eval.render(template)
        })
    }

    pub(super) fn block(&mut self, template: &Rc<Template>, statements: &[Statement]) -> Value {
        let pieces: Vec<Value> =
            statements.iter().filter_map(|statement| self.statement(template, statement)).collect();
        self.joined(template, pieces)
    }

    /// A single piece keeps its type. A file's text is kept in one version, since only its outline matters.
    fn joined(&mut self, template: &Template, mut pieces: Vec<Value>) -> Value {
        pieces.retain(|piece| piece.as_str() != Some(""));
        if template.form != Form::File && pieces.iter().any(|piece| matches!(piece, Value::Choice(_))) {
            return pieces.into_iter().reduce(|text, piece| self.concatenate(&text, &piece)).unwrap_or(Value::Null);
        }
        if pieces.len() == 1 && template.form != Form::File {
            return pieces.remove(0);
        }
        Value::text(&pieces.iter().map(Value::printed).collect::<Vec<_>>().concat())
    }

    fn statement(&mut self, template: &Rc<Template>, statement: &Statement) -> Option<Value> {
        let outer_locals = self.locals.len();
        Some(match statement {
            Statement::Text(text) => text.clone(),
            Statement::Print(expr) => {
                let value = self.expression(template, expr);
                self.trail.push(template.site(expr.range.clone()));
                let value = self.expand(&value);
                self.trail.pop();
                self.evaluate_fully(&value)
            }
            Statement::If(question, then, otherwise) => {
                let holds = self.condition(template, question);
                let then = self.under(holds, |eval| eval.block(template, then));
                let otherwise = self.under(!holds, |eval| eval.block(template, otherwise));
                match self.choice(vec![(holds, then.clone()), (!holds, otherwise)]) {
                    Value::Choice(_) if template.form == Form::File => {
                        self.concatenate(&then, &Value::unknown(holds, Shape::Text))
                    }
                    text => text,
                }
            }
            Statement::For { names, over, filter, body, otherwise } => {
                let value = self.required(template, over);
                let text =
                    self.each(&value, |eval, value| eval.repeat(template, (names, over, value), filter.as_ref(), body));
                let is_empty = !self.truth(&value);
                self.under(is_empty, |eval| eval.block(template, otherwise));
                if otherwise.is_empty() { text } else { text.widened() }
            }
            Statement::Set(names, expr) => {
                let (value, origin) = (self.expression(template, expr), self.origin(expr));
                let guard = self.lane.guard;
                let value = match names.as_slice() {
                    [name] => {
                        let earlier =
                            self.locals.iter().rev().find(|local| local.name == *name).map(|it| it.value.clone());
                        let earlier = earlier.unwrap_or_else(|| Value::unknown(name, Shape::Any));
                        Value::choice(&mut self.world.logic, Cond::ALWAYS, vec![(guard, value), (!guard, earlier)])
                    }
                    _ => value,
                };
                self.bind(names, &value, origin.as_ref());
                return None;
            }
            Statement::Scoped(body) => {
                let text = self.block(template, body).widened();
                self.locals.truncate(outer_locals);
                text
            }
            Statement::Macro(definition) => {
                self.define_macro(template, definition);
                return None;
            }
            Statement::Call(call, body) => self.call_with_body(template, call, body),
            Statement::Import(path, names) => {
                self.import(template, path, names);
                return None;
            }
            Statement::Include(name) => self.include(template, name),
        })
    }

    pub(super) fn bind(&mut self, names: &[Name], value: &Value, origin: Option<&Origin>) {
        for (index, name) in names.iter().enumerate() {
            let value = match value {
                _ if names.len() == 1 => self.force(value),
                Value::List(list) if list.items.len() == names.len() => self.force(&list.items[index]),
                _ => Value::unknown((value.id(), index), Shape::Any),
            };
            self.locals.push(Local { name: Rc::clone(name), value, origin: origin.cloned() });
        }
    }

    fn repeat(
        &mut self,
        template: &Rc<Template>,
        head: (&[Name], &Expr, &Value),
        filter: Option<&Expr>,
        body: &[Statement],
    ) -> Value {
        let (names, over, value) = head;
        let origin = self.origin(over);
        let is_words = value.as_str().is_some_and(|text| text.len() > 1) || matches!(value, Value::Partial(_));
        let is_unpacked = names.len() > 1 && matches!(value, Value::Map(_)) && !value.is_placeholder();
        if is_words || is_unpacked || matches!(value.shape(), Shape::Number | Shape::Bool | Shape::Null) {
            rules::unfit(self, &template.site(over.range.clone()), "this `for`", value, origin.as_ref());
        }
        let known = members(value).filter(|items| !items.is_empty());
        let is_complete =
            value.is_placeholder() || known.as_ref().is_some_and(|items| items.len() <= MAX_ITEMS_RENDERED);
        let items = known.unwrap_or_else(|| vec![Value::unknown(("item", value.id()), Shape::Any)]);
        let (has_items, outer_locals, mut pieces) = (self.truth(value), self.locals.len(), Vec::new());
        for (index, item) in items.iter().enumerate().take(MAX_ITEMS_RENDERED) {
            self.bind(names, item, origin.as_ref());
            self.bind(&["loop".into()], &Value::unknown((value.id(), index), Shape::Any), None);
            pieces.push(self.under(has_items, |eval| {
                let is_kept = filter.map_or(Cond::ALWAYS, |filter| eval.condition(template, filter));
                eval.under(is_kept, |eval| {
                    let text = eval.block(template, body);
                    match is_kept {
                        _ if eval.lane.guard == Cond::NEVER => Value::text(""),
                        Cond::ALWAYS => text,
                        _ => text.widened(),
                    }
                })
            }));
            self.locals.truncate(outer_locals);
        }
        pieces.extend((!is_complete).then(|| value.widened()));
        self.joined(template, pieces)
    }

    /// An included template sees the local names, and may have set more.
    fn include(&mut self, template: &Rc<Template>, name: &Expr) -> Value {
        let path = self.required(template, name);
        let locals: Vec<_> = self.locals.iter().map(|local| (Rc::clone(&local.name), local.value.clone())).collect();
        if self.lane.guard == Cond::NEVER {
            return path.widened();
        }
        let site = template.site(name.range.clone());
        self.render_path(&path, &site.span(), Folder::Templates, &Delimiters::default(), &locals)
    }
}
