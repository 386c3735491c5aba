//! Predicts failures: judges each object against the cluster as it will be when the object's turn comes.
//!
//! With a cluster, the caller reads what is [`wanted`] and puts the [`questions`] to the server until neither has
//! anything new. Then it calls [`judge`] and [`grade`], which is all that there is to do without one.
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod admitted;
mod answers;
mod constraint;
mod findings;
mod forecast;
mod grading;
mod limit_range;
mod payload;
mod pod_security;
mod policy;
mod prospects;
mod questions;
mod quota;
mod room;
pub mod rules;
mod schema;
mod sketch;
mod snapshot;
mod spread;
mod subscriptions;
mod supply;
mod ties;
mod validation;
mod verdicts;
mod wanted;
mod withdrawal;

use bringup_model::{Finding, Rule, Stack, did_you_mean};
use bringup_plan::Plan;
use bringup_plan::read_failed;
use bringup_plan::rules::unknown_name::UNKNOWN_NAME;

use forecast::Forecast;

pub use answers::{Answer, Answers, Right, Subject};
pub use grading::grade;
pub use questions::{Question, questions};
pub use snapshot::{Snapshot, seed};
pub use verdicts::immutable_changes;
pub use wanted::wanted;

/// Another tool that a team installs with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deployer {
    Kubectl,
    Helm,
    Flux,
    ArgoCd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The install may come later, with other credentials.
    Check,
    /// The install follows at once.
    Apply,
    /// The objects are only printed.
    Render,
    /// The stack is about to be deleted.
    Delete,
    /// That tool will install, and mend nothing.
    For(Deployer),
    /// OpenShift's cluster-version operator will apply each component as a payload.
    Payload,
}

impl Purpose {
    /// Whether charts will be installed by Helm itself.
    fn is_for_helm(self) -> bool {
        matches!(self, Self::For(Deployer::Helm | Deployer::Flux))
    }
}

/// The findings of planning and those of the checks, not yet graded.
pub fn judge(plan: &Plan, answers: &Answers, purpose: Purpose) -> Vec<Finding> {
    let mut findings = [read_failed::find(plan), plan.findings.clone()].concat();
    findings.extend(rules::nodes_left_half_done::find(plan));
    if purpose != Purpose::Delete {
        findings.extend(rules::run(&Forecast::new(plan, answers), purpose));
    }
    findings
}

/// The findings of planning, and those of the few checks that `render` runs.
pub fn for_render(plan: &Plan) -> Vec<Finding> {
    [plan.findings.clone(), rules::run(&Forecast::new(plan, &Answers::default()), Purpose::Render)].concat()
}

/// The entries under `allow` that name none of these rules.
pub fn unknown_allowances(stack: &Stack, rules: &[&Rule]) -> Vec<Finding> {
    let names = || rules.iter().map(|rule| rule.name);
    let unknown = stack.allow.iter().filter(|entry| !names().any(|name| name == entry.value.finding));
    unknown
        .map(|entry| {
            let help = did_you_mean(&entry.value.finding, names());
            UNKNOWN_NAME
                .error(format!("there is no finding `{}` to allow", entry.value.finding))
                .label(entry.span.clone(), "")
                .help(help.unwrap_or_else(|| "`bringup explain` lists all findings".to_owned()))
        })
        .collect()
}
