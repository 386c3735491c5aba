use std::time::Duration;

use bringup_model::Json;
use bringup_sandbox::{Admin, Assumed, Options, Target};
use serde_json::{Value, json};

use crate::{apply, assumed, define, kubectl, objects, pod, start, until};

const GPU: &str = "gpu-operator-certified";

fn olm(namespace: &str, plural: &str, name: &str) -> String {
    format!("/apis/operators.coreos.com/v1alpha1/namespaces/{namespace}/{plural}/{name}")
}

fn says(object: &Value, condition: &str, text: &str) -> bool {
    object.condition(condition).is_some_and(|condition| condition.text_or_empty("message").contains(text))
}

async fn subscribe(admin: &Admin, namespace: &str, more: &str) {
    let spec = format!("{{name: {GPU}, source: certified-operators, sourceNamespace: openshift-marketplace, {more}}}");
    let metadata = format!("{{name: gpu, namespace: {namespace}}}");
    apply(
        admin,
        &format!(
            "[{{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {metadata}, spec: {spec}}}]"
        ),
    )
    .await;
}

#[tokio::test]
async fn olm_installs_late_and_bootstrap_stalls() {
    let options = Options {
        target: Target::OpenShift,
        bootstrap: true,
        nfd_labels: true,
        crd_delay: Duration::from_secs(3),
        ..Options::default()
    };
    let sandbox = start(options).await;
    let admin = sandbox.admin();
    let kubeconfig = sandbox.kubeconfig().to_owned();
    let stalled = tokio::task::spawn_blocking(move || kubectl(&kubeconfig, "create serviceaccount early"));
    assert!(kubectl(sandbox.kubeconfig(), "get packagemanifests -A").unwrap().contains(GPU));

    // The global OperatorGroup watches all namespaces, which this operator can't.
    subscribe(admin, "openshift-operators", "channel: stable").await;
    let failed =
        until(admin, &olm("openshift-operators", "clusterserviceversions", &format!("{GPU}.v25.10.0")), |csv| {
            csv.has("status")
        })
        .await;
    assert_eq!(failed.at("status.reason"), "UnsupportedOperatorGroup");

    let subscription = olm("default", "subscriptions", "gpu");
    subscribe(admin, "default", "channel: stabel").await;
    until(admin, &subscription, |found| {
        says(found, "ResolutionFailed", "no operators found in channel stabel of package")
    })
    .await;

    let first = format!("{GPU}.v25.3.4");
    subscribe(admin, "default", &format!("installPlanApproval: Manual, startingCSV: {first}")).await;
    let pending = until(admin, &subscription, |found| found.has("status.installPlanRef")).await;
    let plan = olm("default", "installplans", pending.text_or_empty("status.installPlanRef.name"));
    until(admin, &plan, |plan| plan.at("status.phase") == "RequiresApproval").await;
    admin.patch(&plan, &json!({"spec": {"approved": true}})).await.unwrap();
    until(admin, &plan, |plan| says(plan, "Installed", "no operator group found")).await;
    apply(admin, "[{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: own}, spec: {targetNamespaces: [default]}}]").await;

    let csv =
        until(admin, &olm("default", "clusterserviceversions", &first), |csv| csv.at("status.phase") == "Succeeded")
            .await;
    let crd =
        until(admin, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/clusterpolicies.nvidia.com", |_| true)
            .await;
    assert!(crd.text("metadata.creationTimestamp") > csv.text("status.lastTransitionTime"));
    apply(admin, "[{apiVersion: nvidia.com/v1, kind: ClusterPolicy, metadata: {name: policy}}]").await;
    until(admin, "/apis/nvidia.com/v1/clusterpolicies/policy", |policy| {
        says(policy, "Ready", "successfully reconciled")
    })
    .await;

    let upgrade = until(admin, &subscription, |found| found.at("status.currentCSV") != first.as_str()).await;
    assert_eq!(upgrade.at("status.installedCSV"), first.as_str(), "the upgrade waits for its own approval");
    let plan = olm("default", "installplans", upgrade.text_or_empty("status.installPlanRef.name"));
    admin.patch(&plan, &json!({"spec": {"approved": true}})).await.unwrap();
    until(admin, &subscription, |found| found.at("status.state") == "AtLatestKnown").await;
    until(admin, &olm("default", "clusterserviceversions", ""), |list| list.items("items").len() == 1).await;

    assert!(stalled.await.unwrap().unwrap_err().contains("caches not synchronized"));
    define(admin, "clusterresourcequotas.quota.openshift.io", "ClusterResourceQuota", false).await;
    kubectl(sandbox.kubeconfig(), "create serviceaccount late").unwrap();
}

#[tokio::test]
async fn what_a_stack_expects_of_openshift_is_assumed_and_listed() {
    let stack = "
- apiVersion: operators.coreos.com/v1alpha1
  kind: Subscription
  metadata: {name: queues, namespace: openshift-operators}
  spec: {name: kueue-operator, channel: stable-v1, source: redhat-operators, sourceNamespace: openshift-marketplace}
- {apiVersion: kueue.x-k8s.io/v1, kind: ClusterQueue, metadata: {name: training}, spec: {}}
- {apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: web, namespace: default}}
- {apiVersion: v1, kind: Service, metadata: {name: web, annotations: {service.beta.openshift.io/serving-cert-secret-name: web}}, spec: {ports: [{port: 443}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeSelector: {pool: edge}, containers: [{name: main, image: web}]}}
";
    let wait = objects(
        "[{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: dns}, status: {versions: [{name: operator, version: '1'}]}}]",
    );
    let mut options = Options { target: Target::OpenShift, crd_delay: Duration::ZERO, ..Options::default() };
    options.prepare_for(objects(stack).iter().chain(&wait)).unwrap();
    let sandbox = start(options).await;
    let admin = sandbox.admin();
    apply(admin, stack).await;

    until(admin, "/apis/kueue.x-k8s.io/v1/clusterqueues/training", |queue| queue.holds("Active")).await;
    until(admin, "/api/v1/namespaces/default/secrets/web", |secret| secret["type"] == "kubernetes.io/tls").await;
    until(admin, &pod("web"), |pod| pod.holds("Ready")).await;
    let dns = until(admin, "/apis/config.openshift.io/v1/clusteroperators/dns", |dns| dns.holds("Available")).await;
    assert_eq!(dns.at("status.versions"), wait[0].at("status.versions"));
    assert!(kubectl(sandbox.kubeconfig(), "get securitycontextconstraints").unwrap().contains("restricted-v2"));
    assert!(assumed(&sandbox, Assumed::PackageExists)[0].starts_with("Package kueue-operator is in channel stable-v1"));
    assert!(assumed(&sandbox, Assumed::PlatformProvides).contains(&"Each CPU node has the label `pool=edge`".into()));
}
