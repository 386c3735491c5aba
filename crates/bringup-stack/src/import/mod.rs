//! Reads what other deployers read, by translating it into the stack file's own form.
//!
//! The translation keeps the places of the original, so findings point there. `init --from` writes it out.

mod aicr;
mod entry;
mod fields;
mod helmfile;
mod keys;
mod write;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use bringup_model::{ClusterPin, Finding, Source, Spanned};

use self::entry::Entry;
pub use self::write::translate;
use crate::field::Reader;
use crate::files::Place;
use crate::rules::{
    invalid_import::INVALID_IMPORT, invalid_option::INVALID_OPTION, invalid_stack_file::INVALID_STACK_FILE,
    unreadable_input::UNREADABLE_INPUT, unsupported_key::UNSUPPORTED_KEY,
};
use crate::services::Services;
use crate::stack_file::StackFile;
use crate::{Inputs, LoadError};

/// Another deployer's input.
pub(crate) enum Foreign {
    /// Files that helmfile would run side by side.
    Helmfiles(Vec<Arc<Source>>),
    Bundle(Place),
    Recipe(Arc<Source>),
}

impl Foreign {
    pub(crate) fn in_folder(folder: &Place) -> Result<Option<Self>, LoadError> {
        let helmfiles = helmfile::in_folder(folder)?;
        Ok(if helmfiles.is_empty() {
            aicr::is_bundle(folder).then(|| Self::Bundle(folder.clone()))
        } else {
            Some(Self::Helmfiles(helmfiles))
        })
    }

    pub(crate) fn in_text(source: &Arc<Source>) -> Option<Self> {
        if aicr::is_recipe(source) {
            let folder = Place::new(folder_of(source), ".", source.span(0..0));
            let is_in_bundle = Path::new(&source.name).ends_with(aicr::RECIPE) && aicr::is_bundle(&folder);
            return Some(if is_in_bundle { Self::Bundle(folder) } else { Self::Recipe(Arc::clone(source)) });
        }
        helmfile::is_in(source).then(|| Self::Helmfiles(vec![Arc::clone(source)]))
    }

    pub(crate) fn has_environments(&self) -> bool {
        matches!(self, Self::Helmfiles(_))
    }
}

#[derive(Default)]
pub(crate) struct Translation {
    entries: Vec<Entry>,
    /// The only kubeconfig context that it may touch.
    context: Option<Spanned<String>>,
    requires: BTreeMap<String, Spanned<String>>,
    /// Errors are among them, so that one run tells of the stack's other faults as well.
    findings: Vec<Finding>,
}

impl Translation {
    /// `taken` are the names of the stack's other components.
    pub(crate) fn of(
        foreign: &[Foreign],
        taken: &[&str],
        inputs: &Inputs,
        services: &Services,
    ) -> Result<Self, LoadError> {
        if inputs.recipe_data.is_some() && !foreign.iter().any(|input| matches!(input, Foreign::Recipe(_))) {
            return Err(LoadError::option(INVALID_OPTION.error("`--recipe-data` needs an AICR recipe")));
        }
        let mut whole = Self::default();
        for input in foreign {
            let mut translator = Translator { whole: &mut whole, taken, inputs, services };
            match input {
                Foreign::Helmfiles(files) => helmfile::translate(files, &mut translator),
                Foreign::Bundle(folder) => aicr::translate_bundle(folder, &mut translator),
                Foreign::Recipe(recipe) => aicr::translate_recipe(recipe, &mut translator),
            }?;
        }
        if !foreign.is_empty() && whole.entries.is_empty() {
            // It must not pass for a stack from which everything was removed.
            whole.findings.push(UNREADABLE_INPUT.error("the input lists nothing to install"));
            return Err(LoadError::Input(whole.findings));
        }
        Ok(whole)
    }

    /// What a stack file beside it says goes first.
    pub(crate) fn add_to(self, file: &mut StackFile) -> Result<(), LoadError> {
        let is_enabled = |name: &str| self.entries.iter().any(|entry| entry.is_enabled && entry.name.value == name);
        let specs = self.entries.iter().filter(|entry| entry.is_enabled).map(|entry| entry.to_spec(is_enabled));
        file.components.extend(LoadError::gather(specs)?);
        let settings = &mut file.settings;
        settings.cluster = settings.cluster.take().or(self.context.map(|Spanned { value, span }| Spanned {
            value: ClusterPin { context: Some(value), ..ClusterPin::default() },
            span,
        }));
        for (key, constraint) in self.requires {
            settings.requires.entry(key).or_insert(constraint);
        }
        settings.findings.extend(self.findings);
        Ok(())
    }
}

/// A translation under way.
struct Translator<'a> {
    whole: &'a mut Translation,
    taken: &'a [&'a str],
    inputs: &'a Inputs,
    services: &'a Services,
}

impl Translator<'_> {
    /// Gives the entry a name that no other has, and returns its position.
    fn add(&mut self, mut entry: Entry) -> usize {
        let is_free = |name: &String| {
            !self.taken.contains(&name.as_str()) && self.whole.entries.iter().all(|other| other.name.value != *name)
        };
        let stem = entry.name.value.replace(['.', '/'], "-");
        let qualified = entry.namespace.iter().map(|namespace| format!("{stem}-{}", namespace.value));
        let numbered = (2..=self.taken.len() + self.whole.entries.len() + 2).map(|number| format!("{stem}-{number}"));
        let mut names = [stem.clone()].into_iter().chain(qualified.filter(|it| it.len() < 64)).chain(numbered);
        entry.name.value = names.find(is_free).unwrap_or_default();
        self.whole.entries.push(entry);
        self.whole.entries.len() - 1
    }

    /// `reason` is where the input says so.
    fn order(&mut self, first: usize, then: usize, reason: &bringup_model::Span) {
        let value = self.whole.entries[first].name.value.clone();
        let needs = &mut self.whole.entries[then].needs;
        if first != then && needs.iter().all(|need| need.value != value) {
            needs.push(Spanned { value, span: reason.clone() });
        }
    }

    /// Takes what reading a file had to say. A malformed value ends the translation.
    fn finish(&mut self, reader: &Reader) -> Result<(), LoadError> {
        let (malformed, others) = split_malformed(reader);
        self.whole.findings.extend(others);
        if malformed.is_empty() { Ok(()) } else { Err(LoadError::Input(malformed)) }
    }
}

/// The reader speaks of a stack file, which this is not.
fn split_malformed(reader: &Reader) -> (Vec<Finding>, Vec<Finding>) {
    let mut findings = reader.take_findings();
    for finding in findings.iter_mut().filter(|finding| finding.rule.name == INVALID_STACK_FILE.name) {
        finding.rule = &INVALID_IMPORT;
    }
    findings.into_iter().partition(|finding| finding.is_error() && finding.rule.name != UNSUPPORTED_KEY.name)
}

fn folder_of(source: &Source) -> &Path {
    Path::new(&source.name).parent().unwrap_or(Path::new(""))
}

fn has_top_key(source: &Source, key: &str) -> bool {
    source.text.lines().any(|line| line.strip_prefix(key).is_some_and(|rest| rest.starts_with(':')))
}
