//! Which versions fit together.

use bringup_model::Json;
use serde_json::{Value, json};

use crate::harness::Project;
use crate::objects::{With, object};

pub(crate) fn gpu_node(name: &str) -> Value {
    let info = json!({"osImage": "Ubuntu 24.04.3 LTS", "kernelVersion": "6.8.0-87-generic",
        "containerRuntimeVersion": "containerd://2.1.5", "architecture": "amd64"});
    object("v1", "Node", name).with("metadata.labels[nvidia.com/gpu.present]", "true").with("status.nodeInfo", info)
}

pub(crate) fn with_nodes<'a>(project: &'a Project, nodes: &[Value]) -> &'a Project {
    let snapshot = json!({"format": "bringup-snapshot", "version": 1, "kubeVersion": "v1.34.3",
        "apis": [], "unavailableApis": [], "completeKinds": ["Node"], "objects": nodes});
    project.file("cluster.json", snapshot.to_string())
}

fn policy() -> Value {
    let driver =
        json!({"repository": "nvcr.io/nvidia", "image": "driver", "version": "595.91.07", "kernelModuleType": "auto"});
    object("nvidia.com/v1", "ClusterPolicy", "policy")
        .with("spec", json!({"validator": {"version": "v26.7.0"}, "driver": driver}))
}

fn messages(rule: &str, objects: &[Value], nodes: &[Value]) -> Vec<String> {
    let project = Project::offline();
    let ran = with_nodes(&project, nodes)
        .manifests("in.yaml", objects)
        .run("check -f in.yaml --snapshot cluster.json -o json");
    let findings = ran.json().remove(0);
    findings
        .items("findings")
        .iter()
        .filter(|it| it["name"] == rule)
        .map(|it| it.text_or_empty("message").to_owned())
        .collect()
}

#[test]
fn what_is_outside_the_validated_range_is_named_and_what_is_unknown_is_not() {
    let model = |name: &str| gpu_node("b").with("metadata.labels[nvidia.com/gpu.product]", name);
    let system = |image: &str| gpu_node("b").with("status.nodeInfo.osImage", image);
    let old_runtime = || gpu_node("b").with("status.nodeInfo.containerRuntimeVersion", "containerd://1.6.20");
    let version = |version: &str| policy().with("spec.validator.version", version);
    for (policy, node, expected) in [
        (policy(), model("NVIDIA-H100-80GB-HBM3"), None),
        (policy(), model("Tesla-V100-SXM2-16GB"), Some("with driver `595.91.07` on `b`")),
        (policy().with("spec.driver.version", "580.126.20"), model("Tesla-V100-SXM2-16GB"), None),
        (policy().with("spec.driver.enabled", false), model("Tesla-V100-SXM2-16GB"), None),
        (policy().with("spec.driver.version", "sha256:00"), model("Tesla-V100-SXM2-16GB"), None),
        (policy().with("spec.driver.kernelModuleType", "proprietary"), model("NVIDIA-GB200"), Some("`proprietary`")),
        (policy(), old_runtime(), Some("containerd `1.6.20`")),
        (policy(), old_runtime().with("metadata.labels", json!({})), None),
        (version("v27.1.0"), old_runtime(), None),
        (version("v24.9.2").with("spec.driver.enabled", false), gpu_node("b"), Some("kubernetes `v1.34.3`")),
        (policy(), system("Ubuntu 24.04.1 LTS"), None),
        (policy(), system("Ubuntu 22.04.5 LTS"), Some("`22.04` and `24.04`")),
        (policy(), system("Amazon Linux 2023.6"), Some("os `Amazon Linux 2023.6`")),
    ] {
        let found = messages("unsupported-combination", std::slice::from_ref(&policy), &[gpu_node("a"), node]);
        assert!(expected.map_or(found.is_empty(), |words| found.concat().contains(words)), "{found:?} for {policy}");
    }
}

#[test]
fn googles_nodes_need_an_installer_once_they_switch_its_device_plugin_off() {
    let labels = json!({"cloud.google.com/gke-accelerator": "nvidia-l4", "cloud.google.com/gke-os-distribution": "cos",
        "gke-no-default-nvidia-gpu-device-plugin": "true"});
    let (nodes, policy) =
        ([gpu_node("a").with("metadata.labels", labels)], policy().with("spec.driver.enabled", false));
    let warns = |objects: &[Value]| messages("risky-setting", objects, &nodes).concat().contains("installs no driver");
    let set = |name| crate::objects::app("DaemonSet", name);
    assert!(warns(&[policy.clone(), set("other")]) && !warns(&[policy, set("nvidia-driver-installer")]));
}
