//! The hooks of stacks without a name that a run has set out to run, and hasn't seen through.
//!
//! Such a stack has no inventory, so this is kept in an annotation of the lock. It lets the next run, or the next stage
//! of the same run, tell a first install that broke off from one that is complete.

use std::collections::BTreeMap;

use bringup_model::{HookEvent, Json, ObjectKey};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::inventory::Unfinished;
use crate::{Facts, Item, lock_key};

const ANNOTATION: &str = "bringup/unfinished-hooks";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UnfinishedHooks(BTreeMap<ObjectKey, Unfinished>);

#[derive(Serialize, Deserialize)]
struct Stored {
    hook: ObjectKey,
    unfinished: Unfinished,
}

/// What a hook outside a release is about to run for, if it is.
pub(crate) fn work_of(item: &Item) -> Option<Unfinished> {
    item.events.first().filter(|_| item.release.is_none()).map(|event| match event {
        HookEvent::PreInstall | HookEvent::PostInstall => Unfinished::Install,
        _ => Unfinished::Upgrade,
    })
}

impl UnfinishedHooks {
    pub fn of(facts: &Facts) -> Self {
        let text = facts.store.get(&lock_key(&facts.state_namespace)).and_then(|lock| lock.annotation(ANNOTATION));
        let stored: Vec<Stored> = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        Self(stored.into_iter().map(|it| (it.hook, it.unfinished)).collect())
    }

    pub(crate) fn get(&self, hook: &ObjectKey) -> Option<Unfinished> {
        self.0.get(hook).copied()
    }

    /// Notes those of these items that are hooks outside a release, and about to run.
    pub fn begin<'a>(&mut self, items: impl Iterator<Item = &'a Item>) {
        self.0.extend(items.filter_map(|item| Some((item.key.clone(), work_of(item)?))));
    }

    pub fn finish<'a>(&mut self, items: impl Iterator<Item = &'a Item>) {
        items.for_each(|item| _ = self.0.remove(&item.key));
    }

    /// The merge patch that stores it on the lock.
    pub fn patch(&self) -> Value {
        let stored: Vec<_> =
            self.0.iter().map(|(hook, work)| Stored { hook: hook.clone(), unfinished: *work }).collect();
        json!({"metadata": {"annotations": {ANNOTATION: (!stored.is_empty()).then(|| json!(stored).to_string())}}})
    }
}
