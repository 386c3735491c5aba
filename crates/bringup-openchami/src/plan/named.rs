//! Objects that should be one of a name, in services that don't see to that.

use std::collections::BTreeMap;

use bringup_model::{Finding, Span};

use super::Intent;
use crate::records::Resource;
use crate::rules::node_conflict;

pub(super) struct Named<'a, Spec> {
    intent: &'a Intent,
    kind: &'static str,
    /// Those that no call of [`Self::settle`] has named.
    unsettled: BTreeMap<String, Vec<Resource<Spec>>>,
    settled: Vec<Resource<Spec>>,
}

impl<'a, Spec: Clone + Default> Named<'a, Spec> {
    pub(super) fn new(intent: &'a Intent, kind: &'static str, all: &[Resource<Spec>]) -> Self {
        let mut unsettled: BTreeMap<_, Vec<_>> = BTreeMap::new();
        all.iter().for_each(|it| unsettled.entry(it.name.clone()).or_default().push(it.clone()));
        Self { intent, kind, unsettled, settled: Vec::new() }
    }

    /// Edits the owner's object of that name, or makes one. Another's is used if it agrees, and is otherwise a conflict.
    pub(super) fn settle(
        &mut self,
        name: &str,
        edit: impl Fn(&mut Spec),
        agrees: impl Fn(&Spec) -> bool,
        span: impl FnOnce() -> Span,
    ) -> Option<Finding> {
        let owner = Some(self.intent.owner.clone());
        let all = self.unsettled.remove(name).unwrap_or_default().into_iter();
        let (own, foreign): (Vec<_>, Vec<_>) = all.partition(|it| self.intent.adopts || it.owner == owner);
        let conflict = foreign.iter().find(|it| !agrees(&it.spec));
        let conflict = conflict
            .map(|it| node_conflict::foreign(&format!("the {} `{name}`", self.kind), it.owner.as_deref(), span()));
        if !own.is_empty() || foreign.is_empty() {
            let first = own.into_iter().next().unwrap_or_default();
            let mut object = Resource { name: name.to_owned(), owner, ..first };
            edit(&mut object.spec);
            self.settled.push(object);
        }
        self.settled.extend(foreign);
        conflict
    }

    /// Of the owner's objects that weren't settled, only those that `stays` approves of, and may edit.
    pub(super) fn finish(mut self, stays: impl Fn(&mut Resource<Spec>) -> bool) -> Vec<Resource<Spec>> {
        let mut rest: Vec<_> = self.unsettled.into_values().flatten().collect();
        rest.retain_mut(|it| it.owner.as_ref() != Some(&self.intent.owner) || stays(it));
        self.settled.extend(rest);
        self.settled
    }
}
