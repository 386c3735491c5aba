//! Built-in kinds that hold no pod.

use bringup_model::{Apis, GroupKind, Json};
use bringup_plan::CRITICAL_CLASSES;
use bringup_plan::secrets::decoded;
use serde_json::Value;

use super::names::Form;
use super::pods::PROTOCOLS;
use super::{Field, Flaw, definitions};
use crate::pod_security;

const MAX_DATA_BYTES: usize = 1 << 20;
const RBAC: &str = "rbac.authorization.k8s.io";
const MAX_USER_PRIORITY: i64 = 1_000_000_000;

pub(super) fn validate(object: &mut Field) {
    let kind = GroupKind::of(object.value);
    if !Apis::is_builtin(&kind) {
        return;
    }
    match &*kind.kind {
        "ConfigMap" => data(object, &["data", "binaryData"], "binaryData"),
        "Secret" => secret(object),
        "Namespace" => object
            .at("metadata.labels")
            .key(pod_security::ENFORCE)
            .one_of("", &["privileged", "baseline", "restricted"]),
        "Service" => service(&mut object.at("spec")),
        "PersistentVolumeClaim" => claim(&mut object.at("spec")),
        "StatefulSet" => object.each("spec.volumeClaimTemplates[*].spec", claim),
        "Role" | "ClusterRole" => role(object),
        "RoleBinding" | "ClusterRoleBinding" => binding(object),
        "CustomResourceDefinition" => definitions::validate(object),
        "ValidatingWebhookConfiguration" | "MutatingWebhookConfiguration" => object.each("webhooks[*]", webhook),
        "PodDisruptionBudget" => {
            let has_both = object.value.has("spec.minAvailable") && object.value.has("spec.maxUnavailable");
            object.at("spec").refuse_if(has_both, "cannot set both `minAvailable` and `maxUnavailable`");
        }
        "PriorityClass" if !CRITICAL_CLASSES.contains(&object.value.name()) => {
            object.between("value", i32::MIN.into(), MAX_USER_PRIORITY);
            let is_reserved = object.value.name().starts_with("system-");
            object.at("metadata.name").refuse_if(is_reserved, "may not start with `system-`, which is reserved");
        }
        "RuntimeClass" => {
            object.require(&["handler"]);
            object.name("handler", Form::Label);
        }
        "StorageClass" => {
            object.require(&["provisioner"]);
            object.one_of("volumeBindingMode", &["Immediate", "WaitForFirstConsumer"]);
            object.one_of("reclaimPolicy", &["Delete", "Retain"]);
        }
        "Ingress" if object.value["apiVersion"] == "networking.k8s.io/v1" => {
            object.each("spec.rules[*].http.paths[*]", |path| path.require(&["pathType"]));
        }
        _ => {}
    }
}

fn data(object: &mut Field, maps: &[&str], encoded: &str) {
    let mut size = 0;
    for map in maps {
        for (key, value) in object.value.entries(map) {
            object.at(*map).key(key).spelt(key, Form::DataKey);
            let text = value.text_or_empty("");
            size += if *map == encoded { decoded(text).unwrap_or_default().len() } else { text.len() };
        }
    }
    if size > MAX_DATA_BYTES {
        object.at("data").report(
            Flaw::Size,
            format!("is too long: it has {size} bytes, and may not be more than {MAX_DATA_BYTES} bytes (1 MiB)"),
        );
    }
}

fn secret(object: &mut Field) {
    data(object, &["data", "stringData"], "data");
    let secret = object.value;
    let keys: &[&str] = match secret.text_or_empty("type") {
        "kubernetes.io/tls" => &["tls.crt", "tls.key"],
        "kubernetes.io/dockerconfigjson" => &[".dockerconfigjson"],
        "kubernetes.io/dockercfg" => &[".dockercfg"],
        "kubernetes.io/ssh-auth" => &["ssh-privatekey"],
        _ => &[],
    };
    for key in keys {
        let is_missing = secret["data"].get(key).or(secret["stringData"].get(key)).is_none();
        object
            .at("data")
            .key(key)
            .refuse_if(is_missing, format!("is required in a Secret of the type `{}`", secret.text_or_empty("type")));
    }
}

fn service(spec: &mut Field) {
    let given = spec.value;
    spec.one_of("type", &["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]);
    spec.at("selector").labels();
    if given["type"] == "ExternalName" {
        spec.require(&["externalName"]);
    } else if given["clusterIP"] != "None" && given["clusterIPs"][0] != "None" {
        spec.require(&["ports"]);
    }
    spec.unique(&["ports[*].name"]);
    spec.each("ports[*]", |port| {
        port.require(if given.items("ports").len() > 1 { &["port", "name"] } else { &["port"] });
        port.between("port", 1, 65535);
        port.between("targetPort", 0, 65535);
        port.name("name", Form::Label);
        port.name("targetPort", Form::PortName);
        port.one_of("protocol", &PROTOCOLS);
        let is_internal =
            given.text("type").is_none_or(|it| it == "ClusterIP") && port.value.number("nodePort") > Some(0);
        port.at("nodePort").refuse_if(is_internal, "may not be used when the `type` is `ClusterIP`");
    });
}

fn claim(spec: &mut Field) {
    spec.require(&["accessModes", "resources.requests.storage"]);
    spec.each("accessModes[*]", |it| {
        it.one_of("", &["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"]);
    });
}

fn role(role: &mut Field) {
    let is_namespaced = role.value["kind"] == "Role";
    role.each("rules[*]", |rule| {
        rule.require(&["verbs"]);
        let has = |field| !rule.value.items(field).is_empty();
        if has("nonResourceURLs") {
            let is_mixed = is_namespaced || has("resources") || has("apiGroups");
            rule.at("nonResourceURLs")
                .refuse_if(is_mixed, "may be used only in a ClusterRole, in a rule without resources");
        } else {
            rule.require(&["apiGroups", "resources"]);
        }
    });
}

fn binding(binding: &mut Field) {
    let is_namespaced = binding.value["kind"] == "RoleBinding";
    binding.require(&["roleRef.kind", "roleRef.name"]);
    binding.one_of("roleRef.apiGroup", &[RBAC]);
    binding.one_of("roleRef.kind", if is_namespaced { &["Role", "ClusterRole"] } else { &["ClusterRole"] });
    binding.each("subjects[*]", |subject| {
        subject.require(&["kind", "name"]);
        subject.one_of("kind", &["ServiceAccount", "User", "Group"]);
        if subject.value["kind"] == "ServiceAccount" {
            subject.name("name", Form::Subdomain);
            subject.one_of("apiGroup", &[""]);
            subject.require(if is_namespaced { &[] } else { &["namespace"] });
        } else {
            subject.one_of("apiGroup", &[RBAC]);
        }
    });
}

fn webhook(webhook: &mut Field) {
    webhook.require(&["name", "sideEffects", "admissionReviewVersions"]);
    let is_short = webhook.value.text("name").is_some_and(|name| name.split('.').count() < 3);
    webhook.at("name").refuse_if(is_short, "should be a domain with at least three segments separated by dots");
    webhook.one_of("sideEffects", &["None", "NoneOnDryRun"]);
    webhook.one_of("failurePolicy", &["Fail", "Ignore"]);
    webhook.between("timeoutSeconds", 1, 30);
    let client: &Value = &webhook.value["clientConfig"];
    webhook
        .at("clientConfig")
        .refuse_if(client.has("url") == client.has("service"), "needs exactly one of `url` and `service`");
}
