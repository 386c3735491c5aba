//! An install stops at what can't heal, and only at that.

use std::time::Duration;

use bringup_model::Json;
use bringup_sandbox::{Behaviour, Options};
use serde_json::{Value, json};

use crate::harness::{Project, Ran, sandbox};
use crate::objects::{With, app, config_map, crd, custom, deployment, hook, job, namespace};

/// Gives the workloads of these names their behaviours.
pub(crate) fn behaving(behaviours: &[(&str, Behaviour)]) -> Options {
    let images = behaviours.iter().map(|(name, behaviour)| (format!("example.test/{name}:1"), *behaviour));
    Options { images: images.collect(), backoff: Duration::from_millis(50), ..Options::default() }
}

/// The findings of an install with `-o json`, by name.
fn findings(ran: &Ran, name: &str) -> Vec<Value> {
    ran.json().into_iter().filter(|event| event["event"] == "finding" && event["name"] == name).collect()
}

/// The one finding of this name, with its notes as one text.
#[track_caller]
fn only(ran: &Ran, name: &str) -> (Value, String) {
    let [finding] = &findings(ran, name)[..] else { panic!("there isn't one `{name}` in:\n{}", ran.text()) };
    (finding.clone(), finding.texts("notes").collect::<Vec<_>>().join("\n"))
}

fn line_of(project: &Project, finding: &Value) -> String {
    let location = &finding["locations"][0];
    let text = std::fs::read_to_string(project.path(location.text_or_empty("file"))).unwrap();
    text.lines().nth(usize::try_from(location.number("line").unwrap()).unwrap() - 1).unwrap().trim().to_owned()
}

fn mounting(workload: Value, secret: &str) -> Value {
    workload
        .with_pod("volumes", json!([{"name": "data", "secret": {"secretName": secret}}]))
        .with_pod("containers[0].volumeMounts", json!([{"name": "data", "mountPath": "/data"}]))
}

#[tokio::test]
async fn each_final_cause_is_named_once_with_its_chain_and_line() {
    let forever = Behaviour::Crashes { times: None };
    let mut options = behaving(&[
        ("typo", Behaviour::NotFound),
        ("crash", forever),
        ("migrate", forever),
        ("greedy", Behaviour::OutOfMemory),
    ]);
    options.logs.insert("example.test/crash:1".into(), "starting\npanic: no route to the database\n".into());
    options.logs.insert("example.test/migrate:1".into(), "table exists\n".into());
    let sandbox = sandbox(options).await;
    let project = Project::on(&sandbox);
    project
        .manifests(
            "typo.yaml",
            &[
                deployment("typo").with("spec.replicas", 20),
                app("StatefulSet", "second").with_pod("containers[0].image", "example.test/typo:1"),
            ],
        )
        .manifests("crash.yaml", &[deployment("crash"), deployment("greedy")])
        .manifests("secret.yaml", &[mounting(deployment("server"), "never")])
        .chart("chart", &[hook(job("migrate"), "pre-install"), deployment("after-hook")])
        .manifests("later.yaml", &[config_map("later")])
        .manifests("fine.yaml", &[deployment("fine")])
        .file(
            "bringup.yaml",
            "version: 1\nname: broken\ncomponents:
  - {name: typo, namespace: a, manifests: [typo.yaml]}
  - {name: crash, namespace: b, manifests: [crash.yaml]}
  - {name: secret, namespace: c, manifests: [secret.yaml]}
  - {name: chart, namespace: d, helm: {chart: ./chart}}
  - {name: later, namespace: e, manifests: [later.yaml], needs: [crash]}
  - {name: fine, namespace: e, manifests: [fine.yaml]}
allow: [{finding: missing-reference, reason: the install is to find it}]\n",
        );
    let ran = project.run("apply --yes --timeout 2m -o json");
    ran.exits(1);

    let (image, notes) = only(&ran, "image-pull-failed");
    assert_eq!(image["message"], "the image `example.test/typo:1` was not found");
    assert_eq!(line_of(&project, &image), "image: example.test/typo:1");
    assert!(notes.starts_with("component typo → Deployment a/typo → ReplicaSet typo-"), "{notes}");
    assert!(notes.contains(" pods) → container main") && notes.contains("code = NotFound"), "{notes}");
    assert!(notes.contains("this also blocks StatefulSet a/second"), "{notes}");

    let crashes = Value::from(findings(&ran, "crash-loop")).to_string();
    assert!(
        crashes.contains("panic: no route to the database") && crashes.contains("code 137 (OOMKilled)"),
        "{}",
        ran.text()
    );

    let (secret, notes) = only(&ran, "object-never-appears");
    assert_eq!(line_of(&project, &secret), "secretName: never");
    assert!(notes.contains("MountVolume.SetUp failed"), "{notes}");

    let (_, notes) = only(&ran, "job-failed");
    assert!(notes.contains("BackoffLimitExceeded") && notes.contains("table exists"), "{notes}");

    assert_eq!(findings(&ran, "not-ready"), [] as [Value; 0]);
    let held_back = ran.json().pop().unwrap()["heldBack"].to_string();
    assert!(
        held_back.contains("e/later") && held_back.contains("d/after-hook") && !held_back.contains("fine"),
        "{held_back}"
    );
    let fine = sandbox.admin().get("/apis/apps/v1/namespaces/e/deployments/fine").await.unwrap().unwrap();
    assert_eq!(fine.at("status.availableReplicas"), 1);

    let is_sweeping = |request: &&bringup_sandbox::Request| match &*request.resource {
        "pods" | "events" => request.namespace.is_empty(),
        "secrets" => request.namespace == "c" && request.name.is_empty(),
        _ => false,
    };
    assert_eq!(sandbox.requests().iter().filter(is_sweeping).count(), 0);
}

#[tokio::test]
async fn what_heals_is_waited_out_and_a_timeout_names_its_cause() {
    let mut options = behaving(&[
        ("limited", Behaviour::RateLimited { pulls: 8 }),
        ("flaky", Behaviour::Crashes { times: Some(3) }),
        ("client", Behaviour::Crashes { times: Some(7) }),
        ("database", Behaviour::Slow(Duration::from_secs(7))),
        ("builder", Behaviour::NeverReady),
    ]);
    options.logs.insert("example.test/builder:1".into(), "compiling nvidia.ko\n".into());
    let sandbox = sandbox(options).await;
    let project = Project::on(&sandbox);
    let all = ["flaky", "client", "database"].map(|name| deployment(&format!("default/{name}")));
    project
        .manifests("heals.yaml", &all).manifests("limited.yaml", &[deployment("default/limited")]).file("bringup.yaml", "version: 1\nname: heals\ncomponents: [{name: a, manifests: [heals.yaml]}, {name: b, manifests: [limited.yaml]}]\n")
        .run("apply --yes -o json")
        .exits(0)
        .says("is held up by a rate limit");

    project.manifests("slow.yaml", &[app("DaemonSet", "default/builder")]);
    let ran = project.run("apply -f slow.yaml --yes --timeout 5s -o json");
    let (finding, notes) = only(ran.exits(1), "not-ready");
    assert_eq!(finding["message"], "the container `main` of DaemonSet default/builder runs, but isn't ready");
    assert!(notes.contains("compiling nvidia.ko") && notes.contains("isn't ready after 5s"), "{notes}");
}

#[tokio::test]
async fn a_log_that_leaves_no_hope_is_final_at_the_first_crash_of_a_new_pod() {
    let mut options =
        behaving(&[("driver", Behaviour::Crashes { times: None }), ("own", Behaviour::Crashes { times: None })]);
    options.backoff = Duration::from_hours(1);
    let log = format!("Could not resolve Linux kernel version\n{}", "Unmounting the driver's root\n".repeat(30));
    options.logs.insert("example.test/driver:1".into(), log);
    options.logs.insert("example.test/own:1".into(), "licence 7 has expired\n".into());
    let sandbox = sandbox(options).await;
    let project = Project::on(&sandbox);
    project.manifests("all.yaml", &[deployment("default/driver"), deployment("default/own")]).file(
        "bringup.yaml",
        "version: 1\ncomponents: [{name: all, manifests: all.yaml}]
knowledge: [{logSignatures: {licence: {lines: [licence * has expired], cause: no licence, fix: buy one, final: true}}}]\n",
    );
    for command in ["apply --yes --timeout 2m", "why"] {
        let ran = project.run(command);
        ran.exits(1).says("no headers for the node's kernel").says("`driver.repoConfig`").says("help: buy one");
        assert_eq!(
            ran.never_says("isn't ready after").text().matches("error[crash-loop]").count(),
            2,
            "{}",
            ran.text()
        );
    }
    // The node may have been mended since, so the old crash decides nothing.
    project.run("apply --yes --timeout 3s").exits(1).says("isn't ready after").says("no headers for the node's kernel");
}

#[tokio::test]
async fn a_stacks_own_rule_decides_and_all_is_checked_again_at_the_end() {
    let sandbox = sandbox(Options::default()).await;
    let admin = sandbox.admin();
    let project = Project::on(&sandbox);
    let widget = custom("Widget", "demo/first").with("status.phase", "Up");
    let slow = deployment("demo/slow").with_pod("schedulerName", "nobody");
    project.manifests("all.yaml", &[namespace("demo"), crd("Widget"), widget, slow]).file(
        "bringup.yaml",
        "version: 1\nname: widgets\ncomponents: [{name: all, manifests: [all.yaml]}]
readiness: [{apiVersion: example.test/v1, kind: Widget, current: status.phase == 'Up', failed: status.phase == 'Down'}]\n",
    );
    let mut command = project.command("apply --yes -o json");
    let install = std::thread::spawn(move || Ran::from(command.output().unwrap()));
    let path = "/apis/example.test/v1/namespaces/demo/widgets/first";
    admin.wait_for(path, |_| true).await.unwrap();
    admin.patch(path, &json!({"status": {"phase": "Down", "message": "out of cheese"}})).await.unwrap();
    let slow = "/apis/apps/v1/namespaces/demo/deployments/slow";
    admin.wait_for(slow, |_| true).await.unwrap();
    admin.patch(slow, &json!({"spec": {"replicas": 0}})).await.unwrap();
    let ran = install.join().unwrap();
    let (finding, notes) = only(ran.exits(1), "status-failed");
    assert_eq!(finding["message"], "Widget demo/first has failed");
    assert!(notes.contains("its phase is `Down`; out of cheese"), "{notes}");
}
