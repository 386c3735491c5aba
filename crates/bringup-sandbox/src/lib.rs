//! Internal to bringup: a throwaway control plane.
//!
//! This crate is internal to bringup. Its interface changes without notice.
