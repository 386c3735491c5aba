//! Who in the stack brings a thing about: a kind, an object, a webhook's answers, a node's labels.

use std::collections::BTreeSet;

use bringup_knowledge::OperatorFacts;
use bringup_model::{Apis, FieldPath, GroupKind, Json, ObjectKey, Provided, Selector, glob, kinds};
use serde_json::Value;

use crate::olm::provided;
use crate::webhook::Webhook;
use crate::{Item, ItemId, PlanData, Reference, SUBSCRIPTION, rule_allows};

#[derive(Clone, Debug)]
pub enum KindSource {
    Crd(ItemId),
    ApiService(ItemId),
    /// It is served already.
    Cluster,
    /// These items create its CRD when they run.
    RunTime {
        component: usize,
        registrars: Vec<ItemId>,
    },
    Unknown,
}

#[derive(Clone, Debug)]
pub enum Provider {
    /// The stack has the object itself: as an ordinary one, as a hook, or as both.
    Shipped(Vec<ItemId>),
    /// An operator makes it for this item, as cert-manager makes a Certificate's Secret.
    Producer(ItemId),
    /// This component says so under `provides`.
    Declared(usize),
    /// This Job has the name in its command and doesn't use the object itself, or is a hook with the right to create it.
    Guessed(ItemId),
}

/// Labels and resources that nodes have once an item is ready.
#[derive(Clone, Debug)]
pub struct NodeSupply<'a> {
    pub item: ItemId,
    labels: &'a [String],
    resources: &'a [String],
}

impl NodeSupply<'_> {
    pub fn gives_label(&self, label: &str) -> bool {
        self.labels.iter().any(|pattern| glob(pattern, label))
    }

    pub fn gives_resource(&self, resource: &str) -> bool {
        self.resources.iter().any(|pattern| glob(pattern, resource))
    }
}

pub(crate) fn kind_source(plan: &PlanData, kind: &GroupKind, version: &str) -> KindSource {
    let known = known_kind_source(plan, kind, version);
    known.or_else(|| registered_by(plan, provided::possible_sources(plan, kind))).unwrap_or(KindSource::Unknown)
}

/// Without the guess that it comes with an operator whose package can't be read.
pub(crate) fn known_kind_source(plan: &PlanData, kind: &GroupKind, version: &str) -> Option<KindSource> {
    if let Some(crd) = plan.shipped_crd(kind) {
        return Some(KindSource::Crd(crd));
    }
    let api = kinds::API_SERVICE.named(None, &format!("{version}.{}", kind.group));
    if let Some((service, _)) = plan.items.with_key(&api).next() {
        return Some(KindSource::ApiService(service));
    }
    if plan.facts.apis.find(kind, version).is_some() {
        return Some(KindSource::Cluster);
    }
    let declares = |provided: &Provided| matches!(provided, Provided::Kind(other) if other == kind);
    if let Some((component, _)) = plan.components().find(|(_, it)| it.provides.iter().any(|it| declares(&it.value))) {
        return Some(KindSource::RunTime { component, registrars: workers_of(plan, component) });
    }
    registered_by(plan, registrars_of(plan, kind))
}

fn registered_by(plan: &PlanData, registrars: Vec<ItemId>) -> Option<KindSource> {
    Some(KindSource::RunTime { component: plan.items[*registrars.first()?].owner(), registrars })
}

fn registrars_of(plan: &PlanData, kind: &GroupKind) -> Vec<ItemId> {
    let operator = plan.knowledge.operator_of(kind).map(|(_, operator)| operator);
    let registers = |(_, item): &(ItemId, &Item)| {
        let registration = plan.knowledge.kind(&item.key.kind).and_then(|facts| facts.registers.as_ref());
        registration.is_some_and(|it| {
            it.group == kind.group && FieldPath::from(it.kind_path.as_str()).find(&item.body) == &*kind.kind
        }) || provided::offers_kind(plan, item, kind)
            || operator.is_some_and(|it| is_instance(it, item) && (it.registers_crds || item.is(&SUBSCRIPTION)))
                && !provided::rules_kind_out(plan, item, kind)
    };
    plan.items.active().filter(registers).map(|(id, _)| id).collect()
}

/// Who provides what `user` refers to. The cluster's own objects aren't considered.
pub(crate) fn provider(plan: &PlanData, reference: &Reference, user: ItemId) -> Option<Provider> {
    let target = &reference.target;
    let mut copies: Vec<ItemId> = plan.items.with_key(target).map(|(id, _)| id).collect();
    if copies.is_empty() && target.namespace.is_none() {
        copies =
            plan.items.of_kind(&target.kind).filter(|(_, it)| reference.is_met_by(&it.key)).map(|(id, _)| id).collect();
    }
    if !copies.is_empty() {
        return Some(Provider::Shipped(copies));
    }
    if let Some((_, producer)) = plan.products.iter().find(|(product, _)| reference.is_met_by(&product.target)) {
        return Some(Provider::Producer(*producer));
    }
    let declares = |provided: &Provided| matches!(provided, Provided::Object(pattern) if pattern.matches(target));
    if let Some((component, _)) = plan.components().find(|(_, it)| it.provides.iter().any(|it| declares(&it.value))) {
        return Some(Provider::Declared(component));
    }
    if !Apis::is_builtin(&target.kind) {
        return installing_hook(plan, &target.kind, user).map(Provider::Guessed);
    }
    if target.kind != kinds::SECRET && target.kind != kinds::CONFIG_MAP {
        return None;
    }
    let jobs = plan.items.of_kind(&kinds::JOB).chain(plan.items.of_kind(&kinds::POD)).filter(|(id, job)| {
        *id != user
            && job.template().is_some_and(|template| template.runs_to_completion() && template.mentions(&target.name))
            && !job.references.iter().any(|own| own.target == *target)
    });
    let earliest = |(_, job): &(ItemId, &Item)| match job.events.first() {
        Some(event) => 2 * usize::from(event.name().starts_with("post-")),
        None => 1,
    };
    jobs.min_by_key(earliest).map(|(id, _)| Provider::Guessed(id))
}

/// A chart can't ship objects that its own webhook must admit, so it may have a hook create them afterwards.
fn installing_hook(plan: &PlanData, kind: &GroupKind, user: ItemId) -> Option<ItemId> {
    let plural = &plan.apis.preferred(kind)?.plural;
    let creates = |rule: &&Value| {
        rule.texts("resources").any(|listed| listed == plural) && rule_allows(rule, "create", &kind.group, plural)
    };
    let mut hooks = plan.items.of_kind(&kinds::JOB).filter(|(id, job)| *id != user && job.hook().is_some());
    hooks.find(|(id, _)| plan.grants.rules(&plan.items, *id).iter().any(creates)).map(|(id, _)| id)
}

/// The parts of a component that do something when they run: its workloads, or else its custom resources.
pub(crate) fn workers_of(plan: &PlanData, component: usize) -> Vec<ItemId> {
    let own = plan.items.active().filter(|(_, item)| item.components.contains(&component));
    let runs = |item: &Item| item.template().is_some() || item.is(&SUBSCRIPTION);
    let workloads: Vec<_> = own.clone().filter(|(_, item)| runs(item)).map(|(id, _)| id).collect();
    if !workloads.is_empty() {
        return workloads;
    }
    own.filter(|(_, item)| !Apis::is_builtin(&item.key.kind)).map(|(id, _)| id).collect()
}

/// The stack's workloads behind a Service.
pub(crate) fn backends_of(plan: &PlanData, service: &ObjectKey) -> Vec<ItemId> {
    let shipped = plan.items.with_key(service).next().map(|(_, item)| &item.body);
    let Some(body) = shipped.or_else(|| plan.facts.store.get(service)) else { return Vec::new() };
    let selector = Selector::of_labels(body.at("spec.selector"));
    let serving = plan.items.workloads_in(service.namespace()).filter(|(.., template)| {
        !selector.0.is_empty()
            && selector.matches(template.labels())
            && template.starts_pods()
            && !template.runs_to_completion()
    });
    serving.map(|(id, ..)| id).collect()
}

pub(crate) fn is_backend_of(plan: &PlanData, workload: ItemId, configuration: ItemId) -> bool {
    let webhooks = Webhook::all_of(&plan.items[configuration].body);
    let services: BTreeSet<_> = webhooks.iter().filter_map(Webhook::service).collect();
    services.iter().any(|service| backends_of(plan, service).contains(&workload))
}

/// The stack's operators for a custom kind: those known for it, or else those that may write its status.
pub(crate) fn controllers_of(plan: &PlanData, kind: &GroupKind) -> Vec<ItemId> {
    if Apis::is_builtin(kind) {
        return Vec::new();
    }
    let lasting = plan.items.active().filter(|(_, item)| item.template().is_none_or(|it| !it.runs_to_completion()));
    let operator = plan.knowledge.operator_of(kind).map(|(_, operator)| operator);
    let is_known =
        |item: &Item| operator.is_some_and(|it| is_instance(it, item)) || provided::offers_kind(plan, item, kind);
    let known: Vec<_> = lasting.clone().filter(|(_, item)| is_known(item)).collect();
    let status = plan.apis.preferred(kind).map(|resource| format!("{}/status", resource.plural));
    let writes_status = |rule: &&Value| {
        let allows =
            |status: &String| ["update", "patch"].iter().any(|verb| rule_allows(rule, verb, &kind.group, status));
        rule.texts("apiGroups").any(|group| group == kind.group) && status.as_ref().is_some_and(allows)
    };
    let by_rights = lasting.filter(|(id, _)| plan.grants.rules(&plan.items, *id).iter().any(writes_status));
    let found = if known.is_empty() { by_rights.collect() } else { known };
    found.into_iter().map(|(id, _)| id).collect()
}

/// Where an operator will start pods for this item. For a cluster-wide one, that is beside the operator.
pub(crate) fn operand_namespaces(plan: &PlanData, item: &Item) -> BTreeSet<String> {
    if plan.knowledge.kind(&item.key.kind).is_none_or(|facts| facts.operand_priority_class.is_none()) {
        return BTreeSet::new();
    }
    if let Some(own) = item.namespace().or_else(|| plan.live(item)?.text("status.namespace")) {
        return [own.to_owned()].into();
    }
    let operator = plan.knowledge.operator_of(&item.key.kind).map(|(_, operator)| operator);
    let deployments = plan.facts.store.list(&kinds::DEPLOYMENT, None);
    let live = deployments.filter(|it| operator.is_some_and(|operator| operator.runs_in(it.at("spec.template.spec"))));
    let shipped = controllers_of(plan, &item.key.kind).into_iter().map(|id| &plan.items[id].body);
    shipped.chain(live).filter_map(|it| Some(it.namespace()?.to_owned())).collect()
}

pub(crate) fn node_supplies(plan: &PlanData) -> Vec<NodeSupply<'_>> {
    let mut supplies = Vec::new();
    for (id, item) in plan.items.active().filter(|(_, item)| item.hook().is_none()) {
        let by_kind = plan.knowledge.kind(&item.key.kind).map(|facts| (&facts.node_labels, &facts.node_resources));
        let may_run_one = item.is(&SUBSCRIPTION) || item.template().is_some();
        let operators = plan.knowledge.operators.values().filter(|it| may_run_one && is_instance(it, item));
        let all = by_kind.into_iter().chain(operators.map(|facts| (&facts.node_labels, &facts.node_resources)));
        let giving = all.filter(|(labels, resources)| !labels.is_empty() || !resources.is_empty());
        supplies.extend(giving.map(|(labels, resources)| NodeSupply { item: id, labels, resources }));
    }
    supplies
}

/// Whether the item runs the operator, itself or through OLM.
fn is_instance(operator: &OperatorFacts, item: &Item) -> bool {
    match item.template() {
        Some(template) => operator.runs_in(template.spec),
        None => item.is(&SUBSCRIPTION) && operator.packages.iter().any(|package| item.at("spec.name") == package),
    }
}
