//! What a plan deletes, and what it leaves.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{GroupKind, Object, ObjectKey, kinds};

use super::verdict::{Keep, Verdict};
use crate::ItemId;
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
    /// That, and all that is kept.
    pub(crate) spared: BTreeSet<ObjectKey>,
    /// The gate's verdicts on the live objects that items begin by deleting.
    pub replacements: BTreeMap<ItemId, Verdict>,
    /// By UID, for each object that the gate has judged, the kinds that depend on it.
    pub(crate) dependent_kinds: BTreeMap<String, BTreeSet<GroupKind>>,
    /// False while planning is still reading.
    pub(crate) is_settled: bool,
    pub(crate) keeps_keys: bool,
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
    /// The claims, Namespaces and CRDs that it owns, and that `--purge` lets go with it.
    pub takes: Vec<ObjectKey>,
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

/// Whether a hook of this kind may be all that there is of a generated key. Charts rely on Helm to leave it.
pub(crate) fn may_hold_key(kind: &GroupKind) -> bool {
    *kind == kinds::SECRET || *kind == kinds::CONFIG_MAP
}

impl Removal {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.releases.is_empty() && self.hooks.is_empty()
    }

    /// Whether the object of a delete hook stays after that has run.
    pub fn spares(&self, key: &ObjectKey) -> bool {
        self.spared.contains(key) || self.keeps_keys && may_hold_key(&key.kind)
    }

    /// What the gate must know of it while the delete hooks run.
    pub(crate) fn for_hooks(&self) -> Self {
        Self { spared: self.spared.clone(), is_settled: true, ..Self::default() }
    }
}
