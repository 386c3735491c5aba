//! Objects and cluster facts in; changes, remedies, removals and the graph out. Nothing here does I/O.
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod assemble;
mod change;
pub mod diff;
mod disruption;
mod facts;
pub mod fields;
pub mod gate;
mod grants;
mod graph;
pub mod images;
pub mod inventory;
mod item;
pub mod node_selection;
pub mod olm;
mod order;
mod packing;
pub mod payload;
pub mod placement;
mod plan;
mod providers;
mod recreate;
pub mod reduce;
mod reference;
pub mod release;
pub mod remedies;
pub mod removal;
pub mod resources;
pub mod rules;
pub mod scc;
pub mod secrets;
pub mod status;
mod store;
mod wanted;
pub mod webhook;
pub mod workload;

pub use assemble::settle_namespaces;
pub use change::{Assessment, FORMER_MANAGERS};
pub use disruption::Disruption;
pub use facts::{FactSource, Facts, STATE_NAMESPACE, lock_key};
pub use grants::{Grants, rule_allows};
pub use graph::{Action, Because, Edge, Gate, Graph, Milestone, Step, StepId, Strength};
pub use item::{Change, Item, ItemId, Items, RELEASE_NAME, RELEASE_NAMESPACE};
pub use olm::SUBSCRIPTION;
pub use plan::{Options, Plan};
pub use providers::{KindSource, NodeSupply, Provider};
pub use reference::{Reference, is_always_there, products, references};
pub use remedies::critical_pod_without_quota::{CRITICAL_CLASSES, critical_quota};
pub use store::{Presence, Query, Store};
pub use wanted::{wanted_first, wanted_next, wanted_state, wants_critical_pod_probe};
pub use workload::PodTemplate;
