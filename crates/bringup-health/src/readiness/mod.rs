//! Whether an object is ready: a pure function of it, of related objects and of what was seen before.

mod builtin;
pub mod cluster_operator;
mod custom;
pub mod leader;
mod operands;
pub(crate) mod queue;
pub(crate) mod settling;
#[cfg(test)]
mod tests;
mod workloads;

use std::time::Duration;

use bringup_knowledge::Knowledge;
use bringup_model::{Apis, GroupKind, Json, kinds};
use bringup_plan::status::{is_behind, is_waited_for};
use bringup_plan::{Live, Query, Store, payload};
use jiff::Timestamp;
use serde_json::Value;

pub(crate) use custom::summary;
pub use operands::{Count, counts};
pub use workloads::{PodOwners, has_created_pods, has_run};
pub(crate) use workloads::{is_observed, why_no_node};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ready,
    /// Nothing more can be waited for, and it isn't known to work.
    Unverified(String),
    /// It is as ready as it can be, but on no GPU node.
    Idle(String),
    /// It works, and has yet to show that it goes on doing so. Only the end of a run waits for that.
    Settling(String),
    Pending(String),
    Failed(String),
}

impl Verdict {
    /// For whoever makes no use of an object before it has settled.
    pub fn in_full(self) -> Self {
        if let Self::Settling(reason) = self { Self::Pending(reason) } else { self }
    }
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub knowledge: &'a Knowledge,
    pub related: &'a Store,
    pub crd: Option<&'a Value>,
    /// How long it has had since it was written and its operator ready. The longest duration for an untouched object.
    pub waited: Duration,
    /// Its status from before a write that changed its spec.
    pub earlier_status: Option<&'a Value>,
    /// Whether an operator is known to act on its kind.
    pub has_controller: bool,
    pub now: Timestamp,
    /// How long a container without a probe must stay up.
    pub settle: Duration,
    /// For how long the caller has seen an object with its present generation and status.
    pub unchanged_for: &'a dyn Fn(&Value) -> Duration,
}

/// Whether [`judge`] would find it ready and it has nothing [`related`], which this tells without reading it.
pub fn is_plainly_ready(object: &Live, knowledge: &Knowledge) -> bool {
    let kind = &object.key.kind;
    let has_rule = knowledge.kind(kind).is_some_and(|facts| facts.ready.is_some() || facts.has_workloads());
    object.is_inert() && !is_waited_for(kind) && !has_rule
}

pub fn judge(object: &Value, context: &Context) -> Verdict {
    if object.is_terminating() {
        return Verdict::Pending("it is being deleted".to_owned());
    }
    let kind = GroupKind::of(object);
    let rule = context.knowledge.kind(&kind).and_then(|facts| facts.ready.as_ref());
    if rule.is_some_and(|rule| rule.stored) {
        return Verdict::Ready;
    }
    if is_behind(object, &object["status"]) && !rule.is_some_and(|rule| rule.undated) {
        return Verdict::Pending("its controller hasn't seen the change yet".to_owned());
    }
    let verdict = match rule {
        Some(rule) => custom::by_rule(object, rule, context),
        None if Apis::is_builtin(&kind) => builtin::judge(object, context),
        None if kind == payload::CLUSTER_OPERATOR => return cluster_operator::verdict(object, None),
        None => crate::olm::verdict(object, context).unwrap_or_else(|| custom::by_convention(object, context)),
    };
    match verdict {
        Verdict::Pending(_) | Verdict::Failed(_) => verdict,
        _ => operands::objection(object, context).or_else(|| settling::objection(object, context)).unwrap_or(verdict),
    }
}

/// What the store must hold for the object to be judged in full. What it holds already may call for more.
pub fn related(object: &Value, knowledge: &Knowledge, store: &Store) -> Vec<Query> {
    let kind = GroupKind::of(object);
    if kind == kinds::CLAIM {
        let class = object.text("spec.storageClassName").filter(|_| object.at("status.phase") != "Bound");
        return Vec::from_iter(class.map(|name| Query::one(&kinds::STORAGE_CLASS.named(None, name))));
    }
    let mut queries = operands::related(object, knowledge);
    queries.extend(settling::related(object, knowledge, store));
    queries.extend(queue::related(object, knowledge));
    queries.extend(workloads::is_idle(object, knowledge).then(|| Query::all(&kinds::NODE, None)));
    queries
}

pub fn owns(owner: &Value, object: &Value) -> bool {
    object.items("metadata.ownerReferences").iter().any(|reference| reference["uid"] == *owner.at("metadata.uid"))
}
