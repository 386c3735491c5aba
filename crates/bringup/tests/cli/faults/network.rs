//! What lies between bringup and the API server.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use bringup_model::Json;
use bringup_sandbox::Options;
use serde_json::{Value, json};

use super::Running;
use crate::harness::{Project, Ran, sandbox};
use crate::objects::{With, config_map, deployment, namespace};
use crate::second_day::{quick, quick_sandbox};

#[tokio::test]
async fn more_watches_than_a_connection_can_carry_share_a_few() {
    let sandbox = quick_sandbox().await;
    let (project, link) = (Project::on(&sandbox), sandbox.link(Duration::ZERO).await.unwrap());
    let pair = |it| [namespace(&format!("n{it}")), deployment(&format!("n{it}/app")).with("spec.replicas", 0)];
    project.manifests("all.yaml", &(0..320).flat_map(pair).collect::<Vec<_>>());
    let run = |arguments: &str| project.command(&format!("{arguments} --kubeconfig {}", link.kubeconfig().display()));
    Ran::from(run("apply -f all.yaml").output().unwrap()).exits(0).says("640 created");
    let few = link.connections();
    assert!((4..=12).contains(&few), "{few} connections");

    Ran::from(run("check -f all.yaml").env("DISABLE_HTTP2", "1").output().unwrap()).exits(0);
    assert!(link.connections() - few > 12, "HTTP/1.1 was not used");
}

#[tokio::test]
async fn a_run_outlives_connections_that_die_without_a_sign() {
    let sandbox = sandbox(Options { pod_start: Duration::from_secs(2), ..quick() }).await;
    let (project, link) = (Project::on(&sandbox), sandbox.link(Duration::from_millis(10)).await.unwrap());
    project.manifests("app.yaml", &[deployment("default/app")]);
    let arguments = format!("apply -f app.yaml --name app --kubeconfig {}", link.kubeconfig().display());
    let running = Running::start(&project, &arguments).until("\"created\"");
    let before = link.connections();
    link.lose_connections();
    running.exits(0);
    assert!(link.connections() > before);
    let lock = sandbox.admin().get("/apis/coordination.k8s.io/v1/namespaces/bringup-system/leases/bringup").await;
    assert!(!lock.unwrap().unwrap().has("spec.holderIdentity"));
}

#[tokio::test]
async fn the_kubeconfig_decides_the_way_and_the_name_and_its_plugin_runs_once() {
    let sandbox = quick_sandbox().await;
    let project = Project::on(&sandbox);
    project.manifests("a.yaml", &[config_map("default/a")]);
    let direct: Value = serde_json::from_slice(&std::fs::read(sandbox.kubeconfig()).unwrap()).unwrap();
    let check = |config: Value| project.file("config", config.to_string()).run("check -f a.yaml --kubeconfig config");
    let cluster = |key: &str, value: &str| direct.clone().with(&format!("clusters[0].cluster.{key}"), value);

    let tunnel = proxy(&direct, accept_connect);
    check(cluster("proxy-url", &format!("http://me:p%40ss@{tunnel}"))).exits(0);
    check(cluster("proxy-url", &format!("http://me:wrong@{tunnel}"))).exits(2).says("through the proxy");
    check(cluster("proxy-url", &format!("socks5://{}", proxy(&direct, accept_socks)))).exits(0);
    check(cluster("proxy-url", "ftp://me:hunter2@127.0.0.1:1")).exits(2).says("scheme").never_says("hunter2");
    check(cluster("tls-server-name", "other.test")).exits(2).says("other.test");

    let credential = json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
        "status": {"token": direct["users"][0]["user"]["token"]}});
    let exec = json!({"apiVersion": credential["apiVersion"], "interactiveMode": "Never", "command": "sh",
        "args": ["-c", "printf x >> runs; printf %s \"$0\"", credential.to_string()]});
    check(direct.clone().with("users[0].user", json!({"exec": exec}))).exits(0);
    assert_eq!(std::fs::read_to_string(project.path("runs")).unwrap(), "x");
}

/// Its address. It leads to the kubeconfig's server, whatever it is asked for.
fn proxy(kubeconfig: &Value, accept: fn(&TcpStream) -> io::Result<()>) -> String {
    let server = kubeconfig["clusters"][0].text_or_empty("cluster.server").trim_start_matches("https://").to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let pour = |mut from: &TcpStream, mut to: &TcpStream| io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Both));
    thread::spawn(move || {
        for client in listener.incoming().flatten().filter(|client| accept(client).is_ok()) {
            let server = TcpStream::connect(&server).unwrap();
            thread::spawn(move || {
                thread::scope(|scope| {
                    scope.spawn(|| pour(&client, &server));
                    pour(&server, &client)
                })
            });
        }
    });
    address
}

fn accept_connect(mut client: &TcpStream) -> io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(client), String::new());
    while reader.read_line(&mut head)? > 2 {}
    if !head.starts_with("CONNECT 127.0.0.1:") || !head.contains("Basic bWU6cEBzcw==") {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")
}

/// Without a login, for an IPv4 address.
fn accept_socks(mut client: &TcpStream) -> io::Result<()> {
    client.read_exact(&mut [0; 3])?;
    client.write_all(&[5, 0])?;
    client.read_exact(&mut [0; 10])?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])
}
