use bringup_model::{Json, ObjectKey};
use bringup_plan::resources::{containers, starving_limit};
use serde_json::Value;

use super::{Inspector, Subjects, node_setup};
use crate::diagnosis::cause::{BENEFIT_OF_DOUBT, Spot};
use crate::diagnosis::walk::{Walk, between, last_seen, words};
use crate::diagnosis::{Cause, Need, Outlook, Subject, Supply};
use crate::pods::is_being_set_up;

bringup_model::rule! {
    /// The node can't set up a pod's sandbox, network, volumes or devices.
    ///
    /// ## Why it matters
    /// The pod stays in `ContainerCreating`, and only its events say why. Most such errors go away once a plugin has
    /// started. `no runtime for "nvidia" is configured` is normal until the container toolkit is ready on the node.
    ///
    /// ## What to do
    /// For the runtime, check that the toolkit edits the file that this node's containerd reads: k3s, RKE2, k0s and
    /// MicroK8s keep it elsewhere. For a volume or a network, look at that plugin's pod on the node.
    POD_SETUP_FAILED = "pod-setup-failed"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::Unready(&["Pod"]), inspect };

const REASONS: &[(&str, &str)] = &[
    ("FailedCreatePodSandBox", "sandbox"),
    ("NetworkNotReady", "network"),
    ("FailedMount", "volumes"),
    ("FailedAttachVolume", "volumes"),
    ("FailedMapVolume", "volumes"),
    ("FailedPrepareDynamicResources", "devices"),
];

fn inspect<'a>(walk: &mut Walk<'a>, pod: &'a Value) {
    // Once it has its sandbox and volumes, the events are of the past.
    if !is_being_set_up(pod) || pod.holds("PodReadyToStartContainers") {
        return;
    }
    let part_of = |event: &'a Value| Some((event, REASONS.iter().find(|(reason, _)| event["reason"] == *reason)?.1));
    let Some((event, part)) = walk.warnings(pod).into_iter().find_map(part_of) else { return };
    let (said, subject) = (words(event), ObjectKey::of(walk.workload()));
    let starving = containers(&pod["spec"]).find_map(|it| Some((it.text_or_empty("name"), starving_limit(it)?.0)));
    if starving.is_some() || said.contains("container init was OOM-killed") {
        let resource = starving.map_or("memory", |(_, resource)| resource);
        let message = format!("the {resource} limit of {subject} is too low for its pods to start");
        let mut cause = Cause::new(&POD_SETUP_FAILED, &subject, Outlook::Final, message).says("the kubelet", said);
        cause.container = starving.map(|(name, _)| name.to_owned());
        return walk.report(
            cause
                .at(Spot::Container("resources.limits"))
                .help("raise the limit; note that `m` means thousandths of a byte, and `Mi` mebibytes"),
        );
    }
    let runtime = between(said, "no runtime for \"", "\"").or(between(said, "failed to find runtime handler ", " "));
    let cause = if let Some(runtime) = runtime {
        Cause::new(
            &POD_SETUP_FAILED,
            Subject::RuntimeHandler(runtime.to_owned()),
            Outlook::Final,
            format!("the node's container runtime has no handler `{runtime}`"),
        )
        .at(Spot::Pod(&["runtimeClassName"]))
        .help("install the container toolkit on the node, and point it at the configuration that the runtime reads")
    } else if let Some(path) = between(said, "hostPath type check failed: ", " is not") {
        Cause::new(
            &POD_SETUP_FAILED,
            Subject::HostPath(subject.clone(), path.to_owned()),
            Outlook::Final,
            format!(
                "`{path}`, which {subject} mounts, is not {} on the node",
                said.rsplit(" is not ").next().unwrap_or(said)
            ),
        )
        .at(Spot::Pod(&["volumes"]))
        .help("correct the path, or keep the pod off such nodes")
    } else {
        let cause = Cause::new(
            &POD_SETUP_FAILED,
            &subject,
            Outlook::MayHeal,
            format!("the node can't set up the {part} of {subject}"),
        );
        return walk.report(cause.says("the kubelet", said));
    };
    let agents = walk.supply(Need::Nodes);
    // An agent without a probe is ready long before its work is done.
    let agents = Supply { is_possible: agents.changed.is_some(), ..agents };
    let supply = walk.supply(Need::Surroundings(pod)).and(agents).and(node_setup::supply(walk, pod));
    // The event stays while the image is pulled, so only one that keeps coming shows that the cause does.
    let is_recent =
        last_seen(event).is_some_and(|seen| walk.scene.now.duration_since(seen).unsigned_abs() < BENEFIT_OF_DOUBT / 2);
    let is_confirmed = is_recent || (event.number("count") > Some(1) && !supply.is_possible);
    let cause = if is_confirmed { cause } else { cause.reprieved("the kubelet hasn't reported this error recently") };
    walk.report(cause.says("the kubelet", said).unless(supply, last_seen(event)));
}
