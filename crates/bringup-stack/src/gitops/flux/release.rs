//! A HelmRelease's chart.

use bringup_model::gitops::Controller;
use bringup_model::{Json, Object};
use serde_json::Value;

use super::inputs;
use super::source::Source;
use crate::LoadError;
use crate::files;
use crate::gitops::Treatment;
use crate::gitops::reading::{Context, text_of};
use crate::gitops::repository::confined;
use crate::sources::SourceSpec;
use crate::sources::helm::{Defaults, HelmSpec, Location, Remote, Repackaging, Values};

const LONGEST_NAME: usize = 53;

/// Flux ends a name that is too long with a part of its hash.
pub(in crate::gitops) fn name(object: &Object) -> String {
    let prefix = object.text("spec.targetNamespace").map(|namespace| format!("{namespace}-")).unwrap_or_default();
    let name = object.text("spec.releaseName").map_or_else(|| prefix + &object.key.name, str::to_owned);
    if name.len() <= LONGEST_NAME {
        return name;
    }
    format!("{}-{}", name.chars().take(LONGEST_NAME - 13).collect::<String>(), &files::sha256(name.as_bytes())[..12])
}

pub(super) fn read(context: &mut Context) -> Result<(), LoadError> {
    let (object, spec) = (context.object, context.object.at("spec"));
    let field = if spec.has("chartRef") { "spec.chartRef" } else { "spec.chart.spec.chart" };
    let storage = spec.text("storageNamespace").or(object.namespace()).unwrap_or_default().to_owned();
    let deployed = context.target.releases.get(&(storage.clone(), name(object))).and_then(|it| it.current.as_ref());
    let mut repackaging = Repackaging {
        deployed_version: deployed.and_then(|it| text_of(&it.chart_version)),
        drops_schemas: spec.is_true("install.disableSchemaValidation"),
        ..Repackaging::default()
    };
    let location = match spec.get("chartRef") {
        Some(reference) => referenced(context, &Source::of(context, reference, object.namespace()), &mut repackaging)?,
        None => described(context, spec.at("chart.spec"), object.namespace(), field, &mut repackaging)?,
    };
    let mut chart = HelmSpec::new(name(object), location, inputs::values(context)?, context.span(field));
    (chart.repackaging, chart.storage_namespace) = (repackaging, Some(storage));
    let (is_secret, namespace) = (chart.values.may_hold_secret, spec.text("targetNamespace").or(object.namespace()));
    let treatment = Treatment::of(Controller::Flux, object, spec.at("install.crds") == "Skip");
    context.add(SourceSpec::Helm(chart.into()), namespace, treatment).trace.is_secret = is_secret;
    Ok(())
}

/// Flux adds the artifact's digest to the version of any chart but a HelmChart's.
fn referenced(context: &mut Context, source: &Source, repackaging: &mut Repackaging) -> Result<Location, LoadError> {
    const FIELD: &str = "spec.chartRef";
    repackaging.adds_build = !source.is("HelmChart");
    if source.is("ExternalArtifact") {
        return Ok(Location::Local(source.find(context, ".", FIELD)?.0, None));
    }
    let spec = source.spec(context, FIELD)?;
    if source.is("HelmChart") {
        return described(context, spec, source.key.namespace(), FIELD, repackaging);
    }
    let (url, is_plain) = (spec.text_or_empty("url"), spec.is_true("insecure"));
    let version = text_of(spec.at("ref.semver")).or_else(|| text_of(spec.at("ref.tag"))).filter(|it| it != "latest");
    Ok(Location::Remote(match spec.text("ref.digest") {
        Some(digest) => Remote::new(&format!("{url}@{digest}"), None, None, is_plain),
        // A tag can't hold a plus sign.
        None => Remote::new(url, None, version.map(|it| it.replace('_', "+")), is_plain),
    }))
}

/// `chart` is the `spec` of a HelmChart.
fn described(
    context: &mut Context,
    chart: &Value,
    namespace: Option<&str>,
    field: &str,
    repackaging: &mut Repackaging,
) -> Result<Location, LoadError> {
    let (source, name) = (Source::of(context, chart.at("sourceRef"), namespace), chart.text_or_empty("chart"));
    let (files, is_optional) = (chart.texts("valuesFiles"), chart.is_true("ignoreMissingValuesFiles"));
    repackaging.adds_build = files.clone().next().is_some();
    if source.is("HelmRepository") {
        repackaging.defaults = files.map(|path| Defaults::InChart { path: path.to_owned(), is_optional }).collect();
        let (spec, version) = (source.spec(context, field)?, text_of(&chart["version"]).filter(|it| it != "*"));
        return Ok(Location::Remote(Remote::new(name, spec.text("url"), version, spec.is_true("insecure"))));
    }
    let (folder, root) = source.find(context, name, field)?;
    for file in files.map(|path| root.join(confined(path)).tidy()).filter(|file| !is_optional || file.path.exists()) {
        let mut values = Values::none();
        values.add_text(&file.read()?, &context.services.sops)?;
        repackaging.defaults.push(Defaults::Given(values.merged));
    }
    // Each commit then makes another version.
    if chart["reconcileStrategy"] == "Revision" {
        (repackaging.adds_build, repackaging.deployed_version) = (true, None);
    }
    Ok(Location::Local(folder, None))
}
