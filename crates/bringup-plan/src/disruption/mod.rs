//! Changes that make an operator evict the workloads on its nodes.

mod operator;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt;

use bringup_knowledge::{DisruptiveChange, Disrupts};
use bringup_model::{Apis, FieldPath, GroupKind, Json, ObjectKey, Selector, count, glob, kinds, quoted_list};
use serde_json::Value;

use self::operator::Operator;
use crate::fields::covers;
use crate::{Change, PlanData};

const EVICTS: &str = "evicts the workloads";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disruption {
    pub key: ObjectKey,
    pub component: String,
    /// What happens on the nodes.
    pub effect: String,
    pub causes: Vec<String>,
    /// `None` if the nodes can't be read.
    pub nodes: Option<usize>,
}

impl fmt::Display for Disruption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = self.nodes.map_or("an unknown number of nodes".to_owned(), |nodes| count(nodes, "node"));
        write!(f, "{} {} on {nodes}: {}", self.key, self.effect, self.causes.join("; "))
    }
}

pub(crate) fn disruptions(plan: &PlanData) -> Vec<Disruption> {
    let mut all = Vec::new();
    for (kind, facts) in &plan.knowledge.kinds {
        let Some(facts) = &facts.disrupts else { continue };
        let kind = GroupKind::parse(kind);
        let mut objects = plan.facts.store.list(&kind, None).peekable();
        if objects.peek().is_some() {
            let operator = Operator::of(plan, &kind);
            all.extend(objects.filter_map(|live| disruption(plan, facts, &operator, live)));
        }
    }
    all
}

fn disruption(plan: &PlanData, facts: &Disrupts, operator: &Operator, live: &Value) -> Option<Disruption> {
    let key = ObjectKey::of(live);
    let written = plan.items.with_key(&key).map(|(_, item)| item).find(|item| item.is_written());
    let (component, effect, causes) = match (plan.removal.objects.iter().find(|it| it.key == key), written) {
        (Some(removed), _) => (&removed.component, EVICTS, vec!["it is deleted".to_owned()]),
        _ if plan.options.deletes => return None,
        (None, Some(item)) if item.change == Change::Replace => {
            (&item.component, EVICTS, vec!["it is recreated".to_owned()])
        }
        (None, _) => {
            let component = &written.or(operator.upgrade.map(|upgrade| upgrade.by))?.component;
            let after = written.map_or_else(|| live.clone(), |item| item.applied_to(live));
            let applying = facts.changes.iter().filter(|change| change.applies(live, &after, operator.lowest_version));
            let found: Vec<_> = applying.filter_map(|it| Some((it, cause(it, live, &after, operator)?))).collect();
            // `None` sorts first, and stands for an eviction.
            let effect = found.iter().map(|(change, _)| change.effect.as_deref()).min()?.unwrap_or(EVICTS);
            (component, effect, found.into_iter().map(|(_, cause)| cause).collect())
        }
    };
    let nodes = hit_nodes(plan, facts, live);
    (nodes != Some(0)).then(|| Disruption {
        key,
        component: component.clone(),
        effect: effect.to_owned(),
        causes,
        nodes,
    })
}

fn cause(change: &DisruptiveChange, before: &Value, after: &Value, operator: &Operator) -> Option<String> {
    let is_builtin = Apis::is_builtin(&GroupKind::of(before));
    let differs = |path: &FieldPath| {
        let (old, new) = (path.find(before), path.find(after));
        // The server fills defaults into a built-in kind's lists, and stores no zero values there.
        if is_builtin { !covers(old, new) || new.is_null() } else { stripped(old) != stripped(new) }
    };
    let present = |pattern: &String| [before, after].map(|object| FieldPath::from(pattern.as_str()).expand(object));
    let paths: BTreeSet<_> = change.fields.iter().flat_map(present).flatten().map(|(path, _)| path).collect();
    let fields: Vec<_> = paths.into_iter().filter(differs).collect();
    let upgrade = operator.upgrade.filter(|_| change.operator_upgrade);
    let how: Vec<_> = [
        (!fields.is_empty()).then(|| quoted_list(&fields)),
        upgrade.map(|it| format!("the operator goes from `{}` to `{}`", it.from, it.to)),
    ]
    .into_iter()
    .flatten()
    .collect();
    (!how.is_empty()).then(|| format!("{} changes ({})", change.what, how.join(", and ")))
}

/// An empty list or map says no more than an absent one. `false`, `0` and `""` do, since the default may be another.
fn stripped(value: &Value) -> Value {
    match value {
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Array(items) => items.iter().map(stripped).collect(),
        Value::Object(map) => {
            let entries = map.iter().map(|(key, inner)| (key.clone(), stripped(inner)));
            let kept: serde_json::Map<_, _> = entries.filter(|(_, inner)| !inner.is_null()).collect();
            if kept.is_empty() { Value::Null } else { kept.into() }
        }
        _ => value.clone(),
    }
}

fn hit_nodes(plan: &PlanData, facts: &Disrupts, live: &Value) -> Option<usize> {
    let labels = facts.node_selector.as_deref().map_or(&Value::Null, |path| FieldPath::from(path).find(live));
    let selector = Selector::of_labels(labels);
    let is_marked = |(key, value): (&String, &Value)| {
        value != "false" && value != "0" && facts.nodes.iter().any(|pattern| glob(pattern, key))
    };
    let is_hit = |node: &&Value| {
        let mut marks = node.entries("metadata.labels").chain(node.entries("status.capacity"));
        selector.matches(node.at("metadata.labels"))
            && if facts.nodes.is_empty() { plan.knowledge.is_gpu_node(node) } else { marks.any(is_marked) }
    };
    plan.facts.store.covers(&kinds::NODE, None).then(|| plan.facts.nodes().filter(is_hit).count())
}
