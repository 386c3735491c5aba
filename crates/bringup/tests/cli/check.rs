//! What `check` predicts. Each scenario has a namespace of its own, so that many share one control plane.

use bringup_model::Json;
use bringup_sandbox::{Options, Sandbox, Target, VISITOR};
use serde_json::{Value, json};

use crate::harness::{Project, sandbox, writes};
use crate::objects::{With, app, config_map, crd, custom, deployment, job, namespace, object, service, webhook};

/// The errors and warnings, as `severity name`.
#[track_caller]
pub(crate) fn verdicts(project: &Project, flags: &str, objects: &[Value]) -> Vec<String> {
    let ran = project.manifests("in.yaml", objects).run(&format!("check -f in.yaml -o json {flags}"));
    let all = ran.json().pop().unwrap_or_else(|| panic!("{}", ran.text()));
    let grave = all.items("findings").iter().filter(|it| it["severity"] == "error" || it["severity"] == "warning");
    ran.exits(i32::from(all["summary"]["errors"] != 0));
    grave.map(|it| format!("{} {}", it.text_or_empty("severity"), it.text_or_empty("name"))).collect()
}

#[track_caller]
fn expect(project: &Project, objects: &[Value], expected: &[&str]) {
    assert_eq!(verdicts(project, "", objects), expected);
}

async fn add(sandbox: &Sandbox, objects: &[Value]) {
    for object in objects {
        sandbox.admin().apply(object).await.unwrap();
    }
}

fn with_gpus(workload: Value, count: u32) -> Value {
    workload.with_pod("containers[0].resources.limits[nvidia.com/gpu]", count)
}

fn tolerant(workload: Value) -> Value {
    workload.with_pod("tolerations", json!([{"key": "nvidia.com/gpu", "operator": "Exists"}]))
}

fn quota(place: &str, hard: Value) -> Value {
    object("v1", "ResourceQuota", place).with("spec.hard", hard)
}

fn team_policy(name: &str, selected: &str) -> [Value; 2] {
    let rules = json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]);
    let policy = object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", name).with(
        "spec",
        json!({
            "matchConstraints": {"resourceRules": rules},
            "variables": [{"name": "labels", "expression": "object.metadata.labels"}],
            "validations": [{"expression": "'team' in variables.labels", "message": "name your team"}],
        }),
    );
    let binding = object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", name)
        .with("spec", json!({"policyName": name, "validationActions": ["Deny"]}))
        .with("spec.matchResources.namespaceSelector.matchLabels[kubernetes.io/metadata.name]", selected);
    [policy, binding]
}

#[tokio::test(flavor = "multi_thread")]
async fn admission_is_judged_as_it_will_be() {
    let baseline = |name| namespace(name).with("metadata.labels[pod-security.kubernetes.io/enforce]", "baseline");
    let mut seed = vec![
        baseline("strict"),
        namespace("capped"),
        quota("capped/budget", json!({"requests.cpu": 2})),
        namespace("ruled"),
    ];
    seed.extend(team_policy("live", "ruled").into_iter().chain(team_policy("later", "new-ruled")));
    let sandbox = sandbox(Options { seed, ..Options::default() }).await;
    let project = &Project::on(&sandbox);

    let privileged = |place| deployment(place).with_pod("containers[0].securityContext.privileged", true);
    expect(project, &[privileged("strict/app")], &["error pod-security-violation"]);
    expect(project, &[baseline("new"), privileged("new/app")], &["error pod-security-violation"]);
    expect(project, &[privileged("strict/app").with("spec.replicas", 0)], &["warning pod-security-violation"]);

    let sized = |replicas: u32| {
        deployment("capped/app").with("spec.replicas", replicas).with_pod("containers[0].resources.limits.cpu", 1)
    };
    let defaults = object("v1", "LimitRange", "capped/range")
        .with("spec.limits", json!([{"type": "Container", "max": {"cpu": "500m"}}]));
    expect(project, &[deployment("capped/app"), job("capped/once")], &["error quota-needs-requests"]);
    expect(project, &[deployment("capped/app"), defaults.clone()], &[]);
    expect(project, &[sized(1), defaults], &["error limit-range-violation"]);
    expect(project, &[sized(2)], &[]);
    expect(project, &[sized(3)], &["error quota-exceeded"]);

    expect(project, &[deployment("ruled/app")], &["error denied-by-policy"]);
    expect(project, &[namespace("new-ruled"), deployment("new-ruled/app")], &["error denied-by-policy"]);
    expect(
        project,
        &[namespace("new-ruled"), deployment("new-ruled/app").with("spec.template.metadata.labels.team", "a")],
        &[],
    );

    let account = object("v1", "ServiceAccount", "default/runner");
    let runner = deployment("default/app").with_pod("serviceAccountName", "runner");
    expect(
        project,
        &[runner.clone(), job("default/once").with_pod("serviceAccountName", "runner")],
        &["error missing-reference"],
    );
    expect(project, &[runner, account], &[]);
    expect(
        project,
        &[config_map("absent/a"), config_map("absent/b"), deployment("absent/app")],
        &["error missing-namespace"],
    );
    expect(project, &[custom("Widget", "default/a")], &["error unknown-kind"]);
    project.run("plan -f in.yaml").exits(1).says("plan can't be applied");
    // Only the server knows this rule, and the namespace is still to come.
    expect(
        project,
        &[namespace("new"), deployment("new/app").with_pod("hostname", "Not_A_Host")],
        &["error invalid-value"],
    );
    let costly = json!({"type": "object", "properties": {"all": {"type": "array", "items": {"type": "string"},
        "x-kubernetes-validations": [{"rule": "self.all(a, self.all(b, a.contains(b)))"}]}}});
    assert!(
        verdicts(project, "", &[crd("Widget").with("spec.versions[0].schema.openAPIV3Schema", costly)])
            .contains(&"error invalid-value".to_owned())
    );
    expect(project, &[webhook("default/guard", &["configmaps"])], &["error missing-backend"]);

    add(&sandbox, &[webhook("default/gone", &["configmaps"])]).await;
    expect(project, &[config_map("default/a"), namespace("new"), config_map("new/a")], &["error dead-webhook"]);
    expect(project, &[config_map("default/a"), service("default/gone"), deployment("default/gone")], &[]);
    assert_eq!(writes(&sandbox).len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn placement_counts_what_the_stack_and_the_platform_will_add() {
    let sandbox = sandbox(Options { gpus_ready: true, target: Target::Eks, ..Options::default() }).await;
    let project = &Project::on(&sandbox);
    let train = || deployment("default/train");
    // This platform's admission adds the toleration for a pod that asks for a GPU.
    expect(project, &[with_gpus(train(), 1)], &[]);
    expect(project, &[train().with_pod("nodeSelector[nvidia.com/gpu.present]", "true")], &["error unschedulable-pod"]);
    project.run("check -f in.yaml").says("nvidia.com/gpu=present:NoSchedule").says("operator: Exists");
    expect(project, &[with_gpus(train(), 9)], &["error unschedulable-pod"]);
    expect(project, &[with_gpus(train(), 5).with("spec.replicas", 3)], &["error unschedulable-pod"]);
    expect(
        project,
        &["a", "b", "c"].map(|name| with_gpus(deployment(&format!("default/{name}")), 6)),
        &["error unschedulable-pod"],
    );
    expect(project, &["a", "b", "c"].map(|name| with_gpus(job(&format!("default/{name}")), 8)), &[]);
    let scaler = deployment("default/cluster-autoscaler");
    expect(project, &[with_gpus(train(), 9), scaler], &["warning unschedulable-pod"]);

    let agent = |name: &str| app("DaemonSet", &format!("default/{name}"));
    let exporter = |name| {
        tolerant(agent(name))
            .with_pod("hostNetwork", true)
            .with_pod("containers[0].ports", json!([{"containerPort": 9100}]))
    };
    expect(project, &[agent("logs")], &["warning misses-gpu-nodes"]);
    expect(project, &[exporter("a"), exporter("b")], &["error host-port-clash"]);
    expect(project, &[exporter("a"), exporter("b").with_pod("containers[0].ports[0].protocol", "UDP")], &[]);
    let nfd = |name| tolerant(agent(name)).with_pod("containers[0].image", "mirror.test/node-feature-discovery:1");
    expect(project, &[nfd("a"), nfd("b")], &["warning installed-twice"]);

    let claim = object("v1", "PersistentVolumeClaim", "default/data")
        .with("spec", json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}));
    let volume = object("v1", "PersistentVolume", "disk").with(
        "spec",
        json!({"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "2Gi"}, "hostPath": {"path": "/a"}}),
    );
    expect(project, std::slice::from_ref(&claim), &["error unbound-claim"]);
    expect(project, &[claim, volume], &[]);

    let stack = |requires: &str| {
        format!("version: 1\nname: a\nrequires: {requires}\ncomponents: [{{name: a, manifests: [in.yaml]}}]\n")
    };
    project
        .file("bringup.yaml", stack("{kubernetes: '>= 1.32', os: ubuntu, osVersion: '24.04', gpuCount: '>= 16'}"))
        .run("check")
        .exits(0);
    project
        .file("bringup.yaml", stack("{kernel: '>= 6.11'}"))
        .run("check")
        .exits(1)
        .says("unmet-requirement")
        .says("6.8.0");
}

#[tokio::test(flavor = "multi_thread")]
async fn spread_and_ties_to_pods_and_volumes_are_judged_as_the_scheduler_does() {
    const HOST: &str = "kubernetes.io/hostname";
    let sandbox = sandbox(Options { gpus_ready: true, ..Options::default() }).await;
    let project = &Project::on(&sandbox);
    let spread = |name: &str, taints: &str| {
        let constraint = json!({"maxSkew": 1, "topologyKey": HOST, "whenUnsatisfiable": "DoNotSchedule",
            "nodeTaintsPolicy": taints, "labelSelector": {"matchLabels": {"app": name}}});
        deployment(&format!("default/{name}"))
            .with("spec.replicas", 2)
            .with_pod("topologySpreadConstraints", [constraint])
    };
    let beside = |name: &str, other: &str| {
        let term = json!({"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": other}}});
        deployment(&format!("default/{name}"))
            .with_pod("affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution", [term])
    };
    let storage = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": ""});
    let on_gpu_node = json!([{"matchExpressions": [{"key": HOST, "operator": "In", "values": ["gpu-0"]}]}]);
    let volume = object("v1", "PersistentVolume", "scratch")
        .with("spec", storage.clone().with("capacity.storage", "1Gi").with("local.path", "/scratch"))
        .with("spec.nodeAffinity.required.nodeSelectorTerms", on_gpu_node);
    let claim = object("v1", "PersistentVolumeClaim", "default/scratch")
        .with("spec", storage.with("resources.requests.storage", "1Gi").with("volumeName", "scratch"));
    add(&sandbox, &[volume, claim]).await;
    let mounting = |name: &str| {
        let volumes = json!([{"name": "scratch", "persistentVolumeClaim": {"claimName": "scratch"}}]);
        deployment(&format!("default/{name}")).with_pod("volumes", volumes)
    };
    let trainer = tolerant(with_gpus(deployment("default/trainer"), 1));

    for (objects, complaint) in [
        (vec![spread("skewed", "Ignore")], Some("topology spread constraints")),
        (vec![spread("even", "Honor"), tolerant(spread("everywhere", "Ignore"))], None),
        (vec![beside("lonely", "absent")], Some("pod affinity rules")),
        (vec![beside("shut-out", "trainer"), trainer.clone()], Some("pod affinity rules")),
        (vec![tolerant(beside("cache", "trainer")), beside("flock", "flock")], None),
        (vec![mounting("far")], Some("node affinity")),
        (vec![tolerant(mounting("near"))], None),
    ] {
        let Some(complaint) = complaint else {
            expect(project, &objects, &[]);
            project.run("apply -f in.yaml").exits(0);
            continue;
        };
        expect(project, &objects, &["error unschedulable-pod"]);
        project.run("check -f in.yaml").says(complaint);
        add(&sandbox, &objects).await;
        let is_refused = |pod: &Value| {
            pod.label("app") == Some(objects[0].name())
                && pod.condition("PodScheduled").is_some_and(|it| it.text_or_empty("message").contains(complaint))
        };
        let pods = "/api/v1/namespaces/default/pods";
        sandbox.admin().wait_for(pods, |list| list.items("items").iter().any(is_refused)).await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_upgrade_that_would_stall_or_lose_data_is_refused() {
    let sandbox = sandbox(Options::default()).await;
    let project = &Project::on(&sandbox);
    let schema = |fields: Value| {
        crd("Widget").with(
            "spec.versions[0].schema.openAPIV3Schema",
            json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}),
        )
    };
    let (number, pinned) = (
        json!({"type": "integer"}),
        json!({"type": "integer", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]}),
    );
    let server =
        deployment("default/web").with_pod("containers[0].ports", json!([{"containerPort": 80, "hostPort": 80}]));
    let first = [
        schema(json!({"size": pinned, "unused": number})),
        custom("Widget", "default/a").with("spec.size", 1),
        server.clone(),
    ];
    project.manifests("first.yaml", &first).run("apply -f first.yaml").exits(0).says("rollout-deadlock");

    expect(project, &first, &[]);
    expect(project, &[first[1].clone().with("spec.size", 2)], &["error immutable-field"]);
    expect(project, &[schema(json!({"size": pinned}))], &["warning crd-loses-data"]);
    expect(project, &[schema(json!({"unused": number}))], &["error crd-loses-data"]);
    expect(project, &[first[0].clone().with("spec.versions[0].name", "v2")], &["error crd-loses-data"]);
    expect(project, &[first[0].clone().with("spec.scope", "Cluster")], &["error crd-loses-data"]);
    let newer = server.clone().with_pod("containers[0].image", "example.test/web:2");
    expect(project, std::slice::from_ref(&newer), &["error rollout-deadlock"]);
    expect(project, &[newer.with("spec.strategy.type", "Recreate")], &[]);
    let relabelled = server
        .with("spec.selector.matchLabels.tier", "a")
        .with("spec.template.metadata.labels.tier", "a")
        .with("spec.strategy.type", "Recreate");
    expect(project, &[relabelled], &["error immutable-field"]);
    let written = writes(&sandbox).len();
    project.run("apply -f in.yaml").exits(1).says("immutable").says("spec.selector");
    assert_eq!(writes(&sandbox).len(), written);
}

#[tokio::test(flavor = "multi_thread")]
async fn missing_rights_are_listed_at_once_and_read_only_ones_are_enough_to_check() {
    let sandbox = sandbox(Options::default()).await;
    let grant = |name: &str, verbs: &[&str], resources: &[&str]| {
        let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, name);
        let binding = rbac("ClusterRoleBinding").with("roleRef", json!({"kind": "ClusterRole", "name": name}));
        [
            rbac("ClusterRole").with("rules", json!([{"apiGroups": ["*"], "resources": resources, "verbs": verbs}])),
            binding.with("subjects", json!([{"kind": "User", "name": VISITOR}])),
        ]
    };
    add(&sandbox, &grant("reader", &["get", "list", "watch"], &["*"])).await;
    let project = &Project::offline();
    let flags = format!("-f in.yaml --kubeconfig {}", sandbox.visitor_kubeconfig().display());
    project.manifests("in.yaml", &[config_map("default/a"), deployment("default/app"), crd("Widget")]);
    project.run(&format!("check {flags}")).exits(0).says("read-only");
    project.run(&format!("apply {flags}")).exits(1).says("missing-rights");

    add(&sandbox, &grant("writer", &["create", "patch"], &["configmaps"])).await;
    let ran = project.run(&format!("check {flags}"));
    ran.exits(1)
        .says("`deployments.apps` in the namespace `default`")
        .says("customresourcedefinitions")
        .never_says("`configmaps`");
    assert_eq!(ran.text().matches("error[").count(), 1);
    assert_eq!(writes(&sandbox).len(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_snapshot_stands_in_for_its_cluster_and_holds_no_secret() {
    let secret = object("v1", "Secret", "capped/token")
        .with("stringData.key", "hunter2")
        .with("metadata.annotations.copy", "hunter2");
    let leaky = deployment("capped/old")
        .with("spec.replicas", 0)
        .with_pod("containers[0].env", json!([{"name": "A", "value": "hunter2"}]))
        .with_pod("containers[0].args", json!(["hunter2"]));
    let seed = vec![namespace("capped"), quota("capped/budget", json!({"pods": 1})), secret, leaky];
    let sandbox = sandbox(Options { seed, gpus_ready: true, ..Options::default() }).await;
    let saved = Project::on(&sandbox).run("snapshot");
    saved.exits(0).never_says("hunter2").never_says("aHVudGVyMg");
    sandbox.stop().await;

    let project = &Project::offline();
    project.file("prod.json", &saved.stdout);
    let user = |secret: &str| {
        deployment("capped/app").with_pod("containers[0].envFrom", json!([{"secretRef": {"name": secret}}]))
    };
    let against = |objects: &[Value]| verdicts(project, "--snapshot prod.json", objects);
    assert_eq!(against(&[user("other")]), ["error missing-reference"]);
    assert_eq!(against(&[user("token").with("spec.replicas", 2)]), ["error quota-exceeded"]);
    assert_eq!(against(&[with_gpus(user("token"), 1)]), ["error unschedulable-pod"]);
    assert!(against(&[tolerant(with_gpus(user("token"), 1)).with_pod("runtimeClassName", "nvidia")]).is_empty());
    project.run("rehearse -f in.yaml --snapshot prod.json").exits(0);
    project
        .manifests("in.yaml", &[user("token").with("spec.replicas", 2)])
        .run("rehearse -f in.yaml --snapshot prod.json")
        .exits(1)
        .says("quota-exceeded");

    let check = |text: &str| project.file("prod.json", text).run("check -f in.yaml --snapshot prod.json");
    check(&format!("\u{feff}{}", saved.stdout.replace('\n', "\r\n"))).exits(1).says("quota-exceeded");
    check(&saved.stdout.replacen("\"version\": 1", "\"version\": 2", 1)).exits(2).says("version 2");
    check(&saved.stdout[..saved.stdout.len() / 2]).exits(2).says("prod.json").says("line");
}

#[test]
fn without_a_cluster_only_what_is_certain_is_an_error() {
    let project = &Project::offline();
    let budget = [object("policy/v1beta1", "PodDisruptionBudget", "default/a")];
    expect(project, &budget, &["error unserved-api"]);
    assert!(verdicts(project, "--kube-version 1.24", &budget).is_empty());
    let class = [object("resource.k8s.io/v1", "DeviceClass", "gpu").with("spec", json!({}))];
    assert_eq!(verdicts(project, "--kube-version 1.33", &class), ["error unserved-api"]);
    let monitor = [object("monitoring.coreos.com/v1", "ServiceMonitor", "default/a")];
    expect(project, &monitor, &["warning unknown-kind"]);
    assert!(verdicts(project, "--target openshift", &monitor).is_empty());
    expect(
        project,
        &[deployment("elsewhere/app").with_pod("runtimeClassName", "nvidia")],
        &["warning missing-reference"],
    );
    expect(
        project,
        &["a", "b"].map(|name| config_map(name).with("metadata.labels.version", 1.1)),
        &["error wrong-type"],
    );
    expect(project, &[app("StatefulSet", &"a".repeat(53))], &["error invalid-name"]);

    project.manifests(
        "in.yaml",
        &[object("v1", "Secret", "a").with("stringData.pin", 987_654).with("data.key", "hunter2!")],
    );
    project.run("check -f in.yaml").exits(1).says("base64").never_says("987654").never_says("hunter2");
    project.file("bringup.yaml", "version: 1\nname: a\nallow: [{finding: wrong-typ, reason: a}]\ncomponents: [{name: a, manifests: [in.yaml]}]\n");
    project.run("check").exits(1).says("did you mean `wrong-type`?");
}

#[test]
fn other_deployers_mend_nothing() {
    let project = &Project::offline();
    let pair = [crd("Widget"), custom("Widget", "default/a")];
    expect(project, &pair, &[]);
    assert_eq!(verdicts(project, "--for kubectl", &pair), ["error applied-too-early"]);
    assert_eq!(verdicts(project, "--for helm", &pair), ["error applied-too-early"]);
    assert!(verdicts(project, "--for argocd", &pair).is_empty());

    let large = [crd("Widget").with("spec.versions[0].schema.openAPIV3Schema.description", "a".repeat(300_000))];
    assert!(verdicts(project, "--for helm", &large).is_empty());
    assert_eq!(verdicts(project, "--for argocd", &large), ["error annotation-too-long"]);
    project.run("check -f in.yaml --for kubectl").exits(1).says("262144").says("openAPIV3Schema.description");

    project.manifests("in.yaml", &[deployment("default/app").with_pod("priorityClassName", "system-node-critical")]);
    project.run("check -f in.yaml --target gke").exits(0);
    project.run("check -f in.yaml --target gke --for helm").exits(1).says("kind: ResourceQuota");

    let noise =
        std::iter::successors(Some(1_u64), |it| Some(it.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1)));
    project
        .chart("chart", &[config_map("a")])
        .file("chart/blob", noise.map(|it| it.to_be_bytes()[0]).take(900_000).collect::<Vec<_>>());
    project.run("check -f chart").exits(0);
    project.run("check -f chart --for helm").exits(1).says("release-too-large").says("`blob`");
}

#[test]
fn findings_reach_code_scanning_and_pull_requests() {
    let project = &Project::offline();
    project.file("a,b.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n\"100%\\n::error::\": 1\n");
    let log = project.run("check -f a,b.yaml -o sarif").exits(1).json().remove(0);
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!(
        (&log["version"], &result["ruleId"], &result["level"]),
        (&json!("2.1.0"), &json!("unknown-field"), &json!("error"))
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "a%2Cb.yaml"}, "region": {"startLine": 4, "startColumn": 1}})
    );
    assert!(run.items("tool.driver.rules").iter().any(|rule| rule["id"] == result["ruleId"]));

    let ran = project.run("check -f a,b.yaml -o github");
    ran.exits(1).says("::error title=unknown-field,file=a%2Cb.yaml,line=4,col=1::`100%25%0A::error::`");
    assert_eq!(ran.stdout.lines().count(), 2);
}
