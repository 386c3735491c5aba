//! A stack as it will be installed on one cluster.

use std::collections::{BTreeMap, BTreeSet};

use bringup_knowledge::Knowledge;
use bringup_model::{Apis, Component, Finding, GroupKind, Json, ObjectKey, ObjectPattern, Stack, did_you_mean, kinds};
use serde_json::{Value, json};

use crate::inventory::{Choice, Inventories};
use crate::release::ReleaseState;
use crate::removal::{Purge, Removal};
use crate::rules::{conflicting_copies::CONFLICTING_COPIES, unknown_name::UNKNOWN_NAME};
use crate::{Action, Facts, Grants, Graph, Item, ItemId, Items, Reference, StepId, assemble, products, references};

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of the command line")]
pub struct Options {
    /// The components to work on. Empty means all.
    pub only: Vec<String>,
    /// Remedies to switch off, beside those of the stack file.
    pub without_remedies: Vec<String>,
    /// Whether objects of other tools may be taken over.
    pub adopt: bool,
    /// Objects that may be deleted and created again, if an immutable field changes.
    pub recreate: Vec<ObjectPattern>,
    pub purges: Vec<Purge>,
    /// Whether what has left the stack stays for a later run to prune.
    pub keeps_leftovers: bool,
    /// Whether a component with an input that has become empty is pruned too.
    pub allows_empty: bool,
    pub skips_delete_hooks: bool,
    pub installation: Choice,
    /// Whether the selected components are to be deleted, and not installed.
    pub deletes: bool,
}

#[derive(Debug)]
pub struct Plan {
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
    crds: BTreeMap<GroupKind, ItemId>,
}

impl Plan {
    pub(crate) fn assemble(mut stack: Stack, mut facts: Facts, knowledge: Knowledge, options: Options) -> Self {
        crate::release::keep_unchanged(&mut stack, &facts, &knowledge, &options);
        facts.platform = Some(facts.platform(&knowledge).map(|(name, _)| name.clone()).unwrap_or_default());
        let mut findings = std::mem::take(&mut stack.findings);
        let apis = assemble::apis_after(&stack, &facts);
        let items = assemble::gather(&mut stack, &facts, &apis, &mut findings);
        let inventories = Inventories::read(&stack, &items, &facts, &apis, &options, &mut findings);
        Self {
            stack,
            facts,
            options,
            knowledge,
            apis,
            items,
            shipped: BTreeSet::new(),
            grants: Grants::default(),
            products: Vec::new(),
            releases: BTreeMap::new(),
            inventories,
            removal: Removal::default(),
            graph: Graph::default(),
            findings,
            crds: BTreeMap::new(),
        }
    }

    pub(crate) fn check_selection(&mut self) {
        // A component that has left the stack can be selected, to prune it alone.
        let departed = || self.inventories.own.components.keys();
        let names = || {
            let all = self.stack.components.iter().map(|component| &component.name).chain(departed());
            all.map(String::as_str).collect::<BTreeSet<_>>().into_iter()
        };
        for unknown in self.options.only.iter().filter(|name| !names().any(|known| known == *name)) {
            let help = did_you_mean(unknown, names())
                .unwrap_or_else(|| format!("it has {}", bringup_model::quoted_list(names())));
            self.findings.push(UNKNOWN_NAME.error(format!("the stack has no component `{unknown}`")).help(help));
        }
    }

    pub(crate) fn is_selected(&self, item: &Item) -> bool {
        let only = &self.options.only;
        only.is_empty() || item.components.iter().any(|index| only.contains(&self.stack.components[*index].name))
    }

    pub(crate) fn drop_unselected(&mut self) {
        if !self.options.only.is_empty() {
            self.items = std::mem::take(&mut self.items).into_iter().filter(|item| self.is_selected(item)).collect();
            let only = &self.options.only;
            self.findings.retain(|it| {
                it.component.as_ref().is_none_or(|name| only.contains(name)) || it.rule.name == CONFLICTING_COPIES.name
            });
        }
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
            Action::Resolve => format!("the turn of {component}"),
            Action::Finish => format!("component {component}"),
        }
    }

    /// Whether one component waits for another by this edge. An object that both ship joins them in no order.
    pub fn crosses_components(&self, edge: &crate::Edge) -> bool {
        let (from, to) = (&self.graph[edge.from], &self.graph[edge.to]);
        from.component != to.component
            && from.item().is_none_or(|item| !self.items[item].components.contains(&to.component))
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }
}
