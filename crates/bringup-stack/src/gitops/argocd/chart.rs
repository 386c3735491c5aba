//! An Application's chart and its values.

use bringup_model::gitops::Controller;
use bringup_model::{Json, Source};
use serde_json::Value;

use crate::LoadError;
use crate::files::Place;
use crate::gitops::Treatment;
use crate::gitops::reading::{Context, text_of};
use crate::sources::SourceSpec;
use crate::sources::helm::{Defaults, HelmSpec, Location, OCI, Remote, Values, setting};

/// `folder` is none for a chart from a Helm repository or a registry.
pub(super) fn read(context: &mut Context, source: &Value, folder: Option<Place>, field: &str) -> Result<(), LoadError> {
    let (object, helm) = (context.object, &source["helm"]);
    let (mut values, mut in_chart) = (Values::none(), Vec::new());
    let is_optional = helm.is_true("ignoreMissingValueFiles");
    for (index, name) in helm.texts("valueFiles").enumerate() {
        let (name, field) = (with_environment(context, name), format!("{field}.helm.valueFiles[{index}]"));
        // The helm-secrets plugin decrypts with SOPS.
        let name = name.strip_prefix("secrets://").unwrap_or(&name);
        if name.contains("://") || name.contains('*') {
            context.lack(&field, format!("the values `{name}` are not read"));
        } else if folder.is_none() && !name.starts_with('$') {
            in_chart.push(Defaults::InChart { path: name.to_owned(), is_optional });
        } else if let Some(file) = find(context, source, name, &field, is_optional)? {
            values.may_hold_secret |= values.add_text(&file.read()?, &context.services.sops)?;
        }
    }
    if let Some(map) = helm.get("valuesObject").filter(|map| map.is_object()) {
        values.add_map(map.clone(), object.origin.block(&format!("{field}.helm.valuesObject").as_str().into()));
    } else if let Some(text) = helm.text("values") {
        values.add_text(&Source::new(format!("the values of {}", object.key), text), &context.services.sops)?;
    }
    set_parameters(context, source, &mut values, field)?;

    let place = context.span(&format!("{field}.{}", if folder.is_some() { "path" } else { "chart" }));
    let location = folder.map_or_else(|| Location::Remote(remote(source)), |folder| Location::Local(folder, None));
    let mut chart =
        HelmSpec::new(helm.text("releaseName").unwrap_or(object.name()).to_owned(), location, values, place);
    chart.repackaging.defaults.extend((!in_chart.is_empty()).then(Defaults::own).into_iter().chain(in_chart));
    chart.repackaging.drops_schemas = helm.is_true("skipSchemaValidation");
    let (is_secret, namespace) =
        (chart.values.may_hold_secret, helm.text("namespace").or(object.text("spec.destination.namespace")));
    let treatment = Treatment::of(Controller::ArgoCd, object, helm.is_true("skipCrds"));
    context.add(SourceSpec::Helm(chart.into()), namespace, treatment).trace.is_secret = is_secret;
    Ok(())
}

fn remote(source: &Value) -> Remote {
    let version = text_of(&source["targetRevision"]).filter(|it| !["", "*", "HEAD", "latest"].contains(&it.as_str()));
    let url = source.text_or_empty("repoURL");
    match source.text("chart") {
        _ if url.starts_with(OCI) => Remote::new(url, None, version, false),
        Some(chart) if !url.contains("://") => Remote::new(chart, Some(&format!("{OCI}{url}")), version, false),
        chart => Remote::new(chart.unwrap_or_default(), Some(url), version, false),
    }
}

/// A path starts at the chart, at the repository's root, or with `$name` at the root of the source that has that `ref`.
fn find(
    context: &mut Context,
    source: &Value,
    name: &str,
    field: &str,
    is_optional: bool,
) -> Result<Option<Place>, LoadError> {
    let (source, path) = match name.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
        Some((reference, path)) => {
            let named = context.object.items("spec.sources").iter().find(|it| it["ref"] == reference);
            (named.unwrap_or(&Value::Null), path.to_owned())
        }
        None if name.starts_with('/') => (source, name.to_owned()),
        None => (source, format!("{}/{name}", source.text("path").unwrap_or("."))),
    };
    match context.find(source.text("repoURL"), source.text_or_empty("targetRevision"), &path, field) {
        Ok(file) => Ok(Some(file)),
        Err(error) if !error.findings().iter().all(bringup_model::Finding::is_error) => {
            context.lack(field, format!("the values `{name}` are not in this repository"));
            Ok(None)
        }
        Err(_) if is_optional => Ok(None),
        Err(error) => Err(error),
    }
}

fn set_parameters(context: &mut Context, source: &Value, values: &mut Values, field: &str) -> Result<(), LoadError> {
    for list in ["parameters", "fileParameters"] {
        for (index, parameter) in source["helm"].items(list).iter().enumerate() {
            let (name, field) = (parameter.text_or_empty("name"), format!("{field}.helm.{list}[{index}]"));
            let value = if let Some(path) = parameter.text("path") {
                let Some(file) = find(context, source, path, &field, false)? else { continue };
                file.read()?.text.as_str().into()
            } else {
                let text = with_environment(context, &text_of(&parameter["value"]).unwrap_or_default());
                let scalar = |text: &str| {
                    if parameter.is_true("forceString") { text.into() } else { setting::typed(text.to_owned()) }
                };
                let items = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
                items.map_or_else(|| scalar(&text), |items| items.split_terminator(',').map(scalar).collect())
            };
            values.set(name, value).ok_or_else(|| {
                context.not_followed(&field, &format!("`{name}` is not a valid path to a chart value"))
            })?;
        }
    }
    Ok(())
}

/// Of Argo CD's build environment, what the Application itself tells.
fn with_environment(context: &Context, text: &str) -> String {
    let object = context.object;
    let known = [
        ("ARGOCD_APP_NAMESPACE", object.text_or_empty("spec.destination.namespace")),
        ("ARGOCD_APP_NAME", object.name()),
        ("ARGOCD_APP_PROJECT_NAME", object.text_or_empty("spec.project")),
    ];
    let put = |text: String, (name, value): (&str, &str)| {
        text.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value)
    };
    known.into_iter().fold(text.to_owned(), put)
}
