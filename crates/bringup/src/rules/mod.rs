//! The command line's own findings, and the list of everyone's.

mod cannot_write;
mod consent_needed;
mod foreign_file;
mod not_deleted;
mod not_rehearsed;
mod sandbox_failed;

use bringup_model::Rule;

pub(crate) use cannot_write::CANNOT_WRITE;
pub(crate) use consent_needed::CONSENT_NEEDED;
pub(crate) use foreign_file::FOREIGN_FILE;
pub(crate) use not_deleted::NOT_DELETED;
pub(crate) use not_rehearsed::NOT_REHEARSED;
pub(crate) use sandbox_failed::SANDBOX_FAILED;

/// Sorted by name.
pub(crate) fn all() -> Vec<&'static Rule> {
    let mut all = vec![&CANNOT_WRITE, &CONSENT_NEEDED, &FOREIGN_FILE, &NOT_DELETED, &NOT_REHEARSED, &SANDBOX_FAILED];
    all.extend(bringup_model::rules::ALL);
    all.extend(bringup_stack::rules::ALL);
    all.extend(bringup_ansible::rules::ALL);
    all.extend(bringup_plan::rules::all());
    all.extend(bringup_cluster::rules::ALL);
    all.extend(bringup_export::rules::ALL);
    all.sort_by_key(|rule| rule.name);
    all
}
