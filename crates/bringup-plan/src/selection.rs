//! What the names given to `--only` and to `remedies` select.

use std::collections::BTreeSet;

use bringup_model::{Rule, did_you_mean, quoted_list};

use crate::PlanData;
use crate::rules::{conflicting_copies::CONFLICTING_COPIES, unknown_name::UNKNOWN_NAME};

pub(crate) fn check_components(plan: &mut PlanData) {
    // A component that has left the stack can be selected, to prune it alone.
    let departed = || plan.inventories.own.components.keys();
    let names = || {
        let all = plan.stack.components.iter().map(|component| &component.name).chain(departed());
        all.map(String::as_str).collect::<BTreeSet<_>>().into_iter()
    };
    for unknown in plan.options.only.iter().filter(|name| !names().any(|known| known == *name)) {
        let help = did_you_mean(unknown, names()).unwrap_or_else(|| format!("it has {}", quoted_list(names())));
        plan.findings.push(UNKNOWN_NAME.error(format!("the stack has no component `{unknown}`")).help(help));
    }
}

pub(crate) fn check_remedies(plan: &mut PlanData) {
    let rules = Rule::all();
    let known = || rules.iter().filter(|rule| rule.is_remedy).map(|rule| rule.name).chain(["all"]);
    let in_file = plan.stack.remedies.iter().map(|(name, setting)| (name, Some(setting.span.clone())));
    for (name, span) in in_file.chain(plan.options.without_remedies.iter().map(|name| (name, None))) {
        if !known().any(|other| other == name) {
            let help = did_you_mean(name, known()).unwrap_or_else(|| format!("they are {}", quoted_list(known())));
            plan.findings.push(UNKNOWN_NAME.error(format!("there is no remedy `{name}`")).label(span, "").help(help));
        }
    }
}

pub(crate) fn drop_unselected(plan: &mut PlanData) {
    if !plan.options.only.is_empty() {
        let all = std::mem::take(&mut plan.items).into_iter();
        plan.items = all.filter(|item| plan.is_selected(item)).collect::<Vec<_>>().into();
        let only = &plan.options.only;
        plan.findings.retain(|it| {
            it.component.as_ref().is_none_or(|name| only.contains(name)) || it.rule.name == CONFLICTING_COPIES.name
        });
    }
}
