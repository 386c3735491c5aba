//! What a run tells of itself, as it goes and at its end.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bringup_model::{Finding, ObjectKey};
use bringup_plan::inventory::ReleaseName;
use serde::Serialize;

#[derive(Clone, Debug)]
pub enum Event {
    /// Another run holds the lock.
    Locked {
        holder: String,
    },
    Applied {
        component: String,
        object: ObjectKey,
        outcome: Outcome,
    },
    /// Only for an object that had to be waited for.
    Ready {
        component: String,
        object: ObjectKey,
    },
    /// Sent for each component at the start, when it changes, and each minute while it waits.
    Component {
        component: String,
        status: Status,
        done: usize,
        total: usize,
    },
    Uninstalled {
        component: String,
        release: ReleaseName,
    },
    Finding(Box<Finding>),
}

/// In kubectl's words, where it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Created,
    Configured,
    Replaced,
    Deleted,
    Unchanged,
}

impl Outcome {
    pub fn word(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Configured => "configured",
            Self::Replaced => "replaced",
            Self::Deleted => "deleted",
            Self::Unchanged => "unchanged",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Working,
    Waiting {
        subject: String,
        reason: String,
    },
    Ready,
    Failed,
    /// By a failure in another component.
    HeldBack,
}

/// When a step ran, counted from the start of the run.
#[derive(Clone, Debug)]
pub struct Interval {
    pub component: String,
    pub subject: String,
    pub started: Duration,
    pub ended: Duration,
    pub is_ready: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// Whether every step became ready.
    pub is_complete: bool,
    pub ready_components: BTreeSet<String>,
    /// The one that the run has recorded.
    pub revision: Option<u32>,
    pub elapsed: Duration,
    pub findings: Vec<Finding>,
    pub outcomes: BTreeMap<Outcome, usize>,
    /// The steps that a failure kept from starting or finishing, by component.
    pub held_back: BTreeMap<String, Vec<String>>,
    pub timeline: Vec<Interval>,
    /// The steps that decided how long the run took, in order, each with the time for which it did.
    pub critical_path: Vec<Interval>,
}
