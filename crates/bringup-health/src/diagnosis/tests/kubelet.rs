//! What kubelet 1.34 and containerd said of pods that they wouldn't run.

use super::Outlook::{Final, MayHeal};
use super::*;

const NO_COMMAND: &str = "failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: exec: \"/usr/bin/servre\": stat /usr/bin/servre: no such file or directory: unknown";

fn unstarted(words: &str) -> Value {
    let exit = json!({"terminated": {"exitCode": 128, "reason": "StartError", "message": words, "finishedAt": LATELY}});
    pod("p", &format!("state: {exit}"))
}

fn failed(name: &str, reason: &str, message: &str, at: &str) -> Value {
    let mut pod = owned(pod(name, ""), "set");
    pod["status"] = json!({"phase": "Failed", "reason": reason, "message": message});
    pod["metadata"]["creationTimestamp"] = at.into();
    pod
}

fn with_set(pods: &[Value]) -> Vec<Value> {
    [&[workload("ReplicaSet", "set", "")], pods].concat()
}

#[test]
fn a_command_that_the_image_lacks_is_final_at_once_whatever_else_is_coming() {
    assert_is(&cause_with(&[unstarted(NO_COMMAND)], &coming()), "crash-loop", Final);
    let mut on_host = unstarted(NO_COMMAND);
    on_host["spec"]["volumes"] = json!([{"hostPath": {"path": "/usr/bin"}}]);
    assert_is(&cause_with(&[on_host], &coming()), "crash-loop", MayHeal);
    assert_is(&cause(&[unstarted("error running prestart hook #0: no such file or directory")]), "crash-loop", MayHeal);

    let job = object("batch/v1", "Job", "job", "{spec: {selector: {matchLabels: {app: job}}}, status: {failed: 1}}");
    let mut attempt = owned(unstarted(NO_COMMAND), "job");
    attempt["status"]["phase"] = "Failed".into();
    assert_is(&cause(&[job, attempt]), "job-failed", Final);
}

#[test]
fn pods_that_the_kubelet_rejects_or_evicts_are_read_though_they_are_over() {
    let sysctl = |at| {
        failed("a", "SysctlForbidden", "Pod was rejected: forbidden sysctl: \"net.core.somaxconn\" not allowlisted", at)
    };
    assert_is(&cause(&with_set(&[sysctl(LATELY)])), "pods-rejected", Final);
    assert_is(&cause_with(&with_set(&[sysctl(LATELY)]), &changed("2026-01-01T11:59:59Z")), "pods-rejected", MayHeal);
    assert_eq!(cause(&with_set(&[sysctl(EARLIER)])).rule.name, "not-ready");
    let own_limit = failed("a", "Evicted", "Usage of EmptyDir volume \"v\" exceeds the limit \"1Mi\". ", LATELY);
    assert_is(&cause(&with_set(&[own_limit])), "pods-rejected", Final);
    let pressure = ["a", "b", "c"].map(|name| failed(name, "Evicted", "The node was low on resource: memory.", LATELY));
    assert_is(&cause(&with_set(&pressure[..2])), "pods-rejected", MayHeal);
    assert_is(&cause(&with_set(&pressure)), "pods-rejected", Final);
}

#[test]
fn a_startup_probe_is_blamed_only_for_runs_that_ended_when_it_ran_out() {
    let after = |restarts: u32, code: u32, start: &str| {
        let last = json!({"terminated": {"exitCode": code, "startedAt": start, "finishedAt": LATELY}});
        let mut pod = pod("p", &format!("restartCount: {restarts}, state: {{running: {{}}}}, lastState: {last}"));
        pod["spec"]["containers"][0]["startupProbe"] = json!({"periodSeconds": 10, "failureThreshold": 60});
        cause(&[pod, event("p", "Unhealthy", "Startup probe failed: not yet")])
    };
    assert_is(&after(1, 137, "2026-01-01T11:49:30Z"), "killed-by-probe", MayHeal);
    assert_is(&after(2, 137, "2026-01-01T11:49:30Z"), "killed-by-probe", Final);
    assert_is(&after(2, 1, "2026-01-01T11:49:30Z"), "crash-loop", MayHeal);
    assert_is(&after(2, 137, "2026-01-01T11:58:00Z"), "crash-loop", MayHeal);
}

#[test]
fn a_limit_that_nothing_fits_in_is_final() {
    let mut starved = waiting("p", "ContainerCreating", "");
    starved["spec"]["containers"][0]["resources"] = json!({"limits": {"memory": "128m"}});
    let cause = cause(&[starved, event("p", "FailedMount", "MountVolume.SetUp failed: no space left on device")]);
    assert_is(&cause, "pod-setup-failed", Final);
    assert!(cause.message.contains("memory limit"));
}

#[test]
fn a_webhook_that_refuses_its_own_pods_is_final() {
    let refusal =
        "Error creating: Internal error occurred: failed calling webhook \"guard.example\": no endpoints available";
    let hook = "webhooks: [{name: guard.example, clientConfig: {service: {namespace: demo, name: guard}}}]";
    let mut configuration = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "guard", hook);
    configuration["metadata"]["namespace"] = Value::Null;
    let service = object("v1", "Service", "guard", "spec: {selector: {app: set}}");
    let cluster = [workload("DaemonSet", "set", ""), event("set", "FailedCreate", refusal), configuration, service];
    assert_is(&cause(&cluster), "webhook-blocks-own-backend", Final);
}
