//! A pod that uses its node's GPUs fails until the driver and the container toolkit are ready there.

use std::collections::BTreeMap;
use std::rc::Rc;

use bringup_model::{Json, glob, kinds};
use bringup_plan::workload::is_live;
use bringup_plan::{PodTemplate, Query};
use serde_json::Value;

use super::{Inspector, Subjects, rollout};
use crate::diagnosis::Supply;
use crate::diagnosis::cause::BENEFIT_OF_DOUBT;
use crate::diagnosis::walk::{Walk, owns, time};
use crate::pods::{Container, is_being_set_up};
use crate::readiness::is_observed;

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::Unready(&["Pod"]), inspect };

/// A DaemonSet that sets nodes up.
pub(in crate::diagnosis) struct SetupDaemon<'a> {
    rank: usize,
    set: &'a Value,
    pods_by_node: BTreeMap<&'a str, &'a Value>,
}

fn inspect<'a>(walk: &mut Walk<'a>, pod: &'a Value) {
    let is_stopped = Container::unready(pod).any(|it| it.last_exit().is_some() || (it.is_init && it.is_running()))
        || (is_being_set_up(pod) && walk.warning(pod, &["FailedCreatePodSandBox"]).is_some());
    if is_stopped
        && let Some((set, own)) =
            earlier(walk, pod).into_iter().find(|(_, own)| own.is_none_or(|it| !it.holds("Ready")))
    {
        match own {
            Some(own) if is_observed(set) && rollout::is_current(set, own) => {
                walk.through(set, |walk| _ = walk.follow(own));
            }
            // Whoever has changed the DaemonSet may be about to replace this pod.
            Some(_) => {
                for cause in walk.aside(set) {
                    walk.through(set, |walk| walk.report(cause.after(BENEFIT_OF_DOUBT)));
                }
            }
            None => _ = walk.follow(set),
        }
    }
}

/// When the pod's node was last set up. It is possible that the setup isn't in effect yet, if there is one.
pub(super) fn supply<'a>(walk: &mut Walk<'a>, pod: &'a Value) -> Supply {
    let stages = earlier(walk, pod);
    let changed = stages.iter().filter_map(|(_, own)| time((*own)?.condition("Ready")?, "lastTransitionTime")).max();
    Supply { coming: None, changed, is_possible: !stages.is_empty() }
}

pub(in crate::diagnosis) fn uses_its_node(pod: &Value) -> bool {
    pod.has("spec.runtimeClassName")
        || pod.has("spec.resourceClaims")
        || pod.items("spec.volumes").iter().any(|volume| volume.has("hostPath"))
        || PodTemplate::of(pod).is_some_and(|template| {
            template.resource_names().any(|name| name.contains('/'))
                || template.containers().any(|(_, container)| container.is_true("securityContext.privileged"))
        })
}

/// The stages that come before the pod on its node, in order, each with its own pod there.
fn earlier<'a>(walk: &mut Walk<'a>, pod: &'a Value) -> Vec<(&'a Value, Option<&'a Value>)> {
    let Some(name) = pod.text("spec.nodeName").filter(|_| uses_its_node(pod)) else { return Vec::new() };
    let stages = stages(walk);
    let rank = stages.iter().find(|stage| owns(stage.set, pod)).map_or(usize::MAX, |stage| stage.rank);
    let mut found = Vec::new();
    for stage in stages.iter().filter(|stage| stage.rank < rank) {
        let own = stage.pods_by_node.get(name).copied();
        let is_due = own.is_some() || {
            walk.want(Query::all(&kinds::NODE, None));
            let node = walk.scene.store.get(&kinds::NODE.named(None, name));
            node.zip(PodTemplate::of(stage.set)).is_some_and(|(node, template)| template.selects(node))
        };
        found.extend(is_due.then_some((stage.set, own)));
    }
    found
}

fn stages<'a>(walk: &mut Walk<'a>) -> Rc<[SetupDaemon<'a>]> {
    if let Some(stages) = &walk.node_setup {
        return stages.clone();
    }
    let sets = walk.list(&kinds::DAEMON_SET, None);
    let mut stages = Vec::new();
    for (rank, names) in walk.scene.knowledge.node_setup.iter().enumerate() {
        for set in sets.iter().filter(|set| names.iter().any(|pattern| glob(pattern, set.name()))) {
            let pods = walk.children(set, &kinds::POD).into_iter().filter(|pod| is_live(pod));
            let pods_by_node = pods.filter_map(|pod| Some((pod.text("spec.nodeName")?, pod))).collect();
            stages.push(SetupDaemon { rank, set, pods_by_node });
        }
    }
    walk.node_setup.insert(stages.into()).clone()
}
