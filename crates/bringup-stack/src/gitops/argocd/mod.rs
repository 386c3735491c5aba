//! Argo CD's Applications and ApplicationSets.

mod chart;
mod directory;
mod generators;
mod set;
mod template;

use bringup_model::gitops::{APPLICATION, APPLICATION_SET, Controller};
use bringup_model::yaml::{self, Dialect};
use bringup_model::{Json, Object};
use serde_json::{Value, json};

use super::Treatment;
use super::reading::Context;
use crate::LoadError;
use crate::files::Place;
use crate::sources::helm::CHART_FILE;
use crate::sources::kustomize::{self, Overlay};
use crate::sources::{Manifest, SourceSpec};

const OWN_CLUSTER: [&str; 2] = ["in-cluster", "https://kubernetes.default.svc"];

pub(super) fn deploys(object: &Object) -> bool {
    object.is(&APPLICATION) || object.is(&APPLICATION_SET)
}

pub(super) fn read(context: &mut Context) -> Result<(), LoadError> {
    let object = context.object;
    if object.is(&APPLICATION_SET) {
        return set::read(context);
    }
    let cluster = object.text("spec.destination.name").or(object.text("spec.destination.server"));
    let is_own = |cluster: &&str| OWN_CLUSTER.contains(&cluster.trim_end_matches('/').trim_end_matches(":443"));
    context.goes_to(cluster.filter(|cluster| !is_own(cluster)), "spec.destination")?;
    let listed =
        object.items("spec.sources").iter().enumerate().map(|(at, source)| (format!("spec.sources[{at}]"), source));
    let single = ["spec.source", "spec.sourceHydrator.drySource"].map(|field| (field.to_owned(), object.at(field)));
    let single = single.into_iter().filter(|(_, source)| source.is_object() && object.items("spec.sources").is_empty());
    for (field, source) in
        listed.chain(single).filter(|(_, source)| !source.has("ref") || source.text("path").is_some())
    {
        let result = read_source(context, source.clone(), &field);
        context.reading.errors.extend(result.err());
    }
    Ok(())
}

fn read_source(context: &mut Context, mut source: Value, field: &str) -> Result<(), LoadError> {
    if source.has("plugin") {
        return Err(context.not_followed(&format!("{field}.plugin"), "a plugin renders it"));
    }
    if source.text("chart").is_some() || source.text_or_empty("repoURL").starts_with("oci://") {
        return chart::read(context, &source, None, field);
    }
    let (path, revision) = (source.text("path").unwrap_or("."), source.text_or_empty("targetRevision"));
    let folder = context.find(source.text("repoURL"), revision, path, &format!("{field}.path"))?;
    for name in [".argocd-source.yaml".to_owned(), format!(".argocd-source-{}.yaml", context.object.key.name)] {
        let file = Some(folder.join(name)).filter(|file| file.path.is_file());
        if let Some(document) =
            file.map(|file| yaml::parse_one(&file.read()?, Dialect::Kubernetes)).transpose()?.flatten()
        {
            json_patch::merge(&mut source, &document.root.into_value());
        }
    }
    let is_named = ["helm", "kustomize", "directory"].map(|tool| source.has(tool));
    let spec = match is_named {
        [true, ..] => return chart::read(context, &source, Some(folder), field),
        [false, false, false] if folder.path.join(CHART_FILE).is_file() => {
            return chart::read(context, &source, Some(folder), field);
        }
        [_, _, false] if kustomize::is_in(&folder.path) => {
            SourceSpec::Overlay(overlay(&folder, &source["kustomize"]).into())
        }
        _ => {
            let files = directory::files(context, &folder, &source["directory"], field)?;
            if files.is_empty() {
                return Ok(());
            }
            SourceSpec::Manifests(files.into_iter().map(Manifest::Text).collect())
        }
    };
    let object = context.object;
    context.add(spec, object.text("spec.destination.namespace"), Treatment::of(Controller::ArgoCd, object, false));
    Ok(())
}

fn overlay(folder: &Place, options: &Value) -> Overlay {
    let same = ["namePrefix", "nameSuffix", "namespace", "commonAnnotations", "patches", "components", "replicas"];
    let mut edits: Value = same.into_iter().filter_map(|key| Some((key, options.get(key)?.clone()))).collect();
    if let Some(Value::Array(all)) = edits.get_mut("components").filter(|_| options.is_true("ignoreMissingComponents"))
    {
        all.retain(|component| folder.join(component.text_or_empty("")).path.exists());
    }
    if options.has("commonLabels") {
        let (selectors, templates) =
            (!options.is_true("labelWithoutSelector"), options.is_true("labelIncludeTemplates"));
        edits["labels"] =
            json!([{"pairs": options["commonLabels"], "includeSelectors": selectors, "includeTemplates": templates}]);
    }
    if options.has("images") {
        edits["images"] = options.texts("images").map(image).collect();
    }
    let mut overlay = Overlay::of(folder);
    overlay.edits = edits;
    overlay
}

/// As `kustomize edit set image` reads it: `name=other:tag`, or `name:tag`.
fn image(text: &str) -> Value {
    let (name, new) = text.split_once('=').map_or((None, text), |(name, new)| (Some(name), new));
    let (rest, digest) = new.split_once('@').map_or((new, None), |(rest, digest)| (rest, Some(digest)));
    let tagged = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (repository, tag) = tagged.map_or((rest, None), |(repository, tag)| (repository, Some(tag)));
    let fields = [
        ("name", name.or(Some(repository))),
        ("newName", name.and(Some(repository))),
        ("newTag", tag),
        ("digest", digest),
    ];
    fields.into_iter().filter_map(|(key, text)| Some((key, text?))).collect()
}
