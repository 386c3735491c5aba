//! A script that was written against a release keeps working. `tests/samples/interface.txt` lists what it may count on.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;

use bringup_model::Json;
use bringup_sandbox::{Options, Target};
use bringup_tools::{Tool, Tools};
use serde_json::{Value, json};

use crate::harness::{Project, Ran, sandbox};
use crate::objects::{With, config_map, crd, custom, deployment, hook, job, object, service, webhook};
use crate::playbooks::run_with_ansible;
use crate::second_day::{path_of, quick};

/// The rest of each line that starts with this word.
fn promised(kind: &str) -> Vec<&'static str> {
    let lines = include_str!("../samples/interface.txt").lines();
    let items: Vec<_> = lines.filter_map(|line| line.strip_prefix(kind)?.strip_prefix(' ')).collect();
    assert!(!items.is_empty(), "no line starts with `{kind}`");
    items
}

#[track_caller]
fn assert_each(kind: &str, is_kept: impl Fn(&str) -> bool) {
    let broken: Vec<_> = promised(kind).into_iter().filter(|item| !is_kept(item)).collect();
    assert!(broken.is_empty(), "a release has promised these `{kind}` lines: {broken:#?}");
}

#[test]
fn commands_flags_and_their_values_are_accepted() {
    let project = Project::offline();
    // The arguments before `--help` are parsed, and nothing is run.
    assert_each("parses", |arguments| project.run(&format!("{arguments} --help")).code == Some(0));
    project.manifests("settings.yaml", &[config_map("default/settings")]);
    assert_each("runs", |arguments| project.run(arguments).code == Some(0));
}

#[test]
fn findings_keep_their_names() {
    let document = Project::offline().run("explain -o json").exits(0).json().remove(0);
    assert_each("finding", |name| document.items("rules").iter().any(|rule| rule["name"] == name));
}

#[test]
fn environment_variables_are_heeded() {
    let project = Project::offline();
    let render = |variable: &str, value: &str| -> Ran {
        let mut command = project.chart("chart", &[config_map("settings")]).command("render -f chart");
        command.env("PATH", "").env_remove("KUBEBUILDER_ASSETS").env("BRINGUP_CACHE_DIR", "cache").env("NO_PROXY", "*");
        command.env("BRINGUP_CONDA_MIRROR", "no address").env(variable, value).output().unwrap().into()
    };
    let helm = Tools::quiet().locate(Tool::Helm).unwrap();
    render("KUBEBUILDER_ASSETS", helm.parent().unwrap().to_str().unwrap()).exits(0);

    let (mirror, (sender, visits)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", mirror.local_addr().unwrap());
    std::thread::spawn(move || mirror.incoming().try_for_each(|_visit| sender.send(())));
    render("BRINGUP_CONDA_MIRROR", &url).exits(2);
    assert!(visits.try_recv().is_ok() && project.path("cache/tools").is_dir());
}

/// Lines of `json`: where a value was printed, and its type.
#[derive(Default)]
struct Keys(BTreeSet<String>);

impl Keys {
    fn of_run(&mut self, project: &Project, arguments: &str, code: i32) {
        let command = arguments.split(' ').next().unwrap();
        self.of_output(command, &project.run(&format!("{arguments} -o json")).exits(code).json());
    }

    fn of_output(&mut self, command: &str, values: &[Value]) {
        for value in values {
            self.add(&format!("{command} {} ", value["event"].as_str().unwrap_or("document")), value);
        }
    }

    fn add(&mut self, path: &str, value: &Value) {
        let kind = match value {
            Value::Null => return,
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(items) => {
                items.iter().for_each(|item| self.add(&format!("{path}[]"), item));
                "array"
            }
            Value::Object(fields) => {
                fields.iter().for_each(|(key, field)| self.add(&format!("{path}.{key}"), field));
                "object"
            }
        };
        if !path.ends_with(' ') {
            self.0.insert(format!("{path} {kind}"));
        }
    }
}

const STACK: &str = "version: 1
name: demo
vars: [{size: small}]
environments: {prod: {vars: {size: large}}}
knowledge:
- kinds:
    Driver.example.test:
      images: [{path: spec.image, note: for each node}]
      disrupts: {nodes: [kubernetes.io/hostname], changes: [{what: the driver, fields: [spec.image]}]}
components:
- {name: base, namespace: demo, manifests: [base.yaml]}
";
const APP: &str = "- {name: app, namespace: demo, helm: {chart: ./app}, needs: [base]}\n";

/// A stack that gives each key a value. On GKE, its critical pod is a finding with all fields.
fn write_stack(project: &Project, driver: &str, more: &[Value]) {
    let base = [
        crd("Driver"),
        custom("Driver", "driver").with("spec.image", driver),
        deployment("gate").with_pod("priorityClassName", "system-node-critical"),
        service("gate"),
        webhook("demo/gate", &["jobs"]),
        job("bystander").with_pod("containers[0].image", driver),
    ];
    let kept = config_map("kept").with("metadata.annotations[helm.sh/resource-policy]", "keep");
    project.manifests("base.yaml", &[&base, more].concat());
    project.chart("app", &[deployment("app"), hook(job("farewell"), "pre-delete"), kept]);
    project.file("bringup.yaml", format!("{STACK}{APP}"));
}

fn without_a_cluster(keys: &mut Keys) {
    let project = Project::offline();
    write_stack(&project, "example.test/driver:1", &[]);
    for arguments in [
        "check --target gke",
        "plan --target gke --kube-version 1.34",
        "plan --images",
        "render",
        "bundle --to helm --target gke --out bundle",
        "vars --env prod",
        "vars --env prod --set size=huge",
        "explain",
    ] {
        keys.of_run(&project, arguments, 0);
    }
    for command in ["plan", "render", "vars", "apply", "delete", "rehearse"] {
        keys.of_run(&project, &format!("{command} -f absent.yaml"), 2);
    }

    project.file(
        "site.yml",
        "- hosts: localhost\n  gather_facts: false\n  vars: {a: b}\n  tasks: [{fail: {msg: '{{ a }}'}}]\n",
    );
    keys.of_run(&project, "vars -f site.yml", 0);
    project.file("bringup.yaml", "version: 1\ncomponents: [{name: nodes, ansible: {playbook: site.yml}}]\n");
    keys.of_output("apply", &run_with_ansible(&project, "apply -o json").json());
}

fn in_a_rehearsal(keys: &mut Keys) {
    let project = Project::offline();
    write_stack(&project, "example.test/driver:1", &[]);
    let mut command = project.command("rehearse --target gke --pod-start 20ms --keep -o json");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        let event: Value = serde_json::from_str(&line.unwrap()).unwrap();
        // Either will do, so that the loss of one fails the test and doesn't hang it.
        if event["event"] == "kept" || event.get("kubeconfig").is_some() {
            Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        }
        keys.of_output("rehearse", &[event]);
    }
    child.wait().unwrap();
}

async fn on_a_cluster(keys: &mut Keys) {
    let sandbox = sandbox(Options { target: Target::Gke, ..quick() }).await;
    let project = Project::on(&sandbox);
    let hold_lock = async || {
        let lease = path_of(&sandbox, &object("coordination.k8s.io/v1", "Lease", "bringup-system/bringup")).await;
        let spec = json!({"holderIdentity": "another run", "leaseDurationSeconds": 1});
        sandbox.admin().patch(&lease, &json!({"spec": spec})).await.unwrap();
    };
    write_stack(&project, "example.test/driver:1", &[]);
    keys.of_run(&project, "apply", 0);

    write_stack(&project, "example.test/driver:2", &[]);
    project.file("bringup.yaml", STACK);
    keys.of_run(&project, "plan --recreate Job", 0);
    hold_lock().await;
    keys.of_run(&project, "apply --yes --allow-disruption --recreate Job", 0);

    write_stack(&project, "example.test/driver:2", &[deployment("never").with_pod("schedulerName", "nobody")]);
    // A wait is told only once it has lasted two seconds.
    keys.of_run(&project, "apply --timeout 5s", 1);
    let critical = deployment("default/critical").with_pod("priorityClassName", "system-node-critical");
    sandbox.admin().create("/apis/apps/v1/namespaces/default/deployments", &critical).await.unwrap();
    let is_refused = |it: &Value| it.holds("ReplicaFailure");
    sandbox.admin().wait_for(&path_of(&sandbox, &critical).await, is_refused).await.unwrap();
    keys.of_run(&project, "why -A", 1);

    write_stack(&project, "example.test/driver:2", &[]);
    keys.of_run(&project, "apply --yes", 0);
    hold_lock().await;
    keys.of_run(&project, "delete --yes --purge crds", 0);
}

#[tokio::test]
async fn json_keeps_its_keys_and_their_types() {
    let mut keys = Keys::default();
    without_a_cluster(&mut keys);
    in_a_rehearsal(&mut keys);
    on_a_cluster(&mut keys).await;
    let lines = keys.0.iter().map(|key| format!("json {key}\n")).collect::<Vec<_>>().concat();
    std::fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join("interface.txt"), lines).unwrap();

    assert_each("json", |item| {
        let path = item.trim_end_matches(char::is_alphabetic);
        keys.0.iter().filter(|key| key.starts_with(path)).eq([item])
    });
}
