//! The causes, one file for each. To add one, write its file and put its [`Inspector`] into [`ALL`].

pub(super) mod backend_unavailable;
mod claim_unbound;
mod container_misconfigured;
mod crash_loop;
pub(super) mod deletion_stuck;
mod held_by_queue;
pub(super) mod helm_release;
mod image_unavailable;
mod job_failed;
mod killed_by_probe;
mod missing_object;
mod node_not_ready;
pub(super) mod node_setup;
pub(super) mod not_ready;
mod olm_install_failed;
mod operands;
mod pod_setup_failed;
mod pod_unschedulable;
mod pods_refused;
mod pods_rejected;
mod reports_failure;
mod rollout;
mod second_singleton;

use bringup_model::{Apis, GroupKind};
use serde_json::Value;

use super::walk::Walk;
use crate::readiness::Verdict;

/// An object goes to these in turn, until one reports a cause or follows it to an object that has one.
pub(super) static ALL: &[&Inspector] = &[
    &deletion_stuck::INSPECTOR,
    &helm_release::INSPECTOR,
    &job_failed::INSPECTOR,
    &rollout::INSPECTOR,
    &pods_refused::INSPECTOR,
    &node_not_ready::INSPECTOR,
    &missing_object::INSPECTOR,
    &held_by_queue::INSPECTOR,
    &pod_unschedulable::INSPECTOR,
    &image_unavailable::INSPECTOR,
    &container_misconfigured::INSPECTOR,
    &node_setup::INSPECTOR,
    &killed_by_probe::INSPECTOR,
    &crash_loop::INSPECTOR,
    &pod_setup_failed::INSPECTOR,
    &claim_unbound::INSPECTOR,
    &backend_unavailable::INSPECTOR,
    &second_singleton::INSPECTOR,
    &olm_install_failed::INSPECTOR,
    &reports_failure::INSPECTOR,
    &operands::INSPECTOR,
    &not_ready::INSPECTOR,
];

pub(super) struct Inspector {
    pub(super) subjects: Subjects,
    pub(super) inspect: for<'a> fn(&mut Walk<'a>, &'a Value),
}

/// Kinds are written `Kind.group`. `*` stands for every kind, and `custom` for every custom one.
pub(super) enum Subjects {
    /// Objects of these kinds that are pending or have failed.
    Unready(&'static [&'static str]),
    /// Objects of these kinds, whatever their readiness says.
    All(&'static [&'static str]),
}

impl Inspector {
    pub(super) fn takes(&self, kind: &GroupKind, verdict: &Verdict) -> bool {
        let names = match self.subjects {
            Subjects::Unready(_) if !matches!(verdict, Verdict::Pending(_) | Verdict::Failed(_)) => return false,
            Subjects::Unready(names) | Subjects::All(names) => names,
        };
        names.iter().any(|name| match *name {
            "*" => true,
            "custom" => !Apis::is_builtin(kind),
            _ => name.split_once('.').unwrap_or((name, "")) == (&*kind.kind, &*kind.group),
        })
    }
}
