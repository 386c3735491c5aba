//! The identity of kinds and objects. It leaves out the API version, as the API server does.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Json;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GroupKind {
    /// Empty for the core group.
    pub group: Cow<'static, str>,
    pub kind: Cow<'static, str>,
}

impl GroupKind {
    pub const fn known(group: &'static str, kind: &'static str) -> Self {
        Self { group: Cow::Borrowed(group), kind: Cow::Borrowed(kind) }
    }

    pub fn new(group: &str, kind: &str) -> Self {
        Self { group: group.to_owned().into(), kind: kind.to_owned().into() }
    }

    pub fn of(object: &Value) -> Self {
        let group = object.text_or_empty("apiVersion").rsplit_once('/').map_or("", |(group, _)| group);
        Self::new(group, object.text_or_empty("kind"))
    }

    /// The kind that a CRD defines.
    pub fn defined_by(crd: &Value) -> Self {
        Self::new(crd.text_or_empty("spec.group"), crd.text_or_empty("spec.names.kind"))
    }

    /// Reads `Kind.group`, or `Kind` for the core group.
    pub fn parse(text: &str) -> Self {
        let (kind, group) = text.split_once('.').unwrap_or((text, ""));
        Self::new(group, kind)
    }

    pub fn named(&self, namespace: Option<&str>, name: &str) -> ObjectKey {
        ObjectKey::new(self.clone(), namespace, name)
    }

    /// A ServiceAccount, a role or a binding. None of them does anything until a pod uses it.
    pub fn is_for_access(&self) -> bool {
        *self == kinds::SERVICE_ACCOUNT || self.group == kinds::ROLE.group
    }

    fn parts(&self) -> (Option<&str>, &str) {
        ((!self.group.is_empty()).then_some(&self.group), &self.kind)
    }
}

// Derived comparisons would pass the core group's dangling pointer to `memcmp`, whose AVX-512 version then takes a
// hundred times as long. That was two thirds of a large run.
impl Ord for GroupKind {
    fn cmp(&self, other: &Self) -> Ordering {
        self.parts().cmp(&other.parts())
    }
}

impl PartialOrd for GroupKind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for GroupKind {
    fn eq(&self, other: &Self) -> bool {
        self.parts() == other.parts()
    }
}

impl Eq for GroupKind {}

impl Hash for GroupKind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.parts().hash(state);
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.group.is_empty() { f.write_str(&self.kind) } else { write!(f, "{}.{}", self.kind, self.group) }
    }
}

/// A run has a dozen indexes of its objects, which all share one copy of each key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ObjectKey(Arc<KeyParts>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct KeyParts {
    #[serde(flatten)]
    pub kind: GroupKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
}

impl Deref for ObjectKey {
    type Target = KeyParts;

    fn deref(&self) -> &KeyParts {
        &self.0
    }
}

impl ObjectKey {
    pub fn new(kind: GroupKind, namespace: Option<&str>, name: &str) -> Self {
        Self(Arc::new(KeyParts { kind, namespace: namespace.map(str::to_owned), name: name.to_owned() }))
    }

    pub fn of(object: &Value) -> Self {
        Self::new(GroupKind::of(object), object.namespace(), object.name())
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }
}

/// `Deployment demo/app`, or `ClusterRole reader`.
impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind.kind, self.name),
            None => write!(f, "{} {}", self.kind.kind, self.name),
        }
    }
}

/// How users name objects: `Kind`, `Kind/name` or `Kind/namespace/name`. The kind may be written `Kind.group`, in any
/// case, and `*` in a part stands for any text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectPattern {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: Option<String>,
}

impl ObjectPattern {
    pub fn parse(text: &str) -> Option<Self> {
        let parts: Vec<&str> = text.split('/').collect();
        let (kind, namespace, name) = match parts[..] {
            _ if parts.contains(&"") => return None,
            [kind] => (kind, None, None),
            [kind, name] => (kind, None, Some(name)),
            [kind, namespace, name] => (kind, Some(namespace), Some(name)),
            _ => return None,
        };
        Some(Self { kind: kind.to_owned(), namespace: namespace.map(str::to_owned), name: name.map(str::to_owned) })
    }

    pub fn matches(&self, key: &ObjectKey) -> bool {
        let kind = self.kind.to_lowercase();
        let fits = |pattern: &Option<String>, text| pattern.as_ref().is_none_or(|pattern| glob(pattern, text));
        (glob(&kind, &key.kind.kind.to_lowercase()) || glob(&kind, &key.kind.to_string().to_lowercase()))
            && fits(&self.namespace, key.namespace().unwrap_or_default())
            && fits(&self.name, &key.name)
    }
}

impl fmt::Display for ObjectPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)?;
        self.namespace.iter().chain(&self.name).try_for_each(|part| write!(f, "/{part}"))
    }
}

/// Whether the text fits a pattern in which `*` stands for any text.
pub fn glob(pattern: &str, text: &str) -> bool {
    let Some((head, pattern)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let inside = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    inside.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

/// The built-in kinds that the engine itself knows.
pub mod kinds {
    use super::GroupKind;

    macro_rules! kinds {
        ($($group:literal: $($constant:ident $kind:literal),+;)+) => {
            $($(pub static $constant: GroupKind = GroupKind::known($group, $kind);)+)+
        };
    }

    kinds! {
        "": CONFIG_MAP "ConfigMap", EVENT "Event", LIMIT_RANGE "LimitRange", NAMESPACE "Namespace", NODE "Node",
            PERSISTENT_VOLUME "PersistentVolume", CLAIM "PersistentVolumeClaim", POD "Pod",
            REPLICATION_CONTROLLER "ReplicationController", RESOURCE_QUOTA "ResourceQuota", SECRET "Secret",
            SERVICE "Service", SERVICE_ACCOUNT "ServiceAccount";
        "admissionregistration.k8s.io": MUTATING_WEBHOOKS "MutatingWebhookConfiguration",
            VALIDATING_WEBHOOKS "ValidatingWebhookConfiguration", ADMISSION_POLICY "ValidatingAdmissionPolicy",
            ADMISSION_POLICY_BINDING "ValidatingAdmissionPolicyBinding";
        "apiextensions.k8s.io": CRD "CustomResourceDefinition";
        "apiregistration.k8s.io": API_SERVICE "APIService";
        "apps": DAEMON_SET "DaemonSet", DEPLOYMENT "Deployment", REPLICA_SET "ReplicaSet", STATEFUL_SET "StatefulSet";
        "autoscaling": AUTOSCALER "HorizontalPodAutoscaler";
        "batch": CRON_JOB "CronJob", JOB "Job";
        "coordination.k8s.io": LEASE "Lease";
        "discovery.k8s.io": ENDPOINT_SLICE "EndpointSlice";
        "node.k8s.io": RUNTIME_CLASS "RuntimeClass";
        "rbac.authorization.k8s.io": CLUSTER_ROLE "ClusterRole", CLUSTER_ROLE_BINDING "ClusterRoleBinding", ROLE "Role",
            ROLE_BINDING "RoleBinding";
        "resource.k8s.io": DEVICE_CLASS "DeviceClass", RESOURCE_CLAIM "ResourceClaim",
            RESOURCE_CLAIM_TEMPLATE "ResourceClaimTemplate";
        "scheduling.k8s.io": PRIORITY_CLASS "PriorityClass";
        "storage.k8s.io": CSI_DRIVER "CSIDriver", STORAGE_CLASS "StorageClass";
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_select_by_kind_namespace_and_name() {
        let key = kinds::DEPLOYMENT.named(Some("gpu"), "driver-main");
        let matches = |text| ObjectPattern::parse(text).unwrap().matches(&key);
        for text in ["deployment", "Deployment.apps/driver-*", "*/gpu/*", "Deployment/gpu/d*v*main"] {
            assert!(matches(text), "{text}");
        }
        for text in ["Job", "Deployment/driver", "Deployment/other/driver-main", "Deployment/driver-main*main"] {
            assert!(!matches(text), "{text}");
        }
        assert_eq!(ObjectPattern::parse("Deployment//app"), None);
    }
}
