//! From a custom resource to its operands, and to its operator.

use std::collections::BTreeSet;

use bringup_knowledge::DaemonSetRule;
use bringup_model::{Apis, GroupKind, Json, ObjectKey, count, kinds};
use bringup_plan::rules::installed_on_no_gpu_node::INSTALLED_ON_NO_GPU_NODE;
use bringup_plan::{PodTemplate, Presence, Query};
use serde_json::Value;

use super::rollout::OLD_POD_BLOCKS_ROLLOUT;
use super::{Inspector, Subjects, reports_failure};
use crate::diagnosis::cause::BENEFIT_OF_DOUBT;
use crate::diagnosis::walk::{Walk, owns};
use crate::diagnosis::{Cause, Need, Outlook, Subject, Supply};
use crate::readiness::{is_observed, why_no_node};

bringup_model::rule! {
    /// The operator that should act on a custom resource isn't running.
    ///
    /// ## Why it matters
    /// A CRD outlasts its operator, so the server goes on accepting objects that nothing will ever look at or finish
    /// deleting.
    ///
    /// ## What to do
    /// Install the operator. If it runs under an image name of its own, add that name to the stack's `knowledge`.
    OPERATOR_ABSENT = "operator-absent"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::Unready(&["custom"]), inspect };

fn inspect<'a>(walk: &mut Walk<'a>, object: &'a Value) {
    let kind = GroupKind::of(object);
    let facts = walk.scene.knowledge.kind(&kind);
    let mut operand_kinds: Vec<GroupKind> =
        facts.iter().flat_map(|facts| &facts.operands).map(|it| GroupKind::parse(it)).collect();
    if facts.is_none_or(|facts| {
        facts.ready.as_ref().is_some_and(|rule| rule.daemon_sets().is_some())
            || facts.operand_priority_class.is_some()
            || (facts.operands.is_empty() && facts.refers.is_empty())
    }) {
        operand_kinds
            .extend([&kinds::DEPLOYMENT, &kinds::DAEMON_SET, &kinds::STATEFUL_SET, &kinds::JOB].map(Clone::clone));
    }
    operand_kinds.sort();
    operand_kinds.dedup();
    let mut operands = Vec::new();
    for namespace in operand_namespaces(walk, object) {
        operands.extend(operand_kinds.iter().flat_map(|kind| walk.list(kind, Some(&namespace))));
        // Pods are too many to list for this, so only those that are known anyway are looked at.
        let known = walk.scene.store.list(&kinds::POD, Some(&namespace));
        operands.extend(known.filter(|_| !operand_kinds.contains(&kinds::POD)));
    }
    operands.retain(|operand| owns(object, operand));
    for operand in operands.iter().copied() {
        let is_task = PodTemplate::of(operand).is_some_and(|template| template.runs_to_completion());
        if is_task {
            // An operator may run a failed task again, so only its own status can make that final.
            for cause in walk.aside(operand) {
                walk.through(operand, |walk| walk.report(cause.reprieved("its operator may try again")));
            }
        } else if walk.is_unready(operand) && !operand.is_terminating() {
            walk.follow(operand);
        }
    }
    if let Some(rule) = facts.and_then(|facts| facts.ready.as_ref()) {
        let sets = operands.into_iter().filter(|it| it["kind"] == "DaemonSet" && is_observed(it));
        sets.for_each(|set| rule.daemon_sets().into_iter().for_each(|rule| of_daemon_set(walk, object, rule, set)));
        if walk.found() <= Some(Outlook::Progress) && rule.troubled.as_ref().is_some_and(|it| it.holds(object)) {
            reports_failure::report_trouble(walk, object);
        }
    }
    if walk.found().is_none() {
        follow_operator(walk, object);
    }
}

/// For a DaemonSet that is content in itself, and keeps its operator from being so.
fn of_daemon_set<'a>(walk: &mut Walk<'a>, object: &Value, rule: &DaemonSetRule, set: &'a Value) {
    let (key, wanted) = (ObjectKey::of(set), set.number("status.desiredNumberScheduled").unwrap_or_default());
    let outdated = wanted - set.number("status.updatedNumberScheduled").unwrap_or_default();
    let is_manual = set.at("spec.updateStrategy.type") == "OnDelete"
        && rule.manual.as_ref().is_some_and(|it| it.holds(object))
        && set.number("status.currentNumberScheduled") == Some(wanted);
    let cause = if outdated > 0 && is_manual {
        let message = format!(
            "{} of {key} will stay until someone deletes them",
            count(outdated.try_into().unwrap_or_default(), "old pod")
        );
        Cause::new(&OLD_POD_BLOCKS_ROLLOUT, set, Outlook::Final, message)
            .note("the operator is configured not to replace these pods")
            .help("drain each node and delete its pod, or switch the operator's automatic upgrade on")
            .after(BENEFIT_OF_DOUBT)
    } else if wanted == 0 && rule.need_nodes {
        walk.want(Query::all(&kinds::NODE, None));
        let Some(why) = why_no_node(set, walk.scene.store) else { return };
        let labels = PodTemplate::of(set).map(|it| it.wanted_node_labels()).unwrap_or_default();
        let supply = labels.iter().map(|it| walk.supply(Need::NodeLabel(it))).fold(Supply::default(), Supply::and);
        let message = format!("{} can't become ready while {key} has no node", ObjectKey::of(object));
        Cause::new(&INSTALLED_ON_NO_GPU_NODE, set, Outlook::Final, message)
            .note(why)
            .help("leave it out if the nodes have no such device, or check that NFD labels them")
            .after(BENEFIT_OF_DOUBT)
            .unless(supply, None)
    } else {
        return;
    };
    walk.through(set, |walk| walk.report(cause));
}

/// A cluster-wide object's operands run beside its operator.
fn operand_namespaces(walk: &mut Walk, object: &Value) -> BTreeSet<String> {
    if let Some(namespace) = object.namespace().or(object.text("status.namespace")) {
        [namespace.to_owned()].into()
    } else {
        let workloads = [&kinds::DEPLOYMENT, &kinds::DAEMON_SET, &kinds::STATEFUL_SET].into_iter();
        let known = workloads.flat_map(|kind| walk.scene.store.list(kind, None)).filter(|it| owns(object, it));
        let mut namespaces: BTreeSet<_> = known.filter_map(|it| Some(it.namespace()?.to_owned())).collect();
        namespaces.extend(operators(walk, &GroupKind::of(object)).into_iter().filter_map(|key| key.namespace.clone()));
        namespaces
    }
}

fn operators(walk: &mut Walk, kind: &GroupKind) -> Vec<ObjectKey> {
    let shipped = walk.scene.prospects.operators(kind);
    let Some((_, operator)) = walk.scene.knowledge.operator_of(kind).filter(|_| shipped.is_empty()) else {
        return shipped;
    };
    let live =
        walk.list(&kinds::DEPLOYMENT, None).into_iter().filter(|it| operator.runs_in(it.at("spec.template.spec")));
    live.map(ObjectKey::of).collect()
}

pub(super) fn follow_operator<'a>(walk: &mut Walk<'a>, object: &'a Value) {
    let kind = GroupKind::of(object);
    if Apis::is_builtin(&kind) {
        return;
    }
    let mut is_stopped = true;
    let keys = operators(walk, &kind);
    for key in &keys {
        let Presence::Present(operator) = walk.get(key) else { return };
        is_stopped &= operator.at("spec.replicas") == 0;
        // One that still has a working pod does its work, whatever is wrong with its others.
        if operator.number("status.readyReplicas").unwrap_or_default() == 0 {
            walk.follow(operator);
        }
    }
    let Some((name, _)) = walk.scene.knowledge.operator_of(&kind) else { return };
    let is_unknown = keys.is_empty() && (!walk.scene.store.covers(&kinds::DEPLOYMENT, None) || object.has("status"));
    if is_stopped && !is_unknown {
        // It may have an image of another name, or run outside the cluster.
        let cause = Cause::new(
            &OPERATOR_ABSENT,
            Subject::Kind(kind.clone()),
            Outlook::MayHeal,
            format!("no running `{name}` was found to reconcile the kind {}", kind.kind),
        );
        walk.report(cause.help(format!("install {name}, or scale it up")));
    }
}
