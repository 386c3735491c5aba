//! One fault at each request of an install, an upgrade, a prune and a deletion.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bringup_model::Json;
use bringup_sandbox::Sandbox;
use serde_json::{Value, json};

use super::proxy::{Fault, PlainApi, Proxy};
use crate::dice::dice_and_rounds;
use crate::harness::{Project, Ran};
use crate::objects::{With, config_map, deployment, hook, job, namespace, object};
use crate::second_day::{quick_sandbox, stack};

const FAULTS: [Fault; 4] = [Fault::Status(500), Fault::Status(503), Fault::Status(403), Fault::DroppedReply];
const EVENTS: [&str; 6] = ["pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete"];
/// Another's object, one that asks to be kept, a claim, and a key that a hook has made.
const PROTECTED: [&str; 4] = ["configmaps/theirs", "configmaps/kept", "persistentvolumeclaims/data", "secrets/key"];
const LIVES_AT_ONCE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Install,
    Upgrade,
    Prune,
    Delete,
}

const PHASES: [Phase; 4] = [Phase::Install, Phase::Upgrade, Phase::Prune, Phase::Delete];

/// Requests run side by side, so one is told by what it asks and by how many like it came before.
type RequestId = (String, usize);
/// By `plural/name`.
type Objects = BTreeMap<String, Value>;

struct Record {
    requests: Vec<RequestId>,
    state: Vec<String>,
}

fn write_stack(project: &Project, name: &str, phase: Phase) {
    let version = if phase == Phase::Install { "one" } else { "two" };
    let marked = |object: Value| object.with("metadata.labels.version", version);
    let hooks =
        |owner: &str| EVENTS.map(|event| hook(object("v1", "ServiceAccount", &format!("{owner}-{event}")), event));
    let key = hook(object("v1", "Secret", "key"), "pre-install").with("stringData.key", "{{ randAlphaNum 16 }}");
    let mut once = hook(job("once"), "post-upgrade");
    once["metadata"] = json!({"generateName": "once-", "annotations": once.at("metadata.annotations")});
    let chart = [&hooks("chart")[..], &[key, marked(config_map("chart")), marked(deployment("web"))]].concat();
    let plain = [&hooks("plain")[..], &[once, marked(config_map("plain"))]].concat();
    let claim = object("v1", "PersistentVolumeClaim", "data")
        .with("spec", json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}));
    let kept = config_map("kept").with("metadata.annotations", json!({"helm.sh/resource-policy": "keep"}));
    let (leaving, release) = ([config_map("theirs"), kept, claim, config_map("pruned")], [config_map("uninstalled")]);
    let all: [(&str, &[Value]); 4] =
        [("chart", &chart), ("plain", &plain), ("leaves", &leaving), ("chart-leaves", &release)];
    stack(project, name, &all[..if phase < Phase::Prune { 4 } else { 2 }]);
}

fn may_run(phase: Phase, event: &str) -> bool {
    match phase {
        Phase::Install => event.ends_with("-install"),
        Phase::Upgrade => event.ends_with("-upgrade"),
        Phase::Prune => false,
        Phase::Delete => event.ends_with("-delete"),
    }
}

async fn objects_of(sandbox: &Sandbox, name: &str) -> Objects {
    let mut all = Objects::new();
    let core = ["configmaps", "secrets", "persistentvolumeclaims"].map(|plural| ("api/v1", name.to_owned(), plural));
    let others = [("apis/apps/v1", name.to_owned(), "deployments"), ("apis/batch/v1", name.to_owned(), "jobs")];
    for (api, namespace, plural) in
        core.into_iter().chain(others).chain([("api/v1", format!("{name}-state"), "configmaps")])
    {
        for object in sandbox.admin().list(&format!("/{api}/namespaces/{namespace}/{plural}")).await.unwrap() {
            all.insert(format!("{plural}/{}", object.name().replace(name, "STACK")), object);
        }
    }
    all.retain(|name, _| name != "configmaps/kube-root-ca.crt");
    all
}

/// What must be the same after a faulty run that succeeds as after a sound one. A failed run may leave a revision more.
fn state_of(objects: &Objects) -> Vec<String> {
    let line = |(name, object): (&String, &Value)| match (object.label("owner"), object.label("status")) {
        _ if name.starts_with("jobs/") => None,
        (Some("helm"), Some("failed" | "superseded")) => None,
        (Some("helm"), status) => Some(format!("the release {:?} is {status:?}", object.label("name"))),
        _ => Some(format!("{name} {:?} {}", object.label("version"), object.is_terminating())),
    };
    objects.iter().filter_map(line).collect()
}

#[track_caller]
fn assert_nothing_protected_is_lost(before: &Objects, after: &Objects, context: &str) {
    let identity =
        |object: &Value| ["metadata.uid", "metadata.deletionTimestamp", "data"].map(|it| object.at(it).clone());
    for (name, object) in before.iter().filter(|(name, _)| PROTECTED.contains(&name.as_str())) {
        assert_eq!(after.get(name).map(identity), Some(identity(object)), "{name} is lost: {context}");
    }
}

/// A stack's way through the phases, with its own namespaces and its own proxy.
struct Life<'a> {
    sandbox: &'a Sandbox,
    name: String,
    project: Project,
    proxy: Proxy,
}

impl<'a> Life<'a> {
    async fn begin(sandbox: &'a Sandbox, api: &PlainApi, number: usize) -> Self {
        let (name, project, proxy) = (format!("life-{number}x"), Project::offline(), Proxy::start(api));
        project.file("kubeconfig", &proxy.kubeconfig);
        sandbox.admin().apply(&namespace(&name)).await.unwrap();
        sandbox.admin().apply_as("someone-else", &config_map(&format!("{name}/theirs"))).await.unwrap();
        Self { sandbox, name, project, proxy }
    }

    fn run(&self, phase: Phase, fault: Option<(RequestId, Fault)>) -> (Ran, Vec<RequestId>) {
        let (requests, name) = (Arc::new(Mutex::new(Vec::<RequestId>::new())), self.name.clone());
        let log = requests.clone();
        self.proxy.set_rule(move |request| {
            let asks = request.split("&resourceVersion=").next().unwrap().replace(&name, "STACK");
            let asks = asks.split_once("/once-").map_or(asks.clone(), |(start, rest)| {
                format!("{start}/once{}", rest.trim_start_matches(char::is_alphanumeric))
            });
            let mut log = log.lock().unwrap();
            let id = (asks.clone(), log.iter().filter(|(other, _)| *other == asks).count());
            log.push(id.clone());
            fault.as_ref().filter(|(target, _)| *target == id).map(|(_, fault)| *fault)
        });
        let command = if phase == Phase::Delete { "delete" } else { "apply" };
        let flags = format!("--yes --timeout 2m --kubeconfig kubeconfig --state-namespace {}-state", self.name);
        (self.project.run(&format!("{command} {flags}")), requests.lock().unwrap().clone())
    }

    async fn record(&self, phase: Phase) -> Record {
        write_stack(&self.project, &self.name, phase);
        let (ran, requests) = self.run(phase, None);
        ran.exits(0);
        Record { requests, state: state_of(&objects_of(self.sandbox, &self.name).await) }
    }

    /// Says whether the run made the request at all, and whether it succeeded in spite of the fault.
    async fn try_with(&self, phase: Phase, fault: Option<(RequestId, Fault)>, sound: &Record) -> (bool, bool) {
        write_stack(&self.project, &self.name, phase);
        let before = objects_of(self.sandbox, &self.name).await;
        let (ran, requests) = self.run(phase, fault.clone());
        let (after, context) =
            (objects_of(self.sandbox, &self.name).await, format!("{phase:?} {fault:?}\n{}", ran.text()));
        assert!(matches!(ran.code, Some(0..=2)), "{context}");
        assert_nothing_protected_is_lost(&before, &after, &context);
        let writes =
            || requests.iter().map(|(it, _)| it).filter(|it| it.starts_with("PATCH") && !it.contains("dryRun"));
        for event in EVENTS {
            let has_run = |owner: &str| writes().any(|it| it.contains(&format!("/serviceaccounts/{owner}-{event}?")));
            assert!(may_run(phase, event) || !has_run("chart") && !has_run("plain"), "{event} ran: {context}");
            assert!(
                ran.code != Some(0) || !may_run(phase, event) || has_run("chart") && has_run("plain"),
                "{event} didn't run: {context}"
            );
        }
        let new_jobs = after.keys().filter(|name| name.starts_with("jobs/") && !before.contains_key(*name));
        assert!(new_jobs.count() <= usize::from(phase == Phase::Upgrade), "a hook ran twice: {context}");
        if ran.code == Some(0) {
            assert_eq!(state_of(&after), sound.state, "it exited with 0 and wasn't done: {context}");
        }

        let (again, _) = self.run(phase, None);
        let (last, context) =
            (objects_of(self.sandbox, &self.name).await, format!("{context}\nand then:\n{}", again.text()));
        assert_eq!((again.code, state_of(&last)), (Some(0), sound.state.clone()), "{context}");
        assert_nothing_protected_is_lost(&after, &last, &context);
        (fault.is_some_and(|(target, _)| requests.contains(&target)), ran.code == Some(0))
    }
}

/// By default a few of the faults are tried. With `BRINGUP_FUZZ=1:200`, all are.
#[tokio::test]
async fn no_single_fault_loses_anything_or_passes_for_success() {
    let sandbox = quick_sandbox().await;
    let (api, (mut dice, lives)) = (PlainApi::of(&sandbox), dice_and_rounds(6));
    let (first, mut sound, mut untried) = (Life::begin(&sandbox, &api, 0).await, Vec::new(), Vec::new());
    for phase in PHASES {
        let record = first.record(phase).await;
        let mut faults: Vec<_> =
            record.requests.iter().flat_map(|id| FAULTS.map(|fault| (id.clone(), fault))).collect();
        faults.sort_by_cached_key(|_| dice.below(usize::MAX));
        sound.push(record);
        untried.push(faults);
    }
    assert!(
        PROTECTED.iter().all(|name| sound[3].state.iter().any(|line| line.starts_with(name))),
        "{:?}",
        sound[3].state
    );
    let (all, lives) =
        (untried.iter().map(Vec::len).sum::<usize>(), lives.min(untried.iter().map(Vec::len).max().unwrap()));
    let (sandbox, api, sound, untried) = (&sandbox, &api, &sound, &untried);
    let live_some = |first: usize| {
        let mut results = Vec::new();
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            for number in (first..lives).step_by(LIVES_AT_ONCE) {
                let life = Life::begin(sandbox, api, number + 1).await;
                for (index, phase) in PHASES.into_iter().enumerate() {
                    results.push(life.try_with(phase, untried[index].get(number).cloned(), &sound[index]).await);
                }
            }
        });
        results
    };
    let results: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..LIVES_AT_ONCE).map(|first| scope.spawn(move || live_some(first))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let outlasted: Vec<bool> =
        results.iter().filter(|(was_hit, _)| *was_hit).map(|(_, outlasted)| *outlasted).collect();
    assert!(outlasted.len() > lives, "hardly any fault was met");
    println!(
        "{} of {all} faults were met, and {} outlasted",
        outlasted.len(),
        outlasted.iter().filter(|it| **it).count()
    );
}
