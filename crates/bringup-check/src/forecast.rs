//! The cluster as it will be: today's facts with the stack laid over them.

use std::collections::BTreeMap;

use bringup_model::{Apis, Finding, GroupKind, Json, ObjectKey, Role, glob, kinds};
use bringup_plan::webhook::{Request, Webhook};
use bringup_plan::{Change, FactSource, Item, ItemId, NodeSupply, Plan, PodTemplate, Presence, Query};
use serde_json::Value;

use super::admitted::Workload;
use super::{Answers, Right, Subject};

pub(crate) struct Forecast<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) answers: &'a Answers,
    pub(crate) namespaces: BTreeMap<String, Value>,
    /// The stack's and the cluster's. One that is in both is listed twice.
    pub(crate) webhooks: Vec<Registered<'a>>,
    pub(crate) nodes: Vec<&'a Value>,
    pub(crate) supplies: Vec<NodeSupply<'a>>,
    pub(crate) workloads: Vec<Workload<'a>>,
    /// The pods in the custom resources that this run writes.
    pub(crate) embedded: Vec<Workload<'a>>,
}

pub(crate) struct Registered<'a> {
    pub(crate) webhook: Webhook<'a>,
    pub(crate) configuration: &'a Value,
    pub(crate) is_live: bool,
}

/// Where an item's dry run can take place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DryRunPlace<'a> {
    Own,
    /// Its namespace is still to come. In this one, only validation means anything.
    StandIn(&'a str),
    Nowhere,
}

impl<'a> Forecast<'a> {
    pub(crate) fn new(plan: &'a Plan, answers: &'a Answers) -> Self {
        let configurations = [&kinds::MUTATING_WEBHOOKS, &kinds::VALIDATING_WEBHOOKS];
        let live = configurations.into_iter().flat_map(|kind| plan.facts.store.list(kind, None)).map(|it| (it, true));
        let shipped = plan.webhook_configurations().map(|(_, item)| (&item.body, false));
        let registered = |(configuration, is_live)| {
            Webhook::all_of(configuration).into_iter().map(move |webhook| Registered {
                webhook,
                configuration,
                is_live,
            })
        };
        let mut forecast = Self {
            plan,
            answers,
            namespaces: plan.namespace_labels(),
            webhooks: live.chain(shipped).flat_map(registered).collect(),
            nodes: plan.facts.nodes().collect(),
            supplies: plan.node_supplies(),
            workloads: Vec::new(),
            embedded: Vec::new(),
        };
        let workloads =
            plan.items.workloads().filter(|(_, item, it)| it.spec.is_object() && item.role != Role::Awaited);
        forecast.workloads =
            workloads.map(|(id, item, template)| Workload::new(&forecast, id, item, template)).collect();
        let is_instance = |item: &Item| {
            let rule = plan.knowledge.kind(&item.key.kind).and_then(|facts| facts.ready.as_ref());
            item.namespace().is_some() && !rule.is_some_and(|rule| rule.stored)
        };
        let custom = forecast.written().filter(|(_, item)| !Apis::is_builtin(&item.key.kind) && is_instance(item));
        let pods = custom.flat_map(|(id, item)| {
            PodTemplate::embedded(&item.body, &plan.knowledge).into_iter().map(move |template| (id, item, template))
        });
        forecast.embedded = pods.map(|(id, item, template)| Workload::new(&forecast, id, item, template)).collect();
        forecast
    }

    pub(crate) fn written(&self) -> impl Iterator<Item = (ItemId, &'a Item)> + Clone + use<'a> {
        self.plan.items.active().filter(|(_, item)| item.is_written())
    }

    pub(crate) fn workload(&self, id: ItemId) -> Option<&Workload<'a>> {
        self.workloads.binary_search_by_key(&id, |workload| workload.id).ok().map(|index| &self.workloads[index])
    }

    /// As [`Workload::downgrade_if_uncertain`], where the item is a workload.
    pub(crate) fn downgrade_if_uncertain(&self, id: ItemId, finding: Finding) -> Finding {
        match self.workload(id) {
            Some(workload) => workload.downgrade_if_uncertain(finding),
            None => finding,
        }
    }

    /// The workloads that this run writes, which are the ones whose pods can make it fail.
    pub(crate) fn written_workloads(&self) -> impl Iterator<Item = &Workload<'a>> {
        self.workloads.iter().filter(|workload| workload.item.is_written())
    }

    /// Those, and the pods in custom resources.
    pub(crate) fn written_pods(&self) -> impl Iterator<Item = &Workload<'a>> {
        self.written_workloads().chain(&self.embedded)
    }

    pub(crate) fn object(&self, key: &ObjectKey) -> Option<&'a Value> {
        let shipped = self.plan.items.with_key(key).find(|(_, item)| item.is_written());
        shipped.map(|(_, item)| &item.body).or_else(|| self.plan.facts.store.get(key))
    }

    pub(crate) fn objects(&self, kind: &GroupKind, namespace: Option<&str>) -> Vec<&'a Value> {
        let live = self.plan.facts.store.list(kind, namespace).map(|it| ((it.namespace(), it.name()), it));
        let shipped = self.plan.items.of_kind(kind).map(|(_, item)| item);
        let shipped =
            shipped.filter(|item| item.is_written() && (namespace.is_none() || item.namespace() == namespace));
        let all: BTreeMap<_, _> =
            live.chain(shipped.map(|item| ((item.namespace(), item.name()), &item.body))).collect();
        all.into_values().collect()
    }

    /// As the facts say, and absent also where the cluster doesn't serve the kind.
    pub(crate) fn presence(&self, key: &ObjectKey) -> Presence<'a> {
        let facts = &self.plan.facts;
        let is_unavailable = facts.unavailable_apis.iter().any(|api| api.starts_with(&format!("{}/", key.kind.group)));
        match facts.presence(key) {
            Presence::Unknown if !self.is_assumed() && !is_unavailable && facts.apis.preferred(&key.kind).is_none() => {
                Presence::Absent
            }
            known => known,
        }
    }

    pub(crate) fn is_assumed(&self) -> bool {
        self.plan.facts.source == FactSource::Assumed
    }

    pub(crate) fn is_admin(&self) -> Option<bool> {
        self.answers.allows(&Right::everything())
    }

    /// Whether the store holds the whole answer to a query of the checks.
    pub(crate) fn has_read(&self, query: &Query) -> bool {
        self.answers.read.contains(query) && !self.plan.facts.unread.contains_key(query)
    }

    pub(crate) fn writes(&self, key: &ObjectKey) -> bool {
        self.plan.items.with_key(key).any(|(_, item)| item.is_written())
    }

    pub(crate) fn writes_any(&self, kind: &GroupKind, namespace: Option<&str>) -> bool {
        self.plan.items.of_kind(kind).any(|(_, item)| item.is_written() && item.namespace() == namespace)
    }

    pub(crate) fn stand_in(&self) -> Option<&'a str> {
        let facts = &self.plan.facts;
        let is_usable = |name: &&str| matches!(facts.namespace(name), Presence::Present(it) if !it.is_terminating());
        ["default", &facts.default_namespace].into_iter().find(is_usable)
    }

    pub(crate) fn dry_run_place(&self, item: &Item) -> DryRunPlace<'a> {
        let Some(namespace) = item.namespace() else { return DryRunPlace::Own };
        match self.plan.facts.namespace(namespace) {
            Presence::Absent => self.stand_in().map_or(DryRunPlace::Nowhere, DryRunPlace::StandIn),
            _ => DryRunPlace::Own,
        }
    }

    /// The namespace in which the item's dry run takes place.
    pub(crate) fn dry_run_namespace<'i>(&self, item: &'i Item) -> Option<&'i str>
    where
        'a: 'i,
    {
        if let DryRunPlace::StandIn(name) = self.dry_run_place(item) { Some(name) } else { item.namespace() }
    }

    /// Whether the item's own dry run meets the same quotas, limit ranges and namespace labels as its write will.
    pub(crate) fn is_dry_run_faithful(&self, item: &Item) -> bool {
        self.dry_run_place(item) == DryRunPlace::Own
            && item.namespace().is_none_or(|name| {
                !self.writes(&kinds::NAMESPACE.named(None, name))
                    && !self.writes_any(&kinds::LIMIT_RANGE, Some(name))
                    && !self.writes_any(&kinds::RESOURCE_QUOTA, Some(name))
            })
    }

    pub(crate) fn labels_of(&self, namespace: Option<&str>) -> &Value {
        namespace.and_then(|name| self.namespaces.get(name)).unwrap_or(&Value::Null)
    }

    /// The write of an item, as admission will see it.
    pub(crate) fn request<'r>(&'r self, item: &'r Item) -> Option<Request<'r>> {
        let scope = if item.is(&kinds::NAMESPACE) { Some(item.name()) } else { item.namespace() };
        let operation = if item.change == Change::Update { "UPDATE" } else { "CREATE" };
        Some(Request {
            resource: item.resource.as_ref()?,
            object: &item.body,
            operation,
            namespace_labels: self.labels_of(scope),
        })
    }

    pub(crate) fn pod_request<'r>(&'r self, pod: &'r Value) -> Option<Request<'r>> {
        let resource = self.plan.apis.preferred(&kinds::POD)?;
        Some(Request { resource, object: pod, operation: "CREATE", namespace_labels: self.labels_of(pod.namespace()) })
    }

    /// A mutating webhook that may change the request in a way that no dry run has shown.
    pub(crate) fn mutator(&self, request: Request, was_shown: bool) -> Option<&'a str> {
        let is_inert = |name: &str| {
            Apis::is_builtin(&request.resource.kind)
                && self.plan.knowledge.inert_webhooks.iter().any(|it| glob(it, name))
        };
        let is_known = |it: &Registered| was_shown && (it.is_live || !self.writes(&ObjectKey::of(it.configuration)));
        let mutating = self.webhooks.iter().filter(|it| it.configuration["kind"] == *kinds::MUTATING_WEBHOOKS.kind);
        let receiving = mutating.filter(|it| !is_known(it) && it.webhook.receives(request));
        receiving.map(|it| it.webhook.name()).find(|name| !is_inert(name))
    }

    /// The result of the item's dry run, wherever that took place.
    pub(crate) fn accepted(&self, id: ItemId) -> Option<&'a Value> {
        self.answers.accepted(&Subject::Object(id))
    }

    pub(crate) fn gpu_nodes(&self) -> Vec<&'a Value> {
        self.nodes.iter().copied().filter(|node| self.plan.knowledge.is_gpu_node(node)).collect()
    }

    pub(crate) fn platform(&self) -> Option<&'a str> {
        Some(self.plan.facts.platform(&self.plan.knowledge)?.0)
    }
}
