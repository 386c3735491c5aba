//! Flux's post-renderers, which put a chart's objects through kustomize.

use std::fs;

use bringup_model::{FieldPath, Json, Object, Role, Source, Span, read_objects, yaml};
use bringup_tools::Tools;
use serde_json::{Value, json};

use super::{FILES, build};
use crate::LoadError;
use crate::files::{self, Place};

/// By it an object finds its origin again.
const POSITION: &str = "bringup.invalid/position";

/// `edits` has the `patches` and `images` of a kustomization.
pub(crate) fn apply(
    objects: &mut Vec<Object>,
    edits: &Value,
    span: Option<Span>,
    tools: &Tools,
) -> Result<(), LoadError> {
    let (templated, others): (Vec<_>, _) = objects.drain(..).partition(|object| object.role != Role::ChartCrd);
    *objects = others;
    if templated.is_empty() {
        return Ok(());
    }
    let numbered = |(position, object): (usize, &Object)| {
        let mut body = object.body.clone();
        json_patch::merge(&mut body, &json!({"metadata": {"annotations": {POSITION: position.to_string()}}}));
        format!("---\n{}", yaml::emit(&body))
    };
    let kustomization = json!({"resources": ["all.yaml"], "patches": edits["patches"], "images": edits["images"]});
    let folder = files::private_folder()?;
    fs::write(folder.path().join("all.yaml"), templated.iter().enumerate().map(numbered).collect::<String>())
        .and_then(|()| fs::write(folder.path().join(FILES[0]), kustomization.to_string()))
        .map_err(|error| files::scratch_error(&error))?;
    let output = build(folder.path(), &[], &Place { path: "postRenderers".into(), span }, tools)?;
    let mut patched = Vec::new();
    for mut object in read_objects(&Source::confidential("post-rendered", String::from_utf8_lossy(&output)))?.0 {
        let annotations = FieldPath::from("metadata.annotations");
        let position = annotations.key(POSITION).remove(&mut object.body);
        let position = position.and_then(|it| it.as_str()?.parse::<usize>().ok());
        if let Some(before) = position.and_then(|position| templated.get(position)) {
            object.origin = before.origin.clone();
            if object.entries("metadata.annotations").next().is_none() && !before.has("metadata.annotations") {
                annotations.remove(&mut object.body);
            }
        }
        patched.push((position, object));
    }
    patched.sort_by_key(|(position, _)| *position);
    objects.extend(patched.into_iter().map(|(_, object)| object));
    Ok(())
}
