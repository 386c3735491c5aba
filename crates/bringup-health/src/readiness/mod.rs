//! Whether an object is ready: a pure function of it, of related objects and of what was seen before.

mod builtin;
pub mod cluster_operator;
mod custom;
#[cfg(test)]
mod tests;
mod workloads;

use std::time::Duration;

use bringup_knowledge::Knowledge;
use bringup_model::{Apis, GroupKind, Json, kinds};
use bringup_plan::status::is_behind;
use bringup_plan::{Query, Store, payload};
use serde_json::Value;

pub(crate) use workloads::is_observed;
pub use workloads::{has_created_pods, has_run};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ready,
    /// Nothing more can be waited for, and it isn't known to work.
    Unverified(String),
    /// It is as ready as it can be, but on no GPU node.
    Idle(String),
    Pending(String),
    Failed(String),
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
    if is_behind(object, &object["status"]) {
        return Verdict::Pending("its controller hasn't seen the change yet".to_owned());
    }
    match rule {
        Some(rule) => custom::by_rule(object, rule, context),
        None if Apis::is_builtin(&kind) => builtin::judge(object, context),
        None if kind == payload::CLUSTER_OPERATOR => cluster_operator::verdict(object, None),
        None => crate::olm::verdict(object, context).unwrap_or_else(|| custom::by_convention(object, context)),
    }
}

/// What `related` must hold for the object to be judged in full.
pub fn related(object: &Value, knowledge: &Knowledge) -> Option<Query> {
    let kind = GroupKind::of(object);
    if kind == kinds::CLAIM {
        let class = object.text("spec.storageClassName").filter(|_| object.at("status.phase") != "Bound")?;
        return Some(Query::one(&kinds::STORAGE_CLASS.named(None, class)));
    }
    knowledge.kind(&kind)?.ready.as_ref()?.idle.as_ref()?;
    Some(Query::all(&kinds::DAEMON_SET, Some(object.namespace().or(object.text("status.namespace"))?)))
}

pub fn owns(owner: &Value, object: &Value) -> bool {
    object.items("metadata.ownerReferences").iter().any(|reference| reference["uid"] == *owner.at("metadata.uid"))
}
