//! Whose a live object or a Helm release is, if not the run's.

use std::collections::BTreeSet;

use bringup_model::{Hook, Json, ObjectKey, Role, kinds};
use serde_json::Value;

use crate::fields::Manager;
use crate::inventory::{Installation, MANAGED, Mark, ReleaseName};
use crate::item::RELEASE_NAME;
use crate::options::Purge;
use crate::{FactSource, Item, Live, PlanData, release};

#[derive(Debug)]
pub(crate) struct Owner {
    pub(crate) name: String,
    /// Whether a deployer has marked the object as its own, as against having merely created it.
    pub(crate) is_marked: bool,
}

impl Owner {
    fn marked(name: String) -> Self {
        Self { name, is_marked: true }
    }

    fn creator_of(live: &Value) -> Self {
        let other = Manager::all_of(live).find(|manager| manager.name != "bringup");
        Self {
            name: other.map_or("someone else".to_owned(), |manager| format!("`{}`", manager.name)),
            is_marked: false,
        }
    }
}

/// Whether the user has said that the object may be taken from whoever has it.
pub(crate) fn is_claimed(plan: &PlanData, component: &str, key: &ObjectKey) -> bool {
    let mut patterns = plan.stack.components.iter().filter(|it| it.name == component).flat_map(|it| &it.owns);
    plan.options.adopt || patterns.any(|it| it.value.matches(key))
}

/// Who has an object that the stack ships. `None` if the stack does.
pub(crate) fn owner(plan: &PlanData, item: &Item, live: &Value) -> Option<Owner> {
    let is_recorded = plan.inventories.records(&item.key);
    if let Some(stack) = plan.inventories.other_with(&item.key) {
        return (!is_recorded).then(|| Owner::marked(format!("the stack {stack}")));
    }
    let is_shipped = |key: &str| item.label(key).or(item.annotation(key)).is_some();
    if let Some(owner) = other_stack(plan, &item.key, live, is_recorded).or_else(|| deployer(plan, live, is_shipped)) {
        return Some(owner);
    }
    // The controller that gathers a role's rules applies them, and so brings back an empty role that was just deleted.
    let managers: Vec<_> = Manager::all_of(live).map(|manager| manager.name).collect();
    let is_husk = managers == ["clusterrole-aggregation-controller"] && !live.has("aggregationRule");
    (!is_recorded && !is_husk && !bears_our_marks(plan, &item.key, live, false)).then(|| Owner::creator_of(live))
}

/// Who has an object that is about to be deleted, if not the stack. Someone may have marked it, or made another of its
/// name, so the inventory alone proves nothing.
pub(crate) fn holder(plan: &PlanData, key: &ObjectKey, live: &Value) -> Option<Owner> {
    let is_recorded = plan.inventories.records(key);
    let is_shipped = |key: &str| {
        !key.starts_with("meta.helm.sh/") && Manager::all_of(live).any(|it| is_our_manager(it) && it.set_mark(key))
    };
    let is_ours = is_left_by_hook(plan, key, live) || bears_our_marks(plan, key, live, is_recorded);
    other_stack(plan, key, live, is_recorded)
        .or_else(|| deployer(plan, live, is_shipped))
        .or_else(|| (!is_ours).then(|| Owner::creator_of(live)))
}

/// Helm doesn't mark a hook with its release, but most charts label it so.
fn is_left_by_hook(plan: &PlanData, key: &ObjectKey, live: &Value) -> bool {
    let names_other_release = |(_, item): (_, &Item)| {
        let differs = |label| live.label(label).is_some_and(|theirs| item.label(label) != Some(theirs));
        ["app.kubernetes.io/instance", "release"].into_iter().any(differs)
    };
    Hook::of(live).is_some() && Purge::of(&key.kind).is_none() && !plan.items.with_key(key).any(names_other_release)
}

/// An installation that no inventory at hand speaks for: one of another state namespace, or one that was deleted.
pub(crate) fn other_stack(plan: &PlanData, key: &ObjectKey, live: &Value, is_recorded: bool) -> Option<Owner> {
    let Some(mark) = Mark::on(live) else {
        let (stack, namespace) = plan.inventories.elsewhere(|it| !is_recorded && it.lists(key))?;
        return Some(Owner::marked(stack_elsewhere(stack, namespace)));
    };
    // A snapshot doesn't say which state namespace and which default namespace the run will have.
    if plan.facts.source != FactSource::Live && plan.stack.name.as_ref() == Some(&mark.installation().stack) {
        return None;
    }
    if mark.state_namespace != plan.facts.state_namespace {
        return Some(Owner::marked(stack_elsewhere(&mark.installation(), &mark.state_namespace)));
    }
    // The last of the stacks that share an object may find the mark of the first on it.
    let is_other = !is_recorded && plan.inventories.mark.as_ref().is_some_and(|own| !own.agrees_with(&mark));
    is_other.then(|| Owner { name: format!("the stack {}", mark.installation()), is_marked: false })
}

fn stack_elsewhere(stack: &Installation, state_namespace: &str) -> String {
    format!("the stack {stack} of the state namespace `{state_namespace}`")
}

pub(crate) fn bears_own_mark(plan: &PlanData, live: &Value) -> bool {
    Mark::on(live).zip(plan.inventories.mark.as_ref()).is_some_and(|(mark, own)| own.agrees_with(&mark))
}

/// Another deployer that has marked the object. A mark that is part of the object's source says nothing.
fn deployer(plan: &PlanData, live: &Value, is_shipped: impl Fn(&str) -> bool) -> Option<Owner> {
    let is_foreign_mark = |key: &&String| live.label(key).or(live.annotation(key)).is_some() && !is_shipped(key);
    if let Some(key) = plan.knowledge.owner_marks.keys().find(is_foreign_mark) {
        return Some(Owner::marked(plan.knowledge.owner_marks[key].clone()));
    }
    let release = ReleaseName::on(live).filter(|_| !is_shipped(RELEASE_NAME))?;
    let mut current = plan.stack.components.iter().flat_map(|component| &component.release).map(ReleaseName::of);
    let mut recorded =
        plan.inventories.own.components.values().flat_map(|it| it.releases.iter().chain(&it.shared_with));
    let is_ours = (current.any(|it| it == release) || recorded.any(|it| *it == release))
        && !plan.inventories.foreign_releases.contains_key(&release);
    (!is_ours).then(|| Owner::marked(format!("the Helm release `{release}`")))
}

fn is_our_manager(manager: Manager) -> bool {
    matches!(manager.name, "helm" | "bringup")
}

/// Helm leaves no mark but its field manager on a chart's hooks and `crds/`, and any chart's look alike. They count
/// where the inventory lists them, or where their release is being taken over.
fn bears_our_marks(plan: &PlanData, key: &ObjectKey, live: &Value, is_recorded: bool) -> bool {
    let comes_with_release = |(_, item): (_, &Item)| {
        let component = &plan.stack.components[item.owner()];
        let is_installed = |it: ReleaseName| {
            !release::records(&plan.facts, &it.namespace, &it.name).is_empty()
                && !plan.inventories.foreign_releases.contains_key(&it)
        };
        item.role != Role::Ordinary
            && !plan.inventories.own.components.contains_key(&component.name)
            && component.release.as_ref().map(ReleaseName::of).is_some_and(is_installed)
    };
    let lacks_inventories = plan.facts.source == FactSource::Snapshot;
    // On a namespace, our manager may only have added a label.
    let is_managed = || key.kind != kinds::NAMESPACE && Manager::all_of(live).any(is_our_manager);
    live.annotation(MANAGED).is_some()
        || live.annotation(RELEASE_NAME).is_some()
        || is_managed() && (is_recorded || lacks_inventories || plan.items.with_key(key).any(comes_with_release))
}

/// Another tool that has applied all that the stack had in the object. An edit by hand is drift, and doesn't count.
pub(crate) fn successor(live: &Value) -> Option<String> {
    let entries = || live.items("metadata.managedFields").iter().filter(|entry| !entry.has("subresource"));
    let is_ours = |entry: &&Value| matches!(entry.text_or_empty("manager"), "helm" | "bringup");
    let ours: BTreeSet<_> = entries().filter(is_ours).flat_map(content_of).collect();
    let our_time = entries().filter(is_ours).map(|entry| entry.text_or_empty("time")).max().unwrap_or_default();
    let has_all = |entry: &&Value| {
        let (theirs, time) = (content_of(entry), entry.text_or_empty("time"));
        // Whoever had an object before the stack adopted it still shares the fields that stayed the same.
        let is_later = ours.is_empty() || time > our_time || time == our_time && theirs.len() > ours.len();
        !theirs.is_empty() && theirs.is_superset(&ours) && is_later
    };
    let declares = |entry: &&Value| entry["operation"] == "Apply" || entry["manager"] == "kubectl-client-side-apply";
    // Platforms apply pull secrets to every account.
    let mut others = entries().filter(|entry| !is_ours(entry) && declares(entry) && live["kind"] != "ServiceAccount");
    others.find(has_all).map(|entry| format!("`{}`", entry.text_or_empty("manager")))
}

/// The paths of a manager's fields outside `metadata`.
fn content_of(entry: &Value) -> BTreeSet<Vec<&str>> {
    let top = entry.entries("fieldsV1").filter(|(name, _)| !matches!(name.as_str(), "f:metadata" | "f:status"));
    let mut open: Vec<_> = top.map(|(name, inner)| (vec![name.as_str()], inner)).collect();
    let mut leaves = BTreeSet::new();
    while let Some((path, fields)) = open.pop() {
        let before = open.len();
        let inner = fields.entries("").filter(|(name, _)| *name != ".");
        open.extend(inner.map(|(name, inner)| ([&path[..], &[name]].concat(), inner)));
        leaves.extend((open.len() == before).then_some(path));
    }
    leaves
}

/// Who has a release whose records were read, if neither this stack nor one of the same state namespace does.
/// `chart` is the name of the chart that the stack has for it.
pub(crate) fn release_owner(plan: &PlanData, name: &ReleaseName, chart: Option<&str>) -> Option<String> {
    let newest = release::records(&plan.facts, &name.namespace, &name.name).pop()?;
    let is_recorded = plan.inventories.own.has_release(name);
    if let Some(mark) = Mark::on(newest) {
        let is_elsewhere = mark.state_namespace != plan.facts.state_namespace;
        return is_elsewhere.then(|| stack_elsewhere(&mark.installation(), &mark.state_namespace));
    }
    if let Some((stack, namespace)) = plan.inventories.elsewhere(|it| !is_recorded && it.has_release(name)) {
        return Some(stack_elsewhere(stack, namespace));
    }
    let record = release::decode(newest).filter(|_| newest.label("status") != Some("uninstalled"))?;
    let installed = record.text("chart.metadata.name").filter(|installed| Some(*installed) != chart)?;
    // Someone may have uninstalled the stack's release, and installed another under its name.
    let is_unrelated = || {
        let objects = release::objects(&record).unwrap_or_default();
        let own = &plan.inventories.own;
        let is_listed =
            |key: &ObjectKey| own.lists(key) || own.lists(&key.kind.named(Some(&name.namespace), &key.name));
        !objects.is_empty() && !objects.iter().any(|object| is_listed(&object.key))
    };
    (!is_recorded || is_unrelated()).then(|| format!("an install of the chart `{installed}`"))
}

/// Finds the stack's releases that are someone else's. It goes before any question about an object.
pub(crate) fn find_foreign_releases(plan: &mut PlanData) {
    let releases = plan.stack.components.iter().flat_map(|it| &it.release).filter(|_| !plan.options.adopt);
    let owned = releases.filter_map(|release| {
        let name = ReleaseName::of(release);
        let owner = release_owner(plan, &name, release.metadata.text("name"))?;
        Some((name, owner))
    });
    plan.inventories.foreign_releases = owned.collect();
}

/// The mark with which an item is compared. It is the live one wherever that will do, so that a mark alone is no reason
/// to write. A write that is due anyway brings the current one.
pub(crate) fn mark_for(plan: &PlanData, item: &Item, current: &str) -> Option<String> {
    let is_taken = |live: &Value| is_claimed(plan, &item.component, &item.key) && owner(plan, item, live).is_some();
    match plan.facts.store.live(&item.key).map(Live::peek).filter(|live| !is_taken(live)) {
        Some(live) => live.annotation(MANAGED).or(item.release.is_none().then_some(current)).map(str::to_owned),
        None => Some(current.to_owned()),
    }
}

/// Whether a hook finds a Namespace, a claim or a CRD of its name that it may update, and that stays another's.
pub(crate) fn is_borrowed_by_hook(plan: &PlanData, item: &Item, live: &Value) -> bool {
    Purge::of(&item.key.kind).is_some()
        && !is_claimed(plan, &item.component, &item.key)
        && owner(plan, item, live).is_some()
}

/// Whether a release's record leaves the item out, so that `helm uninstall` doesn't delete what is another's.
pub(crate) fn is_left_out_of_release(plan: &PlanData, item: &Item) -> bool {
    let is_anothers = |live: &Value| {
        let is_shared = plan.inventories.other_with(&item.key).is_some();
        owner(plan, item, live).is_some()
            || is_shared && ReleaseName::on(live) != ReleaseName::on(&item.marked_content())
    };
    item.role == Role::Ordinary
        && !is_claimed(plan, &item.component, &item.key)
        && plan.live(item).is_some_and(is_anothers)
}
