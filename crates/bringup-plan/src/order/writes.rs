//! The requests that an install sends or causes, as admission sees them.

use std::collections::BTreeMap;

use bringup_model::{ApiResource, Apis, Json, kinds};
use serde_json::Value;

use crate::webhook::{Request, Webhook};
use crate::{Change, Item, ItemId, PlanData, PodTemplate};

pub(super) struct Writes<'a> {
    pub(super) namespaces: BTreeMap<String, Value>,
    /// In each group, the kinds alone can't tell one write from another.
    groups: Vec<Vec<AdmittedWrite<'a>>>,
}

pub(super) struct AdmittedWrite<'a> {
    pub(super) id: ItemId,
    pub(super) item: &'a Item,
    pub(super) resource: ApiResource,
    /// What controllers will create for it.
    later: Vec<(&'a ApiResource, Value)>,
}

impl<'a> Writes<'a> {
    pub(super) fn of(plan: &'a PlanData) -> Self {
        let mut groups: BTreeMap<_, Vec<AdmittedWrite>> = BTreeMap::new();
        let admission = [
            &kinds::MUTATING_WEBHOOKS,
            &kinds::VALIDATING_WEBHOOKS,
            &kinds::ADMISSION_POLICY,
            &kinds::ADMISSION_POLICY_BINDING,
        ];
        if admission.iter().all(|kind| plan.items.of_kind(kind).next().is_none()) {
            return Self { namespaces: BTreeMap::new(), groups: Vec::new() };
        }
        for (id, item) in plan.items.active() {
            let Some(resource) = item.resource.clone().or_else(|| guessed_resource(item)) else { continue };
            let write = AdmittedWrite { id, item, resource, later: by_controllers(plan, item) };
            groups
                .entry((&item.key.kind, item.version(), write.later.is_empty(), item.namespace().is_some()))
                .or_default()
                .push(write);
        }
        Self { namespaces: plan.namespace_labels(), groups: groups.into_values().collect() }
    }

    /// Those whose kinds one of the webhooks covers.
    pub(super) fn near(&self, webhooks: &[Webhook]) -> Vec<&AdmittedWrite<'a>> {
        let is_covered = |write: &AdmittedWrite| {
            let mut resources = write.later.iter().map(|(resource, _)| *resource).chain([&write.resource]);
            resources.any(|resource| {
                webhooks.iter().any(|it| it.covers(resource, "CREATE") || it.covers(resource, "UPDATE"))
            })
        };
        let mut writes: Vec<_> = self.groups.iter().filter(|group| is_covered(&group[0])).flatten().collect();
        writes.sort_by_key(|write| write.id);
        writes
    }

    pub(super) fn reaches(&self, write: &AdmittedWrite, webhook: &Webhook) -> bool {
        let AdmittedWrite { item, resource, later, .. } = write;
        let scope = if item.is(&kinds::NAMESPACE) { Some(item.name()) } else { item.namespace() };
        let namespace_labels = scope.and_then(|name| self.namespaces.get(name)).unwrap_or(&Value::Null);
        let operation = if matches!(item.change, Change::Create | Change::Replace) { "CREATE" } else { "UPDATE" };
        let later =
            later.iter().map(|(resource, object)| Request { resource, object, operation: "CREATE", namespace_labels });
        later
            .chain([Request { resource, object: &item.body, operation, namespace_labels }])
            .any(|it| webhook.receives(it))
    }
}

fn by_controllers<'a>(plan: &'a PlanData, item: &Item) -> Vec<(&'a ApiResource, Value)> {
    let Some(template) = item.template().filter(PodTemplate::starts_pods) else { return Vec::new() };
    let resources =
        template.intermediate_kind().into_iter().chain([&kinds::POD]).filter_map(|kind| plan.apis.preferred(kind));
    resources.map(|resource| (resource, template.pod())).collect()
}

/// A kind that is registered at run time has no known plural yet.
fn guessed_resource(item: &Item) -> Option<ApiResource> {
    let singular = item.key.kind.kind.to_lowercase();
    let plural = match singular.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o'])) {
        Some(stem) => format!("{stem}ies"),
        None => format!("{singular}{}", if singular.ends_with('s') { "es" } else { "s" }),
    };
    let resource = ApiResource::new(item.key.kind.clone(), item.version(), &plural, item.namespace().is_some());
    (!Apis::is_builtin(&resource.kind)).then_some(resource)
}
