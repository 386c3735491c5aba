//! Plain manifests: files, folders, URLs, standard input and `.j2` templates.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use bringup_model::{Fault, Source, objects_of, read_objects};

use super::download::Download;
use super::{Made, helm, kustomize};
use crate::field::Field;
use crate::files::Place;
use crate::rules::unreadable_input::UNREADABLE_INPUT;
use crate::services::Services;
use crate::variables::{Rendered, Trace, Variables};
use crate::{LoadError, parallel};

#[derive(Clone)]
pub(crate) enum Manifest {
    Path(Place),
    Text(Arc<Source>),
    /// With the name of its file.
    Template(Rendered, String),
    /// One inside a listed folder, with no file to read.
    EmptyFolder(Place),
    Download(Download),
}

impl Manifest {
    pub(super) fn read(field: Field<'_>) -> Option<Self> {
        if field.is_map() {
            return Download::read(field).map(Self::Download);
        }
        if field.node.as_str().is_some_and(|text| text.contains("://")) {
            field.report(field.error("a URL needs a checksum").help("write `{url: URL, sha256: DIGEST}`"));
            return None;
        }
        field.place().map(Self::Path)
    }
}

pub(super) fn fetch(manifests: &[Manifest], services: &Services) -> Result<(), LoadError> {
    let downloads = manifests.iter().filter_map(|it| if let Manifest::Download(it) = it { Some(it) } else { None });
    LoadError::gather(downloads.map(|download| download.fetch(services))).map(drop)
}

pub(super) fn files(manifests: &[Manifest]) -> Result<Vec<Place>, Fault> {
    let (mut files, mut seen) = (Vec::new(), BTreeSet::new());
    for manifest in manifests {
        if let Manifest::Path(place) = manifest {
            walk(place, &mut seen, &mut files, &mut Vec::new())?;
        }
    }
    Ok(files)
}

/// Opens folders, and renders templates.
pub(super) fn prepare(
    manifests: &mut Vec<Manifest>,
    scope: &str,
    variables: &mut Variables,
    trace: &mut Trace,
) -> Result<(), LoadError> {
    let mut seen = BTreeSet::new();
    let mut prepare_one = |manifest| {
        let place = match manifest {
            Manifest::Path(place) => place,
            Manifest::Text(source) if fs::canonicalize(&source.name).is_ok_and(|path| !seen.insert(path)) => {
                return Ok(Vec::new());
            }
            other => return Ok(vec![other]),
        };
        let (mut files, mut empty) = (Vec::new(), Vec::new());
        let is_new = !place.path.canonicalize().is_ok_and(|path| seen.contains(&path));
        walk(&place, &mut seen, &mut files, &mut empty)?;
        if files.is_empty() && is_new {
            return Err(place
                .fault(format!("`{}` has no `.yaml`, `.yml`, `.json` or `.j2` file", place.name()))
                .into());
        }
        let prepared = files.into_iter().map(|file| {
            if file.is_template() {
                Ok(variables.render(&file.read()?, scope, trace).map(|it| Manifest::Template(it, file.name())))
            } else {
                Ok(Some(Manifest::Path(file)))
            }
        });
        Ok(LoadError::gather(prepared)?
            .into_iter()
            .flatten()
            .chain(empty.into_iter().map(Manifest::EmptyFolder))
            .collect())
    };
    *manifests = LoadError::gather(manifests.drain(..).map(&mut prepare_one))?.concat();
    Ok(())
}

/// `seen` keeps a link from leading in a circle, and a file from being read twice.
fn walk(
    place: &Place,
    seen: &mut BTreeSet<PathBuf>,
    files: &mut Vec<Place>,
    empty: &mut Vec<Place>,
) -> Result<(), Fault> {
    if !seen.insert(place.path.canonicalize().map_err(|error| place.unreadable(&error))?) {
        return Ok(());
    }
    if !place.path.is_dir() {
        files.push(place.clone());
        return Ok(());
    }
    let is_chart = place.path.join(helm::CHART_FILE).exists();
    if is_chart || kustomize::is_in(&place.path) {
        let (what, key) = if is_chart { ("a chart", "helm") } else { ("a kustomization", "kustomize") };
        let fault = place.fault(format!("`{}` is {what}, not plain manifests", place.name()));
        return Err(fault
            .help(format!("pass that folder with its own `-f` instead of its parent, or make it a `{key}` component"))
            .into());
    }
    let is_wanted = |child: &Place| child.has_extension(&["yaml", "yml", "json", "j2"]) || child.path.is_dir();
    let children: Vec<Place> = place.children()?.into_iter().filter(is_wanted).collect();
    empty.extend(children.is_empty().then(|| place.clone()));
    children.iter().try_for_each(|child| walk(child, seen, files, empty))
}

pub(super) fn make(manifests: &[Manifest], services: &Services) -> Result<Made, LoadError> {
    let parts = parallel::map(manifests.iter().collect(), parallel::cores(), |it| read(it, services));
    let made: Made = LoadError::gather(parts)?.into_iter().collect();
    // An empty pipe or a truncated file must not pass for a stack from which everything was removed.
    let names = manifests.iter().map(|manifest| match manifest {
        Manifest::Path(place) | Manifest::EmptyFolder(place) => Some(place.name()),
        Manifest::Text(source) => Some(source.name.clone()),
        Manifest::Download(download) => Some(download.url.value.clone()),
        Manifest::Template(..) => None,
    });
    if made.objects.is_empty()
        && let Some(names) = names.collect::<Option<Vec<_>>>()
    {
        let names = if names.is_empty() { "`manifests`".to_owned() } else { bringup_model::quoted_list(names) };
        return Err(UNREADABLE_INPUT.error(format!("there are no objects in {names}")).into());
    }
    Ok(made)
}

fn read(manifest: &Manifest, services: &Services) -> Result<Made, LoadError> {
    match manifest {
        Manifest::Download(it) => Ok(Made::from(read_objects(&it.fetch(services)?)?).of_input(&it.url.value)),
        Manifest::Path(place) => Ok(Made::from(read_objects(&place.read()?)?).of_input(&place.name())),
        Manifest::EmptyFolder(place) => Ok(Made::default().of_input(&place.name())),
        Manifest::Text(source) => Ok(Made::from(read_objects(source)?).of_input(&source.name)),
        Manifest::Template(template, name) => {
            let (mut objects, findings) = objects_of(template.documents()).map_err(|fault| template.trace(*fault))?;
            for object in &mut objects {
                object.origin.rendered_from(template.rendering.clone());
            }
            let findings = findings.into_iter().map(|finding| template.trace(finding)).collect();
            Ok(Made::from((objects, findings)).of_input(name))
        }
    }
}
