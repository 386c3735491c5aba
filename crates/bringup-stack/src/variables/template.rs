//! `.j2` files. Each `{{ }}` writes a placeholder, and its value is put in after the YAML is parsed, so no value can
//! change the structure around it.

use std::collections::BTreeSet;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bringup_model::yaml::{self, Content, Dialect, Document, Node};
use bringup_model::{Fault, Finding, Rendering, Source};
use minijinja::{Error, OutputSpanKind};
use serde_json::Value;

use super::engine::{self, ENGINE};
use super::expand::{Code, tree};
use super::{Trace, Variables};
use crate::rules::{invalid_expression::INVALID_EXPRESSION, unreadable_input::UNREADABLE_INPUT};

/// Private-use characters, which mean nothing to YAML, enclose the number of a value.
const START: char = '\u{e000}';
const END: char = '\u{e001}';

#[derive(Clone)]
pub(crate) struct Rendered {
    skeleton: Arc<Source>,
    values: Vec<Value>,
    pub(crate) rendering: Rendering,
}

impl Variables {
    /// Gives `None` if the template has failed or waits for an output, as `trace` then says.
    pub(crate) fn render(&mut self, template: &Arc<Source>, scope: &str, trace: &mut Trace) -> Option<Rendered> {
        let span = template.span(0..template.text.len());
        let code = Code { text: &template.text, is_expression: false, scope: Some(scope), span };
        if code.text.trim().is_empty() {
            return self.fail(UNREADABLE_INPUT.error(format!("`{}` is empty", template.name)), trace);
        }
        let names = match engine::check_length(code.text, false).and_then(|()| ENGINE.template_from_str(code.text)) {
            Ok(compiled) => compiled.undeclared_variables(false),
            Err(error) => return self.fail(self.explain(&error, &code, &Value::Null), trace),
        };
        let (context, is_secret) = self.context(&code, names, trace)?;
        match Rendered::new(template, &context) {
            Ok(rendered) => {
                if is_secret {
                    let compute = |masked: &Value| Some(Rendered::new(template, masked).ok()?.values.into());
                    self.secrets.add_derived(&rendered.values.clone().into(), context, compute);
                }
                Some(rendered)
            }
            Err(error) => self.fail(self.explain(&error, &code, &context), trace),
        }
    }
}

#[derive(Default)]
struct TemplateOutput {
    text: Vec<u8>,
    values: Vec<Value>,
    value_bytes: usize,
    /// The value that the engine is writing. If it is never taken, a macro or a `set` block has captured its text.
    offered: Option<Value>,
}

#[derive(Clone, Default)]
struct SharedDraft(Arc<Mutex<TemplateOutput>>);

impl SharedDraft {
    fn lock(&self) -> MutexGuard<'_, TemplateOutput> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl io::Write for SharedDraft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    /// The default would skip an empty text, which needs its placeholder too.
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        let draft = &mut *self.lock();
        match draft.offered.take() {
            Some(value) => {
                write!(draft.text, "{START}{}{END}", draft.values.len())?;
                draft.values.push(value);
                draft.value_bytes += bytes.len();
            }
            None => draft.text.extend(bytes),
        }
        if draft.text.len() + draft.value_bytes > engine::MAX_BYTES {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            Ok(())
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Rendered {
    fn new(template: &Arc<Source>, context: &Value) -> Result<Self, Error> {
        let context = engine::from_json(context);
        let draft = SharedDraft::default();
        let (mut engine, shared) = (ENGINE.clone(), draft.clone());
        engine.set_formatter(move |output, _, value| {
            // Strict mode has refused all undefined values but that of an `if` without an `else`.
            let value = if value.is_undefined() { "".into() } else { engine::to_json(value)? };
            let text = engine::text(&value).unwrap_or_else(|_| value.to_string());
            shared.lock().offered = Some(value);
            let written = output.write_str(&text);
            shared.lock().offered = None;
            Ok(written?)
        });
        let compiled = engine.template_from_str(&template.text)?;
        compiled.render_captured_to(context.clone(), draft.clone()).map_err(|error| match error.kind() {
            minijinja::ErrorKind::WriteFailure => engine::too_large(),
            _ => error,
        })?;
        let TemplateOutput { text, values, .. } = std::mem::take(&mut *draft.lock());
        let skeleton = Source::new(format!("{} (rendered)", template.name), String::from_utf8_lossy(&text));

        // The engine tells where its output came from only when it does the writing itself.
        let (output, spans) = compiled.render_with_spans(context)?;
        let mut lines = Vec::new();
        for span in spans.iter().filter(|span| span.kind() == OutputSpanKind::Raw) {
            let start = span.source_range().start;
            lines.extend(output[span.output_range()].match_indices('\n').map(|(at, _)| start + at));
        }
        lines.extend(spans.last().map(|span| span.source_range().end.saturating_sub(1)));
        let rendering = Rendering { template: Some(Arc::clone(template)), lines: lines.into(), ..Rendering::default() };
        Ok(Self { skeleton, values, rendering })
    }

    pub(crate) fn documents(&self) -> impl Iterator<Item = Result<Document, Fault>> {
        yaml::documents(&self.skeleton, Dialect::Kubernetes).map(|document| {
            let mut document = document?;
            self.fill(&mut document.root, &mut BTreeSet::new())?;
            Ok(document)
        })
    }

    /// Moves a finding from the rendered text to the template.
    pub(crate) fn trace(&self, mut finding: Finding) -> Finding {
        for label in finding.labels.iter_mut().filter(|label| Arc::ptr_eq(&label.span.source, &self.skeleton)) {
            label.span = self.rendering.trace(label.span.clone());
        }
        finding
    }

    /// `bare` remembers the placeholders that stand alone and unquoted, for the aliases that repeat them.
    fn fill(&self, node: &mut Node, bare: &mut BTreeSet<String>) -> Result<(), Fault> {
        let span = self.skeleton.span(node.range.clone());
        let at_line = |error: Error| -> Fault {
            INVALID_EXPRESSION.error(error.detail().unwrap_or_default()).label(span.clone(), "").into()
        };
        match &mut node.content {
            Content::Scalar(Value::String(text)) if text.contains(START) => {
                let header = self.skeleton.text[..span.range.start].trim_end();
                let is_block = header.trim_end_matches(['-', '+']).ends_with(['|', '>']);
                if span.text() == text && !is_block {
                    bare.insert(text.clone());
                }
                match self.value(text).filter(|_| bare.contains(text)) {
                    Some(value) => *node = tree(value.clone(), &span.range, &|_| false),
                    None => *text = self.fill_text(text).map_err(at_line)?,
                }
            }
            Content::Scalar(_) => {}
            Content::List(items) => items.iter_mut().try_for_each(|item| self.fill(item, bare))?,
            Content::Map(entries) => {
                let mut keys = BTreeSet::new();
                for entry in entries {
                    entry.key = self.fill_text(&entry.key).map_err(at_line)?;
                    if !keys.insert(entry.key.clone()) {
                        let finding = INVALID_EXPRESSION.error(format!("the key `{}` is given twice", entry.key));
                        return Err(finding.label(self.skeleton.span(entry.key_range.clone()), "").into());
                    }
                    self.fill(&mut entry.value, bare)?;
                }
            }
        }
        Ok(())
    }

    fn value(&self, placeholder: &str) -> Option<&Value> {
        self.values.get(placeholder.strip_prefix(START)?.strip_suffix(END)?.parse::<usize>().ok()?)
    }

    fn fill_text(&self, text: &str) -> Result<String, Error> {
        let fill = |part: &str| {
            let (before, placeholder) = part.split_at(part.rfind(START).unwrap_or_default());
            self.value(placeholder).map_or(Ok(part.to_owned()), |value| Ok(before.to_owned() + &engine::text(value)?))
        };
        text.split_inclusive(END).map(fill).collect()
    }
}
