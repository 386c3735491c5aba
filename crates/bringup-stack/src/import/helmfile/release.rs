//! One item of `releases`.

use std::path::PathBuf;

use bringup_model::{Json, Spanned};

use super::{patches, set};
use crate::field::Field;
use crate::import::entry::{Body, Chart, Entry, Location, Values};
use crate::import::fields::{as_yaml_1_2, items, required_text, text, text_at};
use crate::import::keys::unsupported;
use crate::rules::ignored_key::IGNORED_KEY;
use crate::sources::{helm, kustomize};
use crate::stack_file::child;

pub(super) fn translate(release: Field<'_>, top: Field<'_>) -> Option<Entry> {
    let name = required_text(release, "name")?;
    let namespace = text_at(top, "namespace").or_else(|| text_at(release, "namespace"));
    let is_installed = child(release, "installed").and_then(Field::boolean).unwrap_or(true);
    if let Some(key) = child(release, "installed").filter(|_| !is_installed) {
        let message = format!("bringup leaves `{}` out, where helmfile would uninstall it", name.value);
        let note = "it is removed only if bringup installed it, in a stack of the same name";
        release.report(IGNORED_KEY.note(message).label(key.key_span(), "").note(note));
    }
    // A release that is only there to be uninstalled needs no chart.
    let absent = || Some(release.spanned(name.value.clone())).filter(|_| !is_installed);
    let chart = text_at(release, "chart").or_else(|| text_at(release, "directory")).or_else(absent);
    let body = body(chart.or_else(|| required_text(release, "chart"))?, &name.value, release, top);
    Some(Entry {
        is_enabled: is_installed && meets_condition(release, top),
        patches: patches::translate(release),
        is_atomic: is_set("atomic", release, top),
        waits: is_set("wait", release, top),
        ..Entry::new(name, namespace, body?)
    })
}

fn is_set(key: &str, release: Field<'_>, top: Field<'_>) -> bool {
    child(release, key).or_else(|| child(child(top, "helmDefaults")?, key)).and_then(Field::boolean) == Some(true)
}

/// Only `helmfile build` gives a file with conditions, and it adds the environment's values.
fn meets_condition(release: Field<'_>, top: Field<'_>) -> bool {
    let values = || child(top, "renderedvalues").map(|values| values.node.to_value()).unwrap_or_default();
    text_at(release, "condition").is_none_or(|path| values().is_true(&path.value))
}

fn body(chart: Spanned<String>, name: &str, release: Field<'_>, top: Field<'_>) -> Option<Body> {
    let Spanned { value: chart, span } = chart;
    let path = release.folder().join(&chart);
    let repository = chart.split_once('/').and_then(|(alias, name)| {
        Some((items(top, "repositories").find(|it| text_at(*it, "name").is_some_and(|it| it.value == alias))?, name))
    });
    let is_local = repository.is_none() && (chart.starts_with(['.', '/']) || !chart.contains('/') || path.exists());
    if is_local && path.is_dir() && !path.join(helm::CHART_FILE).exists() {
        for values in ["values", "set", "setString"].iter().filter_map(|key| child(release, key)) {
            let finding = unsupported(format!("`{}` for a folder that is not a chart", values.key));
            release.report(finding.label(values.key_span(), "").help("make the change in the folder's own files"));
        }
        let folder = Spanned { value: PathBuf::from(chart), span };
        return Some(if kustomize::is_in(&path) { Body::Kustomize(folder) } else { Body::Manifests(vec![folder]) });
    }
    let url = repository.and_then(|(repository, _)| url(repository));
    let in_git =
        git_location(&url.as_ref().zip(repository).map_or(chart.clone(), |(url, (_, name))| within(url, name)));
    if in_git.is_none()
        && [Some(&chart), url.as_ref()].into_iter().flatten().any(|it| it.contains("::") || it.starts_with("git+"))
    {
        let finding = unsupported("a chart that is fetched from a bucket or an archive").label(span, "");
        release.report(finding.help("download it, and name its folder"));
        return None;
    }
    let location = if let Some(location) = in_git {
        location
    } else if is_local {
        Location::Local(PathBuf::from(&chart))
    } else {
        let newest = || is_set("devel", release, top).then(|| ">0.0.0-0".to_owned());
        let is_plain = |(repository, _)| child(repository, "plainHttp").and_then(Field::boolean) == Some(true);
        Location::Remote {
            chart: repository.map_or(chart.as_str(), |(_, name)| name).to_owned(),
            repo: url,
            version: text_at(release, "version").map(|it| it.value).or_else(newest),
            plain_http: is_set("plainHttp", release, top) || repository.is_some_and(is_plain),
        }
    };
    let mut values = values(release, top);
    set::add(release, &mut values);
    let settings = [Some(release), repository.map(|(it, _)| it), child(top, "helmDefaults")];
    let setting = |key| settings.into_iter().flatten().find_map(|it| child(it, key));
    let keyring = (setting("verify").and_then(Field::boolean) == Some(true)).then(|| {
        let default = || std::env::home_dir().unwrap_or_default().join(".gnupg/pubring.gpg");
        setting("keyring").and_then(text).map_or_else(default, |path| path.value.into())
    });
    let location = Spanned { value: location, span };
    Some(Body::Chart(Chart { location, release: name.to_owned(), values, keyring }.into()))
}

/// A chart of a repository whose URL may end in a query.
fn within(url: &str, chart: &str) -> String {
    url.split_once('?').map_or_else(|| format!("{url}/{chart}"), |(url, query)| format!("{url}/{chart}?{query}"))
}

/// `git::URL@PATH?ref=REF` is go-getter's spelling, and `git+URL@PATH?ref=REF` that of the helm-git plugin.
fn git_location(chart: &str) -> Option<Location> {
    let rest = chart.strip_prefix("git::").or(chart.strip_prefix("git+"))?;
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let reference = query.split('&').find_map(|it| it.strip_prefix("ref=")).unwrap_or("HEAD").to_owned();
    let path_start = address.find("://").and_then(|at| Some(at + 3 + address[at + 3..].find('/')?))?;
    let (host, path) = address.split_at(path_start);
    let (repository, path) = path.split_once('@').or(path.split_once("//")).unwrap_or((path, "."));
    Some(Location::Git { url: format!("{host}{repository}"), reference, path: path.trim_start_matches('/').to_owned() })
}

fn url(repository: Field<'_>) -> Option<String> {
    let url = required_text(repository, "url")?.value;
    let is_oci = child(repository, "oci").and_then(Field::boolean) == Some(true);
    Some(if is_oci && !url.starts_with(helm::OCI) { format!("{}{url}", helm::OCI) } else { url })
}

fn values(release: Field<'_>, top: Field<'_>) -> Vec<Values> {
    let handler = text_at(release, "missingFileHandler").or_else(|| text_at(top, "missingFileHandler"));
    let may_be_missing = handler.is_some_and(|handler| handler.value != "Error");
    let part = |item: Field<'_>| {
        if item.is_map() {
            refuse_references(item);
            return Some(Values::Map(as_yaml_1_2(item)));
        }
        let path = text(item)?.value;
        (!may_be_missing || item.folder().join(&path).exists()).then(|| Values::File(item.spanned(path.into())))
    };
    items(release, "values")
        .chain(items(release, "secrets"))
        .filter(|item| !item.node.is_null())
        .filter_map(part)
        .collect()
}

/// `helmfile build` resolves references such as `ref+vault://...` in values files, but not those that are inline.
pub(super) fn refuse_references(field: Field<'_>) {
    match field.node.as_str() {
        Some(text) if text.contains("ref+") && text.contains("://") => {
            let finding = unsupported("an inline `ref+` reference").label(field.span(), "");
            field.report(finding.help("move it into a values file"));
        }
        _ if field.is_map() => field.entries().for_each(refuse_references),
        _ if !field.node.items().is_empty() => field.items().for_each(refuse_references),
        _ => {}
    }
}
