//! What webhooks, aggregated APIs and kubelets say.

use std::io;
use std::time::Duration;

use bringup_model::Json;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Method, Request, Response, StatusCode};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::cluster::PODS;
use crate::{Assumed, INSTALLER, Shared, VISITOR, lock};

const BOOTSTRAP_HOST: &str = "admission.openshift.invalid";
pub(crate) const QUOTA_CRD: &str = "clusterresourcequotas.quota.openshift.io";

/// Plays OpenShift's ClusterResourceQuota admission plugin, which can't judge a request before its own CRD is served.
pub(crate) fn bootstrap_webhook() -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "sandbox-bootstrap"},
        "webhooks": [{
            "name": "clusterresourcequota.quota.openshift.io",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 15,
            "clientConfig": {"url": format!("https://{BOOTSTRAP_HOST}")},
            "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["CREATE"], "scope": "Namespaced"}],
            "matchConditions": [{"name": "users", "expression": format!("request.userInfo.username in ['{INSTALLER}', '{VISITOR}']")}],
        }],
    })
}

pub(super) async fn answer(
    shared: &Shared,
    callee: &str,
    request: Request<Incoming>,
) -> io::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let path: Vec<_> = head.uri.path().trim_matches('/').split('/').collect();
    let text = match (head.method, &path[..]) {
        (Method::POST, _) => {
            let review = serde_json::from_slice(&body.collect().await.map_err(io::Error::other)?.to_bytes())?;
            Some(answer_review(shared, callee, &review).await.to_string())
        }
        (Method::GET, ["apis", group, version]) => Some(discovery(group, version).to_string()),
        (Method::GET, ["containerLogs", namespace, pod, container]) => log(shared, namespace, pod, container),
        _ => None,
    };
    let status = if text.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
    let response = Response::builder().status(status).header("content-type", "application/json");
    response.body(text.unwrap_or_default().into()).map_err(io::Error::other)
}

async fn answer_review(shared: &Shared, callee: &str, review: &Value) -> Value {
    let mut response = if review["kind"] == "ConversionReview" {
        shared.assume(Assumed::WebhookAllows, callee, "converts between versions without changing a field");
        let mut objects = review.items("request.objects").to_vec();
        for object in objects.iter_mut().filter_map(Value::as_object_mut) {
            object.insert("apiVersion".into(), review.at("request.desiredAPIVersion").clone());
        }
        json!({"convertedObjects": objects, "result": {"status": "Success"}})
    } else if callee == BOOTSTRAP_HOST {
        stall(shared).await
    } else if let Some(owner) = missed_owner(callee, review) {
        let message = format!("{}.apps \"{}\" not found", owner.text_or_empty("kind"), owner.text_or_empty("name"));
        json!({"allowed": false, "status": {"code": 403, "message": message}})
    } else {
        shared.assume(Assumed::WebhookAllows, callee, "admits every request unchanged");
        json!({"allowed": true})
    };
    response["uid"] = review.at("request.uid").clone();
    json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response})
}

/// Kueue looks up the owner of each pod. The owner of a pod that is only tried out is one that doesn't exist.
fn missed_owner<'a>(callee: &str, review: &'a Value) -> Option<&'a Value> {
    let is_tried_pod = review.is_true("request.dryRun") && review.at("request.kind.kind") == "Pod";
    let owner = review.items("request.object.metadata.ownerReferences").first();
    owner.filter(|owner| is_tried_pod && callee.contains("kueue") && owner["apiVersion"] == "apps/v1")
}

async fn stall(shared: &Shared) -> Value {
    let served = async {
        while !lock(&shared.world).serves(QUOTA_CRD) {
            sleep(Duration::from_millis(20)).await;
        }
    };
    match timeout(Duration::from_secs(10), served).await {
        Ok(()) => json!({"allowed": true}),
        Err(_) => {
            json!({"allowed": false, "status": {"code": 403, "reason": "Forbidden", "message": "caches not synchronized"}})
        }
    }
}

/// Clients take an empty list for a broken server. A resource that can't be listed is left alone by the controllers.
fn discovery(group: &str, version: &str) -> Value {
    let resource = json!({"name": "placeholders", "singularName": "", "namespaced": false, "kind": "Placeholder", "verbs": ["get"]});
    json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": format!("{group}/{version}"), "resources": [resource]})
}

fn log(shared: &Shared, namespace: &str, pod: &str, container: &str) -> Option<String> {
    let world = lock(&shared.world);
    let pod = world.find(PODS, Some(namespace), pod)?;
    let container = pod
        .items("spec.initContainers")
        .iter()
        .chain(pod.items("spec.containers"))
        .find(|spec| spec["name"] == container)?;
    Some(
        shared
            .options
            .logs
            .get(container.text_or_empty("image"))
            .cloned()
            .unwrap_or_else(|| (shared.options.log_of)(pod)),
    )
}
