//! Kustomizations, built by the real `kustomize`.

mod overlay;
pub(crate) mod post_render;
mod substitution;
mod tree;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use bringup_model::{Source, read_objects};
use bringup_tools::{Tool, Tools};
use serde_json::json;

pub(crate) use self::overlay::Overlay;
pub(crate) use self::substitution::Substitution;
pub(crate) use self::tree::Tree;
use super::{Made, blank};
use crate::files::{self, Place};
use crate::rules::render_failed::RENDER_FAILED;
use crate::services::Services;
use crate::{LoadError, process};

pub(crate) const FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(crate) fn file_in(folder: &Place) -> Option<Place> {
    FILES.iter().map(|name| folder.join(name).tidy()).find(|file| file.path.is_file())
}

pub(crate) fn is_in(folder: &Path) -> bool {
    FILES.iter().any(|name| folder.join(name).is_file())
}

pub(super) fn make(folder: &Place, services: &Services) -> Result<Made, LoadError> {
    let path = folder.path.canonicalize().map_err(|error| folder.unreadable(&error))?;
    if !is_in(&path) {
        return Err(folder.fault(format!("`{}` is not a folder with a `{}`", folder.name(), FILES[0])).into());
    }
    let tree = Tree::of(folder);
    let copy = tree.needs_downloads().then(|| tree.copy(services)).transpose()?;
    let path = copy.as_ref().map_or(path, |copy| tree::within(copy.path(), folder));
    let flags = tree.flags(&services.tools)?;
    let source =
        Source::decode(format!("{} (rendered)", folder.name()), &build(&path, &flags, folder, &services.tools)?)?;
    let empty_inputs = blank::in_kustomization(folder, &mut BTreeSet::new());
    Ok(Made { empty_inputs, ..read_objects(&source)?.into() }.of_input(&source.name))
}

/// The objects of a resource that a kustomization names by its URL.
pub(crate) fn build_remote(url: &str, named_in: &Place, tools: &Tools) -> Result<Vec<u8>, LoadError> {
    let folder = files::private_folder()?;
    let kustomization = json!({"resources": [url]}).to_string();
    fs::write(folder.path().join(FILES[0]), kustomization).map_err(|error| files::scratch_error(&error))?;
    build(folder.path(), &[], named_in, tools)
}

fn build(path: &Path, flags: &[String], folder: &Place, tools: &Tools) -> Result<Vec<u8>, LoadError> {
    let output = process::run(process::capped(&tools.locate(Tool::Kustomize)?).arg("build").args(flags).arg(path), "")?;
    if !output.status.success() {
        let message = format!("kustomize could not build `{}`: {}", folder.name(), process::error_output(&output));
        return Err(RENDER_FAILED.error(message).label(folder.span.clone(), "").into());
    }
    Ok(output.stdout)
}
