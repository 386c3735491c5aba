//! An operator's word counts only if the workloads that it runs for the object, and their nodes, agree.

use std::time::Duration;

use bringup_knowledge::{DaemonSetRule, KindFacts, Knowledge, ReadyRule};
use bringup_model::{Apis, GroupKind, Json, count, kinds};
use bringup_plan::status::{busy_nodes, explain};
use bringup_plan::{Query, Store};
use serde_json::Value;

use super::custom::{REACTION, summary};
use super::{Context, Verdict, owns, workloads};

/// One pass of an operator over its DaemonSets, of which only the last may have to change, in times to settle.
const PASS: u32 = 3;

fn rule_of<'a>(object: &Value, knowledge: &'a Knowledge) -> Option<&'a ReadyRule> {
    knowledge.kind(&GroupKind::of(object))?.ready.as_ref()
}

/// Where the object's operands are.
fn places(object: &Value, knowledge: &Knowledge) -> Vec<Query> {
    let (kind, rule) = (GroupKind::of(object), rule_of(object, knowledge));
    let is_unknown = rule.is_none() && !Apis::is_builtin(&kind) && object.has("status") && !crate::olm::is_olms(&kind);
    let has_operands = is_unknown || knowledge.kind(&kind).is_some_and(KindFacts::has_workloads);
    match object.namespace().or(object.text("status.namespace")) {
        Some(namespace) if has_operands => [&kinds::DAEMON_SET, &kinds::DEPLOYMENT, &kinds::STATEFUL_SET]
            .map(|kind| Query::all(kind, Some(namespace)))
            .into(),
        _ => Vec::from_iter(rule.and_then(ReadyRule::daemon_sets).map(|_| Query::all(&kinds::DAEMON_SET, None))),
    }
}

pub(super) fn related(object: &Value, knowledge: &Knowledge) -> Vec<Query> {
    let nodes = rule_of(object, knowledge).and_then(ReadyRule::daemon_sets).map(|_| Query::all(&kinds::NODE, None));
    places(object, knowledge).into_iter().chain(nodes).collect()
}

pub(super) fn of<'a>(object: &Value, knowledge: &Knowledge, store: &'a Store) -> Vec<&'a Value> {
    let all = places(object, knowledge).into_iter().flat_map(|it| store.list(&it.kind, it.namespace.as_deref()));
    all.filter(|it| owns(object, it) && !it.is_terminating()).collect()
}

/// What speaks against an object whose own status is well.
pub(super) fn objection(object: &Value, context: &Context) -> Option<Verdict> {
    let operands = of(object, context.knowledge, context.related);
    for operand in &operands {
        if let Verdict::Pending(words) = workloads::judge(operand, context) {
            let (kind, name) = (operand.text_or_empty("kind"), operand.name());
            return Some(Verdict::Pending(format!("its {kind} `{name}` isn't ready: {words}")));
        }
    }
    let rule = rule_of(object, context.knowledge)?;
    let sets: Vec<_> = operands.into_iter().filter(|it| it["kind"] == "DaemonSet").collect();
    on_nodes(object, rule, rule.daemon_sets()?, &sets, context)
}

/// Such an operator may say that it is ready before it has looked at the nodes, and counts a DaemonSet at 0 of 0 as ready.
fn on_nodes(
    object: &Value,
    rule: &ReadyRule,
    rollout: &DaemonSetRule,
    sets: &[&Value],
    context: &Context,
) -> Option<Verdict> {
    if let busy @ [(node, label), ..] = &busy_nodes(object, rollout, context.related)[..] {
        let (nodes, name) = (count(busy.len(), "node"), node.name());
        return Some(Verdict::Pending(format!("its operator is still working on {nodes}: `{name}` has `{label}`")));
    }
    let is_idle = rule.idle.as_ref().is_some_and(|idle| idle.holds(object));
    let facts = context.knowledge.kind(&GroupKind::of(object))?;
    let has_labels = |node: &&Value| facts.needs_node_labels.iter().any(|label| node.label(label) == Some("true"));
    if is_idle && let Some(node) = context.related.list(&kinds::NODE, None).find(has_labels) {
        return Some(Verdict::Pending(format!("its operator hasn't noticed the node `{}` yet", node.name())));
    }
    let unchanged_for = sets.iter().chain([&object]).map(|it| (context.unchanged_for)(it)).min().unwrap_or_default();
    let calm = if context.waited == Duration::MAX { Duration::MAX } else { unchanged_for.min(context.waited) };
    let idleness = if is_idle {
        Some(object.condition("Ready").map_or_else(|| summary(object), explain))
    } else if sets.iter().all(|set| set.at("status.desiredNumberScheduled") == 0) {
        sets.first().map(|set| {
            let why = workloads::why_no_node(set, context.related).map(|why| format!(": {why}"));
            format!("each of its DaemonSets has 0 of 0 pods{}", why.unwrap_or_default())
        })
    } else {
        None
    };
    match idleness {
        // The nodes' labels may be a moment behind the pods that set them.
        Some(words) if calm < REACTION => Some(Verdict::Pending(words)),
        Some(words) => Some(Verdict::Idle(words)),
        None if sets.is_empty() && calm < REACTION => Some(Verdict::Pending("it has no DaemonSet yet".to_owned())),
        None if context.earlier_status == Some(&object["status"]) && calm < context.settle.saturating_mul(PASS) => {
            Some(Verdict::Settling("its operator may not have acted on the change yet".to_owned()))
        }
        None => None,
    }
}

/// A number that moves as a rollout or a batch goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Count {
    Updated(i64),
    Available(i64),
    Succeeded(i64),
    BusyNodes(usize),
}

/// Those of the object and its operands together.
pub fn counts(object: &Value, knowledge: &Knowledge, store: &Store) -> [Count; 4] {
    let mut all = of(object, knowledge, store);
    all.push(object);
    let sum = |fields: &[&str]| {
        let numbers = all.iter().flat_map(|it| fields.iter().filter_map(|field| it["status"].number(field)));
        numbers.fold(0, i64::saturating_add)
    };
    let rule = rule_of(object, knowledge).and_then(ReadyRule::daemon_sets);
    [
        Count::Updated(sum(&["updatedReplicas", "updatedNumberScheduled"])),
        Count::Available(sum(&["availableReplicas", "readyReplicas", "numberAvailable"])),
        Count::Succeeded(sum(&["succeeded"])),
        Count::BusyNodes(rule.map_or(0, |rule| busy_nodes(object, rule, store).len())),
    ]
}
