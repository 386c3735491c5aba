//! The command line's own findings.

mod cannot_write;
mod consent_needed;
mod foreign_file;
mod not_rehearsed;
mod sandbox_failed;

pub(crate) use cannot_write::CANNOT_WRITE;
pub(crate) use consent_needed::CONSENT_NEEDED;
pub(crate) use foreign_file::FOREIGN_FILE;
pub(crate) use not_rehearsed::NOT_REHEARSED;
pub(crate) use sandbox_failed::SANDBOX_FAILED;
