//! A `RecipeResult`, as `aicr recipe` prints it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bringup_model::yaml::{self, Dialect};
use bringup_model::{Source, Spanned};

use super::{Group, manifests};
use crate::LoadError;
use crate::field::{Field, Reader};
use crate::import::Translator;
use crate::import::entry::{Body, Chart, Entry, Location, Values, place_of};
use crate::import::fields::{as_yaml_1_2, items, required_text, text, text_at};
use crate::import::keys::{Keys, UnusedKeys};
use crate::rules::{ignored_key::IGNORED_KEY, invalid_import::INVALID_IMPORT, unreadable_input::UNREADABLE_INPUT};
use crate::stack_file::child;

const RECIPE: Keys = Keys {
    read: "kind apiVersion metadata criteria constraints componentRefs",
    unused: "deploymentOrder validation",
    skipped: &[],
    refused: &[],
};

const COMPONENT: Keys = Keys {
    read: "name namespace type source chart version tag path valuesFile overrides dependencyRefs manifestFiles \
           preManifestFiles",
    unused: "expectedResources healthCheckAsserts healthCheckSkip cleanup hasSelfRefCRDs ownsCRDs",
    skipped: &[],
    refused: &[("patches", "write a stack file with `bringup init --from`, and make the change under `patches`")],
};

const CONSTRAINT: Keys = Keys { read: "name value severity remediation unit", unused: "", skipped: &[], refused: &[] };

/// AICR's measurements, and their keys under `requires`.
const REQUIREMENTS: [(&str, &str); 4] = [
    ("K8s.server.version", "kubernetes"),
    ("OS.release.ID", "os"),
    ("OS.release.VERSION_ID", "osVersion"),
    ("OS.sysctl./proc/sys/kernel/osrelease", "kernel"),
];

/// Where the values and manifests of the recipe's components are.
pub(super) enum Layout {
    /// In AICR's data folder, if it was found.
    Data(Option<PathBuf>),
    /// Final, in a folder for each component.
    Bundle,
    /// In folders that are translated already, so the recipe only adds order and constraints.
    Numbered(Vec<Group>),
}

pub(super) fn translate(
    source: &Arc<Source>,
    layout: &Layout,
    translator: &mut Translator<'_>,
) -> Result<(), LoadError> {
    let empty = || INVALID_IMPORT.error(format!("`{}` is empty", source.name));
    let root = yaml::parse_one(source, Dialect::Kubernetes)?.ok_or_else(empty)?.root;
    let reader = Reader::new(source);
    let top = reader.field("the recipe", &root);
    if let Some(kind) = text_at(top, "kind").filter(|kind| kind.value != "RecipeResult") {
        let finding = INVALID_IMPORT.error(format!("a `{}` is only a fragment of a recipe", kind.value));
        return Err(finding.label(kind.span, "").help("generate the complete recipe with `aicr recipe`").into());
    }
    let mut unused = UnusedKeys::default();
    RECIPE.report_keys(top, &mut unused);
    items(top, "componentRefs").for_each(|component| COMPONENT.report_keys(component, &mut unused));
    for constraint in items(top, "constraints") {
        CONSTRAINT.report_keys(constraint, &mut unused);
        translator.whole.requires.extend(requirement(constraint));
    }
    unused.report(top);

    let own;
    let groups = if let Layout::Numbered(groups) = layout {
        groups
    } else {
        let groups = items(top, "componentRefs").map(|component| add_component(component, layout, translator));
        own = LoadError::gather(groups)?.into_iter().flatten().collect();
        &own
    };
    let group = |name: &str| groups.iter().find(|group| group.name == name);
    for component in items(top, "componentRefs") {
        let Some(own) = text_at(component, "name").and_then(|name| group(&name.value)) else { continue };
        for need in items(component, "dependencyRefs").filter_map(text) {
            if let Some(needed) = group(&need.value) {
                translator.order(needed.last, own.first, &need.span);
            } else {
                let message = format!("`{}` is not among what is installed, so nothing waits for it", need.value);
                top.report(IGNORED_KEY.note(message).label(need.span, ""));
            }
        }
    }
    translator.finish(&reader)
}

fn requirement(constraint: Field<'_>) -> Option<(String, Spanned<String>)> {
    let (name, value) = (required_text(constraint, "name")?, required_text(constraint, "value")?);
    let key = REQUIREMENTS.iter().find(|(measurement, _)| *measurement == name.value);
    let finding = match (key, text_at(constraint, "severity")) {
        (_, Some(severity)) if severity.value != "error" => {
            IGNORED_KEY.note(format!("bringup doesn't enforce `{}`, which is only advice", name.value))
        }
        (Some((_, key)), _) => return Some(((*key).to_owned(), value)),
        (None, _) => IGNORED_KEY.warning(format!("bringup can't measure `{}`", name.value)),
    };
    constraint.report(finding.label(name.span, "").help("`aicr validate` checks it"));
    None
}

fn add_component(
    component: Field<'_>,
    layout: &Layout,
    translator: &mut Translator<'_>,
) -> Result<Option<Group>, LoadError> {
    let Some(name) = required_text(component, "name") else { return Ok(None) };
    let namespace = text_at(component, "namespace");
    let switch = child(component, "overrides").and_then(|overrides| overrides.node.get("enabled"));
    // A bundle's recipe lists only what was enabled when it was made.
    let is_enabled = matches!(layout, Layout::Bundle) || switch.is_none_or(|switch| switch.to_value() != false);
    let entry = |suffix: &str, body| {
        let name = Spanned { value: format!("{}{suffix}", name.value), span: name.span.clone() };
        Entry {
            is_enabled,
            patches: manifests::without_hooks(&body, &name.span),
            ..Entry::new(name, namespace.clone(), body)
        }
    };
    let values = values(component, &name, layout)?;
    let [before, beside] = ["preManifestFiles", "manifestFiles"].map(|key| {
        let files = manifest_files(component, key, &name, layout)?;
        manifests::of_files(files, &format!("{}/{key}", name.value), component, &values, &translator.services.tools)
    });
    let (before, beside) = (before?, beside?);
    let main = match text_at(component, "source") {
        Some(source) if text_at(component, "type").is_some_and(|kind| kind.value == "Kustomize") => {
            Some(manifests::of_kustomization(&source, component, &translator.services.tools)?)
        }
        Some(source) => Some(chart(source, &name.value, component, values)),
        None if ["manifestFiles", "preManifestFiles"].iter().any(|key| child(component, key).is_some()) => None,
        None => return Ok(component.refuse(format!("`{}` has neither a `source` nor `manifestFiles`", name.value))),
    };
    let (main, beside) = if main.is_some() { (main, beside) } else { (beside, None) };
    let [before, main, beside] = [("-pre", before), ("", main), ("-manifests", beside)]
        .map(|(suffix, body)| body.map(|body| translator.add(entry(suffix, body))));
    // AICR applies the other manifests both before and after the chart. Their objects tell which is right.
    let (Some(first), Some(last)) = (before.or(main).or(beside), main.or(before).or(beside)) else { return Ok(None) };
    translator.order(first, last, &name.span);
    Ok(Some(Group { name: name.value.clone(), first, last }))
}

fn chart(source: Spanned<String>, name: &str, component: Field<'_>, values: Vec<Values>) -> Body {
    let chart = text_at(component, "chart").map_or_else(|| name.to_owned(), |chart| chart.value);
    let location = Location::Remote {
        // It may start with the name that AICR's registry gives the repository.
        chart: chart.rsplit('/').next().unwrap_or_default().to_owned(),
        repo: Some(source.value),
        version: text_at(component, "version").map(|version| version.value),
        plain_http: false,
    };
    let location = Spanned { value: location, span: source.span };
    Body::Chart(Chart { location, release: name.to_owned(), values, keyring: None }.into())
}

/// The component's common values, then its `valuesFile`, then its `overrides`.
fn values(component: Field<'_>, name: &Spanned<String>, layout: &Layout) -> Result<Vec<Values>, LoadError> {
    let Layout::Data(data) = layout else {
        let file = Spanned { value: Path::new(&name.value).join("values.yaml"), span: name.span.clone() };
        return Ok(vec![Values::File(file)]);
    };
    let mut values = Vec::new();
    if let Some(own) = text_at(component, "valuesFile") {
        let common = Spanned { value: format!("components/{}/values.yaml", name.value), span: own.span.clone() };
        let own = in_data(own, data.as_deref())?;
        values.extend(in_data(common, data.as_deref()).ok().filter(|it| it.value != own.value).map(Values::File));
        values.push(Values::File(own));
    }
    let overrides = child(component, "overrides").filter(|overrides| overrides.free_map().is_some());
    values.extend(overrides.map(|overrides| Values::Map(as_yaml_1_2(overrides))));
    Ok(values)
}

fn manifest_files(
    component: Field<'_>,
    key: &str,
    name: &Spanned<String>,
    layout: &Layout,
) -> Result<manifests::Files, LoadError> {
    if let Layout::Data(data) = layout {
        let files = items(component, key).filter_map(text).map(|file| in_data(file, data.as_deref()));
        return Ok(manifests::Files::Templates(LoadError::gather(files)?));
    }
    let folder = Spanned { value: Path::new(&name.value).join("manifests"), span: name.span.clone() };
    Ok(manifests::Files::Final(Some(folder).filter(|it| key == "manifestFiles" && place_of(it).path.is_dir())))
}

fn in_data(file: Spanned<String>, data: Option<&Path>) -> Result<Spanned<PathBuf>, LoadError> {
    let Some(data) = data else {
        let finding = UNREADABLE_INPUT.error("the recipe's files are in AICR's data folder, which was not found");
        let help =
            "pass `--recipe-data` with the `recipes` folder of the AICR release that made it, or read its bundle";
        return Err(LoadError::option(finding.label(file.span, "").help(help)));
    };
    let path = data.join(&file.value);
    if !path.is_file() {
        let finding = UNREADABLE_INPUT.error(format!("`{}` has no `{}`", data.display(), file.value));
        return Err(finding.label(file.span, "").help("use the data of the AICR release that made the recipe").into());
    }
    Ok(Spanned { value: path, span: file.span })
}
