//! The user's values for a chart, merged as `helm -f a -f b` merges them.

use std::sync::Arc;

use bringup_model::yaml::{self, Dialect, Document};
use bringup_model::{Fault, Finding, Source, Span, Spanned};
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
    /// One for each part that SOPS has encrypted.
    pub(super) encrypted: Vec<Finding>,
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

    pub(super) fn prepare(
        &mut self,
        scope: &str,
        variables: &mut Variables,
        trace: &mut Trace,
    ) -> Result<(), LoadError> {
        self.merged = json!({});
        let parts = std::mem::take(&mut self.unread);
        LoadError::gather(parts.into_iter().map(|part| Ok(self.add(part, scope, variables, trace)?)))
            .map_err(sops::explain)?;
        self.may_hold_secret = trace.is_secret || !trace.needs.is_empty();
        Ok(())
    }

    fn add(&mut self, part: Part, scope: &str, variables: &mut Variables, trace: &mut Trace) -> Result<(), Fault> {
        match part {
            Part::Map(map) => {
                self.encrypted.extend(
                    sops::encrypted_field(&map.value).map(|_| crate::rules::encrypted_input::file(map.span.clone())),
                );
                merge(&mut self.merged, map.value);
                self.spans.push(map.span);
            }
            Part::File(file) if file.is_template() => {
                let source = self.read_file(&file)?;
                let Some(template) = variables.render(&source, scope, trace) else { return Ok(()) };
                self.empty.extend(template.documents().next().is_none().then(|| file.name()));
                let added = template.documents().try_for_each(|document| self.add_document(document?));
                added.map_err(|fault| template.trace(*fault))?;
            }
            Part::File(file) => {
                let source = self.read_file(&file)?;
                self.empty.extend(is_blank(&source.text).then(|| file.name()));
                for document in yaml::documents(&source, Dialect::Kubernetes) {
                    let document = document?;
                    self.spans.push(document.text.clone());
                    self.add_document(document)?;
                }
            }
        }
        Ok(())
    }

    fn read_file(&mut self, file: &Place) -> Result<Arc<Source>, Fault> {
        let source = file.read()?;
        self.encrypted.extend(sops::refuse_file(&source).err().map(|fault| *fault));
        Ok(source)
    }

    fn add_document(&mut self, document: Document) -> Result<(), Fault> {
        let span = document.text.source.span(document.root.range.clone());
        let values = document.root.into_value();
        if !values.is_object() {
            return Err(INVALID_STACK_FILE.error("a chart's values must be a map").label(span, "").into());
        }
        merge(&mut self.merged, values);
        Ok(())
    }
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
