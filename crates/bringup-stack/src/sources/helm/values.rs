//! The user's values for a chart, merged as `helm -f a -f b` merges them.

use std::sync::Arc;

use bringup_model::yaml::{self, Dialect, Document};
use bringup_model::{Fault, FieldPath, Source, Span, Spanned};
use serde_json::{Value, json};

use super::setting;
use crate::LoadError;
use crate::field::Field;
use crate::files::Place;
use crate::rules::invalid_stack_file::INVALID_STACK_FILE;
use crate::sops::{self, Decryptor};
use crate::sources::blank::is_blank;
use crate::variables::{Trace, Variables};

#[derive(Clone, Default)]
pub(crate) struct Values {
    unread: Vec<Part>,
    pub(crate) merged: Value,
    /// The maps that were merged, where they can be parsed again.
    pub(super) spans: Vec<Span>,
    /// The files that have nothing in them.
    pub(super) empty: Vec<String>,
    /// A playbook may have made one, too.
    pub(crate) may_hold_secret: bool,
}

#[derive(Clone)]
enum Part {
    File(Place),
    Map(Spanned<Value>),
}

impl Values {
    pub(crate) fn none() -> Self {
        Self { merged: json!({}), ..Self::default() }
    }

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
            Part::Map(map) => self.add_map(map.value, Some(map.span)),
            Part::File(file) if file.is_template() => {
                let source = file.read()?;
                sops::refuse_file(&source)?;
                let Some(template) = variables.render(&source, scope, trace) else { return Ok(()) };
                self.empty.extend(template.documents().next().is_none().then(|| file.name()));
                for document in template.documents() {
                    merge(&mut self.merged, document.and_then(map_in).map_err(|fault| template.trace(*fault))?);
                }
            }
            Part::File(file) => trace.is_secret |= self.add_text(&file.read()?, &variables.sops)?,
        }
        Ok(())
    }

    pub(crate) fn add_map(&mut self, map: Value, span: Option<Span>) {
        merge(&mut self.merged, map);
        self.spans.extend(span);
    }

    /// Says whether it was encrypted.
    pub(crate) fn add_text(&mut self, source: &Arc<Source>, sops: &Decryptor) -> Result<bool, LoadError> {
        let is_encrypted = sops::is_encrypted_data(source)?;
        self.empty.extend(is_blank(&source.text).then(|| source.name.clone()));
        for document in yaml::documents(source, Dialect::Kubernetes) {
            let document = document?;
            let span = document.text.clone();
            let mut values = map_in(document)?;
            if is_encrypted {
                FieldPath::from(sops::METADATA).remove(&mut values);
                sops.reveal(source, &mut values)?;
            }
            self.add_map(values, Some(span));
        }
        Ok(is_encrypted)
    }

    /// As `--set` does. `None` if `name` is no path.
    pub(crate) fn set(&mut self, name: &str, value: Value) -> Option<()> {
        *setting::slot(&mut self.merged, &setting::path(name)?) = value;
        Some(())
    }
}

fn map_in(document: Document) -> Result<Value, Fault> {
    let span = document.text.source.span(document.root.range.clone());
    let values = Some(document.root.into_value()).filter(Value::is_object);
    values.ok_or_else(|| INVALID_STACK_FILE.error("a chart's values must be a map").label(span, "").into())
}

/// A null is kept, since it tells Helm to drop the chart's default.
pub(crate) fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over,
    }
}
