//! What a stack's own knowledge changes.

use std::time::Duration;

use bringup_check::{Answers, Purpose};
use bringup_health::diagnosis::{Install, Need, Outlook, Prospects, Scene, Standing, diagnose};
use bringup_health::readiness::Verdict;
use bringup_knowledge::Knowledge;
use bringup_model::{Component, Finding, Object, Origin, Severity, Source, Spanned, Stack, kinds};
use bringup_plan::{FactSource, Facts, Options, Plan, Query, Store, settle_namespaces};
use serde_json::{Value, json};

use crate::harness::Project;
use crate::objects::{With, crd, custom, deployment, namespace, object};
use crate::second_day::quick_sandbox;

fn with_own_platform(project: &Project) -> &Project {
    let platform = "{acme: {apis: [{apiVersion: example.test/v1, kinds: {Gadget: gadgets}}]}}";
    let stack =
        format!("version: 1\nknowledge: [{{platforms: {platform}}}]\ncomponents: [{{name: a, manifests: a.yaml}}]");
    project.file("bringup.yaml", stack).manifests("a.yaml", &[custom("Gadget", "default/one")])
}

#[test]
fn a_described_platform_serves_its_apis() {
    let project = Project::offline();
    with_own_platform(&project).run("check --target acme --strict").exits(0);
    project.run("check --target gke --strict").exits(1).says("unknown-kind");
    project.run("rehearse --target acne").exits(2).says("did you mean `acme`");
}

#[test]
fn a_described_platform_is_rehearsed_with_its_apis() {
    let project = Project::offline();
    with_own_platform(&project).run("rehearse --target acme").exits(0).says("Only this platform's APIs are simulated");
}

#[tokio::test]
async fn why_judges_by_the_stacks_knowledge_and_renders_nothing() {
    let sandbox = quick_sandbox().await;
    let definition = sandbox.admin().apply(&crd("Widget")).await.unwrap();
    let path = sandbox.admin().path_of(&definition).await.unwrap();
    sandbox.admin().wait_for(&path, |it| bringup_model::Json::holds(it, "Established")).await.unwrap();
    sandbox.admin().apply(&custom("Widget", "default/one").with("status.mood", "bad")).await.unwrap();
    let project = Project::on(&sandbox);
    let stack = |mood: &str| {
        let rule =
            format!("{{Widget.example.test: {{ready: {{failed: \"status.mood == '{mood}'\", current: 'true'}}}}}}");
        format!(
            "version: 1\nvars: [{{mood: good}}]\nknowledge: [{{kinds: {rule}}}]\ncomponents: [{{name: a, manifests: a.yaml}}]"
        )
    };
    project.file("a.yaml", "not: [yaml").file("other.yaml", stack("bad").replace("a.yaml", "absent.yaml"));
    project.run("why widget/one").exits(0).says("unverified");
    project.run("why widget/one -f other.yaml").exits(1).says("status-failed");
    project.run("why widget/one -f a.yaml").exits(2).says("only a stack file");
    project.file("bringup.yaml", stack("${{ mood }}")).run("why widget/one").exits(0).never_says("unverified");
    project.run("why widget/one --set mood=bad").exits(1).says("status-failed");
    project.file("bringup.yaml", "version: 1\nknowledge: [{kindz: {}}]");
    project.run("why widget/one").exits(0).says("without the knowledge");
    project.run("why widget/one -f bringup.yaml").exits(1).says("invalid-knowledge");
}

/// A plan for a cluster that has these objects, and no other Secret or node.
fn plan(objects: &[Value], live: &[Value], knowledge: Value) -> Plan {
    let objects = objects.iter().map(|body| Object::new(body.clone(), Origin::Generated)).collect();
    let mut stack = Stack {
        components: vec![Component { name: "app".to_owned(), objects, ..Component::default() }],
        knowledge: vec![Spanned { value: knowledge, span: Source::new("bringup.yaml", "").span(0..0) }],
        ..Stack::default()
    };
    let mut facts = Facts { source: FactSource::Snapshot, ..Facts::assumed(None, None) };
    for kind in [&kinds::SECRET, &kinds::NODE] {
        facts.store.record(&Query::all(kind, None), []);
    }
    live.iter().for_each(|object| facts.store.insert(object.clone()));
    settle_namespaces(&mut stack, &facts);
    let knowledge = Knowledge::of(&stack).unwrap();
    Plan::new(stack, facts, knowledge, Options::default())
}

fn severity(plan: &Plan, rule: &str) -> Severity {
    let findings: Vec<Finding> = bringup_check::judge(plan, &Answers::default(), Purpose::Apply);
    findings.iter().find(|it| it.rule.name == rule).unwrap_or_else(|| panic!("{findings:#?}")).severity
}

/// How long the run waits once all else is ready and the first object's pod is stuck like this.
fn patience(plan: &Plan, pod: &Value) -> Duration {
    let mut store: Store = plan.facts.store.clone();
    store.record(&Query::all(&kinds::CONFIG_MAP, None), []);
    let standings = vec![Standing::Done(None); plan.graph.steps.len()];
    let step = plan.graph.ids().find(|step| plan.item_at(*step).is_some_and(|it| it.key.name == "app")).unwrap();
    let prospects = Install { plan, step, written: None, standings: &standings };
    let now = jiff::Timestamp::UNIX_EPOCH;
    let scene = Scene { store: &store, knowledge: &plan.knowledge, apis: &plan.apis, now, prospects: &prospects };
    let cause = diagnose(pod, &Verdict::Pending(String::new()), scene).causes.remove(0);
    assert_eq!(cause.outlook, Outlook::Final, "{cause:#?}");
    cause.patience
}

fn binding(role: &str, account: &str) -> Value {
    object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", account)
        .with("roleRef", json!({"kind": "ClusterRole", "name": role}))
        .with("subjects", json!([{"kind": "ServiceAccount", "name": account, "namespace": "demo"}]))
}

#[test]
fn the_run_waits_for_a_secret_exactly_if_the_check_says_that_it_may_come() {
    let app = deployment("demo/app").with_pod("containers[0].envFrom", json!([{"secretRef": {"name": "db-login"}}]));
    let waiting = json!({"reason": "CreateContainerConfigError", "message": "secret \"db-login\" not found"});
    let pod = object("v1", "Pod", "demo/app-1")
        .with("spec", app["spec"]["template"]["spec"].clone().with("nodeName", "one"))
        .with("status.containerStatuses", json!([{"name": "main", "state": {"waiting": waiting}}]));
    let maker = deployment("demo/maker").with_pod("serviceAccountName", "maker");
    let source = object("v1", "Secret", "other/db-login");
    let copied = source.clone().with("metadata.annotations[replicator.v1.mittwald.de/replicate-to]", "demo");
    for (others, may_come) in [
        (vec![], false),
        (vec![maker.clone(), binding("view", "maker")], false),
        (vec![maker, binding("cluster-admin", "maker")], true),
        (vec![source], false),
        (vec![copied], true),
        (vec![crd("Database"), custom("Database", "demo/cache")], false),
        (vec![crd("Database"), custom("Database", "demo/db")], true),
        (
            vec![object("networking.k8s.io/v1", "Ingress", "demo/web").with("metadata.annotations.auth", "db-login")],
            true,
        ),
    ] {
        let account = object("v1", "ServiceAccount", "demo/maker");
        let plan = plan(&[&[app.clone(), account, namespace("demo")][..], &others].concat(), &[], json!({}));
        assert_eq!(severity(&plan, "missing-reference") == Severity::Warning, may_come, "{others:?}");
        assert_eq!(patience(&plan, &pod) > Duration::from_secs(30), may_come, "{others:?}");
    }
}

#[test]
fn an_unknown_kind_is_put_down_to_the_workload_whose_rights_name_its_group() {
    let rules = json!([
        {"apiGroups": ["apiextensions.k8s.io"], "resources": ["customresourcedefinitions"], "verbs": ["create"]},
        {"apiGroups": ["example.test"], "resources": ["gadgets"], "verbs": ["get"]},
    ]);
    let running_as = |account| deployment(&format!("demo/{account}")).with_pod("serviceAccountName", account);
    let stranger = [custom("Widget", "demo/one"), running_as("admin"), binding("cluster-admin", "admin")];
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "maker").with("rules", rules);
    let maker = [running_as("maker"), binding("maker", "maker"), role];
    let notes = |objects: &[Value]| {
        let findings = bringup_check::judge(&plan(objects, &[], json!({})), &Answers::default(), Purpose::Apply);
        findings.iter().find(|it| it.rule.name == "unknown-kind").unwrap().notes.join("\n")
    };
    assert!(notes(&stranger).contains("demo/admin has permission to create any CRD, though nothing ties it"));
    assert!(notes(&[stranger, maker].concat()).contains("demo/maker has permission to create CRDs"));
}

#[test]
fn a_crashing_pod_is_said_to_wait_for_an_object_only_if_that_is_close_to_it() {
    let (app, widgets) = (deployment("demo/app"), crd("Widget"));
    let plan_of = |is_own: bool| {
        let component = |name: &str, bodies: &[&Value]| Component {
            name: name.to_owned(),
            objects: bodies.iter().map(|it| Object::new((*it).clone(), Origin::Generated)).collect(),
            ..Component::default()
        };
        let components = if is_own {
            vec![component("a", &[&app, &widgets])]
        } else {
            vec![component("a", &[&app]), component("b", &[&widgets])]
        };
        Plan::new(
            Stack { components, ..Stack::default() },
            Facts::assumed(None, None),
            Knowledge::builtin(),
            Options::default(),
        )
    };
    for (is_own, expected) in
        [(true, "CustomResourceDefinition widgets.example.test"), (false, "other components' objects")]
    {
        let plan = plan_of(is_own);
        let step = plan.graph.ids().find(|step| plan.item_at(*step).is_some_and(|it| it.key.name == "app")).unwrap();
        let install =
            Install { plan: &plan, step, written: None, standings: &vec![Standing::UnderWay; plan.graph.steps.len()] };
        assert_eq!(install.supply(Need::Surroundings(&object("v1", "Pod", "demo/app-1"))).coming.unwrap(), expected);
    }
}

#[test]
fn an_own_kind_may_yet_equip_the_nodes_only_until_it_is_ready() {
    let limits = json!({"limits": {"example.test/card": 1}});
    let app = deployment("default/app")
        .with_pod("containers[0].resources", limits.clone().with("requests", limits["limits"].clone()));
    let node =
        object("v1", "Node", "one").with("status.allocatable", json!({"pods": "100", "cpu": "8", "memory": "8Gi"}));
    let pod = object("v1", "Pod", "default/app-1")
        .with("spec", app["spec"]["template"]["spec"].clone())
        .with("status.conditions", json!([{"type": "PodScheduled", "status": "False"}]));
    for (rule, condition) in [(json!({"condition": "Online"}), "Online"), (Value::Null, "Ready")] {
        for (status, expected) in [("False", Severity::Warning), ("True", Severity::Error)] {
            let cards =
                custom("Cards", "all").with("status.conditions", json!([{"type": condition, "status": status}]));
            let facts =
                json!({"kinds": {"Cards.example.test": {"nodeResources": ["example.test/card"], "ready": rule}}});
            let plan = plan(std::slice::from_ref(&app), &[node.clone(), cards], facts);
            assert_eq!(severity(&plan, "unschedulable-pod"), expected, "{condition}={status}");
            assert_eq!(patience(&plan, &pod) > Duration::from_secs(30), expected == Severity::Warning);
        }
    }
}
