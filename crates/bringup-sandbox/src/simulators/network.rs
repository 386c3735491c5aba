//! Gives Services their endpoints, and load balancers and Ingresses their addresses.

use bringup_model::Json;
use serde_json::{Value, json};

use super::tick::{Tick, digest};
use crate::Assumed;
use crate::cluster::{ENDPOINT_SLICES, INGRESSES, SERVICES, Verb, describe, is_ready, uid};

pub(super) fn run(tick: &mut Tick) {
    for service in tick.world.all(SERVICES).filter(|service| !service.is_terminating()) {
        if service.has("spec.selector") && service.at("spec.type") != "ExternalName" {
            tick.write("endpointslice-controller", Verb::Apply, ENDPOINT_SLICES, slice(tick, service));
        }
        if service.at("spec.type") == "LoadBalancer" {
            give_address(tick, SERVICES, "Service", service);
        }
    }
    for ingress in tick.world.all(INGRESSES) {
        give_address(tick, INGRESSES, "Ingress", ingress);
    }
}

fn give_address(tick: &mut Tick, collection: &'static str, kind: &str, object: &Value) {
    if !object.has("status.loadBalancer.ingress") && tick.has_lasted(object, "address", tick.options.pod_start) {
        tick.shared.assume(Assumed::PlatformProvides, describe(kind, object), "gets an address from a load balancer");
        let status = json!({"loadBalancer": {"ingress": [{"ip": tick.address(object)}]}});
        tick.set_status("cloud-controller-manager", collection, object, status);
    }
}

/// The real controller can't do this: pods have loopback addresses here, which only a slice of type `FQDN` may hold.
fn slice(tick: &Tick, service: &Value) -> Value {
    let is_live =
        |pod: &&Value| pod.has("status.podIP") && !matches!(pod.text("status.phase"), Some("Succeeded" | "Failed"));
    let pods: Vec<_> = tick.world.pods_of(service).filter(is_live).take(100).collect();
    let endpoints = pods.iter().map(|pod| {
        let ready = is_ready(pod) || service.is_true("spec.publishNotReadyAddresses");
        json!({
            "addresses": [pod.at("status.podIP")],
            "conditions": {"ready": ready, "serving": pod.holds("Ready"), "terminating": pod.is_terminating()},
            "nodeName": pod.at("spec.nodeName"),
            "targetRef": {"kind": "Pod", "namespace": pod.namespace(), "name": pod.name(), "uid": uid(pod)},
        })
    });
    let ports = service.items("spec.ports").iter().filter_map(|port| {
        let mut declared =
            pods.iter().flat_map(|pod| pod.items("spec.containers")).flat_map(|container| container.items("ports"));
        let number = port
            .number("targetPort")
            .or_else(|| declared.find(|named| named["name"] == port["targetPort"])?.number("containerPort"))?;
        Some(json!({"name": port.text_or_empty("name"), "protocol": port["protocol"], "port": number}))
    });
    let mut metadata =
        tick.owned_by(SERVICES, service, service.namespace(), &format!("{}-{}", service.name(), digest(uid(service))));
    metadata["labels"] = json!({"kubernetes.io/service-name": service.name(), "endpointslice.kubernetes.io/managed-by": "bringup-sandbox"});
    json!({"metadata": metadata, "addressType": "FQDN", "endpoints": endpoints.collect::<Value>(), "ports": ports.collect::<Value>()})
}
