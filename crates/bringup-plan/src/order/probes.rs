//! Objects whose dry run shows whether a webhook answers.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{ApiResource, Json, Operator, Schema, kinds};
use serde_json::{Value, json};

use crate::PlanData;
use crate::webhook::{Probe, Request, Webhook};

const NAME: &str = "bringup-probe";
const MAX_CANDIDATES: usize = 6;

/// One probe for each backend of these webhooks.
pub(super) fn all_for(plan: &PlanData, webhooks: &[&Webhook], namespaces: &BTreeMap<String, Value>) -> Vec<Probe> {
    let backends: BTreeSet<_> = webhooks.iter().map(|webhook| webhook.service()).collect();
    let probe = |backend| {
        let served: Vec<_> = webhooks.iter().copied().filter(|webhook| webhook.service() == backend).collect();
        Probe {
            webhooks: served.iter().map(|webhook| webhook.name().to_owned()).collect(),
            candidates: candidates(plan, &served, namespaces),
        }
    };
    backends.into_iter().map(probe).collect()
}

fn candidates(
    plan: &PlanData,
    webhooks: &[&Webhook],
    namespaces: &BTreeMap<String, Value>,
) -> Vec<(ApiResource, Value)> {
    let mut found = Vec::new();
    for webhook in webhooks {
        let covered = plan.apis.iter().filter(|resource| webhook.covers(resource, "CREATE"));
        // Another version would go through the conversion webhook as well.
        for resource in covered.filter(|resource| plan.apis.preferred(&resource.kind) == Some(resource)) {
            let own = plan.items.of_kind(&resource.kind).find(|(_, item)| item.resource.as_ref() == Some(resource));
            let own = own.filter(|_| plan.crd(&resource.kind).is_some()).map(|(_, item)| item.body.clone());
            let rank = if own.is_some() { 1 } else { 2 * usize::from(plan.crd(&resource.kind).is_some()) };
            let Some(mut object) = own.or_else(|| smallest(plan, resource)) else { continue };
            object["apiVersion"] = resource.api_version().into();
            object["kind"] = resource.kind.kind.as_ref().into();
            object["metadata"] = json!({"name": NAME, "labels": labels_for(webhook)});
            let is_received = |namespace_labels| {
                webhook.receives(Request { resource, object: &object, operation: "CREATE", namespace_labels })
            };
            if resource.namespaced {
                let mut taken = namespaces.iter().filter(|(_, labels)| is_received(labels)).map(|(name, _)| name);
                // It is there from the start, and so is its service account.
                let Some(namespace) = taken.clone().find(|name| *name == "default").or_else(|| taken.next()) else {
                    continue;
                };
                object["metadata"]["namespace"] = namespace.as_str().into();
            } else if !is_received(&Value::Null) {
                continue;
            }
            found.push((rank, resource.clone(), object));
        }
    }
    found.sort_by_key(|(rank, ..)| *rank);
    found.into_iter().take(MAX_CANDIDATES).map(|(_, resource, object)| (resource, object)).collect()
}

fn labels_for(webhook: &Webhook) -> Value {
    let wanted = webhook.objects.0.iter().filter(|it| matches!(it.operator, Operator::In | Operator::Exists));
    wanted.map(|it| (it.key.clone(), it.values.first().map_or(NAME, String::as_str))).collect()
}

/// The least that the server should take as valid.
fn smallest(plan: &PlanData, resource: &ApiResource) -> Option<Value> {
    if let Some(crd) = plan.crd(&resource.kind) {
        return Some(required_fields(Schema::of_crd(crd, &resource.version)?)).filter(Value::is_object);
    }
    let container = json!({"name": "probe", "image": NAME, "securityContext": {
        "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]},
        "runAsNonRoot": true,
        "seccompProfile": {"type": "RuntimeDefault"},
    }});
    let labels = json!({"app": NAME});
    let template = |restart| json!({"metadata": {"labels": labels}, "spec": {"containers": [container], "restartPolicy": restart}});
    let kind = &resource.kind;
    let spec = if [&kinds::DEPLOYMENT, &kinds::DAEMON_SET, &kinds::STATEFUL_SET].contains(&kind) {
        json!({"selector": {"matchLabels": labels}, "template": template("Always")})
    } else if *kind == kinds::JOB {
        json!({"template": template("Never")})
    } else if *kind == kinds::POD {
        template("Never")["spec"].take()
    } else if *kind == kinds::SERVICE {
        json!({"ports": [{"port": 80}]})
    } else if *kind == kinds::CLAIM {
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}})
    } else if kind.to_string() == "Ingress.networking.k8s.io" {
        json!({"defaultBackend": {"service": {"name": NAME, "port": {"number": 80}}}})
    } else {
        return [&kinds::CONFIG_MAP, &kinds::SECRET, &kinds::SERVICE_ACCOUNT].contains(&kind).then(|| json!({}));
    };
    Some(json!({"spec": spec}))
}

fn required_fields(schema: Schema) -> Value {
    let node = schema.node;
    if let Some(given) = node.get("default").or(node.items("enum").first()) {
        return given.clone();
    }
    match node.text_or_empty("type") {
        "object" => {
            node.texts("required").filter_map(|name| Some((name, required_fields(schema.field(name)?)))).collect()
        }
        "array" => {
            schema.item().filter(|_| node.number("minItems") > Some(0)).map(required_fields).into_iter().collect()
        }
        "string" => "probe".into(),
        "boolean" => false.into(),
        _ => node.get("minimum").cloned().unwrap_or(1.into()),
    }
}
