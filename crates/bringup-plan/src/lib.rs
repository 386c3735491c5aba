//! Objects and cluster facts in; changes, remedies, removals and the graph out. Nothing here does I/O.
//!
//! Start at `planner.rs`, which has the phases in order. No two modules import each other, even by way of a third.
//!
//! This crate is internal to bringup. Its interface changes without notice.

// Objects, and what the server makes of them.
mod equality;
pub mod fields;
pub mod node_selection;
mod packing;
pub mod placement;
pub mod reduce;
mod reference;
pub mod resources;
pub mod status;
mod unchanged;
pub mod webhook;
pub mod workload;

// What a plan is made of.
mod facts;
mod grants;
mod graph;
pub mod inventory;
mod item;
mod options;
mod plan;
mod store;
pub mod unfinished;

// Questions about a plan.
pub mod diff;
mod disruption;
pub mod gate;
pub mod history;
pub mod images;
mod ledger;
mod live;
pub mod olm;
mod ownership;
pub mod payload;
mod providers;
pub mod read_failed;
pub mod release;
pub mod rules;
pub mod scc;
pub mod secrets;
pub mod supply;
mod wanted;

// The passes that make a plan.
mod assemble;
mod change;
mod controlled;
mod dry_run;
mod hooks;
mod order;
mod recreate;
pub mod remedies;
pub mod removal;
mod retry;
mod revision;
mod selection;
mod settle;

// The passes in order, and what other crates see.
mod accessors;
mod planner;

pub use assemble::settle_namespaces;
pub use change::Assessment;
pub use disruption::Disruption;
pub use dry_run::{DryRun, Offline, Server};
pub use facts::{FactSource, Facts, STATE_NAMESPACE, lock_key};
pub use fields::FORMER_MANAGERS;
pub use grants::{Grants, rule_allows};
pub use graph::{Action, Because, Edge, Gate, Graph, Milestone, Step, StepId, Strength};
pub use item::{Change, Item, ItemId, Items, RELEASE_NAME, RELEASE_NAMESPACE};
pub use live::Live;
pub use olm::SUBSCRIPTION;
pub use options::{Options, Rollback};
pub use plan::PlanData;
pub use planner::{Plan, UncheckedPlan};
pub use providers::{KindSource, NodeSupply, Provider};
pub use recreate::may_be_recreated;
pub use reference::{Reference, is_always_there, products, references};
pub use remedies::critical_pod_without_quota::critical_quota;
pub use store::{Presence, Query, Store};
pub use wanted::{wanted_first, wanted_next, wanted_state, wants_critical_pod_probe};
pub use workload::{CRITICAL_CLASSES, PodTemplate};
