//! The variables that tasks give to a host, and that outlast them.

use std::cell::Cell;
use std::rc::Rc;

use bringup_model::Span;
use rustc_hash::FxHashMap;

use super::{Definition, Layer, Scope};
use crate::logic::{Cond, Logic};
use crate::value::{Name, Shape, Value};

/// How many writes of one name are told apart.
const MAX_HISTORY: usize = 10;

/// One execution of `set_fact`, `register` or `include_vars`, for one name.
#[derive(Clone)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(crate) struct FactWrite {
    pub(crate) definition: Rc<Definition>,
    pub(crate) value: Value,
    pub(crate) time: u64,
    pub(crate) task: Span,
    pub(crate) scope: Rc<Scope>,
    pub(crate) is_conditional: bool,
    /// Whether its condition asks which groups the host is in.
    pub(crate) is_for_some_groups: bool,
    /// For an `include_vars` that picks one of several files, when it picks this one.
    pub(crate) chosen_when: Cond,
    /// Whether its value or its condition read this same name.
    pub(crate) is_derived: bool,
    /// The places of the definitions that those reads got.
    pub(crate) builds_on: Vec<u64>,
    /// For a result, its task's arguments.
    pub(crate) arguments: Value,
    /// The text that the name had, where the value comes from the result of a task that was given it.
    pub(crate) refines: Option<Name>,
    /// Whether it is meant to outlast a pass of its loop: a total, a cache, a best so far.
    pub(crate) is_carried: bool,
    pub(crate) readers: Cell<Readers>,
}

/// Who has read a write so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct Readers {
    pub(crate) own_role: bool,
    pub(crate) others: bool,
}

impl FactWrite {
    pub(crate) fn was_read(&self) -> bool {
        self.readers.get().own_role || self.readers.get().others
    }
}

/// The newest first, each with the condition under which it happened.
type History = Vec<(Cond, Rc<FactWrite>)>;

#[derive(Clone, Default)]
pub(crate) struct Facts {
    set: FxHashMap<Name, History>,
    included: FxHashMap<Name, History>,
    /// What tasks that don't run would have written. Only other such tasks see it.
    dormant: FxHashMap<Name, Rc<FactWrite>>,
}

impl Facts {
    /// The strongest first.
    pub(crate) fn writes(&self, name: &str, is_dormant: bool) -> impl Iterator<Item = (Cond, &Rc<FactWrite>)> {
        let dormant = is_dormant.then(|| self.dormant.get(name)).flatten().map(|write| (Cond::ALWAYS, write));
        let real = [&self.set, &self.included].into_iter().filter_map(move |layer| layer.get(name)).flatten();
        dormant.into_iter().chain(real.map(|(cond, write)| (*cond, write)))
    }

    pub(crate) fn record_dormant(&mut self, write: Rc<FactWrite>) {
        self.dormant.insert(Rc::clone(&write.definition.name), write);
    }

    pub(crate) fn record(&mut self, logic: &mut Logic, cond: Cond, write: Rc<FactWrite>) {
        let name = Rc::clone(&write.definition.name);
        self.dormant.remove(&name);
        let layer = if write.definition.layer == Layer::IncludeVars { &mut self.included } else { &mut self.set };
        let history = layer.entry(name).or_default();
        // The latest write from another place stays even when it is hidden, to show what was replaced.
        let mut is_latest = true;
        history.retain(|(earlier_cond, earlier)| {
            let is_elsewhere = earlier.definition.place != write.definition.place;
            (is_elsewhere && std::mem::take(&mut is_latest)) || !logic.implies(*earlier_cond, cond)
        });
        history.insert(0, (cond, write));
        if history.len() > MAX_HISTORY
            && let Some((oldest_cond, _)) = history.pop()
            && let Some((cond, write)) = history.last_mut()
        {
            *cond = logic.or(*cond, oldest_cond);
            *write = Rc::new(FactWrite { value: Value::unknown(write.time, Shape::Any), ..FactWrite::clone(write) });
        }
    }
}
