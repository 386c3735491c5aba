//! All that a kustomization names, also through its bases and components. Its output doesn't tell that.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bringup_model::yaml::{self, Dialect, Node};
use bringup_model::{Json, Span};
use tempfile::TempDir;

use super::FILES;
use crate::LoadError;
use crate::files::{self, Place};
use crate::services::Services;
use crate::sources::helm::{Chart, Remote};

#[derive(Default)]
pub(crate) struct Tree {
    pub(crate) files: Vec<Place>,
    /// Resources that kustomize downloads, each with the file that names it.
    pub(crate) remotes: Vec<(Place, String)>,
    pub(super) has_charts: bool,
    /// Those that kustomize would download, each with the folder that it would put it in.
    charts: Vec<(Place, Remote)>,
}

impl Tree {
    pub(crate) fn of(folder: &Place) -> Self {
        let (mut tree, mut open, mut seen) = (Self::default(), vec![folder.clone()], BTreeSet::new());
        while let Some(place) = open.pop() {
            if !place.path.exists() || !seen.insert(place.absolute()) {
                continue;
            }
            if place.path.is_file() {
                tree.files.push(place);
                continue;
            }
            let Some(file) = FILES.iter().map(|name| place.join(name)).find(|it| it.path.is_file()) else { continue };
            if let Ok(Some(document)) = file.read().and_then(|it| yaml::parse_one(&it, Dialect::Kubernetes)) {
                // A generator's file may be written `key=path`.
                let paths = texts(&document.root).into_iter().filter_map(|it| it.rsplit('=').next());
                open.extend(paths.filter(|it| !it.starts_with('/')).map(|it| place.join(it)));
                tree.add_remotes(&place, &file, &document.root, &document.text);
            }
            open.push(file);
        }
        tree
    }

    fn add_remotes(&mut self, folder: &Place, file: &Place, root: &Node, text: &Span) {
        let kustomization = root.to_value();
        let resources = kustomization.texts("resources").chain(kustomization.texts("bases"));
        self.remotes
            .extend(resources.filter(|it| !folder.join(it).path.exists()).map(|it| (file.clone(), it.to_owned())));
        let home = folder.join(kustomization.text("helmGlobals.chartHome").unwrap_or("charts"));
        for node in root.get("helmCharts").map_or(&[][..], Node::items) {
            let entry = node.to_value();
            let written = node.get("version").map(|it| it.as_str().unwrap_or(&text.source.text[it.range.clone()]));
            let (name, repo) = (entry.text_or_empty("name"), entry.text("repo"));
            let place =
                repo.and(written).map_or_else(|| home.join(name), |it| home.join(format!("{name}-{it}")).join(name));
            self.has_charts = true;
            if place.path.is_dir() {
                self.files.extend(place.descendants().unwrap_or_default());
            } else if repo.is_some() {
                let span = text.source.span(node.range.clone());
                self.charts.push((place, Remote::new(name, repo, written.map(str::to_owned), false).at(span)));
            }
        }
    }

    pub(crate) fn fetch_charts(&self, services: &Services) -> Result<Vec<Chart>, LoadError> {
        LoadError::gather(self.charts.iter().map(|(_, remote)| remote.fetch(services)))
    }

    /// kustomize would download charts into the user's folder, past the lock file. So it gets a copy that has them already.
    pub(super) fn copy_with_charts(&self, services: &Services) -> Result<Option<TempDir>, LoadError> {
        if self.charts.is_empty() {
            return Ok(None);
        }
        let (charts, copy) = (self.fetch_charts(services)?, files::private_folder()?);
        let write = || -> io::Result<()> {
            for file in &self.files {
                let path = within(copy.path(), file);
                fs::create_dir_all(path.parent().unwrap_or(copy.path()))?;
                fs::write(path, fs::read(&file.path)?)?;
            }
            let mut charts = self.charts.iter().zip(&charts);
            charts.try_for_each(|((place, _), chart)| chart.write_to(&within(copy.path(), place), &str::to_owned))
        };
        write().map_err(|error| files::scratch_error(&error))?;
        Ok(Some(copy))
    }
}

/// Where a copy of the whole file system would have the place.
pub(super) fn within(root: &Path, place: &Place) -> PathBuf {
    root.join(place.absolute().components().skip(1).collect::<PathBuf>())
}

fn texts(node: &Node) -> Vec<&str> {
    let inner = node.items().iter().chain(node.entries().iter().map(|entry| &entry.value));
    node.as_str().into_iter().chain(inner.flat_map(texts)).collect()
}
