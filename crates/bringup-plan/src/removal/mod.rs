//! What a run deletes: all that has left the stack, or for `delete` the stack itself.

mod candidates;
mod contents;
mod decide;
mod waves;

use std::collections::BTreeSet;
use std::fmt;

use bringup_model::{GroupKind, Object, ObjectKey, kinds};

pub use candidates::{Candidates, asks_to_stay, wanted_releases};

use crate::Plan;
use crate::inventory::ReleaseName;

#[derive(Debug, Default)]
pub struct Removal {
    /// In the order of deletion.
    pub objects: Vec<Doomed>,
    pub releases: Vec<Uninstall>,
    /// The delete hooks that will run, each for the events that are still due.
    pub hooks: Vec<Object>,
    pub kept: Vec<Kept>,
    /// What hooks that the stack no longer has have left, in components that stay.
    pub(crate) old_hooks: Vec<ObjectKey>,
    /// What the stack still ships afterwards.
    pub(crate) staying: BTreeSet<ObjectKey>,
    keeps_keys: bool,
}

/// The facts hold the live object. It is deleted by its UID, so that a successor of the same name is left alone.
#[derive(Clone, Debug)]
pub struct Doomed {
    pub key: ObjectKey,
    pub component: String,
    pub wave: Wave,
    /// For a CRD or a Namespace, how many objects that the run wouldn't delete otherwise go with it.
    pub dependents: Option<usize>,
    /// Those of its dependents that need an operator to let them go, and so go with the first wave.
    pub finalized: Vec<ObjectKey>,
}

/// Objects of one wave go together, once those of the one before are gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wave {
    pub tier: Tier,
    pub round: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// What an operator may have to let go of.
    Resources,
    /// Webhooks and aggregated APIs, which would block others once their backends are gone.
    Registrations,
    Workloads,
    /// Configuration and rights, which workloads need to the last. Post-delete hooks follow it.
    Support,
    /// What hooks need, and what they have left.
    AfterHooks,
    /// What takes other objects or data with it.
    Containers,
}

#[derive(Clone, Debug)]
pub struct Uninstall {
    pub component: String,
    pub release: ReleaseName,
}

#[derive(Clone, Debug)]
pub struct Kept {
    pub key: ObjectKey,
    pub component: String,
    pub reason: Keep,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keep {
    Policy,
    NotPurged(Purge),
    /// A hook made it, and it may hold the key to data that stays.
    MayHoldKey,
    /// The name of the stack.
    OtherStack(String),
    OtherOwner(String),
    /// An object that stays would go with it.
    Holds(ObjectKey),
    /// With the server's reason.
    Unreadable(String),
    NoPrune,
    Unnamed,
}

impl Keep {
    /// Whether a later run may still delete the object, so that it stays in the inventory.
    pub fn is_for_now(&self) -> bool {
        matches!(self, Self::Unreadable(_) | Self::NoPrune)
    }
}

impl fmt::Display for Keep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Policy => f.write_str("marked `helm.sh/resource-policy: keep`"),
            Self::NotPurged(purge) => write!(f, "deleted only with `--purge {}`", purge.name()),
            Self::MayHoldKey => f.write_str("made by a hook and may hold a key, so deleted only with `--purge claims`"),
            Self::OtherStack(name) => write!(f, "also shipped by the stack `{name}`"),
            Self::OtherOwner(name) => write!(f, "owned by {name}"),
            Self::Holds(key) => write!(f, "needed by {key}, which stays"),
            Self::Unreadable(reason) => write!(f, "unreadable: {reason}"),
            Self::NoPrune => f.write_str("left for a run without `--no-prune`"),
            Self::Unnamed => f.write_str("a stack without a name prunes nothing"),
        }
    }
}

/// Whether a hook of this kind may be all that there is of a generated key. Charts rely on Helm to leave it.
pub(crate) fn may_hold_key(kind: &GroupKind) -> bool {
    *kind == kinds::SECRET || *kind == kinds::CONFIG_MAP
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

impl Removal {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.releases.is_empty() && self.hooks.is_empty()
    }

    /// Whether the object of a delete hook stays after that has run.
    pub fn spares(&self, key: &ObjectKey) -> bool {
        self.staying.contains(key)
            || self.keeps_keys && may_hold_key(&key.kind)
            || self.kept.iter().any(|it| it.key == *key)
    }
}

impl Plan {
    /// Whether this run may delete what is recorded under a component's name.
    pub fn may_remove_from(&self, name: &str) -> bool {
        let Self { options, stack, .. } = self;
        let is_provisional = || stack.components.iter().any(|it| it.name == name && it.deferral.is_some());
        (options.only.is_empty() || options.only.iter().any(|it| it == name)) && (options.deletes || !is_provisional())
    }

    /// Whether the component is still there after this run.
    fn keeps_component(&self, name: &str) -> bool {
        self.stack.components.iter().any(|it| it.name == name) && !(self.options.deletes && self.may_remove_from(name))
    }
}
