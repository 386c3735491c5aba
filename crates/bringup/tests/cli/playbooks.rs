//! Playbooks after `-f`, and as components. Those that run touch only this machine and the project's folder.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use bringup_sandbox::Options;
use bringup_tools::{Tool, Tools};
use serde_json::json;

use crate::harness::{Project, Ran, sandbox};
use crate::objects::{With, config_map, deployment};
use crate::real_ansible::programs;
use crate::second_day::{find, quick_sandbox};

const PLAY: &str = "- hosts: localhost\n  gather_facts: false\n  tasks:\n";

pub(crate) fn run_with_ansible(project: &Project, arguments: &str) -> Ran {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([programs()].into_iter().chain(std::env::split_paths(&inherited))).unwrap();
    project.command(arguments).env("PATH", path).env("LC_ALL", "C.UTF-8").output().unwrap().into()
}

fn colliding() -> Project {
    let project = Project::offline();
    project
        .file("site.yml", "- hosts: head\n  tasks:\n    - set_fact: {label: kube}\n- hosts: all\n  roles: [registry]\n")
        .file("roles/registry/vars/main.yml", "label: hpc\ndb_password: hunter2\n")
        .file("roles/registry/tasks/main.yml", "- debug:\n    msg: '{{ label }}'\n")
        .file("hosts.ini", "node1\n[head]\nhead1\n");
    project
}

#[test]
fn check_shows_the_read_the_intended_definition_and_the_winner() {
    let project = colliding();
    let ran = project.run("check -f site.yml -i hosts.ini");
    ran.exits(0).says("warning[ansible-beaten-variable]").says("analysed 2 plays");
    ran.says("tasks/main.yml:2").says("vars/main.yml:1").says("site.yml:3");
    project.run("check -f site.yml -i hosts.ini --strict").exits(1);
    project.run("check -f site.yml -i hosts.ini --strict -e label=mine").exits(0);
    project.run("check -f roles/registry --strict").exits(0);
    project.run("explain ansible-beaten-variable").exits(0).says("## What to do");
}

#[test]
fn misuse_is_told_from_bad_input() {
    let project = colliding();
    project.run("check -f site.yml -i absent.ini").exits(2).says("there is no file `absent.ini`");
    project.run("check -f site.yml --set a=1").exits(2);
    project.run("render -f site.yml").exits(2).says("`ansible` component");
    project.file("hosts.ini", "node1 rack\n").run("check -f site.yml -i hosts.ini").exits(1).says("hosts.ini:1");
}

#[test]
fn vars_shows_which_write_wins_where() {
    let project = colliding();
    let ran = project.run("vars label -f site.yml -i hosts.ini");
    ran.exits(0).says("[2] site.yml:3, `set_fact`: kube").says("main.yml:2: [1] on `node1`; [2] on `head1`");
    let document = project.run("vars label -f site.yml -i hosts.ini -o json").json().remove(0);
    assert_eq!(document["variables"][0]["reads"][0]["winners"][1], json!({"write": 1, "hosts": ["head1"]}));
    project.run("vars db_password -f site.yml").exits(0).says("(secret)").never_says("hunter2");
    project.run("vars lable -f site.yml").exits(2).says("did you mean `label`?");
}

#[test]
fn a_component_is_checked_and_not_run() {
    let project = Project::offline();
    let tasks = "    - copy: {content: '{{ gpus }} {{ rack }}', dest: ran}\n    - set_stats: {data: {address: a}}\n";
    project.file("site.yml", format!("{PLAY}{tasks}"));
    let stack = |options: &str| {
        format!("version: 1\ncomponents:\n- name: nodes\n  ansible: {{playbook: site.yml, {options}}}\n")
    };
    project.file("bringup.yaml", stack("inputs: {gpus: 8}, outputs: [adress], kubeconfig: adress"));
    for command in ["check", "apply"] {
        run_with_ansible(&project, command).exits(1).says("`rack` is undefined").says("did you mean `address`?");
    }
    project.file("bringup.yaml", stack("inputs: {gpus: 8, rack: r1}, outputs: [address]"));
    run_with_ansible(&project, "check").exits(0);
    assert!(!project.path("ran").exists());
}

#[test]
fn a_failure_names_the_task_and_the_host_and_no_secret() {
    let project = Project::offline();
    let tasks = "    - {name: Try, fail: , ignore_errors: true}\n    - name: Load the driver\n      fail: {msg: 'refused {{ key }}'}\n      when: inventory_hostname == 'gpu2'\n    - set_stats: {data: {config: a}}\n";
    project
        .file("site.yml", format!("{}{tasks}", PLAY.replace("localhost", "all")))
        .file("hosts.ini", "gpu[1:2] ansible_connection=local\n")
        .file("key.txt", "hunter2")
        .file(
            "bringup.yaml",
            "version: 1\nvars: {key: {secret: {command: [cat, key.txt]}}}\ncomponents:\n- name: nodes
  ansible: {playbook: site.yml, inventory: hosts.ini, inputs: {key: '${{ key }}'}, outputs: [config], kubeconfig: config}\n",
        );
    let ran = run_with_ansible(&project, "apply");
    ran.exits(1).says("the task `Load the driver` failed on `gpu2`").says("site.yml:5").says("gpu2: refused");
    ran.never_says("hunter2").never_says("gpu1");
}

#[tokio::test]
async fn playbooks_supply_the_cluster_and_outputs_and_share_no_fact() {
    let sandbox = sandbox(Options::default()).await;
    let project = Project::offline();
    let first = "    - set_fact: {leak: yes, cacheable: true}
    - {name: Provision, debug: }
    - set_stats: {data: {config: '{{ given }}', text: '{{ text }}'}}\n";
    let second = "    - set_stats: {data: {summary: '{{ earlier }} {{ leak is defined }}'}}\n";
    let stack = format!(
        "version: 1\nname: demo\ncomponents:
- name: app
  manifests: app.yaml.j2
- name: second
  ansible: {{playbook: second.yml, inputs: {{earlier: '${{{{ outputs.first.text }}}}'}}, outputs: [summary]}}
- name: first
  ansible: {{playbook: first.yml, inputs: {{given: '{}', text: '{{{{ 6 * 7 }}}}'}}, outputs: [config, text], kubeconfig: config}}\n",
        sandbox.kubeconfig().display()
    );
    project
        .file("bringup.yaml", stack)
        .file(
            "ansible.cfg",
            "[defaults]\nfact_caching = jsonfile\nfact_caching_connection = facts\nstdout_callback = minimal\n",
        )
        .file("first.yml", format!("{PLAY}{first}"))
        .file("second.yml", format!("{PLAY}{second}"))
        .file(
            "app.yaml.j2",
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata:\n  summary: {{ outputs.second.summary }}\n",
        );
    let ran = run_with_ansible(&project, "apply --yes");
    assert_eq!(ran.exits(0).text().matches("first: Provision").count(), 1);
    let stored = sandbox.admin().get("/api/v1/namespaces/default/configmaps/app").await.unwrap().unwrap();
    assert_eq!(stored["data"]["summary"], "{{ 6 * 7 }} False");
}

/// bringup, with a script in place of `ansible-playbook`, and a stack of the playbook `nodes` and these other components.
fn with_stand_in(project: &Project, script: &str, nodes: &str, others: &str, arguments: &str) -> Command {
    let nodes = format!("- {{name: nodes, ansible: {{playbook: site.yml{nodes}}}\n");
    project
        .file("bin/ansible-playbook", format!("#!/bin/sh\n{script}\n"))
        .file("site.yml", format!("{PLAY}    - set_stats: {{data: {{config: a}}}}\n"))
        .file("bringup.yaml", format!("version: 1\nname: hosts\ncomponents:\n{nodes}{others}"));
    std::fs::set_permissions(project.path("bin/ansible-playbook"), PermissionsExt::from_mode(0o755)).unwrap();
    let own = [project.path("bin"), Tools::quiet().locate(Tool::Kubectl).unwrap().with_file_name("")];
    let path = std::env::join_paths(own.into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())));
    let mut command = project.command(arguments);
    command.env("PATH", path.unwrap());
    command
}

#[tokio::test]
async fn what_a_playbook_makes_is_seen_and_its_failure_holds_back_only_what_needs_it() {
    let sandbox = quick_sandbox().await;
    let project = Project::on(&sandbox);
    let app = deployment("app").with_pod("containers[0].envFrom", json!([{"secretRef": {"name": "licence"}}]));
    project.manifests("app.yaml", &[app]).manifests("other.yaml", &[config_map("other")]);
    let others = "- {name: app, manifests: [app.yaml], needs: [nodes]}\n- {name: other, manifests: [other.yaml]}\n";
    let run = |script| Ran::from(with_stand_in(&project, script, "}", others, "apply").output().unwrap());

    run("exit 2").exits(1).says("playbook-failed").says("app: Deployment default/app");
    assert!(find(&sandbox, &config_map("default/other")).await.is_some());
    assert!(find(&sandbox, &deployment("default/app")).await.is_none());
    run("kubectl create secret generic licence --from-literal=key=value").exits(0);
}

#[tokio::test]
async fn a_playbook_is_ended_with_its_children_at_its_timeout_or_a_signal() {
    let sandbox = quick_sandbox().await;
    let project = Project::on(&sandbox);
    assert!(Command::new("mkfifo").arg(project.path("alive")).status().unwrap().success());
    // The pipe ends when the last process that holds it does.
    let script = "exec 3>alive; echo started >&3; trap '' TERM; sleep 600";
    for (timeout, code) in [("}, timeout: 1s", 1), ("}", 130)] {
        let run = with_stand_in(&project, script, timeout, "", "apply").stderr(Stdio::piped()).spawn().unwrap();
        let mut alive = BufReader::new(std::fs::File::open(project.path("alive")).unwrap());
        alive.read_line(&mut String::new()).unwrap();
        if code == 130 {
            assert!(Command::new("sh").args(["-c", &format!("kill {}", run.id())]).status().unwrap().success());
        }
        alive.read_to_end(&mut Vec::new()).unwrap();
        Ran::from(run.wait_with_output().unwrap()).exits(code).says(if code == 1 { "after 1s" } else { "Interrupted" });
    }
}

#[tokio::test]
async fn a_stack_whose_kubeconfig_comes_from_a_playbook_never_uses_the_usual_one() {
    let sandbox = quick_sandbox().await;
    let project = Project::on(&sandbox);
    project.manifests("app.yaml", &[config_map("app")]);
    let (nodes, others) = (", outputs: [config], kubeconfig: config}", "- {name: app, manifests: [app.yaml]}\n");
    let run = |script, arguments: &str| {
        Ran::from(with_stand_in(&project, script, nodes, others, arguments).output().unwrap())
    };

    for command in ["apply --only app", "delete --yes"] {
        run("exit 1", command).exits(2).says("comes from the playbook `nodes`").says("--kubeconfig");
    }
    run("exit 1", "check").exits(0).says("not-checked");
    run(r#"printf 'CUSTOM STATS: *\n\tRUN: {"config": null}\n'"#, "apply").exits(1).says("gave no path");
    assert!(find(&sandbox, &config_map("default/app")).await.is_none());
    run("exit 1", &format!("apply --only app --kubeconfig {}", sandbox.kubeconfig().display())).exits(0);
    assert!(find(&sandbox, &config_map("default/app")).await.is_some());
}
