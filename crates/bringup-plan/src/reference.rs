//! What an object refers to by name, and what it makes an operator produce.

use bringup_knowledge::{Knowledge, Link};
use bringup_model::{Apis, FieldPath, GroupKind, Json, ObjectKey, kinds};
use serde_json::Value;

use crate::{CRITICAL_CLASSES, PodTemplate};

#[derive(Clone, Debug)]
pub struct Reference {
    /// A namespaced target has no namespace here if a cluster-wide object names it. It may then be in any.
    pub target: ObjectKey,
    /// The field that names it.
    pub path: FieldPath,
    /// Whether the object can become ready without it.
    pub is_optional: bool,
}

impl Reference {
    pub fn is_met_by(&self, key: &ObjectKey) -> bool {
        let target = &self.target;
        target.kind == key.kind
            && target.name == key.name
            && (target.namespace.is_none() || key.namespace.is_none() || target.namespace == key.namespace)
    }
}

/// Fields of a pod's spec. Each may have an `optional` beside it.
static POD_FIELDS: &[(&GroupKind, &str)] = &[
    (&kinds::PRIORITY_CLASS, "priorityClassName"),
    (&kinds::RUNTIME_CLASS, "runtimeClassName"),
    (&kinds::SECRET, "volumes[*].secret.secretName"),
    (&kinds::SECRET, "volumes[*].projected.sources[*].secret.name"),
    (&kinds::SECRET, "volumes[*].csi.nodePublishSecretRef.name"),
    (&kinds::CONFIG_MAP, "volumes[*].configMap.name"),
    (&kinds::CONFIG_MAP, "volumes[*].projected.sources[*].configMap.name"),
    (&kinds::CLAIM, "volumes[*].persistentVolumeClaim.claimName"),
    (&kinds::STORAGE_CLASS, "volumes[*].ephemeral.volumeClaimTemplate.spec.storageClassName"),
    (&kinds::RESOURCE_CLAIM, "resourceClaims[*].resourceClaimName"),
    (&kinds::RESOURCE_CLAIM_TEMPLATE, "resourceClaims[*].resourceClaimTemplateName"),
];

static CONTAINER_FIELDS: &[(&GroupKind, &str)] = &[
    (&kinds::SECRET, "env[*].valueFrom.secretKeyRef.name"),
    (&kinds::SECRET, "envFrom[*].secretRef.name"),
    (&kinds::CONFIG_MAP, "env[*].valueFrom.configMapKeyRef.name"),
    (&kinds::CONFIG_MAP, "envFrom[*].configMapRef.name"),
];

/// The referring kind, the kind referred to, the field, and whether the former can do without the latter.
static OTHER_FIELDS: &[(&GroupKind, &GroupKind, &str, bool)] = &[
    (&kinds::CLAIM, &kinds::STORAGE_CLASS, "spec.storageClassName", false),
    (&kinds::CLAIM, &kinds::PERSISTENT_VOLUME, "spec.volumeName", false),
    (&kinds::STATEFUL_SET, &kinds::STORAGE_CLASS, "spec.volumeClaimTemplates[*].spec.storageClassName", false),
    (&kinds::STATEFUL_SET, &kinds::SERVICE, "spec.serviceName", true),
    (&kinds::SECRET, &kinds::SERVICE_ACCOUNT, "metadata.annotations[kubernetes.io/service-account.name]", true),
    (&kinds::ADMISSION_POLICY_BINDING, &kinds::ADMISSION_POLICY, "spec.policyName", true),
    (&kinds::RESOURCE_CLAIM, &kinds::DEVICE_CLASS, "spec.devices.requests[*].exactly.deviceClassName", true),
    (
        &kinds::RESOURCE_CLAIM_TEMPLATE,
        &kinds::DEVICE_CLASS,
        "spec.spec.devices.requests[*].exactly.deviceClassName",
        true,
    ),
];

struct Collector<'a> {
    object: &'a Value,
    apis: &'a Apis,
    found: Vec<Reference>,
}

impl Collector<'_> {
    fn add(&mut self, kind: &GroupKind, name: &str, path: FieldPath, is_optional: bool) {
        let is_namespaced = self.apis.preferred(kind).is_none_or(|resource| resource.namespaced);
        let target = kind.named(self.object.namespace().filter(|_| is_namespaced), name);
        self.found.push(Reference { target, path, is_optional });
    }

    fn fields(&mut self, kind: &GroupKind, pattern: &FieldPath, is_optional: bool) {
        for (path, name) in pattern.expand(self.object) {
            let holder = path.parent().find(self.object);
            if let Some(name) = name.text("") {
                self.add(kind, name, path, is_optional || holder.is_true("optional"));
            }
        }
    }

    fn links(&mut self, links: &[Link]) {
        let apis = self.apis;
        for link in links.iter().filter(|it| !it.if_served || apis.preferred(&it.kind).is_some()) {
            for (path, name) in link.names(self.object) {
                self.add(&link.kind, &name, path, link.optional);
            }
        }
    }

    fn pod(&mut self, template: PodTemplate) {
        self.add(&kinds::SERVICE_ACCOUNT, template.service_account(), template.path("spec.serviceAccountName"), false);
        self.fields(&kinds::SECRET, &template.path("spec.imagePullSecrets[*].name"), true);
        for (kind, field) in POD_FIELDS {
            self.fields(kind, &template.path("spec").join(*field), false);
        }
        for (container, _) in template.containers() {
            for (kind, field) in CONTAINER_FIELDS {
                self.fields(kind, &container.join(*field), false);
            }
        }
    }
}

pub fn references(object: &Value, knowledge: &Knowledge, apis: &Apis) -> Vec<Reference> {
    let kind = GroupKind::of(object);
    let mut collector = Collector { object, apis, found: Vec::new() };
    if let Some(template) = PodTemplate::of(object) {
        collector.pod(template);
    }
    // The pods of a template that other objects instantiate may be in any namespace.
    if object.namespace().is_some() {
        let first = collector.found.len();
        PodTemplate::embedded(object, knowledge).into_iter().for_each(|template| collector.pod(template));
        // Its operator may make these itself, or leave them out of the pod.
        collector.found[first..].iter_mut().for_each(|reference| reference.is_optional = true);
    }
    for (_, target, field, is_optional) in OTHER_FIELDS.iter().filter(|entry| *entry.0 == kind) {
        collector.fields(target, &(*field).into(), *is_optional);
    }
    if [&kinds::ROLE_BINDING, &kinds::CLUSTER_ROLE_BINDING].contains(&&kind) {
        let role = if object.at("roleRef.kind") == "Role" { &kinds::ROLE } else { &kinds::CLUSTER_ROLE };
        collector.fields(role, &"roleRef.name".into(), true);
    }
    collector.links(knowledge.kind(&kind).map_or(&[], |facts| &facts.refers));
    collector.found
}

/// The objects that will exist once this one is ready.
pub fn products(object: &Value, knowledge: &Knowledge, apis: &Apis) -> Vec<Reference> {
    let mut collector = Collector { object, apis, found: Vec::new() };
    collector.links(knowledge.kind(&GroupKind::of(object)).map_or(&[], |facts| &facts.produces));
    collector.found
}

/// Whether every cluster has this object, or makes it for each new namespace.
pub fn is_always_there(key: &ObjectKey) -> bool {
    let names: &[&str] = match &*key.kind.kind {
        "ServiceAccount" => &["default"],
        "ConfigMap" => &["kube-root-ca.crt"],
        "PriorityClass" => &CRITICAL_CLASSES,
        "Namespace" => &["default", "kube-system", "kube-public", "kube-node-lease"],
        _ => &[],
    };
    names.contains(&key.name.as_str())
}
