//! The user's values for a chart, merged as `helm -f a -f b` merges them.

use bringup_model::yaml::{self, Dialect, Document};
use bringup_model::{Fault, FieldPath, Span, Spanned};
use serde_json::{Value, json};

use crate::LoadError;
use crate::field::Field;
use crate::files::Place;
use crate::rules::invalid_stack_file::INVALID_STACK_FILE;
use crate::sops;
use crate::sources::blank::is_blank;
use crate::variables::{Trace, Variables};

#[derive(Clone, Default)]
pub(super) struct Values {
    unread: Vec<Part>,
    pub(super) merged: Value,
    /// The maps that were merged, where they can be parsed again.
    pub(super) spans: Vec<Span>,
    /// The files that have nothing in them.
    pub(super) empty: Vec<String>,
    /// A playbook may have made one, too.
    pub(super) may_hold_secret: bool,
}

#[derive(Clone)]
enum Part {
    File(Place),
    Map(Spanned<Value>),
}

impl Values {
    pub(super) fn read<'a>(items: impl Iterator<Item = Field<'a>>) -> Self {
        let part = |item: Field<'_>| {
            if item.is_map() || item.is_pending() {
                Some(Part::Map(item.spanned(item.free_map()?)))
            } else {
                item.place().map(Part::File)
            }
        };
        Self { unread: items.filter_map(part).collect(), ..Self::default() }
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Place> {
        self.unread.iter().filter_map(|part| if let Part::File(file) = part { Some(file) } else { None })
    }

    pub(super) fn prepare(
        &mut self,
        scope: &str,
        variables: &mut Variables,
        trace: &mut Trace,
    ) -> Result<(), LoadError> {
        self.merged = json!({});
        let parts = std::mem::take(&mut self.unread);
        LoadError::gather(parts.into_iter().map(|part| self.add(part, scope, variables, trace)))?;
        self.may_hold_secret = trace.is_secret || !trace.needs.is_empty();
        Ok(())
    }

    fn add(&mut self, part: Part, scope: &str, variables: &mut Variables, trace: &mut Trace) -> Result<(), LoadError> {
        match part {
            Part::Map(map) => {
                merge(&mut self.merged, map.value);
                self.spans.push(map.span);
            }
            Part::File(file) if file.is_template() => {
                let source = file.read()?;
                sops::refuse_file(&source)?;
                let Some(template) = variables.render(&source, scope, trace) else { return Ok(()) };
                self.empty.extend(template.documents().next().is_none().then(|| file.name()));
                for document in template.documents() {
                    merge(&mut self.merged, document.and_then(map_in).map_err(|fault| template.trace(*fault))?);
                }
            }
            Part::File(file) => {
                let source = file.read()?;
                let is_encrypted = sops::is_encrypted_data(&source)?;
                trace.is_secret |= is_encrypted;
                self.empty.extend(is_blank(&source.text).then(|| file.name()));
                for document in yaml::documents(&source, Dialect::Kubernetes) {
                    let document = document?;
                    self.spans.push(document.text.clone());
                    let mut values = map_in(document)?;
                    if is_encrypted {
                        FieldPath::from(sops::METADATA).remove(&mut values);
                        variables.sops.reveal(&source, &mut values)?;
                    }
                    merge(&mut self.merged, values);
                }
            }
        }
        Ok(())
    }
}

fn map_in(document: Document) -> Result<Value, Fault> {
    let span = document.text.source.span(document.root.range.clone());
    let values = Some(document.root.into_value()).filter(Value::is_object);
    values.ok_or_else(|| INVALID_STACK_FILE.error("a chart's values must be a map").label(span, "").into())
}

/// A null is kept, since it tells Helm to drop the chart's default.
pub(super) fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over,
    }
}
