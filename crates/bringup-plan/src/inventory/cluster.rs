//! The inventories of a cluster, and which of them is the run's own.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{Apis, DefaultNamespace, Fault, Finding, Json, ObjectKey, Stack, kinds};
use serde_json::Value;

use super::choice::{Choice, Invocation, Selection, installation_of};
use super::installation::Mark;
use super::rules::second_installation;
use super::{Installation, Inventory, InventoryName, MANAGED, ReleaseName, query};
use crate::fields::Manager;
use crate::item::UNNAMED;
use crate::{FactSource, Facts, Items, Query};

/// An inventory with what it is of.
#[derive(Clone, Debug)]
pub struct Stored {
    pub name: InventoryName,
    pub installation: Installation,
    pub inventory: Inventory,
}

impl Stored {
    fn decode(name: InventoryName, config_map: &Value, apis: &Apis) -> Result<Self, Fault> {
        let mut inventory = Inventory::decode(config_map)?;
        inventory.settle_scopes(apis);
        Ok(Self { installation: inventory.installation(&name), name, inventory })
    }

    /// The readable inventories of one stack's installations.
    pub fn of_stack(stack: &str, facts: &Facts) -> Vec<Self> {
        let all = config_maps(facts, Some(&facts.state_namespace)).filter(|(name, _)| name.may_be_of(stack));
        let all = all.filter_map(|(name, stored)| Self::decode(name, stored, &facts.apis).ok());
        all.filter(|it| it.installation.stack == stack).collect()
    }
}

/// A snapshot has the names of ConfigMaps, and none of their data.
fn config_maps<'a>(facts: &'a Facts, namespace: Option<&str>) -> impl Iterator<Item = (InventoryName, &'a Value)> {
    let all = facts.store.list_live(&kinds::CONFIG_MAP, namespace).filter(|_| facts.source == FactSource::Live);
    all.filter_map(|stored| Some((InventoryName::of(stored)?, &**stored)))
}

/// As they were before the run.
#[derive(Clone, Debug, Default)]
pub struct Inventories {
    pub own: Inventory,
    own_keys: BTreeSet<ObjectKey>,
    /// Where the run's inventory is, or will be. A stack without a name has none.
    pub name: Option<InventoryName>,
    /// What the run records itself as.
    pub installation: Option<Installation>,
    /// Those of other stacks, and of this stack's other installations.
    pub others: Vec<Stored>,
    /// For each object that one of those lists, the position of the first that does.
    listed_by_others: BTreeMap<ObjectKey, usize>,
    /// Those of other state namespaces, each with its namespace, if [`wanted_elsewhere`] called for them.
    elsewhere: Vec<(String, Stored)>,
    pub(crate) mark: Option<Mark>,
    /// The stack's releases that are someone else's, each with that owner.
    pub(crate) foreign_releases: BTreeMap<ReleaseName, String>,
    /// Why other stacks' inventories can't be read. That matters only to a run that deletes something.
    pub(crate) faults: Vec<Finding>,
}

impl Inventories {
    pub(crate) fn read(
        stack: &Stack,
        items: &Items,
        facts: &Facts,
        apis: &Apis,
        selection: Selection,
        findings: &mut Vec<Finding>,
    ) -> Self {
        let mut all = Self::default();
        let namespace = &facts.state_namespace;
        let mut siblings = Vec::new();
        for (name, config_map) in config_maps(facts, None) {
            let may_be_own = stack.name.as_ref().is_some_and(|stack| name.may_be_of(stack));
            match (Stored::decode(name, config_map, apis), config_map.namespace().filter(|it| it != namespace)) {
                (stored, Some(other)) => all.elsewhere.extend(stored.ok().map(|it| (other.to_owned(), it))),
                (Ok(stored), None) if stack.name.as_ref() == Some(&stored.installation.stack) => siblings.push(stored),
                (Ok(stored), None) => all.others.push(stored),
                (Err(fault), None) if may_be_own => findings.push(*fault),
                (Err(fault), None) => all.faults.push(*fault),
            }
        }
        let Some(name) = &stack.name else { return all.indexed() };
        let run = Invocation { stack, items, default_namespace: &facts.default_namespace, adopts: selection.adopts };
        let chosen = match selection.choice {
            Choice::ByFiles => run.choose(&siblings),
            Choice::Stored(name) => Ok(siblings.iter().position(|it| it.name == *name)),
            Choice::None => Ok(None),
        };
        let mut installation = installation_of(stack, name);
        match chosen {
            Ok(Some(position)) => {
                let own = siblings.remove(position);
                // An object may have seemed to take it only because its kind wasn't served yet.
                let may_take_default = stack.components.iter().any(|it| it.deferral.is_some())
                    || own.installation.namespace.as_ref() == Some(&facts.default_namespace);
                if selection.keeps_identity {
                    installation = own.installation;
                } else if may_take_default && stack.default_namespace == DefaultNamespace::Unused {
                    installation.namespace = own.installation.namespace;
                }
                (all.name, all.own) = (Some(own.name), own.inventory);
            }
            Ok(None) => findings.extend(second_installation::report(&installation, &siblings)),
            Err(finding) => findings.push(*finding),
        }
        let is_free = |name: &InventoryName| facts.store.get(&name.key(namespace)).is_none();
        all.name = all.name.or_else(|| InventoryName::all_for(name).find(is_free));
        all.mark = Some(Mark::new(&installation, namespace));
        all.installation = Some(installation);
        all.others.append(&mut siblings);
        all.indexed()
    }

    fn indexed(mut self) -> Self {
        self.own_keys = self.own.keys().cloned().collect();
        for (position, other) in self.others.iter().enumerate().rev() {
            self.listed_by_others.extend(other.inventory.keys().map(|key| (key.clone(), position)));
        }
        self
    }

    /// The value of [`MANAGED`] on what this run writes.
    pub fn mark(&self) -> String {
        self.mark.as_ref().map_or_else(|| UNNAMED.to_owned(), Mark::encode)
    }

    /// Whether the run's own inventory lists it.
    pub(crate) fn records(&self, key: &ObjectKey) -> bool {
        self.own_keys.contains(key)
    }

    /// Another installation that ships the object.
    pub fn other_with(&self, key: &ObjectKey) -> Option<&Installation> {
        self.listed_by_others.get(key).map(|position| &self.others[*position].installation)
    }

    pub fn other_with_release(&self, release: &ReleaseName) -> Option<&Installation> {
        self.others.iter().find(|other| other.inventory.has_release(release)).map(|it| &it.installation)
    }

    /// An installation whose inventory fits, with the other state namespace that it is in.
    pub(crate) fn elsewhere(&self, fits: impl Fn(&Inventory) -> bool) -> Option<(&Installation, &str)> {
        let found = self.elsewhere.iter().find(|(_, other)| fits(&other.inventory));
        found.map(|(namespace, other)| (&other.installation, namespace.as_str()))
    }
}

/// The inventories of all state namespaces, if an object of the stack is some installation's, its marks don't say
/// whose, and no inventory at hand lists it.
pub(crate) fn wanted_elsewhere(stack: &Stack, facts: &Facts) -> Option<Query> {
    stack.name.as_ref()?;
    let is_anonymous = |live: &Value| match live.annotation(MANAGED) {
        Some(mark) => mark == UNNAMED,
        None => Manager::all_of(live).any(|manager| manager.name == "helm"),
    };
    let at_hand = config_maps(facts, Some(&facts.state_namespace));
    let at_hand: Vec<_> = at_hand.filter_map(|(name, it)| Stored::decode(name, it, &facts.apis).ok()).collect();
    let listed: BTreeSet<_> = at_hand.iter().flat_map(|it| it.inventory.keys()).collect();
    let keys = stack.components.iter().flat_map(|it| &it.objects).map(|object| &object.key);
    let is_unlisted = keys
        .filter(|key| !listed.contains(key))
        .filter_map(|key| facts.store.live(key))
        .any(|it| is_anonymous(&it.peek()));
    is_unlisted.then(|| Query { namespace: None, ..query("") })
}
