//! All that a kustomization names, also through its bases and components. Its output doesn't tell that.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use bringup_model::yaml::{self, Dialect, Node};
use bringup_model::{FieldPath, Json, Span};
use bringup_tools::{Tool, Tools};
use tempfile::TempDir;

use crate::LoadError;
use crate::files::{self, Place};
use crate::services::Services;
use crate::sources::helm::{Chart, Remote};

/// These may hold URLs.
const LISTS: [&str; 3] = ["resources", "bases", "components"];
const FILE_PATHS: [&str; 4] =
    ["configMapGenerator[*].files[*]", "secretGenerator[*].files[*]", "patches[*].path", "patchesStrategicMerge[*]"];

#[derive(Default)]
pub(crate) struct Tree {
    pub(crate) files: Vec<Place>,
    /// Resources that kustomize downloads, each with the file that names it.
    pub(crate) remotes: Vec<(Place, String)>,
    /// Likewise the files of generators and patches.
    pub(super) remote_files: Vec<(Place, String)>,
    has_charts: bool,
    /// Whether a generator or a transformer is a program of the user's.
    pub(super) has_plugins: bool,
    /// Those that kustomize would download, each with the folder that it would put it in.
    charts: Vec<(Place, Remote)>,
}

impl Tree {
    pub(crate) fn of(folder: &Place) -> Self {
        Self::of_all(vec![folder.clone()])
    }

    pub(super) fn of_all(mut open: Vec<Place>) -> Self {
        let (mut tree, mut seen) = (Self::default(), BTreeSet::new());
        while let Some(place) = open.pop().map(|place| place.tidy()) {
            if !place.path.exists() || !seen.insert(place.absolute()) {
                continue;
            }
            if place.path.is_file() {
                tree.files.push(place);
                continue;
            }
            let Some(file) = super::file_in(&place) else { continue };
            if let Ok(Some(document)) = file.read().and_then(|it| yaml::parse_one(&it, Dialect::Kubernetes)) {
                let plugins = plugins(&place, &document.root);
                tree.has_plugins |=
                    plugins.iter().any(|it| it.get("apiVersion").and_then(Node::as_str) != Some("builtin"));
                // A generator's file may be written `key=path`.
                let paths =
                    plugins.iter().chain([&document.root]).flat_map(texts).filter_map(|it| it.rsplit('=').next());
                open.extend(paths.filter(|it| !it.starts_with('/')).map(|it| place.join(it)));
                tree.add_remotes(&place, &file, &document.root, &document.text);
            }
            open.push(file);
        }
        tree
    }

    fn add_remotes(&mut self, folder: &Place, file: &Place, root: &Node, text: &Span) {
        let kustomization = root.to_value();
        let resources = LISTS.iter().flat_map(|key| kustomization.texts(key));
        self.remotes
            .extend(resources.filter(|it| !folder.join(it).path.exists()).map(|it| (file.clone(), it.to_owned())));
        let paths = FILE_PATHS.iter().flat_map(|path| FieldPath::from(*path).expand(&kustomization));
        let urls = paths.filter_map(|(_, path)| path.as_str().filter(|it| it.contains("://") && !it.contains('\n')));
        self.remote_files.extend(urls.map(|url| (file.clone(), url.to_owned())));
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

    pub(super) fn flags(&self, tools: &Tools) -> Result<Vec<String>, LoadError> {
        let helm = self.has_charts.then(|| tools.locate(Tool::Helm)).transpose()?;
        Ok(helm
            .iter()
            .flat_map(|helm| ["--enable-helm".to_owned(), format!("--helm-command={}", helm.display())])
            .collect())
    }

    /// kustomize would download charts into the user's folder, past the lock file. So it must get a copy that has them.
    pub(super) fn needs_downloads(&self) -> bool {
        !self.charts.is_empty()
    }

    pub(super) fn copy(&self, services: &Services) -> Result<TempDir, LoadError> {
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
        Ok(copy)
    }
}

/// Where a copy of the whole file system would have the place.
pub(super) fn within(root: &Path, place: &Place) -> PathBuf {
    root.join(place.absolute().components().skip(1).collect::<PathBuf>())
}

/// The documents in the files that configure a kustomization's generators and transformers.
fn plugins(folder: &Place, kustomization: &Node) -> Vec<Node> {
    let lists = ["generators", "transformers", "validators"].into_iter().filter_map(|key| kustomization.get(key));
    let files = lists.flat_map(texts).filter_map(|path| folder.join(path).read().ok());
    let roots =
        |file| yaml::documents(&file, Dialect::Kubernetes).map_while(Result::ok).map(|it| it.root).collect::<Vec<_>>();
    files.flat_map(roots).collect()
}

fn texts(node: &Node) -> Vec<&str> {
    let inner = node.items().iter().chain(node.entries().iter().map(|entry| &entry.value));
    node.as_str().into_iter().chain(inner.flat_map(texts)).collect()
}
