//! helmfile's state files. A plain one is read directly, and any other as `helmfile build` prints it.

mod build;
mod keys;
mod patches;
mod plugin;
mod release;
mod set;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bringup_model::yaml::{self, Dialect, Node};
use bringup_model::{Fault, Finding, Source, Span, glob};

use super::entry::Body;
use super::fields::{items, text, text_at};
use super::keys::{UnusedKeys, unsupported};
use super::{Translator, has_top_key};
use crate::LoadError;
use crate::error::suggest;
use crate::field::{Field, Reader};
use crate::files::Place;
use crate::rules::{ignored_key::IGNORED_KEY, invalid_import::INVALID_IMPORT, unsupported_key::UNSUPPORTED_KEY};
use crate::stack_file::child;

const FILES: [&str; 3] = ["helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.yml"];
const FOLDER: &str = "helmfile.d";

pub(super) fn is_in(source: &Source) -> bool {
    FILES.iter().any(|name| Path::new(&source.name).ends_with(name))
        || !has_top_key(source, "apiVersion")
            && ["releases", "helmfiles", "bases"].iter().any(|key| has_top_key(source, key))
}

/// The files that helmfile would choose.
pub(super) fn in_folder(folder: &Place) -> Result<Vec<Arc<Source>>, Fault> {
    if let Some(file) = FILES.iter().map(|name| folder.join(name)).find(|file| file.path.is_file()) {
        return Ok(vec![file.read()?]);
    }
    let many = if folder.path.ends_with(FOLDER) { folder.clone() } else { folder.join(FOLDER) };
    if many.path.is_dir() { states_in(&many)?.iter().map(Place::read).collect() } else { Ok(Vec::new()) }
}

fn states_in(folder: &Place) -> Result<Vec<Place>, Fault> {
    Ok(folder.children()?.into_iter().filter(|file| file.has_extension(&["yaml", "yml", "gotmpl"])).collect())
}

pub(super) fn translate(files: &[Arc<Source>], translator: &mut Translator<'_>) -> Result<(), LoadError> {
    let results = files
        .iter()
        .map(|file| Sequence { translator, root: file, previous: Vec::new(), open: Vec::new() }.file(file, None));
    LoadError::gather(results).map(drop)
}

/// helmfile finishes each nested file before it starts the next, and the including file comes last.
struct Sequence<'a, 'b> {
    translator: &'a mut Translator<'b>,
    /// The file that helmfile would be given.
    root: &'a Arc<Source>,
    /// The entries of the last file that installs any.
    previous: Vec<usize>,
    /// The files that include the present one.
    open: Vec<PathBuf>,
}

impl Sequence<'_, '_> {
    fn file(&mut self, source: &Arc<Source>, included_at: Option<&Span>) -> Result<(), LoadError> {
        let printed = build::states_in_output(source);
        let environment = self.translator.inputs.environment.as_deref();
        let built = match build::plain_root(source)? {
            _ if !printed.is_empty() => printed,
            Some(root) if environment.is_none() => return self.plain(source, &root, included_at),
            _ => build::run(source, environment, self.translator.services)?,
        };
        built.iter().try_for_each(|state| match yaml::parse_one(state, Dialect::Kubernetes)? {
            Some(document) => self.state(state, &document.root, included_at),
            None => Ok(()),
        })
    }

    fn plain(&mut self, source: &Arc<Source>, root: &Node, included_at: Option<&Span>) -> Result<(), LoadError> {
        let identity = Path::new(&source.name).canonicalize().unwrap_or_default();
        if self.open.contains(&identity) {
            let finding = INVALID_IMPORT.error(format!("`{}` includes itself", source.name));
            return Err(finding.label(included_at.cloned(), "").into());
        }
        self.open.push(identity);
        let reader = Reader::new(source);
        let list = child(reader.field("the helmfile", root), "helmfiles");
        for nested in list.into_iter().flat_map(Field::items) {
            let Some(place) = child(nested, "path").unwrap_or(nested).place() else { continue };
            for file in matching(&place)? {
                self.file(&file.read()?, Some(&nested.span()))?;
            }
        }
        self.open.pop();
        self.translator.finish(&reader)?;
        self.state(source, root, included_at.or(list.map(Field::key_span).as_ref()))
    }

    fn state(&mut self, source: &Arc<Source>, root: &Node, included_at: Option<&Span>) -> Result<(), LoadError> {
        let reader = Reader::new(source);
        let top = reader.field("the helmfile", root);
        let mut unused = UnusedKeys::default();
        keys::report_keys(top, &mut unused);
        let mut releases = Vec::new();
        for field in items(top, "releases") {
            let Some(mut entry) = release::translate(field, top) else { continue };
            entry.reads_secret = top.span().is_confidential() && self.translator.services.sops.secrets.is_any();
            if entry.is_enabled {
                self.pin_context(field, top);
            }
            let namespace = entry.namespace.as_ref().map(|it| it.value.clone()).unwrap_or_default();
            let id = format!("{namespace}/{}", entry.name.value);
            releases.push(Listed { field, namespace, id, position: self.translator.add(entry) });
        }
        for release in &releases {
            self.follow_needs(release, &releases, top);
            let reason = included_at.cloned().unwrap_or_else(|| release.field.span());
            self.previous.iter().for_each(|earlier| self.translator.order(*earlier, release.position, &reason));
        }
        let positions = releases.iter().map(|release| release.position);
        let enabled: Vec<usize> =
            positions.filter(|position| self.translator.whole.entries[*position].is_enabled).collect();
        if !enabled.is_empty() {
            self.previous = enabled;
        }
        unused.report(top);
        let known = self.translator.whole.findings.len();
        self.translator.finish(&reader)?;
        if self.translator.inputs.is_for_helmfile { self.render_untranslated(&releases, top, known) } else { Ok(()) }
    }

    /// Has helmfile render each release that has no translation. This file's findings start at position `first`.
    fn render_untranslated(&mut self, releases: &[Listed<'_>], top: Field<'_>, first: usize) -> Result<(), LoadError> {
        let Translator { whole, inputs, services, .. } = &mut *self.translator;
        // A finding with two places is about two releases.
        let is_in = |finding: &Finding, field: Field<'_>| {
            finding.rule.name == UNSUPPORTED_KEY.name
                && matches!(&finding.labels[..], [only] if field.node.range.contains(&only.span.range.start))
        };
        let (mut own, defaults) = (whole.findings.split_off(first), child(top, "helmDefaults"));
        let is_about = |finding: &Finding, release: &Listed<'_>| {
            defaults.iter().chain([&release.field]).any(|it| is_in(finding, *it))
        };
        for release in releases.iter().filter(|release| own.iter().any(|finding| is_about(finding, release))) {
            let (entry, name) =
                (&mut whole.entries[release.position], release.id.rsplit('/').next().unwrap_or_default());
            if entry.is_enabled {
                let id = (name, Some(release.namespace.as_str()).filter(|it| !it.is_empty()));
                entry.body = Body::Rendered(build::template(self.root, id, inputs.environment.as_deref(), services)?);
                entry.patches.clear();
            }
        }
        own.retain(|finding| !releases.iter().any(|release| is_about(finding, release)));
        whole.findings.append(&mut own);
        Ok(())
    }

    /// An entry is `[[context/]namespace/]name`, and names a release of the same file.
    fn follow_needs(&mut self, release: &Listed<'_>, all: &[Listed<'_>], top: Field<'_>) {
        for need in items(release.field, "needs").filter_map(text) {
            let mut parts = need.value.rsplit('/');
            let name = parts.next().unwrap_or_default();
            let namespace = parts.next().filter(|_| child(top, "namespace").is_none()).unwrap_or(&release.namespace);
            let id = format!("{namespace}/{name}");
            let needed: Vec<_> = all.iter().filter(|other| other.id == id).collect();
            needed.iter().for_each(|other| self.translator.order(other.position, release.position, &need.span));
            if needed.is_empty() && self.translator.whole.entries[release.position].is_enabled {
                let message = format!("this file has no release `{}`", id.trim_start_matches('/'));
                // A selector may have left it out of what `helmfile build` printed.
                let finding = match child(top, "filepath") {
                    Some(_) => IGNORED_KEY.warning(message),
                    None => INVALID_IMPORT.error(message),
                };
                let known = all.iter().map(|other| other.id.trim_start_matches('/'));
                top.report(suggest(finding.label(need.span, ""), id.trim_start_matches('/'), known));
            }
        }
    }

    fn pin_context(&mut self, release: Field<'_>, top: Field<'_>) {
        let name = self.translator.inputs.environment.as_deref().unwrap_or("default");
        let environment = child(top, "environments").and_then(|all| child(all, name));
        let places = [Some(top), Some(release), environment, child(top, "helmDefaults")];
        let Some(context) = places.into_iter().flatten().find_map(|place| text_at(place, "kubeContext")) else {
            return;
        };
        let first = self.translator.whole.context.get_or_insert_with(|| context.clone());
        if first.value != context.value {
            let finding = unsupported("releases in several clusters").label(context.span, "");
            top.report(finding.label(first.span.clone(), "").help("give each cluster a helmfile of its own"));
        }
    }
}

struct Listed<'a> {
    field: Field<'a>,
    namespace: String,
    /// `namespace/name`.
    id: String,
    position: usize,
}

/// The files of a path that may be a folder, or have `*` in any of its parts.
fn matching(pattern: &Place) -> Result<Vec<Place>, Fault> {
    let mut found = vec![pattern.with(PathBuf::new())];
    for part in &pattern.path {
        let name = part.to_string_lossy();
        if name.contains('*') {
            let folders = found.iter().map(|it| it.with(Path::new(".").join(&it.path))).filter(|it| it.path.is_dir());
            found = folders.map(|folder| folder.children()).collect::<Result<Vec<_>, _>>()?.concat();
            found.retain(|it| it.path.file_name().is_some_and(|own| glob(&name, &own.to_string_lossy())));
        } else {
            found.iter_mut().for_each(|place| place.path.push(part));
        }
    }
    found.retain(|place| place.path.exists());
    if found.is_empty() {
        return Err(pattern.fault(format!("no file matches `{}`", pattern.name())));
    }
    let opened = found.into_iter().map(|place| if place.path.is_dir() { states_in(&place) } else { Ok(vec![place]) });
    Ok(opened.collect::<Result<Vec<_>, _>>()?.concat())
}
