use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{ApiError, Finding, Json, Role, kinds, quoted_list};

use crate::disruption;
use crate::inventory::{self, ReleaseName};
use crate::providers;
use crate::removal::{Keep, Purge, wanted_releases};
use crate::rules::unusable_inventory::UNUSABLE_INVENTORY;
use crate::{Change, FactSource, Item, KindSource, PlanData, Query, release};

bringup_model::rule! {
    /// bringup couldn't read something from the cluster that the run depends on.
    ///
    /// ## Why it matters
    /// Assuming that an unreadable object doesn't exist could overwrite someone else's object, rerun install hooks, or
    /// leave objects behind. So `apply` and `delete` stop before changing anything, even with `allow`. `check` and
    /// `plan` only warn, and show the object as new.
    ///
    /// ## What to do
    /// Get permission to read the object, or repair the API that isn't responding. `--only` avoids reading other
    /// components, and `--no-prune` avoids reading objects that were removed from the stack.
    pub READ_FAILED = "read-failed"
}

/// What the run would write, delete or decide without knowing it. Each of the server's reasons is one error.
pub fn find(plan: &PlanData) -> Vec<Finding> {
    if plan.facts.source != FactSource::Live || plan.facts.unread.is_empty() {
        return Vec::new();
    }
    let mut by_reason: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    let all = [of_items(plan), of_releases(plan), of_removal(plan), of_nodes(plan)];
    for (what, reason) in all.into_iter().flatten() {
        by_reason.entry(reason).or_default().insert(what);
    }
    let report = |(reason, mut unread): (&str, BTreeSet<String>)| {
        let first = unread.pop_first().unwrap_or_default();
        let others = (!unread.is_empty()).then(|| format!("this also applies to {}", quoted_list(unread)));
        let mut finding = READ_FAILED.error(format!("{first} can't be read")).note(reason);
        finding.notes.extend(others);
        finding.help("nothing is written or deleted until it can be")
    };
    by_reason.into_iter().map(report).chain(of_inventories(plan)).collect()
}

/// Each thing with the server's reason.
type Unread<'a> = Vec<(String, &'a str)>;

fn because(what: String, error: &ApiError) -> (String, &str) {
    (what, &error.message)
}

fn of_items(plan: &PlanData) -> Unread<'_> {
    let matters = |item: &&Item| {
        // The stack itself brings such a kind about, so its objects can't be read any sooner.
        let is_to_come = || {
            plan.facts.apis.preferred(&item.key.kind).is_none()
                && matches!(
                    providers::kind_source(plan, &item.key.kind, item.version()),
                    KindSource::ApiService(_) | KindSource::Crd(_)
                )
        };
        (item.is_written() || item.role == Role::Tombstone) && item.has("metadata.name") && !is_to_come()
    };
    let items = plan.items.iter().map(|(_, item)| item).filter(|_| !plan.options.deletes).filter(matters);
    items.filter_map(|item| Some(because(item.key.to_string(), plan.facts.read(&item.key).err()?))).collect()
}

fn of_releases(plan: &PlanData) -> Unread<'_> {
    let records = |name: &str, query: &Query| Some(because(name.to_owned(), plan.facts.unread.get(query)?));
    let own = plan.components().filter_map(|(_, component)| component.release.as_ref()).filter_map(|it| {
        let name = format!("the history of the Helm release {}", ReleaseName::of(it));
        records(&name, &release::query(&it.namespace, &it.name))
    });
    let departing = wanted_releases(plan).into_iter().filter(|_| !plan.options.keeps_leftovers).filter_map(|query| {
        let namespace = query.namespace.as_deref().unwrap_or_default();
        records(&format!("the history of a Helm release that is to be removed from {namespace}"), &query)
    });
    own.chain(departing).collect()
}

/// A stack without a name has no inventory, but others' tell whose the present objects are.
fn of_inventories(plan: &PlanData) -> Option<Finding> {
    let namespace = &plan.facts.state_namespace;
    let touches = |item: &Item| (item.is_written() || item.change == Change::Delete) && plan.live(item).is_some();
    let matters = plan.stack.name.is_some() || !plan.removal.is_empty() || plan.items.iter().any(|(_, it)| touches(it));
    let error = plan.facts.unread.get(&inventory::query(namespace)).filter(|_| matters)?;
    let finding = UNUSABLE_INVENTORY.error(format!("the inventories in `{namespace}` can't be read"));
    Some(finding.note(&error.message).help("use `--state-namespace` to name a namespace that you can write to"))
}

fn of_removal(plan: &PlanData) -> Unread<'_> {
    let options = &plan.options;
    let removes = !options.keeps_leftovers && (options.deletes || plan.stack.name.is_some());
    let due = plan
        .removal
        .kept
        .iter()
        .filter(|it| removes && Purge::of(&it.key.kind).is_none_or(|it| options.purges.contains(&it)));
    let mut all = Unread::new();
    for kept in due {
        if let Keep::Unreadable(reason) = &kept.reason {
            let what = if plan.facts.store.get(&kept.key).is_some() { "what is in " } else { "" };
            all.push((format!("{what}{}", kept.key), reason));
        }
    }
    all
}

fn of_nodes(plan: &PlanData) -> Unread<'_> {
    let error = plan.facts.unread.get(&Query::all(&kinds::NODE, None)).filter(|_| !plan.options.deletes);
    let disrupted = |error| {
        let what = |key| format!("the list of nodes whose workloads {key} would evict");
        disruption::disruptions(plan).into_iter().map(move |it| because(what(it.key), error))
    };
    error.into_iter().flat_map(disrupted).collect()
}
