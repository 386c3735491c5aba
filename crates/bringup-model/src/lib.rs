//! Internal to bringup: objects with source spans, YAML dialects and findings.
//!
//! This crate is internal to bringup. Its interface changes without notice.
