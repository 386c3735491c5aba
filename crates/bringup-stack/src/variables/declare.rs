//! Collects the definitions of variables, and refuses those that collide.

use std::sync::Arc;

use bringup_model::yaml::{self, Content, Dialect, Node};
use bringup_model::{Fault, Source, Span};
use serde_json::Value;

use super::secret::Secret;
use super::{Definition, Form, Layer, Slot, Variables};
use crate::error::suggest;
use crate::field::{Field, Reader};
use crate::files::Place;
use crate::rules::{invalid_option::INVALID_OPTION, invalid_stack_file::INVALID_STACK_FILE};
use crate::{LoadError, rules, sops};

const RESERVED: [&str; 9] = ["outputs", "true", "false", "none", "True", "False", "None", "not", "self"];

impl Variables {
    /// Reads a `vars` key: a file, a map, or a list of them.
    pub(crate) fn declare(&mut self, vars: Field<'_>, scope: Option<&str>, layer: &Layer) {
        for item in vars.items() {
            if item.is_map() {
                self.declare_map(item, scope, layer, |node| Form::Inline(node.clone()));
            } else if let Some(Err(fault)) = item.place().map(|file| self.declare_file(&file, scope, layer)) {
                self.findings.push(*fault);
            }
        }
    }

    fn declare_file(&mut self, file: &Place, scope: Option<&str>, layer: &Layer) -> Result<(), Fault> {
        if file.is_template() {
            let fault = file.fault("a file of variables can't be a template");
            return Err(fault.help("write computed variables in the stack file, with `${{ }}`").into());
        }
        let reader = Reader::new(&file.read()?);
        self.files.push(file.clone());
        let is_encrypted = sops::is_encrypted_data(&reader.source)?;
        let form = |node: &Node| match node.to_value() {
            value if is_encrypted && sops::has_ciphertext(&value) => Form::Encrypted(value),
            value => Form::Plain(value),
        };
        for document in yaml::documents(&reader.source, Dialect::Kubernetes) {
            let mut document = document?;
            if let (true, Content::Map(entries)) = (is_encrypted, &mut document.root.content) {
                entries.retain(|entry| entry.key != sops::METADATA);
            }
            let span = |range| reader.source.span(range);
            let repeated = document.overridden.into_iter();
            self.findings.extend(
                repeated.map(|key| rules::conflicting_variable::report(&key.name, span(key.first), span(key.last))),
            );
            self.declare_map(reader.field("vars", &document.root), scope, layer, form);
        }
        self.findings.extend(reader.take_findings());
        Ok(())
    }

    fn declare_map(&mut self, map: Field<'_>, scope: Option<&str>, layer: &Layer, form: impl Fn(&Node) -> Form) {
        for field in map.entries().filter(|field| has_valid_name(*field)) {
            let form = if Secret::is_declared_by(field.node) {
                let secret = Secret::read(field);
                self.files.extend(secret.as_ref().and_then(Secret::script).map(|path| Place { path, span: None }));
                secret.map_or(Form::Plain(Value::Null), Form::Secret)
            } else {
                self.findings.extend(rules::ambiguous_number::check(field));
                form(field.node)
            };
            self.define(Slot::new(scope, field.key), Definition { layer: layer.clone(), span: field.key_span(), form });
        }
    }

    pub(crate) fn declare_outputs(&mut self, component: &str, outputs: Field<'_>) {
        for field in outputs.entries().filter(|field| has_valid_name(*field)) {
            let form = Form::Inline(field.node.clone());
            let definition = Definition { layer: Layer::Output, span: field.key_span(), form };
            self.define(Slot::output(component, field.key), definition);
        }
    }

    /// Declares an output that a playbook will supply.
    pub(crate) fn promise(&mut self, component: &str, name: &str, span: Span) {
        self.define(
            Slot::output(component, name),
            Definition { layer: Layer::Output, span, form: Form::Promised(None) },
        );
    }

    /// Requires that the component asks for each stack variable that it hides, and hides each that it asks for.
    pub(crate) fn check_shadows<'a>(&mut self, component: &str, shadows: impl Iterator<Item = Field<'a>>) {
        let own = self.definitions.iter().filter(|(slot, _)| **slot == Slot::new(Some(component), slot.name()));
        let hidden: Vec<(&str, &Span, &Span)> = own
            .filter_map(|(slot, definitions)| {
                let outer = self.definitions.get(&Slot::new(None, slot.name()))?.first()?;
                Some((slot.name(), &definitions.first()?.span, &outer.span))
            })
            .collect();
        let asked: Vec<_> = shadows.filter_map(|field| Some((field.text()?, field))).collect();
        for (name, field) in &asked {
            if !self.definitions.contains_key(&Slot::new(Some(component), name)) {
                field.report(field.error(format!("`{component}` has no variable `{name}` of its own")));
            }
        }
        for (name, own, outer) in hidden.into_iter().filter(|(name, ..)| asked.iter().all(|asked| asked.0 != *name)) {
            self.findings.push(rules::shadowed_variable::report(component, name, own, outer));
        }
    }

    /// Takes one `--set`. Without a stack file nothing is declared, so any name will do.
    pub(crate) fn set(&mut self, assignment: &str, may_add: bool) -> Result<(), LoadError> {
        let refuse = |message: String| INVALID_OPTION.error(message);
        let Some((name, text)) = assignment.split_once('=') else {
            return Err(LoadError::option(refuse("`--set` takes `NAME=VALUE`".to_owned())));
        };
        let slot = name.split_once('.').map_or(Slot::new(None, name), |(scope, name)| Slot::new(Some(scope), name));
        let replaced =
            self.definitions.get(&slot).and_then(|all| all.iter().rfind(|it| it.layer != Layer::CommandLine));
        if replaced.is_none() && !(may_add && is_identifier(name)) {
            let settable = self.definitions.keys().filter(|slot| !matches!(slot, Slot::Output { .. }));
            let names: Vec<String> = settable.map(Slot::to_string).collect();
            let finding = refuse(format!("`--set` names `{name}`, which is not a variable of this stack"));
            return Err(LoadError::option(suggest(finding, name, names.iter().map(String::as_str))));
        }
        let source = Source::new("--set", text);
        let value = match replaced.map(|definition| &definition.form) {
            Some(Form::Secret(_)) => Some(text.into()),
            Some(form) if form.written().as_str().is_some_and(|text| !text.starts_with("${{")) => Some(text.into()),
            _ => guess_type(&source),
        };
        let value =
            value.ok_or_else(|| LoadError::option(refuse(format!("the value of `--set {name}` is not valid YAML"))))?;
        let span = Source::new("--set", name).span(0..name.len());
        self.define(slot, Definition { layer: Layer::CommandLine, span, form: Form::Plain(value) });
        Ok(())
    }

    fn define(&mut self, slot: Slot, definition: Definition) {
        let name = slot.to_string();
        let definitions = self.definitions.entry(slot).or_default();
        match definitions.iter().find(|other| other.layer == definition.layer) {
            None => definitions.push(definition),
            Some(other) if other.form.written() == definition.form.written() => {}
            Some(other) => {
                self.findings.push(rules::conflicting_variable::report(&name, other.span.clone(), definition.span));
            }
        }
    }
}

/// Text that YAML would change on the way, such as `580.10`, stays text.
fn guess_type(source: &Arc<Source>) -> Option<Value> {
    let text = &source.text;
    if text.starts_with(['[', '{', '"']) {
        return Some(yaml::parse_one(source, Dialect::Kubernetes).ok()??.root.into_value());
    }
    let typed = Dialect::Kubernetes.resolve(text).filter(|value| value.to_string().as_str() == text);
    Some(typed.unwrap_or_else(|| text.as_str().into()))
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn has_valid_name(field: Field<'_>) -> bool {
    let written = field.key_span();
    let problem = match field.key {
        "true" | "false" if written.text() != field.key => "YAML reads it as a boolean unless it is in quotes",
        name if RESERVED.contains(&name) => "the word is reserved",
        name if !is_identifier(name) => "a name has letters, digits and underscores, and no digit first",
        _ => return true,
    };
    let message = format!("`{}` can't name a variable: {problem}", written.text());
    field.report(INVALID_STACK_FILE.error(message).label(written, ""));
    false
}
