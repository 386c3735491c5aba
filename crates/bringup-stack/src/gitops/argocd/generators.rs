//! The parameters that an ApplicationSet's generators give. Each set of them is a map, which is flat without Go templates.

use std::path::Path;

use bringup_model::yaml::{self, Dialect};
use bringup_model::{Json, Selector, Source};
use globset::GlobBuilder;
use ignore::WalkBuilder;
use serde_json::{Map, Value, json};

use super::template::Templates;
use crate::LoadError;
use crate::gitops::reading::{Context, text_of};
use crate::sources::helm::merge;

const MAX_SETS: usize = 5000;

pub(super) fn parameters(
    context: &mut Context,
    templates: &Templates,
    generator: &Value,
    field: &str,
) -> Result<Vec<Value>, LoadError> {
    let (kind, settings) = generator.entries("").find(|(key, _)| *key != "selector").unzip();
    let settings = settings.unwrap_or(&Value::Null);
    let mut all = match kind.map_or("", String::as_str) {
        "list" => list(settings)?.into_iter().map(|element| templates.shaped(element)).collect(),
        "git" => git(context, templates, settings, field)?,
        "matrix" => matrix(context, templates, settings, field)?,
        "merge" => merged(context, templates, settings, field)?,
        other => {
            return Err(context.not_followed(field, &format!("its `{other}` generator queries a cluster or a service")));
        }
    };
    let selector = Selector::of(&generator["selector"]);
    all.retain(|parameters| selector.matches(&flat(parameters)));
    if all.len() > MAX_SETS {
        return Err(context.not_followed(field, &format!("it makes more than {MAX_SETS} Applications")));
    }
    Ok(all)
}

/// With the keys of inner maps and the positions in lists joined by dots, and every value as text.
pub(super) fn flat(parameters: &Value) -> Value {
    fn add(all: &mut Map<String, Value>, path: &str, value: &Value) {
        let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
        match value {
            Value::Object(map) => map.iter().for_each(|(key, inner)| add(all, &below(key), inner)),
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(at, inner)| add(all, &below(&at.to_string()), inner));
            }
            scalar => _ = all.insert(path.to_owned(), text_of(scalar).unwrap_or_default().into()),
        }
    }
    let mut all = Map::new();
    add(&mut all, "", parameters);
    all.into()
}

fn maps_in(source: &std::sync::Arc<Source>) -> Result<Vec<Value>, LoadError> {
    Ok(match yaml::documents(source, Dialect::Kubernetes).next().transpose()?.map(|it| it.root.into_value()) {
        Some(Value::Array(items)) => items.into_iter().filter(Value::is_object).collect(),
        Some(map @ Value::Object(_)) => vec![map],
        _ => vec![json!({})],
    })
}

fn list(settings: &Value) -> Result<Vec<Value>, LoadError> {
    let written = settings.text("elementsYaml").map(|text| maps_in(&Source::new("elementsYaml", text))).transpose()?;
    Ok(settings
        .items("elements")
        .iter()
        .filter(|it| it.is_object())
        .cloned()
        .chain(written.into_iter().flatten())
        .collect())
}

fn git(context: &mut Context, templates: &Templates, settings: &Value, field: &str) -> Result<Vec<Value>, LoadError> {
    let wants_files = !settings.has("directories");
    let (excluded, included): (Vec<_>, Vec<_>) =
        settings.items(if wants_files { "files" } else { "directories" }).iter().partition(|it| it.is_true("exclude"));
    // Argo CD asks Git for files, to which `*` is any text.
    let matcher = |rule: &Value| {
        let pattern = rule.text_or_empty("path").trim_start_matches("./");
        GlobBuilder::new(pattern).literal_separator(!wants_files).build().ok().map(|it| it.compile_matcher())
    };
    let excluded: Vec<_> = excluded.into_iter().filter_map(matcher).collect();
    let mut found = std::collections::BTreeMap::new();
    for rule in included {
        let parts = rule.text_or_empty("path").split('/');
        let fixed = parts.take_while(|part| !part.contains(['*', '?', '[', '{'])).collect::<Vec<_>>().join("/");
        let start = match context.find(settings.text("repoURL"), settings.text_or_empty("revision"), &fixed, field) {
            Err(error) if error.findings().iter().all(bringup_model::Finding::is_error) => continue,
            other => other?,
        };
        let (root, wanted) = (context.repository.root_of(&fixed).absolute(), matcher(rule));
        let mut walk = WalkBuilder::new(start.absolute());
        walk.standard_filters(false).hidden(!wants_files).filter_entry(|entry| entry.file_name() != ".git");
        for entry in walk.build().flatten().filter(|entry| entry.path().is_file() == wants_files) {
            let path = entry.path().strip_prefix(&root).unwrap_or(entry.path());
            let is_matched = path.file_name().is_some() && wanted.as_ref().is_some_and(|it| it.is_match(path));
            if is_matched && !excluded.iter().any(|it| it.is_match(path)) {
                found.insert(path.to_owned(), context.repository.root_of(&fixed).join(path).tidy());
            }
        }
    }
    let mut all = Vec::new();
    for (path, place) in found {
        for content in if wants_files { maps_in(&place.read()?)? } else { vec![json!({})] } {
            let mut parameters = templates.shaped(content);
            merge(&mut parameters, of_path(&path, wants_files, settings.text("pathParamPrefix"), templates.is_go));
            all.push(parameters);
        }
    }
    let values = json!({"values": settings["values"]});
    if settings.has("values") {
        let rendered = templates.render(all.iter().map(|parameters| (&values, parameters)).collect())?;
        all.iter_mut().zip(rendered).for_each(|(parameters, values)| merge(parameters, templates.shaped(values)));
    }
    Ok(all)
}

fn of_path(path: &Path, is_file: bool, prefix: Option<&str>, is_go: bool) -> Value {
    let base = |path: &Path| path.file_name().map_or(".".into(), |name| name.to_string_lossy().into_owned());
    let folder =
        if is_file { path.parent().filter(|it| it.file_name().is_some()).unwrap_or(Path::new(".")) } else { path };
    let whole = folder.to_string_lossy();
    let mut parts = json!({"basename": base(folder), "basenameNormalized": normalized(&base(folder))});
    if is_file {
        (parts["filename"], parts["filenameNormalized"]) = (base(path).into(), normalized(&base(path)).into());
    }
    if is_go {
        (parts["path"], parts["segments"]) = (whole.as_ref().into(), whole.split('/').collect());
        return prefix.map_or_else(|| json!({"path": parts}), |prefix| json!({prefix: {"path": parts}}));
    }
    let name = prefix.map_or("path".to_owned(), |prefix| format!("{prefix}.path"));
    let named = parts.entries("").map(|(key, value)| (format!("{name}.{key}"), value.clone()));
    let segments = whole.split('/').enumerate().map(|(at, segment)| (format!("{name}[{at}]"), segment.into()));
    named.chain(segments).chain([(name.clone(), whole.as_ref().into())]).collect()
}

fn normalized(name: &str) -> String {
    let is_valid = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '.';
    name.to_lowercase().replace(|c| !is_valid(c), "-").trim_matches(['-', '.']).to_owned()
}

/// The second generator may use the parameters of the first, which also win over its own.
fn matrix(
    context: &mut Context,
    templates: &Templates,
    settings: &Value,
    field: &str,
) -> Result<Vec<Value>, LoadError> {
    let [first, second] = settings.items("generators") else {
        return Err(context.not_followed(field, "its matrix doesn't have two generators"));
    };
    let firsts = parameters(context, templates, first, field)?;
    let mut second = second.clone();
    // They are rendered later, with the generator's own parameters.
    let values = second.pointer_mut("/git/values").map(Value::take);
    let mut all = Vec::new();
    for (own, mut second) in firsts.iter().zip(templates.render(firsts.iter().map(|it| (&second, it)).collect())?) {
        values.iter().for_each(|values| second["git"]["values"] = values.clone());
        for mut parameters in parameters(context, templates, &second, field)? {
            merge(&mut parameters, own.clone());
            all.push(parameters);
        }
        if all.len() > MAX_SETS {
            break;
        }
    }
    Ok(all)
}

fn merged(
    context: &mut Context,
    templates: &Templates,
    settings: &Value,
    field: &str,
) -> Result<Vec<Value>, LoadError> {
    let mut each =
        settings.items("generators").iter().map(|generator| parameters(context, templates, generator, field));
    let mut all = each.next().transpose()?.unwrap_or_default();
    let identity = |parameters: &Value| {
        let parameters = flat(parameters);
        settings.texts("mergeKeys").map(|key| parameters[key].clone()).collect::<Vec<_>>()
    };
    for overrides in LoadError::gather(each)?.concat() {
        let same = all.iter_mut().filter(|own| identity(own) == identity(&overrides));
        same.for_each(|own| merge(own, overrides.clone()));
    }
    Ok(all)
}
