//! Tells in one note of all the objects that nothing shows to work.

use std::collections::BTreeMap;

use bringup_model::{Finding, GroupKind, count};
use bringup_plan::Item;
use bringup_plan::rules::readiness_unverified::READINESS_UNVERIFIED;

use crate::run::Run;

pub(super) fn tell(run: &mut Run) {
    let schedule = run.schedule.clone();
    let note = |item: &Item, reason: &str| {
        READINESS_UNVERIFIED.note(format!("{} is unverified: {reason}", item.key)).at(item, "", "")
    };
    let is_allowed = |finding: &Finding| schedule.plan.stack.allow.iter().any(|it| it.value.covers(finding));
    let all = schedule.installs().filter_map(|it| Some((it.item()?, run.steps[it.id()].unverified.as_deref()?)));
    let all: Vec<_> = all.filter(|(item, reason)| !is_allowed(&note(item, reason))).collect();
    let finding = match all[..] {
        [] => return,
        [(item, reason)] => note(item, reason),
        _ => {
            let mut by_kind: BTreeMap<&GroupKind, Vec<_>> = BTreeMap::new();
            all.iter().for_each(|entry| by_kind.entry(&entry.0.key.kind).or_default().push(entry));
            let line = |alike: Vec<&(&Item, &str)>| match alike.len() - 1 {
                0 => format!("{}: {}", alike[0].0.key, alike[0].1),
                others => format!("{} and {others} more of its kind: {}", alike[0].0.key, alike[0].1),
            };
            let finding = READINESS_UNVERIFIED.note(format!("{} are unverified", count(all.len(), "object")));
            by_kind.into_values().map(line).fold(finding, Finding::note)
        }
    };
    run.tell(finding);
}
