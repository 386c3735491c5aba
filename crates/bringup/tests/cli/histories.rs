//! Random histories of a chart with hooks, run by the real Helm in one namespace and by bringup in another. The same objects
//! and keys must survive each step, but for the differences that docs/upgrades.md lists.
//!
//! `BRINGUP_FUZZ=SEED:TIMES` tries other histories, and that many times as many.

use std::collections::BTreeMap;

use bringup_model::Json;
use bringup_sandbox::{Behaviour, Options, Sandbox};
use bringup_tools::Tool;
use serde_json::{Value, json};

use crate::dice::{Dice, dice_and_rounds};
use crate::harness::{Project, sandbox};
use crate::objects::{With, config_map, hook, job, object};
use crate::second_day::{assert_writes_nothing, quick, stack};

const STEPS: usize = 5;
const EVENTS: [&str; 6] = ["pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete"];
const KINDS: [(&str, &str); 4] =
    [("Secret", "/api/v1"), ("ConfigMap", "/api/v1"), ("ServiceAccount", "/api/v1"), ("Job", "/apis/batch/v1")];

#[derive(Debug)]
struct Hook {
    name: String,
    kind: &'static str,
    events: Vec<&'static str>,
    policy: String,
    weight: usize,
}

impl Hook {
    fn random(dice: &mut Dice, number: usize) -> Self {
        let kind = if dice.one_in(4) { "Secret" } else { KINDS[dice.below(KINDS.len())].0 };
        let mut events: Vec<_> = EVENTS.into_iter().filter(|_| dice.one_in(4)).collect();
        if events.is_empty() || dice.one_in(3) {
            events = vec![EVENTS[dice.below(2)]];
        }
        // Helm can't run a Job a second time unless it deletes the first.
        let first = if kind == "Job" || dice.one_in(2) { "before-hook-creation," } else { "" };
        let policy = match dice.below(5) {
            0 => format!("{first}hook-succeeded"),
            1 => format!("{first}hook-failed"),
            2 => "before-hook-creation".to_owned(),
            _ => String::new(),
        };
        Self { name: format!("hook-{number}"), kind, events, policy, weight: 2 * dice.below(3) }
    }

    fn template(&self) -> Value {
        let body = match self.kind {
            "Job" => job(&self.name),
            "Secret" => object("v1", "Secret", &self.name).with("data.key", "{{ randAlphaNum 12 | b64enc }}"),
            "ConfigMap" => config_map(&self.name).with("data.key", "{{ randAlphaNum 12 }}"),
            kind => object("v1", kind, &self.name),
        };
        let body = hook(body, &self.events.join(","))
            .with("metadata.annotations[helm.sh/hook-weight]", self.weight.to_string());
        if self.policy.is_empty() {
            body
        } else {
            body.with("metadata.annotations[helm.sh/hook-delete-policy]", &*self.policy)
        }
    }

    fn has(&self, event: &str) -> bool {
        self.events.iter().any(|own| own.ends_with(event))
    }

    fn holds_key(&self) -> bool {
        matches!(self.kind, "Secret" | "ConfigMap")
    }
}

/// A step fails by a Job that runs in this phase, between the other hooks.
fn failing_job(phase: &str) -> Value {
    let job = job("broken").with("metadata.annotations[helm.sh/hook-weight]", "3");
    hook(job, &format!("{phase}-install,{phase}-upgrade"))
        .with("metadata.annotations[helm.sh/hook-delete-policy]", "hook-failed")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Apply,
    Fail(&'static str),
    Delete,
}

/// Each object by its name, with the key or the data that it holds, or else its UID.
type Objects = BTreeMap<String, Value>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Absent,
    Survived,
    New,
}

struct Side {
    project: Project,
    namespace: String,
    objects: Objects,
    before: Objects,
}

impl Side {
    fn new(sandbox: &Sandbox, namespace: String) -> Self {
        Self { project: Project::on(sandbox), namespace, objects: Objects::new(), before: Objects::new() }
    }

    async fn look(&mut self, sandbox: &Sandbox) {
        self.before = std::mem::take(&mut self.objects);
        for (kind, api) in KINDS {
            let path = format!("{api}/namespaces/{}/{}s", self.namespace, kind.to_lowercase());
            for live in sandbox.admin().list(&path).await.unwrap() {
                let is_builtin = ["default", "kube-root-ca.crt"].contains(&live.name());
                let content = match live.label("status") {
                    Some(status) => status.into(),
                    None if live.has("data") => live["data"].clone(),
                    None => live.at("metadata.uid").clone(),
                };
                self.objects.extend((!is_builtin && !live.is_terminating()).then(|| (live.name().to_owned(), content)));
            }
        }
    }

    fn fate(&self, name: &str) -> Fate {
        match self.objects.get(name) {
            None => Fate::Absent,
            now if now == self.before.get(name) => Fate::Survived,
            Some(_) => Fate::New,
        }
    }

    /// All but the hooks: the chart's objects with their data, and the release's revisions with their statuses.
    fn release(&self) -> Vec<(&String, &Value)> {
        self.objects.iter().filter(|(name, _)| !name.starts_with("hook-")).collect()
    }
}

/// Where the release stands before a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Absent,
    FailedInstall,
    Installed,
}

/// Whether the docs list it as a difference that a hook's object meets this fate under bringup, and that under Helm.
fn is_listed(hook: &Hook, state: State, step: Step, ours: Fate, helms: Fate) -> bool {
    match (step, state) {
        // `delete` removes what hooks have left, but for Secrets and ConfigMaps.
        (Step::Delete, _) => ours == Fate::Absent && !hook.holds_key(),
        // A first install that is tried again runs the install hooks in the place of the upgrade hooks, but replaces no key.
        (_, State::FailedInstall) if hook.has("upgrade") => true,
        (_, State::FailedInstall) => {
            hook.has("install") && (!hook.holds_key() || helms == Fate::Absent || hook.policy.contains("succeeded"))
        }
        _ => false,
    }
}

#[derive(Debug, Default)]
struct Counts {
    steps: BTreeMap<String, usize>,
    same_fates: usize,
    surviving_keys: usize,
    listed_differences: usize,
}

async fn run_history(sandbox: &Sandbox, dice: &mut Dice, round: usize, counts: &mut Counts) {
    let hooks: Vec<Hook> = (0..6).map(|number| Hook::random(dice, number)).collect();
    let told = dice.pick(&json!(["", "{{ .Release.Revision }}", "{{ .Release.Revision }} {{ .Release.IsInstall }}"]));
    let [mut helm, mut ours] = ["helm", "ours"].map(|name| Side::new(sandbox, format!("{name}-{round}")));
    let (mut state, mut story) = (State::Absent, Vec::new());
    for number in 0..STEPS {
        let step = match dice.below(5) {
            0 if state != State::Absent => Step::Delete,
            0 | 1 => Step::Fail("pre"),
            2 => Step::Fail("post"),
            _ => Step::Apply,
        };
        story.push(step);
        let mut objects: Vec<Value> = hooks.iter().map(Hook::template).collect();
        objects.push(config_map("settings").with("data", json!({"step": number.to_string(), "told": told})));
        if let Step::Fail(phase) = step {
            objects.push(failing_job(phase));
        }
        let (helms_command, our_command) = match step {
            Step::Delete => ("uninstall chart --wait", "delete --yes"),
            _ => ("upgrade --install chart ./chart --create-namespace", "apply --yes"),
        };
        let code = i32::from(matches!(step, Step::Fail(_)));
        helm.project
            .chart("chart", &objects)
            .tool(Tool::Helm, &format!("{helms_command} -n {}", helm.namespace))
            .exits(code);
        stack(&ours.project, &ours.namespace, &[("chart", &objects)]).run(our_command).exits(code);
        if step == Step::Apply {
            assert_writes_nothing(sandbox, || ours.project.run("apply").exits(0).code);
        }
        helm.look(sandbox).await;
        ours.look(sandbox).await;

        let context = format!("history {round}, after {story:?}");
        assert_eq!(ours.release(), helm.release(), "{context}");
        for hook in &hooks {
            let (our_fate, helms_fate) = (ours.fate(&hook.name), helm.fate(&hook.name));
            // An object that only one side had, by an earlier difference, may stay so, or be made by both.
            let was_apart = ours.before.contains_key(&hook.name) != helm.before.contains_key(&hook.name);
            let is_untouched = |side: &Side| side.objects.get(&hook.name) == side.before.get(&hook.name);
            let lost_key = hook.holds_key() && our_fate == Fate::New && ours.before.contains_key(&hook.name);
            let follows = was_apart
                && (is_untouched(&ours) && is_untouched(&helm)
                    || ![our_fate, helms_fate].contains(&Fate::Absent) && !lost_key);
            if our_fate == helms_fate {
                counts.same_fates += 1;
                counts.surviving_keys += usize::from(hook.holds_key() && our_fate == Fate::Survived);
            } else {
                let is_listed = follows || is_listed(hook, state, step, our_fate, helms_fate);
                assert!(is_listed, "{context}: {our_fate:?}, and {helms_fate:?} under Helm: {hook:?}");
                counts.listed_differences += 1;
            }
        }
        *counts.steps.entry(format!("{step:?} when {state:?}")).or_default() += 1;
        state = match (step, state) {
            (Step::Delete, _) => State::Absent,
            (Step::Fail(_), State::Absent | State::FailedInstall) => State::FailedInstall,
            _ => State::Installed,
        };
    }
}

#[tokio::test]
async fn the_same_objects_and_keys_survive_as_under_helm() {
    let images = [("example.test/broken:1".to_owned(), Behaviour::Crashes { times: None })];
    let sandbox = sandbox(Options { images: images.into(), ..quick() }).await;
    let ((mut dice, rounds), mut counts) = (dice_and_rounds(3), Counts::default());
    for round in 0..rounds {
        run_history(&sandbox, &mut dice, round, &mut counts).await;
    }
    eprintln!("{rounds} histories: {counts:#?}");
    assert!(counts.surviving_keys > 0);
}
