//! Each program can be had on this machine, and runs.

use std::process::Command;

use bringup_tools::{Tool, Tools};

#[test]
fn located_programs_run() {
    let tools = Tools::quiet();
    let questions = [
        (Tool::Helm, "version"),
        (Tool::Kustomize, "version"),
        (Tool::Etcd, "--version"),
        (Tool::Scheduler, "--version"),
    ];
    for (tool, argument) in questions {
        let output = Command::new(tools.locate(tool).unwrap()).arg(argument).output().unwrap();
        assert!(output.status.success() && !output.stdout.is_empty(), "{tool}: {output:?}");
    }
}
