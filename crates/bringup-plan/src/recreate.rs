//! Recreating an object whose immutable field changes, where the user consents.

use std::collections::BTreeSet;

use crate::options::Purge;
use crate::{Change, Item, ItemId, PlanData};

/// Whether `--recreate` may name it.
pub fn may_be_recreated(item: &Item) -> bool {
    item.hook().is_none() && Purge::of(&item.key.kind).is_none()
}

pub(crate) fn as_asked(plan: &mut PlanData, immutable_changes: BTreeSet<ItemId>) {
    for id in immutable_changes {
        let is_asked = plan.options.recreate.iter().any(|pattern| pattern.matches(&plan.items[id].key));
        let item = &mut plan.items[id];
        if is_asked && may_be_recreated(item) {
            (item.change, item.migrates, item.refusal) = (Change::Replace, false, None);
            item.ceded.clear();
        }
    }
}
