//! Internal to bringup: the graph, findings, remedies, readiness and causes.
//!
//! This crate is internal to bringup. Its interface changes without notice.
