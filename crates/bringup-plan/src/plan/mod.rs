//! A stack as it will be installed on one cluster.

pub(crate) mod removal;
pub(crate) mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use bringup_knowledge::Knowledge;
use bringup_model::{Apis, Component, Finding, GroupKind, Json, ObjectKey, Revision, Rule, Stack, kinds};
use serde_json::{Map, Value, json};

use self::removal::Removal;
use crate::Options;
use crate::inventory::Inventories;
use crate::{Action, Facts, Grants, Graph, Item, ItemId, Items, Reference, StepId, products, references};

/// What a [`crate::Plan`] holds. No other crate can make one, or borrow one mutably.
#[derive(Debug)]
pub struct PlanData {
    /// Its components' objects have moved to `items`.
    pub stack: Stack,
    pub facts: Facts,
    pub options: Options,
    pub knowledge: Knowledge,
    /// What the cluster will serve once the stack's CRDs are in.
    pub apis: Apis,
    /// The objects of the selected components, and those that remedies add.
    pub items: Items,
    /// The keys of all components' objects, selected or not.
    pub shipped: BTreeSet<ObjectKey>,
    pub grants: Grants,
    /// What operators will make, each with the item that makes them do so.
    pub products: Vec<(Reference, ItemId)>,
    /// By component, for those that are Helm releases.
    pub releases: BTreeMap<usize, ReleaseState>,
    pub inventories: Inventories,
    /// Empty without a cluster.
    pub removal: Removal,
    pub graph: Graph,
    pub findings: Vec<Finding>,
    pub(crate) crds: BTreeMap<GroupKind, ItemId>,
}

#[derive(Clone, Debug)]
pub struct ReleaseState {
    /// Whether a revision was ever deployed.
    pub is_installed: bool,
    /// Whether a new revision is due.
    pub is_changed: bool,
    /// Whether the deployed revision's record must be stored again, for Helm to be able to read it.
    pub is_unreadable: bool,
    /// The newest revision, or 0.
    pub revision: i64,
    /// The chart's version in the newest revision.
    pub chart_version: Option<String>,
    /// What the chart is told if it has changed.
    pub(crate) next: Revision,
    /// While it isn't installed, the kinds and names of the hooks in its failed revisions.
    pub(crate) attempted_hooks: BTreeSet<(GroupKind, String)>,
    pub(crate) first_deployed: Option<String>,
    /// Those of `helm install --labels`, which pass from each revision to the next.
    pub(crate) labels: Map<String, Value>,
}

impl PlanData {
    pub(crate) fn is_selected(&self, item: &Item) -> bool {
        let only = &self.options.only;
        only.is_empty() || item.components.iter().any(|index| only.contains(&self.stack.components[*index].name))
    }

    pub(crate) fn index(&mut self) {
        self.crds = self.items.of_kind(&kinds::CRD).map(|(id, crd)| (GroupKind::defined_by(&crd.body), id)).collect();
        for item in self.items.iter_mut() {
            item.references = references(&item.body, &self.knowledge, &self.apis);
        }
        self.grants = Grants::of(&self.items);
        let made = |(id, item): (ItemId, &Item)| {
            products(&item.body, &self.knowledge, &self.apis).into_iter().map(move |it| (it, id))
        };
        self.products = self.items.active().flat_map(made).collect();
    }

    /// The selected components, with their indices.
    pub fn components(&self) -> impl Iterator<Item = (usize, &Component)> {
        let only = &self.options.only;
        self.stack
            .components
            .iter()
            .enumerate()
            .filter(|(_, component)| only.is_empty() || only.contains(&component.name))
    }

    /// The object of a step that has one.
    pub fn item_at(&self, step: StepId) -> Option<&Item> {
        self.graph[step].item().map(|item| &self.items[item])
    }

    pub fn shipped_crd(&self, kind: &GroupKind) -> Option<ItemId> {
        self.crds.get(kind).copied()
    }

    /// The CRD that will be in force: the stack's, or else the cluster's.
    pub fn crd(&self, kind: &GroupKind) -> Option<&Value> {
        if let Some(id) = self.shipped_crd(kind) {
            return Some(&self.items[id].body);
        }
        let name = format!("{}.{}", self.apis.preferred(kind)?.plural, kind.group);
        self.facts.store.get(&kinds::CRD.named(None, &name))
    }

    /// `None` if it is absent, or if there is no cluster. A plan with an item whose read failed is never run.
    pub fn live(&self, item: &Item) -> Option<&Value> {
        self.facts.store.get(&item.key)
    }

    pub fn webhook_configurations(&self) -> impl Iterator<Item = (ItemId, &Item)> {
        self.items.of_kind(&kinds::MUTATING_WEBHOOKS).chain(self.items.of_kind(&kinds::VALIDATING_WEBHOOKS))
    }

    /// The stack's CRDs that admission depends on and that the cluster doesn't serve yet.
    pub fn missing_admission_crds(&self) -> Vec<ItemId> {
        let is_missing = |crd: &Item| {
            self.facts.apis.preferred(&GroupKind::defined_by(&crd.body)).is_none() || self.live(crd).is_none()
        };
        let crds = self
            .items
            .of_kind(&kinds::CRD)
            .filter(|(_, crd)| self.knowledge.is_admission_crd(&crd.body) && is_missing(crd));
        crds.map(|(id, _)| id).collect()
    }

    /// The labels that each namespace of the cluster or the stack will have.
    pub fn namespace_labels(&self) -> BTreeMap<String, Value> {
        let mut all: BTreeMap<String, Value> = BTreeMap::new();
        let used = self.items.active().filter_map(|(_, item)| item.namespace()).chain(["default"]);
        let live = self.facts.store.list(&kinds::NAMESPACE, None);
        let defined = live.chain(self.items.of_kind(&kinds::NAMESPACE).map(|(_, item)| &item.body));
        for (name, labels) in
            used.map(|name| (name, &Value::Null)).chain(defined.map(|it| (it.name(), it.at("metadata.labels"))))
        {
            let known = all.entry(name.to_owned()).or_insert_with(|| json!({"kubernetes.io/metadata.name": name}));
            labels.entries("").for_each(|(key, value)| known[key] = value.clone());
        }
        for (_, item) in self.items.of_kind(&kinds::NAMESPACE).filter(|(_, item)| item.is_written()) {
            if let (Some(live), Some(Value::Object(labels))) = (self.live(item), all.get_mut(item.name())) {
                let after = item.applied_to(live);
                labels.retain(|key, _| live.label(key).is_none() || after.label(key).is_some());
            }
        }
        all
    }

    /// Names a step so that a later plan for the same stack names it alike.
    pub fn describe(&self, step: StepId) -> String {
        let component = &self.stack.components[self.graph[step].component].name;
        match &self.graph[step].action {
            Action::Apply(item) => self.items[*item].key.to_string(),
            Action::Hook(item, event) => format!("{} ({} hook)", self.items[*item].key, event.name()),
            Action::FinishHooks(event) => format!("the {} hooks of {component}", event.name()),
            Action::AwaitKind { kind, version } => format!("the kind {kind} ({version})"),
            Action::Barrier { level } => format!("run level {level} of {component}"),
            Action::Resolve => format!("the rendering of {component}"),
            Action::Finish => format!("component {component}"),
        }
    }

    /// Whether one component waits for another by this edge. An object that both ship joins them in no order.
    pub fn crosses_components(&self, edge: &crate::Edge) -> bool {
        let (from, to) = (&self.graph[edge.from], &self.graph[edge.to]);
        from.component != to.component
            && from.item().is_none_or(|item| !self.items[item].components.contains(&to.component))
    }

    /// Whether this run may delete what is recorded under a component's name.
    pub fn may_remove_from(&self, name: &str) -> bool {
        let Self { options, stack, .. } = self;
        let is_provisional = || stack.components.iter().any(|it| it.name == name && it.deferral.is_some());
        (options.only.is_empty() || options.only.iter().any(|it| it == name)) && (options.deletes || !is_provisional())
    }

    /// Whether the component is still there after this run.
    pub(crate) fn keeps_component(&self, name: &str) -> bool {
        self.stack.components.iter().any(|it| it.name == name) && !(self.options.deletes && self.may_remove_from(name))
    }

    pub fn uses_remedy(&self, rule: &Rule) -> bool {
        let setting = |name: &str| self.stack.remedies.get(name).map(|it| it.value);
        let is_refused = self.options.without_remedies.iter().any(|name| name == rule.name || name == "all");
        !is_refused && setting(rule.name).or_else(|| setting("all")).unwrap_or(true)
    }

    pub fn default_namespace(&self, item: &Item) -> &str {
        self.facts.namespace_for(&self.stack.components[item.owner()])
    }

    /// The key under which an item is recorded. One whose kind isn't served yet is taken to be namespaced.
    pub(crate) fn recorded_key(&self, item: &Item) -> ObjectKey {
        let is_unsettled = item.namespace().is_none() && self.apis.preferred(&item.key.kind).is_none();
        let namespace = if is_unsettled { Some(self.default_namespace(item)) } else { item.namespace() };
        item.key.kind.named(namespace, &item.key.name)
    }

    /// The components in which the run writes or deletes anything, as far as this plan can tell.
    pub fn changed_components(&self) -> BTreeSet<&str> {
        let Removal { objects, releases, replacements, .. } = &self.removal;
        let is_changed = |(id, item): &(ItemId, &Item)| {
            item.is_written() || matches!(replacements.get(id), Some(verdict::Verdict::Delete(_)))
        };
        let written = self.items.iter().filter(is_changed).flat_map(|(_, item)| item.components.iter().copied());
        let released =
            self.components().map(|it| it.0).filter(|it| self.releases.get(it).is_some_and(|it| it.is_changed));
        let installed =
            written.chain(released).filter(|_| !self.options.deletes).map(|it| &self.stack.components[it].name);
        let removed = objects.iter().map(|it| &it.component).chain(releases.iter().map(|it| &it.component));
        installed.chain(removed).map(String::as_str).collect()
    }

    /// A playbook runs each time, and nobody knows beforehand what it will do.
    pub fn may_change_anything(&self) -> bool {
        let acts = |it: &Component| it.is_external && it.preview.as_ref().is_none_or(|preview| preview.writes > 0);
        !self.changed_components().is_empty() || self.components().any(|(_, component)| acts(component))
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }
}
