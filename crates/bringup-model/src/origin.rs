//! Where an object was written.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;

use crate::yaml::{self, Content, Dialect, Node};
use crate::{FieldPath, Segment, Source, Span};

/// Positions of fields aren't kept: the document is parsed again for the few that a finding points at.
#[derive(Clone, Debug, Default)]
pub enum Origin {
    /// bringup made it up.
    #[default]
    Generated,
    /// bringup made it from this part of the stack file.
    Declared(Span),
    Document {
        text: Span,
        /// The object's place in the document, for an item of a List.
        path: FieldPath,
        rendering: Option<Rendering>,
    },
}

/// What a rendered document was made from.
#[derive(Clone, Debug, Default)]
pub struct Rendering {
    pub template: Option<Arc<Source>>,
    /// The user's values: whole files, or maps in the stack file. Later ones win.
    pub values: Arc<[Span]>,
    /// For each rendered line, an offset in the template's line that wrote it. Empty if the engine doesn't tell.
    pub lines: Arc<[usize]>,
    /// The document in the user's file of which kustomize made this one.
    pub original: Option<Arc<Origin>>,
}

impl Rendering {
    /// The template's line that gave a rendered one, or the rendered one where that can't be told.
    pub fn trace(&self, rendered: Span) -> Span {
        let Some(template) = &self.template else { return rendered };
        match self.lines.get(rendered.line() - 1) {
            Some(&offset) => {
                let line = template.span(template.span(offset..offset).first_line());
                template.span(line.range.end - line.text().trim_start().len()..line.range.end)
            }
            None => same_line(&rendered, template).unwrap_or(rendered),
        }
    }
}

impl Origin {
    /// Whether a user or a chart wrote the object, and not bringup.
    pub fn is_written(&self) -> bool {
        matches!(self, Self::Document { .. })
    }

    /// Records what the document was rendered from.
    pub fn rendered_from(&mut self, from: Rendering) {
        if let Self::Document { rendering, .. } = self {
            *rendering = Some(from);
        }
    }

    /// The field, or the nearest enclosing one. A rendered line is traced to its template where it can be told.
    pub fn locate(&self, field: &FieldPath) -> Option<Span> {
        match self.writer_of(field) {
            Self::Generated => None,
            Self::Declared(span) => Some(span.clone()),
            Self::Document { text, path, rendering } => {
                // The name stands for the whole object, and for a field of which the source has no part.
                let locate = |root: Rc<Node>| {
                    let is_there = |field: &FieldPath| root.locate(&path.join(field)) != root.locate(path);
                    let field = if is_there(field) { path.join(field) } else { path.join("metadata.name") };
                    text.source.span(root.locate(&field))
                };
                let found = parse(text).map_or_else(|| text.clone(), locate);
                Some(match rendering {
                    Some(rendering) => rendering.trace(found),
                    None => found,
                })
            }
        }
    }

    /// All of a map, as text that can be parsed again.
    pub fn block(&self, field: &FieldPath) -> Option<Span> {
        let Self::Document { text, path, .. } = self.writer_of(field) else { return None };
        let root = parse(text)?;
        Some(text.source.span(node_at(&root, &path.join(field))?.range.clone()))
    }

    /// The original, unless a patch has given the field its value.
    fn writer_of(&self, field: &FieldPath) -> &Self {
        let Self::Document { rendering: Some(Rendering { original: Some(original), .. }), .. } = self else {
            return self;
        };
        let [written, rendered] = [original, self].map(|origin| match origin {
            Self::Document { text, path, .. } => {
                parse(text).and_then(|root| Some(node_at(&root, &path.join(field))?.to_value())).unwrap_or_default()
            }
            _ => Value::Null,
        });
        let is_whole = written.is_object() || written.is_array();
        let has_variable = written.as_str().is_some_and(|text| text.contains("${"));
        if written == rendered || is_whole || has_variable { original } else { self }
    }

    /// The one chart value that `field` evidently came from: the same scalar under the same key, or a distinctive one.
    pub(crate) fn chart_value(&self, field: &FieldPath, value: &Value) -> Option<(FieldPath, Span)> {
        let Self::Document { rendering: Some(rendering), text, .. } = self else { return None };
        if value.is_object() || value.is_array() || value.is_null() || text.is_confidential() {
            return None;
        }
        let is_distinctive = value.as_str().is_some_and(|text| text.len() > 3) || value.is_f64();
        rendering.values.iter().rev().find_map(|values| {
            let mut found = Vec::new();
            equal_scalars(&*parse(values)?, &FieldPath::default(), value, &mut found);
            if found.len() > 1 || !is_distinctive {
                found.retain(|(path, _)| path.0.last() == field.0.last());
            }
            let [(path, range)] = <[_; 1]>::try_from(found).ok()?;
            Some((path, values.source.span(range)))
        })
    }
}

/// Findings come in runs about one document and the values that it was rendered from, so the last few trees are kept.
fn parse(text: &Span) -> Option<Rc<Node>> {
    const KEPT: usize = 8;
    thread_local!(static RECENT: RefCell<VecDeque<(Span, Option<Rc<Node>>)>> = RefCell::default());
    RECENT.with_borrow_mut(|recent| {
        let known = recent.iter().position(|(it, _)| Arc::ptr_eq(&it.source, &text.source) && it.range == text.range);
        let entry = known.and_then(|position| recent.remove(position));
        let (span, root) =
            entry.unwrap_or_else(|| (text.clone(), yaml::parse_span(text, Dialect::Kubernetes).map(Rc::new)));
        recent.truncate(KEPT - 1);
        recent.push_front((span, root.clone()));
        root
    })
}

fn node_at<'a>(root: &'a Node, path: &FieldPath) -> Option<&'a Node> {
    path.0.iter().try_fold(root, |node, segment| match segment {
        Segment::Key(key) => node.get(key),
        Segment::Index(index) => node.items().get(*index),
    })
}

fn equal_scalars(node: &Node, path: &FieldPath, value: &Value, found: &mut Vec<(FieldPath, std::ops::Range<usize>)>) {
    match &node.content {
        Content::Scalar(scalar) if scalar == value => found.push((path.clone(), node.range.clone())),
        Content::Scalar(_) => {}
        Content::List(items) => {
            for (index, item) in items.iter().enumerate() {
                equal_scalars(item, &path.index(index), value, found);
            }
        }
        Content::Map(entries) => {
            for entry in entries {
                equal_scalars(&entry.value, &path.key(&entry.key), value, found);
            }
        }
    }
}

/// The only line of the template that reads as the rendered one does, or that gives its key a computed value.
fn same_line(rendered: &Span, template: &Arc<Source>) -> Option<Span> {
    let wanted = rendered.source.text[rendered.first_line()].trim();
    let key = wanted.split_once(": ").map(|(key, _)| format!("{key}: "));
    let only = |fits: &dyn Fn(&str) -> bool| {
        let mut lines = template.text.lines().map(str::trim).filter(|line| fits(line));
        let line = lines.next().filter(|_| lines.next().is_none())?;
        let start = line.as_ptr() as usize - template.text.as_ptr() as usize;
        Some(template.span(start..start + line.len()))
    };
    only(&|line| line == wanted)
        .or_else(|| only(&|line| key.as_ref().is_some_and(|key| line.starts_with(key)) && line.contains("{{")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read_objects;

    #[test]
    fn a_rendered_field_is_traced_to_its_template_and_value() {
        let text = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  runtimeClassName: nvidia\n";
        let mut pod = read_objects(&Source::new("rendered", text)).unwrap().0.remove(0);
        let template =
            Source::new("pod.yaml", "{{- if .Values.on }}\nspec:\n  runtimeClassName: {{ .Values.gpu.class }}\n");
        let values = Source::new("values.yaml", "on: true\ngpu:\n  count: 1\n  class: nvidia\n");
        let values = [values.span(0..values.text.len())].into();
        pod.origin.rendered_from(Rendering { template: Some(template), values, ..Rendering::default() });

        let finding = crate::rules::invalid_object::INVALID_OBJECT.error("").at(&pod, "spec.runtimeClassName", "");
        let places: Vec<_> = finding.labels.iter().map(|label| format!("{} {}", label.span, label.text)).collect();
        assert_eq!(places, ["pod.yaml:3 ", "values.yaml:4 from the value `gpu.class`"]);
    }
}
