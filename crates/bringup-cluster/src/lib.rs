//! Internal to bringup: reads a cluster's facts and runs the graph on it.
//!
//! This crate is internal to bringup. Its interface changes without notice.
