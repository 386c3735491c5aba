//! The findings of a stack's history.

pub mod no_such_revision;
pub mod revision_not_recorded;
pub mod unusable_revision;
