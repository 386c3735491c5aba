//! The readiness of built-in kinds.

use std::time::Duration;

use bringup_model::{Json, kinds};
use bringup_plan::status::explain;
use serde_json::Value;

use super::{Context, Verdict, workloads};

/// How long a webhook's CA bundle is waited for, once all that could inject it is ready.
const CA_PATIENCE: Duration = Duration::from_secs(10);

pub(super) fn judge(object: &Value, context: &Context) -> Verdict {
    match object.text_or_empty("kind") {
        "APIService" => condition(object, "Available"),
        "CustomResourceDefinition" => crd(object),
        "DaemonSet" | "Deployment" | "ReplicaSet" | "ReplicationController" | "StatefulSet" => {
            workloads::judge(object, context)
        }
        "Job" => workloads::job(object, context),
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => webhooks(object, context),
        "PersistentVolumeClaim" => claim(object, context),
        "Pod" => workloads::pod(object),
        "ResourceQuota" => quota(object),
        _ => Verdict::Ready,
    }
}

fn condition(object: &Value, kind: &str) -> Verdict {
    match object.condition(kind) {
        Some(condition) if condition["status"] == "True" => Verdict::Ready,
        Some(condition) => Verdict::Pending(explain(condition)),
        None => Verdict::Pending(format!("it isn't {} yet", kind.to_lowercase())),
    }
}

fn crd(crd: &Value) -> Verdict {
    match crd.condition("NamesAccepted") {
        Some(names) if names["status"] == "False" => Verdict::Failed(explain(names)),
        _ => condition(crd, "Established"),
    }
}

/// Whether a fail-closed webhook answers is beyond the object. Only a dry run tells.
fn webhooks(configuration: &Value, context: &Context) -> Verdict {
    let lacks_ca =
        |webhook: &&Value| webhook.has("clientConfig.service") && webhook.text("clientConfig.caBundle").is_none();
    match configuration.items("webhooks").iter().find(lacks_ca).map(|webhook| webhook.text_or_empty("name")) {
        None => Verdict::Ready,
        Some(name) if context.waited < CA_PATIENCE => {
            Verdict::Pending(format!("the webhook `{name}` has no CA bundle yet"))
        }
        Some(name) => Verdict::Unverified(format!("nothing gave the webhook `{name}` a CA bundle")),
    }
}

fn claim(claim: &Value, context: &Context) -> Verdict {
    let class = claim.text("spec.storageClassName").map(|name| kinds::STORAGE_CLASS.named(None, name));
    let class = class.and_then(|key| context.related.get(&key));
    match claim.text_or_empty("status.phase") {
        "Bound" => Verdict::Ready,
        "Lost" => Verdict::Failed("its volume is lost".to_owned()),
        // It stays pending by design until a pod uses it, and then that pod's readiness shows the outcome.
        _ if class.is_some_and(|class| class["volumeBindingMode"] == "WaitForFirstConsumer") => Verdict::Ready,
        _ => Verdict::Pending("it isn't bound yet".to_owned()),
    }
}

/// Until usage is known, the server refuses what the quota counts with "status unknown for quota".
fn quota(quota: &Value) -> Verdict {
    // The quota controller learns of a new kind only every 30 s, so its count isn't waited for.
    let is_counted =
        |(name, _): (&String, &Value)| name.starts_with("count/") || quota.at("status.used").get(name).is_some();
    let is_known = quota.entries("spec.hard").all(is_counted)
        && quota.entries("spec.hard").all(|(name, limit)| quota.at("status.hard")[name] == *limit);
    if is_known { Verdict::Ready } else { Verdict::Pending("its usage hasn't been calculated yet".to_owned()) }
}
