//! Faults that a real server can't be made to have on demand, played by a scripted one on loopback.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bringup_model::{Json, kinds};
use bringup_plan::Query;
use bringup_run::Observation;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::time::Instant;

use super::{Access, Cluster, Deadline, Tenure, Watches, builtin};

const HANG_UP: String = String::new();

struct Script {
    cluster: Cluster,
    /// The head of each request, with the time of its arrival.
    requests: Arc<Mutex<Vec<(Instant, String)>>>,
    _folder: TempDir,
}

fn reply(status: &str, body: &Value) -> String {
    format!("HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{body}\n")
}

fn page(names: &[&str], metadata: &Value) -> String {
    let items: Vec<_> = names.iter().map(|name| json!({"metadata": {"name": name}})).collect();
    reply("200 OK", &json!({"items": items, "metadata": metadata}))
}

impl Script {
    /// The credential plugin gives a longer token each time it runs.
    async fn play(replies: Vec<String>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let folder = TempDir::new().unwrap();
        let credential =
            r#"{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}"#;
        let plugin = format!(r#"printf x >> "$0"; printf '{credential}' "$(cat "$0")""#);
        let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never", "command": "sh",
            "args": ["-c", plugin, folder.path().join("token")]});
        let kubeconfig = json!({
            "clusters": [{"name": "a", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
            "users": [{"name": "a", "user": {"exec": exec}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "current-context": "a",
        });
        let path = folder.path().join("kubeconfig");
        std::fs::write(&path, kubeconfig.to_string()).unwrap();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        tokio::spawn(async move {
            for reply in replies {
                let (mut stream, mut head) = (BufReader::new(listener.accept().await.unwrap().0), String::new());
                while stream.read_line(&mut head).await.unwrap() > 2 {}
                log.lock().unwrap().push((Instant::now(), head));
                stream.write_all(reply.as_bytes()).await.unwrap();
            }
            std::future::pending::<()>().await;
        });
        let cluster = Cluster::connect(&Access { kubeconfig: Some(path), ..Access::default() }).unwrap();
        Self { cluster, requests, _folder: folder }
    }

    async fn names(&self) -> Result<Vec<String>, u16> {
        let listed = self.cluster.list(&builtin(&kinds::NODE), &Query::all(&kinds::NODE, None)).await;
        Ok(listed.map_err(|error| error.code)?.0.iter().map(|node| node.name().to_owned()).collect())
    }

    fn request(&self, number: usize) -> (Instant, String) {
        self.requests.lock().unwrap()[number].clone()
    }
}

#[tokio::test]
async fn a_busy_server_is_left_alone_for_as_long_as_it_asks() {
    let busy = |status| reply(status, &json!({}));
    let script =
        Script::play(vec![busy("429 Busy\r\nRetry-After: 1"), busy("429 Busy"), page(&["a"], &json!({}))]).await;
    assert_eq!(script.names().await.unwrap(), ["a"]);
    assert!(script.request(1).0 - script.request(0).0 >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_list_is_paged_and_begun_again_when_its_token_expires() {
    let script = Script::play(vec![
        page(&["old"], &json!({"continue": "first"})),
        reply("410 Gone", &json!({})),
        page(&["a"], &json!({"continue": "se/cond"})),
        page(&["b"], &json!({})),
    ])
    .await;
    assert_eq!(script.names().await.unwrap(), ["a", "b"]);
    assert!(!script.request(2).1.contains("continue") && script.request(3).1.contains("continue=se%2Fcond"));
}

#[tokio::test]
async fn a_restarting_server_is_not_believed_until_it_is_ready() {
    let (fine, missing) = (|| page(&["a"], &json!({})), || reply("404 Not Found", &json!({})));
    let (unready, ready) = (reply("500 Starting", &json!({})), reply("200 OK", &json!({})));
    let script =
        Script::play(vec![fine(), HANG_UP, fine(), missing(), unready, missing(), ready, fine(), missing()]).await;
    for _ in 0..3 {
        assert_eq!(script.names().await.unwrap(), ["a"]);
    }
    assert!(script.request(4).1.starts_with("GET /readyz"));
    assert_eq!(script.names().await, Err(404));
}

#[tokio::test]
async fn a_refused_token_is_renewed_once() {
    let (fine, refused) = (|| page(&["a"], &json!({})), || reply("401 Unauthorized", &json!({})));
    let script = Script::play(vec![fine(), refused(), fine(), refused(), refused()]).await;
    assert!(script.names().await.is_ok() && script.names().await.is_ok());
    let token = |number| script.request(number).1.lines().find(|line| line.contains("Bearer")).unwrap().to_owned();
    assert_eq!((token(0) == token(1), token(1) == token(2)), (true, false));
    assert_eq!(script.names().await, Err(401));
}

#[tokio::test]
async fn a_watch_goes_on_where_it_ended_and_lists_again_when_that_has_expired() {
    let event = |kind, object| reply("200 OK", &json!({"type": kind, "object": object}));
    let script = Script::play(vec![
        page(&["a"], &json!({"resourceVersion": "5"})),
        event("ADDED", json!({"metadata": {"name": "b", "resourceVersion": "6"}})),
        event("ERROR", json!({"kind": "Status", "code": 410})),
        page(&["b", "c"], &json!({"resourceVersion": "9"})),
    ])
    .await;
    let mut watches = Watches::new(script.cluster.clone());
    watches.follow(&builtin(&kinds::NODE), Query::all(&kinds::NODE, None));
    let mut next = async || watches.observations.recv().await.unwrap();
    assert!(matches!(next().await, Observation::Listed(_, nodes, _) if nodes.len() == 1));
    assert!(matches!(next().await, Observation::Changed(node) if node.name() == "b"));
    assert!(matches!(next().await, Observation::Listed(_, nodes, _) if nodes.len() == 2));
    assert!(script.request(1).1.contains("resourceVersion=5") && script.request(2).1.contains("resourceVersion=6"));
}

#[tokio::test]
async fn a_read_that_fails_for_no_stated_cause_is_sent_again_a_few_times() {
    let error = |status| reply(status, &json!({}));
    let mut replies = vec![error("500 Oops"), error("503 Busy"), page(&["a"], &json!({}))];
    replies.extend(std::iter::repeat_n(error("500 Oops"), 4));
    let script = Script::play(replies).await;
    assert_eq!(script.names().await.unwrap(), ["a"]);
    assert_eq!(script.names().await, Err(500));
}

#[tokio::test]
async fn a_creation_whose_reply_is_lost_is_not_sent_again() {
    let script = Script::play(vec![page(&["a"], &json!({})), HANG_UP, reply("201 Created", &json!({}))]).await;
    script.names().await.unwrap();
    let created = script.cluster.create(&builtin(&kinds::POD), &json!({}), &crate::Write::OWN).await;
    assert_eq!((created.unwrap_err().code, script.requests.lock().unwrap().len()), (0, 2));
}

#[tokio::test]
async fn a_write_waits_for_a_lapsed_lock_and_is_not_sent_if_that_is_lost() {
    let script = Script::play(vec![reply("200 OK", &json!({}))]).await;
    let (fence, nodes) = (script.cluster.fence(), builtin(&kinds::NODE));
    fence.tenure.send_replace(Tenure::Until(Deadline::after(Duration::ZERO)));
    let key = kinds::NODE.named(None, "a");
    let (deleted, _) = tokio::join!(script.cluster.delete(&nodes, &key, None), async {
        fence.has_lapsed.notified().await;
        fence.tenure.send_replace(Tenure::Lost)
    });
    assert!(deleted.is_err() && script.requests.lock().unwrap().is_empty());
}
