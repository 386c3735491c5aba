//! Changes to the objects of any source.

use std::sync::Arc;

use bringup_model::{Finding, Json, Object, ObjectKey, ObjectPattern, Origin, Schema, Span, Spanned, strategic};
use serde_json::Value;

use crate::field::Field;
use crate::sources::Made;
use crate::{LoadError, rules};

/// Each `copy` can double an object. The API server takes none over 3 MiB.
const MAX_COPIED_BYTES: usize = 4 << 20;
const OPERATIONS: &[&str] = &["add", "remove", "replace", "move", "copy", "test"];

#[derive(Clone)]
pub(crate) struct Patch {
    targets: Vec<Spanned<ObjectPattern>>,
    change: Edit,
}

#[derive(Clone)]
enum Edit {
    Merge(Spanned<Value>),
    Json(Vec<Spanned<json_patch::PatchOperation>>),
    Remove,
}

impl Patch {
    pub(crate) fn read(field: Field<'_>) -> Option<Self> {
        let record = field.record(&["target", "merge", "json", "remove"]);
        let targets = record.require("target").into_iter().flat_map(Field::items).filter_map(Field::pattern).collect();
        let change = record.one_of(&["merge", "json", "remove"])?;
        let change = match change.key {
            "merge" => Edit::Merge(change.spanned(change.free_map()?)),
            "json" => Edit::Json(change.items().filter_map(operation).collect()),
            _ => change.boolean()?.then_some(Edit::Remove)?,
        };
        Some(Self { targets, change })
    }

    /// Gives the targets that match nothing.
    fn apply(&self, objects: &mut Vec<Object>, namespace: &str) -> Result<Vec<Finding>, LoadError> {
        let matches = |target: &ObjectPattern, object: &Object| target.matches(&placed(object, namespace));
        let unmatched =
            self.targets.iter().filter(|target| !objects.iter().any(|object| matches(&target.value, object)));
        let unmatched = unmatched.map(|target| rules::unmatched_patch::report(target, objects)).collect();
        let is_target = |object: &Object| self.targets.iter().any(|target| matches(&target.value, object));
        match &self.change {
            Edit::Remove => objects.retain(|object| !is_target(object)),
            change => {
                LoadError::gather(objects.iter_mut().filter(|object| is_target(object)).map(|it| change.apply(it)))?;
            }
        }
        Ok(unmatched)
    }
}

impl Edit {
    fn apply(&self, object: &mut Object) -> Result<(), LoadError> {
        let key = object.key.clone();
        let failure = |cause: String, span: &Span| LoadError::from(rules::patch_failed::report(&key, span, &cause));
        let span = match self {
            Self::Merge(patch) => {
                match Schema::builtin(object.api_version(), &object.key.kind.kind) {
                    Some(schema) => strategic::merge(&mut object.body, &patch.value, Some(schema)),
                    None => strategic::refuse_directives(&patch.value)
                        .map(|()| json_patch::merge(&mut object.body, &patch.value)),
                }
                .map_err(|cause| failure(cause, &patch.span))?;
                remember(&mut object.origin, &patch.span);
                Some(&patch.span)
            }
            Self::Json(operations) => {
                for Spanned { value, span } in operations {
                    json_patch::patch(&mut object.body, std::slice::from_ref(value))
                        .map_err(|error| failure(format!("{} (`{}`)", error.kind, error.path), span))?;
                    if matches!(value, json_patch::PatchOperation::Copy(_))
                        && object.body.to_string().len() > MAX_COPIED_BYTES
                    {
                        return Err(failure(
                            format!("its copies take it past the limit of {} MiB", MAX_COPIED_BYTES >> 20),
                            span,
                        ));
                    }
                }
                operations.last().map(|operation| &operation.span)
            }
            Self::Remove => None,
        };
        object.rekey();
        let is_whole = !object.key.name.is_empty() && object.text("kind").and(object.text("apiVersion")).is_some();
        if let Some(span) = span.filter(|_| !is_whole) {
            return Err(failure("it leaves no `apiVersion`, `kind` or name".to_owned(), span));
        }
        Ok(())
    }
}

/// Applies the patches in their order.
pub(crate) fn apply(patches: &[Patch], made: &mut Made, namespace: &str) -> Result<(), LoadError> {
    made.unmatched = LoadError::gather(patches.iter().map(|patch| patch.apply(&mut made.objects, namespace)))?.concat();
    Ok(())
}

/// The key that an object will have if its kind is namespaced.
pub(crate) fn placed(object: &Object, namespace: &str) -> ObjectKey {
    object.key.kind.named(object.key.namespace().or(Some(namespace)), &object.key.name)
}

fn operation(field: Field<'_>) -> Option<Spanned<json_patch::PatchOperation>> {
    let record = field.record(&["op", "path", "value", "from"]);
    let (op, path) = (record.require("op"), record.require("path"));
    op?.choice(OPERATIONS).and(path?.text())?;
    match serde_json::from_value(field.node.to_value()) {
        Ok(operation) => Some(field.spanned(operation)),
        Err(error) => field.refuse(format!("this is not a JSON patch operation: {error}")),
    }
}

/// Lets a finding about a patched value point at the patch, as it would at a chart's value.
fn remember(origin: &mut Origin, patch: &Span) {
    if let Origin::Document { rendering, .. } = origin {
        let rendering = rendering.get_or_insert_default();
        rendering.values = rendering.values.iter().chain([patch]).cloned().collect::<Arc<[Span]>>();
    }
}
