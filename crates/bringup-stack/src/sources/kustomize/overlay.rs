//! A folder as Flux and Argo CD build it: they edit its kustomization, or write one if it has none.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bringup_model::rules::order_not_checked::ORDER_NOT_CHECKED;
use bringup_model::yaml::{self, Dialect};
use bringup_model::{FieldPath, Finding, Json, Object, Rendering, Source, quoted_list, read_objects};
use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde_json::{Value, json};

use super::tree::within;
use super::{FILES, Substitution, Tree, build, file_in, is_in};
use crate::LoadError;
use crate::files::{self, Place, relative_path};
use crate::services::Services;
use crate::sources::{Made, Manifest, SourceSpec};

const ORIGIN: &str = "config.kubernetes.io/origin";
/// Of what Flux leaves out of every artifact, that which is YAML.
const EXCLUDED: &str = ".git/ .github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml \
                        codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml";

#[derive(Clone)]
pub(crate) struct Overlay {
    pub(crate) folder: Place,
    /// The files and the kustomizations in a folder that has no kustomization.
    resources: Vec<Place>,
    /// Keys of a kustomization. A list's items are added, and anything else is merged.
    pub(crate) edits: Value,
    pub(crate) substitution: Option<Substitution>,
}

impl Overlay {
    pub(crate) fn of(folder: &Place) -> Self {
        Self::ignoring(folder.clone(), folder, "")
    }

    /// `patterns` are those of a `.gitignore` in `root`.
    pub(crate) fn ignoring(folder: Place, root: &Place, patterns: &str) -> Self {
        let mut ignored = GitignoreBuilder::new(root.absolute());
        EXCLUDED.split(' ').chain(patterns.lines()).for_each(|line| _ = ignored.add_line(None, line.trim()));
        let ignored = ignored.build().unwrap_or_else(|_| Gitignore::empty());
        let resources = if is_in(&folder.path) { Vec::new() } else { scan(&folder, ignored) };
        Self { folder, resources, edits: json!({}), substitution: None }
    }

    pub(crate) fn has_kustomizations(&self) -> bool {
        is_in(&self.folder.path) || self.resources.iter().any(|resource| resource.path.is_dir())
    }

    /// The same without edits and variables, if a stack file can name that.
    pub(crate) fn plain(&self) -> Option<SourceSpec> {
        if is_in(&self.folder.path) {
            return Some(SourceSpec::Kustomize(self.folder.clone()));
        }
        let files = self.resources.iter().cloned().map(Manifest::Path);
        (!self.has_kustomizations()).then(|| SourceSpec::Manifests(files.collect()))
    }

    pub(crate) fn tree(&self) -> Tree {
        let components = self.edits.texts("components").map(|path| self.folder.join(path));
        Tree::of_all(self.resources.iter().cloned().chain(components).chain([self.folder.clone()]).collect())
    }

    pub(crate) fn make(&self, services: &Services) -> Result<Made, LoadError> {
        let read = |file: &Place| Ok(Made::from(read_objects(&file.read()?)?));
        let files = self.resources.iter().filter(|resource| resource.path.is_file());
        // kustomize would say less clearly what is wrong with them.
        let loose: Made = LoadError::gather(files.map(read))?.into_iter().collect();
        let is_edited = self.edits.entries("").next().is_some() || self.substitution.is_some();
        if !self.has_kustomizations() && (!is_edited || self.resources.is_empty() && !self.edits.has("components")) {
            return Ok(loose);
        }
        let (kustomization, keeps_origins) = self.kustomization()?;
        let (output, lack) = self.build(&kustomization, services)?;
        let rendered = Source::decode(format!("{} (rendered)", self.folder.name()), &output)?;
        let mut made = if let Some(substitution) = &self.substitution {
            substitution.read(&rendered, |objects| self.trace(objects, keeps_origins))?
        } else {
            let mut made = Made::from(read_objects(&rendered)?);
            self.trace(&mut made.objects, keeps_origins);
            made
        };
        made.findings.extend(loose.findings.into_iter().chain(lack));
        Ok(made)
    }

    /// With whether the user has asked for the annotation that tells each object's file.
    fn kustomization(&self) -> Result<(Value, bool), LoadError> {
        let mut kustomization = if let Some(file) = file_in(&self.folder) {
            read_map(&file)?
        } else {
            let path =
                |it: &Place| format!("./{}", it.path.strip_prefix(&self.folder.path).unwrap_or(&it.path).display());
            json!({"resources": self.resources.iter().map(path).collect::<Value>()})
        };
        for (key, edit) in self.edits.entries("") {
            match (&mut kustomization[key], edit) {
                (Value::Array(items), Value::Array(more)) => more.iter().for_each(|it| add(items, it, key == "images")),
                (own, _) => json_patch::merge(own, edit),
            }
        }
        let mut wanted = kustomization.items("buildMetadata").to_vec();
        let keeps_origins = wanted.iter().any(|it| it == "originAnnotations");
        wanted.extend((!keeps_origins).then(|| "originAnnotations".into()));
        kustomization["buildMetadata"] = wanted.into();
        Ok((kustomization, keeps_origins))
    }

    /// If what it names by URL can't be had, the rest is built, and a finding says so.
    fn build(&self, kustomization: &Value, services: &Services) -> Result<(Vec<u8>, Option<Finding>), LoadError> {
        let (tree, folder) = (self.tree(), &self.folder);
        let not_followed = |why: String| ORDER_NOT_CHECKED.warning(why).label(folder.span.clone(), "");
        if tree.has_plugins {
            return Err(
                not_followed(format!("`{}` is not checked: it runs a plugin of kustomize", folder.name())).into()
            );
        }
        let copy = tree.copy(services)?;
        let own = file_in(folder).unwrap_or_else(|| folder.join(FILES[0]));
        let write = |file: &Place, content: &Value| {
            let path = within(copy.path(), file);
            let written =
                fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, yaml::emit(content)));
            written.map_err(|error| files::scratch_error(&error))
        };
        let flags = [tree.flags(&services.tools)?, vec!["--load-restrictor=LoadRestrictionsNone".to_owned()]].concat();
        let run = || {
            build(&within(copy.path(), folder), &flags, folder, &services.tools).map_err(|error| {
                error.map(|it| Finding { message: it.message.replace(&copy.path().display().to_string(), ""), ..it })
            })
        };
        write(&own, kustomization)?;
        let remotes: Vec<_> = tree.remotes.iter().filter(|(_, url)| is_url(url)).chain(&tree.remote_files).collect();
        let error = match run() {
            Err(error) if !remotes.is_empty() => error,
            other => return Ok((other?, None)),
        };
        for (file, _) in &remotes {
            let mut content = if file.absolute() == own.absolute() { kustomization.clone() } else { read_map(file)? };
            drop_items(&mut content, &|item| remotes.iter().any(|(_, url)| item == url || item["path"] == *url));
            // kustomize refuses an empty kustomization.
            content["buildMetadata"] = content.get("buildMetadata").cloned().unwrap_or(json!(["originAnnotations"]));
            write(file, &content)?;
        }
        let urls = quoted_list(remotes.iter().map(|(_, url)| url));
        if let Ok(output) = run() {
            Ok((output, Some(not_followed(format!("{urls} could not be downloaded, and is not checked")))))
        } else {
            let finding = not_followed(format!("`{}` is not checked: it needs {urls}", folder.name()));
            Err(error.findings().iter().fold(finding, |finding, cause| finding.note(&cause.message)).into())
        }
    }

    /// Lets findings point at the user's files, which kustomize has named in an annotation.
    fn trace(&self, objects: &mut [Object], keeps_origins: bool) {
        let mut written: BTreeMap<String, Vec<Object>> = BTreeMap::new();
        for object in objects {
            let origin = object.annotation(ORIGIN).unwrap_or_default();
            if let Some(path) = origin.strip_prefix("path: ").map(|path| path.trim_end().to_owned()) {
                let read = |path: &String| Some(read_objects(&original(&self.folder.join(path)).read().ok()?).ok()?.0);
                let all = written.entry(path).or_insert_with_key(|path| read(path).unwrap_or_default());
                let alike = || all.iter().filter(|it| it.key.kind == object.key.kind);
                let named = alike().filter(|it| object.key.name.contains(&it.key.name));
                let found = named.max_by_key(|it| (it.key.name.len(), it.key.namespace == object.key.namespace));
                let original = found.or(alike().next()).map(|it| Arc::new(it.origin.clone()));
                object.origin.rendered_from(Rendering { original, ..Rendering::default() });
            }
            let annotations = FieldPath::from("metadata.annotations");
            if !keeps_origins
                && annotations.key(ORIGIN).remove(&mut object.body).is_some()
                && object.entries("metadata.annotations").next().is_none()
            {
                annotations.remove(&mut object.body);
            }
        }
    }
}

fn scan(folder: &Place, ignored: Gitignore) -> Vec<Place> {
    let (start, mut walk) = (folder.absolute(), WalkBuilder::new(folder.absolute()));
    walk.standard_filters(false).parents(true).add_custom_ignore_filename(".sourceignore").sort_by_file_name(Ord::cmp);
    walk.filter_entry(move |entry| {
        !entry.path().parent().is_some_and(is_in) && !ignored.matched(entry.path(), entry.path().is_dir()).is_ignore()
    });
    let inside = |path: PathBuf| Some(folder.join(path.strip_prefix(&start).ok()?).tidy());
    let all = walk.build().flatten().filter_map(|entry| inside(entry.into_path()));
    all.filter(|it| if it.path.is_dir() { is_in(&it.path) } else { it.has_extension(&["yaml", "yml"]) }).collect()
}

/// The file that a link stands for, as in an artifact that was put together from the repository's files.
fn original(file: &Place) -> Place {
    if file.path.is_symlink() { file.with(relative_path(Path::new(""), &file.path)) } else { file.tidy() }
}

fn read_map(file: &Place) -> Result<Value, LoadError> {
    let document = yaml::documents(&file.read()?, Dialect::Kubernetes).next().transpose()?;
    let content = document.map_or(json!({}), |it| it.root.into_value());
    if content.is_object() { Ok(content) } else { Err(file.fault(format!("`{}` is not a map", file.name())).into()) }
}

fn add(items: &mut Vec<Value>, item: &Value, is_named: bool) {
    match items.iter_mut().find(|own| is_named && own["name"] == item["name"]) {
        Some(own) => json_patch::merge(own, item),
        None => items.push(item.clone()),
    }
}

fn drop_items(value: &mut Value, is_dropped: &dyn Fn(&Value) -> bool) {
    match value {
        Value::Array(items) => {
            items.retain(|item| !is_dropped(item));
            items.iter_mut().for_each(|item| drop_items(item, is_dropped));
        }
        Value::Object(map) => map.values_mut().for_each(|item| drop_items(item, is_dropped)),
        _ => {}
    }
}

fn is_url(resource: &str) -> bool {
    resource.contains("://") || resource.starts_with("git@") || resource.starts_with("github.com/")
}
