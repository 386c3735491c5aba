//! Nodes with the other components of a stack.

use std::path::Path;

use serde_json::json;

use super::gateway::Gateway;
use super::{Site, THREE};
use crate::harness::Project;
use crate::objects::config_map;
use crate::playbooks::run_with_ansible;
use crate::second_day::{find, quick_sandbox};

/// It stays on this machine, whatever the hosts' addresses.
const PLAYBOOK: &str = "- hosts: gpu
  connection: local
  gather_facts: false
  tasks:
    - set_stats: {data: {seen: '{{ [inventory_hostname, ansible_host, xname, service_tag] | join(\"/\") }}', config: '{{ path }}'}, aggregate: false}
      when: inventory_hostname == 'nid002'
";

const MAP: &str = "apiVersion: v1
kind: ConfigMap
metadata: {name: hosts, namespace: default}
data: {gpu: '{{ outputs.nodes.groups.gpu | join(\",\") }}', first: '{{ outputs.nodes.nodes[0].admin_ip }}'}
";

#[test]
fn nodes_and_playbooks_need_no_cluster() {
    let site = Site::new(&THREE);
    let play = "  - {name: play, needs: [nodes], ansible: {playbook: site.yml, inputs: {path: none}}}";
    let project = site.stack("", play).project.file("site.yml", PLAYBOOK).file(".kube/config", "this: [is broken");
    project.run("check --strict").exits(0);
    project.run("plan").exits(0).says("Playbooks to run:\n  play\n").never_says("cluster");
    let ran = run_with_ansible(project, "apply -o json");
    let events: Vec<_> = ran.exits(0).json().into_iter().filter(|it| it["event"] != "finding").collect();
    let names: Vec<_> = events.iter().map(|it| json!([it["event"], it["component"], it["status"]])).collect();
    assert_eq!(
        names[..3],
        [json!(["previewed", "nodes", null]), json!(["started", null, null]), json!(["component", "nodes", "working"])]
    );
    assert_eq!(names[5..], [json!(["component", "play", "ready"]), json!(["finished", null, null])]);
    site.assert_boots(&THREE);
    project
        .file("site.yml", PLAYBOOK.replace("service_tag", "servce_tag"))
        .run("check --strict")
        .exits(1)
        .says("servce_tag");
}

#[tokio::test]
async fn one_stack_goes_from_the_file_through_a_playbook_into_the_cluster() {
    let sandbox = quick_sandbox().await;
    let project = {
        let site = Site::new(&THREE);
        let rest = format!(
            "  - name: play
    ansible: {{playbook: site.yml, nodes: nodes, inputs: {{path: {}}}, outputs: [seen, config], kubeconfig: config}}
  - {{name: map, manifests: map.yaml.j2}}",
            sandbox.kubeconfig().display()
        );
        let map = MAP.replace("\ndata: {", "\ndata: {seen: '{{ outputs.play.seen }}', ");
        site.stack("", &rest).project.file("site.yml", PLAYBOOK).file("map.yaml.j2", map);
        site.project.run("apply --only nodes").exits(0);
        site.gateway.empty();
        run_with_ansible(&site.project, "apply").exits(0);
        site.assert_boots(&THREE);
        site.project
    };
    let data = json!({"seen": "nid002/10.0.0.3/x1000c0s0b2n0/TAGD", "gpu": "nid001,nid002", "first": "10.0.0.1"});
    assert_eq!(find(&sandbox, &config_map("default/hosts")).await.unwrap()["data"], data);
    project.run("bundle --to flux --out out").exits(1).says("it registers nodes with OpenCHAMI");
}

#[tokio::test]
async fn beside_a_cluster_the_nodes_are_one_step_of_the_run() {
    let sandbox = quick_sandbox().await;
    let site = Site { gateway: Gateway::start(), project: Project::on(&sandbox) };
    let empty = site.records();
    let project = site.stack("", "  - {name: map, manifests: map.yaml.j2}").rows(&THREE).file("map.yaml.j2", MAP);
    project.run("render").exits(0).says("nid001,nid002");
    project.run("rehearse").exits(0).says("a rehearsal registers no nodes");
    assert_eq!(site.gateway.take_writes(), [""; 0]);
    project.run("apply").exits(0);
    site.assert_boots(&THREE);
    project.run("plan --exit-code").exits(0);
    site.rows(&THREE[..2]).run("apply").exits(2).says("consent-needed");
    project.run("apply --yes").exits(0);
    project.run("rollback --dry-run").exits(0).says("what `nodes` has done outside the cluster");
    project.run("delete --yes").exits(0);
    assert_eq!(site.records(), empty);
}

#[test]
fn the_example_checks_up_to_its_chart() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/bare-metal");
    let project = Project::offline();
    for name in ["bringup.yaml", "pxe_mapping_file.csv", "node.yaml", "kubernetes.yml"] {
        let text = std::fs::read_to_string(example.join(name)).unwrap();
        project.file(name, text.split("  - name: gpu-operator").next().unwrap());
    }
    let ran = project.command("plan --offline --strict").env("DEMO_ACCESS_TOKEN", "unused").output().unwrap();
    crate::harness::Ran::from(ran).exits(0).says("3 nodes to create, if OpenCHAMI has none yet");
}
