//! Gathers all that a stack reads or downloads.
//!
//! Its own files are copied as they are, and keep their places relative to one another. A new stack file includes the old
//! one, and the lock file beside it leads to the downloads.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bringup_model::{Finding, yaml};
use bringup_tools::{Tool, Tools};
use serde_json::json;

use crate::files::{self, Place};
use crate::lock::update::fetch_all;
use crate::lock::{self, Policy, VENDOR_FOLDER};
use crate::rules::cannot_vendor::CANNOT_VENDOR;
use crate::rules::invalid_option::INVALID_OPTION;
use crate::sources::{SourceSpec, detect, kustomize};
use crate::stack_file::Spec;
use crate::{Inputs, LoadError, Loader};

const OWN_FOLDER: &str = "stack";

pub struct Vendored {
    /// By path from the new folder.
    pub files: BTreeMap<String, VendoredFile>,
    /// The environments that it is whole for. `None` stands for no `--env`.
    pub environments: Vec<Option<String>>,
    /// Those that an install will run.
    pub programs: Vec<Tool>,
    pub findings: Vec<Finding>,
}

pub struct VendoredFile {
    pub bytes: Vec<u8>,
    pub mode: u32,
}

impl VendoredFile {
    fn plain(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), mode: 0o666 }
    }
}

/// `out` is never copied into itself. `mirror` becomes the copy's `imageMirror`.
pub fn vendor(inputs: &Inputs, tools: &Tools, out: &Path, mirror: Option<&str>) -> Result<Vendored, LoadError> {
    if inputs.paths.len() > 1 {
        return Err(LoadError::option(INVALID_OPTION.error("`vendor` takes one stack file and no other input")));
    }
    let (lock, loaders) = fetch_all(inputs, tools, Policy::Write { update: None })?;
    if mirror.is_some() && loaders.iter().any(|loader| !loader.settings().image_mirror.is_empty()) {
        return Err(LoadError::option(INVALID_OPTION.error("`--mirror` is for a stack that has no `imageMirror`")));
    }
    let specs: Vec<&Spec> = loaders.iter().flat_map(Loader::specs).collect();
    let mut own = own_files(&loaders, &specs, &Place { path: out.to_owned(), span: None }.absolute())?;
    add_remote_resources(&specs, &mut own, tools)?;

    let first = own.keys().next().cloned().unwrap_or_default();
    let root =
        first.ancestors().skip(1).find(|it| own.keys().all(|path| path.starts_with(it))).unwrap_or(Path::new("/"));
    let name = |path: &Path| Path::new(OWN_FOLDER).join(path.strip_prefix(root).unwrap_or(path)).display().to_string();
    let main = loaders.first().and_then(|loader| loader.own_files().find(|it| it.span.is_none()));
    let mut stack = json!({"version": 1, "include": name(&main.map(Place::absolute).unwrap_or_default())});
    if let Some(mirror) = mirror {
        stack["scheduling"] = json!({"imageMirror": mirror});
    }
    let programs = programs(&specs, &own);
    let mut files: BTreeMap<_, _> = own.into_iter().map(|(path, file)| (name(&path), file)).collect();
    let text = format!("# Written by `bringup vendor`.\n{}", yaml::emit(&stack));
    files.insert(detect::STACK_FILE.to_owned(), VendoredFile::plain(text));
    files.insert(lock::FILE.to_owned(), VendoredFile::plain(lock.text_for_copy()));
    let downloads = std::mem::take(&mut lock.used().downloads).into_iter();
    files.extend(downloads.map(|(name, bytes)| (format!("{VENDOR_FOLDER}/{name}"), VendoredFile::plain(bytes))));
    let environment = |loader: &Loader| loader.settings().environment.clone().filter(|name| !name.is_empty());
    let findings = specs.iter().filter_map(|spec| Some((&spec.header.name, left_out(spec)?)));
    Ok(Vendored {
        files,
        environments: loaders.iter().map(environment).collect(),
        programs,
        findings: findings.collect::<BTreeMap<_, _>>().into_values().collect(),
    })
}

fn own_files(loaders: &[Loader], specs: &[&Spec], out: &Path) -> Result<BTreeMap<PathBuf, VendoredFile>, LoadError> {
    let of_sources = LoadError::gather(specs.iter().map(|spec| Ok(spec.source.files()?)))?.concat();
    let mut files = BTreeMap::new();
    for place in loaders.iter().flat_map(Loader::own_files).chain(&of_sources) {
        if place.span.as_ref().is_some_and(|span| span.text().trim_start_matches(['"', '\'']).starts_with('/')) {
            let finding = CANNOT_VENDOR.error("a file with an absolute path can't be moved with the stack");
            return Err(finding.label(place.span.clone(), "").help("make the path relative").into());
        }
        for file in place.descendants()?.iter().filter(|file| !file.absolute().starts_with(out)) {
            let read =
                || Ok(VendoredFile { bytes: fs::read(&file.path)?, mode: file.path.metadata()?.permissions().mode() });
            files.insert(file.absolute(), read().map_err(|error| file.unreadable(&error))?);
        }
    }
    Ok(files)
}

/// Builds each resource that a kustomization names by a URL, and has the copy name the result.
fn add_remote_resources(
    specs: &[&Spec],
    own: &mut BTreeMap<PathBuf, VendoredFile>,
    tools: &Tools,
) -> Result<(), LoadError> {
    let folders =
        specs.iter().filter_map(|it| if let SourceSpec::Kustomize(it) = &it.source { Some(it) } else { None });
    let mut remotes: Vec<_> = folders.flat_map(|folder| kustomize::Tree::of(folder).remotes).collect();
    // One URL may start with another.
    remotes.sort_by_key(|(_, url)| std::cmp::Reverse(url.len()));
    for (file, url) in remotes {
        let name = format!("vendored-{:.16}.yaml", files::sha256(url.as_bytes()));
        let path = file.absolute().with_file_name(&name);
        if let Entry::Vacant(entry) = own.entry(path) {
            entry.insert(VendoredFile::plain(kustomize::build_remote(&url, &file, tools)?));
        }
        if let Some(copy) = own.get_mut(&file.absolute()) {
            copy.bytes = String::from_utf8_lossy(&copy.bytes).replace(&url, &name).into_bytes();
        }
    }
    Ok(())
}

fn programs(specs: &[&Spec], own: &BTreeMap<PathBuf, VendoredFile>) -> Vec<Tool> {
    let mentions = |words: &str| own.values().any(|file| String::from_utf8_lossy(&file.bytes).contains(words));
    let has_chart = specs.iter().any(|spec| matches!(spec.source, SourceSpec::Helm(_))) || mentions("helmCharts");
    let has_kustomization = specs.iter().any(|spec| matches!(spec.source, SourceSpec::Kustomize(_)));
    let needs =
        [(Tool::Helm, has_chart), (Tool::Kustomize, has_kustomization), (Tool::Sops, mentions(crate::sops::START))];
    needs.into_iter().filter_map(|(tool, is_needed)| is_needed.then_some(tool)).collect()
}

fn left_out(spec: &Spec) -> Option<Finding> {
    let name = &spec.header.name;
    let (message, help) = match spec.source {
        SourceSpec::Playbook(_) => (
            format!("what the playbook `{name}` downloads, or reads from other folders, is not vendored"),
            "mirror its packages, and install its collections beside it",
        ),
        SourceSpec::Nodes(_) => (
            format!("the kernels and images that the nodes of `{name}` boot are not vendored"),
            "copy them to a server that the nodes can reach",
        ),
        SourceSpec::Operator(_) => (
            format!("the catalog and the images of the operator `{name}` are not vendored"),
            "mirror them with `oc mirror`",
        ),
        _ => return None,
    };
    Some(CANNOT_VENDOR.warning(message).label(spec.header.declared.clone(), "").in_component(name).help(help))
}
