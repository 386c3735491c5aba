//! The deletions with which items begin: of hooks' predecessors, of what is recreated, and by tombstones.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{Finding, Json, ObjectKey};

use crate::gate::{Case, Census, Intent, Keep, Verdict};
use crate::rules::protected_object;
use crate::{Change, Item, ItemId, PlanData};

/// A hook that is only applied is a case too, since it must not write over another's object.
fn case_of<'a>(plan: &'a PlanData, item: &'a Item, staying: &'a BTreeSet<ObjectKey>) -> Option<Case<'a>> {
    let runs = !plan.options.deletes && item.takes_part() && item.change != Change::None && item.has("metadata.name");
    let intent = Intent::of(item).or(item.hook().map(|_| Intent::ReplaceHook)).filter(|_| runs)?;
    let live = plan.live(item).filter(|live| !live.is_terminating())?;
    Some(Case { plan, intent, component: &item.component, key: &item.key, live, staying })
}

pub(super) fn cases<'a>(plan: &'a PlanData, staying: &'a BTreeSet<ObjectKey>) -> impl Iterator<Item = Case<'a>> {
    let deleting = plan.items.iter().filter(|(_, item)| Intent::of(item).is_some());
    deleting.filter_map(|(_, item)| case_of(plan, item, staying))
}

pub(super) fn judge(
    plan: &PlanData,
    census: &Census,
    staying: &BTreeSet<ObjectKey>,
    findings: &mut Vec<Finding>,
) -> BTreeMap<ItemId, Verdict> {
    let mut verdicts = BTreeMap::new();
    for (id, item, case) in plan.items.iter().filter_map(|(id, it)| Some((id, it, case_of(plan, it, staying)?))) {
        let verdict = match (Intent::of(item), case.objection()) {
            (Some(_), _) => case.verdict(census),
            (None, Some(reason @ Keep::OtherOwner(_))) => Verdict::Keep(reason),
            (None, _) => continue,
        };
        if let Verdict::Keep(reason) = &verdict
            && !reason.allows_update_of(item)
        {
            findings.push(protected_object::report(item, case.intent, reason));
        }
        verdicts.insert(id, verdict);
    }
    verdicts
}
