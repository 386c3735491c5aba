//! Runs the built program as a user would. A test that starts a control plane makes several claims on it.
#![expect(clippy::unwrap_used, reason = "the helpers of tests may panic as tests do")]

mod browser;
mod harness;
mod objects;
mod repository;

mod apply;
mod diagnosis;
mod errors;
mod import;
mod manual;
mod order;
mod plan;
mod rehearse;
mod vars;
mod why;
