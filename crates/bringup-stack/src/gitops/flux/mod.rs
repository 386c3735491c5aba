//! Flux's Kustomizations and HelmReleases.

mod artifact;
mod inputs;
mod release;
mod source;

use bringup_model::gitops::{Controller, HELM_RELEASE, KUSTOMIZATION};
use bringup_model::{Json, Object};
use serde_json::Value;

pub(super) use self::release::name as release_name;
use self::source::Source;
use super::Treatment;
use super::reading::Context;
use crate::LoadError;
use crate::sources::SourceSpec;
use crate::sources::kustomize::Overlay;

/// The keys of a Kustomization, and what a kustomization calls them.
const EDITS: [(&str, &str); 7] = [
    ("targetNamespace", "namespace"),
    ("namePrefix", "namePrefix"),
    ("nameSuffix", "nameSuffix"),
    ("patches", "patches"),
    ("images", "images"),
    ("components", "components"),
    ("buildMetadata", "buildMetadata"),
];

pub(super) fn deploys(object: &Object) -> bool {
    object.is(&KUSTOMIZATION) || object.is(&HELM_RELEASE) || object.key.kind.kind == "ResourceSet"
}

pub(super) fn read(context: &mut Context) -> Result<(), LoadError> {
    let object = context.object;
    let cluster = object.text("spec.kubeConfig.secretRef.name").or(object.text("spec.kubeConfig.configMapRef.name"));
    context.goes_to(cluster, "spec.kubeConfig")?;
    if object.is(&KUSTOMIZATION) {
        read_kustomization(context)
    } else if object.is(&HELM_RELEASE) {
        release::read(context)
    } else {
        Err(context.not_followed("", "the Flux Operator renders its templates"))
    }
}

fn read_kustomization(context: &mut Context) -> Result<(), LoadError> {
    let (object, spec) = (context.object, context.object.at("spec"));
    let path = spec.text("path").unwrap_or(".");
    let source = Source::of(context, spec.at("sourceRef"), object.namespace());
    let (folder, root) = source.find(context, path, "spec.path")?;
    let mut overlay = Overlay::ignoring(folder.clone(), &root, source.body.text_or_empty("spec.ignore"));
    let is_set = |value: &&Value| !value.is_null() && **value != "" && value.as_array().is_none_or(|it| !it.is_empty());
    overlay.edits = EDITS.iter().filter_map(|(own, key)| Some((*key, spec.get(own).filter(is_set)?.clone()))).collect();
    if let Some(Value::Array(all)) =
        overlay.edits.get_mut("components").filter(|_| spec.is_true("ignoreMissingComponents"))
    {
        all.retain(|component| folder.join(component.text_or_empty("")).path.exists());
    }
    let (substitution, is_secret) = inputs::variables(context);
    overlay.substitution = substitution;
    let treatment = Treatment::of(Controller::Flux, object, false);
    context.add(SourceSpec::Overlay(overlay.into()), spec.text("targetNamespace"), treatment).trace.is_secret =
        is_secret;
    Ok(())
}
