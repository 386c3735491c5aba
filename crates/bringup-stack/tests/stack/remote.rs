//! Charts from a repository and from a registry, both served on loopback.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::project::{Home, Project, config_map, data, names, object};

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

/// Serves files by path until the process ends, and gives its address.
fn serve(files: BTreeMap<String, Vec<u8>>, login: Option<&'static str>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || listener.incoming().flatten().for_each(|stream| answer(&stream, &files, login)));
    address
}

fn answer(mut stream: &TcpStream, files: &BTreeMap<String, Vec<u8>>, login: Option<&str>) {
    let head: Vec<String> =
        BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some([method, path, _]) =
        head.first().and_then(|line| <[&str; 3]>::try_from(line.split(' ').collect::<Vec<_>>()).ok())
    else {
        return;
    };
    let is_allowed = login.is_none_or(|login| head.iter().any(|line| line.ends_with(&BASE64_STANDARD.encode(login))));
    let (status, body) = match files.get(path) {
        _ if !is_allowed => ("401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"test\"", &[][..]),
        Some(body) => ("200 OK", &body[..]),
        None => ("404 Not Found", &[][..]),
    };
    let kind = if path.contains("/manifests/") { MANIFEST } else { "application/octet-stream" };
    let headers =
        format!("Content-Type: {kind}\r\nContent-Length: {}\r\nDocker-Content-Digest: {}", body.len(), digest(body));
    _ = write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\nConnection: close\r\n\r\n");
    _ = stream.write_all(if method == "HEAD" { &[] } else { body });
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat())
}

fn archive(version: &str) -> Vec<u8> {
    let project = Project::empty().chart("app", &config_map("app", "version: {{ .Chart.Version }}"));
    project.file("app/Chart.yaml", format!("apiVersion: v2\nname: app\nversion: {version}\n")).archive("app")
}

fn repository(login: Option<&'static str>) -> String {
    let versions = ["1.1.0", "1.0.0"];
    let entries = versions.map(|version| json!({"apiVersion": "v2", "name": "app", "version": version, "urls": [format!("app-{version}.tgz")]}));
    let index = ("/index.yaml".to_owned(), json!({"apiVersion": "v1", "entries": {"app": entries}}).to_string().into());
    let archives = versions.map(|version| (format!("/app-{version}.tgz"), archive(version)));
    format!("http://{}", serve(archives.into_iter().chain([index]).collect(), login))
}

fn registry(login: Option<&'static str>) -> String {
    let (config, layer) = (br#"{"apiVersion": "v2", "name": "app", "version": "1.0.0"}"#.to_vec(), archive("1.0.0"));
    let describe = |kind: &str, bytes: &[u8]| json!({"mediaType": format!("application/vnd.cncf.helm.{kind}"), "digest": digest(bytes), "size": bytes.len()});
    let manifest = json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": describe("config.v1+json", &config),
        "layers": [describe("chart.content.v1.tar+gzip", &layer)]});
    let manifest = manifest.to_string().into_bytes();
    let files = [
        ("manifests/1.0.0".to_owned(), manifest.clone()),
        (format!("manifests/{}", digest(&manifest)), manifest),
        (format!("blobs/{}", digest(&config)), config),
        (format!("blobs/{}", digest(&layer)), layer),
    ];
    let files = files.map(|(path, bytes)| (format!("/v2/charts/app/{path}"), bytes));
    serve(files.into_iter().chain([("/v2/".to_owned(), Vec::new())]).collect(), login)
}

fn project(helm: &str) -> Project {
    Project::new(&format!("components:\n- {{name: a, helm: {{{helm}}}}}"))
}

#[test]
fn a_pinned_chart_is_downloaded_once_and_a_range_each_time() {
    Home::run(|home| {
        let url = repository(None);
        let fetch = |version: &str| {
            let stack = project(&format!("chart: app, repo: '{url}', version: '{version}'")).load();
            (data(&stack, "app")["version"].as_str().unwrap().to_owned(), home.calls("pull").len())
        };
        assert_eq!([fetch("1.0.0"), fetch("1.0.0")], [("1.0.0".to_owned(), 1), ("1.0.0".to_owned(), 0)]);
        assert_eq!([fetch("^1.0.0"), fetch("^1.0.0")], [("1.1.0".to_owned(), 1), ("1.1.0".to_owned(), 1)]);
        let error = project(&format!("chart: app, repo: '{url}', version: 9.0.0")).error();
        assert!(error.starts_with("chart-unavailable bringup.yaml:3") && error.contains("9.0.0"), "{error}");
        let direct = project(&format!("chart: '{url}/app-1.1.0.tgz'"));
        assert_eq!(direct.places(object(&direct.load(), "app"), "data.version"), "app/templates/all.yaml:6");
    });
}

#[test]
fn helms_login_to_a_repository_applies() {
    Home::run(|home| {
        let url = repository(Some("me:open"));
        let by_url = project(&format!("chart: app, repo: '{url}/', version: 1.0.0"));
        assert!(by_url.error().contains("401"));
        home.helm(&format!("repo add private {url} --username me --password open"));
        assert_eq!(data(&by_url.load(), "app")["version"], "1.0.0");
        assert_eq!(data(&project("chart: private/app").load(), "app")["version"], "1.1.0");
    });
}

#[test]
fn helms_login_to_a_registry_applies() {
    Home::run(|home| {
        let address = registry(Some("me:open"));
        let whole = project(&format!("chart: 'oci://{address}/charts/app', version: 1.0.0, plainHttp: true"));
        assert!(whole.error().starts_with("chart-unavailable"));
        home.helm(&format!("registry login {address} --plain-http --username me --password open"));
        assert_eq!(names(&whole.load()), ["app"]);
        home.calls("");
        let split = project(&format!("chart: app, repo: 'oci://{address}/charts', version: 1.0.0, plainHttp: true"));
        assert_eq!((names(&split.load()), home.calls("pull").len()), (vec!["app"], 0));
    });
}

#[test]
fn dependencies_that_are_not_vendored_come_in_their_locked_versions() {
    Home::run(|_| {
        let url = repository(None);
        let dependencies = format!(
            "[{{name: app, version: ^1.0.0, repository: '{url}'}}, {{name: near, version: 1.0.0, repository: 'file://../near'}}]"
        );
        let project = project("chart: parent")
            .chart("parent", &config_map("parent", ""))
            .file(
                "parent/Chart.yaml",
                format!("apiVersion: v2\nname: parent\nversion: 1.0.0\ndependencies: {dependencies}"),
            )
            .file("parent/Chart.lock", format!("dependencies: [{{name: app, version: 1.0.0, repository: '{url}'}}]"))
            .chart("near", &config_map("near", ""));
        let stack = project.load();
        assert_eq!(names(&stack), ["app", "near", "parent"]);
        assert_eq!(data(&stack, "app")["version"], "1.0.0");
        assert!(!project.path("parent/charts").exists());
    });
}
