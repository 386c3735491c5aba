//! A live object that would refuse the install, and that the stack itself corrects.

use bringup_model::Json;
use bringup_sandbox::Sandbox;
use serde_json::{Value, json};

use crate::harness::Project;
use crate::objects::{With, config_map, deployment, hook, job, namespace, object, service, webhook};
use crate::second_day::{assert_in_order, path_of, quick_sandbox, stack, written_by};

/// Installs `before`, then `after`, and gives the writes of the second run.
#[track_caller]
fn upgrade(sandbox: &Sandbox, name: &str, before: &[Value], after: &[Value]) -> Vec<String> {
    let project = Project::on(sandbox);
    stack(&project, name, &[("chart", before)]).run("apply").exits(0);
    stack(&project, name, &[("chart", after)]);
    written_by(sandbox, || project.run("apply --yes --timeout 60s").exits(0).code)
}

#[tokio::test]
async fn a_webhook_that_refuses_its_lost_backend_is_updated_first() {
    let sandbox = quick_sandbox().await;
    for (name, field, value) in [
        ("by-namespace", "namespaceSelector.matchLabels[kubernetes.io/metadata.name]", json!("elsewhere")),
        ("by-label", "objectSelector", json!({"matchExpressions": [{"key": "app", "operator": "DoesNotExist"}]})),
        ("by-rule", "rules[0].resources", json!(["limitranges"])),
        ("by-policy", "failurePolicy", json!("Ignore")),
    ] {
        let place = format!("{name}/{name}");
        let blocking = webhook(&place, &["pods"])
            .with("webhooks[0].namespaceSelector.matchLabels[kubernetes.io/metadata.name]", name);
        let project = Project::on(&sandbox);
        stack(&project, name, &[("chart", &[deployment(&place), service(&place), blocking.clone()])])
            .run("apply")
            .exits(0);
        sandbox.admin().delete(&path_of(&sandbox, &deployment(&place)).await).await.unwrap();

        let corrected = blocking.with(&format!("webhooks[0].{field}"), value);
        let migration = hook(job(&format!("{name}/migrate")), "pre-upgrade");
        stack(&project, name, &[("chart", &[deployment(&place), service(&place), corrected, migration])]);
        let written = written_by(&sandbox, || project.run("apply --timeout 60s").exits(0).code);
        let configuration = format!("patch validatingwebhookconfigurations/{name}");
        assert_in_order(&written, &[&configuration, "patch jobs/migrate", &format!("patch deployments/{name}")]);
    }
}

#[tokio::test]
async fn a_namespaces_limits_are_loosened_first() {
    let sandbox = quick_sandbox().await;
    let quota = |most: &str| object("v1", "ResourceQuota", "counted/most").with("spec.hard.services", most);
    let after = [quota("2"), service("counted/a"), hook(service("counted/b"), "pre-upgrade")];
    let written = upgrade(&sandbox, "counted", &[quota("0")], &after);
    assert_in_order(&written, &["patch resourcequotas/most", "patch services/b", "patch services/a"]);

    let range = |cpu: &str| {
        let limits = json!([{"type": "Container", "max": {"cpu": cpu}, "default": {"cpu": cpu}, "defaultRequest": {"cpu": "10m"}}]);
        object("v1", "LimitRange", "ranged/most").with("spec.limits", limits)
    };
    let large = deployment("ranged/app").with_pod("containers[0].resources.limits.cpu", "1");
    upgrade(&sandbox, "ranged", &[range("100m")], &[range("1"), large]);

    let guarded =
        |name, level: &str| namespace(name).with("metadata.labels[pod-security.kubernetes.io/enforce]", level);
    let on_host = |name| deployment(&format!("{name}/app")).with_pod("hostNetwork", true);
    upgrade(
        &sandbox,
        "lowered",
        &[guarded("lowered", "baseline")],
        &[guarded("lowered", "privileged"), on_host("lowered")],
    );
    upgrade(&sandbox, "dropped", &[guarded("dropped", "baseline")], &[namespace("dropped"), on_host("dropped")]);
}

#[tokio::test]
async fn an_admission_policy_is_loosened_first() {
    let sandbox = quick_sandbox().await;
    let pair = |name: &str, expression: &str, action: &str| {
        let rules = json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"], "resourceNames": [name]}]);
        let of_kind = |kind| object("admissionregistration.k8s.io/v1", kind, name);
        vec![
            of_kind("ValidatingAdmissionPolicy").with(
                "spec",
                json!({"matchConstraints": {"resourceRules": rules}, "validations": [{"expression": expression}]}),
            ),
            of_kind("ValidatingAdmissionPolicyBinding")
                .with("spec", json!({"policyName": name, "validationActions": [action]})),
        ]
    };
    for (name, expression, action, resource) in [
        ("by-policy", "true", "Deny", "validatingadmissionpolicies"),
        ("by-binding", "false", "Audit", "validatingadmissionpolicybindings"),
    ] {
        let (project, denied) = (Project::on(&sandbox), config_map(&format!("{name}/{name}")));
        stack(&project, name, &[("all", &pair(name, "false", "Deny"))]).run("apply").exits(0);
        let trial = format!("/api/v1/namespaces/{}/configmaps?dryRun=All", denied.name());
        while sandbox.admin().create(&trial, &denied).await.is_ok() {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        stack(&project, name, &[("all", &[pair(name, expression, action), vec![denied]].concat())]);
        let written = written_by(&sandbox, || project.run("apply").exits(0).code);
        assert_in_order(&written, &[&format!("patch {resource}/{name}"), &format!("patch configmaps/{name}")]);
    }
}
