//! Predicts failures: judges each object against the cluster as it will be when the object's turn comes.
//!
//! With a cluster, the caller reads what is [`wanted`] and puts the [`questions`] to the server until neither has
//! anything new. Then it calls [`judge`], which is all that there is to do without one.
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod admitted;
mod answers;
mod limit_range;
mod outlook;
mod pod_security;
mod policy;
mod prospects;
mod questions;
mod quota;
mod report;
mod room;
pub mod rules;
mod schema;
mod sketch;
mod snapshot;
mod spread;
mod supply;
mod ties;
mod validation;
mod verdicts;
mod wanted;
mod withdrawal;

use bringup_model::{Deferral, FieldPath, Finding, Rule, Severity, Stack, did_you_mean};
use bringup_plan::rules::{OWNED_BY_ANOTHER_TOOL, UNKNOWN_NAME};
use bringup_plan::{Change, FactSource, Plan};
use serde_json::Value;

use outlook::Outlook;

pub use answers::{Answer, Answers, Right, Subject};
pub use questions::{Question, questions};
pub use snapshot::{Snapshot, seed};
pub use wanted::wanted;

/// Another tool that a team installs with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deployer {
    Kubectl,
    Helm,
    ArgoCd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The install may come later, with other credentials.
    Check,
    /// The install follows at once.
    Apply,
    /// That tool will install, and mend nothing.
    For(Deployer),
    /// OpenShift's cluster-version operator will apply each component as a payload.
    Payload,
}

/// Adds to the plan's findings, and gives its items the results of their dry runs.
pub fn judge(plan: &mut Plan, answers: &Answers, purpose: Purpose) {
    keep_previews(plan, answers);
    let found = rules::run(&Outlook::new(plan, answers), purpose);
    if let Purpose::For(deployer) = purpose {
        withdrawal::withdraw_remedies(plan, deployer);
    }
    if purpose == Purpose::Payload {
        plan.findings.extend(bringup_plan::payload::judge(plan));
    }
    plan.findings.extend(found);
    soften(plan);
}

fn keep_previews(plan: &mut Plan, answers: &Answers) {
    let comparable = |object: &Value| {
        let mut object = object.clone();
        let unowned = ["metadata.managedFields", "metadata.resourceVersion", "status"].map(FieldPath::from);
        FieldPath::remove_all(&unowned, &mut object);
        object
    };
    for (subject, answer) in &answers.given {
        let (Subject::Object(id), Answer::Accepted(result)) = (subject, answer) else { continue };
        let item = &plan.items[*id];
        if !item.is_written()
            || item.hook().is_some()
            || result["metadata"]["namespace"].as_str() != item.key.namespace()
        {
            continue;
        }
        // A hook of the same name deletes the object, which must then be written again.
        let is_same = item.change == Change::Update
            && !item.migrates
            && plan.items.with_key(&item.key).count() == 1
            && plan.live(item).is_some_and(|live| comparable(live) == comparable(result));
        let item = &mut plan.items[*id];
        item.preview = Some(result.clone());
        if is_same {
            item.change = Change::None;
        }
    }
}

/// Makes warnings of the errors that rest on an incomplete object.
fn soften(plan: &mut Plan) {
    let is_provisional = |name: &String| {
        plan.stack.components.iter().any(|it| it.name == *name && matches!(it.deferral, Some(Deferral::Lookup(_))))
    };
    let on_content = [&rules::INVALID_VALUE, &rules::WRONG_TYPE, &rules::MISSING_REFERENCE, &rules::IMMUTABLE_FIELD];
    for finding in plan.findings.iter_mut().filter(|finding| finding.is_error()) {
        let is = |rule: &&Rule| rule.name == finding.rule.name;
        let reason = if plan.facts.source == FactSource::Snapshot && is(&&OWNED_BY_ANOTHER_TOOL) {
            "a snapshot has only part of the object, which is no fault if it already is as the stack wants it"
        } else if finding.component.as_ref().is_some_and(is_provisional) && on_content.iter().any(is) {
            "the chart calls `lookup`, so it is rendered and checked again at its turn"
        } else {
            continue;
        };
        finding.severity = Severity::Warning;
        finding.notes.push(reason.to_owned());
    }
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
