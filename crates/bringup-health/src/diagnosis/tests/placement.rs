use super::Outlook::{Final, MayHeal, Progress};
use super::*;

fn node(name: &str, taint: &str, gpus: u32) -> Value {
    let taints = if taint.is_empty() { json!([]) } else { json!([{"key": taint, "effect": "NoSchedule"}]) };
    let room = json!({"pods": "100", "nvidia.com/gpu": gpus.to_string()});
    object("v1", "Node", name, &json!({"spec": {"taints": taints}, "status": {"allocatable": room}}).to_string())
}

fn wanting(name: &str, gpus: u32) -> Value {
    let spec =
        format!("{{restartPolicy: Always, containers: [{{resources: {{requests: {{nvidia.com/gpu: {gpus}}}}}}}]}}");
    object(
        "v1",
        "Pod",
        name,
        &format!("{{spec: {spec}, status: {{conditions: [{{type: PodScheduled, status: 'False'}}]}}}}"),
    )
}

fn placed(mut pod: Value, is_ready: bool) -> Value {
    pod["spec"]["nodeName"] = "gpu".into();
    pod["status"] = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": if is_ready { "True" } else { "False" }}]});
    pod
}

#[test]
fn it_is_final_only_if_no_node_could_ever_take_the_pod() {
    let tainted = [wanting("p", 1), node("cpu", "", 0), node("gpu", "nvidia.com/gpu", 8)];
    let found = cause(&tainted);
    assert_is(&found, "pod-unschedulable", Final);
    assert!(found.help.unwrap().starts_with("add the toleration"));
    assert_eq!(cause_with(&tainted, &coming()).outlook, MayHeal);
    assert_eq!(cause(&[wanting("p", 16), node("gpu", "", 8)]).outlook, Final);
    assert_eq!(cause(&[wanting("p", 8), node("gpu", "", 8)]).outlook, MayHeal);
    assert_eq!(cause(&[wanting("p", 1), node("gpu", "node.kubernetes.io/not-ready", 8)]).outlook, MayHeal);
    assert_eq!(cause(&[wanting("p", 1)]).outlook, MayHeal);
}

#[test]
fn an_autoscaler_is_waited_for_until_it_declines() {
    let mut status = object("v1", "ConfigMap", "cluster-autoscaler-status", "");
    status["metadata"]["namespace"] = "kube-system".into();
    let outlook = |words| {
        cause(&[wanting("p", 1), node("cpu", "", 0), status.clone(), event("p", "NotTriggerScaleUp", words)]).outlook
    };
    assert_eq!(outlook("pod didn't trigger scale-up: 1 in backoff after failed scale-up"), MayHeal);
    assert_eq!(outlook("pod didn't trigger scale-up: 1 Insufficient nvidia.com/gpu"), Final);
}

#[test]
fn an_autoscaler_adds_no_node_for_itself() {
    let mut managed = node("gpu", "nvidia.com/gpu", 8);
    managed["metadata"]["labels"]["karpenter.sh/nodepool"] = "gpu".into();
    let mut own = wanting("p", 0);
    assert_eq!(cause(&[own.clone(), managed.clone()]).outlook, MayHeal);
    own["spec"]["containers"][0]["image"] = "r.example/karpenter/controller:1".into();
    assert_eq!(cause(&[own, managed]).outlook, Final);
}

#[test]
fn missing_gpus_lead_to_the_plugin_that_would_offer_them() {
    let mut plugin = workload("DaemonSet", "plugin", "");
    plugin["spec"]["template"]["spec"] = json!({"containers": [{"image": "r.example/k8s-device-plugin:1"}]});
    let found = cause(&[wanting("p", 1), node("gpu", "", 0), plugin]);
    assert_eq!((found.outlook, names(&found)), (Progress, vec!["p", "plugin"]));
}

#[test]
fn a_workloads_own_pods_and_other_daemons_ports_are_there_to_stay() {
    let outlook = |is_ready| {
        let pods = [wanting("second", 8), placed(wanting("first", 8), is_ready)].map(|pod| owned(pod, "set"));
        ask(&[&[workload("StatefulSet", "set", ""), node("gpu", "", 8)][..], &pods].concat(), &Supply::default()).0[0]
            .outlook
    };
    assert_eq!([outlook(true), outlook(false)], [Final, MayHeal]);

    let on_port = |mut pod: Value| {
        pod["spec"]["containers"][0]["ports"] = json!([{"hostPort": 9400}]);
        pod
    };
    let found = cause(&[on_port(wanting("p", 0)), node("gpu", "", 8), on_port(placed(wanting("exporter", 0), true))]);
    assert!(
        found.outlook == Final && found.notes.join("").contains("Pod demo/exporter holds the hostPort 9400"),
        "{found:#?}"
    );
}
