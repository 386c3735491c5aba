//! The one place where findings are filtered and graded.

use bringup_model::gitops::Coverage;
use bringup_model::rules::order_not_checked::is_not_followed;
use bringup_model::secret::STAND_IN;
use bringup_model::{Deferral, Finding, Rule, Severity};
use bringup_plan::read_failed::READ_FAILED;
use bringup_plan::rules::conflicting_copies::CONFLICTING_COPIES;
use bringup_plan::rules::immutable_field::IMMUTABLE_FIELD;
use bringup_plan::rules::{
    not_deleted::NOT_DELETED, owned_by_another_tool::OWNED_BY_ANOTHER_TOOL, unknown_name::UNKNOWN_NAME,
    unusable_inventory::UNUSABLE_INVENTORY,
};
use bringup_plan::{FactSource, Plan};

use crate::rules::nodes_left_half_done::NODES_LEFT_HALF_DONE;
use crate::rules::{invalid_value::INVALID_VALUE, missing_reference::MISSING_REFERENCE, wrong_type::WRONG_TYPE};
use crate::{Purpose, withdrawal};
use bringup_plan::rules::{ambiguous_installation::AMBIGUOUS_INSTALLATION, protected_object::PROTECTED_OBJECT};

/// The findings as the user sees them, the gravest first.
pub fn grade(plan: &Plan, mut findings: Vec<Finding>, purpose: Purpose) -> Vec<Finding> {
    if let Purpose::For(deployer) = purpose {
        withdrawal::withdraw_remedies(&mut findings, deployer);
    }
    if plan.stack.gitops.is_some() {
        findings.retain(|finding| !is_about_stand_in(finding));
    }
    for finding in findings.iter_mut().filter(|finding| finding.is_error()) {
        if let Some(reason) = doubt(plan, finding, purpose) {
            finding.severity = Severity::Warning;
            finding.notes.push(reason.to_owned());
        }
    }
    findings.retain(|finding| match purpose {
        // What would keep a stack from being installed is no reason to keep it.
        Purpose::Delete => is_of(
            finding,
            &[
                &UNKNOWN_NAME,
                &UNUSABLE_INVENTORY,
                &READ_FAILED,
                &NOT_DELETED,
                &AMBIGUOUS_INSTALLATION,
                &PROTECTED_OBJECT,
                &NODES_LEFT_HALF_DONE,
            ],
        ),
        _ if finding.is_error() && is_of(finding, &[&READ_FAILED, &UNUSABLE_INVENTORY, &AMBIGUOUS_INSTALLATION]) => {
            true
        }
        _ => !plan.stack.allow.iter().any(|allowance| allowance.value.covers(finding)),
    });
    findings.sort_by_key(|finding| finding.severity);
    findings
}

fn is_of(finding: &Finding, rules: &[&Rule]) -> bool {
    rules.iter().any(|rule| rule.name == finding.rule.name)
}

/// Nothing can be said of a value that isn't known.
fn is_about_stand_in(finding: &Finding) -> bool {
    finding.message.to_lowercase().contains(STAND_IN) && !is_not_followed(finding)
}

/// Why an error is only a warning here.
fn doubt(plan: &Plan, finding: &Finding, purpose: Purpose) -> Option<&'static str> {
    let is_provisional = |name: &String| {
        plan.stack.components.iter().any(|it| it.name == *name && matches!(it.deferral, Some(Deferral::Lookup(_))))
    };
    let is_approximate =
        |name: &String| plan.stack.deployment_of(name).is_some_and(|it| it.coverage != Coverage::Whole);
    let on_content = [&INVALID_VALUE, &WRONG_TYPE, &MISSING_REFERENCE, &IMMUTABLE_FIELD];
    if is_of(finding, &[&READ_FAILED]) && !matches!(purpose, Purpose::Apply | Purpose::Delete) {
        Some("the results for what couldn't be read may be wrong, and `apply` would stop here")
    } else if plan.facts.source == FactSource::Snapshot && is_of(finding, &[&OWNED_BY_ANOTHER_TOOL]) {
        Some("a snapshot holds only part of the object; if the live object already matches, there is no conflict")
    } else if is_of(finding, &on_content) && finding.component.as_ref().is_some_and(is_provisional) {
        Some("the chart calls `lookup`, so it is rendered and checked again just before it is installed")
    } else if plan.stack.gitops.is_some() && is_of(finding, &[&CONFLICTING_COPIES]) {
        Some("the controller doesn't treat this as an error, so the copies overwrite each other")
    } else if is_of(finding, &on_content) && finding.component.as_ref().is_some_and(is_approximate) {
        Some("it was rendered without some of its inputs")
    } else {
        None
    }
}
