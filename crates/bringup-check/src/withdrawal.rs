//! What bringup's remedies become under a deployer that mends nothing.

use bringup_model::{Finding, Rule, Severity};
use bringup_plan::remedies::missing_operator_group::MISSING_OPERATOR_GROUP;
use bringup_plan::rules::{
    CRITICAL_POD_WITHOUT_QUOTA, REPEATED_LIST_ITEM, field_owned_by_controller::FIELD_OWNED_BY_CONTROLLER,
    hook_needs_later_object::HOOK_NEEDS_LATER_OBJECT,
};

use super::Deployer;

pub(super) fn withdraw_remedies(findings: &mut Vec<Finding>, deployer: Deployer) {
    findings.retain_mut(|finding| {
        if finding.severity != Severity::Remedy {
            return true;
        }
        let Some((severity, help)) = unmended(finding.rule, deployer) else { return false };
        finding.withdraw_remedy(severity, help);
        true
    });
}

fn unmended(remedy: &Rule, deployer: Deployer) -> Option<(Severity, &'static str)> {
    let is = |rule: &Rule| rule.name == remedy.name;
    Some(match deployer {
        _ if is(&CRITICAL_POD_WITHOUT_QUOTA) => (Severity::Error, "add this quota to the namespace"),
        _ if is(&MISSING_OPERATOR_GROUP) => (Severity::Error, "add this OperatorGroup"),
        // kubectl runs a hook as an ordinary object, and client-side apply takes a repeated item and any field.
        Deployer::Kubectl if is(&HOOK_NEEDS_LATER_OBJECT) => return None,
        Deployer::Kubectl | Deployer::ArgoCd if is(&REPEATED_LIST_ITEM) => return None,
        _ if is(&HOOK_NEEDS_LATER_OBJECT) => {
            (Severity::Error, "make the object that it needs a hook too, with a lower weight")
        }
        _ if is(&REPEATED_LIST_ITEM) => (Severity::Error, "remove one of them: Helm 4 applies server-side"),
        _ if is(&FIELD_OWNED_BY_CONTROLLER) => (Severity::Warning, "remove the field from the source"),
        _ => {
            (Severity::Warning, "remove the field from the source, or a later apply will conflict with its controller")
        }
    })
}
