//! The simulators' side of the API: a copy of the cluster that watches keep current, and the writes that change it.

mod rights;
mod watch;
mod world;
mod writer;

use bringup_model::Json;
use serde_json::Value;

pub(crate) use rights::Rights;
pub(crate) use watch::Watches;
pub(crate) use world::World;
pub(crate) use writer::{NOW, QueuedWrite, Verb, Writer};

// A collection is named by its plural, followed by its group if a CRD defines it.
pub(crate) const API_SERVICES: &str = "apiservices";
pub(crate) const CLAIMS: &str = "persistentvolumeclaims";
pub(crate) const CONFIG_MAPS: &str = "configmaps";
pub(crate) const CRDS: &str = "customresourcedefinitions";
pub(crate) const DAEMON_SETS: &str = "daemonsets";
pub(crate) const DEPLOYMENTS: &str = "deployments";
pub(crate) const ENDPOINT_SLICES: &str = "endpointslices";
pub(crate) const EVENTS: &str = "events";
pub(crate) const INGRESSES: &str = "ingresses";
pub(crate) const NODES: &str = "nodes";
pub(crate) const PODS: &str = "pods";
pub(crate) const RUNTIME_CLASSES: &str = "runtimeclasses";
pub(crate) const SECRETS: &str = "secrets";
pub(crate) const SERVICES: &str = "services";
pub(crate) const STORAGE_CLASSES: &str = "storageclasses";
pub(crate) const VOLUMES: &str = "persistentvolumes";
pub(crate) const RBAC: [&str; 4] = ["roles", "rolebindings", "clusterroles", "clusterrolebindings"];
pub(crate) const WEBHOOK_CONFIGURATIONS: [&str; 2] =
    ["validatingwebhookconfigurations", "mutatingwebhookconfigurations"];

/// Each collection's name, API version and kind.
const BUILT_IN: &[(&str, &str, &str)] = &[
    (API_SERVICES, "apiregistration.k8s.io/v1", "APIService"),
    (CLAIMS, "v1", "PersistentVolumeClaim"),
    (CONFIG_MAPS, "v1", "ConfigMap"),
    (CRDS, "apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    (DAEMON_SETS, "apps/v1", "DaemonSet"),
    (DEPLOYMENTS, "apps/v1", "Deployment"),
    (ENDPOINT_SLICES, "discovery.k8s.io/v1", "EndpointSlice"),
    (EVENTS, "v1", "Event"),
    (INGRESSES, "networking.k8s.io/v1", "Ingress"),
    (NODES, "v1", "Node"),
    (PODS, "v1", "Pod"),
    (RUNTIME_CLASSES, "node.k8s.io/v1", "RuntimeClass"),
    (SECRETS, "v1", "Secret"),
    (SERVICES, "v1", "Service"),
    (STORAGE_CLASSES, "storage.k8s.io/v1", "StorageClass"),
    (VOLUMES, "v1", "PersistentVolume"),
    (RBAC[0], "rbac.authorization.k8s.io/v1", "Role"),
    (RBAC[1], "rbac.authorization.k8s.io/v1", "RoleBinding"),
    (RBAC[2], "rbac.authorization.k8s.io/v1", "ClusterRole"),
    (RBAC[3], "rbac.authorization.k8s.io/v1", "ClusterRoleBinding"),
    (WEBHOOK_CONFIGURATIONS[0], "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
    (WEBHOOK_CONFIGURATIONS[1], "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Resource {
    pub(crate) plural: String,
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) has_status: bool,
}

impl Resource {
    /// The version in which the CRD's objects are stored, since reading that one calls no conversion webhook.
    pub(crate) fn of_crd(crd: &Value) -> Option<Self> {
        let served = crd.items("spec.versions").iter().filter(|version| version.is_true("served"));
        let version = served.max_by_key(|version| version.is_true("storage")).filter(|_| crd.holds("Established"))?;
        Some(Self {
            plural: crd.text("spec.names.plural")?.into(),
            api_version: format!("{}/{}", crd.text("spec.group")?, version.text("name")?),
            kind: crd.text("spec.names.kind")?.into(),
            has_status: version.has("subresources.status"),
        })
    }

    fn path(&self, namespace: Option<&str>) -> String {
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        let scope = namespace.map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
        format!("/{root}/{}{scope}/{}", self.api_version, self.plural)
    }
}

/// Such as `Service monitoring/operator`.
pub(crate) fn describe(kind: &str, object: &Value) -> String {
    match object.namespace() {
        Some(namespace) => format!("{kind} {namespace}/{}", object.name()),
        None => format!("{kind} {}", object.name()),
    }
}

pub(crate) fn uid(object: &Value) -> &str {
    object.text_or_empty("metadata.uid")
}

pub(crate) fn is_ready(pod: &Value) -> bool {
    pod.holds("Ready") && !pod.is_terminating()
}

/// With one etcd behind it, a resource version is a number that only grows.
fn version_of(object: &Value) -> u64 {
    object.text_or_empty("metadata.resourceVersion").parse().unwrap_or_default()
}
