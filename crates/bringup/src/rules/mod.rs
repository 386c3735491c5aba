//! The command line's own findings.

pub(crate) mod cannot_write;
pub(crate) mod foreign_file;
pub(crate) mod not_rehearsed;
pub(crate) mod sandbox_failed;
