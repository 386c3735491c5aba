//! How a node comes to offer its GPUs: NFD labels it, the GPU operator starts a driver there, and a plugin counts them.

use bringup_model::Json;
use serde_json::{Map, Value, json};

use super::tick::{Tick, condition, identity, is_rolled_out, workload};
use super::{image_names, operators};
use crate::cluster::{DAEMON_SETS, NODES, PODS, RUNTIME_CLASSES, Verb};

pub(crate) const GPU: &str = "nvidia.com/gpu";
const POLICIES: &str = "clusterpolicies.nvidia.com";
const MANAGER: &str = "gpu-operator";
const UPGRADER: &str = "gpu-operator-upgrade";
const UPGRADE: &str = "nvidia.com/gpu-driver-upgrade-state";
const UPGRADED: &str = "upgrade-done";
const NO_GPU_NODES: &str = "No GPU node found, watching for new nodes to join the cluster.";
const NFD: &str = "feature.node.kubernetes.io/";
const PRESENT: &str = "nvidia.com/gpu.present";
const DRIVER: &str = "nvidia-driver-daemonset";
const PLUGIN: &str = "nvidia-device-plugin-daemonset";
/// NFD puts the device class in the name unless it is told not to. The GPU operator takes either.
const PCI_LABELS: [&str; 2] =
    ["feature.node.kubernetes.io/pci-10de.present", "feature.node.kubernetes.io/pci-0302_10de.present"];
/// Labels by which a snapshot's node shows that it has GPUs, before it offers any.
const PLATFORM_LABELS: [&str; 4] =
    [PRESENT, "cloud.google.com/gke-accelerator", "kubernetes.azure.com/accelerator", "k8s.amazonaws.com/accelerator"];

pub(crate) fn gpu_features() -> Map<String, Value> {
    PCI_LABELS.iter().map(|label| ((*label).to_owned(), "true".into())).collect()
}

pub(crate) fn runtime_class(name: &str) -> Value {
    json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}, "handler": name})
}

/// Takes a pod or a pod template.
pub(crate) fn is_nfd_worker(pod: &Value) -> bool {
    pod.items("spec.containers")
        .iter()
        .flat_map(|container| container.texts("command"))
        .any(|word| word.ends_with("nfd-worker"))
}

pub(super) fn run(tick: &mut Tick) {
    let world = tick.world;
    tick.memory.gpu_nodes.extend(world.all(NODES).filter(|node| has_gpus(node)).map(|node| node.name().to_owned()));
    for pod in world.ready_pods() {
        let Some(node) = world.find(NODES, None, pod.text_or_empty("spec.nodeName")) else { continue };
        let has_gpus = tick.memory.gpu_nodes.contains(node.name());
        if is_nfd_worker(pod) {
            let mut labels = if has_gpus { gpu_features() } else { Map::new() };
            labels.insert(
                format!("{NFD}kernel-version.full"),
                node.text_or_empty("status.nodeInfo.kernelVersion").replace('+', "_").into(),
            );
            label(tick, "nfd-master", node, labels.into());
        } else if has_gpus && !offers_gpus(node) && is_device_plugin(pod) {
            let gpus = json!({GPU: node.label("nvidia.com/gpu.count").unwrap_or("8")});
            tick.set_status("kubelet", NODES, node, json!({"capacity": gpus, "allocatable": gpus}));
        }
    }

    let mut policies: Vec<_> = world.all(POLICIES).filter(|policy| !policy.is_terminating()).collect();
    policies.sort_by_key(|policy| tick.reached(policy, "created"));
    // A second policy gets no status at all.
    if let Some(policy) = policies.first()
        && let Some(namespace) = operators::namespace_of_operator(tick, POLICIES)
        && has_seen_the_nodes(tick, policy, namespace)
    {
        reconcile(tick, policy, namespace);
    }
}

/// The operator's first pass finds no GPU node, and says that all is ready. The conditions follow the state.
fn has_seen_the_nodes(tick: &mut Tick, policy: &Value, namespace: &str) -> bool {
    let pass = tick.options.pod_start / 2;
    if tick.has_lasted(policy, "second pass", pass * 2) {
        return true;
    }
    let mut status = json!({"state": "ready", "namespace": namespace});
    if tick.has_lasted(policy, "first conditions", pass) {
        status["conditions"] = json!([condition("Ready", true, "NoGPUNodes", NO_GPU_NODES)]);
    }
    tick.set_status(MANAGER, POLICIES, policy, status);
    false
}

/// Takes one node at a time through a cordon and a new driver pod. The policy is ready before the last is uncordoned.
fn upgrade_drivers(tick: &mut Tick, set: &Value) {
    let (world, generation) = (tick.world, set.annotation("deprecated.daemonset.template.generation"));
    let driver_on = |node: &Value| {
        let mut pods = world.within(PODS, set.namespace());
        pods.find(|pod| pod.label("app") == Some(DRIVER) && pod.at("spec.nodeName") == node.name())
    };
    let is_outdated = |pod: &Value| pod.label("pod-template-generation") != generation;
    let enter = |tick: &Tick, node: &Value, state: &str| {
        let mut patch = identity(node);
        (patch["metadata"]["labels"], patch["spec"]) =
            (json!({UPGRADE: state}), json!({"unschedulable": state != UPGRADED}));
        tick.write(UPGRADER, Verb::Merge, NODES, patch);
    };
    match world.all(NODES).find(|node| node.label(UPGRADE).is_some_and(|state| state != UPGRADED)) {
        Some(node) => match driver_on(node) {
            Some(pod) if is_outdated(pod) && !pod.is_terminating() => tick.delete(UPGRADER, PODS, pod),
            Some(pod)
                if !is_outdated(pod)
                    && pod.holds("Ready")
                    && tick.has_lasted(pod, "validation", tick.options.pod_start) =>
            {
                enter(tick, node, UPGRADED);
            }
            _ => {}
        },
        None => {
            if let Some(node) = world.all(NODES).find(|node| driver_on(node).is_some_and(is_outdated)) {
                enter(tick, node, "pod-restart-required");
            }
        }
    }
}

fn reconcile(tick: &mut Tick, policy: &Value, namespace: &str) {
    let world = tick.world;
    let nodes: Vec<_> =
        world.all(NODES).filter(|node| PCI_LABELS.iter().any(|label| node.label(label).is_some())).collect();
    for node in &nodes {
        label(tick, MANAGER, node, json!({PRESENT: "true"}));
    }
    let operand = if policy.at("spec.driver.enabled") == false { PLUGIN } else { DRIVER };
    let mut rolled_out = true;
    if !nodes.is_empty() {
        tick.write(MANAGER, Verb::Apply, DAEMON_SETS, daemon_set(tick, policy, namespace, operand));
        // The DaemonSet is briefly content with no pods, if it is there before the nodes' new label.
        let has_pods = |set: &&Value| set.number("status.desiredNumberScheduled") > Some(0);
        rolled_out = world.find(DAEMON_SETS, Some(namespace), operand).filter(has_pods).is_some_and(is_rolled_out);
    }
    if let Some(set) = world.find(DAEMON_SETS, Some(namespace), DRIVER)
        && policy.is_true("spec.driver.upgradePolicy.autoUpgrade")
    {
        upgrade_drivers(tick, set);
    }
    // They are there long before the nodes have their handlers.
    let classes = [policy.text("spec.operator.runtimeClass").unwrap_or("nvidia"), "nvidia-cdi", "nvidia-legacy"];
    for class in classes {
        tick.write(MANAGER, Verb::Create, RUNTIME_CLASSES, runtime_class(class));
    }
    let mut served = world
        .ready_pods()
        .filter(|pod| pod.label("app") == Some(operand))
        .filter_map(|pod| world.find(NODES, None, pod.text_or_empty("spec.nodeName")));
    let ready = rolled_out
        && classes.iter().all(|class| world.find(RUNTIME_CLASSES, None, class).is_some())
        && served.all(offers_gpus);

    let has_nfd =
        world.all(NODES).flat_map(|node| node.entries("metadata.labels")).any(|(label, _)| label.starts_with(NFD));
    let conditions = if ready {
        let (reason, message) = match (nodes.is_empty(), has_nfd) {
            (false, _) => ("Reconciled", "ClusterPolicy is ready as all resources have been successfully reconciled"),
            (true, true) => ("NoGPUNodes", NO_GPU_NODES),
            (true, false) => ("NFDLabelsMissing", "No NFD labels found"),
        };
        [condition("Ready", true, reason, message), condition("Error", false, "Ready", "")]
    } else {
        let state = if operand == DRIVER { "state-driver" } else { "state-device-plugin" };
        let message = format!("ClusterPolicy is not ready, states not ready: [{state}]");
        [condition("Ready", false, "Error", ""), condition("Error", true, "OperandNotReady", &message)]
    };
    let state = if ready { "ready" } else { "notReady" };
    tick.set_status(
        MANAGER,
        POLICIES,
        policy,
        json!({"state": state, "namespace": namespace, "conditions": conditions}),
    );
}

/// One DaemonSet stands for all operands, which share their priority class and tolerations, and are privileged.
fn daemon_set(tick: &Tick, policy: &Value, namespace: &str, name: &str) -> Value {
    let settings = policy.at(if name == DRIVER { "spec.driver" } else { "spec.devicePlugin" });
    let image = match ["repository", "image", "version"].map(|field| settings.text(field)) {
        [Some(repository), Some(image), Some(version)] => {
            format!("{repository}/{image}{}{version}", if version.starts_with("sha256:") { '@' } else { ':' })
        }
        [_, image, _] => image.unwrap_or(name).to_owned(),
    };
    let tolerations = match policy.items("spec.daemonsets.tolerations") {
        [] => json!([{"key": GPU, "operator": "Exists", "effect": "NoSchedule"}]),
        given => given.into(),
    };
    let pod = json!({
        "priorityClassName": policy.text("spec.daemonsets.priorityClassName").unwrap_or("system-node-critical"),
        "nodeSelector": {PRESENT: "true"},
        "tolerations": tolerations,
        "containers": [{"name": "operand", "image": image, "securityContext": {"privileged": true}}],
    });
    let mut set = workload(&tick.owned_by(POLICIES, policy, Some(namespace), name), &pod);
    set["spec"]["updateStrategy"] = json!({"type": if name == DRIVER { "OnDelete" } else { "RollingUpdate" }});
    set
}

fn label(tick: &Tick, manager: &'static str, node: &Value, labels: Value) {
    let mut patch = identity(node);
    patch["metadata"]["labels"] = labels;
    tick.write(manager, Verb::Merge, NODES, patch);
}

fn has_gpus(node: &Value) -> bool {
    offers_gpus(node)
        || node.items("spec.taints").iter().any(|taint| taint["key"] == GPU)
        || PCI_LABELS.iter().chain(&PLATFORM_LABELS).any(|label| node.label(label).is_some())
}

fn offers_gpus(node: &Value) -> bool {
    node.at("status.allocatable")[GPU].as_str().is_some_and(|count| count != "0")
}

fn is_device_plugin(pod: &Value) -> bool {
    matches!(pod.label("app"), Some(DRIVER | PLUGIN))
        || image_names(pod).any(|name| matches!(name, "k8s-device-plugin" | "nvidia-gpu-device-plugin"))
}
