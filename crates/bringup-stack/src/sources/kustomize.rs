//! Kustomizations, built by the real `kustomize`.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use bringup_model::yaml::{self, Dialect, Node};
use bringup_model::{Source, read_objects};
use bringup_tools::{Tool, Tools};

use super::{Made, blank};
use crate::files::Place;
use crate::rules::render_failed::RENDER_FAILED;
use crate::{LoadError, process};

pub(super) const FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(crate) fn is_in(folder: &Path) -> bool {
    FILES.iter().any(|name| folder.join(name).is_file())
}

pub(super) fn make(folder: &Place, tools: &Tools) -> Result<Made, LoadError> {
    let path = folder.path.canonicalize().map_err(|error| folder.unreadable(&error))?;
    if !is_in(&path) {
        return Err(folder.fault(format!("`{}` is not a folder with a `{}`", folder.name(), FILES[0])).into());
    }
    let output = process::run(process::capped(&tools.locate(Tool::Kustomize)?).arg("build").arg(path), "")?;
    if !output.status.success() {
        let message = format!("kustomize could not build `{}`: {}", folder.name(), process::error_output(&output));
        return Err(RENDER_FAILED.error(message).label(folder.span.clone(), "").into());
    }
    let source = Source::decode(format!("{} (rendered)", folder.name()), &output.stdout)?;
    let empty_inputs = blank::in_kustomization(folder, &mut BTreeSet::new());
    Ok(Made { empty_inputs, ..read_objects(&source)?.into() }.of_input(&source.name))
}

/// The local files that a kustomization names, also through its bases and components. Its output doesn't tell them.
pub(crate) fn inputs(folder: &Place) -> Vec<Arc<Source>> {
    let (mut open, mut seen, mut files) = (vec![folder.clone()], BTreeSet::new(), Vec::new());
    while let Some(place) = open.pop() {
        if !place.path.canonicalize().is_ok_and(|path| seen.insert(path)) {
            continue;
        }
        if place.path.is_file() {
            files.extend(place.read());
        } else if let Some(source) = FILES.iter().find_map(|name| place.join(name).read().ok())
            && let Ok(Some(document)) = yaml::parse_one(&source, Dialect::Kubernetes)
        {
            // A generator's file may be written `key=path`.
            open.extend(
                texts(&document.root).into_iter().filter_map(|it| it.rsplit('=').next()).map(|it| place.join(it)),
            );
        }
    }
    files
}

fn texts(node: &Node) -> Vec<&str> {
    let inner = node.items().iter().chain(node.entries().iter().map(|entry| &entry.value));
    node.as_str().into_iter().chain(inner.flat_map(texts)).collect()
}
