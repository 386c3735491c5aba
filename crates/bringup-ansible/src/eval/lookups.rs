//! Lookups, whether called in a template or named by `with_`.

use std::rc::Rc;

use bringup_model::Span;

use super::collections::{flattened, pairs};
use super::expression::CallArguments;
use super::{Eval, Folder};
use crate::jinja::{DELIMITER_OPTIONS, Delimiters, Site};
use crate::logic::Cond;
use crate::value::{Shape, Value};

const MAX_COMBINATIONS: usize = 200;

impl Eval<'_> {
    pub(super) fn call_lookup(&mut self, site: &Site, mut given: CallArguments, wants_list: bool) -> Value {
        let id = (given.id(), self.lane.host);
        let Some(name) = given.text(0).map(|name| name.trim_start_matches("ansible.builtin.").to_owned()) else {
            return Value::unknown(id, Shape::Any);
        };
        let terms = given.positional.split_off(1);
        let value = match (name.as_str(), terms.as_slice()) {
            _ if self.lane.guard == Cond::NEVER => Value::unknown(id, Shape::Any),
            ("vars", [Value::Text(name)]) => match (self.variable(name, site), given.named("default")) {
                (value, Some(fallback)) => self.or_default(&value, fallback, false),
                (value, None) => value,
            },
            ("template", [path]) if given.named("errors").is_none() => {
                let names = given.named("template_vars");
                if names.is_some_and(|names| !matches!(names, Value::Map(_))) {
                    return Value::unknown(id, Shape::Any);
                }
                let marks = Self::delimiters(|option| given.named(option));
                self.render_path(
                    path,
                    &site.span(),
                    Folder::Templates,
                    &marks,
                    names.map(Value::entries).unwrap_or_default(),
                )
            }
            ("file", [path]) => {
                self.load(path, &site.span());
                Value::unknown(id, Shape::Any)
            }
            ("first_found", _) if given.named.is_empty() => self.first_found(&terms, &site.span(), self.task_folder()),
            ("first_found", _) => {
                given.named.extend((!terms.is_empty()).then(|| ("files".into(), Value::list(terms))));
                self.first_found(&[Value::map(given.named.clone())], &site.span(), self.task_folder())
            }
            ("dict" | "items" | "list" | "nested", _) if wants_list => {
                return self.with_lookup(&name, &terms, &site.span());
            }
            _ => return Value::unknown(id, if wants_list { Shape::List } else { Shape::Any }),
        };
        if wants_list || given.named("wantlist").is_some() { Value::list(vec![value]) } else { value }
    }

    pub(crate) fn delimiters<'v>(option: impl Fn(&str) -> Option<&'v Value>) -> Delimiters {
        DELIMITER_OPTIONS.map(|name| option(name).and_then(Value::as_str).map(String::from))
    }

    /// Notes the text of a file that is used as it is.
    pub(crate) fn load(&mut self, path: &Value, span: &Span) {
        if self.task.is_some_and(|task| crate::rules::is_kubernetes_module(task.module())) {
            for (_, path) in self.locate(path, span, Folder::Files).files {
                self.loaded.extend(self.world.files.source(&path).ok().map(|source| Value::text(&source.text)));
            }
        }
    }

    /// `first_found` looks in the folder that goes with its task's action.
    fn task_folder(&self) -> Folder {
        match self.task.map(|task| task.span.text()).unwrap_or_default() {
            action if action.contains("var") || action.contains("set_fact") => Folder::Vars,
            action if action.contains("template") => Folder::Templates,
            action if action.contains("include") => Folder::Tasks,
            _ => Folder::Files,
        }
    }

    /// The list that `with_NAME` goes through.
    pub(crate) fn with_lookup(&mut self, name: &str, terms: &[Value], span: &Span) -> Value {
        let items = match name {
            "list" => Some(terms.to_vec()),
            "items" => flattened(terms, 1),
            "flattened" => flattened(terms, i64::MAX),
            "dict" => {
                terms.iter().all(|term| matches!(term, Value::Map(_))).then(|| terms.iter().flat_map(pairs).collect())
            }
            "first_found" => {
                let path = self.first_found(terms, span, self.task_folder());
                return self.each(&path, |_, path| Value::list(path.as_items().to_vec()));
            }
            "nested" | "cartesian" => terms
                .iter()
                .try_fold(vec![Vec::new()], |rows: Vec<Vec<Value>>, term| {
                    let items = flattened(std::slice::from_ref(term), 1)
                        .filter(|it| it.len() * rows.len() <= MAX_COMBINATIONS)?;
                    Some(rows.iter().flat_map(|row| items.iter().map(|it| [row, it.as_items()].concat())).collect())
                })
                .map(|rows| rows.into_iter().map(Value::list).collect()),
            _ => None,
        };
        items.map_or_else(|| Value::unknown((name, Value::list(terms.to_vec()).id()), Shape::List), Value::list)
    }

    /// The path of the first file that exists, or null.
    fn first_found(&mut self, terms: &[Value], span: &Span, folder: Folder) -> Value {
        let mut candidates = Vec::new();
        for term in terms.iter().flat_map(Value::as_items) {
            let (files, folders) =
                (term.get("files").unwrap_or(term).as_items(), term.get("paths").map(Value::as_items));
            let files = files.iter().flat_map(Value::as_items);
            match folders {
                None => candidates.extend(files.cloned()),
                Some(folders) => {
                    for (folder, file) in
                        folders.iter().flat_map(|folder| files.clone().map(move |file| (folder, file)))
                    {
                        let prefix = self.concatenate(folder, &Value::text("/"));
                        candidates.push(self.concatenate(&prefix, file));
                    }
                }
            }
        }
        let (mut alternatives, mut rest) = (Vec::new(), Cond::ALWAYS);
        for candidate in &candidates {
            if matches!(candidate, Value::Unknown(_)) {
                return candidate.widened();
            }
            for (cond, path) in self.without_reporting(|eval| eval.locate(candidate, span, folder)).files {
                alternatives.push((self.world.logic.and(rest, cond), Value::Text(Rc::from(path.to_string_lossy()))));
                rest = self.world.logic.and(rest, !cond);
            }
        }
        if alternatives.is_empty() {
            return Value::list(candidates).widened();
        }
        if terms.iter().flat_map(Value::as_items).all(|term| term.get("skip").is_none()) && self.is_observed() {
            let is_found = self.world.logic.or(!self.lane.guard, !rest);
            self.world.logic.assume(is_found);
        }
        alternatives.push((rest, Value::Null));
        self.choice(alternatives)
    }
}
