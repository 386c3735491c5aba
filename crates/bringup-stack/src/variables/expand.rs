//! Evaluates `${{ }}` in a parsed tree, where a value can't disturb the YAML around it.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use bringup_model::yaml::{Content, Entry, Node};
use bringup_model::{Finding, Json, Source, Span, did_you_mean};
use minijinja::{Error, ErrorKind};
use serde_json::{Value, json};

use super::engine::{self, ENGINE};
use super::secret::Secret;
use super::{Slot, Trace, Variables};
use crate::error::suggest;
use crate::field::mark;
use crate::rules::literal_variable::{self, FileKind};
use crate::rules::{
    invalid_expression::INVALID_EXPRESSION, invalid_stack_file::INVALID_STACK_FILE,
    undefined_variable::UNDEFINED_VARIABLE,
};

const OPEN: &str = "${{";

/// An expression or a template, and where its names are looked up.
pub(super) struct Code<'a> {
    pub(super) text: &'a str,
    pub(super) is_expression: bool,
    pub(super) scope: Option<&'a str>,
    pub(super) span: Span,
}

impl Code<'_> {
    /// The first mention of a word, where the source spells the code out.
    fn mention(&self, word: &str) -> Span {
        let at = self.span.text().find(word).map(|at| self.span.range.start + at);
        at.map_or_else(|| self.span.clone(), |at| self.span.source.span(at..at + word.len()))
    }
}

impl Variables {
    pub(crate) fn expand(&mut self, node: &mut Node, source: &Arc<Source>, scope: Option<&str>, trace: &mut Trace) {
        let span = source.span(node.range.clone());
        if let Some(tag) = node.tag.as_ref() {
            let finding = INVALID_STACK_FILE.error(format!("the tag `{tag}` means nothing here"));
            self.fail::<()>(finding.label(span.clone(), ""), trace);
        }
        if Secret::is_declared_by(node)
            && node.to_value().entries("secret").all(|(key, _)| key == "env" || key == "command")
        {
            let finding = INVALID_STACK_FILE.error("a secret must be a variable of its own").label(span.clone(), "");
            self.fail::<()>(finding.help("declare it under `vars`, and read it here with `${{ NAME }}`"), trace);
        }
        if node.as_str().is_some() {
            self.findings.extend(self.literal_in(&span, FileKind::Stack, scope));
        }
        match &mut node.content {
            Content::Scalar(Value::String(text)) if text.contains(OPEN) => {
                let mut own = Trace::default();
                *node = match self.interpolate(text, &span, scope, &mut own) {
                    Some(value) => tree(value, &span.range, &|text| own.is_secret && self.secrets.is_in(text)),
                    None => marked(if own.has_failed { mark::UNKNOWN } else { mark::PENDING }, span.range),
                };
                trace.absorb(&own);
            }
            Content::Scalar(_) => {}
            Content::List(items) => items.iter_mut().for_each(|item| self.expand(item, source, scope, trace)),
            Content::Map(entries) => {
                for entry in entries {
                    if entry.key.contains(OPEN) {
                        let span = source.span(entry.key_range.clone());
                        let key = self.interpolate(&entry.key, &span, scope, trace);
                        if let Some(key) = key.and_then(|key| self.text_of(&key, &span, trace)) {
                            entry.key = key;
                        }
                    }
                    self.expand(&mut entry.value, source, scope, trace);
                }
            }
        }
    }

    pub(crate) fn literal_in(&self, text: &Span, kind: FileKind, scope: Option<&str>) -> Option<Finding> {
        literal_variable::check(text, kind, &|name| self.find(scope, name).is_some())
    }

    /// A text that is one expression takes that expression's type.
    fn interpolate(&mut self, text: &str, span: &Span, scope: Option<&str>, trace: &mut Trace) -> Option<Value> {
        let mut whole = Some(String::new());
        let mut rest = text;
        while let Some((before, inside)) = rest.split_once(OPEN) {
            let Some(end) = closing_braces(inside) else {
                return self.fail(INVALID_EXPRESSION.error("`${{` is never closed").label(span.clone(), ""), trace);
            };
            let mut code = Code { text: inside[..end].trim(), is_expression: true, scope, span: span.clone() };
            code.span = code.mention(code.text);
            let value = self.evaluate(&code, trace);
            if OPEN.len() + end + "}}".len() == text.len() {
                return value;
            }
            let part = value.and_then(|value| self.text_of(&value, &code.span, trace));
            whole = whole.zip(part).map(|(whole, part)| whole + before + &part);
            if whole.as_ref().is_some_and(|whole| whole.len() > engine::MAX_BYTES) {
                return self.fail(self.explain(&engine::too_large(), &code, &Value::Null), trace);
            }
            rest = &inside[end + "}}".len()..];
        }
        Some((whole? + rest).into())
    }

    fn text_of(&mut self, value: &Value, span: &Span, trace: &mut Trace) -> Option<String> {
        let text = engine::text(value).map(Some);
        text.unwrap_or_else(|error| {
            self.fail(INVALID_EXPRESSION.error(error.detail().unwrap_or_default()).label(span.clone(), ""), trace)
        })
    }

    fn evaluate(&mut self, code: &Code<'_>, trace: &mut Trace) -> Option<Value> {
        let expression = match engine::check_length(code.text, true).and_then(|()| ENGINE.compile_expression(code.text))
        {
            Ok(expression) => expression,
            Err(error) => return self.fail(self.explain(&error, code, &Value::Null), trace),
        };
        let (context, is_secret) = self.context(code, expression.undeclared_variables(false), trace)?;
        let compute = |context: &Value| engine::to_json(&expression.eval(engine::from_json(context))?);
        match compute(&context) {
            Ok(value) => {
                if is_secret {
                    self.secrets.add_derived(&value, context, |masked| compute(masked).ok());
                }
                Some(value)
            }
            Err(error) if error.kind() == ErrorKind::UndefinedError && error.detail().is_none() => {
                // Only an operation on the undefined value tells which one it is.
                let named = ENGINE.render_str(&format!("{{{{ {} }}}}", code.text), engine::from_json(&context)).err();
                self.fail(self.explain(&named.unwrap_or(error), code, &context), trace)
            }
            Err(error) => self.fail(self.explain(&error, code, &context), trace),
        }
    }

    /// The values of the names that the code mentions, once all are known, and whether any is secret.
    pub(super) fn context(
        &mut self,
        code: &Code<'_>,
        names: HashSet<String>,
        trace: &mut Trace,
    ) -> Option<(Value, bool)> {
        let mut own = Trace::default();
        let mut context = json!({});
        for name in BTreeSet::from_iter(names) {
            if name == "outputs" {
                context["outputs"] = self.outputs(code, &mut own).unwrap_or_default();
            } else if let Some(slot) = self.find(code.scope, &name) {
                context[name] = self.value(&slot, &mut own);
                self.read.insert(slot);
            }
        }
        trace.absorb(&own);
        own.is_known().then_some((context, own.is_secret))
    }

    fn outputs(&mut self, code: &Code<'_>, trace: &mut Trace) -> Option<Value> {
        let span = code.mention("outputs");
        let Some(names) = engine::outputs_read(code.text, code.is_expression) else {
            let finding = INVALID_EXPRESSION.error("an output must be read by its full name").label(span, "");
            return self.fail(finding.help("write `outputs.COMPONENT.NAME`, or `outputs['MY-COMPONENT'].NAME`"), trace);
        };
        let mut outputs = json!({});
        for (component, name) in names {
            let slot = Slot::output(&component, &name);
            if !self.definitions.contains_key(&slot) {
                let declared = self.definitions.keys().filter(|slot| matches!(slot, Slot::Output { .. }));
                let declared: Vec<String> = declared.map(Slot::to_string).collect();
                let finding = UNDEFINED_VARIABLE.error(format!("`{slot}` is undefined")).label(span, "");
                return self.fail(suggest(finding, &slot.to_string(), declared.iter().map(String::as_str)), trace);
            }
            trace.needs.entry(component.clone()).or_insert_with(|| span.clone());
            outputs[component][name] = self.value(&slot, trace);
        }
        Some(outputs)
    }

    pub(super) fn explain(&self, error: &Error, code: &Code<'_>, context: &Value) -> Finding {
        let place = error.range().filter(|_| !code.is_expression).map(|range| code.span.source.span(range));
        let detail = error.detail().unwrap_or_default();
        let named = detail.split_once("` is undefined").and_then(|(before, _)| before.rsplit('`').next());
        if let Some(path) = named.map(str::to_owned).or_else(|| Self::first_missing(error, code, context)) {
            return self.undefined(&path, code.scope, context).label(place.unwrap_or_else(|| code.mention(&path)), "");
        }
        let finding = match error.kind() {
            ErrorKind::OutOfFuel => INVALID_EXPRESSION.error("this template exceeds the limit on evaluation steps"),
            ErrorKind::UndefinedError => UNDEFINED_VARIABLE.error("this value is undefined"),
            ErrorKind::InvalidOperation if !detail.is_empty() => INVALID_EXPRESSION.error(detail),
            ErrorKind::UnknownFilter
                if ["indent", "to_yaml", "to_nice_yaml"].iter().any(|name| detail.contains(name)) =>
            {
                INVALID_EXPRESSION
                    .error(detail)
                    .help("remove the filter: lists, maps and multi-line strings are inserted correctly without it")
            }
            ErrorKind::UnknownFilter if detail.contains("quote") => {
                INVALID_EXPRESSION.error(detail).help("remove the filter: values don't need quoting")
            }
            ErrorKind::UnknownFilter | ErrorKind::UnknownTest | ErrorKind::UnknownFunction if !detail.is_empty() => {
                INVALID_EXPRESSION
                    .error(detail)
                    .help("check its spelling; Ansible's and Helm's own filters and functions are not available")
            }
            kind if detail.is_empty() => INVALID_EXPRESSION.error(kind.to_string()),
            kind => INVALID_EXPRESSION.error(format!("{kind}: {detail}")),
        };
        finding.label(place.unwrap_or_else(|| code.span.clone()), "")
    }

    /// For an undefined value that the engine didn't name, such as an item of a list.
    fn first_missing(error: &Error, code: &Code<'_>, context: &Value) -> Option<String> {
        (error.kind() == ErrorKind::UndefinedError).then_some(())?;
        let text = if code.is_expression { code.text } else { code.text.get(error.range()?)? };
        let paths = ENGINE.compile_expression(text).ok()?.undeclared_variables(true);
        paths.into_iter().filter(|path| !context.has(path) && ENGINE.globals().all(|(name, _)| name != path)).min()
    }

    fn was_overridden(&self, path: &str, scope: Option<&str>) -> bool {
        let Some((root, rest)) = path.split_once('.') else { return false };
        let mut definitions = self.find(scope, root).and_then(|slot| self.definitions.get(&slot)).into_iter().flatten();
        definitions.any(|definition| definition.form.written().has(rest))
    }

    fn undefined(&self, path: &str, scope: Option<&str>, context: &Value) -> Finding {
        let root = path.split(['.', '[']).next().unwrap_or(path);
        let name = if context.get(root).is_some() || self.find(scope, root).is_some() { path } else { root };
        let mut finding = UNDEFINED_VARIABLE.error(format!("`{name}` is undefined"));
        let elsewhere = self.definitions.keys().find(|slot| slot.name() == name && slot.scope() != scope);
        finding.help = match (name.rsplit_once('.'), elsewhere) {
            (Some(_), _) if self.was_overridden(name, scope) => Some(format!(
                "an override replaces all of `{root}`; repeat this key in the override, or make it a separate variable"
            )),
            (Some((parent, key)), _) => did_you_mean(key, context.entries(parent).map(|(key, _)| key.as_str())),
            (None, Some(Slot::Own { component, .. })) => {
                Some(format!("it is private to `{component}`, which can share it under `outputs`"))
            }
            (None, Some(output @ Slot::Output { .. })) => Some(format!("did you mean `{output}`?")),
            (None, _) if name == "vars" => Some("a variable is read by its own name, without `vars.`".to_owned()),
            (None, _) => did_you_mean(name, self.visible(scope)),
        };
        finding
    }
}

/// Marks each expression as unknown, in a part of the stack file that is checked but not used.
pub(crate) fn skip_expressions(node: &mut Node) {
    match &mut node.content {
        Content::Scalar(Value::String(text)) if text.contains(OPEN) => {
            *node = marked(mark::UNKNOWN, node.range.clone());
        }
        Content::Scalar(_) => {}
        Content::List(items) => items.iter_mut().for_each(skip_expressions),
        Content::Map(entries) => entries.iter_mut().for_each(|entry| skip_expressions(&mut entry.value)),
    }
}

/// Where the `}}` that ends an expression starts. Those in its strings and maps don't count.
fn closing_braces(code: &str) -> Option<usize> {
    let (mut depth, mut quote) = (0_usize, None);
    let mut characters = code.char_indices();
    while let Some((at, character)) = characters.next() {
        match (character, quote) {
            ('\\', Some(_)) => _ = characters.next(),
            (_, Some(open)) => quote = quote.filter(|_| character != open),
            ('"' | '\'', None) => quote = Some(character),
            ('{', None) => depth += 1,
            ('}', None) if depth == 0 && code[at..].starts_with("}}") => return Some(at),
            ('}', None) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

fn marked(tag: &str, range: Range<usize>) -> Node {
    Node { content: Content::Scalar(Value::Null), range, tag: Some(tag.into()) }
}

/// A computed value as a tree, all of whose parts are placed at the expression.
pub(super) fn tree(value: Value, range: &Range<usize>, is_secret: &dyn Fn(&str) -> bool) -> Node {
    let tag = value.as_str().is_some_and(is_secret).then(|| mark::SECRET.into());
    let entry = |(key, item)| Entry { key, key_range: range.clone(), value: tree(item, range, is_secret) };
    let content = match value {
        Value::Array(items) => Content::List(items.into_iter().map(|item| tree(item, range, is_secret)).collect()),
        Value::Object(map) => Content::Map(map.into_iter().map(entry).collect()),
        scalar => Content::Scalar(scalar),
    };
    Node { content, range: range.clone(), tag }
}
