//! Whether an object is ready, and why not. Nothing here does I/O.
//!
//! This crate is internal to bringup. Its interface changes without notice.

pub mod diagnosis;
mod olm;
mod pods;
pub mod readiness;
