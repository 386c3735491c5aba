//! What follows from an object's change, and from a read that is refused.

use bringup_model::Json;
use bringup_sandbox::{Sandbox, VISITOR};
use serde_json::{Value, json};

use crate::harness::Project;
use crate::objects::{With, config_map, crd, custom, deployment, hook, job, namespace, object, service};
use crate::second_day::{assert_writes_nothing, find, quick_sandbox, stack, uid, written_by};

#[tokio::test(flavor = "multi_thread")]
async fn hooks_and_recreation_follow_from_exact_changes() {
    let sandbox = quick_sandbox().await;
    let (project, admin) = (&Project::on(&sandbox), sandbox.admin());
    let migration = hook(job("demo/migrate"), "pre-upgrade");
    let (web, once) = (deployment("demo/web"), job("demo/once").with_pod("containers[0].imagePullPolicy", ""));
    let apply = |objects: [&Value; 2]| {
        let all = [objects[0].clone(), objects[1].clone(), migration.clone()];
        written_by(&sandbox, || _ = stack(project, "demo", &[("app", &all)]).run("apply").exits(0))
    };
    apply([&web, &once]);

    let env = json!([{"name": "main", "env": [{"name": "B", "value": "b"}]}]);
    admin.apply_as("kubectl", &object("apps/v1", "Deployment", "demo/web").with_pod("containers", env)).await.unwrap();
    assert_eq!(apply([&web, &once]), [""; 0], "a field of someone else's is no change");
    let web = web.with("spec.minReadySeconds", 0);
    assert_eq!(apply([&web, &once]), [""; 0], "nor is a zero that the server drops");

    let first = uid(&sandbox, &once).await;
    let once = once.with_pod("automountServiceAccountToken", false);
    assert!(apply([&web, &once]).contains(&"patch jobs/migrate".to_owned()));
    assert_ne!(uid(&sandbox, &once).await, first, "a finished Job whose template gains a zero is run again");
    assert_eq!(apply([&web, &once]), [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn zeroes_count_in_objects_and_fields_of_others() {
    let sandbox = quick_sandbox().await;
    let (project, admin) = (&Project::on(&sandbox), sandbox.admin());
    let theirs = service("default/theirs");
    admin.apply(&theirs).await.unwrap();
    admin.apply(&crd("Widget")).await.unwrap();
    let run = |object: &Value, command: &str| {
        project.manifests("in.yaml", std::slice::from_ref(object)).run(&format!("{command} -f in.yaml"))
    };

    let dropped = theirs.clone().with("spec.publishNotReadyAddresses", false);
    assert_writes_nothing(&sandbox, || _ = run(&dropped, "apply").exits(0));
    let account = object("v1", "ServiceAccount", "default/theirs");
    admin.apply(&account).await.unwrap();
    run(&account.with("automountServiceAccountToken", false), "apply").exits(1).says("owned-by-another-tool");

    let widget = custom("Widget", "default/main").with("spec.list", json!([{"a": 1}]));
    run(&widget, "apply").exits(0);
    let widget = widget.with("spec.driver", json!({})).with("spec.enabled", false);
    run(&widget, "plan").exits(0).says("spec.driver").says("spec.enabled");
    run(&widget, "apply").exits(0);
    let tuned = custom("Widget", "default/main").with("spec", json!({"list": [{"a": 1, "b": 0}], "enabled": true}));
    admin.apply_as("operator", &tuned).await.unwrap();
    run(&widget, "apply")
        .exits(0)
        .says("`operator` owns `spec.list`")
        .says("warning[field-owned-by-controller]: `operator` owns `spec.enabled`");
}

/// Gives the visitor all rights to these resources and no others, in every namespace.
async fn allow_only(sandbox: &Sandbox, rules: &[(&[&str], &[&str])]) {
    let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, "visitor");
    let rule =
        |(resources, verbs): &(&[&str], &[&str])| json!({"apiGroups": ["*"], "resources": resources, "verbs": verbs});
    let binding = rbac("ClusterRoleBinding").with("roleRef", json!({"kind": "ClusterRole", "name": "visitor"}));
    let granted = rbac("ClusterRole").with("rules", rules.iter().map(rule).collect::<Value>());
    sandbox.admin().apply(&granted).await.unwrap();
    sandbox.admin().apply(&binding.with("subjects", json!([{"kind": "User", "name": VISITOR}]))).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_written_or_deleted_on_a_refused_read() {
    const STATE: (&[&str], &[&str]) = (&["configmaps", "leases"], &["*"]);
    const BLIND: &[&str] = &["create", "patch", "delete"];
    let sandbox = quick_sandbox().await;
    let project = &Project::on(&sandbox);
    let visit =
        |command: &str| project.run(&format!("{command} --kubeconfig {}", sandbox.visitor_kubeconfig().display()));
    let is_stopped = |command: &str, by: &str| {
        assert_writes_nothing(&sandbox, || {
            _ = visit(command).exits(1).says("error[read-failed]").says(by).says("forbidden");
        });
    };
    let accounts: Vec<Value> = (0..5).map(|it| object("v1", "ServiceAccount", &format!("demo/a{it}"))).collect();
    let setting = |value: &str| [config_map("demo/setting").with("data.a", value)];
    stack(project, "demo", &[("accounts", &accounts), ("chart", &setting("1"))]).run("apply").exits(0);

    allow_only(&sandbox, &[STATE, (&["secrets", "serviceaccounts"], BLIND)]).await;
    stack(project, "demo", &[("accounts", &accounts), ("chart", &setting("2"))]);
    is_stopped("apply --only accounts", "ServiceAccount demo/a0");
    is_stopped("apply --only chart", "the Helm release demo/chart");
    is_stopped("delete --yes --only accounts", "ServiceAccount demo/a0");
    is_stopped("delete --yes --only chart", "the Helm release demo/chart");
    visit("plan --only chart").says("warning[read-failed]");
    let allowed = "allow: [{finding: read-failed, reason: brave}]\n";
    project.file("bringup.yaml", std::fs::read_to_string(project.path("bringup.yaml")).unwrap() + allowed);
    is_stopped("apply --only chart", "the Helm release demo/chart");
    stack(project, "demo", &[("other", &[config_map("demo/other")])]);
    is_stopped("apply --yes --only accounts", "ServiceAccount demo/a0");
    is_stopped("apply --yes --only chart", "a Helm release that is to be removed");

    // Neither nodes nor namespaces are needed, and gets do for a list.
    allow_only(
        &sandbox,
        &[STATE, (&["secrets"], &["*"]), (&["serviceaccounts"], &["get", "create", "patch", "delete"])],
    )
    .await;
    let mut accounts = accounts;
    accounts[0]["automountServiceAccountToken"] = false.into();
    stack(project, "demo", &[("accounts", &accounts), ("chart", &setting("2"))]);
    visit("apply").exits(0).never_says("read-failed");
    assert_eq!(find(&sandbox, &accounts[0]).await.unwrap().at("automountServiceAccountToken"), false);
    assert!(find(&sandbox, &namespace("demo")).await.is_some());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_objects_of_an_api_that_is_down_are_not_taken_for_absent() {
    let sandbox = quick_sandbox().await;
    let project = &Project::on(&sandbox);
    let inventory = |it: &Value| it.name().starts_with("bringup.");
    sandbox.admin().apply(&crd("Widget")).await.unwrap();
    stack(project, "demo", &[("app", &[custom("Widget", "demo/main")])]).run("apply").exits(0);
    let spec = json!({"group": "example.test", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, "insecureSkipTLSVerify": true, "service": {"namespace": "default", "name": "gone"}});
    let api = object("apiregistration.k8s.io/v1", "APIService", "v1.example.test").with("spec", spec);
    let api = api.with("metadata.labels[kube-aggregator.kubernetes.io/automanaged]", "false");
    sandbox.admin().apply(&api).await.unwrap();
    let path = "/apis/apiregistration.k8s.io/v1/apiservices/v1.example.test";
    sandbox.admin().wait_for(path, |it| !it.holds("Available")).await.unwrap();

    assert_writes_nothing(&sandbox, || _ = project.run("delete --yes").exits(1).says("Widget demo/main can't be read"));
    assert!(sandbox.admin().list("/api/v1/namespaces/bringup-system/configmaps").await.unwrap().iter().any(inventory));
}
