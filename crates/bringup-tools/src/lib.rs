//! Internal to bringup: finds or fetches the programs that it runs.
//!
//! This crate is internal to bringup. Its interface changes without notice.
