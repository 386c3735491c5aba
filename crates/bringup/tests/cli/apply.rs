//! First installs on a real control plane.

use std::time::Duration;

use bringup_model::Json;
use bringup_sandbox::{Behaviour, Options, Sandbox, Target};
use bringup_tools::Tool;
use serde_json::{Value, json};

use crate::harness::{Project, assert_no_rejected_write, sandbox, writes};
use crate::objects::{With, app, config_map, crd, custom, deployment, hook, job, namespace, object, service, webhook};

/// Asserts that the first writes of these objects, each `resource/name`, came in this order.
#[track_caller]
fn assert_written_in_order(sandbox: &Sandbox, expected: &[&str]) {
    let mut written: Vec<String> = Vec::new();
    for name in writes(sandbox).iter().map(|request| format!("{}/{}", request.resource, request.name)) {
        if expected.contains(&name.as_str()) && !written.contains(&name) {
            written.push(name);
        }
    }
    assert_eq!(written, expected);
}

async fn live(sandbox: &Sandbox, object: &Value) -> Option<Value> {
    let admin = sandbox.admin();
    admin.get(&admin.path_of(object).await.unwrap()).await.unwrap()
}

#[tokio::test]
async fn webhooks_are_gone_through_or_avoided_and_never_hit_while_down() {
    let images = [
        ("example.test/guard:1".to_owned(), Behaviour::UnreadyUntilWebhook),
        ("example.test/gate:1".to_owned(), Behaviour::Slow(Duration::from_secs(3))),
    ];
    let sandbox = sandbox(Options { images: images.into(), ..Options::default() }).await;
    let project = Project::on(&sandbox);
    let opted_in = json!({"matchLabels": {"inspect": "yes"}});
    project.manifests(
        "in.yaml",
        &[
            custom("Widget", "demo/first"),
            config_map("demo/inspected").with("metadata.labels.inspect", "yes"),
            deployment("demo/bystander")
                .with_pod("containers[0].envFrom", json!([{"configMapRef": {"name": "inspected"}}])),
            object("v1", "Pod", "demo/bare")
                .with("spec.containers", json!([{"name": "main", "image": "example.test/bare:1"}])),
            webhook("demo/guard", &["widgets"]),
            webhook("demo/guard", &["configmaps"])
                .with("metadata.name", "opt-in")
                .with("webhooks[0].objectSelector", opted_in),
            webhook("demo/gate", &["pods", "deployments"]),
            deployment("demo/guard"),
            service("demo/guard"),
            deployment("demo/gate"),
            service("demo/gate"),
            crd("Widget"),
            namespace("demo"),
        ],
    );
    project.run("apply -f in.yaml").exits(0).says("webhook-blocks-own-backend").says("Critical path");

    assert_no_rejected_write(&sandbox);
    let order = ["namespaces/demo", "deployments/guard", "validatingwebhookconfigurations/guard", "widgets/first"];
    assert_written_in_order(&sandbox, &order);
    assert_written_in_order(&sandbox, &["validatingwebhookconfigurations/opt-in", "configmaps/inspected"]);
    assert_written_in_order(&sandbox, &["deployments/gate", "validatingwebhookconfigurations/gate"]);
    assert_eq!(live(&sandbox, &deployment("demo/bystander")).await.unwrap().number("status.readyReplicas"), Some(1));
}

#[tokio::test]
async fn charts_become_releases_with_their_hooks_and_looked_up_secrets() {
    let sandbox = sandbox(Options::default()).await;
    let project = Project::on(&sandbox);
    let weighted =
        |name, weight| hook(job(name), "pre-install").with("metadata.annotations[helm.sh/hook-weight]", weight);
    let tidy = hook(job("after"), "post-install,post-upgrade")
        .with("metadata.annotations[helm.sh/hook-delete-policy]", "hook-succeeded");
    project.chart(
        "app",
        &[
            tidy.with("spec.ttlSecondsAfterFinished", 0),
            deployment("app"),
            weighted("a-second", "10").with_pod("serviceAccountName", "setup"),
            weighted("z-first", "-1"),
            hook(job("on-delete"), "pre-delete"),
            hook(job("on-test"), "test"),
            object("v1", "ServiceAccount", "setup"),
        ],
    );
    project.chart("base", &[config_map("site").with("data.name", "east")]);
    project.chart("login", &[]).file(
        "login/templates/secret.yaml",
        r#"
{{- $old := lookup "v1" "Secret" .Release.Namespace "login" }}
{{- $site := lookup "v1" "ConfigMap" "apps" "site" }}
apiVersion: v1
kind: Secret
metadata: {name: login, labels: {site: {{ dig "data" "name" "unknown" $site }}}}
data: {password: {{ dig "data" "password" (randAlphaNum 12 | b64enc) $old }}}
"#,
    );
    let component = |name| format!("- {{name: {name}, namespace: apps, helm: {{chart: ./{name}}}}}\n");
    project.file(
        "bringup.yaml",
        format!("version: 1\nname: demo\ncomponents:\n{}", ["login", "app", "base"].map(component).concat()),
    );
    project.run("apply").exits(0).says("remedy[hook-needs-later-object]");

    assert_written_in_order(&sandbox, &["jobs/z-first", "jobs/a-second", "deployments/app", "jobs/after"]);
    for name in ["after", "on-delete", "on-test"] {
        assert_eq!(live(&sandbox, &job(&format!("apps/{name}"))).await, None, "{name}");
    }
    let listed = project.tool(Tool::Helm, "list -n apps -o json").exits(0).json().remove(0);
    assert_eq!(listed.items("").iter().filter(|release| release["status"] == "deployed").count(), 3);
    let secret = live(&sandbox, &object("v1", "Secret", "apps/login")).await.unwrap();
    assert_eq!(secret.label("site"), Some("east"));

    let before = writes(&sandbox).len();
    project.run("apply").exits(0).never_says(secret.text("data.password").unwrap());
    assert_eq!(writes(&sandbox).len(), before, "{:#?}", &writes(&sandbox)[before..]);
    assert_no_rejected_write(&sandbox);
}

#[tokio::test]
async fn what_server_side_apply_or_the_platform_would_refuse_is_mended() {
    let sandbox = sandbox(Options { target: Target::Gke, gpu_nodes: 5, ..Options::default() }).await;
    let project = Project::on(&sandbox);
    let env = json!([{"name": "DIRS", "value": "a"}, {"name": "DIRS", "value": "$(DIRS):b"}]);
    let aggregated = object("rbac.authorization.k8s.io/v1", "ClusterRole", "gathered")
        .with(
            "aggregationRule.clusterRoleSelectors",
            json!([{"matchLabels": {"kubernetes.io/bootstrapping": "rbac-defaults"}}]),
        )
        .with("rules", json!([]));
    let certificate = object("v1", "Secret", "plain/certificate").with("data[tls.crt]", "").with("type", "Opaque");
    let mut objects = vec![
        namespace("plain"),
        namespace("critical"),
        app("DaemonSet", "critical/agent")
            .with_pod("priorityClassName", "system-node-critical")
            .with_pod("tolerations", json!([{"operator": "Exists"}])),
        deployment("plain/guard").with_pod("containers[0].env", env).with_pod("nodeSelector", Value::Null),
        service("plain/guard"),
        webhook("plain/guard", &["ingresses"]).with("webhooks[0].clientConfig.caBundle", "Cg=="),
        aggregated,
        certificate.clone(),
    ];
    project.manifests("in.yaml", &objects);
    project.run("apply -f in.yaml --no-remedy critical-pod-without-quota").exits(1).says("kind: ResourceQuota");
    assert!(writes(&sandbox).is_empty());
    project.run("apply -f in.yaml").exits(0);

    let quotas = sandbox.admin().list("/api/v1/resourcequotas").await.unwrap();
    let added: Vec<_> = quotas.iter().filter(|quota| quota.name() == "bringup-critical-pods").collect();
    assert_eq!(
        added.iter().map(|quota| (quota.namespace(), quota.has("spec.hard"))).collect::<Vec<_>>(),
        [(Some("critical"), false)]
    );
    assert_eq!(live(&sandbox, &objects[2]).await.unwrap().number("status.numberReady"), Some(6));
    let guard = live(&sandbox, &objects[3]).await.unwrap();
    assert_eq!(guard.items("spec.template.spec.containers")[0]["env"], json!([{"name": "DIRS", "value": "a:b"}]));

    let path = sandbox.admin().path_of(&certificate).await.unwrap();
    sandbox.admin().patch(&path, &json!({"data": {"tls.crt": "cmVhbA=="}})).await.unwrap();
    for changed in &mut objects[5..] {
        *changed = changed.take().with("metadata.labels.round", "2");
    }
    project.manifests("in.yaml", &objects).run("apply -f in.yaml").exits(0).says("3 configured");
    assert!(
        live(&sandbox, &objects[5]).await.unwrap().items("webhooks")[0].text_or_empty("clientConfig.caBundle").len()
            > 100
    );
    assert!(!live(&sandbox, &objects[6]).await.unwrap().items("rules").is_empty());
    assert_eq!(live(&sandbox, &certificate).await.unwrap()["data"]["tls.crt"], "cmVhbA==");
    assert_no_rejected_write(&sandbox);
}

#[tokio::test]
async fn a_failure_holds_back_its_dependents_and_nothing_else() {
    let images = [("example.test/migrate:1".to_owned(), Behaviour::Crashes { times: None })];
    let sandbox = sandbox(Options { images: images.into(), ..Options::default() }).await;
    let project = Project::on(&sandbox);
    project.chart("database", &[hook(job("migrate"), "pre-install"), deployment("database")]);
    project.manifests("web.yaml", &[deployment("web")]).manifests("other.yaml", &[deployment("other")]);
    project.file(
        "bringup.yaml",
        "version: 1\nname: demo\ncomponents:
- {name: web, namespace: demo, manifests: [web.yaml], needs: [database]}
- {name: other, namespace: demo, manifests: [other.yaml]}
- {name: database, namespace: demo, helm: {chart: ./database}}\n",
    );
    let events = project.run("apply -o json").exits(1).json();

    let last = events.last().unwrap();
    assert_eq!((&last["event"], &last["exitCode"]), (&json!("finished"), &json!(1)));
    assert_eq!(last["heldBack"], json!({"database": ["Deployment demo/database"], "web": ["Deployment demo/web"]}));
    assert!(events.iter().any(|event| event["component"] == "other" && event["status"] == "ready"));
    assert!(events.iter().any(|event| event["severity"] == "error" && event.at("object.name") == "migrate"));
    project.tool(Tool::Helm, "status database -n demo").says("STATUS: failed");
}
