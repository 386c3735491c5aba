//! Each way of not getting started gives one clear error, the right exit code, and no write.

use std::net::TcpListener;

use bringup_model::yaml::{self, Dialect};
use bringup_model::{Json, Source};
use bringup_sandbox::Options;
use serde_json::json;

use crate::harness::{Project, Ran, sandbox};
use crate::objects::{With, config_map, object};

#[track_caller]
fn assert_one_error(ran: &Ran, code: i32, name: &str) {
    ran.exits(code).says(&format!("error[{name}]"));
    assert_eq!(ran.text().matches("error[").count(), 1, "{}", ran.text());
}

#[tokio::test]
async fn bad_input_and_bad_credentials_write_nothing() {
    let sandbox = sandbox(Options::default()).await;
    let project = Project::on(&sandbox);
    project.manifests("good.yaml", &[config_map("default/settings")]);

    project.file("bad.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a: b\n");
    assert_one_error(project.run("apply -f good.yaml -f bad.yaml").says("bad.yaml:4"), 1, "invalid-yaml");

    project
        .chart("chart", &[])
        .file("chart/templates/a.yaml", "kind: A\nb: {{ required \"give a licence\" .Values.licence }}\n");
    let ran = project.run("apply -f good.yaml -f chart");
    ran.exits(1).says("give a licence").says("templates/a.yaml:2");
    assert_eq!(ran.text().matches("error[").count(), 1);

    project.run("apply -f absent.yaml").exits(2).says("absent.yaml");

    let source = Source::decode("kubeconfig", &std::fs::read(sandbox.kubeconfig()).unwrap()).unwrap();
    let kubeconfig = yaml::parse_one(&source, Dialect::Kubernetes).unwrap().unwrap().root.into_value();
    let token = kubeconfig.items("users")[0].text("user.token").unwrap().to_owned();
    let with_user = |user| project.manifests("other", &[kubeconfig.clone().with("users[0].user", user)]);
    let plugin = |script: String| json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script], "interactiveMode": "Never"}});
    let apply = "apply -f good.yaml --kubeconfig other";

    assert_one_error(
        with_user(json!({"token": "expired"})).run(apply).says("expired: log in again"),
        2,
        "credentials-refused",
    );
    let ran = with_user(plugin("echo half-a-token; echo please log in >&2; exit 1".to_owned())).run(apply);
    assert_one_error(ran.says("please log in").never_says("half-a-token"), 2, "credentials-refused");
    assert_one_error(&project.run("apply -f good.yaml --context nowhere"), 2, "no-cluster");
    assert!(!sandbox.requests().iter().any(bringup_sandbox::Request::is_write));

    let credential =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": token}});
    with_user(plugin(format!("echo '{credential}'"))).run(apply).exits(0).says("1 created");
}

#[test]
fn an_unreachable_cluster_is_named_at_once() {
    let project = Project::offline();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let kubeconfig = json!({
        "current-context": "gone",
        "contexts": [{"name": "gone", "context": {"cluster": "gone", "user": "gone"}}],
        "clusters": [{"name": "gone", "cluster": {"server": format!("https://{closed}")}}],
        "users": [{"name": "gone", "user": {"token": "token"}}],
    });
    project.manifests("in.yaml", &[config_map("default/settings")]);
    assert_one_error(&project.run("apply -f in.yaml"), 2, "no-cluster");
    project.manifests(".kube/config", &[kubeconfig]);
    assert_one_error(project.run("apply -f in.yaml").says(&closed.to_string()), 2, "cluster-unreachable");
    project.run("check -f in.yaml --offline").exits(0);

    let events = project.run("apply -f in.yaml -o json").exits(2).json();
    assert_eq!((&events[0]["name"], &events[1]["exitCode"]), (&json!("cluster-unreachable"), &json!(2)));
}

#[test]
fn a_secret_is_never_shown_in_an_excerpt() {
    let project = Project::offline();
    project.file("broken.yaml", "apiVersion: v1\nkind: Secret\nstringData:\n  password: hunter2: x\n");
    project.run("check -f broken.yaml").exits(1).says("broken.yaml:4").never_says("hunter2");

    let secret = |password| object("v1", "Secret", "default/login").with("stringData.password", password);
    project.manifests("twice.yaml", &[secret("hunter2"), secret("hunter3")]);
    project.run("check -f twice.yaml").exits(1).says("stringData.password").never_says("hunter");
}
