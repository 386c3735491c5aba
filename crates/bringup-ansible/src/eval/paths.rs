//! Finds the files that a path may name, where Ansible would look for them.

use std::path::{Path, PathBuf};

use bringup_model::Span;
use regex::Regex;

use super::Eval;
use crate::coverage::GapKind;
use crate::files::{children, folder_of, normalised};
use crate::jinja::Delimiters;
use crate::logic::Cond;
use crate::rules;
use crate::value::{HOLE_END, HOLE_START, Name, Shape, Value, digest};

const MAX_MATCHES: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Folder {
    Tasks,
    Vars,
    Templates,
    Files,
}

/// The files that a path names, each with the condition under which it does.
#[derive(Default)]
pub(crate) struct Located {
    pub(crate) files: Vec<(Cond, PathBuf)>,
    /// Why the path may name something else.
    pub(crate) gap: Option<GapKind>,
}

impl Eval<'_> {
    /// `span` is where the path is written.
    fn search_path(&self, span: &Span, folder: Folder) -> Vec<PathBuf> {
        let name = match folder {
            Folder::Tasks => "tasks",
            Folder::Vars => "vars",
            Folder::Templates => "templates",
            Folder::Files => "files",
        };
        let scope = &self.lane.scope;
        let written_in = [Some(span), self.task.map(|task| &task.span)].into_iter().flatten();
        let near: Vec<PathBuf> = written_in.map(|span| folder_of(self.world.files.path_of(span)).to_owned()).collect();
        let roles = scope.roles().map(|it| &it.role.folder);
        let roles = roles.flat_map(|role| [role.join(name), role.clone(), role.join("tasks")]);
        let others = near.iter().chain([&scope.play.folder]).flat_map(|base| [base.join(name), base.clone()]);
        let first = if folder == Folder::Tasks { near.clone() } else { Vec::new() };
        first.into_iter().chain(roles).chain(others).collect()
    }

    pub(crate) fn locate(&mut self, path: &Value, span: &Span, folder: Folder) -> Located {
        let (mut located, bases) = (Located::default(), self.search_path(span, folder));
        for (cond, path) in path.alternatives() {
            let found = match &path {
                Value::Text(name) => {
                    let mut paths = bases.iter().map(|base| normalised(&base.join(name.trim())));
                    paths
                        .find(|path| self.world.files.is_file(path))
                        .map(|path| (Cond::ALWAYS, path))
                        .into_iter()
                        .collect()
                }
                Value::Partial(pattern) => self.guess(pattern.trim(), &bases, span, folder),
                _ => Vec::new(),
            };
            if found.is_empty() {
                located.gap = Some(if path.is_known() { GapKind::AbsentFile } else { GapKind::ComputedPath });
            }
            for (matches, file) in found {
                located.files.push((self.world.logic.and(cond, matches), file));
            }
        }
        located
    }

    /// The files that fit a path with holes, such as `setup_{{ ansible_distribution }}.yml`.
    fn guess(&mut self, pattern: &str, bases: &[PathBuf], span: &Span, folder: Folder) -> Vec<(Cond, PathBuf)> {
        let first_part = pattern.split('/').next().unwrap_or_default();
        let is_bare = first_part.starts_with(HOLE_START);
        if is_bare && first_part.ends_with(HOLE_END) && first_part != pattern {
            return Vec::new();
        }
        let is_name_bare = pattern.rsplit('/').next().is_some_and(|name| name.starts_with(HOLE_START));
        let own_file = self.world.files.path_of(span).to_owned();
        let is_other =
            |path: &PathBuf| *path != own_file && !(is_name_bare && path.file_stem().is_some_and(|it| it == "main"));
        let is_telling =
            |base: &&PathBuf| !is_bare || ["vars", "tasks", "templates"].iter().any(|name| base.ends_with(name));
        let mut per_base = bases.iter().filter(is_telling).map(|base| {
            let mut found = matches(base, pattern);
            found.retain(|(path, _)| is_other(path) && path.is_file());
            found
        });
        let found =
            per_base.find(|found| !found.is_empty()).filter(|found| found.len() <= MAX_MATCHES).unwrap_or_default();
        let hole = pattern.split([HOLE_START, HOLE_END]).nth(1).and_then(|id| u64::from_str_radix(id, 16).ok());
        let symbol = hole.filter(|_| pattern.matches(HOLE_START).count() == 1).unwrap_or_else(|| digest(pattern));
        let (mut files, mut any) = (Vec::new(), Cond::NEVER);
        let is_expected =
            |eval: &Self, filling: &str| eval.world.logic.was_compared(symbol, digest(filling.to_lowercase()));
        let fits_anything = pattern.contains(&format!("{HOLE_END}/")) || (is_name_bare && folder != Folder::Vars);
        for (path, filling) in found {
            let is_doubtful = fits_anything && !is_expected(self, &filling);
            let mut cond = self.equal(&Value::symbol(symbol, Shape::Text), &Value::text(&filling));
            any = self.world.logic.or(any, cond);
            // A name that is all hole fits every file or folder, and most of those were never meant.
            if is_doubtful {
                let is_meant = self.world.logic.vague(symbol);
                cond = self.world.logic.and(cond, is_meant);
            }
            files.push((cond, path));
        }
        // On any other value the task fails.
        if !files.is_empty() && self.is_observed() {
            let is_found = self.world.logic.or(!self.lane.guard, any);
            self.world.logic.assume(is_found);
        }
        files
    }

    /// As [`Self::locate`], for a path that a task depends on, so that it counts toward the coverage.
    pub(crate) fn follow(&mut self, written: &Value, path: &Value, span: &Span, folder: Folder) -> Located {
        let located = self.locate(path, span, folder);
        if let Value::Lazy(template) = written {
            self.world.note_templated_path(
                &self.lane,
                &template.span,
                located.gap.filter(|_| located.files.is_empty()),
            );
        }
        // The entries of `vars_files` may be absent, and `first_found` has its own paths.
        let is_included = folder == Folder::Tasks || folder == Folder::Vars && self.task.is_some();
        let is_reported =
            is_included && located.gap == Some(GapKind::AbsentFile) && rules::check_missing(self, written, span);
        if let Some(gap) = located.gap.filter(|_| !self.lane.is_dormant && !is_reported) {
            self.world.gap(gap, span);
        }
        located
    }

    pub(crate) fn render_path(
        &mut self,
        path: &Value,
        span: &Span,
        folder: Folder,
        marks: &Delimiters,
        names: &[(Name, Value)],
    ) -> Value {
        let located = self.follow(&Value::Null, path, span, folder);
        self.render_located(located, marks, names)
    }

    pub(crate) fn render_located(&mut self, located: Located, marks: &Delimiters, names: &[(Name, Value)]) -> Value {
        let mut ids = Vec::new();
        for (cond, path) in located.files {
            if let Some(template) = self.world.files.template(&path, marks).filter(|it| !self.is_active(it)) {
                let text = self.under(cond, |eval| eval.render_file(&template, names));
                ids.push(text.id());
                self.loaded.push(text);
            }
        }
        Value::unknown((ids, self.lane.host), Shape::Any)
    }
}

/// The paths that fit, each with the text that fills the holes.
fn matches(base: &Path, pattern: &str) -> Vec<(PathBuf, String)> {
    let mut found = vec![(if pattern.starts_with('/') { PathBuf::from("/") } else { base.to_owned() }, String::new())];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        if !part.contains(HOLE_START) {
            found = found.into_iter().map(|(path, filling)| (normalised(&path.join(part)), filling)).collect();
            continue;
        }
        let literals: Vec<String> = part.split([HOLE_START, HOLE_END]).step_by(2).map(regex::escape).collect();
        let Ok(expression) = Regex::new(&format!("^{}$", literals.join("(.+)"))) else { return Vec::new() };
        let fit = |path: PathBuf, earlier: &str| {
            let groups = expression.captures(path.file_name()?.to_str()?)?;
            let filling = groups.iter().skip(1).flatten().fold(earlier.to_owned(), |text, it| text + it.as_str());
            Some((path, filling))
        };
        let next = found
            .iter()
            .flat_map(|(folder, earlier)| children(folder).into_iter().filter_map(|path| fit(path, earlier)));
        found = next.take(1000).collect();
    }
    found
}
