//! The objects of a recipe's component that come from no chart.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use bringup_model::yaml::{self, Dialect, Node};
use bringup_model::{Hook, Source, Span, Spanned};
use bringup_tools::{Tool, Tools};
use serde_json::json;

use crate::field::Field;
use crate::files::{self, Place};
use crate::import::entry::{Body, Values, merged, node, place_of};
use crate::import::fields::text_at;
use crate::rules::render_failed::RENDER_FAILED;
use crate::{LoadError, process};

pub(super) enum Files {
    /// Files that may be Go templates.
    Templates(Vec<Spanned<PathBuf>>),
    /// A bundle's folder.
    Final(Option<Spanned<PathBuf>>),
}

/// Nothing, if they come to no object.
pub(super) fn of_files(
    files: Files,
    label: &str,
    component: Field<'_>,
    values: &[Values],
    tools: &Tools,
) -> Result<Option<Body>, LoadError> {
    let files = match files {
        Files::Final(folder) => return Ok(folder.map(|folder| Body::Manifests(vec![folder]))),
        Files::Templates(files) => files,
    };
    let sources = LoadError::gather(files.iter().map(|file| Ok(place_of(file).read()?)))?;
    if sources.iter().all(|source| !source.text.contains("{{")) {
        return Ok((!files.is_empty()).then_some(Body::Manifests(files)));
    }
    let rendered = Source::decode(format!("{label} (rendered)"), &render(&sources, component, values, tools)?)?;
    let has_objects = yaml::documents(&rendered, Dialect::Kubernetes).next().is_some();
    Ok(has_objects.then_some(Body::Rendered(rendered)))
}

/// AICR gives its templates a part of what Helm gives a chart's, with the values under the component's name.
fn render(
    templates: &[Arc<Source>],
    component: Field<'_>,
    values: &[Values],
    tools: &Tools,
) -> Result<Vec<u8>, LoadError> {
    let text = |key| text_at(component, key).map(|text| text.value);
    let name = text("name").unwrap_or_default();
    let chart = text("chart").unwrap_or_else(|| name.clone());
    let version = text("version").map_or_else(|| "0.1.0".to_owned(), |it| it.trim_start_matches('v').to_owned());
    let metadata = json!({"apiVersion": "v2", "name": chart.rsplit('/').next(), "version": version});

    let scratch = files::private_folder()?;
    let written = templates.iter().enumerate().try_for_each(|(number, template)| {
        let file = format!("{number}-{}", template.name.rsplit('/').next().unwrap_or_default());
        files::write_private(&scratch.path().join("templates"), &file, template.text.as_bytes())
    });
    let written = written.and_then(|()| fs::write(scratch.path().join("Chart.yaml"), yaml::emit(&metadata)));
    written.map_err(|error| files::scratch_error(&error))?;
    let mut command = process::capped(&tools.locate(Tool::Helm)?);
    command.args(["template", "--values=-"]).args(text("namespace").map(|it| format!("--namespace={it}")));
    command.args(["--", &name]).arg(scratch.path());
    output_of(&mut command, &yaml::emit(&json!({&name: merged(values)?})), component)
}

pub(super) fn of_kustomization(
    source: &Spanned<String>,
    component: Field<'_>,
    tools: &Tools,
) -> Result<Body, LoadError> {
    let part =
        |key, prefix: &str| text_at(component, key).map(|it| format!("{prefix}{}", it.value)).unwrap_or_default();
    let url = format!("{}{}{}", source.value, part("path", "//"), part("tag", "?ref="));
    let built = output_of(process::capped(&tools.locate(Tool::Kustomize)?).args(["build", "--", &url]), "", component)?;
    Ok(Body::Rendered(Source::decode(format!("{} (rendered)", part("name", "")), &built)?))
}

fn output_of(command: &mut Command, input: &str, component: Field<'_>) -> Result<Vec<u8>, LoadError> {
    let output = process::run(command, input)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let finding = RENDER_FAILED.error(format!("could not render the manifests: {}", process::error_output(&output)));
    Err(finding.label(text_at(component, "name").map(|name| name.span), "").into())
}

/// AICR applies these with kubectl, to which Helm's annotations mean nothing. As hooks, some would be deleted at once.
pub(super) fn without_hooks(body: &Body, place: &Span) -> Vec<Node> {
    let mentions_hook = |source: &Source| source.text.contains(Hook::ANNOTATION);
    let opened = |place: Place| place.children().unwrap_or_else(|_| vec![place]);
    let has_hooks = match body {
        Body::Rendered(source) => mentions_hook(source),
        Body::Manifests(files) => {
            files.iter().map(place_of).flat_map(opened).any(|file| file.read().is_ok_and(|it| mentions_hook(&it)))
        }
        _ => false,
    };
    let patch = json!({"target": "*", "merge": {"metadata": {"annotations": {Hook::ANNOTATION: null}}}});
    has_hooks.then(|| node(patch, place)).into_iter().collect()
}
