//! What the ResourceQuota admission plugin counts, and which quotas count it.

use bringup_model::{ApiResource, Json, Quantity, Requirement, kinds};
use bringup_plan::resources::{self, Amounts, amounts};
use serde_json::{Value, json};

/// A quota that caps one of these admits only containers that state it.
const MUST_BE_STATED: [&str; 6] = ["cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"];
/// The kinds that a quota may name without `count/`.
const COUNTED_BY_NAME: [&str; 7] =
    ["pods", "services", "secrets", "configmaps", "persistentvolumeclaims", "replicationcontrollers", "resourcequotas"];

pub(crate) fn is_scoped(quota: &Value) -> bool {
    !quota.items("spec.scopes").is_empty() || !quota.items("spec.scopeSelector.matchExpressions").is_empty()
}

pub(crate) fn covers_pod(quota: &Value, spec: &Value) -> bool {
    let listed: Vec<_> =
        quota.texts("spec.scopes").map(|name| json!({"scopeName": name, "operator": "Exists"})).collect();
    listed.iter().chain(quota.items("spec.scopeSelector.matchExpressions")).all(|scope| {
        match scope.text_or_empty("scopeName") {
            "Terminating" => spec.has("activeDeadlineSeconds"),
            "NotTerminating" => !spec.has("activeDeadlineSeconds"),
            "BestEffort" => is_best_effort(spec),
            "NotBestEffort" => !is_best_effort(spec),
            "PriorityClass" => Requirement::of(scope).accepts(spec.text("priorityClassName")),
            "CrossNamespacePodAffinity" => looks_across_namespaces(spec),
            _ => false,
        }
    })
}

fn is_best_effort(spec: &Value) -> bool {
    let sides = resources::containers(spec)
        .chain([spec])
        .flat_map(|it| [it.at("resources.requests"), it.at("resources.limits")]);
    sides.flat_map(|side| [&side["cpu"], &side["memory"]]).all(|amount| Quantity::of(amount) <= Some(Quantity::ZERO))
}

fn looks_across_namespaces(spec: &Value) -> bool {
    [spec.at("affinity.podAffinity"), spec.at("affinity.podAntiAffinity")].into_iter().any(|affinity| {
        let preferred = affinity.items("preferredDuringSchedulingIgnoredDuringExecution").iter();
        let mut terms =
            preferred.map(|it| &it["podAffinityTerm"]).chain(affinity.items(bringup_plan::placement::REQUIRED));
        terms.any(|term| term.has("namespaceSelector") || !term.items("namespaces").is_empty())
    })
}

/// The capped resources that some container leaves unstated, each with those containers.
pub(crate) fn unstated<'a>(quota: &Value, spec: &'a Value) -> Vec<(&'static str, Vec<&'a str>)> {
    let has_pod_level = ["resources.requests", "resources.limits"].iter().any(|it| spec.entries(it).next().is_some());
    let capped = MUST_BE_STATED.into_iter().filter(|name| !has_pod_level && !quota.at("spec.hard")[name].is_null());
    let lacking = |name: &'static str| {
        let (side, resource) = name.split_once('.').unwrap_or(("requests", name));
        let silent = resources::containers(spec).filter(|container| container["resources"][side][resource].is_null());
        (name, silent.map(|container| container.text_or_empty("name")).collect::<Vec<_>>())
    };
    capped.map(lacking).filter(|(_, containers)| !containers.is_empty()).collect()
}

pub(crate) fn pod_usage(spec: &Value) -> Amounts {
    let mut usage: Amounts = ["pods", "count/pods"].map(|name| (name.to_owned(), Quantity::whole(1))).into();
    for (resource, amount) in resources::requests(spec) {
        usage.insert(format!("requests.{resource}"), amount);
        if !resources::is_extended(&resource) {
            usage.insert(resource, amount);
        }
    }
    let limits = resources::limits(spec).into_iter().filter(|(resource, _)| !resources::is_extended(resource));
    usage.extend(limits.map(|(resource, amount)| (format!("limits.{resource}"), amount)));
    usage
}

/// What an object other than a pod takes of a quota that has no scope.
pub(crate) fn object_usage(resource: &ApiResource, object: &Value) -> Amounts {
    let (one, kind, plural) = (Quantity::whole(1), &resource.kind, &resource.plural);
    let mut usage = Amounts::new();
    usage.insert(format!("count/{plural}.{}", kind.group).trim_end_matches('.').to_owned(), one);
    if kind.group.is_empty() && COUNTED_BY_NAME.contains(&plural.as_str()) {
        usage.insert(plural.clone(), one);
    }
    if *kind == kinds::SERVICE {
        let is_balanced = object.at("spec.type") == "LoadBalancer";
        let gets_ports = object.at("spec.type") == "NodePort"
            || is_balanced && object.at("spec.allocateLoadBalancerNodePorts") != false;
        let ports = object.items("spec.ports").iter().filter(|port| gets_ports || is_balanced && port.has("nodePort"));
        usage.insert("services.nodeports".to_owned(), ports.map(|_| one).sum());
        usage.insert("services.loadbalancers".to_owned(), one * u64::from(is_balanced));
    } else if *kind == kinds::CLAIM {
        let size = amounts(object.at("spec.resources.requests")).remove("storage").unwrap_or_default();
        usage.insert("requests.storage".to_owned(), size);
        if let Some(class) = object.text("spec.storageClassName") {
            usage.insert(format!("{class}.storageclass.storage.k8s.io/requests.storage"), size);
            usage.insert(format!("{class}.storageclass.storage.k8s.io/persistentvolumeclaims"), one);
        }
    }
    usage
}

/// The resources for which `more` on top of `used` is over the cap. One that isn't asked for may be over it already.
pub(crate) fn exceeded(quota: &Value, used: &Amounts, more: &Amounts) -> Vec<String> {
    let is_over = |(name, cap): &(String, Quantity)| {
        let asked = more.get(name).copied().unwrap_or_default();
        asked > Quantity::ZERO && used.get(name).copied().unwrap_or_default() + asked > *cap
    };
    amounts(quota.at("spec.hard")).into_iter().filter(is_over).map(|(name, _)| name).collect()
}
