//! What a cluster has of a stack that has no revisions, read from Helm's records and from the live objects.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{Component, Json, Object, ObjectKey, Origin, Release, Role, Stack, kinds};

use super::content::Content;
use super::restore::drop_needs_of_others;
use crate::inventory::{Entry, ReleaseName};
use crate::{Facts, Live, PlanData, Query, fields, release, wanted};

/// The inventory's components, and those whose Helm release someone else may have installed.
fn entries(plan: &PlanData) -> BTreeMap<String, Entry> {
    let mut entries = plan.inventories.own.components.clone();
    for (_, component) in plan.components() {
        let own = component.release.as_ref().map(ReleaseName::of).filter(|it| !plan.inventories.own.has_release(it));
        if let Some(name) = own.filter(|it| release::deployed(&plan.facts, &it.namespace, &it.name).is_some()) {
            entries.entry(component.name.clone()).or_default().releases.insert(name);
        }
    }
    entries
}

/// What [`components`] needs, beside the plan's own facts.
pub fn wanted(plan: &PlanData) -> Vec<Query> {
    let entries = entries(plan);
    let keys = entries
        .values()
        .flat_map(|it| it.objects.iter().filter(|key| it.releases.is_empty() || key.kind == kinds::CRD));
    let releases = entries.values().flat_map(|it| &it.releases).map(|it| release::query(&it.namespace, &it.name));
    releases.chain(wanted::batched(keys.map(|key| (key.clone(), None)).collect(), &plan.facts)).collect()
}

/// `None` stands for a component that can't be read, or whose first install never finished.
pub fn components(plan: &PlanData, facts: &Facts) -> Vec<(String, Option<Component>)> {
    let read = |(name, entry): (String, Entry)| {
        let current = plan.stack.components.iter().find(|it| it.name == name);
        let (needs, provides, owns, timeout, imported) = current
            .map(|it| (it.needs.clone(), it.provides.clone(), it.owns.clone(), it.timeout, it.imported))
            .unwrap_or_default();
        let header = Component { name: name.clone(), needs, provides, owns, timeout, imported, ..Component::default() };
        let reads_secret = entry.reads_secret || current.is_some_and(|it| it.reads_secret);
        (name, with_objects(Component { reads_secret, ..header }, &entry, facts))
    };
    entries(plan).into_iter().map(read).collect()
}

/// For a stack without a name, whose failed upgrades have left the deployed revisions of its releases as they were.
pub fn deployed_releases(plan: &PlanData, is_wanted: impl Fn(&Component) -> bool) -> Stack {
    let wanted: BTreeSet<_> = plan.stack.components.iter().filter(|it| is_wanted(it)).map(|it| &it.name).collect();
    let mut stack = Stack { components: Vec::new(), findings: Vec::new(), ..plan.stack.clone() };
    for component in components(plan, &plan.facts).into_iter().filter(|it| wanted.contains(&it.0)).filter_map(|it| it.1)
    {
        let (stored, _) = Content::of(&component, component.objects.iter(), None);
        let (content, restores) =
            (serde_json::from_value::<Content>(stored), component.release.and_then(|it| it.restores));
        stack.components.extend(content.map(|it| it.into_component(&component.name, "Helm's record", restores)));
    }
    drop_needs_of_others(&mut stack);
    stack
}

fn with_objects(mut component: Component, entry: &Entry, facts: &Facts) -> Option<Component> {
    let live = |key: &ObjectKey, role: Role| {
        let object = |live: &Live| Object { role, ..Object::new(fields::as_written(&live.peek()), Origin::Generated) };
        facts.read(key).ok().map(|live| live.map(object))
    };
    if entry.releases.is_empty() {
        let objects = entry.objects.iter().map(|key| live(key, Role::Ordinary)).collect::<Option<Vec<_>>>()?;
        component.objects = objects.into_iter().flatten().collect();
        return entry.unfinished.is_none().then_some(component);
    }
    let deployed = |it: &ReleaseName| Some((it.clone(), release::deployed(facts, &it.namespace, &it.name)?));
    let (ReleaseName { namespace, name }, secret) = entry.releases.iter().find_map(deployed)?;
    let mut record = release::decode(secret)?;
    component.objects = release::placed_objects(&record, &namespace, &facts.apis)?;
    let recorded: BTreeSet<_> = component.objects.iter().map(|object| object.key.clone()).collect();
    for key in entry.objects.iter().filter(|key| key.kind == kinds::CRD && !recorded.contains(key)) {
        component.objects.extend(live(key, Role::ChartCrd)?.filter(|crd| crd.has("spec")));
    }
    let namespaces = entry.objects.iter().filter(|key| key.kind == kinds::NAMESPACE);
    component.namespace = namespaces.map(|key| key.name.clone()).find(|it| *it == namespace);
    let mut take = |pointer| record.pointer_mut(pointer).map(serde_json::Value::take).unwrap_or_default();
    component.release = Some(Release {
        name,
        namespace,
        metadata: take("/chart/metadata"),
        default_values: take("/chart/values"),
        values: take("/config"),
        restores: Some(release::revision_of(secret)),
        ..Release::default()
    });
    Some(component)
}
