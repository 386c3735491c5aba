//! `check --images`, against a registry on loopback that wants a token.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use bringup_model::Json;
use serde_json::{Value, json};

use crate::combinations::{gpu_node, with_nodes};
use crate::harness::Project;
use crate::objects::{With, deployment, object};

/// `me:secret`
const LOGIN: &str = "bWU6c2VjcmV0";

fn answer(path: &str, authorization: &str) -> (u16, Value) {
    let index = |architectures: &[&str]| {
        let build = |it| json!({"platform": {"os": "linux", "architecture": it}});
        json!({"manifests": architectures.iter().map(build).collect::<Value>()})
    };
    match path.split('?').next().unwrap() {
        "/token" => (200, json!({"token": if authorization == format!("Basic {LOGIN}") { "mine" } else { "anyones" }})),
        _ if !authorization.starts_with("Bearer ") => (401, Value::Null),
        "/v2/private/manifests/1" if authorization != "Bearer mine" => (401, Value::Null),
        "/v2/both/manifests/1" | "/v2/private/manifests/1" => (200, index(&["amd64", "arm64"])),
        "/v2/driver/manifests/580-ubuntu24.04" | "/v2/driver/manifests/580-rhel9" => (200, index(&["amd64"])),
        "/v2/single/manifests/latest" => (200, json!({"config": {"digest": "sha256:00"}})),
        "/v2/single/blobs/sha256:00" => (200, json!({"os": "linux", "architecture": "amd64"})),
        "/v2/busy/manifests/1" => (429, Value::Null),
        _ => (404, Value::Null),
    }
}

fn serve(mut stream: &TcpStream) -> Option<()> {
    let mut reader = BufReader::new(stream);
    // The first try is a TLS handshake.
    reader.fill_buf().ok()?.starts_with(b"GET ").then_some(())?;
    let head: Vec<_> = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let authorization = head.iter().find_map(|line| line.strip_prefix("authorization: "));
    let (status, body) = answer(head[0].split(' ').nth(1)?, authorization.unwrap_or_default());
    let challenge = format!(r#"Bearer realm="http://{}/token",service="test""#, stream.local_addr().ok()?);
    write!(stream, "HTTP/1.1 {status} -\r\nwww-authenticate: {challenge}\r\nconnection: close\r\n\r\n{body}").ok()
}

#[test]
fn each_image_is_looked_up_for_the_nodes_that_would_pull_it() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| _ = serve(&stream)));
    let project = Project::offline();
    let system = |name, image: &str| gpu_node(name).with("status.nodeInfo.osImage", image);
    let arm =
        gpu_node("arm").with("metadata.labels", json!({"arch": "arm"})).with("status.nodeInfo.architecture", "arm64");
    with_nodes(
        &project,
        &[arm, gpu_node("a"), system("b", "Red Hat Enterprise Linux 9.6 (Plow)"), system("c", "Ubuntu 20.04.6 LTS")],
    );
    let findings = |objects: &[Value]| {
        let ran =
            project.manifests("in.yaml", objects).run("check -f in.yaml --snapshot cluster.json --images -o json");
        let document = ran.json().remove(0);
        let own = document.items("findings").iter().filter(|it| it.text_or_empty("message").contains(&host));
        own.map(|it| format!("{} {}", it["severity"].as_str().unwrap(), it.text_or_empty("message").replace(&host, "")))
            .collect::<Vec<_>>()
    };
    let app = |image: &str| deployment("app").with_pod("containers[0].image", format!("{host}/{image}"));

    for (tag, code) in [(1, 0), (2, 1)] {
        let stack =
            format!("version: 1\nverify: {{image: '{host}/both:{tag}'}}\ncomponents: [{{name: a, manifests: a.yaml}}]");
        project.file("stack.yaml", stack).manifests("a.yaml", &[object("v1", "ConfigMap", "a")]);
        project.run("check -f stack.yaml --images --strict").exits(code).says("Looked up 1 of 1");
    }
    assert_eq!(findings(&[app("both:1")]), [""; 0]);
    assert_eq!(findings(&[app("both:2")]), ["error the image `/both:2` doesn't exist"]);
    assert_eq!(findings(&[app("both:2").with_pod("containers[0].imagePullPolicy", "Never")]), [""; 0]);
    assert_eq!(
        findings(&[app("single")]),
        ["warning the image `/single` has no build for `arm64`, but only for `amd64`"]
    );
    assert!(findings(&[app("single").with_pod("nodeSelector.arch", "arm")])[0].starts_with("error"));
    assert!(findings(&[app("busy:1")])[0].starts_with("warning `/busy:1` couldn't be looked up"));

    assert_eq!(findings(&[app("private:1")]), ["warning the image `/private:1` needs a login, or doesn't exist"]);
    project.file(".docker/config.json", json!({"auths": {&host: {"auth": LOGIN}}}).to_string());
    assert_eq!(findings(&[app("private:1")]), [""; 0]);

    let parts = |image| json!({"repository": host, "image": image, "version": "580"});
    let policy = object("nvidia.com/v1", "ClusterPolicy", "policy").with("spec.driver", parts("driver"));
    let policy = policy.with("spec.gds", parts("off").with("enabled", false));
    assert_eq!(findings(&[policy]), ["error the image `/driver:580-ubuntu20.04` doesn't exist"]);
}
