//! Reads a cluster's facts and performs a run's effects on it.
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod api;
mod check;
mod destroy;
mod driver;
mod facts;
mod history;
mod lock;
mod logs;
mod pin;
mod reader;
mod record;
pub mod rules;
mod trials;
mod why;
mod write;

pub use api::{Access, ApiReply, Cluster, Write};
pub use driver::{Driver, Events, Handoff, Timeouts};
pub use trials::Trials;
pub use why::WhyScope;
