//! `verify` with a real scheduler and Job controller. What each pod logs is played.

use std::process::{Command, Stdio};

use bringup_model::Json;
use bringup_sandbox::{Behaviour, Options, Sandbox};
use serde_json::{Value, json};

use crate::browser::Browser;
use crate::harness::{Project, Ran, assert_no_rejected_write, sandbox, writes};
use crate::objects::{With, config_map, deployment};

/// GPU nodes that work. A variable such as `gpu_1_network` or `gpu_1_node` replaces what that node logs in such a test.
pub(crate) fn fleet(gpu_nodes: usize) -> Options {
    let log_of = |pod: &Value| {
        let container = &pod["spec"]["containers"][0];
        let scope = container.texts("command").find(|word| ["node", "network"].contains(word)).unwrap_or_default();
        let mut names = vec![format!("{}_{scope}", pod.text_or_empty("spec.nodeName").replace('-', "_"))];
        names.extend((container.texts("command").any(|word| word == "--nnodes=4")).then(|| "all_four".to_owned()));
        let played = container.items("env").iter().find(|it| names.iter().any(|name| it["name"] == **name));
        let played = played.map_or("", |it| it.text_or_empty("value"));
        format!("{played}\nbringup-verify {}\n", json!({"started": true, "bandwidth": 400, "done": true}))
    };
    Options {
        gpu_nodes,
        gpus_ready: true,
        log_of,
        pod_start: std::time::Duration::from_millis(50),
        ..Options::default()
    }
}

fn with_settings(project: &Project, verify: &Value) {
    project.manifests("a.yaml", &[config_map("default/a")]);
    let components = json!([{"name": "a", "manifests": "a.yaml"}]);
    project.manifests("bringup.yaml", &[json!({"version": 1, "components": components, "verify": verify})]);
}

fn verdicts(document: &Value) -> Vec<&str> {
    document.items("nodes").iter().map(|node| node.text_or_empty("verdict")).collect()
}

async fn leftovers(sandbox: &Sandbox) -> Vec<Value> {
    let mut all = Vec::new();
    for path in ["/apis/batch/v1/jobs", "/api/v1/pods", "/api/v1/services"] {
        all.extend(sandbox.admin().list(&format!("{path}?labelSelector=bringup%2Fverify")).await.unwrap());
    }
    all
}

#[tokio::test(flavor = "multi_thread")]
async fn the_slow_node_is_named_a_busy_one_is_left_alone_and_nothing_stays() {
    let sandbox = sandbox(fleet(6)).await;
    let project = Project::on(&sandbox);
    project.run("verify --quick").exits(0).says("6 passed");
    assert!(writes(&sandbox).is_empty());

    let busy = deployment("default/busy")
        .with_pod("nodeName", "gpu-5")
        .with_pod("containers[0].resources.limits", json!({"nvidia.com/gpu": 1}));
    project.manifests("busy.yaml", &[busy]).run("apply -f busy.yaml --yes").exits(0);
    with_settings(&project, &json!({"env": {"gpu_2_network": r#"bringup-verify {"bandwidth": 90}"#}}));
    let document = project.run("verify -o json --report report.html").exits(1).json().remove(0);
    assert_eq!(verdicts(&document), ["passed", "passed", "failed", "passed", "passed", "skipped"]);
    assert!(document["nodes"][5].text_or_empty("reason").contains("default/busy-"), "{document:#}");
    assert_eq!(document["groups"], json!([{"pass": 1, "nodes": 4, "bandwidth": 400.0}]));
    let [finding] = document.items("findings") else { panic!("{document:#}") };
    assert_eq!((finding.text("name"), finding.text("object.name")), (Some("slow-node"), Some("gpu-2")));
    if let Some(mut browser) = Browser::open(&project.path("report.html")) {
        assert_eq!(
            [browser.count("line.failed"), browser.count("circle.failed"), browser.count("td.failed")],
            [2, 2, 1]
        );
    }
    project.run("verify -l kubernetes.io/hostname=gpu-0").exits(0).says("no partner").never_says("gpu-1");
    project.run("verify -l kubernetes.io/hostname=cpu-0").exits(1).says("no GPU node that matches");
    let events = project.run("apply --verify --yes -o json").exits(1).json();
    assert_eq!(
        (events.last().unwrap().text("event"), verdicts(events.last().unwrap())),
        (Some("verified"), verdicts(&document))
    );

    assert_eq!(leftovers(&sandbox).await, [] as [Value; 0]);
    assert!(writes(&sandbox).iter().all(|it| !["nodes", "pods"].contains(&&*it.resource)));
    assert_no_rejected_write(&sandbox);
    project.run("verify -n nowhere").exits(2).says("`nowhere`");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_test_that_starts_nowhere_blames_no_node_and_an_interrupted_one_leaves_nothing() {
    let mut options = fleet(2);
    options.images.insert("example.test/typo:1".into(), Behaviour::NotFound);
    options.images.insert("example.test/hangs:1".into(), Behaviour::NeverReady);
    let sandbox = sandbox(options).await;
    let project = Project::on(&sandbox);
    let ran = project.run("verify --image example.test/typo:1 -o json");
    assert_eq!(verdicts(&ran.exits(1).says("`example.test/typo:1` was not found").json()[0]), ["unknown"; 2]);

    let start = async |signal: &str| {
        let mut command = project.command("verify --image example.test/hangs:1");
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let path = "/api/v1/pods?labelSelector=bringup%2Fverify";
        sandbox.admin().wait_for(path, |list| list.items("items").len() == 2).await.unwrap();
        Command::new("sh").args(["-c", &format!("kill -s {signal} {}", child.id())]).status().unwrap();
        Ran::from(child.wait_with_output().unwrap())
    };
    start("INT").await.exits(130).says("2 unfinished");
    assert_eq!(leftovers(&sandbox).await, [] as [Value; 0]);

    start("KILL").await;
    let jobs = sandbox.admin().list("/apis/batch/v1/jobs").await.unwrap();
    assert!(
        jobs.len() == 2
            && jobs.iter().all(|it| it.has("spec.activeDeadlineSeconds") && it.has("spec.ttlSecondsAfterFinished"))
    );
}
