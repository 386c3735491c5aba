use std::io::ErrorKind;
use std::net::TcpListener;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::Json;
use bringup_sandbox::{Admin, Assumed, Behaviour, Options};
use serde_json::{Value, json};

use crate::{apply, assumed, kubectl, pod, run, start, until};

const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

/// Registers a fail-closed webhook for the ConfigMap of the same name.
async fn guard(admin: &Admin, name: &str, client: Value) {
    let webhook = json!({
        "name": "guard.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": client,
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}],
        "matchConditions": [{"name": "own", "expression": format!("object.metadata.name == '{name}'")}],
    });
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": name},
        "webhooks": [webhook],
    });
    admin.apply(&configuration).await.expect("the webhook is registered");
}

/// Tries to create the ConfigMap until the outcome is the expected one.
async fn probe(admin: &Admin, name: &str, expected: impl Fn(Result<(), &str>) -> bool) {
    let mut outcome = Ok(());
    for _ in 0..1200 {
        let created = admin
            .create("/api/v1/namespaces/default/configmaps?dryRun=All", &json!({"metadata": {"name": name}}))
            .await;
        outcome = created.map(drop).map_err(|error| error.to_string());
        if expected(outcome.as_ref().map_err(String::as_str).copied()) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("{name}: {outcome:?}");
}

fn service(name: &str) -> Value {
    json!({"service": {"namespace": "default", "name": name}})
}

fn refused(outcome: Result<(), &str>) -> bool {
    outcome.is_err_and(|error| error.contains("failed calling webhook") && error.contains("connection refused"))
}

#[tokio::test]
async fn backends_answer_only_while_ready_and_nothing_is_dialled() {
    let sandbox =
        start(Options { images: [("shy:1".into(), Behaviour::UnreadyUntilWebhook)].into(), ..Options::default() })
            .await;
    let admin = sandbox.admin();
    let was_called = |callee: &str| {
        assumed(&sandbox, Assumed::WebhookAllows).contains(&format!("{callee} admits every request unchanged"))
    };

    apply(admin, "[{apiVersion: v1, kind: Service, metadata: {name: guard}, spec: {selector: {app: guard}, ports: [{port: 443}]}}]").await;
    guard(admin, "by-service", service("guard")).await;
    probe(admin, "by-service", refused).await;
    run(admin, "guard", "shy:1", json!({})).await;
    probe(admin, "by-service", |outcome| outcome.is_ok()).await;
    assert!(was_called("Service default/guard"));
    let injected = until(admin, &format!("{WEBHOOKS}/by-service"), |_| true).await;
    assert!(injected.items("metadata.managedFields").iter().any(|fields| fields["manager"] == "ca-injector"));

    aggregated_apis_and_conversions_are_answered(admin).await;
    assert!(kubectl(sandbox.kubeconfig(), "api-resources").unwrap().contains("metrics.example.com/v1"));
    admin.delete(&pod("guard")).await.unwrap();
    probe(admin, "by-service", refused).await;

    a_charts_own_certificate_is_served(admin).await;

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    guard(admin, "by-url", json!({"url": format!("https://127.0.0.1:{port}/admit")})).await;
    probe(admin, "by-url", |outcome| outcome.is_ok() && was_called("127.0.0.1")).await;
    apply(admin, "[{apiVersion: v1, kind: Service, metadata: {name: outside}, spec: {type: ExternalName, externalName: localhost}}]").await;
    guard(admin, "by-name", json!({"service": {"namespace": "default", "name": "outside", "port": port}})).await;
    probe(admin, "by-name", |outcome| outcome.is_ok() && was_called("localhost")).await;
    admin.get(&format!("/api/v1/nodes/http:cpu-0:{port}/proxy/")).await.unwrap_err();
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock, "the listener was dialled");
}

async fn aggregated_apis_and_conversions_are_answered(admin: &Admin) {
    apply(
        admin,
        "
- apiVersion: apiregistration.k8s.io/v1
  kind: APIService
  metadata: {name: v1.metrics.example.com}
  spec: {group: metrics.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 1, service: &guard {namespace: default, name: guard}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.com}
  spec:
    group: example.com
    scope: Cluster
    names: {plural: widgets, kind: Widget}
    conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: *guard}}}
    versions:
      - {name: v1, served: true, storage: true, schema: &any {openAPIV3Schema: {type: object}}}
      - {name: v2, served: true, storage: false, schema: *any}
- {apiVersion: example.com/v1, kind: Widget, metadata: {name: first}}
",
    )
    .await;
    until(admin, "/apis/example.com/v2/widgets/first", |widget| widget["apiVersion"] == "example.com/v2").await;
    until(admin, "/apis/apiregistration.k8s.io/v1/apiservices/v1.metrics.example.com", |api| api.holds("Available"))
        .await;
    until(admin, "/apis/metrics.example.com/v1", |_| true).await;
}

async fn a_charts_own_certificate_is_served(admin: &Admin) {
    let own = rcgen::generate_simple_self_signed(["chart.default.svc".to_owned()]).expect("a certificate is made");
    let data = json!({"tls.crt": own.cert.pem(), "tls.key": own.signing_key.serialize_pem()});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "chart"}, "stringData": data});
    admin.apply(&secret).await.expect("the Secret is admitted");
    apply(admin, "[{apiVersion: v1, kind: Service, metadata: {name: chart}, spec: {selector: {app: chart}, ports: [{port: 443}]}}]").await;
    let mut client = service("chart");
    client["caBundle"] = BASE64_STANDARD.encode(own.cert.pem()).into();
    guard(admin, "by-chart", client.clone()).await;
    probe(admin, "by-chart", refused).await;
    run(admin, "chart", "app:1", json!({"volumes": [{"name": "tls", "secret": {"secretName": "chart"}}]})).await;
    probe(admin, "by-chart", |outcome| outcome.is_ok()).await;
    let configuration = until(admin, &format!("{WEBHOOKS}/by-chart"), |_| true).await;
    assert_eq!(configuration["webhooks"][0].at("clientConfig.caBundle"), &client["caBundle"]);
}
