//! What a part must wait for that a deployer doesn't know of by itself.

use std::collections::{BTreeMap, BTreeSet};

use bringup_knowledge::ReadyRule;
use bringup_model::{GroupKind, Json, ObjectKey, Role, kinds};
use bringup_plan::{Action, Because, Edge, Gate, Item, Milestone, SUBSCRIPTION, StepId};
use serde_json::Value;

use crate::order::Slice;
use crate::part::Layout;
use crate::signal::Signal;

#[derive(Default)]
pub(crate) struct Waits {
    /// Kinds, with their versions, that an earlier part's operator registers when it runs.
    pub(crate) late_kinds: Vec<(GroupKind, String)>,
    /// Objects of this part that may become ready only once a later part is in. The deployer mustn't wait for them.
    pub(crate) unfinished: Vec<ObjectKey>,
    /// Once the part is written, in order.
    pub(crate) after: Vec<Wait>,
    /// The readiness rules for the kinds in it.
    pub(crate) rules: BTreeMap<GroupKind, (String, ReadyRule)>,
    /// Objects whose readiness is no [`Signal`].
    pub(crate) untold: Vec<ObjectKey>,
}

pub(crate) enum Wait {
    Signal(ObjectKey, Signal),
    Rollout(ObjectKey),
    Operator {
        subscription: ObjectKey,
        needs_approval: bool,
    },
    /// Until a dry run of these objects no longer fails on a webhook.
    Webhooks(Vec<Value>),
}

pub(crate) fn of(layout: &Layout, index: usize) -> Waits {
    let (plan, slice) = (layout.plan, &layout.order.slices[index]);
    let item_of = |step: StepId| plan.item_at(step);
    let is_loose = |edge: &&Edge| {
        edge.reaches != Milestone::Ready
            && edge.gate == Gate::Start
            && layout.order.slice_of(edge.from) != layout.order.slice_of(edge.to)
            && item_of(edge.from).is_some_and(|item| {
                item.is(&kinds::CLAIM) && edge.because == Because::Reference
                    || rolls_out(item) && edge.because == Because::Backend
            })
    };
    let is_unfinished = |step: StepId| plan.graph.edges_from(step).any(|edge| is_loose(&edge));
    let lasting = || layout.items(slice).filter(|(_, item)| item.hook().is_none() && item.role != Role::Tombstone);
    let mut waits = Waits {
        unfinished: lasting().filter(|(step, _)| is_unfinished(*step)).map(|(_, item)| item.key.clone()).collect(),
        ..Waits::default()
    };

    let incoming = || slice.steps.iter().flat_map(|step| plan.graph.edges_into(*step));
    for edge in incoming().filter(|edge| edge.because == Because::Kind) {
        if let Action::AwaitKind { kind, version } = &plan.graph[edge.from].action {
            waits.late_kinds.push((kind.clone(), version.clone()));
        }
    }
    waits.late_kinds.sort();
    waits.late_kinds.dedup();
    let unawaited = incoming().filter(is_loose).filter_map(|edge| item_of(edge.from));
    let taken_over: BTreeSet<&ObjectKey> = unawaited.filter(|item| rolls_out(item)).map(|item| &item.key).collect();
    waits.after.extend(taken_over.into_iter().cloned().map(Wait::Rollout));

    for (step, item) in lasting() {
        let wait = match plan.knowledge.kind(&item.key.kind).and_then(|facts| facts.ready.as_ref()) {
            _ if item.is(&SUBSCRIPTION) => Some(Wait::Operator {
                subscription: item.key.clone(),
                needs_approval: item.at("spec.installPlanApproval") == "Manual",
            }),
            Some(rule) if rule.stored || rule.current.as_ref().is_some_and(|it| it.holds(&item.body)) => None,
            Some(rule) => {
                waits.rules.insert(item.key.kind.clone(), (item.api_version().to_owned(), rule.clone()));
                let signal = Signal::of(rule);
                if signal.is_none() {
                    waits.untold.push(item.key.clone());
                }
                signal.map(|signal| Wait::Signal(item.key.clone(), signal))
            }
            None if item.is(&kinds::API_SERVICE) || item.role == Role::Awaited => Some(condition(item, "Available")),
            None if waits.unfinished.is_empty() => None,
            None if is_unfinished(step) => has_its_pods(item),
            None if item.is(&kinds::JOB) => Some(condition(item, "Complete")),
            None => rolls_out(item).then(|| Wait::Rollout(item.key.clone())),
        };
        waits.after.extend(wait);
    }
    let probes = probes(layout, slice);
    if !probes.is_empty() {
        waits.after.push(Wait::Webhooks(probes));
    }
    waits
}

/// The objects whose dry runs show that the slice's webhooks answer, each once.
fn probes(layout: &Layout, slice: &Slice) -> Vec<Value> {
    let probes = slice.steps.iter().flat_map(|step| &layout.plan.graph[*step].probes);
    let mut objects = Vec::new();
    for (_, object) in probes.flat_map(|probe| &probe.candidates) {
        if !objects.contains(object) {
            objects.push(object.clone());
        }
    }
    objects
}

fn condition(item: &Item, name: &str) -> Wait {
    Wait::Signal(item.key.clone(), Signal::Condition(name.to_owned()))
}

/// Whether `kubectl rollout status` can follow it.
fn rolls_out(item: &Item) -> bool {
    [&kinds::DEPLOYMENT, &kinds::DAEMON_SET, &kinds::STATEFUL_SET].iter().any(|kind| item.is(kind))
        && item.at("spec.updateStrategy.type") != "OnDelete"
}

/// The other workloads make their pods one by one, or as many as there are nodes, so they can only be waited for whole.
fn has_its_pods(item: &Item) -> Option<Wait> {
    let wanted = vec![item.number("spec.replicas").unwrap_or(1).to_string()];
    if item.is(&kinds::DEPLOYMENT) {
        return Some(Wait::Signal(item.key.clone(), Signal::Field("status.updatedReplicas".to_owned(), wanted)));
    }
    rolls_out(item).then(|| Wait::Rollout(item.key.clone()))
}
