use super::Outlook::{Final, MayHeal, Progress};
use super::*;

fn refused(words: &str) -> Vec<Value> {
    vec![workload("DaemonSet", "set", ""), event("set", "FailedCreate", &format!("Error creating: {words}"))]
}

fn with(mut cluster: Vec<Value>, more: &[Value]) -> Cause {
    cluster.extend_from_slice(more);
    cause(&cluster)
}

#[test]
fn only_the_current_revision_is_blamed() {
    let revision = |mut object: Value, number: &str| {
        object["metadata"]["annotations"] = json!({"deployment.kubernetes.io/revision": number});
        object
    };
    let set = |name, number| revision(owned(workload("ReplicaSet", name, ""), "app"), number);
    let found = cause(&[
        revision(workload("Deployment", "app", ""), "2"),
        set("old", "1"),
        set("new", "2"),
        owned(crashing("o", 9, LATELY), "old"),
        owned(waiting("n", "ContainerCreating", ""), "new"),
    ]);
    assert_is(&found, "not-ready", Progress);
    assert_eq!(names(&found), ["app", "new", "n"]);
}

#[test]
fn a_stateful_sets_broken_old_pod_has_to_be_deleted() {
    let mut set = workload("StatefulSet", "set", "updateRevision: new");
    set["spec"]["podManagementPolicy"] = "OrderedReady".into();
    let found = cause(&[set, owned(crashing("set-0", 9, LATELY), "set")]);
    assert_is(&found, "old-pod-blocks-rollout", Final);
    assert!(found.help.unwrap().contains("kubectl delete pod set-0 -n demo"));
}

#[test]
fn a_refusal_is_final_unless_it_passes_or_is_of_the_past() {
    let security = refused("pods \"set-x\" is forbidden: violates PodSecurity \"baseline:latest\": privileged");
    assert_is(&cause(&security), "pods-refused", Final);
    assert_is(&cause_with(&security, &changed("2026-01-01T11:59:58Z")), "pods-refused", MayHeal);
    assert_is(&with(security, &[owned(waiting("p", "ContainerCreating", ""), "set")]), "not-ready", Progress);
    for passing in
        ["status unknown for quota: budget, resources: pods", "unable to find annotation openshift.io/sa.scc.uid-range"]
    {
        assert_is(&cause(&refused(passing)), "pods-refused", MayHeal);
    }
    let account = refused("error looking up service account demo/runner: serviceaccount \"runner\" not found");
    assert_is(&cause(&account), "object-never-appears", Final);
    assert_is(&with(account, &[object("v1", "ServiceAccount", "runner", "")]), "object-never-appears", MayHeal);
}

#[test]
fn the_critical_quota_is_offered_until_there_is_one() {
    let cluster = refused(
        "insufficient quota to match these scopes: [{PriorityClass In [system-node-critical system-cluster-critical]}]",
    );
    let found = cause(&cluster);
    assert_is(&found, "critical-pod-without-quota", Final);
    assert_is(&with(cluster, &[found.manifest.unwrap()]), "critical-pod-without-quota", MayHeal);
}

#[test]
fn a_full_quota_is_final_unless_room_is_coming() {
    let cluster = || {
        refused("pods \"set-x\" is forbidden: exceeded quota: budget, requested: pods=1, used: pods=2, limited: pods=2")
    };
    let quota = |used| {
        object(
            "v1",
            "ResourceQuota",
            "budget",
            &format!("{{spec: {{hard: {{pods: '2'}}}}, status: {{used: {{pods: '{used}'}}}}}}"),
        )
    };
    assert_is(&with(cluster(), &[quota(2)]), "pods-refused", Final);
    assert_is(&with(cluster(), &[quota(1)]), "pods-refused", MayHeal);
    assert_is(
        &with(cluster(), &[quota(2), object("v1", "Pod", "batch", "spec: {restartPolicy: Never}")]),
        "pods-refused",
        MayHeal,
    );
}

#[test]
fn a_webhook_that_is_down_leads_to_its_backend() {
    let mut configuration = object(
        "admissionregistration.k8s.io/v1",
        "MutatingWebhookConfiguration",
        "hooks",
        "webhooks: [{name: m.example, clientConfig: {service: {namespace: demo, name: guard}}}]",
    );
    configuration["metadata"]["namespace"] = Value::Null;
    let mut cluster = refused(
        "Internal error occurred: failed calling webhook \"m.example\": no endpoints available for service \"guard\"",
    );
    cluster.extend([configuration, object("v1", "Service", "guard", "spec: {selector: {app: backend}}")]);
    assert_eq!(cause(&cluster).message, "no pod is running behind Service demo/guard");
    let found = with(cluster, &[workload("DaemonSet", "backend", ""), owned(crashing("b", 6, LATELY), "backend")]);
    assert_eq!(names(&found), ["set", "hooks", "guard", "backend", "b"]);
}

#[test]
fn a_job_may_use_a_few_of_its_retries() {
    let outlook = |failed: u32| {
        let job = object(
            "batch/v1",
            "Job",
            "job",
            &format!("{{spec: {{selector: {{matchLabels: {{app: job}}}}}}, status: {{failed: {failed}}}}}"),
        );
        let mut pod = owned(pod("p", "state: {terminated: {exitCode: 3}}"), "job");
        pod["status"]["phase"] = "Failed".into();
        cause(&[job, pod]).outlook
    };
    assert_eq!([outlook(1), outlook(4), outlook(5)], [MayHeal, MayHeal, Final]);
}

#[test]
fn a_custom_resource_without_status_leads_to_its_operator_or_to_an_older_twin() {
    let policy = || vec![object("nvidia.com/v1", "ClusterPolicy", "policy", "")];
    assert_is(&cause(&policy()), "operator-absent", MayHeal);
    let mut operator = workload("Deployment", "operator", "");
    operator["spec"]["template"]["spec"] = json!({"containers": [{"image": "mirror.example/gpu-operator:v25"}]});
    assert_eq!(names(&with(policy(), &[operator])), ["policy", "operator"]);
    let older = object("nvidia.com/v1", "ClusterPolicy", "first", "status: {conditions: []}");
    assert_is(&with(policy(), &[older]), "ignored-for-older-object", Final);
}

#[test]
fn a_namespace_that_stays_leads_to_the_api_that_is_down() {
    let namespace = object(
        "v1",
        "Namespace",
        "old",
        &format!(
            "{{metadata: {{deletionTimestamp: '{EARLIER}'}}, status: {{conditions: [{{type: NamespaceDeletionDiscoveryFailure, status: 'True'}}]}}}}"
        ),
    );
    let api = object(
        "apiregistration.k8s.io/v1",
        "APIService",
        "v1.metrics",
        "{spec: {service: {namespace: demo, name: metrics}}, status: {conditions: [{type: Available, status: 'False'}]}}",
    );
    assert_eq!(
        cause(&[namespace, api]).message,
        "APIService v1.metrics calls Service demo/metrics, which doesn't exist"
    );
}
