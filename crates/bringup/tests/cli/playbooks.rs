//! Playbooks after `-f`, and as components. Those that run touch only this machine and the project's folder.

use bringup_sandbox::Options;
use serde_json::json;

use crate::harness::{Project, Ran, sandbox};
use crate::real_ansible::programs;

const PLAY: &str = "- hosts: localhost\n  gather_facts: false\n  tasks:\n";

fn run_with_ansible(project: &Project, arguments: &str) -> Ran {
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
