//! What holds for every command as a process: lost output is a failure, and nothing outlives it.

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use bringup_tools::{Tool, Tools};

use crate::harness::{Project, Ran};
use crate::objects::{With, config_map, object};
use crate::second_day::{find, quick_sandbox, stack};

/// bringup with a standard output that takes no write.
fn run_unheard(project: &Project, arguments: &str) -> Ran {
    project.command(arguments).stdout(File::open("/dev/null").unwrap()).output().unwrap().into()
}

#[test]
fn lost_output_is_a_failure_and_a_closed_pipe_is_not() {
    let project = Project::offline();
    stack(&project, "a", &[("a", &[config_map("a")])]).manifests("bad.yaml", &[config_map("A")]);
    for arguments in [
        "render",
        "plan",
        "plan -o json",
        "plan --graph html",
        "check -o sarif",
        "check -f bad.yaml",
        "check -f bad.yaml -o github",
        "explain cannot-write",
        "completions bash",
        "--help",
        "--version",
    ] {
        run_unheard(&project, arguments).exits(2).says("could not write to standard output");
    }
    let (_, closed) = io::pipe().unwrap();
    Ran::from(project.command("render").stdout(closed).output().unwrap()).exits(0).never_says("error");
}

#[tokio::test]
async fn an_install_whose_output_is_lost_is_finished_and_then_fails() {
    let sandbox = quick_sandbox().await;
    let project = Project::on(&sandbox);
    project.manifests("in.yaml", &[config_map("default/a")]);
    run_unheard(&project, "apply -f in.yaml -o json").exits(2).says("could not write to standard output");
    assert!(find(&sandbox, &config_map("default/a")).await.is_some());
}

fn files_in(folder: &Path) -> Vec<String> {
    let of = |entry: io::Result<fs::DirEntry>| match entry.unwrap() {
        entry if entry.file_type().unwrap().is_dir() => files_in(&entry.path()),
        entry if entry.file_type().unwrap().is_file() => vec![fs::read_to_string(entry.path()).unwrap()],
        _ => Vec::new(),
    };
    fs::read_dir(folder).unwrap().flat_map(of).collect()
}

#[tokio::test]
async fn a_render_against_the_cluster_stores_no_secret_and_a_signal_leaves_nothing() {
    let sandbox = quick_sandbox().await;
    let project = Project::on(&sandbox);
    let text = "{{ lookup `v1` `Secret` `default` `a` | len }}{{ upper `hunter` }}";
    let secret = object("v1", "Secret", "{{ .Chart.Name }}").with("stringData.a", text);
    project.chart("app", std::slice::from_ref(&secret)).chart("app/charts/inner", &[secret]);
    let metadata = "apiVersion: v2\nversion: 1.0.0\nname: ";
    project.file("app/charts/inner/Chart.yaml", format!("{metadata}inner"));
    project.file(
        "app/Chart.yaml",
        format!("{metadata}app\ndependencies: [{{name: inner, version: 1.0.0, alias: other}}]"),
    );
    assert_eq!(project.run("render -f app").exits(0).stdout.matches("0HUNTER").count(), 2);

    // This Helm stays on after it has rendered, and holds a named pipe open for as long as it lives.
    let helm = Tools::quiet().locate(Tool::Helm).unwrap();
    let stay = "case $* in *--output-dir*) exec >alive; echo rendered; exec sleep 600 ;; esac";
    project.file("bin/helm", format!("#!/bin/sh\n'{}' \"$@\" || exit\n{stay}\n", helm.display()));
    fs::set_permissions(project.path("bin/helm"), Permissions::from_mode(0o755)).unwrap();
    project.shell("mkdir tmp && mkfifo alive", &[]).exits(0);
    let (tmp, path) = (project.path("tmp"), format!("{}:/usr/bin:/bin", project.path("bin").display()));
    for (command, signal) in [("plan", "TERM"), ("apply", "TERM"), ("check", "KILL")] {
        let mut command = project.command(&format!("{command} -f app"));
        let child = command.env("TMPDIR", &tmp).env("PATH", &path).stderr(Stdio::piped()).spawn().unwrap();
        let mut alive = BufReader::new(File::open(project.path("alive")).unwrap());
        alive.read_line(&mut String::new()).unwrap();
        assert!(!files_in(&tmp).concat().contains("HUNTER"));
        let modes = fs::read_dir(&tmp).unwrap().map(|it| it.unwrap().metadata().unwrap().permissions().mode() & 0o777);
        assert_eq!(modes.collect::<Vec<_>>(), [0o700]);

        Command::new("sh").args(["-c", &format!("kill -s {signal} {}", child.id())]).status().unwrap();
        assert!(!child.wait_with_output().unwrap().status.success());
        alive.read_to_end(&mut Vec::new()).unwrap();
        assert_eq!(fs::read_dir(&tmp).unwrap().count(), 0);
    }
}
