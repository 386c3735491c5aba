//! Internal to bringup: playbook analysis.
//!
//! This crate is internal to bringup. Its interface changes without notice.
