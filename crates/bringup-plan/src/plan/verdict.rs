//! The gate's answers.

use std::collections::BTreeSet;
use std::fmt;

use bringup_model::{GroupKind, ObjectKey, kinds};
use serde_json::Value;

use crate::Item;
use crate::options::Purge;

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
    /// A rollback finds that it is older than the revision, which didn't have it.
    Adopted,
    EmptyInput,
    NoPrune,
    Unnamed,
    /// Why Flux or Argo CD leaves it.
    NotPruned(&'static str),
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
            Self::MayHoldKey => {
                f.write_str("created by a hook and may hold a key, so deleted only with `--purge claims`")
            }
            Self::ProtectedKind => f.write_str("of a kind that is never deleted for a hook or a replacement"),
            Self::OtherStack(name) => write!(f, "also part of the stack {name}"),
            Self::OtherOwner(name) => write!(f, "owned by {name}"),
            Self::Holds(key) => write!(f, "needed by {key}, which stays"),
            Self::HasDependents => f.write_str("the owner of live objects"),
            Self::Staying => f.write_str("not being deleted itself"),
            Self::Unreadable(reason) => write!(f, "unreadable: {reason}"),
            Self::Adopted => f.write_str("adopted, and a rollback deletes only what the stack created"),
            Self::EmptyInput => f.write_str("left for a run with `--allow-empty`, since an input has become empty"),
            Self::NoPrune => f.write_str("left for a run without `--no-prune`"),
            Self::NotPruned(reason) => f.write_str(reason),
            Self::Unnamed => f.write_str("a stack without a name prunes nothing"),
        }
    }
}

/// A finished Job or Pod never runs again, so as a hook it is replaced whatever its policy says.
pub(crate) fn runs_once(kind: &GroupKind) -> bool {
    *kind == kinds::JOB || *kind == kinds::POD
}
