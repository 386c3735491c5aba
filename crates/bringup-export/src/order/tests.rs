use bringup_knowledge::Knowledge;
use bringup_model::{Component, Hook, Json, Release, Role, Source, Spanned, Stack, read_objects};
use bringup_plan::{Because, Facts, Gate, Options, settle_namespaces};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

const COMPONENTS: usize = 4;

fn object(api_version: &str, kind: &str, name: &str, rest: &Value) -> Value {
    let mut object =
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "shared"}});
    rest.entries("").for_each(|(key, value)| object[key] = value.clone());
    object
}

fn crd(kind: &str) -> Value {
    let plural = kind.to_lowercase() + "s";
    let versions = json!([{"name": "v1", "served": true, "storage": true}]);
    let spec = json!({"group": "example.test", "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions});
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &format!("{plural}.example.test"),
        &json!({"spec": spec}),
    )
}

fn workload(kind: &str, name: &str, settings: &str) -> Value {
    let container = json!({"name": "main", "image": name, "envFrom": [{"configMapRef": {"name": settings}}]});
    let mut pod = json!({"containers": [container], "priorityClassName": "system-node-critical"});
    pod["restartPolicy"] = if kind == "Job" { "Never" } else { "Always" }.into();
    let spec = json!({"template": {"metadata": {"labels": {"app": name}}, "spec": pod}});
    object(if kind == "Job" { "batch/v1" } else { "apps/v1" }, kind, name, &json!({"spec": spec}))
}

fn hook(name: &str, settings: &str, event: &str) -> Value {
    let mut job = workload("Job", name, settings);
    job["metadata"]["annotations"] = json!({"helm.sh/hook": event});
    job
}

fn webhook(name: &str, resource: &str) -> [Value; 3] {
    let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": [resource]});
    let entry =
        json!({"name": name, "clientConfig": {"service": {"namespace": "shared", "name": name}}, "rules": [rule]});
    [
        object(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            name,
            &json!({"webhooks": [entry]}),
        ),
        object("v1", "Service", name, &json!({"spec": {"selector": {"app": name}}})),
        workload("Deployment", name, "one"),
    ]
}

/// A little of every kind of dependency.
fn pool() -> Vec<Value> {
    let empty = |api_version, kind, name| object(api_version, kind, name, &Value::Null);
    let plain = [
        crd("Widget"),
        crd("Gadget"),
        empty("example.test/v1", "Widget", "first"),
        empty("example.test/v1", "Gadget", "second"),
        empty("v1", "Namespace", "shared"),
        empty("v1", "ConfigMap", "one"),
        empty("v1", "ConfigMap", "two"),
        workload("Deployment", "app", "two"),
        workload("Job", "task", "one"),
        hook("before", "two", "pre-install"),
        hook("after", "one", "post-install"),
        hook("both", "one", "pre-install,post-install"),
        object(
            "operators.coreos.com/v1alpha1",
            "Subscription",
            "gpu",
            &json!({"spec": {"name": "gpu-operator-certified"}}),
        ),
        empty("nvidia.com/v1", "ClusterPolicy", "policy"),
    ];
    plain.into_iter().chain(webhook("guard", "widgets")).chain(webhook("gate", "pods")).collect()
}

/// `homes` gives each object its component, and one past the last leaves it out.
fn plan_of(objects: &[Value], homes: &[usize], charts: &[bool], needs: &[(usize, usize)]) -> Plan {
    planned(stack_of(objects, homes, charts, needs))
}

fn stack_of(objects: &[Value], homes: &[usize], charts: &[bool], needs: &[(usize, usize)]) -> Stack {
    let component = |index: usize| {
        let own = objects.iter().zip(homes).filter(|(_, home)| **home == index).map(|(object, _)| object.to_string());
        let source = Source::new("objects", own.collect::<Vec<_>>().join("\n---\n"));
        let (name, mut objects) = (format!("c{index}"), read_objects(&source).unwrap().0);
        objects.iter_mut().for_each(|it| it.role = Hook::of(&it.body).map_or(Role::Ordinary, Role::Hook));
        let needed = needs.iter().filter(|(from, to)| *to == index && from < to);
        Component {
            release: charts[index].then(|| Release {
                name: name.clone(),
                namespace: "shared".to_owned(),
                ..Release::default()
            }),
            needs: needed.map(|(from, _)| Spanned { value: format!("c{from}"), span: source.span(0..0) }).collect(),
            namespace: Some("shared".to_owned()),
            name,
            objects,
            ..Component::default()
        }
    };
    Stack { components: (0..charts.len()).map(component).collect(), ..Stack::default() }
}

fn planned(mut stack: Stack) -> Plan {
    let facts = Facts::assumed(Some("gke".to_owned()), None);
    settle_namespaces(&mut stack, &facts);
    Plan::new(stack, facts, Knowledge::builtin(), Options::default())
}

/// The steps that write something, and that this one stands for.
fn writers(plan: &Plan, step: StepId) -> Vec<StepId> {
    match plan.graph[step].item() {
        Some(_) => vec![step],
        None => plan.graph.edges_into(step).flat_map(|edge| writers(plan, edge.from)).collect(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_edge_is_implied_by_the_order_of_parts(
        homes in prop::collection::vec(0..=COMPONENTS, pool().len()),
        charts in prop::collection::vec(any::<bool>(), COMPONENTS),
        needs in prop::collection::vec((0..COMPONENTS, 0..COMPONENTS), 0..2),
    ) {
        let plan = plan_of(&pool(), &homes, &charts, &needs);
        let order = Order::of(&plan);
        let mut exported = Precedence::new(order.slices.len());
        for later in 0..order.slices.len() {
            for earlier in order.precedence.direct_predecessors(later) {
                prop_assert!(earlier < later && exported.put_before(earlier, later));
            }
        }
        let slice_of = |step| order.slice_of(step).unwrap();
        for edge in plan.graph.edges.iter().filter(|edge| edge.strength > Strength::Hint && plan.graph[edge.to].item().is_some()) {
            let is_told = order.dropped.iter().any(|it| std::ptr::eq(*it, edge));
            prop_assert!(!is_told || edge.gate == Gate::Ready);
            if is_told || phase::is_irrelevant_early(edge, order.phases[edge.to.0]) {
                continue;
            }
            for from in writers(&plan, edge.from) {
                // Of the edges within a part, none may be one whose breach gets a write refused.
                let (first, second) = (order.phases[from.0], order.phases[edge.to.0]);
                let is_kept_within = match edge.because {
                    _ if edge.gate == Gate::Ready => true,
                    Because::Kind => first == Phase::Crds,
                    Because::Webhook => first < second && plan.items[plan.graph[from].item().unwrap()].hook().is_some(),
                    Because::Needs => false,
                    _ => first <= second,
                };
                let (from, to) = (slice_of(from), slice_of(edge.to));
                let is_dropped_within = !order.dropped.is_empty() && plan.graph[edge.from].item().is_none();
                prop_assert!(exported.is_before(from, to) || from == to && is_kept_within || is_dropped_within, "{edge:?}");
            }
        }
        for step in plan.graph.ids().filter(|step| plan.graph[*step].item().is_some()) {
            for (own, other) in plan.graph[step].avoids.iter().map(|webhook| (slice_of(step), slice_of(*webhook))) {
                prop_assert!(own == other || exported.is_before(own, other) || exported.is_before(other, own));
            }
        }
    }
}

#[test]
fn charts_that_need_each_other_stay_whole_if_their_crds_can_go_first() {
    let custom = |kind| object("example.test/v1", kind, "one", &Value::Null);
    let mut stack = stack_of(
        &[crd("Widget"), custom("Gadget"), crd("Gadget"), custom("Widget")],
        &[0, 0, 1, 1],
        &[true, true],
        &[],
    );
    assert_eq!(Order::of(&planned(stack.clone())).frozen.values().collect::<Vec<_>>(), [&Frozen::Split]);
    let objects = stack.components.iter_mut().flat_map(|component| &mut component.objects);
    objects.filter(|it| it.has("spec.names")).for_each(|crd| crd.role = Role::ChartCrd);
    let plan = planned(stack);
    let order = Order::of(&plan);
    assert!(order.frozen.is_empty());
    assert_eq!(order.slices.iter().map(|slice| slice.component).collect::<Vec<_>>(), [None, Some(0), Some(1), Some(0)]);
}
