//! What a pod asks for, added up as the scheduler and the quota system add it up.

use std::collections::BTreeMap;

use bringup_model::{Json, Quantity};
use serde_json::Value;

pub type Amounts = BTreeMap<String, Quantity>;

pub const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];

pub fn amounts(list: &Value) -> Amounts {
    list.entries("").filter_map(|(name, amount)| Some((name.clone(), Quantity::of(amount)?))).collect()
}

pub fn add(sum: &mut Amounts, more: &Amounts, times: u64) {
    for (name, amount) in more {
        let entry = sum.entry(name.clone()).or_default();
        *entry = *entry + *amount * times;
    }
}

/// Whether a device plugin or an operator has to advertise it, as against the kubelet.
pub fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/")
}

/// A container's limit of memory or storage that no process can start under, with the resource's name.
pub fn starving_limit(container: &Value) -> Option<(&'static str, &Value)> {
    // The runtime's own process needs more than this before it starts the container's.
    const LEAST_MEMORY: i64 = 2 << 20;
    // A file system counts in blocks, and the container's log counts too.
    const LEAST_STORAGE: i64 = 4 << 10;
    [("memory", LEAST_MEMORY), ("ephemeral-storage", LEAST_STORAGE)].into_iter().find_map(|(resource, least)| {
        let limit = &container.at("resources.limits")[resource];
        Quantity::of(limit).filter(|it| Quantity::ZERO < *it && *it < Quantity::whole(least)).map(|_| (resource, limit))
    })
}

pub fn containers(spec: &Value) -> impl Iterator<Item = &Value> + Clone {
    CONTAINER_LISTS.into_iter().flat_map(|list| spec.items(list))
}

pub fn containers_mut(spec: &mut Value) -> impl Iterator<Item = &mut Value> {
    let lists = spec.as_object_mut().into_iter().flatten().filter(|(key, _)| CONTAINER_LISTS.contains(&key.as_str()));
    lists.filter_map(|(_, list)| list.as_array_mut()).flatten().filter(|container| container.is_object())
}

/// Gives a container this request or limit unless it has one.
pub fn default_amount(container: &mut Value, side: &str, resource: &str, amount: &Value) {
    let is_map = |value: &Value| value.is_null() || value.is_object();
    let given = &container["resources"];
    if is_map(given) && is_map(&given[side]) && given[side][resource].is_null() {
        container["resources"][side][resource] = amount.clone();
    }
}

/// The defaults that a pod gets and a template doesn't: a limit implies a request, and on the host's network each
/// port is a host port.
pub fn default_pod(spec: &mut Value) {
    let is_on_host = spec.is_true("hostNetwork");
    for container in containers_mut(spec) {
        for (resource, limit) in container.at("resources.limits").clone().entries("") {
            default_amount(container, "requests", resource, limit);
        }
        let ports = container.get_mut("ports").and_then(Value::as_array_mut).filter(|_| is_on_host);
        for port in ports.into_iter().flatten().filter(|port| port.is_object() && port.number("hostPort") < Some(1)) {
            port["hostPort"] = port["containerPort"].clone();
        }
    }
}

/// The pod's `requests` or `limits`, without its overhead. Init containers run one at a time, beside the sidecars that
/// started before them.
pub fn without_overhead(spec: &Value, side: &str) -> Amounts {
    let own = |container: &Value| amounts(&container["resources"][side]);
    let (mut running, mut peak) = (Amounts::new(), Amounts::new());
    let mut reach = |now: &Amounts| {
        for (name, amount) in now {
            let highest = peak.entry(name.clone()).or_default();
            *highest = (*highest).max(*amount);
        }
    };
    for container in spec.items("initContainers") {
        let mut now = running.clone();
        add(&mut now, &own(container), 1);
        reach(&now);
        if container["restartPolicy"] == "Always" {
            running = now;
        }
    }
    spec.items("containers").iter().for_each(|container| add(&mut running, &own(container), 1));
    reach(&running);
    peak.extend(own(spec));
    peak
}

pub fn requests(spec: &Value) -> Amounts {
    let mut sum = without_overhead(spec, "requests");
    add(&mut sum, &amounts(&spec["overhead"]), 1);
    sum
}

pub fn limits(spec: &Value) -> Amounts {
    let mut sum = without_overhead(spec, "limits");
    let mut overhead = amounts(&spec["overhead"]);
    overhead.retain(|name, _| sum.contains_key(name));
    add(&mut sum, &overhead, 1);
    sum
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_init_container_counts_beside_earlier_sidecars_only() {
        let cpu = |amount: i64, restart: Option<&str>| json!({"resources": {"requests": {"cpu": amount}}, "restartPolicy": restart});
        let total = |init| requests(&json!({"initContainers": init, "containers": [cpu(1, None)]}))["cpu"];
        assert_eq!(total([cpu(2, Some("Always")), cpu(4, None)]), Quantity::whole(6));
        assert_eq!(total([cpu(4, None), cpu(2, Some("Always"))]), Quantity::whole(4));
    }
}
