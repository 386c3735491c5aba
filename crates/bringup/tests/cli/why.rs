//! `why` on a cluster that bringup didn't install.

use std::time::Duration;

use bringup_model::Json;
use bringup_sandbox::{Behaviour, Options, Sandbox, Target, VISITOR};
use bringup_tools::Tool;
use serde_json::{Value, json};

use crate::diagnosis::behaving;
use crate::harness::{Project, Ran, sandbox, writes};
use crate::objects::{With, app, crd, custom, deployment, namespace, object, webhook};

async fn create(sandbox: &Sandbox, objects: &[Value]) {
    for object in objects {
        sandbox.admin().apply(object).await.unwrap();
    }
}

/// Asks until the controllers have come as far as all of these words.
#[track_caller]
fn until_it_says(project: &Project, arguments: &str, words: &[&str]) -> Ran {
    for _ in 0..100 {
        let ran = project.run(arguments);
        if words.iter().all(|words| ran.text().contains(words)) {
            return ran;
        }
        std::thread::sleep(Duration::from_millis(300));
    }
    let ran = project.run(arguments);
    words.iter().for_each(|words| _ = ran.says(words));
    ran
}

#[tokio::test]
async fn refused_pods_are_explained_and_the_printed_quota_mends_them() {
    let sandbox = sandbox(Options { target: Target::Gke, ..Options::default() }).await;
    let project = Project::on(&sandbox);
    project.run("why").exits(0);
    let critical = |kind| app(kind, "demo/critical").with_pod("priorityClassName", "system-node-critical");
    let quota = object("v1", "ResourceQuota", "counted/budget").with("spec.hard[requests.cpu]", "4");
    create(
        &sandbox,
        &[
            namespace("demo"),
            namespace("strict").with("metadata.labels[pod-security.kubernetes.io/enforce]", "baseline"),
            namespace("counted"),
            quota,
        ],
    )
    .await;
    sandbox
        .admin()
        .wait_for("/api/v1/namespaces/counted/resourcequotas/budget", |it| it.has("status.used"))
        .await
        .unwrap();
    create(
        &sandbox,
        &[
            critical("Deployment"),
            critical("DaemonSet"),
            app("DaemonSet", "strict/driver").with_pod("containers[0].securityContext.privileged", true),
            app("StatefulSet", "counted/store"),
            deployment("default/account").with_pod("serviceAccountName", "runner"),
            deployment("default/runtime").with_pod("runtimeClassName", "nvidia"),
            deployment("default/train").with_pod("containers[0].resources.limits[nvidia.com/gpu]", 1),
        ],
    )
    .await;
    until_it_says(
        &project,
        "why -A",
        &[
            "pod security refuses the pods of DaemonSet strict/driver",
            "failed quota: budget: must specify requests.cpu",
            "ServiceAccount default/runner doesn't exist",
            "RuntimeClass nvidia doesn't exist",
            "error[pod-unschedulable]: no node can run the pods of Deployment default/train",
            "3 nodes had Insufficient nvidia.com/gpu",
        ],
    )
    .exits(1);

    let ran = until_it_says(&project, "why -n demo -o json", &["this also blocks DaemonSet demo/critical"]);
    let document = ran.exits(1).json().remove(0);
    let [finding] = document.items("findings") else { panic!("{document:#}") };
    assert_eq!(finding["name"], "critical-pod-without-quota");
    assert_eq!(writes(&sandbox).len(), 0);
    project.file("quota.yaml", finding.text_or_empty("manifest")).tool(Tool::Kubectl, "apply -f quota.yaml").exits(0);
    project.tool(Tool::Kubectl, "rollout restart deployment/critical -n demo").exits(0);
    project.tool(Tool::Kubectl, "rollout status deployment/critical -n demo --timeout=1m").exits(0);

    for name in ["deploy/critical", "Deployment/critical", "deployments.apps/critical"] {
        project.run(&format!("why {name} -n demo")).exits(0);
    }
    project.run("why sts/store -A").exits(1).says("budget").never_says("runner");
    project.run("why deploy/critical").exits(2).says("the cluster has no Deployment default/critical");
    project.run("why deploymnet/critical").exits(2).says("did you mean `deployment`?");
    project.run("why -n dmeo").exits(2).says("did you mean `demo`?");
    project.run("why critical").exits(2).says("deployment/app");
}

#[tokio::test]
async fn leftovers_are_found_and_missing_rights_are_told() {
    let mut options = behaving(&[("guard", Behaviour::Crashes { times: None })]);
    options.logs.insert("example.test/guard:1".into(), "bad flag --tls\n".into());
    let sandbox = sandbox(options).await;
    let (admin, project) = (sandbox.admin(), Project::on(&sandbox));
    let record = object("v1", "Secret", "default/sh.helm.release.v1.queue.v2").with(
        "metadata.labels",
        json!({"owner": "helm", "name": "queue", "version": "2", "status": "pending-upgrade"}),
    );
    create(
        &sandbox,
        &[
            namespace("old"),
            crd("Widget"),
            record,
            deployment("default/guard"),
            crate::objects::service("default/guard"),
        ],
    )
    .await;
    admin.wait_for("/apis/example.test/v1/widgets", |_| true).await.unwrap();
    create(
        &sandbox,
        &[
            custom("Widget", "old/stuck").with("metadata.finalizers", json!(["example.test/cleanup"])),
            webhook("default/guard", &["gadgets"]),
            webhook("default/gone", &["gadgets"]),
        ],
    )
    .await;
    admin.delete("/api/v1/namespaces/old").await.unwrap();
    let ran = until_it_says(
        &project,
        "why",
        &[
            "error[crash-loop]",
            "ValidatingWebhookConfiguration guard → Service default/guard → Deployment guard",
            "bad flag --tls",
            "ValidatingWebhookConfiguration gone calls Service default/gone, which doesn't exist",
            "helm rollback queue -n default",
            "Namespace old → Widget old/stuck",
            "waits for the finalizer `example.test/cleanup`",
        ],
    );
    assert_eq!(ran.exits(1).text().matches("[crash-loop]").count(), 1, "{}", ran.text());

    let as_visitor =
        |scope| project.run(&format!("why {scope} --kubeconfig {}", sandbox.visitor_kubeconfig().display()));
    as_visitor("-A").exits(2).says("forbidden");
    let rules =
        json!([{"apiGroups": ["", "apps"], "resources": ["pods", "deployments", "replicasets"], "verbs": ["list"]}]);
    let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, "default/look");
    let binding = rbac("RoleBinding")
        .with("roleRef", json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "look"}))
        .with("subjects", json!([{"kind": "User", "name": VISITOR}]));
    create(&sandbox, &[rbac("Role").with("rules", rules), binding]).await;
    let arguments = format!("why -n default --kubeconfig {}", sandbox.visitor_kubeconfig().display());
    until_it_says(&project, &arguments, &["error[crash-loop]", "you may not read"]).exits(1).never_says("bad flag");
}
