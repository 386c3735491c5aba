//! `init` from the catalog. No chart is downloaded: where a stack is installed, a catalog swaps in the example's.

use std::fs;
use std::path::Path;

use bringup_model::yaml::{self, Dialect};
use bringup_model::{Json, Source};
use bringup_sandbox::{Options, Target};
use serde_json::{Value, json};

use crate::harness::{Project, assert_no_rejected_write, sandbox};

fn read(text: &str) -> Value {
    yaml::parse_one(&Source::new("stack", text), Dialect::Kubernetes).unwrap().unwrap().root.into_value()
}

#[track_caller]
fn stack(project: &Project, flags: &str) -> Value {
    read(&project.run(&format!("init --out - {flags}")).exits(0).stdout)
}

fn names(stack: &Value) -> Vec<&str> {
    stack.items("components").iter().map(|component| component.text_or_empty("name")).collect()
}

fn installs_driver(stack: &Value) -> bool {
    let operator = stack.items("components").iter().find(|it| it["name"] == "gpu-operator").unwrap();
    operator.items("helm.values").iter().all(|values| values["driver"]["enabled"] != false)
}

#[test]
fn the_flags_choose_the_components_and_their_values() {
    let project = Project::offline();
    let training = stack(&project, "--target gke --gpu H100 --intent training --smoke-test");
    let expected = [
        "cert-manager",
        "nfd",
        "monitoring",
        "gpu-operator",
        "driver-installer",
        "kueue",
        "queues",
        "trainer",
        "training-runtime",
        "smoke-test",
    ];
    assert_eq!((names(&training), training.text("requires.gpuModel")), (expected.to_vec(), Some("h100")));
    assert!(!installs_driver(&training) && installs_driver(&stack(&project, "--target gke --os ubuntu")));

    let slurm = stack(&project, "--target bare-metal --gpu gb200 --intent slurm --without monitoring,network-operator");
    let expected =
        ["cert-manager", "nfd", "gpu-operator", "dra-driver", "slurm-operator-crds", "slurm-operator", "slurm"];
    assert_eq!(names(&slurm), expected);
    assert!(!slurm.to_string().contains("serviceMonitor"));
    let inference = stack(&project, "--target eks --gpu h100 --intent inference --with kuberay");
    assert!(["model-server", "kuberay"].iter().all(|name| names(&inference).contains(name)));
    assert!(names(&stack(&project, "--target eks --gpu h100")).contains(&"efa") && !names(&inference).contains(&"efa"));
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 0);

    project.run("init").exits(2).says("--target");
    project.run("init --target gke --gpu h101").exits(2).says("did you mean `h100`");
    project.run("init --target openshift --with monitoring").exits(2).says("for the target `openshift`");
}

#[test]
fn no_file_is_replaced_unasked_and_none_is_written_if_one_is_in_the_way() {
    let project = Project::offline();
    project.file("manifests/smoke-test.yaml", "mine");
    project.run("init --target eks --smoke-test").exits(2).says("manifests/smoke-test.yaml").says("--force");
    assert_eq!(fs::read_to_string(project.path("manifests/smoke-test.yaml")).unwrap(), "mine");
    assert!(!project.path("bringup.yaml").exists() && !project.path("manifests/queues.yaml.j2").exists());
    project.run("init --target eks --smoke-test --force").exits(0);
    project.run("init --target aks --intent inference").exits(2).says("`bringup.yaml` exists");
    project.run("init --target eks").exits(2).says("`bringup.yaml`").says("queues.yaml.j2");
    project.run("init --target eks --force").exits(0).says("Left manifests/smoke-test.yaml as it is");
    assert!(project.path("manifests/smoke-test.yaml").exists());
}

#[test]
fn the_manual_s_catalog_extends_the_built_in_one_and_slips_in_it_are_named() {
    let project = Project::offline();
    let manual = include_str!("../../../../docs/init.md");
    project.file("site.yaml", manual.split("```yaml").nth(1).unwrap().split("```").next().unwrap());
    project.run("init --target gke --gpu rtx-pro-6000 --catalog site.yaml").exits(0);
    let written = fs::read_to_string(project.path("bringup.yaml")).unwrap();
    assert!(written.contains("  # Our shared volumes.\n  - name: datasets\n"), "{written}");
    assert!(!names(&read(&written)).contains(&"trainer") && project.path("manifests/datasets.yaml").exists());
    assert_eq!(read(&written)["components"][0]["helm"]["version"], "v1.20.3");

    for (layer, complaint) in [
        ("when: {gpu: h10}", "did you mean `h100`"),
        ("use: [keue]", "did you mean `kueue`"),
        ("component: {}", "did you mean `components`"),
        ("files: {../a.yaml: text}", "within the stack's folder"),
    ] {
        project.file("site.yaml", format!("layers:\n- {layer}\n"));
        project.run("init --target gke --out - --catalog site.yaml").exits(1).says(complaint).says("site.yaml:2");
    }
}

#[test]
fn the_operators_of_an_openshift_stack_pass_check() {
    let project = Project::offline();
    project.run("init --target openshift --gpu h100 --without kueue,trainer --smoke-test").exits(0);
    project.run("check --target openshift").exits(0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cluster_gives_the_target_the_gpus_their_taints_and_the_os_and_the_smoke_test_runs() {
    let sandbox = sandbox(Options { target: Target::Gke, ..Options::default() }).await;
    let project = Project::on(&sandbox);
    let mut gpu_nodes = sandbox.admin().list("/api/v1/nodes").await.unwrap();
    gpu_nodes.retain(|node| node.label("cloud.google.com/gke-accelerator").is_some());
    let dedicated = json!({"key": "dedicated", "value": "ml", "effect": "NoSchedule"});
    for node in &gpu_nodes {
        let patch = json!({
            "metadata": {"labels": {"cloud.google.com/gke-accelerator": "nvidia-l4"}},
            "spec": {"taints": [dedicated, {"key": "preference", "effect": "PreferNoSchedule"}]},
        });
        sandbox.admin().patch(&format!("/api/v1/nodes/{}", node.name()), &patch).await.unwrap();
    }
    // The nodes run Ubuntu, where the usual system of this target would bring its own driver.
    let found = stack(&project, "");
    assert_eq!((found.text("requires.gpuModel"), installs_driver(&found)), (Some("l4"), true));
    assert_eq!(found.items("scheduling.gpu.tolerations")[1..], [dedicated]);
    assert_eq!(found["vars"]["gpu_nodes"], gpu_nodes.len());
    project.run("snapshot cluster.json").exits(0);
    assert_eq!(stack(&project, "--snapshot cluster.json"), found);
    assert_eq!(stack(&project, "--gpu t4")["requires"]["gpuModel"], "t4");

    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/gpu-stack");
    let components = json!({
        "gpu-operator": {"helm": {"chart": example.join("charts/gpu-operator"), "repo": null, "version": null}},
        "nfd": {"helm": null, "manifests": example.join("node-features.yaml")},
    });
    project.manifests("local.yaml", &[json!({"layers": [{"components": components}]})]);
    project.run("init --smoke-test --without cert-manager,monitoring,kueue,trainer --catalog local.yaml").exits(0);
    project.run("apply --yes --timeout 2m").exits(0);
    let job = sandbox.admin().get("/apis/batch/v1/namespaces/smoke-test/jobs/smoke-test").await.unwrap();
    assert!(job.unwrap().holds("Complete"));
    assert_no_rejected_write(&sandbox);
}

#[test]
fn the_network_operator_is_left_out_where_the_nodes_show_that_they_have_no_adapter_for_it() {
    let project = Project::offline();
    let has_it = |vendors: &[&str], flags: &str| {
        let label = |vendor| (format!("feature.node.kubernetes.io/pci-{vendor}.present"), json!("true"));
        let labels: serde_json::Map<_, _> = vendors.iter().map(label).collect();
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "labels": labels}});
        crate::combinations::with_nodes(&project, &[node]);
        names(&stack(&project, &format!("--snapshot cluster.json --gpu h100 {flags}"))).contains(&"network-operator")
    };
    assert!(has_it(&[], "") && has_it(&["10de", "15b3"], "") && has_it(&["10de"], "--with network-operator"));
    assert!(!has_it(&["10de", "8086"], ""));
}

#[test]
fn a_stack_for_other_nodes_than_the_invented_ones_can_be_rehearsed() {
    let project = Project::offline();
    project
        .run("init --target gke --gpu l4 --smoke-test --without cert-manager,nfd,gpu-operator,monitoring,kueue,trainer")
        .exits(0);
    // Without the GPU operator, no node would offer what the real smoke test asks for.
    project.manifests("manifests/smoke-test.yaml", &[crate::objects::job("smoke-test")]);
    project.run("rehearse --target gke --timeout 2m").exits(0).says("`requires`");
}
