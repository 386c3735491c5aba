//! A run as a state machine: the time and inputs go in, and effects come out. Nothing here does I/O or reads a clock.
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod deadlines;
mod diagnoser;
mod engine;
mod event;
mod progress;
mod protocol;
mod replan;
mod retry;
pub mod rules;
mod run;
mod schedule;
mod state;
mod steps;
mod timeline;
mod view;
mod work;

pub use engine::Engine;
pub use event::{Event, Interval, Outcome, Status, Summary};
pub use protocol::{
    Effect, Input, LastSeen, ObjectWrite, Observation, Replan, Reply, Request, RevisionState, Settings, Ticket, Time,
    Written,
};
