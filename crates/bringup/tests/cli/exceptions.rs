//! Where the rules of `check` must give way, and what only Helm trips over. A snapshot stands for each cluster.

use std::slice::from_ref;

use bringup_check::Snapshot;
use bringup_knowledge::Knowledge;
use bringup_model::{ApiResource, Apis, Json};
use serde_json::{Value, json};

use crate::check::verdicts;
use crate::harness::Project;
use crate::objects::{With, config_map, crd, custom, deployment, hook, job, namespace, object};

const NONE: [&str; 0] = [];

/// A project with `cluster.json`, which has these objects and a node, unless they have one.
fn on_cluster(objects: &[Value]) -> Project {
    let mut objects = [objects, &[namespace("default")]].concat();
    objects.extend(objects.iter().all(|it| it["kind"] != "Node").then(node));
    let customs = [
        ("example.test", "v1", "Widget", true),
        ("nvidia.com", "v1", "ClusterPolicy", false),
        ("mellanox.com", "v1alpha1", "NicClusterPolicy", false),
        ("operators.coreos.com", "v1alpha1", "Subscription", true),
    ];
    let customs = customs.map(|(group, version, kind, namespaced)| {
        ApiResource::new(bringup_model::GroupKind::new(group, kind), version, &(kind.to_lowercase() + "s"), namespaced)
    });
    let kinds = Snapshot::wanted(&Knowledge::builtin()).into_iter().map(|(query, _)| query.kind.to_string());
    let snapshot = json!({
        "format": "bringup-snapshot", "version": 1, "kubeVersion": "v1.34.1", "criticalPodsNeedQuota": false,
        "apis": Apis::builtin().iter().chain(&customs).collect::<Vec<_>>(), "unavailableApis": [],
        "completeKinds": kinds.collect::<Value>(), "objects": objects,
    });
    let project = Project::offline();
    project.file("cluster.json", snapshot.to_string());
    project
}

#[track_caller]
fn against(cluster: &[Value], objects: &[Value]) -> Vec<String> {
    verdicts(&on_cluster(cluster), "--snapshot cluster.json", objects)
}

fn node() -> Value {
    object("v1", "Node", "a")
        .with("metadata.labels[feature.node.kubernetes.io/kernel-version.major]", "6")
        .with("status.allocatable", json!({"cpu": 8, "memory": "8Gi", "pods": 110}))
}

fn tainted(key: &str) -> Value {
    node().with("spec.taints", json!([{"key": key, "effect": "NoSchedule"}]))
}

fn cpu_quota(hard: &str, used: &str) -> Value {
    let quota = object("v1", "ResourceQuota", "default/cpu").with("spec.hard[requests.cpu]", hard);
    quota.with("status.used[requests.cpu]", used)
}

fn installed(workload: &Value, replicas: u32) -> Value {
    let status = json!({"replicas": replicas, "availableReplicas": replicas});
    let kept = workload.clone().with_pod("initContainers", json!([])).with_pod("containers[0].command", json!([]));
    kept.with("status", status).with("metadata.managedFields", json!([{"manager": "bringup", "operation": "Apply"}]))
}

#[test]
fn what_is_installed_already_is_not_counted_again() {
    let web = deployment("default/web").with_pod("containers[0].ports", json!([{"containerPort": 80, "hostPort": 80}]));
    let cluster = [installed(&web, 1)];
    assert_eq!(against(&cluster, &[web.clone().with_pod("containers[0].args", ["--fast"])]), NONE);
    assert_eq!(against(&cluster, &[web.with_pod("containers[0].image", "web:2")]), ["error rollout-deadlock"]);

    let pool =
        deployment("default/pool").with("spec.replicas", 8).with_pod("containers[0].resources.requests.cpu", "100m");
    let class = object("node.k8s.io/v1", "RuntimeClass", "kata").with("overhead.podFixed.cpu", "100m");
    let cluster = [installed(&pool, 8), class, cpu_quota("2", "1600m")];
    let pool = pool.with_pod("runtimeClassName", "kata");
    assert_eq!(against(&cluster, std::slice::from_ref(&pool)), NONE);
    assert_eq!(against(&cluster, &[pool.clone().with("spec.replicas", 11)]), ["error quota-exceeded"]);
    assert!(against(&cluster, &[pool.with("spec.replicas", i64::MAX)]).contains(&"error quota-exceeded".to_owned()));
}

#[test]
fn a_pod_that_something_else_may_place_gets_a_warning() {
    let (app, maybe) = (|| deployment("default/app"), ["warning unschedulable-pod"]);
    assert_eq!(against(&[tainted("team")], &[app()]), ["error unschedulable-pod"]);
    assert_eq!(against(&[tainted("readiness.k8s.io/driver")], &[app()]), maybe);
    assert_eq!(against(&[tainted("team")], &[app().with_pod("schedulerName", "serverless")]), maybe);
    let status = config_map("openshift-machine-api/cluster-autoscaler-status");
    assert_eq!(against(&[tainted("team"), namespace("openshift-machine-api"), status], &[app()]), maybe);

    let policy = object("mellanox.com/v1alpha1", "NicClusterPolicy", "nic-cluster-policy")
        .with("spec.sriovDevicePlugin.config", r#"{"resourceList": [{"resourceName": "fabric"}]}"#);
    let user = |resource: &str| app().with_pod("containers[0].resources.limits", json!({resource: 1}));
    let cluster = [node().with("metadata.labels[feature.node.kubernetes.io/pci-15b3.present]", "true")];
    assert_eq!(against(&cluster, &[policy.clone(), user("nvidia.com/fabric")]), maybe);
    assert_eq!(against(&cluster, &[policy, user("nvidia.com/other")]), ["error unschedulable-pod"]);
}

/// Whether these get a finding of this name, with a backend that has this right.
fn warns_of(finding: &str, (verb, resource): (&str, &str), [webhook, service, backend]: [Value; 3]) -> bool {
    let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, "team/guard");
    let role = rbac("Role").with("rules", json!([{"apiGroups": [""], "resources": [resource], "verbs": [verb]}]));
    let binding = rbac("RoleBinding")
        .with("roleRef", json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "guard"}))
        .with("subjects", json!([{"kind": "ServiceAccount", "name": "default", "namespace": "team"}]));
    against(&[], &[namespace("team"), role, binding, webhook, service, backend]).iter().any(|it| it.ends_with(finding))
}

#[test]
fn a_backend_may_make_its_own_ca_and_label_its_own_leader() {
    let webhook = || crate::objects::webhook("team/guard", &["pods"]);
    let (service, backend) = (|| crate::objects::service("team/guard"), || deployment("team/guard"));
    let lacks_ca = |flag: &str| {
        let webhook = webhook().with("metadata.annotations[cert-manager.io/inject-ca-from-secret]", "team/own-ca");
        let backend = backend().with_pod("containers[0].args", json!([flag]));
        warns_of("missing-ca-source", ("create", "secrets"), [webhook, service(), backend])
    };
    assert!(lacks_ca("--verbose") && !lacks_ca("--ca-secret=own-ca"));
    let lacks_pods = |verb| {
        warns_of(
            "missing-backend",
            (verb, "pods"),
            [webhook(), service().with("spec.selector.role", "leader"), backend()],
        )
    };
    assert!(lacks_pods("get") && !lacks_pods("patch"));
}

#[test]
fn on_many_nodes_workloads_must_still_fit_together() {
    let nodes: Vec<_> = (0..40).map(|number| node().with("metadata.name", format!("node-{number}"))).collect();
    let pool = |number| {
        let pool = deployment(&format!("default/pool-{number}")).with("spec.replicas", 10);
        pool.with_pod("containers[0].resources.requests.cpu", 1)
    };
    assert_eq!(against(&nodes, &(0..32).map(pool).collect::<Vec<_>>()), NONE);
    assert_eq!(against(&nodes, &(0..33).map(pool).collect::<Vec<_>>()), ["error unschedulable-pod"]);
}

#[test]
fn the_gpu_operator_is_judged_by_its_settings() {
    let cluster =
        [tainted("nvidia.com/gpu").with("metadata.labels[feature.node.kubernetes.io/pci-10de.present]", "true")];
    let policy = || object("nvidia.com/v1", "ClusterPolicy", "gpu").with("spec", json!({}));
    assert_eq!(against(&cluster, &[policy()]), NONE);
    let narrowed = policy().with("spec.daemonsets.tolerations", json!([{"key": "team", "operator": "Exists"}]));
    assert_eq!(against(&cluster, &[narrowed]), ["warning misses-gpu-nodes"]);

    let monitored = |version: &str| {
        policy().with("spec.dcgmExporter.serviceMonitor.enabled", true).with("spec.validator.version", version)
    };
    assert_eq!(against(&cluster, &[monitored("v25.10.1")]), ["warning risky-setting"]);
    assert_eq!(against(&cluster, &[monitored("v26.7.0")]), NONE);

    let user = deployment("default/app").with_pod("runtimeClassName", "nvidia");
    assert_eq!(against(&[], &[policy(), user.clone()]), NONE);
    assert_eq!(against(&[], &[policy().with("spec.cdi.nriPluginEnabled", true), user]), ["error missing-reference"]);
}

#[test]
fn the_toolkit_is_told_where_a_distribution_keeps_containerd() {
    let policy = object("nvidia.com/v1", "ClusterPolicy", "gpu").with("spec", json!({}));
    let told = policy.clone().with("spec.toolkit.env", json!([{"name": "CONTAINERD_SOCKET", "value": "/run/a.sock"}]));
    let kubelet = |version: &str| node().with("status.nodeInfo.kubeletVersion", version);
    for (node, socket) in [
        (kubelet("v1.34.1+rke2r1"), "/run/k3s/containerd/containerd.sock"),
        (kubelet("v1.34.1+k0s"), "/run/k0s/containerd.sock"),
        (node().with("metadata.labels[microk8s.io/cluster]", "true"), "/var/snap/microk8s/common/run/containerd.sock"),
    ] {
        let project = on_cluster(&[node]);
        project.manifests("untold.yaml", from_ref(&policy));
        project.run("check --snapshot cluster.json -f untold.yaml").exits(0).says("[risky-setting]").says(socket);
        assert_eq!(verdicts(&project, "--snapshot cluster.json", from_ref(&told)), NONE);
    }
    assert_eq!(against(&[kubelet("v1.34.1")], &[policy]), NONE);
}

#[test]
fn a_crd_that_is_being_deleted_is_held_up_only_by_its_objects() {
    let dying = crd("Widget")
        .with("metadata.deletionTimestamp", "2026-01-01T00:00:00Z")
        .with("metadata.finalizers", ["customresourcecleanup.apiextensions.k8s.io"]);
    assert_eq!(against(std::slice::from_ref(&dying), &[crd("Widget")]), ["warning being-deleted"]);
    let held = custom("Widget", "default/old").with("metadata.finalizers", ["example.test/cleanup"]);
    assert_eq!(against(&[dying, held], &[crd("Widget")]), ["error being-deleted"]);
}

#[test]
fn storage_and_secrets_can_come_by_annotation() {
    let claim = object("v1", "PersistentVolumeClaim", "default/data")
        .with("spec", json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}));
    let cluster = [object("storage.k8s.io/v1", "StorageClass", "fast").with("provisioner", "example.test/disks")];
    assert_eq!(against(&cluster, std::slice::from_ref(&claim)), ["error unbound-claim"]);
    assert_eq!(
        against(&cluster, &[claim.with("metadata.annotations[volume.beta.kubernetes.io/storage-class]", "fast")]),
        NONE
    );

    let user = deployment("default/app").with_pod("containers[0].envFrom", json!([{"secretRef": {"name": "pull"}}]));
    let source = object("v1", "Secret", "kube-system/pull");
    let cluster = [namespace("kube-system")];
    assert_eq!(against(&cluster, &[user.clone(), source.clone()]), ["error missing-reference"]);
    let copied = source.with("metadata.annotations[reflector.v1.k8s.emberstack.com/reflection-auto-enabled]", "true");
    assert_eq!(against(&cluster, &[user, copied]), ["warning missing-reference"]);
}

#[test]
fn admission_holds_only_for_what_comes_after_it() {
    let quota = cpu_quota("2", "0");
    assert_eq!(against(&[], &[quota.clone(), hook(job("default/first"), "pre-install")]), NONE);
    assert_eq!(against(&[], &[quota, hook(job("default/last"), "post-install")]), ["error quota-needs-requests"]);

    let rules =
        json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["namespaces"]}]);
    let policy = object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "closed")
        .with("spec", json!({"matchConstraints": {"resourceRules": rules}, "validations": [{"expression": "false"}]}));
    let binding = object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", "closed")
        .with("spec", json!({"policyName": "closed", "validationActions": ["Deny"]}));
    assert_eq!(against(&[], &[namespace("new"), policy.clone(), binding.clone()]), ["warning denied-by-policy"]);
    assert_eq!(against(&[policy, binding], &[namespace("new")]), ["error denied-by-policy"]);

    let strict = [
        namespace("strict").with("metadata.labels[pod-security.kubernetes.io/enforce]", "restricted"),
        deployment("strict/app"),
    ];
    assert_eq!(verdicts(&Project::offline(), "--target generic", &strict), ["error pod-security-violation"]);
    assert_eq!(verdicts(&Project::offline(), "--target openshift", &strict), NONE);
}

#[test]
fn a_subscription_waits_for_a_neighbour_that_fails() {
    let subscription = |name: &str| {
        let spec = json!({"name": name, "source": "index", "sourceNamespace": "default"});
        object("operators.coreos.com/v1alpha1", "Subscription", &format!("default/{name}")).with("spec", spec)
    };
    let failure = json!({"type": "ResolutionFailed", "status": "True", "reason": "ConstraintsNotSatisfiable",
        "message": "constraints not satisfiable: no operators found in package old, subscription old exists"});
    let neighbours = ["innocent", "old"].map(|name| subscription(name).with("status.conditions", [failure.clone()]));
    let project = on_cluster(&neighbours);
    let check =
        |objects: &[Value]| project.manifests("in.yaml", objects).run("check -f in.yaml --snapshot cluster.json");
    check(&[subscription("new")])
        .says("warning[unresolvable-neighbour]")
        .says("as long as it can't resolve Subscription default/old");
    check(&[subscription("new"), subscription("old")]).never_says("unresolvable-neighbour");
}

#[test]
fn helm_stops_where_bringup_goes_on() {
    let check = |project: &Project, name: &str| {
        project.run("check --snapshot cluster.json").exits(0).never_says(name);
        project.run("check --snapshot cluster.json --for helm").exits(1).says(&format!("error[{name}]"));
    };
    let stack = "version: 1\nname: s\ncomponents: [{name: a, helm: {chart: a}}, {name: b, helm: {chart: b}}]\n";
    let with_charts = |cluster: &[Value], first: Value| {
        let project = on_cluster(cluster);
        project.file("bringup.yaml", stack).chart("a", &[first]).chart("b", &[config_map("shared")]);
        project
    };
    check(&with_charts(&[], config_map("shared")), "object-in-two-releases");

    let migration = hook(job("default/migrate"), "pre-install");
    let migration = migration.with("metadata.annotations[helm.sh/hook-delete-policy]", "hook-succeeded");
    let failed = migration.clone().with("status.conditions", json!([{"type": "Failed", "status": "True"}]));
    check(&with_charts(&[failed], migration), "failed-hook-left-behind");

    let manifest = object("policy/v1beta1", "PodDisruptionBudget", "old").to_string();
    let record = json!({"name": "a", "namespace": "default", "version": 1, "info": {"status": "deployed"}, "manifest": manifest});
    check(&with_charts(&[bringup_plan::release::secret_of(&record)], config_map("own")), "release-has-removed-api");

    let stored = crd("Widget").with("status.storedVersions", ["v1"]);
    let project = with_charts(std::slice::from_ref(&stored), config_map("own"));
    project.manifests(&format!("a/crds/{}.yaml", stored.name()), &[crd("Widget").with("spec.versions[0].name", "v2")]);
    project.run("check --snapshot cluster.json").exits(1).says("crd-loses-data");
    project.run("check --snapshot cluster.json --for helm").says("crd-not-upgraded").never_says("crd-loses-data");
}
