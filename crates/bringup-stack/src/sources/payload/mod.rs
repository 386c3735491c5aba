//! An OpenShift release payload, read as the cluster-version operator reads it.

mod filter;
mod template;

use std::sync::Arc;

use bringup_model::{Fault, GroupKind, Json, Object, Role, Source, read_objects};

use self::filter::Filter;
use self::template::Context;
use super::Made;
use crate::error::suggest;
use crate::field::Field;
use crate::files::Place;
use crate::{LoadError, parallel};

const KEYS: &[&str] = &[
    "path",
    "profile",
    "featureSet",
    "featureGates",
    "capabilities",
    "majorVersion",
    "exclude",
    "releaseImage",
    "images",
];
const TEMPLATE_FOLDER: &str = "manifests";
const PLAIN_FOLDER: &str = "release-manifests";
const DELETE: &str = "release.openshift.io/delete";
static CLUSTER_OPERATOR: GroupKind = GroupKind::known("config.openshift.io", "ClusterOperator");

#[derive(Clone)]
pub(crate) struct Payload {
    pub(super) folder: Place,
    selection: Selection,
    context: Context,
}

#[derive(Clone)]
enum Selection {
    Everything,
    Filtered(Filter),
    /// The default filter, if the files name profiles.
    Inferred,
}

#[derive(Clone, Copy)]
enum Templating {
    Always,
    Never,
    /// In a folder of mixed origin, Prometheus's braces must be told from the operator's.
    IfEvident,
}

impl Payload {
    pub(super) fn read(field: Field<'_>) -> Option<Self> {
        let record = field.record(KEYS);
        let filter = Filter::read(&record);
        let context = Context {
            profile: filter.as_ref().map_or(filter::DEFAULT_PROFILE, |filter| &filter.profile).to_owned(),
            release_image: record.text("releaseImage"),
            images: record.entries("images").filter_map(|image| Some((image.key.to_owned(), image.text()?))).collect(),
        };
        let selection = filter.map_or(Selection::Everything, Selection::Filtered);
        Some(Self { folder: record.require("path")?.place()?, selection, context })
    }

    /// A folder is a payload if it has the layout of a release image, or if most of its files have run levels.
    pub(super) fn found_in(folder: &Place) -> Result<Option<Self>, Fault> {
        let children = folder.children()?;
        let is_flat = !children.iter().any(|child| child.path.is_dir());
        let files: Vec<&Place> = children.iter().filter(|child| is_manifest(child)).collect();
        let levelled = files.iter().filter(|file| has_run_level(file)).count();
        let is_payload =
            folder.path.join(PLAIN_FOLDER).is_dir() || levelled * 2 > files.len() && (is_flat || levelled > 1);
        let context = Context { profile: filter::DEFAULT_PROFILE.to_owned(), ..Context::default() };
        Ok(is_payload.then(|| Self { folder: folder.clone(), selection: Selection::Inferred, context }))
    }

    pub(super) fn make(&self) -> Result<Made, LoadError> {
        let parts =
            parallel::map(self.files()?, parallel::cores(), |(file, templating)| self.read_file(&file, templating));
        let mut made: Made = LoadError::gather(parts)?.into_iter().collect();
        let profiles = filter::profiles(&made.objects);
        let default = Filter::default();
        let filter = match &self.selection {
            Selection::Filtered(filter) => Some(filter),
            Selection::Inferred if !profiles.is_empty() => Some(&default),
            _ => None,
        };
        made.objects.retain(|object| filter.is_none_or(|filter| filter.includes(object)));
        if made.objects.is_empty() {
            let profile = filter.map(|filter| filter.profile.as_str());
            let of_profile = profile.map(|name| format!(" of the profile `{name}`")).unwrap_or_default();
            let fault = self.folder.fault(format!("`{}` has no objects{of_profile}", self.folder.name()));
            return Err(suggest(*fault, profile.unwrap_or_default(), profiles.iter().map(String::as_str)).into());
        }
        LoadError::gather(made.objects.iter_mut().map(assign_role))?;
        Ok(made)
    }

    fn files(&self) -> Result<Vec<(Place, Templating)>, Fault> {
        let (templates, plain) = (self.folder.join(TEMPLATE_FOLDER), self.folder.join(PLAIN_FOLDER));
        let folders = if !plain.path.is_dir() {
            vec![(self.folder.clone(), Templating::IfEvident)]
        } else if templates.path.is_dir() {
            vec![(templates, Templating::Always), (plain, Templating::Never)]
        } else {
            vec![(plain, Templating::Never)]
        };
        let mut files = Vec::new();
        for (folder, templating) in folders {
            files.extend(folder.children()?.into_iter().filter(is_manifest).map(|file| (file, templating)));
        }
        Ok(files)
    }

    fn read_file(&self, file: &Place, templating: Templating) -> Result<Made, LoadError> {
        let mut source: Arc<Source> = file.read()?;
        let is_template = match templating {
            Templating::Always => true,
            Templating::Never => false,
            Templating::IfEvident => template::is_go_template(&source.text),
        };
        if is_template {
            match self.context.render(&source) {
                Ok(text) => source = Source::new(source.name.clone(), text),
                Err(warning) => return Ok(Made { findings: vec![*warning], ..Made::default() }),
            }
        }
        Ok(Made::from(read_objects(&source)?).of_input(&file.name()))
    }
}

fn is_manifest(file: &Place) -> bool {
    file.has_extension(&["yaml", "yml", "json"]) && !file.path.is_dir()
}

fn has_run_level(file: &Place) -> bool {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    let level = name.strip_prefix("0000_").and_then(|rest| rest.split_once('_'));
    level.is_some_and(|(level, _)| level.parse::<u32>().is_ok())
}

fn assign_role(object: &mut Object) -> Result<(), LoadError> {
    object.role = match object.annotation(DELETE) {
        Some("true") => Role::Tombstone,
        Some(other) => {
            let finding = bringup_model::rules::invalid_object::INVALID_OBJECT
                .error(format!("`{DELETE}` can only be \"true\", not \"{other}\""));
            return Err(finding.at(object, format!("metadata.annotations[{DELETE}]").as_str(), "").into());
        }
        None if object.is(&CLUSTER_OPERATOR) => Role::Awaited,
        None if object.annotation("release.openshift.io/create-only") == Some("true") => Role::CreateOnly,
        None => Role::Ordinary,
    };
    Ok(())
}
