//! The command line's own findings.

pub(crate) mod cannot_write;
pub(crate) mod consent_needed;
pub(crate) mod foreign_file;
pub(crate) mod not_rehearsed;
pub(crate) mod sandbox_failed;

pub(crate) use cannot_write::CANNOT_WRITE;
pub(crate) use consent_needed::CONSENT_NEEDED;
pub(crate) use not_rehearsed::NOT_REHEARSED;
