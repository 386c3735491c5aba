//! A bundle of `NNN-name` folders, each of which is one Helm release.

use std::sync::Arc;

use bringup_model::{Fault, Source, Spanned};

use super::Group;
use crate::LoadError;
use crate::files::Place;
use crate::import::Translator;
use crate::import::entry::{Body, Chart, Entry, Location, Values};
use crate::import::keys::unsupported;
use crate::rules::invalid_import::INVALID_IMPORT;
use crate::sources::helm::CHART_FILE;

const UPSTREAM: &str = "upstream.env";
const SCRIPT: &str = "install.sh";
/// Of the folders that go before and after a component's own.
const SUFFIXES: [&str; 3] = ["-pre", "-post", "-readiness"];

/// With the name of each one's release.
pub(super) fn folders(bundle: &Place) -> Vec<(String, Place)> {
    let named = bundle.children().unwrap_or_default().into_iter().filter_map(|folder| {
        let (number, name) = folder.path.file_name()?.to_str()?.split_once('-')?;
        let is_numbered = number.len() == 3 && number.bytes().all(|digit| digit.is_ascii_digit());
        (is_numbered && folder.path.is_dir()).then(|| (name.to_owned(), folder.clone()))
    });
    let named: Vec<_> = named.collect();
    let has = |folder: &Place, name| folder.path.join(name).is_file();
    let is_release = |folder| has(folder, SCRIPT) && (has(folder, UPSTREAM) || has(folder, CHART_FILE));
    if named.iter().any(|(_, folder)| is_release(folder)) { named } else { Vec::new() }
}

pub(super) fn translate(folders: &[(String, Place)], translator: &mut Translator<'_>) -> Result<Vec<Group>, LoadError> {
    let entries = LoadError::gather(folders.iter().map(|(name, folder)| Ok(entry(name, folder, translator)?)))?;
    let mut groups: Vec<Group> = Vec::new();
    for entry in entries {
        let (name, reason) = (entry.name.value.clone(), entry.name.span.clone());
        let name = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name);
        let position = translator.add(entry);
        match groups.last_mut().filter(|group| group.name == name) {
            Some(group) => translator.order(std::mem::replace(&mut group.last, position), position, &reason),
            None => groups.push(Group { name: name.to_owned(), first: position, last: position }),
        }
    }
    Ok(groups)
}

/// The scripts are read, and never run.
fn entry(name: &str, folder: &Place, translator: &mut Translator<'_>) -> Result<Entry, Fault> {
    let read = |name| folder.join(name).read();
    let script = read(SCRIPT)?;
    let namespace = namespace(&script)
        .ok_or_else(|| INVALID_IMPORT.error(format!("`{}` gives Helm no plain `--namespace`", script.name)))?;
    let location = if folder.path.join(CHART_FILE).is_file() {
        Spanned { value: Location::Local(".".into()), span: namespace.span.clone() }
    } else {
        upstream(&read(UPSTREAM)?, translator)?
    };
    let here = location.span.clone();
    let files = ["values.yaml", "cluster-values.yaml"].into_iter().filter(|name| folder.path.join(name).is_file());
    let values = files.map(|name| Values::File(Spanned { value: name.into(), span: here.clone() })).collect();
    let body = Body::Chart(Chart { location, release: name.to_owned(), values, keyring: None }.into());
    let at = |value| Spanned { value, span: here.clone() };
    Ok(Entry::new(at(name.to_owned()), Some(at(namespace.value)), body))
}

fn namespace(script: &Arc<Source>) -> Option<Spanned<String>> {
    let mut commands = lines(script).filter(|line| !line.value.starts_with('#'));
    commands.find_map(|line| {
        let mut words = line.value.split([' ', '=']).skip_while(|word| *word != "--namespace");
        let name = unquoted(words.nth(1)?);
        crate::field::is_name(name).then(|| Spanned { value: name.to_owned(), span: line.span.clone() })
    })
}

fn upstream(file: &Arc<Source>, translator: &mut Translator<'_>) -> Result<Spanned<Location>, Fault> {
    let (mut chart, mut repo, mut version) = (None, None, None);
    for line in lines(file).filter(|line| !line.value.is_empty() && !line.value.starts_with('#')) {
        let (key, value) = line.value.trim_start_matches("export ").split_once('=').unwrap_or((line.value, ""));
        let value = Some(unquoted(value).to_owned()).filter(|value| !value.is_empty());
        match key {
            "CHART" => chart = value.map(|value| (value, line.span)),
            "REPO" => repo = value,
            "VERSION" => version = value,
            _ => translator.whole.findings.push(unsupported(format!("`{key}`")).label(line.span, "")),
        }
    }
    let (chart, span) = chart.ok_or_else(|| INVALID_IMPORT.error(format!("`{}` has no `CHART`", file.name)))?;
    let repo = repo.filter(|_| !chart.contains("://"));
    Ok(Spanned { value: Location::Remote { chart, repo, version, plain_http: false }, span })
}

fn lines(source: &Arc<Source>) -> impl Iterator<Item = Spanned<&str>> {
    source.text.split_inclusive('\n').scan(0, |start, line| {
        let span = source.span(*start..*start + line.trim_end().len());
        *start += line.len();
        Some(Spanned { value: line.trim(), span })
    })
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}
