use bringup_model::Json;
use bringup_sandbox::{Admin, Assumed, Options, Target};
use serde_json::{Value, json};

use crate::{apply, assumed, define, kubectl, pod, run, start, until};

const POLICY: &str = "/apis/nvidia.com/v1/clusterpolicies/policy";

fn reason<'a>(object: &'a Value, condition: &str) -> &'a str {
    object.condition(condition).map_or("", |condition| condition.text_or_empty("reason"))
}

#[tokio::test]
async fn operators_act_in_their_real_order_on_gke() {
    let sandbox = start(Options { target: Target::Gke, ..Options::default() }).await;
    let admin = sandbox.admin();
    run(admin, "critical", "app:1", json!({})).await;
    let critical = json!({"metadata": {"name": "a"}, "spec": {"priorityClassName": "system-node-critical", "containers": [{"name": "a", "image": "a"}]}});
    let refusal = admin.create("/api/v1/namespaces/default/pods", &critical).await.unwrap_err();
    assert!(refusal.to_string().contains("insufficient quota to match these scopes"), "{refusal}");
    until(admin, "/api/v1/namespaces/kube-system/serviceaccounts/default", |_| true).await;
    admin.create("/api/v1/namespaces/kube-system/pods", &critical).await.unwrap();

    gpus_appear_after_nfd_and_the_driver(admin).await;
    certificates_wait_for_their_operator_and_issuer(admin).await;

    operators_make_secrets_and_kinds(admin).await;

    define(admin, "gadgets.example.com", "Gadget", false).await;
    apply(admin, "[{apiVersion: example.com/v1, kind: Gadget, metadata: {name: one}}]").await;
    kubectl(sandbox.kubeconfig(), "label gadget one seen=yes").unwrap();
    assert!(
        assumed(&sandbox, Assumed::UnknownKind)[0].starts_with("Kind Gadget.example.com has no simulated operator")
    );
    assert_eq!(assumed(&sandbox, Assumed::NotReproduced), [""; 0]);
}

async fn gpus_appear_after_nfd_and_the_driver(admin: &Admin) {
    define(admin, "clusterpolicies.nvidia.com", "ClusterPolicy", false).await;
    apply(admin, "[{apiVersion: nvidia.com/v1, kind: ClusterPolicy, metadata: {name: policy}, spec: {}}]").await;
    run(admin, "gpu-operator", "mirror.example.com/vendor/gpu-operator:v1", json!({})).await;
    until(admin, POLICY, |policy| reason(policy, "Ready") == "NFDLabelsMissing").await;

    let nfd = |tolerations| {
        format!(
            "[{{apiVersion: apps/v1, kind: DaemonSet, metadata: {{name: nfd}}, spec: {{selector: {{matchLabels: {{app: nfd}}}}, template: {{
               metadata: {{labels: {{app: nfd}}}},
               spec: {{tolerations: {tolerations}, containers: [{{name: worker, image: nfd, command: [nfd-worker]}}]}}}}}}}}]"
        )
    };
    apply(admin, &nfd("[]")).await;
    until(admin, POLICY, |policy| reason(policy, "Ready") == "NoGPUNodes").await;
    apply(admin, &nfd("[{operator: Exists}]")).await;
    until(admin, POLICY, |policy| reason(policy, "Error") == "OperandNotReady").await;
    let lacks_quota = |event: &Value| {
        event.at("involvedObject.name") == "nvidia-driver-daemonset"
            && event.text_or_empty("message").contains("insufficient quota")
    };
    until(admin, "/api/v1/namespaces/default/events", |events| events.items("items").iter().any(lacks_quota)).await;
    assert!(until(admin, "/api/v1/nodes/gpu-0", |_| true).await.at("status.allocatable")["nvidia.com/gpu"].is_null());

    let scope = "{matchExpressions: [{scopeName: PriorityClass, operator: In, values: [system-node-critical]}]}";
    apply(
        admin,
        &format!(
            "[{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: critical}}, spec: {{scopeSelector: {scope}}}}}]"
        ),
    )
    .await;
    until(admin, POLICY, |policy| reason(policy, "Ready") == "Reconciled").await;
    apply(
        admin,
        "[{apiVersion: v1, kind: Pod, metadata: {name: train}, spec: {runtimeClassName: nvidia,
           containers: [{name: main, image: train, resources: {limits: {nvidia.com/gpu: 8}}}]}}]",
    )
    .await;
    assert!(
        until(admin, &pod("train"), |pod| pod.holds("Ready")).await.text_or_empty("spec.nodeName").starts_with("gpu-")
    );
}

async fn operators_make_secrets_and_kinds(admin: &Admin) {
    define(admin, "externalsecrets.external-secrets.io", "ExternalSecret", true).await;
    define(admin, "secretstores.external-secrets.io", "SecretStore", true).await;
    define(admin, "bundles.trust.cert-manager.io", "Bundle", false).await;
    define(admin, "constrainttemplates.templates.gatekeeper.sh", "ConstraintTemplate", false).await;
    for operator in ["external-secrets", "trust-manager", "gatekeeper"] {
        run(admin, operator, &format!("mirror.example.com/{operator}@sha256:00"), json!({})).await;
    }
    let env = json!([
        {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "database", "key": "password"}}},
        {"name": "ROOTS", "valueFrom": {"configMapKeyRef": {"name": "roots", "key": "ca.crt"}}},
    ]);
    run(admin, "client", "app:1", json!({"env": env})).await;
    apply(
        admin,
        "
- {apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: database}, spec: {secretStoreRef: {name: vault}}}
- {apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: vault}}
- {apiVersion: trust.cert-manager.io/v1, kind: Bundle, metadata: {name: roots}}
- {apiVersion: templates.gatekeeper.sh/v1, kind: ConstraintTemplate, metadata: {name: labels}, spec: {crd: {spec: {names: {kind: Labels}}}}}
- {apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Labels, metadata: {name: owner}}
",
    )
    .await;
    until(admin, &pod("client"), |pod| pod.holds("Ready")).await;
}

async fn certificates_wait_for_their_operator_and_issuer(admin: &Admin) {
    let certificate = "/apis/cert-manager.io/v1/namespaces/default/certificates/serving";
    let webhooks = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/injected";
    define(admin, "certificates.cert-manager.io", "Certificate", true).await;
    define(admin, "issuers.cert-manager.io", "Issuer", true).await;
    apply(
        admin,
        "
- {apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: serving}, spec: {secretName: serving, issuerRef: {name: own}, dnsNames: [a.default.svc]}}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: injected, annotations: {cert-manager.io/inject-ca-from: default/serving}}
  webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: default, name: a}}}]
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: certs}}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: certs}
  rules: [{apiGroups: [cert-manager.io], resources: [certificates/status, issuers/status], verbs: [update]}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: certs}
  roleRef: {kind: ClusterRole, name: certs}
  subjects: [{kind: ServiceAccount, namespace: default, name: certs}]
",
    )
    .await;
    run(admin, "bystander", "renamed:1", json!({})).await;
    until(admin, &pod("bystander"), |pod| pod.holds("Ready")).await;
    assert!(!until(admin, certificate, |_| true).await.has("status"), "no operator runs yet");

    run(admin, "controller", "renamed:1", json!({"serviceAccountName": "certs"})).await;
    until(admin, certificate, |certificate| reason(certificate, "Ready") == "DoesNotExist").await;
    let bundle = |configuration: &Value| configuration["webhooks"][0].at("clientConfig.caBundle").clone();
    assert!(bundle(&until(admin, webhooks, |_| true).await).is_null());

    apply(admin, "[{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: own}, spec: {selfSigned: {}}}]")
        .await;
    until(admin, certificate, |certificate| certificate.holds("Ready")).await;
    let secret = until(admin, "/api/v1/namespaces/default/secrets/serving", |_| true).await;
    until(admin, webhooks, |configuration| bundle(configuration) == secret["data"]["ca.crt"]).await;
}
