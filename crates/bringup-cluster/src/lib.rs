//! Reads a cluster's facts and runs the graph on it.
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod api;
mod check;
mod destroy;
mod event;
mod facts;
mod lock;
mod logs;
mod pin;
mod record;
pub mod rules;
mod run;
mod why;
mod write;

pub use api::{Access, Cluster, Reply, Write};
pub use event::{Event, Events, Outcome, Report, Span, Status};
pub use run::{Installer, Settings, Stage};
pub use why::Question;
