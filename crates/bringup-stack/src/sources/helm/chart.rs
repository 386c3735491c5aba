//! A chart's files in memory, with its subcharts.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io, mem};

use bringup_model::yaml::{self, Dialect};
use bringup_model::{Fault, Json, Source};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;

use super::contents::{self, Budget, Files, MAX_DEPTH, unpack};
use super::ignore::Ignore;
use super::{CHART_FILE, values};
use crate::files::{self, Place};
use crate::rules::chart_unavailable::CHART_UNAVAILABLE;

pub(crate) struct Chart {
    /// How messages name its folder.
    pub(super) label: String,
    pub(super) metadata: Value,
    /// Those outside `charts/`.
    pub(super) files: Arc<Files>,
    pub(super) subcharts: Vec<Chart>,
}

impl Chart {
    /// From a folder or an archive.
    pub(super) fn read(place: &Place) -> Result<Self, Fault> {
        let mut budget = Budget::default();
        let files = contents::read(&place.path, &mut budget).map_err(|error| place.unreadable(&error))?;
        let chart = Self::new(place.name(), files, &mut budget, 0);
        chart.map_err(|fault| fault.label(place.span.clone(), "").into())
    }

    /// Its files are named after the chart, since they are in no folder of the user's.
    pub(super) fn of_archive(name: &str, archive: &[u8]) -> Result<Self, Fault> {
        let mut budget = Budget::default();
        let unusable = |error| CHART_UNAVAILABLE.error(format!("`{name}` is not a usable chart: {error}"));
        let mut chart = Self::new(name.to_owned(), unpack(archive, &mut budget).map_err(unusable)?, &mut budget, 0)?;
        chart.relabel("");
        Ok(chart)
    }

    fn relabel(&mut self, prefix: &str) {
        self.label = format!("{prefix}{}", self.name());
        let prefix = format!("{}/charts/", self.label);
        self.subcharts.iter_mut().for_each(|subchart| subchart.relabel(&prefix));
    }

    pub(super) fn to_archive(&self) -> io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
        for (folder, files) in self.subchart_files("").into_iter().chain([(String::new(), Arc::clone(&self.files))]) {
            for (path, bytes) in &*files {
                let mut header = tar::Header::new_gnu();
                header.set_size(bytes.len() as u64);
                header.set_mode(0o644);
                archive.append_data(&mut header, format!("chart/{folder}{path}"), &bytes[..])?;
            }
        }
        archive.into_inner()?.finish()
    }

    fn new(label: String, all: Files, budget: &mut Budget, depth: usize) -> Result<Self, Fault> {
        let unusable = |cause: String| CHART_UNAVAILABLE.error(format!("`{label}` is not a usable chart: {cause}"));
        if depth > MAX_DEPTH {
            return Err(unusable(format!("its subcharts are nested more than {MAX_DEPTH} deep")).into());
        }
        let (mut files, mut inner) = (Files::new(), BTreeMap::<String, Files>::new());
        for (path, bytes) in all {
            match path.strip_prefix("charts/").map(|rest| rest.split_once('/').ok_or(rest)) {
                None => _ = files.insert(path, bytes),
                Some(Ok((name, _)) | Err(name)) if name.starts_with(['_', '.']) => {}
                Some(Ok((name, rest))) => _ = inner.entry(name.to_owned()).or_default().insert(rest.to_owned(), bytes),
                Some(Err(name)) if Path::new(name).extension().is_some_and(|extension| extension == "tgz") => {
                    let unpacked =
                        unpack(&bytes[..], budget).map_err(|error| unusable(format!("`{path}`: {error}")))?;
                    inner.insert(name.to_owned(), unpacked);
                }
                Some(Err(_)) => {}
            }
        }
        if !files.contains_key(CHART_FILE) {
            return Err(unusable(format!("it has no `{CHART_FILE}`")).into());
        }
        let subchart = |(name, files)| Self::new(format!("{label}/charts/{name}"), files, budget, depth + 1);
        let subcharts = inner.into_iter().map(subchart).collect::<Result<_, _>>()?;
        let mut chart = Self { label, metadata: Value::Null, files: files.into(), subcharts };
        chart.metadata = chart.metadata()?;
        Ok(chart)
    }

    /// As Helm has it: `version: 1.0` is text, and an old chart's `requirements.yaml` counts.
    fn metadata(&self) -> Result<Value, Fault> {
        let mut metadata = self.yaml(CHART_FILE)?;
        if let Some(map) = metadata.as_object_mut()
            && let Some(dependencies) = self.yaml("requirements.yaml")?.get_mut("dependencies")
        {
            map.insert("dependencies".to_owned(), mem::take(dependencies));
        }
        bringup_model::type_chart_metadata(&mut metadata);
        Ok(metadata)
    }

    pub(super) fn name(&self) -> &str {
        self.metadata.text_or_empty("name")
    }

    pub(super) fn source(&self, path: &str) -> Option<Result<Arc<Source>, Fault>> {
        Some(Source::decode(format!("{}/{path}", self.label.trim_end_matches('/')), self.files.get(path)?))
    }

    /// Null if there is no such file.
    pub(super) fn yaml(&self, path: &str) -> Result<Value, Fault> {
        let Some(source) = self.source(path).transpose()? else { return Ok(Value::Null) };
        let first = yaml::documents(&source, Dialect::Kubernetes).next().transpose()?;
        Ok(first.map(|document| document.root.into_value()).unwrap_or_default())
    }

    /// Follows a path as Helm prints it, `parent/charts/alias/templates/a.yaml`, to its chart and the path there.
    pub(super) fn find<'a>(&self, printed: &'a str) -> Option<(&Self, &'a str)> {
        let (_, path) = printed.split_once('/')?;
        let Some(inner) = path.strip_prefix("charts/") else { return Some((self, path)) };
        let alias = inner.split('/').next()?;
        let aliased = self.metadata.items("dependencies").iter().find(|dependency| dependency["alias"] == alias);
        let name = aliased.map_or(alias, |dependency| dependency.text_or_empty("name"));
        self.subcharts.iter().find(|subchart| subchart.name() == name)?.find(inner)
    }

    pub(super) fn subchart_files(&self, prefix: &str) -> Vec<(String, Arc<Files>)> {
        let with_inner = |(index, subchart): (usize, &Self)| {
            let folder = format!("{prefix}charts/{index}/");
            [subchart.subchart_files(&folder), vec![(folder, Arc::clone(&subchart.files))]].concat()
        };
        self.subcharts.iter().enumerate().flat_map(with_inner).collect()
    }

    pub(super) fn size(&self) -> usize {
        self.files.values().map(Vec::len).chain(self.subcharts.iter().map(Self::size)).sum()
    }

    /// Lock files hold it for charts from Git, so the way in which it is computed must never change.
    pub(super) fn digest(&self) -> String {
        let own = files::digest(self.files.iter().flat_map(|(path, bytes)| [path.as_bytes(), bytes]));
        files::digest([own].into_iter().chain(self.subcharts.iter().map(Self::digest)))
    }

    /// Each name under which a subchart gets its values.
    pub(super) fn named_subcharts(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.subcharts.iter().flat_map(|subchart| {
            let uses = self.metadata.items("dependencies").iter().filter(|entry| entry["name"] == subchart.name());
            let mut names: Vec<_> = uses.map(|entry| entry.text("alias").unwrap_or(subchart.name())).collect();
            if names.is_empty() {
                names.push(subchart.name());
            }
            names.into_iter().map(move |name| (name, subchart))
        })
    }

    /// Its `values.yaml`, laid over those of its subcharts.
    pub(super) fn all_defaults(&self) -> Value {
        let mut all = self.named_subcharts().map(|(name, subchart)| (name, subchart.all_defaults())).collect();
        if let Ok(own @ Value::Object(_)) = self.yaml("values.yaml") {
            values::merge(&mut all, own);
        }
        all
    }

    /// How deep its deepest file lies, as Helm names them.
    pub(super) fn depth(&self) -> usize {
        let own = self.files.keys().map(|path| path.matches('/').count());
        own.chain(self.subcharts.iter().map(|subchart| subchart.depth() + 2)).max().unwrap_or_default()
    }

    pub(crate) fn write_to(&self, folder: &Path, edit_template: &dyn Fn(&str) -> String) -> io::Result<()> {
        for (path, bytes) in self.files.iter().filter(|(path, _)| *path != Ignore::FILE) {
            let edited = str::from_utf8(bytes).ok().filter(|_| path.starts_with("templates/")).map(edit_template);
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, edited.as_ref().map_or(bytes.as_slice(), String::as_bytes))?;
        }
        for (index, subchart) in self.subcharts.iter().enumerate() {
            subchart.write_to(&folder.join(format!("charts/{index}")), edit_template)?;
        }
        Ok(())
    }
}
