//! A container without a probe is ready for as long as each of its runs lasts, so it must have stayed up for a while.

use std::collections::BTreeSet;
use std::time::Duration;

use bringup_knowledge::Knowledge;
use bringup_model::{Json, kinds};
use bringup_plan::resources::containers;
use bringup_plan::workload::is_live;
use bringup_plan::{PodTemplate, Query, Store};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{Context, PodOwners, Verdict, operands};
use crate::pods::{Container, STEADY_RUN, exit_words, has_probe, start_of};

/// The kubelet's times are cut to whole seconds.
const ROUNDING: Duration = Duration::from_secs(1);

/// The object and its operands, as far as they keep pods running that have a container without a probe.
fn owners<'a>(object: &'a Value, knowledge: &Knowledge, store: &'a Store) -> Vec<&'a Value> {
    let is_in_doubt = |template: &PodTemplate| {
        template.starts_pods() && !template.runs_to_completion() && containers(template.spec).any(|it| !has_probe(it))
    };
    let mut owners = operands::of(object, knowledge, store);
    owners.push(object);
    owners.retain(|it| it.namespace().is_some() && PodTemplate::all_of(it, knowledge).iter().any(is_in_doubt));
    owners
}

pub(super) fn related(object: &Value, knowledge: &Knowledge, store: &Store) -> BTreeSet<Query> {
    let owners = owners(object, knowledge, store).into_iter().filter(|it| it["kind"] != "Pod");
    owners.map(|it| Query::all(&kinds::POD, it.namespace())).collect()
}

pub(super) fn objection(object: &Value, context: &Context) -> Option<Verdict> {
    if object["kind"] == "Pod" {
        return of_pod(object, context).filter(|_| is_live(object));
    }
    let owners = owners(object, context.knowledge, context.related);
    let namespaces: BTreeSet<_> = owners.iter().map(|it| it.namespace()).collect();
    if !context.settle.is_zero() && namespaces.iter().any(|it| !context.related.covers(&kinds::POD, *it)) {
        return Some(Verdict::Unverified(
            "its pods have no probe and can't be read, so they may be crashing".to_owned(),
        ));
    }
    let owners = PodOwners::of(owners.into_iter());
    let pods = namespaces.into_iter().flat_map(|it| context.related.list(&kinds::POD, it));
    let own = pods.filter(|pod| is_live(pod) && owners.own(pod) && pod.at("spec.restartPolicy") == "Always");
    own.filter_map(|pod| of_pod(pod, context)).min_by_key(|verdict| matches!(verdict, Verdict::Settling(_)))
}

fn of_pod(pod: &Value, context: &Context) -> Option<Verdict> {
    // The workload's own status is a moment behind.
    let mut stopped = Container::unready(pod).filter(|it| !it.is_running() && !has_probe(it.spec));
    if let Some((container, exit)) = stopped.find_map(|it| Some((it, it.last_exit()?))) {
        return Some(Verdict::Pending(format!("{} has exited {}", container.title(), exit_words(exit))));
    }
    Container::all(pod).find_map(|container| {
        let needed = shortfall(container, context.settle, context.now)?;
        // The node's clock may be ahead of ours.
        ((context.unchanged_for)(pod) < needed).then(|| {
            let why = if container.restarts() > 0 { "has restarted" } else { "has no probe" };
            let needed = SignedDuration::try_from(needed).unwrap_or_default();
            Verdict::Settling(format!("{} {why}, and must first stay up for {needed:#}", container.title()))
        })
    })
}

/// How long a running container must stay up, unless it has.
pub(crate) fn shortfall(container: Container, settle: Duration, now: Timestamp) -> Option<Duration> {
    let running =
        Some(container.status.at("state.running")).filter(|it| it.is_object() && !has_probe(container.spec))?;
    let last_run = container.last_run().filter(|run| *run < STEADY_RUN);
    let needed = settle.saturating_add(last_run.map_or(Duration::ZERO, |run| run + ROUNDING));
    let uptime = start_of(running).and_then(|start| Duration::try_from(now.duration_since(start)).ok());
    Some(needed).filter(|_| uptime.unwrap_or_default().saturating_sub(ROUNDING) < needed)
}
