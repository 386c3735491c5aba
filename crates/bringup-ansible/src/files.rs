//! Reads and parses each file once.

use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use bringup_model::yaml::{self, Content, Dialect, Node};
use bringup_model::{Fault, Source, Span, read_capped};
use rustc_hash::FxHashMap;

use crate::coverage::{Gap, GapKind};
use crate::jinja::{Delimiters, Template};
use crate::rules::invalid_playbook::INVALID_PLAYBOOK;
use crate::settings;
use crate::syntax::{PlaybookEntry, Reader, Tasks};
use crate::variables::{Definition, Layer, Vars};

const MAX_FOLDER_DEPTH: usize = 8;

#[derive(Default)]
pub(crate) struct Files {
    /// Files are named relative to this.
    current_folder: PathBuf,
    paths: FxHashMap<String, PathBuf>,
    is_file: FxHashMap<PathBuf, bool>,
    tasks: FxHashMap<PathBuf, Option<Tasks>>,
    playbooks: FxHashMap<PathBuf, Rc<[PlaybookEntry]>>,
    vars: FxHashMap<(PathBuf, Layer), Rc<Vars>>,
    pub(crate) templates: FxHashMap<(PathBuf, Delimiters), Option<Rc<Template>>>,
    /// Every definition in what has been read.
    pub(crate) definitions: Vec<Rc<Definition>>,
    pub(crate) has_settings: bool,
    pub(crate) varies_settings: bool,
    pub(crate) gaps: Vec<Gap>,
    /// Files that are there and are broken, since the walk last looked.
    pub(crate) faults: Vec<Fault>,
}

/// Without `.` and `..`.
pub(crate) fn normalised(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(clean.pop()),
            other => clean.push(other),
        }
    }
    clean
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// In the order of their names, without hidden files and editors' backups.
pub(crate) fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let is_shown = |name: &str| !name.starts_with('.') && !name.ends_with('~');
    let mut all: Vec<_> =
        entries.filter(|it| is_shown(&it.file_name().to_string_lossy())).map(|it| it.path()).collect();
    all.sort();
    all
}

/// The files of variables in a folder and below it.
pub(crate) fn vars_files_in(folder: &Path) -> Vec<PathBuf> {
    fn collect(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
        for path in children(folder) {
            if !path.is_dir() {
                let is_vars = path.extension().is_none_or(|it| it == "yml" || it == "yaml" || it == "json");
                found.extend(is_vars.then_some(path));
            } else if depth < MAX_FOLDER_DEPTH && !path.is_symlink() {
                collect(&path, depth + 1, found);
            }
        }
    }
    let mut found = Vec::new();
    collect(folder, 0, &mut found);
    found
}

impl Files {
    pub(crate) fn new() -> Self {
        Self { current_folder: std::env::current_dir().unwrap_or_default(), ..Self::default() }
    }

    pub(crate) fn absolute(&self, path: &Path) -> PathBuf {
        normalised(&self.current_folder.join(path))
    }

    pub(crate) fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.current_folder).unwrap_or(path).display().to_string()
    }

    pub(crate) fn path_of(&self, span: &Span) -> &Path {
        self.paths.get(&span.source.name).unwrap_or(&self.current_folder)
    }

    pub(crate) fn has_read(&self, span: &Span) -> bool {
        self.paths.contains_key(&span.source.name)
    }

    pub(crate) fn is_file(&mut self, path: &Path) -> bool {
        *self.is_file.entry(path.to_owned()).or_insert_with(|| path.is_file())
    }

    /// The file of this name, with or without one of YAML's extensions.
    pub(crate) fn with_extension(&mut self, folder: &Path, name: &str) -> Option<PathBuf> {
        let mut paths = [".yml", ".yaml", ".json", ""].into_iter().map(|ending| folder.join(format!("{name}{ending}")));
        paths.find(|path| self.is_file(path)).as_deref().map(normalised)
    }

    pub(crate) fn source(&mut self, path: &Path) -> Result<Arc<Source>, Fault> {
        let name = self.name(path);
        let bytes = File::open(path)
            .and_then(read_capped)
            .map_err(|error| INVALID_PLAYBOOK.error(format!("`{name}` can't be read: {error}")))?;
        self.paths.insert(name.clone(), path.to_owned());
        Source::decode(name, &bytes)
    }

    pub(crate) fn reader<'a>(&'a mut self, source: &'a Arc<Source>) -> Reader<'a> {
        Reader { source, definitions: &mut self.definitions }
    }

    /// Notes a gap if the file is encrypted.
    pub(crate) fn is_vault(&mut self, source: &Arc<Source>) -> bool {
        let is_vault = source.text.starts_with("$ANSIBLE_VAULT");
        self.gaps.extend(is_vault.then(|| Gap { kind: GapKind::VaultFile, span: source.span(0..0) }));
        is_vault
    }

    /// `None` for a file that is encrypted or broken. An empty file has no node.
    pub(crate) fn parsed<T>(
        &mut self,
        path: &Path,
        read: impl FnOnce(&mut Reader<'_>, Option<&Node>) -> Result<T, Fault>,
    ) -> Option<T> {
        let parse = |files: &mut Self| {
            let source = files.source(path)?;
            if files.is_vault(&source) {
                return Ok(None);
            }
            let document = yaml::parse_one(&source, Dialect::Ansible)?;
            read(&mut files.reader(&source), document.as_ref().map(|document| &document.root)).map(Some)
        };
        parse(self).unwrap_or_else(|fault| {
            self.faults.push(fault);
            None
        })
    }

    pub(crate) fn playbook(&mut self, path: &Path) -> Option<Rc<[PlaybookEntry]>> {
        if !self.playbooks.contains_key(path) {
            let entries = self.parsed(path, |reader, root| match root {
                Some(root) => reader.playbook(root),
                None => Err(INVALID_PLAYBOOK.error(format!("`{}` has no plays", reader.source.name)).into()),
            })?;
            self.playbooks.insert(path.to_owned(), entries.into());
        }
        self.playbooks.get(path).cloned()
    }

    pub(crate) fn tasks(&mut self, path: &Path) -> Option<Tasks> {
        if let Some(known) = self.tasks.get(path) {
            return known.clone();
        }
        let tasks = self.parsed(path, |reader, root| match root {
            Some(root) if !matches!(root.content, Content::List(_)) => {
                Err(wrong_file_shape(reader, root, "a list of tasks"))
            }
            _ => Ok(reader.tasks(root)),
        });
        self.tasks.insert(path.to_owned(), tasks.clone());
        tasks
    }

    pub(crate) fn vars(&mut self, path: &Path, layer: Layer) -> Rc<Vars> {
        if let Some(known) = self.vars.get(&(path.to_owned(), layer)) {
            return Rc::clone(known);
        }
        let vars = self.parsed(path, |reader, root| match root {
            Some(root) if root.as_scalar().is_some() => Err(wrong_file_shape(reader, root, "a map of variables")),
            _ => Ok(reader.vars(root, layer)),
        });
        let is_settings = vars.is_some() && settings::is_settings_file(path, layer);
        self.has_settings |= is_settings;
        let vars = vars.unwrap_or_else(Vars::incomplete);
        let vars = Rc::new(if is_settings && self.varies_settings { settings::varied(&vars) } else { vars });
        self.vars.insert((path.to_owned(), layer), Rc::clone(&vars));
        vars
    }

    /// From the file or the folder of this name, as in `group_vars` and a role's `defaults`.
    pub(crate) fn named_vars(&mut self, folder: &Path, name: &str, layer: Layer) -> Vars {
        let mut vars = Vars::default();
        let nested = vars_files_in(&folder.join(name));
        for path in if nested.is_empty() { Vec::from_iter(self.with_extension(folder, name)) } else { nested } {
            vars.extend(&self.vars(&path, layer));
        }
        vars
    }

    pub(crate) fn template(&mut self, path: &Path, delimiters: &Delimiters) -> Option<Rc<Template>> {
        let key = (path.to_owned(), delimiters.clone());
        if let Some(known) = self.templates.get(&key) {
            return known.clone();
        }
        let source = self.source(path).ok().filter(|source| !self.is_vault(source));
        let template = source.map(|source| Template::file(source.span(0..source.text.len()), delimiters.clone()));
        self.templates.insert(key, template.clone());
        template
    }
}

fn wrong_file_shape(reader: &Reader<'_>, root: &Node, expected: &str) -> Fault {
    let finding = INVALID_PLAYBOOK.error(format!("`{}` must hold {expected}", reader.source.name));
    finding
        .label(reader.source.span(root.range.start..root.range.start), "")
        .help("correct the file, or the path that leads to it")
        .into()
}
