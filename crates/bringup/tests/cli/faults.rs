//! Runs that are killed, cut off or in each other's way.

mod network;
mod proxy;
mod rollback;
mod sweep;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use bringup_model::{FieldPath, Json};
use bringup_sandbox::{Behaviour, Options, Sandbox};
use serde_json::{Value, json};

use crate::harness::{Project, sandbox};
use crate::objects::{With, config_map, crd, custom, deployment, hook, job, object, service};
use crate::second_day::{find, path_of, quick, quick_sandbox, stack};

/// Each kills an install, an upgrade and a deletion, twice over.
const TRIALS: u64 = 6;

/// A run whose events are read as they come.
struct Running {
    child: Child,
    events: Lines<BufReader<ChildStdout>>,
}

impl Running {
    fn start(project: &Project, arguments: &str) -> Self {
        let mut child = project.command(&format!("{arguments} -o json")).stdout(Stdio::piped()).spawn().unwrap();
        Self { events: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn until(mut self, words: &str) -> Self {
        assert!(self.events.any(|event| event.unwrap().contains(words)), "no event has `{words}`");
        self
    }

    #[track_caller]
    fn exits(mut self, code: i32) {
        let rest: Vec<_> = self.events.by_ref().map(Result::unwrap).collect();
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{rest:#?}");
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn write_version(project: &Project, name: &str, version: &str) {
    let marked = |object: Value| object.with("metadata.labels.version", version);
    let hooks = |prefix: &str| {
        ["pre-install", "post-install", "post-upgrade", "pre-delete"]
            .map(|event| marked(hook(job(&format!("{prefix}-{event}")), event)))
    };
    let own =
        |prefix: &str| [marked(config_map(&format!("{prefix}-stays"))), config_map(&format!("{prefix}-{version}"))];
    let chart = [&hooks("chart")[..], &own("chart"), &[marked(deployment("web")), service("web")]].concat();
    let plain = [&hooks("plain")[..], &own("plain")].concat();
    let moves = config_map("moves");
    if version == "one" {
        stack(project, name, &[("chart", &chart), ("plain", &plain), ("chart-goes", &[deployment("goes"), moves])]);
    } else {
        stack(project, name, &[("chart", &chart), ("plain", &[plain, vec![moves]].concat())]);
    }
}

/// All that a stack has in the cluster, without what differs from one run to the next.
async fn state(sandbox: &Sandbox, name: &str) -> Vec<String> {
    let mut all = Vec::new();
    for (api, plural) in [
        ("api/v1", "configmaps"),
        ("api/v1", "secrets"),
        ("api/v1", "services"),
        ("apis/apps/v1", "deployments"),
        ("apis/batch/v1", "jobs"),
    ] {
        for mut object in sandbox.admin().list(&format!("/{api}/namespaces/{name}/{plural}")).await.unwrap() {
            FieldPath::from("metadata.annotations[meta.helm.sh/release-namespace]").remove(&mut object);
            let (labels, annotations) = (object.at("metadata.labels"), object.at("metadata.annotations"));
            all.push(
                format!("{plural}/{} {labels} {annotations} {}", object.name(), object.holds("Complete"))
                    .replace(name, "STACK"),
            );
        }
    }
    all.retain(|line| !line.starts_with("configmaps/kube-root-ca.crt"));
    let stored = find(sandbox, &config_map(&format!("{name}-state/bringup.{name}"))).await;
    let inventory = stored.map(|stored| bringup_plan::inventory::Inventory::decode(&stored).unwrap());
    all.push(json!(inventory).to_string().replace(name, "STACK"));
    all
}

/// The states after an install, an upgrade and a deletion. With a seed, each of these is first killed on its way.
async fn life_of_a_stack(sandbox: &Sandbox, seed: Option<u64>) -> Vec<Vec<String>> {
    let project = Project::on(sandbox);
    let name = seed.map_or("calm".to_owned(), |seed| format!("trial-{seed}"));
    let mut states = Vec::new();
    for (version, command, writes) in [("one", "apply", 14), ("two", "apply", 13), ("two", "delete", 18)] {
        write_version(&project, &name, version);
        let arguments = format!("{command} --yes --state-namespace {name}-state");
        for (attempt, seed) in seed.into_iter().flat_map(|seed| [(0, seed), (1, seed)]) {
            let mut hasher = DefaultHasher::new();
            (seed, attempt, version, command).hash(&mut hasher);
            // The first kills of all trials spread evenly over a run. The second hits the run that is to mend it.
            let point =
                if attempt == 0 { (seed * writes + hasher.finish() % writes) / TRIALS } else { hasher.finish() % 3 };
            let mut running = Running::start(&project, &arguments);
            let is_step = |event: &String| {
                event.contains("\"started\",") || event.contains("\"applied\"") && !event.contains("\"unchanged\"")
            };
            running.events.by_ref().map(Result::unwrap).filter(is_step).nth(point.try_into().unwrap());
            std::thread::sleep(Duration::from_millis(hasher.finish() / 100 % 20));
        }
        project.run(&arguments).exits(0).never_says("Waiting for the lock");
        states.push(state(sandbox, &name).await);
    }
    states
}

#[tokio::test]
async fn a_killed_run_is_mended_by_the_next() {
    let sandbox = quick_sandbox().await;
    let undisturbed = life_of_a_stack(&sandbox, None).await;
    assert_eq!(undisturbed.iter().map(Vec::len).collect::<Vec<_>>(), [15, 16, 1], "{undisturbed:#?}");
    for seed in 0..TRIALS {
        for (found, expected) in life_of_a_stack(&sandbox, Some(seed)).await.iter().zip(&undisturbed) {
            assert_eq!(found, expected, "with the seed {seed}");
        }
    }
}

#[tokio::test]
async fn an_install_outlasts_a_restart_of_the_server() {
    let slow = [("example.test/slow:1".to_owned(), Behaviour::Slow(Duration::from_secs(3)))];
    let sandbox = &sandbox(Options { images: slow.into(), ..quick() }).await;
    let project = Project::on(sandbox);
    let chart = [
        crd("Widget"),
        deployment("slow"),
        hook(custom("Widget", "late"), "post-install"),
        hook(job("last"), "post-install"),
    ];
    let many: Vec<_> = (0..60).map(|number| config_map(&format!("c{number}"))).collect();
    stack(&project, "outage", &[("chart", &chart), ("many", &many)]);
    let running = Running::start(&project, "apply").until("\"ConfigMap\"");
    sandbox.restart_api_server().await.unwrap();
    running.exits(0);
    assert!(find(sandbox, &job("outage/last")).await.unwrap().holds("Complete"));
    assert!(find(sandbox, &custom("Widget", "outage/late")).await.is_some());
}

#[tokio::test]
async fn a_run_that_waited_for_the_lock_plans_again() {
    let sandbox = &quick_sandbox().await;
    let (first, second) = (Project::on(sandbox), Project::on(sandbox));
    let never = deployment("never").with_pod("schedulerName", "nobody");
    stack(&first, "queue", &[("chart", &[never, config_map("first")])]);
    stack(&second, "queue", &[("chart", &[config_map("second")])]);
    let holder = Running::start(&first, "apply").until("\"Deployment\"");
    second.run("apply -y --lock-timeout 1s").exits(2).says("lock-held");
    let waiter = Running::start(&second, "apply -y").until("\"locked\"");
    assert!(find(sandbox, &config_map("queue/second")).await.is_none());

    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", holder.child.id())]).status().unwrap().success());
    holder.exits(130);
    waiter.exits(0);
    assert!(find(sandbox, &deployment("queue/never")).await.is_none());

    // The second run read its facts before the first had recorded its release.
    stack(&first, "race", &[("chart", &[deployment("paused").with_pod("schedulerName", "nobody")])]);
    stack(&second, "race", &[("chart", &[config_map("second")])]);
    let holder = Running::start(&first, "apply").until("\"Deployment\"");
    let waiter = Running::start(&second, "apply -y").until("\"locked\"");
    let paused = path_of(sandbox, &deployment("race/paused")).await;
    sandbox.admin().patch(&paused, &json!({"spec": {"replicas": 0}})).await.unwrap();
    holder.exits(0);
    waiter.exits(0);
    let record = find(sandbox, &object("v1", "Secret", "race/sh.helm.release.v1.chart.v2")).await;
    assert_eq!(record.unwrap().label("status"), Some("deployed"));
}

#[tokio::test]
async fn a_dead_holders_lock_expires() {
    let sandbox = &quick_sandbox().await;
    let project = Project::on(sandbox);
    stack(&project, "before", &[("app", &[config_map("a")])]).run("apply").exits(0);
    let lease = path_of(sandbox, &object("coordination.k8s.io/v1", "Lease", "bringup-system/bringup")).await;
    let spec = json!({"holderIdentity": "someone elsewhere", "leaseDurationSeconds": 2});
    sandbox.admin().patch(&lease, &json!({"spec": spec})).await.unwrap();
    stack(&project, "after", &[("app", &[config_map("a")])]).run("apply").exits(0).says("held by someone elsewhere");
}

#[tokio::test]
async fn a_run_whose_lock_is_taken_stops_and_leaves_the_lock_alone() {
    let sandbox = &quick_sandbox().await;
    let project = Project::on(sandbox);
    stack(&project, "robbed", &[("app", &[deployment("never").with_pod("schedulerName", "nobody")])]);
    let running = Running::start(&project, "apply").until("\"Deployment\"");
    let lease = path_of(sandbox, &object("coordination.k8s.io/v1", "Lease", "bringup-system/bringup")).await;
    sandbox.admin().patch(&lease, &json!({"spec": {"holderIdentity": "another run"}})).await.unwrap();
    running.until("lock-held").exits(2);
    assert_eq!(sandbox.admin().get(&lease).await.unwrap().unwrap().at("spec.holderIdentity"), "another run");
}

#[tokio::test]
async fn a_stack_without_a_name_runs_its_install_hook_until_that_has_succeeded() {
    let images = [("example.test/broken:1".to_owned(), Behaviour::Crashes { times: None })];
    let sandbox = &sandbox(Options { images: images.into(), ..quick() }).await;
    let project = Project::on(sandbox);
    let with_image = |image: &str| {
        let migration =
            hook(job("migrate"), "post-install").with("spec.backoffLimit", 0).with_pod("containers[0].image", image);
        project.manifests("all.yaml", &[config_map("settings"), migration]).run("apply -f all.yaml")
    };
    with_image("example.test/broken:1").exits(1);
    with_image("example.test/broken:1").exits(1);
    with_image("example.test/sound:1").exits(0).says("Job default/migrate");
    with_image("example.test/sound:1").exits(0).never_says("Job default/migrate");
}
