//! Variables: who may see which, which value wins, and what reading one entails.

mod declare;
mod engine;
mod expand;
mod secret;
mod template;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use bringup_model::secret::MASK;
use bringup_model::secret::STAND_IN;
use bringup_model::yaml::Node;
use bringup_model::{Finding, Span, closest};
use serde_json::Value;

pub(crate) use self::expand::skip_expressions;
use self::secret::Secret;
pub(crate) use self::template::Rendered;
use crate::files::Place;
use crate::rules::invalid_expression::INVALID_EXPRESSION;
use crate::secrets::Secrets;
use crate::sops::Decryptor;
use crate::{LoadError, Secrecy, rules};

/// How deep variables may refer to one another.
const MAX_CHAIN: usize = 64;

/// Later layers override earlier ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layer {
    Stack,
    Component,
    /// A component's `outputs`, or its playbook's.
    Output,
    Environment(String),
    CommandLine,
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stack => f.write_str("stack"),
            Self::Component => f.write_str("component"),
            Self::Output => f.write_str("output"),
            Self::Environment(name) => write!(f, "environment {name}"),
            Self::CommandLine => f.write_str("--set"),
        }
    }
}

/// A variable as `bringup vars` shows it, with secrets masked.
#[derive(Clone, Debug)]
pub struct Variable {
    /// `NAME`, `COMPONENT.NAME` or `outputs.COMPONENT.NAME`.
    pub name: String,
    /// None until a playbook has run.
    pub value: Option<Value>,
    pub is_secret: bool,
    pub winner: Assignment,
    /// What it overrides or shadows, nearest first.
    pub overridden: Vec<Assignment>,
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub layer: Layer,
    /// None on the command line.
    pub span: Option<Span>,
    /// As it is written, before expressions are evaluated.
    pub written: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Slot {
    Stack(String),
    Own { component: String, name: String },
    Output { component: String, name: String },
}

impl Slot {
    fn new(scope: Option<&str>, name: &str) -> Self {
        let name = name.to_owned();
        match scope {
            Some(component) => Self::Own { component: component.to_owned(), name },
            None => Self::Stack(name),
        }
    }

    fn output(component: &str, name: &str) -> Self {
        Self::Output { component: component.to_owned(), name: name.to_owned() }
    }

    fn name(&self) -> &str {
        let (Self::Stack(name) | Self::Own { name, .. } | Self::Output { name, .. }) = self;
        name
    }

    fn scope(&self) -> Option<&str> {
        match self {
            Self::Stack(_) => None,
            Self::Own { component, .. } | Self::Output { component, .. } => Some(component),
        }
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stack(name) => f.write_str(name),
            Self::Own { component, name } => write!(f, "{component}.{name}"),
            Self::Output { component, name } => write!(f, "outputs.{component}.{name}"),
        }
    }
}

#[derive(Clone, Debug)]
struct Definition {
    layer: Layer,
    span: Span,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    Plain(Value),
    /// Written in the stack file, so it may hold expressions.
    Inline(Node),
    Secret(Secret),
    /// With ciphertext in it. Its file is decrypted only if this value is used.
    Encrypted(Value),
    /// A playbook's output, once it has run.
    Promised(Option<Value>),
}

impl Form {
    fn written(&self) -> Value {
        match self {
            Self::Plain(value) | Self::Encrypted(value) => value.clone(),
            Self::Inline(node) => node.to_value(),
            Self::Secret(secret) => secret.written(),
            Self::Promised(_) => Value::Null,
        }
    }
}

/// What follows from the variables that something has read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trace {
    /// The components whose outputs were read.
    pub(crate) needs: BTreeMap<String, Span>,
    pub(crate) is_secret: bool,
    /// A playbook has yet to supply a value.
    pub(crate) is_pending: bool,
    /// An error was reported.
    pub(crate) has_failed: bool,
}

impl Trace {
    pub(crate) fn absorb(&mut self, other: &Self) {
        for (component, span) in &other.needs {
            self.needs.entry(component.clone()).or_insert_with(|| span.clone());
        }
        self.is_secret |= other.is_secret;
        self.is_pending |= other.is_pending;
        self.has_failed |= other.has_failed;
    }

    fn is_known(&self) -> bool {
        !self.is_pending && !self.has_failed
    }
}

pub(crate) struct Variables {
    /// The last definition of each wins.
    definitions: BTreeMap<Slot, Vec<Definition>>,
    values: BTreeMap<Slot, (Value, Trace)>,
    /// The variables whose values are being worked out, outermost first.
    chain: Vec<Slot>,
    read: BTreeSet<Slot>,
    pub(crate) secrets: Secrets,
    pub(crate) sops: Decryptor,
    /// The files of variables, and the scripts that give secrets.
    pub(crate) files: Vec<Place>,
    pub(crate) findings: Vec<Finding>,
    /// Why `sops` can't be run, if it can't.
    pub(crate) obstacle: Option<LoadError>,
}

impl Variables {
    pub(crate) fn new(sops: Decryptor) -> Self {
        let (definitions, values, chain, read, files, findings) = Default::default();
        Self { definitions, values, chain, read, secrets: sops.secrets.clone(), sops, files, findings, obstacle: None }
    }

    /// Works out every variable of the stack, or of one component, so that a bad one shows before anything is written.
    pub(crate) fn settle(&mut self, scope: Option<&str>) {
        let slots: Vec<Slot> = self.definitions.keys().filter(|slot| slot.scope() == scope).cloned().collect();
        for slot in slots {
            self.value(&slot, &mut Trace::default());
        }
    }

    pub(crate) fn supply(&mut self, component: &str, name: &str, value: Value) {
        if let Some(definition) =
            self.definitions.get_mut(&Slot::output(component, name)).and_then(|all| all.last_mut())
        {
            definition.form = Form::Promised(Some(value));
        }
        self.values.retain(|_, (_, trace)| !trace.is_pending);
    }

    pub(crate) fn list(&self) -> Vec<Variable> {
        let variable = |(slot, (value, trace)): (&Slot, &(Value, Trace))| {
            let shadowed = matches!(slot, Slot::Own { .. }).then(|| Slot::new(None, slot.name()));
            let definitions = shadowed.iter().chain([slot]).filter_map(|slot| self.definitions.get(slot)).flatten();
            let mut assignments = definitions.rev().map(|definition| Assignment {
                layer: definition.layer.clone(),
                span: (definition.layer != Layer::CommandLine).then(|| definition.span.clone()),
                written: match definition.form {
                    Form::Encrypted(_) => MASK.into(),
                    _ => self.secrets.mask_value(definition.form.written()),
                },
            });
            let is_encrypted = matches!(self.definitions.get(slot)?.last()?.form, Form::Encrypted(_));
            let shown = || if is_encrypted { MASK.into() } else { self.secrets.mask_value(value.clone()) };
            Some(Variable {
                name: slot.to_string(),
                value: trace.is_known().then(shown),
                is_secret: trace.is_secret,
                winner: assignments.next()?,
                overridden: assignments.collect(),
            })
        };
        self.values.iter().filter_map(variable).collect()
    }

    /// Meaningful once all expressions and templates have been read.
    pub(crate) fn unused_overrides(&self) -> Vec<Finding> {
        let warning = |(slot, definitions): (&Slot, &Vec<Definition>)| {
            let first = definitions.first().filter(|first| matches!(first.layer, Layer::Environment(_)))?;
            let others = self.visible(slot.scope()).filter(|name| *name != slot.name());
            let meant = closest(slot.name(), others).filter(|_| !self.read.contains(slot))?;
            Some(rules::unused_override::report(&slot.to_string(), &first.span, meant))
        };
        self.definitions.iter().filter(|(slot, _)| self.values.contains_key(slot)).filter_map(warning).collect()
    }

    fn visible<'a>(&'a self, scope: Option<&'a str>) -> impl Iterator<Item = &'a str> {
        let is_visible = move |slot: &&Slot| match slot {
            Slot::Stack(_) => true,
            Slot::Own { .. } => slot.scope() == scope,
            Slot::Output { .. } => false,
        };
        self.definitions.keys().filter(is_visible).map(Slot::name)
    }

    /// A variable that shadows another reads that one under its own name.
    fn find(&self, scope: Option<&str>, name: &str) -> Option<Slot> {
        let defined = [Slot::new(scope, name), Slot::new(None, name)];
        let defined = defined.into_iter().filter(|slot| self.definitions.contains_key(slot));
        defined.min_by_key(|slot| self.chain.last() == Some(slot))
    }

    fn value(&mut self, slot: &Slot, trace: &mut Trace) -> Value {
        if !self.values.contains_key(slot) {
            let mut own = Trace::default();
            let value = self.compute_value(slot, &mut own).unwrap_or_default();
            self.values.insert(slot.clone(), (value, own));
        }
        let (value, own) = &self.values[slot];
        trace.absorb(own);
        value.clone()
    }

    fn compute_value(&mut self, slot: &Slot, trace: &mut Trace) -> Option<Value> {
        let definitions = self.definitions.get(slot)?;
        let overridden = definitions.split_last()?.1;
        let mut is_secret = overridden.iter().any(|it| matches!(it.form, Form::Secret(_) | Form::Encrypted(_)));
        let Definition { span, form, .. } = definitions.last()?.clone();
        let cycle = self.chain.iter().position(|other| other == slot);
        if cycle.is_some() || self.chain.len() >= MAX_CHAIN {
            let message = cycle.map_or_else(
                || format!("variables refer to one another more than {MAX_CHAIN} deep"),
                |start| {
                    let steps: Vec<_> = self.chain[start..].iter().chain([slot]).map(Slot::to_string).collect();
                    format!("`{slot}` depends on itself: {}", steps.join(" reads "))
                },
            );
            return self.fail(INVALID_EXPRESSION.error(message).label(span, ""), trace);
        }
        let value = match form {
            Form::Plain(value) | Form::Promised(Some(value)) => value,
            Form::Promised(None) => {
                trace.is_pending = true;
                return None;
            }
            Form::Inline(mut node) => {
                self.chain.push(slot.clone());
                self.expand(&mut node, &span.source, slot.scope(), trace);
                self.chain.pop();
                node.into_value()
            }
            Form::Secret(_) if self.sops.secrecy == Secrecy::Unread => return Some(STAND_IN.into()),
            Form::Secret(secret) => match secret.fetch() {
                Ok(text) => {
                    is_secret = true;
                    text.into()
                }
                Err(_) if self.sops.secrecy == Secrecy::IfAvailable => return Some(STAND_IN.into()),
                Err(cause) => {
                    return self.fail(rules::secret_unavailable::report(&slot.to_string(), span, &cause), trace);
                }
            },
            Form::Encrypted(mut value) => {
                trace.is_secret = true;
                match self.sops.reveal(&span.source, &mut value) {
                    Ok(()) => return Some(value),
                    Err(LoadError::Input(findings)) => self.findings.extend(findings),
                    Err(obstacle) => self.obstacle = Some(obstacle),
                }
                trace.has_failed = true;
                return None;
            }
        };
        if is_secret {
            trace.is_secret = true;
            self.secrets.add_all(&value);
        }
        Some(value)
    }

    fn fail<T>(&mut self, finding: Finding, trace: &mut Trace) -> Option<T> {
        self.findings.push(finding);
        trace.has_failed = true;
        None
    }
}
