//! What the GPU and network operators, Kueue and OLM leave unsaid in the object that is waited for.

use super::Outlook::{Final, MayHeal, Progress};
use super::*;
use crate::diagnosis::cause::BENEFIT_OF_DOUBT;

const NOT_FOUND: &str = "rpc error: code = NotFound desc = r.example/app:1: not found";

fn driver(status: &str) -> Value {
    let mut set = owned(workload("DaemonSet", "nvidia-driver-daemonset", status), "policy");
    set["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    set["metadata"]["annotations"] = json!({"deprecated.daemonset.template.generation": "2"});
    set
}

fn policy(spec: &str, conditions: &str) -> Value {
    let status = format!("{{state: notReady, namespace: demo, conditions: [{conditions}]}}");
    object("nvidia.com/v1", "ClusterPolicy", "policy", &format!("{{spec: {spec}, status: {status}}}"))
}

#[test]
fn a_driver_pod_of_an_earlier_revision_is_not_blamed_at_once() {
    let mut user = waiting("user", "PodInitializing", "");
    user["spec"]["runtimeClassName"] = "nvidia".into();
    user["status"]["initContainerStatuses"] = json!([{"name": "wait", "state": {"running": {}}}]);
    let mut set = driver("currentNumberScheduled: 1");
    set["metadata"]["ownerReferences"] = Value::Null;
    let found = cause(&[user, set, owned(waiting("old", "ErrImagePull", NOT_FOUND), "nvidia-driver-daemonset")]);
    assert_eq!((found.rule.name, found.patience), ("old-pod-blocks-rollout", BENEFIT_OF_DOUBT));
}

#[test]
fn an_old_driver_stays_while_the_operator_may_not_upgrade_it() {
    let with = |upgrades| {
        let spec = format!("{{driver: {{upgradePolicy: {{autoUpgrade: {upgrades}}}}}}}");
        cause(&[policy(&spec, ""), driver("currentNumberScheduled: 1, numberAvailable: 1")])
    };
    assert_is(&with(false), "old-pod-blocks-rollout", Final);
    assert_ne!(with(true).outlook, Final);
}

#[test]
fn the_operators_own_error_goes_before_operands_that_are_only_starting() {
    let error = "{type: Error, status: 'True', reason: ReconcileFailed, message: no ConfigMap kernel-params}";
    let starting = owned(waiting("d", "ContainerCreating", ""), "nvidia-driver-daemonset");
    let set = driver("currentNumberScheduled: 1, updatedNumberScheduled: 1");
    let causes = ask(&[policy("{}", error), set, starting], &Supply::default()).0;
    assert_is(&causes[0], "status-failed", MayHeal);
    assert!(causes[0].message.contains("kernel-params"));
}

#[test]
fn a_nic_policy_without_an_adapter_names_the_label() {
    let policy = object("mellanox.com/v1alpha1", "NicClusterPolicy", "policy", "status: {state: notReady}");
    let mut set = owned(workload("DaemonSet", "rdma", ""), "policy");
    set["status"] = json!({"desiredNumberScheduled": 0});
    set["spec"]["template"]["spec"] = json!({"nodeSelector": {"feature.node.kubernetes.io/pci-15b3.present": "true"}});
    let cluster = [policy, set, object("v1", "Node", "n1", "")];
    assert_is(&cause(&cluster), "installed-on-no-gpu-node", Final);
    assert!(cause(&cluster).notes[0].contains("pci-15b3.present"));
    assert_is(&cause_with(&cluster, &coming()), "installed-on-no-gpu-node", MayHeal);
}

#[test]
fn a_queued_job_and_a_gated_pod_get_the_queues_reason() {
    let entry = |words: &str| {
        let status = json!({"status": {"conditions": [{"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": words}]}});
        owned(object("kueue.x-k8s.io/v1beta2", "Workload", "entry", &status.to_string()), "it")
    };
    let job = object("batch/v1", "Job", "it", "spec: {suspend: true}");
    let gated = object("v1", "Pod", "it", "spec: {schedulingGates: [{name: kueue.x-k8s.io/admission}]}");
    for held in [job, gated] {
        assert_is(
            &cause(&[held.clone(), entry("insufficient unused quota for cpu, 1 more needed")]),
            "held-by-queue",
            Progress,
        );
        let too_large = cause(&[held, entry("insufficient quota for cpu: request (1500m) > maximum capacity (1)")]);
        assert_is(&too_large, "held-by-queue", MayHeal);
        assert!(too_large.message.contains("insufficient quota for cpu"));
    }
}

#[test]
fn a_bundle_image_that_is_missing_is_found_in_the_unpack_jobs_pod() {
    let status = "{conditions: [{type: BundleUnpacking, status: 'True'}]}";
    let rest = format!("{{spec: {{source: catalog, sourceNamespace: demo}}, status: {status}}}");
    let subscription = object("operators.coreos.com/v1alpha1", "Subscription", "app", &rest);
    let job = |name: &str| {
        let labels = "{labels: {operatorframework.io/bundle-unpack-ref: a}}";
        object(
            "batch/v1",
            "Job",
            name,
            &format!("{{metadata: {labels}, spec: {{selector: {{matchLabels: {{app: {name}}}}}}}}}"),
        )
    };
    let stuck = [subscription, job("unpack"), owned(waiting("p", "ErrImagePull", NOT_FOUND), "unpack")];
    assert_is(&cause(&stuck), "image-pull-failed", Final);
    let other = [job("other"), owned(waiting("q", "ContainerCreating", ""), "other")];
    assert_is(&cause(&[&stuck[..], &other].concat()), "image-pull-failed", MayHeal);
}
