//! What the user has asked for, and has agreed to.

use bringup_model::{GroupKind, ObjectPattern, kinds};

use crate::inventory::{Choice, Selection};

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of the command line")]
pub struct Options {
    /// The components to work on. Empty means all.
    pub only: Vec<String>,
    /// Remedies to switch off, beside those of the stack file.
    pub without_remedies: Vec<String>,
    /// Whether objects of other tools may be taken over.
    pub adopt: bool,
    /// Objects that may be deleted and created again, if an immutable field changes.
    pub recreate: Vec<ObjectPattern>,
    pub purges: Vec<Purge>,
    /// Whether what has left the stack stays for a later run to prune.
    pub keeps_leftovers: bool,
    /// Whether a component with an input that has become empty is pruned too.
    pub allows_empty: bool,
    pub skips_delete_hooks: bool,
    pub installation: Choice,
    /// Whether the selected components are to be deleted, and not installed.
    pub deletes: bool,
    /// Set if the stack is an earlier one that the cluster has recorded.
    pub rollback: Option<Rollback>,
}

#[derive(Clone, Debug, Default)]
pub struct Rollback {
    /// The revision. A stack without a name has none, and goes back to its Helm releases' records.
    pub to: Option<u32>,
    /// When that revision began, by the server's clock.
    pub began: Option<String>,
}

impl Options {
    pub(crate) fn selection(&self) -> Selection<'_> {
        Selection {
            choice: &self.installation,
            adopts: self.adopt,
            keeps_identity: self.deletes || self.rollback.is_some(),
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
