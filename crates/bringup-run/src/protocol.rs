//! All that passes between the engine and whoever performs its effects.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bringup_health::diagnosis::Log;
use bringup_model::{ApiError, ApiResource, Finding, GroupKind, ObjectKey};
use bringup_plan::gate::{Deleted, Deletion};
use bringup_plan::inventory::{Inventory, ReleaseName};
use bringup_plan::unfinished::UnfinishedHooks;
use bringup_plan::webhook::Probe;
use bringup_plan::{ItemId, Live, Plan, Query, history};
use jiff::Timestamp;
use serde_json::Value;

use crate::event::{Event, Outcome};

/// Since the start of the run.
pub type Time = Duration;

#[derive(Clone, Debug)]
pub struct Settings {
    /// For each step, from when its prerequisites hold or it last made progress. A component's own `timeout` goes first.
    pub timeout: Duration,
    /// How long a container without a probe must stay up.
    pub settle: Duration,
    /// When the run began, to compare with the times in the cluster's objects.
    pub started: Timestamp,
    /// Makes the names of objects with a `generateName` differ from those of other runs.
    pub seed: u64,
    /// The quickest answer of the server so far.
    pub round_trip: Duration,
}

impl Settings {
    /// How many requests may be outstanding so that the server has about this many to work on. The others are on their way.
    pub(crate) fn in_flight_for(&self, at_the_server: usize) -> usize {
        const USUAL_WORK_MS: u128 = 40;
        let on_their_way = (self.round_trip.as_millis() / USUAL_WORK_MS).min(3) as usize;
        at_the_server * (1 + on_their_way)
    }
}

#[derive(Debug)]
pub enum Input {
    /// Time has passed. Timeouts, retries and diagnoses need about ten of these in a second.
    Tick,
    /// Each request gets exactly one. A failure that ends the whole run, such as a lost cluster, isn't sent.
    Reply(Ticket, Result<Reply, ApiError>),
    Observed(Observation),
    /// The answer to [`Effect::Replan`]: a checked plan, or why there is none.
    Replanned(Result<Arc<Plan>, Vec<Finding>>),
}

#[derive(Debug)]
pub enum Effect {
    Request(Ticket, Request),
    /// Lists the query and then watches it, in place of any earlier watch on it. A refused list is tried again each second.
    Watch(ApiResource, Query),
    /// Watches one object from the version that is known already, which saves reading it again.
    WatchFrom(ApiResource, Arc<Live>),
    /// Tells only that some CRD has changed, since they are too large to read.
    WatchCrds,
    Unwatch(Query),
    /// No step starts until it is answered.
    Replan(Replan),
    Emit(Event),
    /// Every step is over, and no request is outstanding.
    End,
}

/// Why the run needs a new plan, made from fresh facts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Replan {
    /// Another run came between the reading of the facts and the lock.
    Stale,
    Resolve {
        /// The deferred components that can now be made final.
        components: Vec<String>,
        /// The objects that the run has written or given up on, and will send no more.
        settled: BTreeSet<ObjectKey>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub(crate) u64);

/// Each is answered by [`Reply::Done`], unless it names another reply.
#[derive(Debug)]
pub enum Request {
    /// [`Reply::Locked`].
    Lock(Arc<Plan>),
    /// An empty one is deleted.
    StoreInventory(Arc<Plan>, Inventory),
    /// Before the first change. [`Reply::Recorded`].
    OpenRevision(Arc<Plan>),
    /// [`Reply::Recorded`].
    CloseRevision(Arc<Plan>, RevisionState, history::Outcome),
    /// [`Reply::Recorded`].
    EraseHistory(Arc<Plan>),
    /// For a stack without a name, in place of an inventory.
    StoreUnfinished(UnfinishedHooks),
    /// [`Reply::Written`] or [`Reply::Occupied`].
    Write(ObjectWrite),
    /// [`Reply::Deleted`].
    Delete(Arc<Plan>, Deletion),
    /// One after another, without waiting until they are gone.
    DeleteHooks(Arc<Plan>, Vec<Deletion>),
    /// The next revision of a component's Helm release.
    RecordRelease {
        plan: Arc<Plan>,
        component: usize,
        has_succeeded: bool,
    },
    MarkUninstalling(Arc<Plan>, ReleaseName),
    EraseRelease(ReleaseName),
    /// Looks a kind and its version up in discovery. [`Reply::Served`].
    Discover(GroupKind, String),
    /// Whether requests for a kind reach a handler, in this namespace. [`Reply::Served`].
    TryKind(ApiResource, Option<String>),
    /// Dry runs that should reach webhooks, after a delay. [`Reply::Probed`].
    Probe(Vec<Probe>, Duration),
    /// JSON merge patches for an object, in this order. [`Reply::Amended`].
    Amend(ApiResource, ObjectKey, Vec<Value>),
    /// [`Reply::Reread`].
    Reread(Vec<LastSeen>),
    /// [`Reply::Logs`].
    ReadLogs(Vec<Option<Log>>),
    /// Work on a component that is no Kubernetes object, to be ended at the timeout. [`Reply::External`].
    External {
        component: String,
        timeout: Duration,
    },
}

/// How far a run is with its revision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RevisionState {
    /// It has had nothing to change so far.
    #[default]
    NotDue,
    /// With the revision's number, unless opening it has failed.
    Open(Option<u32>),
    /// The stack is gone, and its history with it.
    Erased,
}

#[derive(Debug)]
pub struct ObjectWrite {
    pub plan: Arc<Plan>,
    pub item: ItemId,
    pub resource: ApiResource,
    /// The name for an object that has only a `generateName`. A write that is sent again then creates no second one.
    pub name: Option<String>,
    /// Whether the write may be refused for now.
    pub dry_run_first: bool,
}

#[derive(Clone, Debug)]
pub struct LastSeen {
    pub resource: ApiResource,
    pub key: ObjectKey,
    pub resource_version: String,
}

#[derive(Debug)]
pub enum Reply {
    Done,
    Locked {
        are_facts_stale: bool,
    },
    /// The number of the revision that was written, or why it wasn't. That doesn't stop the run.
    Recorded(Result<Option<u32>, Box<Finding>>),
    Written(Written),
    /// The object's predecessor is still being deleted, and has these finalizers.
    Occupied(Vec<String>),
    Deleted(Deleted),
    Served(Option<ApiResource>),
    /// False if no dry run got as far as some webhook.
    Probed {
        has_answered: bool,
    },
    Amended(ObjectKey),
    /// The objects that aren't as last seen, each as it is now unless it is gone.
    Reread(Vec<(ObjectKey, Option<Value>)>),
    Logs(Vec<Vec<String>>),
    External(Result<(), Vec<Finding>>),
}

#[derive(Debug)]
pub struct Written {
    pub key: ObjectKey,
    pub outcome: Outcome,
    pub object: Option<Arc<Live>>,
}

#[derive(Debug)]
pub enum Observation {
    /// All that the query selects, at the start of a watch and after a gap in it, with the list's resource version.
    Listed(Query, Vec<Value>, String),
    Changed(Value),
    /// With the object's last state.
    Deleted(Value),
    /// It was in a filtered answer before a gap, and isn't any more.
    Vanished(ObjectKey),
    CrdChanged,
    Refused(Query, ApiError),
}
