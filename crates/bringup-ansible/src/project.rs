//! What the project's other files say of a name, including those that no play reaches.
//!
//! It goes by the look of each line and parses nothing, so that it is quick, and so that documents and samples count too.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bringup_model::{Source, Span};
use rustc_hash::FxHashMap;

use crate::files::{Files, folder_of};

const MAX_FILES: usize = 20_000;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// How far above the playbook's folder the repository's top is looked for.
const MAX_CLIMB: usize = 3;
/// Histories speak of names that are gone.
const SKIPPED: [&str; 7] =
    [".git", "node_modules", "site-packages", "target", "releasenotes", "changelogs", "CHANGELOG.md"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    /// The main file of a role's `defaults/` or `vars/`.
    Role(String),
    /// A fact, a result or a `vars:`, in a file of tasks or plays, or in one that a role's task loads.
    Task,
    /// A loop's variable or its index, which no other task can see.
    Loop,
    /// An inventory or a file of variables, which a run may be given.
    Settings,
    /// Below the top of a file of variables, where it may be a key of a map or a variable of a YAML inventory.
    Nested,
}

#[derive(Default)]
pub(crate) struct Mentions {
    pub(crate) definitions: Vec<(Home, Span)>,
    /// A document, a comment or a program has it, so users may be meant to set it.
    pub(crate) is_described: bool,
    /// Some read has `default` or `is defined`.
    pub(crate) is_optional: bool,
    pub(crate) is_read: bool,
}

#[derive(Default)]
pub(crate) struct Project {
    names: FxHashMap<String, Mentions>,
    /// Those that have a definition other than a nested one, in order.
    pub(crate) defined: Vec<String>,
    /// Whether the limit on files cut the search short.
    pub(crate) is_partial: bool,
}

#[derive(Clone, PartialEq, Eq)]
enum FileKind {
    Prose,
    Template,
    Definitions(Home),
}

impl Project {
    pub(crate) fn around(playbook: &Path, files: &Files) -> Self {
        let (folder, current) = (folder_of(playbook), files.absolute(Path::new("")));
        let top = folder.ancestors().take(MAX_CLIMB + 1).find(|it| it.join(".git").exists());
        let near = folder.ancestors().take(MAX_CLIMB + 1).find(|it| *it == current);
        let (mut project, mut pending, mut count) =
            (Self::default(), vec![top.or(near).unwrap_or(folder).to_owned()], 0);
        while let Some(path) = pending.pop() {
            let Ok(metadata) = path.symlink_metadata() else { continue };
            if metadata.is_dir() {
                let entries = path.read_dir().into_iter().flatten().flatten().map(|it| it.path());
                let mut children: Vec<PathBuf> =
                    entries.filter(|it| !SKIPPED.iter().any(|name| it.ends_with(name))).collect();
                children.sort_by(|a, b| b.cmp(a));
                pending.extend(children);
            } else if count == MAX_FILES {
                project.is_partial = true;
                break;
            } else if metadata.is_file() && metadata.len() <= MAX_FILE_BYTES && !is_picture(&path) {
                count += 1;
                let bytes = std::fs::read(&path).ok();
                if let Some(source) = bytes.and_then(|it| Source::decode(files.name(&path), &it).ok()) {
                    project.read(&source, &kind_of(&path, &source.text));
                }
            }
        }
        project.defined.sort();
        project.defined.dedup();
        project
    }

    /// A small project is likely to take its inputs from an inventory that it doesn't have.
    pub(crate) fn is_large(&self) -> bool {
        self.defined.len() >= 100
    }

    pub(crate) fn mentions(&self, name: &str) -> &Mentions {
        static NONE: Mentions =
            Mentions { definitions: Vec::new(), is_described: false, is_optional: false, is_read: false };
        self.names.get(name).unwrap_or(&NONE)
    }

    /// Where a name is defined, other than as a nested key.
    pub(crate) fn definition(&self, name: &str) -> Option<&Span> {
        self.mentions(name).definitions.iter().find(|(home, _)| *home != Home::Nested).map(|(_, span)| span)
    }

    fn read(&mut self, source: &Arc<Source>, kind: &FileKind) {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let mut end = 0;
        for line in source.text.split_inclusive('\n') {
            let start = end;
            end += line.len();
            let is_prose = *kind == FileKind::Prose || line.trim_start().starts_with('#') && !line.contains("{{");
            let mut rest = 0;
            while let Some(from) = line[rest..].find(is_in_name).map(|at| rest + at) {
                rest = line[from..].find(|c| !is_in_name(c)).map_or(line.len(), |at| from + at);
                let (before, name, after) = (&line[..from], &line[from..rest], &line[rest..]);
                let home = match kind {
                    FileKind::Definitions(home) if !is_prose => home_of(home, before, after),
                    _ => None,
                };
                // A template or a task that writes `name: ` is making a file of variables.
                let is_written = home.is_none()
                    && after.starts_with(": ")
                    && (before.is_empty() || before.ends_with(['"', '\'', '^']));
                if is_prose || is_written {
                    // A single word is in some sentence by chance.
                    self.update(name, |it| it.is_described |= name.contains('_'));
                } else if let Some(home) = home {
                    if home != Home::Nested && name.contains('_') {
                        self.defined.push(name.to_owned());
                    }
                    self.update(name, |it| it.definitions.push((home, source.span(start + from..start + rest))));
                } else {
                    self.update(name, |it| (it.is_read, it.is_optional) = (true, it.is_optional || is_guard(after)));
                }
            }
        }
    }

    fn update(&mut self, name: &str, change: impl FnOnce(&mut Mentions)) {
        match self.names.get_mut(name) {
            Some(mentions) => change(mentions),
            None => change(self.names.entry(name.to_owned()).or_default()),
        }
    }
}

/// A project's manual may have so many that reading them takes as long as the whole check.
fn is_picture(path: &Path) -> bool {
    path.extension().is_some_and(|own| ["png", "jpg", "jpeg", "gif"].iter().any(|it| own.eq_ignore_ascii_case(it)))
}

fn kind_of(path: &Path, text: &str) -> FileKind {
    let folders: Vec<_> = path.iter().rev().skip(1).map(|it| it.to_string_lossy()).collect();
    let is_main = |depth: usize| {
        path.iter().rev().nth(depth).map(Path::new).and_then(Path::file_stem).is_some_and(|it| it == "main")
    };
    let in_vars = folders.iter().take(2).position(|it| ["defaults", "vars"].contains(&&**it));
    let of_variables = match in_vars.filter(|depth| folders.iter().skip(depth + 2).take(3).any(|it| it == "roles")) {
        Some(depth) if is_main(depth) => Home::Role(folders[depth + 1].to_string()),
        Some(_) => Home::Task,
        None => Home::Settings,
    };
    let is_list =
        text.lines().find(|line| !line.trim().is_empty() && !line.starts_with(['#', '%']) && !line.starts_with("---"));
    match path.extension().and_then(|it| it.to_str()) {
        _ if text.starts_with("#!") => FileKind::Prose,
        Some("j2") => FileKind::Template,
        _ if folders.iter().take(3).any(|it| it == "templates") => FileKind::Template,
        Some("yml" | "yaml" | "sample") if is_list.is_some_and(|line| line.trim_start().starts_with('-')) => {
            FileKind::Definitions(Home::Task)
        }
        None | Some("yml" | "yaml" | "json" | "ini") => FileKind::Definitions(of_variables),
        _ if text.contains("{{")
            && !path.extension().is_some_and(|it| ["md", "rst", "sample", "py"].iter().any(|known| it == *known)) =>
        {
            FileKind::Template
        }
        _ => FileKind::Prose,
    }
}

/// Whether the text around a name makes it a definition, in a file that is this kind of home.
fn home_of(file: &Home, before: &str, after: &str) -> Option<Home> {
    let (before, after) = (before.trim_end_matches(['"', '\'']), after.trim_start_matches(['"', '\'']));
    let starts_entry = before.trim_start_matches([' ', '-']).is_empty() || before.trim_end().ends_with(['{', ',']);
    let is_key = starts_entry && after.starts_with(':');
    let is_assigned = after.trim_start_matches(' ').starts_with('=') && !after.trim_start().starts_with("==");
    match file {
        Home::Task if before.trim_end().ends_with("loop_var:") || before.trim_end().ends_with("index_var:") => {
            Some(Home::Loop)
        }
        Home::Task if is_key || is_assigned || before.trim_end().ends_with("register:") => Some(Home::Task),
        Home::Settings if is_assigned => Some(Home::Settings),
        _ if is_key && before.is_empty() => Some(file.clone()),
        _ => is_key.then_some(Home::Nested),
    }
}

fn is_guard(after: &str) -> bool {
    let rest = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_.[]'\"".contains(c)).trim_start();
    let filter = rest.strip_prefix('|').map(str::trim_start);
    filter.is_some_and(|it| it.starts_with("default") || it.starts_with("d("))
        || ["is defined", "is not defined", "is undefined", "is not undefined"]
            .iter()
            .any(|test| rest.starts_with(test))
}
