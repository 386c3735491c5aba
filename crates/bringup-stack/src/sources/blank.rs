//! Finds the files that a chart or a kustomization reads, and that have nothing in them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use bringup_model::yaml::{self, Dialect};
use bringup_model::{Json, Object, Release, Role};

use super::kustomize;
use crate::files::Place;

pub(super) fn is_blank(text: &str) -> bool {
    text.lines().map(str::trim).all(|line| line.is_empty() || line == "---" || line.starts_with('#'))
}

/// Its blank templates, and the chart itself if it renders nothing but hooks and `crds/`. A template that renders nothing
/// is switched off, which is how a chart is meant to drop an object.
pub(crate) fn in_chart(release: &Release, objects: &[Object]) -> Vec<String> {
    let templates =
        release.files.iter().filter(|(path, _)| path.starts_with("templates/") && !path.ends_with("NOTES.txt"));
    let blank = templates.filter(|(_, text)| str::from_utf8(text).is_ok_and(is_blank)).map(|(path, _)| path.clone());
    let renders_nothing = objects.iter().all(|object| object.role != Role::Ordinary);
    blank.chain(renders_nothing.then(|| format!("{} (rendered)", release.metadata.text_or_empty("name")))).collect()
}

/// Follows the local resources. kustomize has built them, so what can't be read here is remote.
pub(super) fn in_kustomization(folder: &Place, seen: &mut BTreeSet<PathBuf>) -> Vec<String> {
    let is_new = folder.path.canonicalize().is_ok_and(|path| seen.insert(path));
    let source = kustomize::FILES.iter().filter(|_| is_new).find_map(|name| folder.join(name).read().ok());
    let Some(document) = source.and_then(|it| yaml::parse_one(&it, Dialect::Kubernetes).ok().flatten()) else {
        return Vec::new();
    };
    let kustomization = document.root.into_value();
    let mut blank = Vec::new();
    for place in
        ["resources", "bases", "components"].iter().flat_map(|key| kustomization.texts(key)).map(|it| folder.join(it))
    {
        if place.path.is_dir() {
            blank.extend(in_kustomization(&place, seen));
        } else if place.read().is_ok_and(|source| is_blank(&source.text)) {
            blank.push(place.name());
        }
    }
    blank
}
