//! One place that gives a name a value.

use std::fmt;
use std::rc::Rc;

use bringup_model::Span;
use rustc_hash::FxHashMap;

use crate::value::{Name, Value, digest};

/// The kinds of definition, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Layer {
    RoleDefault,
    GroupVar,
    HostVar,
    PlayVar,
    RoleVar,
    /// `vars:` on a task, a block, an import or an entry of `roles:`.
    TaskVar,
    IncludeVars,
    SetFact,
    Register,
    /// `vars:` on `include_tasks` or `include_role`, or an inline key on an entry of `roles:`.
    Parameter,
    LoopVar,
    ExtraVar,
}

impl Layer {
    /// The stable name that JSON output uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::RoleDefault => "role-default",
            Self::GroupVar => "group-var",
            Self::HostVar => "host-var",
            Self::PlayVar => "play-var",
            Self::RoleVar => "role-var",
            Self::TaskVar => "task-var",
            Self::IncludeVars => "include-vars",
            Self::SetFact => "set-fact",
            Self::Register => "register",
            Self::Parameter => "parameter",
            Self::LoopVar => "loop-var",
            Self::ExtraVar => "extra-var",
        }
    }

    pub(crate) fn is_inventory(self) -> bool {
        matches!(self, Self::GroupVar | Self::HostVar)
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::RoleDefault => "a role's default",
            Self::GroupVar => "a group's variable",
            Self::HostVar => "a host's variable",
            Self::PlayVar => "a play's variable",
            Self::RoleVar => "a role's `vars/`",
            Self::TaskVar => "`vars:`",
            Self::IncludeVars => "`include_vars`",
            Self::SetFact => "`set_fact`",
            Self::Register => "`register`",
            Self::Parameter => "a parameter",
            Self::LoopVar => "a loop variable",
            Self::ExtraVar => "an extra variable",
        })
    }
}

pub(crate) struct Definition {
    pub(crate) name: Name,
    pub(crate) layer: Layer,
    pub(crate) value: Value,
    pub(crate) key: Span,
    /// The value as written.
    pub(crate) written: Option<Span>,
    /// The same for one line of one file, whichever layer loads it.
    pub(crate) place: u64,
}

impl Definition {
    pub(crate) fn new(name: &str, layer: Layer, value: Value, key: Span, written: Option<Span>) -> Self {
        let place = digest((&key.source.name, key.range.start, name));
        Self { name: name.into(), layer, value, key, written, place }
    }
}

/// Whether a name, or a line that has names in it, suggests a credential.
pub(crate) fn is_secret_name(text: &str) -> bool {
    let text = text.to_lowercase();
    let words = ["pass", "pwd", "secret", "token", "credential", "vault", "private", "auth", "_key", "apikey"];
    words.iter().any(|word| text.contains(word))
}

#[derive(Default)]
pub(crate) struct Vars {
    pub(crate) all: Vec<Rc<Definition>>,
    by_name: FxHashMap<Name, usize>,
    /// Set if a file of these couldn't be read, so that they may define any name.
    pub(crate) is_incomplete: bool,
}

impl Vars {
    pub(crate) fn incomplete() -> Self {
        Self { is_incomplete: true, ..Self::default() }
    }

    pub(crate) fn insert(&mut self, definition: Rc<Definition>) {
        let index = *self.by_name.entry(Rc::clone(&definition.name)).or_insert(self.all.len());
        match self.all.get_mut(index) {
            Some(earlier) => *earlier = definition,
            None => self.all.push(definition),
        }
    }

    pub(crate) fn extend(&mut self, later: &Self) {
        self.is_incomplete |= later.is_incomplete;
        for definition in &later.all {
            self.insert(Rc::clone(definition));
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Rc<Definition>> {
        self.by_name.get(name).map(|index| &self.all[*index])
    }
}
