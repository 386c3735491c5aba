//! Internal to bringup: the stack file, variables and sources.
//!
//! This crate is internal to bringup. Its interface changes without notice.
