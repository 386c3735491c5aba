//! The gate through which all that destroys must pass. Planning asks it to show its verdicts, and the run asks it again,
//! on a fresh read, just before each deletion.

mod census;
mod containers;
mod dependents;
mod objection;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use bringup_model::{ApiResource, DeletePolicy, GroupKind, Json, ObjectKey};
use serde_json::Value;

pub use crate::options::Purge;
pub use crate::plan::verdict::{Consequences, Keep, Spared, Verdict};
pub use census::Census;
pub(crate) use containers::is_container;
pub use dependents::deletes_its_claims;
pub use objection::asks_to_stay;

use crate::plan::verdict::runs_once;
use crate::{Change, Item, PlanData, Query};

/// A request to delete one object.
#[derive(Clone, Debug)]
pub struct Deletion {
    pub key: ObjectKey,
    pub resource: ApiResource,
    /// With one, a successor of the same name is left alone.
    pub uid: Option<String>,
    pub component: String,
    pub intent: Intent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// The plan's removal lists it.
    Remove,
    /// It would go with a CRD or a Namespace of the removal, and needs its operator in order to go.
    RemoveDependent,
    /// A hook of this run made it, and its delete policy or the end of its component says that it goes.
    CleanUpHook,
    /// A hook is about to be created under its name.
    ReplaceHook,
    /// An immutable field changes, or a Job has to run again.
    Recreate,
    /// The stack has a tombstone for it.
    Tombstone,
}

impl Intent {
    /// Why an item's turn begins with a deletion, if it does.
    pub fn of(item: &Item) -> Option<Self> {
        let intent = match (item.hook(), item.change) {
            (_, Change::None) => return None,
            (Some(hook), _)
                if runs_once(&item.key.kind) || hook.delete_policies.contains(&DeletePolicy::BeforeCreation) =>
            {
                Self::ReplaceHook
            }
            (None, Change::Replace) => Self::Recreate,
            (None, Change::Delete) => Self::Tombstone,
            _ => return None,
        };
        item.has("metadata.name").then_some(intent)
    }

    /// `--purge` is consent to losing what leaves the stack, and not what a successor is about to need.
    fn heeds_purge(self) -> bool {
        matches!(self, Self::Remove | Self::RemoveDependent | Self::Tombstone)
    }
}

/// What came of a deletion.
#[derive(Clone, Debug)]
pub enum Deleted {
    /// It was gone already.
    Absent,
    Gone,
    /// The server has taken the deletion, and something still holds this object.
    Terminating(Value),
    /// The gate refused it.
    Kept(Keep),
}

/// One question to the gate: may this live object go?
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub plan: &'a PlanData,
    pub intent: Intent,
    pub component: &'a str,
    pub key: &'a ObjectKey,
    pub live: &'a Value,
    /// What the stack still ships afterwards, or has decided to leave.
    pub staying: &'a BTreeSet<ObjectKey>,
}

impl<'a> Case<'a> {
    /// The question as the run puts it.
    pub fn of(plan: &'a PlanData, deletion: &'a Deletion, live: &'a Value) -> Self {
        let Deletion { key, component, intent, .. } = deletion;
        Self { plan, intent: *intent, component, key, live, staying: &plan.removal.spared }
    }

    /// The lists that the census still lacks. Their answers may call for more, so ask until there are none.
    pub fn wanted(&self, census: &Census) -> Vec<Query> {
        if self.objection().is_some() {
            return Vec::new();
        }
        let around = dependents::wanted(self).into_iter().filter(|query| !census.has_asked(query));
        around.chain(self.wanted_inside(census)).collect()
    }

    /// Those of the lists that tell what the CRDs and Namespaces hold that would go.
    pub(crate) fn wanted_inside(&self, census: &Census) -> Vec<Query> {
        let taken = dependents::follow(self, census).consequences.taken;
        let inside = taken.iter().chain([self.key]).flat_map(|key| containers::wanted(self.plan, key));
        inside.filter(|query| !census.has_asked(query)).collect()
    }

    /// Why the object stays, whatever depends on it.
    pub(crate) fn objection(&self) -> Option<Keep> {
        objection::to_deleting(self)
    }

    pub fn verdict(&self, census: &Census) -> Verdict {
        let obstacle = || containers::obstacle(self, census, self.key).or_else(|| dependents::unknown(self, census));
        if let Some(reason) = self.objection().or_else(obstacle) {
            return Verdict::Keep(reason);
        }
        let found = dependents::follow(self, census);
        if self.intent == Intent::ReplaceHook && dependents::keep_hook_in_place(self, &found) {
            return Verdict::Keep(Keep::HasDependents);
        }
        Verdict::Delete(found.consequences)
    }

    /// The kinds among all that would go with the object. The run reads these again, and not every kind.
    pub(crate) fn dependent_kinds(&self, census: &Census) -> BTreeSet<GroupKind> {
        dependents::follow(self, census).kinds
    }

    /// What a CRD or a Namespace holds.
    pub(crate) fn contents(&self, census: &'a Census) -> Vec<&'a Value> {
        containers::contents(self.plan, census, self.key).collect()
    }

    fn uid(&self) -> &'a str {
        self.live.text_or_empty("metadata.uid")
    }
}
