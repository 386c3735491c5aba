//! What an ArtifactGenerator puts together from a repository's files. Here it is a folder of links to them.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use bringup_model::{Json, ObjectKey};
use globset::GlobBuilder;
use serde_json::Value;

use super::source::Source;
use crate::LoadError;
use crate::files::{self, Place};
use crate::gitops::reading::Context;
use crate::gitops::repository::confined;
use crate::gitops::world::GENERATOR;

pub(super) fn assemble(context: &mut Context, source: &Source, field: &str) -> Result<Place, LoadError> {
    let (key, generator) = (&source.key, &source.body);
    let artifact = generator.items("spec.artifacts").iter().find(|it| it["name"] == key.name);
    let missing = || context.not_followed(field, &format!("no {GENERATOR} of the repository makes {key}"));
    let (artifact, maker) = (artifact.ok_or_else(missing)?, ObjectKey::of(generator));
    let folder = Arc::new(files::private_folder()?);
    context.reading.artifact = Some(Arc::clone(&folder));
    for copy in artifact.items("copy") {
        if copy.text("strategy").is_some_and(|strategy| strategy != "Overwrite") {
            return Err(context.not_followed(field, &format!("{maker} merges or unpacks files for it")));
        }
        let (alias, pattern) = copy.text_or_empty("from").trim_start_matches('@').split_once('/').unwrap_or_default();
        let reference = generator.items("spec.sources").iter().find(|it| it["alias"] == alias).unwrap_or(&Value::Null);
        let source = Source::of(context, reference, generator.namespace());
        if source.is("ExternalArtifact") {
            return Err(context.not_followed(field, &format!("{maker} makes it from another artifact")));
        }
        let fixed: PathBuf = pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
        let (start, root) = source.find(context, &fixed.to_string_lossy(), field)?;
        link(copy, pattern, &start, &root, folder.path())?;
    }
    Ok(Place { path: folder.path().to_owned(), span: context.span(field) })
}

/// As `cp -r` would copy: a folder goes into the target, and what a pattern matches keeps its path below the fixed part.
fn link(copy: &Value, pattern: &str, start: &Place, root: &Place, artifact: &Path) -> Result<(), LoadError> {
    let to = copy.text_or_empty("to").trim_start_matches("@artifact");
    let (target, is_pattern) = (artifact.join(confined(to)), pattern.contains(['*', '?', '[', '{']));
    let matcher =
        |text: &str| GlobBuilder::new(text).literal_separator(true).build().map(|it| it.compile_matcher()).ok();
    let (wanted, excluded): (_, Vec<_>) = (matcher(pattern), copy.texts("exclude").filter_map(matcher).collect());
    let base = if is_pattern { start.absolute() } else { start.join("..").absolute() };
    for file in start.descendants()?.iter().map(Place::absolute) {
        let (Ok(path), Ok(below)) = (file.strip_prefix(root.absolute()), file.strip_prefix(&base)) else { continue };
        let names = [path, below, Path::new(file.file_name().unwrap_or_default())];
        let is_excluded = excluded.iter().any(|it| names.iter().any(|name| it.is_match(name)));
        if is_excluded || is_pattern && !wanted.as_ref().is_some_and(|it| it.is_match(path)) {
            continue;
        }
        let is_renamed = !is_pattern && start.path.is_file() && !to.ends_with('/');
        let link = if is_renamed { target.clone() } else { target.join(below) };
        let make = || -> io::Result<()> {
            fs::create_dir_all(link.with_file_name(""))?;
            _ = fs::remove_file(&link);
            symlink(&file, &link)
        };
        make().map_err(|error| files::scratch_error(&error))?;
    }
    Ok(())
}
