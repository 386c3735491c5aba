//! Every rule has a fixture, `tests/rules/NAME.txt`, and a snapshot of the finding that it gives, `NAME.snap`.
//!
//! A fixture starts with a shell script, and each `-- PATH --` after it starts a file in the script's folder. If the first
//! line is `cluster: generic`, `gpus` or `openshift`, the script has a cluster, with the rule's name as its namespace.
//! That cluster already has the objects of the file `cluster.yaml`, each with its `status`. It is shared, so objects
//! outside a namespace need names of their own. `$VISITOR` is a kubeconfig without rights, and nothing listens on
//! `$CLOSED_PORT`. `eventually 'COMMAND'` repeats a command until it succeeds. A script that names `ansible-playbook`
//! finds it on `PATH`, and one that names `$OPENCHAMI` has those services there, for `$TOKEN`. They have got the requests
//! of the file `requests.txt`, each a path and a body.
//!
//! To refresh the snapshots: `BRINGUP_BLESS=1 cargo test --test cli rules`. `BRINGUP_RULES=NAME,NAME` selects fixtures.

use std::collections::BTreeSet;
use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use bringup_model::{Json, Source, yaml};
use bringup_sandbox::{Admin, Error, Options, Sandbox, Target};
use bringup_tools::Tool;
use regex::Regex;
use serde_json::{Value, json};
use tokio::net::TcpSocket;

use crate::harness::{Project, sandbox};
use crate::openchami::gateway::Gateway;
use crate::real_ansible;

const CLUSTER_FILE: &str = "cluster.yaml";
const PRELUDE: &str = r#"set -e; exec 2>&1; PATH=$PROGRAMS:$PATH
eventually() { for try in $(seq 600); do eval "$1" && return; sleep 0.1; done; return 1; }"#;

/// What differs from run to run, and what a snapshot has in its place.
static FILTERS: LazyLock<[(Regex, &str); 7]> = LazyLock::new(|| {
    [
        (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", "[TIME]"),
        (r"127\.0\.0\.1:\d+", "127.0.0.1:[PORT]"),
        (r"would hold \d+ bytes", "would hold [SIZE] bytes"),
        (r"bringup-verify-[\w-]+", "bringup-verify-[ID]"),
        (r"/bringup-\w{6}\b", "/bringup-[ID]"),
        (r#"(pods "\w+|\binstall)-\w{5}\b"#, "$1-[ID]"),
        (r"(?m) +$", ""),
    ]
    .map(|(pattern, stand_in)| (Regex::new(pattern).unwrap(), stand_in))
});

struct Fixture {
    rule: String,
    cluster: Option<String>,
    script: String,
    files: Vec<(String, String)>,
}

impl Fixture {
    fn read(rule: String) -> Self {
        let text = fs::read_to_string(folder().join(format!("{rule}.txt"))).unwrap();
        let mut lines = text.lines().peekable();
        let cluster = lines.next_if(|line| line.starts_with("cluster: ")).and_then(|line| line.split(' ').nth(1));
        let mut fixture = Self { rule, cluster: cluster.map(str::to_owned), script: String::new(), files: Vec::new() };
        assert!(
            matches!(cluster, None | Some("generic" | "gpus" | "openshift")),
            "`{}` names no known cluster",
            fixture.rule
        );
        for line in lines {
            match line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --")) {
                Some(path) => fixture.files.push((path.to_owned(), String::new())),
                None => fixture.files.last_mut().map_or(&mut fixture.script, |(_, text)| text).extend([line, "\n"]),
            }
        }
        fixture
    }

    fn selected(cluster: Option<&str>) -> Vec<Self> {
        let chosen = std::env::var("BRINGUP_RULES").ok();
        let is_chosen = |rule: &String| chosen.as_ref().is_none_or(|list| list.split(',').any(|name| name == rule));
        let all = stems("txt").into_iter().filter(is_chosen).map(Self::read);
        all.filter(|fixture| fixture.cluster.as_deref() == cluster).collect()
    }

    /// Runs the script, and holds its findings of this rule against the snapshot.
    fn verify(&self, project: &Project, variables: &[(&str, String)]) -> Result<(), String> {
        self.files.iter().for_each(|(path, text)| _ = project.file(path, text));
        let mut programs = vec![Path::new(env!("CARGO_BIN_EXE_bringup")).with_file_name("")];
        programs.extend(self.script.contains("ansible-playbook").then(real_ansible::programs));
        let programs = std::env::join_paths(programs).unwrap().into_string().unwrap();
        // A port that is bound and not listened on refuses connections, and no other process can take it.
        let closed = TcpSocket::new_v4().unwrap();
        closed.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let own = [("PROGRAMS", programs), ("CLOSED_PORT", closed.local_addr().unwrap().port().to_string())];
        let gateway = self.script.contains("$OPENCHAMI").then(Gateway::start);
        let mut own = own.to_vec();
        if let Some(gateway) = &gateway {
            own.extend([("OPENCHAMI", gateway.url.clone()), ("TOKEN", gateway.token.clone())]);
            let requests = self.files.iter().filter(|(path, _)| path == "requests.txt").flat_map(|(_, it)| it.lines());
            for (path, body) in requests.filter_map(|line| line.split_once(' ')) {
                gateway.call("POST", path, &serde_json::from_str(body).unwrap());
            }
        }
        let exports: Vec<_> = own.iter().chain(variables).map(|(name, value)| format!("{name}='{value}'")).collect();
        let script = format!("export {}\n{PRELUDE}\n{}", exports.join(" "), self.script);
        let ran = project.shell(&script, if self.cluster.is_some() { &[Tool::Kubectl] } else { &[] });

        let mut found = findings_in(&ran.stdout, &self.rule);
        if found.is_empty() {
            return Err(format!("the fixture doesn't give this finding, but:\n{}", ran.stdout));
        }
        found = found.replace(project.path("").canonicalize().unwrap().to_str().unwrap(), "[FOLDER]");
        for (pattern, stand_in) in &*FILTERS {
            found = pattern.replace_all(&found, *stand_in).into_owned();
        }
        let snapshot = format!("{found}exit code: {}\n", ran.code.unwrap_or(-1));
        let path = folder().join(format!("{}.snap", self.rule));
        if std::env::var_os("BRINGUP_BLESS").is_some() {
            fs::write(&path, &snapshot).unwrap();
        }
        match fs::read_to_string(path).unwrap_or_default() {
            stored if stored == snapshot => Ok(()),
            stored => Err(format!("the snapshot is:\n{stored}\nand the fixture gives:\n{snapshot}")),
        }
    }

    async fn verify_on(&self, sandbox: &Sandbox) -> Result<(), String> {
        let mut cluster_wide = Vec::new();
        let verdict = match self.populate(sandbox.admin(), &mut cluster_wide).await {
            Ok(()) => {
                let project = Project::offline();
                let variables = [("KUBECONFIG", sandbox.kubeconfig()), ("VISITOR", sandbox.visitor_kubeconfig())];
                let variables = variables.map(|(name, path)| {
                    let mut config: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
                    config["contexts"][0]["context"]["namespace"] = json!(self.rule);
                    let own = format!(".kube/{name}");
                    (name, project.file(&own, config.to_string()).path(&own).display().to_string())
                });
                self.verify(&project, &variables)
            }
            Err(error) => Err(format!("`{CLUSTER_FILE}` can't be created: {error}")),
        };
        for path in cluster_wide {
            sandbox.admin().delete(&path).await.unwrap();
        }
        verdict
    }

    /// Adds to `cluster_wide` the paths of the objects that would get in the way of later fixtures.
    async fn populate(&self, admin: &Admin, cluster_wide: &mut Vec<String>) -> Result<(), Error> {
        admin.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.rule}})).await?;
        admin.wait_for(&format!("/api/v1/namespaces/{}/serviceaccounts/default", self.rule), |_| true).await?;
        let Some((_, text)) = self.files.iter().find(|(path, _)| path == CLUSTER_FILE) else { return Ok(()) };
        for document in yaml::documents(&Source::new(CLUSTER_FILE, text), yaml::Dialect::Kubernetes) {
            let mut object = document.map_err(|fault| std::io::Error::other(fault.to_string()))?.root.into_value();
            object["metadata"]["namespace"] = json!(object.namespace().unwrap_or(&self.rule));
            let status = object.as_object_mut().unwrap().remove("status");
            let stored = admin.apply(&object).await?;
            let path = admin.path_of(&stored).await?;
            if let Some(status) = status {
                admin.patch(&format!("{path}/status"), &json!({"status": status})).await?;
            }
            match stored.text_or_empty("kind") {
                "CustomResourceDefinition" => _ = admin.wait_for(&path, |crd| crd.holds("Established")).await?,
                "Namespace" => {}
                _ => cluster_wide.extend(stored.namespace().is_none().then_some(path)),
            }
        }
        Ok(())
    }
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/rules")
}

fn stems(extension: &str) -> BTreeSet<String> {
    let paths = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path());
    let matching = paths.filter(|path| path.extension().is_some_and(|it| it == extension));
    matching.map(|path| path.file_stem().unwrap().to_string_lossy().into_owned()).collect()
}

/// A finding ends with an empty line, unless it is only a title among lines of progress.
fn findings_in(output: &str, rule: &str) -> String {
    let body = r"(?: +(?:-->|\|).*\n(?:.+\n)*)?";
    let finding = Regex::new(&format!(r"(?m)^(?:error|warning|remedy|note)\[{rule}\]: .*\n{body}")).unwrap();
    finding.find_iter(output).flat_map(|it| [it.as_str(), "\n"]).collect()
}

#[track_caller]
fn assert_all(verdicts: Vec<(Fixture, Result<(), String>)>) {
    let failure = |(fixture, verdict): (Fixture, Result<_, _>)| Some(format!("{}: {}", fixture.rule, verdict.err()?));
    let failures: Vec<_> = verdicts.into_iter().filter_map(failure).collect();
    let advice = "If the change is meant: BRINGUP_BLESS=1 cargo test --test cli rules";
    assert!(failures.is_empty(), "{}\n{} failed. {advice}", failures.join("\n"), failures.len());
}

async fn verify_on(name: &str, options: Options) {
    let fixtures = Fixture::selected(Some(name));
    if fixtures.is_empty() {
        return;
    }
    let sandbox = sandbox(options).await;
    let mut verdicts = Vec::new();
    for fixture in fixtures {
        let verdict = fixture.verify_on(&sandbox).await;
        verdicts.push((fixture, verdict));
    }
    assert_all(verdicts);
}

#[test]
fn fixtures_without_a_cluster_give_their_snapshots() {
    let verify = |fixture: Fixture| {
        let verdict = fixture.verify(&Project::offline(), &[]);
        (fixture, verdict)
    };
    assert_all(Fixture::selected(None).into_iter().map(verify).collect());
}

#[tokio::test]
async fn fixtures_on_a_generic_cluster_give_their_snapshots() {
    verify_on("generic", Options::default()).await;
}

#[tokio::test]
async fn fixtures_on_working_gpu_nodes_give_their_snapshots() {
    verify_on("gpus", crate::verify::fleet(4)).await;
}

#[tokio::test]
async fn fixtures_on_openshift_give_their_snapshots() {
    let options = Options { target: Target::OpenShift, crd_delay: std::time::Duration::ZERO, ..Options::default() };
    verify_on("openshift", options).await;
}

fn registered() -> BTreeSet<String> {
    let listed = Project::offline().run("explain -o json").exits(0).json().remove(0);
    listed.items("rules").iter().map(|rule| rule.text_or_empty("name").to_owned()).collect()
}

/// The compiler never sees a file that no `mod` names.
#[test]
fn every_rule_in_the_sources_is_registered() {
    let declaration = Regex::new(r#"(?m)^\w+::rule! \{\n(?: *///.*\n)+.* = "([^"]+)""#).unwrap();
    let crates = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap();
    let mut open: Vec<_> = crates.map(|entry| entry.unwrap().path().join("src")).collect();
    let mut declared = BTreeSet::new();
    while let Some(path) = open.pop() {
        open.extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
        let text = fs::read_to_string(&path).unwrap_or_default();
        let names: Vec<_> = declaration.captures_iter(&text).map(|it| it[1].to_owned()).collect();
        assert!(names.len() <= 1, "{} has more than one rule", path.display());
        declared.extend(names);
    }
    let registered = registered();
    let differing: Vec<_> = declared.symmetric_difference(&registered).collect();
    assert!(differing.is_empty(), "each of these needs a file with its `rule!`, and a `mod` line: {differing:?}");
}

#[test]
fn every_rule_has_a_fixture_and_a_snapshot() {
    let rules = registered();
    let mut faults = Vec::new();
    // A run that refreshes the snapshots may not have written the new ones yet.
    let is_refreshing = std::env::var_os("BRINGUP_BLESS").is_some();
    for extension in ["txt"].into_iter().chain((!is_refreshing).then_some("snap")) {
        let present = stems(extension);
        faults.extend(rules.difference(&present).map(|rule| format!("tests/rules/{rule}.{extension} is missing")));
        faults.extend(present.difference(&rules).map(|name| format!("tests/rules/{name}.{extension} has no rule")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
