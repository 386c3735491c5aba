//! `rehearse` on the example stack.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use bringup_model::Json;
use bringup_tools::Tool;
use serde_json::Value;

use crate::harness::Project;

#[test]
fn the_example_installs_and_nothing_is_left_after_ctrl_c() {
    let project = Project::offline();
    project.file(".kube/config", "this is no kubeconfig: [");
    std::fs::create_dir(project.path("tmp")).unwrap();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/gpu-stack/bringup.yaml");
    let mut command = project.command("rehearse --target gke --strict --keep --report run.html -o json -f");
    let mut child = command.arg(example).env("TMPDIR", project.path("tmp")).stdout(Stdio::piped()).spawn().unwrap();
    let mut events: Vec<Value> = Vec::new();
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        events.push(serde_json::from_str(&line.unwrap()).unwrap());
        if events.last().unwrap()["event"] == "kept" {
            break;
        }
    }
    let named = |name| events.iter().filter(move |event| event["event"] == name);
    let kubeconfig = named("kept").next().map(|event| event.text_or_empty("kubeconfig"));
    let job = kubeconfig
        .map(|path| project.tool(Tool::Kubectl, &format!("--kubeconfig {path} -n training get job smoke-test")));
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let status = child.wait().unwrap();

    assert_eq!(status.code(), Some(0), "{:#?}", named("finding").collect::<Vec<_>>());
    job.unwrap().says("Complete");
    assert!(named("applied").any(|event| event.at("object.name") == "bringup-critical-pods"));
    assert!(named("assumption").any(|event| event["kind"] == "job-succeeds"));
    let page = std::fs::read_to_string(project.path("run.html")).unwrap();
    assert!(["Rehearsal of", "No container ran", "Assumptions"].iter().all(|words| page.contains(words)));
    assert!(page.split("Assumptions").nth(1).unwrap().contains("smoke-test"));
    assert_eq!(std::fs::read_dir(project.path("tmp")).unwrap().count(), 0);
}
