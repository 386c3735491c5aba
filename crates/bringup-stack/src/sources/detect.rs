//! Tells what a path after `-f` holds.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use bringup_model::{Fault, Source, read_capped};

use super::helm::{self, HelmSpec};
use super::kustomize::Overlay;
use super::manifests::Manifest;
use super::payload::Payload;
use super::{SourceSpec, kustomize};
use crate::field::is_name;
use crate::files::Place;
use crate::import::Foreign;
use crate::rules::{invalid_option::INVALID_OPTION, unreadable_input::UNREADABLE_INPUT};
use crate::stack_file::{Spec, StackFile};
use crate::{Inputs, LoadError};

pub(crate) const STACK_FILE: &str = "bringup.yaml";

enum Input {
    StackFile(Arc<Source>),
    Component(SourceSpec),
    Foreign(Foreign),
}

pub(crate) struct Found {
    pub(crate) stack_file: Option<Arc<Source>>,
    /// One for each other path. All loose manifests make one.
    pub(crate) components: Vec<Spec>,
    pub(crate) foreign: Vec<Foreign>,
}

pub(crate) fn detect(inputs: &Inputs) -> Result<Found, LoadError> {
    let default = [STACK_FILE.into()];
    if inputs.paths.is_empty() && !Path::new(STACK_FILE).exists() {
        let finding = UNREADABLE_INPUT.error(format!("there is no `{STACK_FILE}` in this folder"));
        return Err(LoadError::option(finding.help("name a stack file, manifests or a chart with `-f`")));
    }
    let (mut stack_file, mut specs) = (None::<Arc<Source>>, Vec::<Spec>::new());
    let mut foreign = Vec::new();
    for path in if inputs.paths.is_empty() { &default[..] } else { &inputs.paths } {
        let loose = specs.iter_mut().map(|spec| &mut spec.source).find(|it| matches!(it, SourceSpec::Manifests(_)));
        match (classify(&Place { path: path.clone(), span: None }, inputs)?, loose) {
            (Input::StackFile(source), _) => {
                if let Some(first) = stack_file.replace(Arc::clone(&source)) {
                    let message = format!("`{}` and `{}` are both stack files", first.name, source.name);
                    return Err(LoadError::option(INVALID_OPTION.error(message).help("give one at a time")));
                }
            }
            (Input::Component(SourceSpec::Manifests(more)), Some(SourceSpec::Manifests(files))) => files.extend(more),
            (Input::Component(SourceSpec::Helm(chart)), _) => {
                specs.push(Spec::new(tidy_name(&chart.release), SourceSpec::Helm(chart)));
            }
            (Input::Foreign(input), _) => foreign.push(input),
            (Input::Component(source), _) => specs.push(Spec::new(name_of(path), source)),
        }
    }
    let mut charts = specs.iter_mut().filter_map(|spec| match &mut spec.source {
        SourceSpec::Helm(chart) => Some(chart),
        _ => None,
    });
    // `--name` also names the release of a chart that stands alone.
    if let (Some(chart), None, None, Some(name)) = (charts.next(), charts.next(), &stack_file, &inputs.name) {
        chart.release.clone_from(name);
    }
    Ok(Found { stack_file, components: specs, foreign })
}

fn classify(place: &Place, inputs: &Inputs) -> Result<Input, LoadError> {
    let name = place.name();
    let unreadable = |error: io::Error| LoadError::CannotRun(place.unreadable(&error));
    if name == "-" {
        return Ok(text(Source::decode("stdin", &read_capped(io::stdin()).map_err(unreadable)?)?));
    }
    let chart = |place: &Place| Ok(Input::Component(SourceSpec::Helm(HelmSpec::of_path(place)?.into())));
    if name.starts_with(helm::OCI) {
        return chart(place);
    }
    if fs::metadata(&place.path).map_err(unreadable)?.is_dir() {
        let stack_file = place.join(STACK_FILE);
        return if stack_file.path.is_file() {
            classify(&stack_file, inputs)
        } else if place.path.join(helm::CHART_FILE).is_file() {
            chart(place)
        } else if let Some(foreign) = Foreign::in_folder(place)? {
            Ok(Input::Foreign(foreign))
        } else {
            Ok(Input::Component(folder(place, inputs)?))
        };
    }
    let parent = place.path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
    match place.path.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
        helm::CHART_FILE => chart(&place.with(parent.to_owned())),
        _ if place.has_extension(&["tgz"]) => chart(place),
        file if kustomize::FILES.contains(&file) => {
            Ok(Input::Component(SourceSpec::Kustomize(place.with(parent.to_owned()))))
        }
        _ if place.is_template() => Ok(Input::Component(SourceSpec::Manifests(vec![Manifest::Path(place.clone())]))),
        file => {
            let source = Source::decode(name, &fs::File::open(&place.path).and_then(read_capped).map_err(unreadable)?)?;
            Ok(if file == STACK_FILE { Input::StackFile(source) } else { text(source) })
        }
    }
}

fn folder(place: &Place, inputs: &Inputs) -> Result<SourceSpec, Fault> {
    let overlay = inputs.controller.map(|_| Overlay::of(place));
    if let Some(overlay) = overlay.filter(Overlay::has_kustomizations) {
        return Ok(SourceSpec::Overlay(overlay.into()));
    }
    if kustomize::is_in(&place.path) {
        return Ok(SourceSpec::Kustomize(place.clone()));
    }
    let manifests = || SourceSpec::Manifests(vec![Manifest::Path(place.clone())]);
    Ok(Payload::found_in(place)?.map_or_else(manifests, |payload| SourceSpec::Payload(payload.into())))
}

fn text(source: Arc<Source>) -> Input {
    if let Some(foreign) = Foreign::in_text(&source) {
        Input::Foreign(foreign)
    } else if StackFile::is_in(&source) {
        Input::StackFile(source)
    } else {
        Input::Component(SourceSpec::Manifests(vec![Manifest::Text(source)]))
    }
}

fn name_of(path: &Path) -> String {
    if path == Path::new("-") {
        return "stdin".to_owned();
    }
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    tidy_name(&whole.file_prefix().unwrap_or_default().to_string_lossy())
}

pub(crate) fn tidy_name(text: &str) -> String {
    let words: Vec<&str> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = words.join("-").to_ascii_lowercase();
    if is_name(&name) { name } else { "manifests".to_owned() }
}
