//! Changes that make an operator evict the workloads on its nodes.

use std::fmt;

use bringup_knowledge::Disrupts;
use bringup_model::{FieldPath, Json, ObjectKey, Selector, count, glob, kinds, quoted_list};
use serde_json::Value;

use crate::fields::{Manager, covers};
use crate::{Change, Item, Plan};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disruption {
    pub key: ObjectKey,
    pub component: String,
    pub causes: Vec<String>,
    /// `None` if the nodes can't be read.
    pub nodes: Option<usize>,
}

impl fmt::Display for Disruption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = self.nodes.map_or("an unknown number of nodes".to_owned(), |nodes| count(nodes, "node"));
        write!(f, "{} evicts the workloads on {nodes}: {}", self.key, self.causes.join("; "))
    }
}

impl Plan {
    pub fn disruptions(&self) -> Vec<Disruption> {
        let changed = self.items.active().filter(|(_, item)| item.is_written() && !self.options.deletes);
        let changed = changed.map(|(_, item)| (&item.key, &item.component, Some(item)));
        let removed = self.removal.objects.iter().map(|it| (&it.key, &it.component, None));
        let disruption = |(key, component, item): (&ObjectKey, &String, Option<&Item>)| {
            let live = self.facts.store.get(key)?;
            let facts = self.knowledge.kind(&key.kind)?.disrupts.as_ref()?;
            let causes = match item {
                None => vec!["it is deleted".to_owned()],
                Some(item) if item.change == Change::Replace => vec!["it is recreated".to_owned()],
                Some(item) => causes(facts, item, live),
            };
            let nodes = self.disrupted_nodes(facts, live);
            (!causes.is_empty() && nodes != Some(0)).then(|| Disruption {
                key: key.clone(),
                component: component.clone(),
                causes,
                nodes,
            })
        };
        changed.chain(removed).filter_map(disruption).collect()
    }

    fn disrupted_nodes(&self, facts: &Disrupts, live: &Value) -> Option<usize> {
        let selector = Selector::of_labels(facts.node_selector.as_ref().map_or(&Value::Null, |path| live.at(path)));
        let is_marked = |key: &String, value: &Value| {
            value != "false" && value != "0" && facts.nodes.iter().any(|pattern| glob(pattern, key))
        };
        let is_hit = |node: &&Value| {
            let mut marks = node.entries("metadata.labels").chain(node.entries("status.capacity"));
            marks.any(|(key, value)| is_marked(key, value)) && selector.matches(node.at("metadata.labels"))
        };
        self.facts.store.covers(&kinds::NODE, None).then(|| self.facts.nodes().filter(is_hit).count())
    }
}

fn causes(facts: &Disrupts, item: &Item, live: &Value) -> Vec<String> {
    let wanted = item.payload();
    let ours = Manager::all_of(live).filter(|it| it.name == item.manager() || item.migrates && it.is_former());
    let dropped: Vec<FieldPath> = ours
        .flat_map(|manager| manager.fields(&wanted, live))
        .filter(|field| field.wanted.is_null() && !field.live.is_null())
        .map(|field| field.path)
        .collect();
    let changes = |path: &&String| {
        let path = FieldPath::from(path.as_str());
        let (ours, theirs) = (path.find(&wanted), path.find(live));
        let is_dropped = dropped.iter().any(|it| path.0.starts_with(&it.0) || it.0.starts_with(&path.0));
        !covers(theirs, ours) || is_dropped && !theirs.is_null() || ours == false && theirs.is_null()
    };
    let groups =
        facts.changes.iter().filter(|it| it.unless.as_ref().is_none_or(|off| !off.holds(live) || !off.holds(&wanted)));
    let cause = |(what, fields): (&String, Vec<&String>)| {
        (!fields.is_empty()).then(|| format!("{what} changes ({})", quoted_list(fields)))
    };
    groups.map(|group| (&group.what, group.fields.iter().filter(changes).collect())).filter_map(cause).collect()
}
