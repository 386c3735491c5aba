//! The gate through which all that destroys must pass. Planning asks it to show its verdicts, and the run asks it again,
//! on a fresh read, just before each deletion.

mod census;
mod containers;
mod dependents;
mod objection;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt;

use bringup_model::{ApiResource, DeletePolicy, GroupKind, Json, ObjectKey, kinds};
use serde_json::Value;

pub use census::Census;
pub(crate) use containers::is_container;
pub use dependents::deletes_its_claims;
pub use objection::asks_to_stay;

use crate::{Change, Item, Plan, Query};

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

/// A finished Job or Pod never runs again, so as a hook it is replaced whatever its policy says.
fn runs_once(kind: &GroupKind) -> bool {
    *kind == kinds::JOB || *kind == kinds::POD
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Delete(Consequences),
    Keep(Keep),
}

/// What garbage collection would do after a deletion, and what must be done to stop it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Consequences {
    /// The claims, Namespaces and CRDs that go with it, as `--purge` allows.
    pub taken: Vec<ObjectKey>,
    pub spared: Vec<Spared>,
    /// StatefulSets that must be told to retain their claims, or their controller would tie those to them again.
    pub retaining: BTreeSet<ObjectKey>,
}

/// A dependent that stays, and so must first lose its references to the owners that go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spared {
    pub key: ObjectKey,
    pub reason: Keep,
    /// The references that it keeps, as of this resource version.
    pub other_owners: Vec<Value>,
    pub resource_version: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keep {
    Policy,
    NotPurged(Purge),
    /// A hook made it, and it may hold the key to data that stays.
    MayHoldKey,
    /// A Namespace, a claim or a CRD, where no flag allows its deletion.
    ProtectedKind,
    /// The installation that ships it too.
    OtherStack(String),
    OtherOwner(String),
    /// An object that stays would go with it.
    Holds(ObjectKey),
    /// A hook whose replacement would take running things with it.
    HasDependents,
    /// The stack still ships it, or leaves it for a reason of its own.
    Staying,
    /// With the server's reason.
    Unreadable(String),
    EmptyInput,
    NoPrune,
    Unnamed,
}

impl Keep {
    /// Whether a later run may still delete the object, so that it stays in the inventory.
    pub fn is_for_now(&self) -> bool {
        matches!(self, Self::Unreadable(_) | Self::EmptyInput | Self::NoPrune)
    }

    /// Whether an item whose predecessor stays for this reason can be written over it instead.
    pub fn allows_update_of(&self, item: &Item) -> bool {
        item.hook().is_some()
            && !runs_once(&item.key.kind)
            && !matches!(self, Self::OtherOwner(_) | Self::Unreadable(_))
    }
}

impl fmt::Display for Keep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Policy => f.write_str("marked `helm.sh/resource-policy: keep`"),
            Self::NotPurged(purge) => write!(f, "deleted only with `--purge {}`", purge.name()),
            Self::MayHoldKey => f.write_str("made by a hook and may hold a key, so deleted only with `--purge claims`"),
            Self::ProtectedKind => f.write_str("of a kind that is never deleted for a hook or a replacement"),
            Self::OtherStack(name) => write!(f, "also shipped by the stack {name}"),
            Self::OtherOwner(name) => write!(f, "owned by {name}"),
            Self::Holds(key) => write!(f, "needed by {key}, which stays"),
            Self::HasDependents => f.write_str("the owner of live objects"),
            Self::Staying => f.write_str("not being deleted itself"),
            Self::Unreadable(reason) => write!(f, "unreadable: {reason}"),
            Self::EmptyInput => f.write_str("left for a run with `--allow-empty`, since an input has become empty"),
            Self::NoPrune => f.write_str("left for a run without `--no-prune`"),
            Self::Unnamed => f.write_str("a stack without a name prunes nothing"),
        }
    }
}

/// What is deleted only when asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purge {
    Crds,
    Namespaces,
    Claims,
}

impl Purge {
    pub const ALL: [Self; 3] = [Self::Crds, Self::Namespaces, Self::Claims];

    pub fn name(self) -> &'static str {
        match self {
            Self::Crds => "crds",
            Self::Namespaces => "namespaces",
            Self::Claims => "claims",
        }
    }

    pub fn of(kind: &GroupKind) -> Option<Self> {
        let guarded = [
            (&kinds::CRD, Self::Crds),
            (&kinds::NAMESPACE, Self::Namespaces),
            (&kinds::CLAIM, Self::Claims),
            (&kinds::PERSISTENT_VOLUME, Self::Claims),
        ];
        guarded.into_iter().find(|(other, _)| *other == kind).map(|(_, purge)| purge)
    }
}

/// One question to the gate: may this live object go?
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub plan: &'a Plan,
    pub intent: Intent,
    pub component: &'a str,
    pub key: &'a ObjectKey,
    pub live: &'a Value,
    /// What the stack still ships afterwards, or has decided to leave.
    pub staying: &'a BTreeSet<ObjectKey>,
}

impl<'a> Case<'a> {
    /// The question as the run puts it.
    pub fn of(plan: &'a Plan, deletion: &'a Deletion, live: &'a Value) -> Self {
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
