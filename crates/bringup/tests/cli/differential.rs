//! The local verdicts, which no dry run backs, held against a real API server and scheduler.

use std::collections::BTreeMap;

use bringup_check as check;
use bringup_check::{Answers, Purpose};
use bringup_cluster::{Access, Cluster, Write};
use bringup_knowledge::Knowledge;
use bringup_model::{Component, Finding, GroupKind, Json, Object, Origin, Stack};
use bringup_plan::UncheckedPlan;
use bringup_sandbox::{Options, Sandbox};
use serde_json::{Value, json};

use crate::dice::Dice;
use crate::harness::sandbox;
use crate::objects::{With, namespace, object};

pub(crate) struct Judge {
    cluster: Cluster,
    facts: bringup_plan::Facts,
    knowledge: Knowledge,
}

impl Judge {
    pub(crate) async fn on(sandbox: &Sandbox) -> Self {
        let access = Access { kubeconfig: Some(sandbox.kubeconfig().to_owned()), ..Access::default() };
        let cluster = Cluster::connect(&access).unwrap();
        let mut facts = cluster.facts().await.unwrap();
        cluster.read(bringup_plan::wanted_first(&[]), &mut facts).await.unwrap();
        Self { cluster, facts, knowledge: Knowledge::builtin() }
    }

    /// The errors that the cluster's facts alone lead to.
    pub(crate) async fn errors(&self, body: &Value) -> Vec<Finding> {
        let component =
            Component { objects: vec![Object::new(body.clone(), Origin::Generated)], ..Component::default() };
        let (stack, mut facts) = (Stack { components: vec![component], ..Stack::default() }, self.facts.clone());
        self.cluster.read(bringup_plan::wanted_next(&stack, &facts, &self.knowledge), &mut facts).await.unwrap();
        let mut plan = UncheckedPlan::offline(stack, facts, self.knowledge.clone(), bringup_plan::Options::default());
        let mut answers = Answers::default();
        while let queries @ [_, ..] = check::wanted(&plan, &answers).as_slice() {
            answers.read.extend(queries.iter().cloned());
            plan.read(queries.to_vec(), &self.cluster).await.unwrap();
        }
        let findings = check::grade(&plan, check::judge(&plan, &answers, Purpose::Check), Purpose::Check);
        findings.into_iter().filter(Finding::is_error).collect()
    }

    pub(crate) async fn refusal(&self, body: &Value) -> Option<String> {
        let resource = self.facts.apis.preferred(&GroupKind::of(body)).unwrap();
        self.cluster.apply(resource, body, &Write::DRY_RUN).await.err().map(|error| error.message)
    }
}

fn sized(dice: &mut Dice, container: Value) -> Value {
    let amounts = json!({
        "resources.requests.cpu": ["0", "100m", "500m", 1, "2"],
        "resources.limits.cpu": ["2", "3", 4],
        "resources.requests.memory": ["64Mi", "1Gi"],
        "resources.limits.memory": ["1Gi", "3Gi"],
    });
    let container = dice.vary(container, 2, &amounts);
    dice.vary(container, 5, &json!({"resources.limits[nvidia.com/gpu]": [1, 2, 4]}))
}

fn pod(place: &str, dice: &mut Dice, mut container: impl FnMut(&mut Dice, Value) -> Value) -> Value {
    let mut named = |dice: &mut Dice, name: &str| container(dice, json!({"name": name, "image": "example.test/app:1"}));
    let mut pod = object("v1", "Pod", place).with("spec.containers", json!([named(dice, "main")]));
    if dice.one_in(3) {
        let sidecar = dice.pick(&json!([null, "Always"]));
        pod = pod.with(
            "spec.initContainers",
            json!([named(dice, "first").with("restartPolicy", sidecar), named(dice, "second")]),
        );
    }
    pod
}

fn guarded_pod(place: &str, dice: &mut Dice) -> Value {
    let container = |dice: &mut Dice, container: Value| {
        let tight = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
        let loosened = json!({
            "securityContext.capabilities.add": [["NET_BIND_SERVICE"], ["CHOWN"], ["SYS_ADMIN"]],
            "securityContext.capabilities.drop": [["KILL"]],
            "securityContext.runAsUser": [0, 1000],
            "securityContext.runAsNonRoot": [true, false],
            "securityContext.seccompProfile.type": ["RuntimeDefault", "Unconfined"],
            "securityContext.appArmorProfile.type": ["RuntimeDefault", "Unconfined"],
            "securityContext.seLinuxOptions": [{"type": "container_engine_t"}, {"type": "spc_t"}, {"level": "s0"}],
            "securityContext": [{"privileged": true}, {}],
        });
        let container = sized(dice, container.with("securityContext", tight));
        dice.vary(container, 16, &loosened)
    };
    let context = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    let pod = pod(place, dice, container).with("spec.securityContext", context);
    let pod =
        dice.vary(pod, 3, &json!({"spec.activeDeadlineSeconds": [60], "spec.priorityClassName": ["high", "low"]}));
    let loosened = json!({
        "spec.hostNetwork": [true],
        "spec.hostPID": [true],
        "spec.containers[0].ports": [[{"containerPort": 80}], [{"containerPort": 80, "hostPort": 80}]],
        "spec.containers[0].livenessProbe": [{"tcpSocket": {"port": 80, "host": "localhost"}}],
        "spec.volumes": [[{"name": "v", "hostPath": {"path": "/dev"}}], [{"name": "v", "emptyDir": {}}], [{"name": "v", "nfs": {"server": "localhost", "path": "/"}}]],
        "spec.securityContext": [{}, {"runAsNonRoot": true}],
        "spec.securityContext.sysctls": [[{"name": "net.ipv4.tcp_keepalive_time", "value": "1"}], [{"name": "kernel.msgmax", "value": "1"}]],
    });
    dice.vary(pod, 14, &loosened)
}

fn rules_of(name: &str, dice: &mut Dice) -> Vec<Value> {
    let levels = json!({
        "metadata.labels[pod-security.kubernetes.io/enforce]": ["privileged", "baseline", "restricted"],
        "metadata.labels[pod-security.kubernetes.io/enforce-version]": ["latest", "latest", "v1.21", "v1.24", "v1.30"],
    });
    let caps = json!({
        "spec.hard.cpu": [3], "spec.hard[requests.memory]": ["2Gi"], "spec.hard[limits.cpu]": [4, 8],
        "spec.hard[requests.nvidia.com/gpu]": [0, 2],
    });
    let scopes = json!({"spec.scopeSelector.matchExpressions": [
        [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}],
        [{"scopeName": "PriorityClass", "operator": "NotIn", "values": ["high"]}],
        [{"scopeName": "PriorityClass", "operator": "DoesNotExist"}],
        [{"scopeName": "Terminating", "operator": "Exists"}],
        [{"scopeName": "NotBestEffort", "operator": "Exists"}],
    ]});
    let ranges = json!([
        [{"type": "Container", "default": {"cpu": "1", "memory": "1Gi"}}],
        [{"type": "Container", "defaultRequest": {"cpu": "200m", "memory": "128Mi"}}],
        [{"type": "Container", "min": {"cpu": "200m"}, "max": {"cpu": "3", "memory": "2Gi"}}],
        [{"type": "Container", "default": {"cpu": "2"}, "maxLimitRequestRatio": {"cpu": "4"}}],
        [{"type": "Container", "default": {"cpu": "2"}}, {"type": "Pod", "max": {"cpu": "4"}, "min": {"memory": "100Mi"}}],
    ]);
    let quota = object("v1", "ResourceQuota", &format!("{name}/budget")).with("spec.hard.pods", 5);
    let quota = dice.vary(quota, 3, &caps);
    let mut all = vec![dice.vary(namespace(name), 1, &levels), dice.vary(quota, 2, &scopes)];
    all.extend(
        (!dice.one_in(3))
            .then(|| object("v1", "LimitRange", &format!("{name}/range")).with("spec.limits", dice.pick(&ranges))),
    );
    all
}

#[tokio::test(flavor = "multi_thread")]
async fn pod_admission_is_judged_as_the_api_server_judges_it() {
    const NAMESPACES: usize = 24;
    let dice = &mut Dice(1);
    let classes = ["high", "low"].map(|name| object("scheduling.k8s.io/v1", "PriorityClass", name).with("value", 10));
    let seed = (0..NAMESPACES).flat_map(|index| rules_of(&format!("team-{index}"), dice)).chain(classes).collect();
    let sandbox = sandbox(Options { seed, cpu_nodes: 0, gpu_nodes: 0, ..Options::default() }).await;
    let judge = Judge::on(&sandbox).await;
    let mut outcomes: BTreeMap<&str, usize> = BTreeMap::new();
    let mut disagreements = Vec::new();
    for index in 0..NAMESPACES {
        sandbox
            .admin()
            .wait_for(&format!("/api/v1/namespaces/team-{index}/serviceaccounts/default"), |_| true)
            .await
            .unwrap();
        for _ in 0..20 {
            let pod = guarded_pod(&format!("team-{index}/app"), dice);
            let (errors, refusal) = tokio::join!(judge.errors(&pod), judge.refusal(&pod));
            let expected = match refusal.as_deref() {
                None => "none",
                Some(words) if words.contains("violates PodSecurity") => "pod-security-violation",
                Some(words) if words.contains("must specify") => "quota-needs-requests",
                Some(words) if words.contains("exceeded quota") => "quota-exceeded",
                Some(words) if words.contains("hostNetwork") => "invalid-value",
                Some(_) => "limit-range-violation",
            };
            let agrees =
                if refusal.is_none() { errors.is_empty() } else { errors.iter().any(|it| it.rule.name == expected) };
            disagreements
                .extend((!agrees).then(|| format!("the server said {refusal:?}, and the check {errors:?}, of {pod}")));
            *outcomes.entry(expected).or_default() += 1;
        }
    }
    println!("{outcomes:?}");
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    outcomes.remove("invalid-value");
    assert!(outcomes.len() == 5 && outcomes.values().all(|count| *count >= 10), "{outcomes:?}");
}

fn node(index: usize, dice: &mut Dice) -> Value {
    let name = format!("node-{index}");
    let room = json!({"cpu": dice.pick(&json!([4, 8, 16])), "memory": "32Gi", "pods": 110, "nvidia.com/gpu": dice.pick(&json!([0, 4, 8]))});
    let node = object("v1", "Node", &name).with("metadata.labels[kubernetes.io/hostname]", name).with(
        "status",
        json!({"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}),
    );
    let traits = json!({
        "metadata.labels.pool": ["a", "b"],
        "metadata.labels.rank": ["1", "5"],
        "spec.taints": [
            [{"key": "gpu", "value": "yes", "effect": "NoSchedule"}],
            [{"key": "gpu", "effect": "NoExecute"}],
            [{"key": "team", "value": "x", "effect": "NoSchedule"}, {"key": "spot", "effect": "PreferNoSchedule"}],
        ],
    });
    dice.vary(node, 1 + index % 2, &traits).with("spec.unschedulable", index == 3)
}

fn choosy_pod(place: &str, dice: &mut Dice) -> Value {
    let term = |key, operator, values: &[&str]| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
    let required = |terms: Value| json!({"requiredDuringSchedulingIgnoredDuringExecution": terms});
    let wishes = json!({
        "metadata.labels.app": ["one", "two"],
        "spec.nodeSelector.pool": ["a", "b", "c"],
        "spec.tolerations": [
            [{"operator": "Exists"}],
            [{"key": "gpu", "operator": "Exists"}],
            [{"key": "gpu", "value": "yes", "effect": "NoSchedule"}],
            [{"key": "gpu", "value": "no"}, {"key": "team", "value": "x"}],
        ],
        "spec.affinity.nodeAffinity": [
            required(json!({"nodeSelectorTerms": [term("rank", "Gt", &["2"])]})),
            required(json!({"nodeSelectorTerms": [term("pool", "NotIn", &["a"]), term("rank", "Lt", &["2"])]})),
            required(json!({"nodeSelectorTerms": [term("pool", "DoesNotExist", &[])]})),
            required(json!({"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node-1"]}]}]})),
        ],
        "spec.affinity.podAntiAffinity": [required(json!([{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "one"}}}]))],
        "spec.containers[0].ports": [
            [{"containerPort": 80, "hostPort": 80}],
            [{"containerPort": 80, "hostPort": 80, "protocol": "UDP"}],
            [{"containerPort": 80, "hostPort": 80, "hostIP": "127.0.0.2"}],
        ],
    });
    let pod = pod(place, dice, sized);
    let pod = dice.vary(pod, 3, &wishes);
    dice.vary(pod, 6, &json!({
        "spec.affinity.podAffinity": [
            required(json!([{"topologyKey": "pool", "labelSelector": {"matchLabels": {"app": "two"}}}])),
            required(json!([{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "two"}}}])),
            required(json!([{"topologyKey": "rank", "labelSelector": {"matchLabels": {"app": "none"}}}])),
        ],
}))
}

#[tokio::test(flavor = "multi_thread")]
async fn placement_is_judged_as_the_scheduler_judges_it() {
    let dice = &mut Dice(2);
    let sandbox =
        sandbox(Options { seed: (0..8).map(|index| node(index, dice)).collect(), ..Options::default() }).await;
    let (judge, admin) = (Judge::on(&sandbox).await, sandbox.admin());
    let mut placed = 0;
    for index in 0..150 {
        let (pod, path) =
            (choosy_pod(&format!("default/pod-{index}"), dice), format!("/api/v1/namespaces/default/pods/pod-{index}"));
        let errors = judge.errors(&pod).await;
        admin.apply(&pod).await.unwrap();
        let judged = admin.wait_for(&path, |pod| pod.condition("PodScheduled").is_some()).await.unwrap();
        let verdict = judged.condition("PodScheduled").unwrap();
        assert_eq!(
            judged.holds("PodScheduled"),
            errors.is_empty(),
            "the scheduler said {verdict}, and the check {errors:#?}, of {pod}"
        );
        if errors.is_empty() {
            placed += 1;
        } else {
            admin.delete(&path).await.unwrap();
        }
    }
    println!("{placed} of 150 were placed");
    assert!((25..=125).contains(&placed), "{placed}");
}
