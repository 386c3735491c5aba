//! Which tests `bringup verify` runs on the GPU nodes, and what their results mean. Nothing here does I/O.
//!
//! Start at `passes.rs`, which has the steps in order.
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod between;
mod fleet;
mod job;
mod pairing;
mod passes;
mod reading;
mod report;
mod request;
pub mod rules;
mod trial;
mod vigil;
mod within;

pub use pairing::Round;
pub use passes::verify;
pub use report::{GroupResult, NodeResult, PairResult, Report, Verdict};
pub use request::{Request, Site, Step};
pub use trial::{CONTAINER, Outcome, PodLog, RUN_LABEL, Stage, Trial};
pub use vigil::{Due, Vigil};
