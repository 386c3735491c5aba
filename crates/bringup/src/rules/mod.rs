//! The command line's own findings, and the list of everyone's.

mod cannot_write;
mod consent_needed;
mod foreign_file;
mod not_rehearsed;
mod sandbox_failed;

use bringup_model::Rule;

pub(crate) use cannot_write::CANNOT_WRITE;
pub(crate) use consent_needed::CONSENT_NEEDED;
pub(crate) use foreign_file::FOREIGN_FILE;
pub(crate) use not_rehearsed::NOT_REHEARSED;
pub(crate) use sandbox_failed::SANDBOX_FAILED;

/// Sorted by name.
pub(crate) fn all() -> Vec<&'static Rule> {
    let mut all = vec![&CANNOT_WRITE, &CONSENT_NEEDED, &FOREIGN_FILE, &NOT_REHEARSED, &SANDBOX_FAILED];
    all.extend(bringup_model::rules::ALL);
    all.extend(bringup_stack::rules::ALL);
    all.extend(bringup_ansible::rules::ALL);
    all.extend(bringup_plan::rules::all());
    all.push(&bringup_knowledge::INVALID_KNOWLEDGE);
    all.extend(bringup_check::rules::ALL);
    all.extend(bringup_health::diagnosis::rules());
    all.extend(bringup_cluster::rules::ALL);
    all.extend(bringup_export::rules::ALL);
    all.sort_by_key(|rule| rule.name);
    all
}
