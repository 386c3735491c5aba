//! The files that Argo CD takes from a plain folder.

use std::sync::Arc;

use bringup_model::{Json, Source, read_objects};
use globset::Glob;
use serde_json::Value;

use crate::LoadError;
use crate::files::Place;
use crate::gitops::reading::Context;

const SKIP_MARK: &str = "+argocd:skip-file-rendering";

pub(super) fn files(
    context: &mut Context,
    folder: &Place,
    options: &Value,
    field: &str,
) -> Result<Vec<Arc<Source>>, LoadError> {
    let [include, exclude] =
        ["include", "exclude"].map(|key| Some(Glob::new(options.text(key)?).ok()?.compile_matcher()));
    let is_wanted = |file: &Place| {
        let path = file.path.strip_prefix(&folder.path).unwrap_or(&file.path);
        file.path.is_file()
            && include.as_ref().is_none_or(|it| it.is_match(path))
            && !exclude.as_ref().is_some_and(|it| it.is_match(path))
    };
    let mut all = if options.is_true("recurse") { folder.descendants()? } else { folder.children()? };
    all.retain(is_wanted);
    all.sort_by_cached_key(Place::name);
    if let Some(file) = all.iter().find(|file| file.has_extension(&["jsonnet"])) {
        let error = context.not_followed(&format!("{field}.path"), &format!("`{}` is Jsonnet", file.tidy().name()));
        context.reading.errors.push(error);
    }
    let manifests = all.iter().filter(|file| file.has_extension(&["yaml", "yml", "json"]));
    let sources = LoadError::gather(manifests.map(|file| Ok(file.tidy().read()?)))?;
    Ok(sources.into_iter().filter(is_manifest).collect())
}

/// Argo CD passes over YAML that holds no objects and doesn't look as if it should.
fn is_manifest(source: &Arc<Source>) -> bool {
    let looks_like_one = || ["apiVersion:", "kind:", "metadata:"].iter().all(|key| source.text.contains(key));
    !source.text.contains(SKIP_MARK)
        && read_objects(source).map_or_else(
            |_| looks_like_one() || source.name.rsplit('.').next() == Some("json"),
            |read| !read.0.is_empty(),
        )
}
