//! What may have to go, by the inventory, by Helm's records and, for `delete`, by the stack's files.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{Hook, HookEvent, Json, Object, ObjectKey, Role, kinds};

use super::Uninstall;
use crate::gate::{Census, asks_to_stay};
use crate::inventory::{ReleaseName, Unfinished};
use crate::rules::empty_input;
use crate::{PlanData, Query, ownership, release};

#[derive(Debug, Default)]
pub struct Candidates {
    pub(super) objects: BTreeMap<ObjectKey, Candidate>,
    pub(super) releases: Vec<Uninstall>,
    pub(super) hooks: Vec<Object>,
    pub(super) staying: BTreeSet<ObjectKey>,
    /// The components with an input that has become empty.
    pub(super) emptied: BTreeSet<String>,
    pub census: Census,
}

#[derive(Debug)]
pub(super) struct Candidate {
    pub(super) component: String,
    pub(super) is_hook: bool,
    /// Whether its source asks that it be kept. The live object may ask so too.
    pub(super) asks_to_stay: bool,
}

/// The records that must be read before [`Candidates::of`].
pub fn wanted_releases(plan: &PlanData) -> Vec<Query> {
    let is_read = |it: &ReleaseName| releases_of_stack(plan).any(|(_, own)| own == *it);
    let unread = departing_releases(plan).into_iter().filter(|it| !is_read(&it.release));
    unread.map(|it| release::query(&it.release.namespace, &it.release.name)).collect()
}

fn releases_of_stack(plan: &PlanData) -> impl Iterator<Item = (&String, ReleaseName)> {
    plan.stack.components.iter().filter_map(|it| Some((&it.name, ReleaseName::of(it.release.as_ref()?))))
}

fn departing_releases(plan: &PlanData) -> Vec<Uninstall> {
    let recorded = plan.inventories.own.components.iter();
    let recorded = recorded.flat_map(|(name, entry)| entry.releases.iter().map(move |it| (name, it.clone())));
    let mut all: BTreeMap<ReleaseName, &String> = BTreeMap::new();
    all.extend(recorded.chain(releases_of_stack(plan)).map(|(component, release)| (release, component)));
    all.retain(|release, component| {
        let stays = releases_of_stack(plan).any(|(name, own)| own == *release && plan.keeps_component(name));
        !stays && plan.may_remove_from(component) && plan.inventories.other_with_release(release).is_none()
    });
    all.retain(|release, _| match releases_of_stack(plan).find(|(_, own)| own == release) {
        Some(_) => !plan.inventories.foreign_releases.contains_key(release),
        None => ownership::release_owner(plan, release, None).is_none(),
    });
    all.into_iter().map(|(release, component)| Uninstall { component: component.clone(), release }).collect()
}

impl Candidates {
    pub fn of(plan: &PlanData) -> Self {
        let emptied = plan.stack.components.iter().filter(|it| !empty_input::newly_empty(plan, it).is_empty());
        let emptied = emptied.map(|it| it.name.clone()).collect();
        let mut all = Self { staying: staying(plan), emptied, ..Self::default() };
        for (component, entry) in plan.inventories.own.components.iter().filter(|(it, _)| plan.may_remove_from(it)) {
            entry.objects.iter().for_each(|key| all.add(key, component, false, false));
            entry.hooks.iter().for_each(|key| all.add(key, component, true, false));
        }
        if plan.options.deletes {
            all.add_shipped(plan);
        }
        // Helm may have installed an earlier revision, whose objects no inventory lists.
        for (index, component) in plan.components().filter(|(_, it)| plan.may_remove_from(&it.name)) {
            let is_changed = plan.releases.get(&index).is_some_and(|state| state.is_changed);
            if let Some(release) = component.release.as_ref().filter(|_| is_changed && !plan.options.deletes) {
                let objects = stored_objects(plan, &ReleaseName::of(release)).into_iter().flatten();
                objects.filter(|it| it.hook().is_none()).for_each(|it| all.add_object(&it, &component.name));
            }
        }
        departing_releases(plan).into_iter().for_each(|uninstall| all.add_release(plan, uninstall));
        all
    }

    fn add(&mut self, key: &ObjectKey, component: &str, is_hook: bool, asks_to_stay: bool) {
        if !self.staying.contains(key) {
            let new = || Candidate { component: component.to_owned(), is_hook, asks_to_stay };
            let candidate = self.objects.entry(key.clone()).or_insert_with(new);
            candidate.asks_to_stay |= asks_to_stay;
            candidate.is_hook &= is_hook;
        }
    }

    fn add_object(&mut self, object: &Object, component: &str) {
        if object.has("metadata.name") {
            self.add(&object.key, component, object.hook().is_some(), asks_to_stay(&object.body));
        }
    }

    fn add_shipped(&mut self, plan: &PlanData) {
        let items = || plan.items.iter().map(|(_, item)| item).filter(|item| item.role != Role::Awaited);
        let is_there = |name: &String| {
            let is_live =
                items().any(|it| it.component == *name && it.role == Role::Ordinary && plan.live(it).is_some());
            plan.inventories.own.components.contains_key(name) || plan.stack.name.is_none() && is_live
        };
        for item in items() {
            self.add_object(item, &item.component);
            // A release's hooks are those of its record, as they are for `helm uninstall`.
            if item.release.is_none() && item.hook().is_some() && is_there(&item.component) {
                let entry = plan.inventories.own.components.get(&item.component);
                self.add_hook(item.object.clone(), entry.is_some_and(|it| it.unfinished == Some(Unfinished::Delete)));
            }
        }
    }

    fn add_release(&mut self, plan: &PlanData, uninstall: Uninstall) {
        let Uninstall { component, release } = &uninstall;
        let records = release::records(&plan.facts, &release.namespace, &release.name);
        let Some(status) = records.last().map(|newest| newest.label("status")) else { return };
        let mut revisions = stored_objects(plan, release);
        // A release that lives on under another name must not clean up after itself.
        let recorded = plan.inventories.own.components.get(component).into_iter().flat_map(|entry| &entry.objects);
        let crds = recorded.filter(|key| key.kind == kinds::CRD);
        let own = revisions.iter().flatten().filter(|it| it.hook().is_none()).map(|it| &it.key).chain(crds);
        let has_moved = own.filter(|key| key.kind != kinds::NAMESPACE).any(|it| self.staying.contains(it));
        revisions.iter().flatten().for_each(|object| self.add_object(object, component));
        if !has_moved && status != Some("uninstalled") {
            for hook in revisions.pop().into_iter().flatten() {
                self.add_hook(Object { component: component.clone(), ..hook }, status == Some("uninstalling"));
            }
        }
        self.releases.push(uninstall);
    }

    fn add_hook(&mut self, mut object: Object, has_begun: bool) {
        let Role::Hook(Hook { events, .. }) = &mut object.role else { return };
        events.retain(|event| *event == HookEvent::PostDelete || *event == HookEvent::PreDelete && !has_begun);
        if !events.is_empty() {
            self.hooks.push(object);
        }
    }
}

fn staying(plan: &PlanData) -> BTreeSet<ObjectKey> {
    let mut staying = plan.shipped.clone();
    for (_, item) in plan.items.iter() {
        if item.components.iter().any(|index| plan.keeps_component(&plan.stack.components[*index].name)) {
            staying.insert(plan.recorded_key(item));
        } else {
            staying.remove(&item.key);
        }
    }
    let others = plan.inventories.own.components.iter().filter(|(name, _)| !plan.may_remove_from(name));
    staying.extend(others.flat_map(|(_, entry)| entry.objects.iter().chain(&entry.hooks)).cloned());
    staying
}

/// The objects of each revision since the deployed one, oldest first. A failed one may have created some of its own.
fn stored_objects(plan: &PlanData, name: &ReleaseName) -> Vec<Vec<Object>> {
    let records = release::records(&plan.facts, &name.namespace, &name.name);
    let deployed = records.iter().rposition(|secret| secret.label("status") == Some("deployed"));
    let revisions = records[deployed.unwrap_or_default()..].iter().filter_map(|secret| release::decode(secret));
    revisions.map(|record| release::placed_objects(&record, &name.namespace, &plan.apis).unwrap_or_default()).collect()
}
