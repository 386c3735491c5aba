//! Each test starts a real control plane, so each makes several claims.

mod backends;
mod cleanup;
mod gpu_stack;
mod kubelet;
mod openshift;

use std::path::Path;
use std::process::Command;

use bringup_model::{Json, Source, yaml};
use bringup_sandbox::{Admin, Assumed, CustomKind, Options, Sandbox};
use bringup_tools::{Tool, Tools};
use serde_json::{Value, json};

async fn start(options: Options) -> Sandbox {
    Sandbox::start(&Tools::quiet(), options).await.expect("the sandbox starts")
}

fn objects(text: &str) -> Vec<Value> {
    let source = Source::new("test", text);
    let list = yaml::parse_one(&source, yaml::Dialect::Kubernetes).expect("the test's YAML is valid");
    list.expect("there is a document").root.into_value().items("").to_vec()
}

/// Applies a YAML list of objects.
async fn apply(admin: &Admin, text: &str) {
    for object in objects(text) {
        admin.apply(&object).await.expect("the object is admitted");
    }
}

async fn define(admin: &Admin, name: &str, kind: &str, namespaced: bool) {
    let kind = CustomKind { name: name.into(), kind: kind.into(), version: "v1".into(), namespaced, no_status: false };
    admin.apply(&kind.definition()).await.expect("the CRD is admitted");
}

async fn until(admin: &Admin, path: &str, condition: impl Fn(&Value) -> bool) -> Value {
    admin.wait_for(path, condition).await.expect("the condition comes to hold")
}

/// Starts a pod in `default` with the label `app: NAME`, one container and these further fields.
async fn run(admin: &Admin, name: &str, image: &str, more: Value) {
    let mut spec = json!({"containers": [{"name": "main", "image": image}]});
    for (key, value) in more.entries("") {
        let place = if ["args", "env", "volumeMounts"].contains(&key.as_str()) {
            &mut spec["containers"][0]
        } else {
            &mut spec
        };
        place[key] = value.clone();
    }
    let pod =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"app": name}}, "spec": spec});
    admin.apply(&pod).await.expect("the pod is admitted");
}

fn pod(name: &str) -> String {
    format!("/api/v1/namespaces/default/pods/{name}")
}

/// Standard output, or else standard error.
fn kubectl(kubeconfig: &Path, arguments: &str) -> Result<String, String> {
    let output = Command::new(Tools::quiet().locate(Tool::Kubectl).expect("there is a kubectl"))
        .args(arguments.split(' '))
        .env_clear()
        .env("KUBECONFIG", kubeconfig)
        .env("KUBECACHEDIR", kubeconfig.with_extension("cache"))
        .output()
        .expect("kubectl runs");
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

fn assumed(sandbox: &Sandbox, kind: Assumed) -> Vec<String> {
    sandbox.assumptions().iter().filter(|assumption| assumption.kind == kind).map(ToString::to_string).collect()
}
