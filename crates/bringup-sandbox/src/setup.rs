//! Fills a new cluster with its nodes, its platform's objects and the seed.

use bringup_model::Json;
use serde_json::{Value, json};

use crate::catalog::MARKETPLACE;
use crate::nodes::{default_nodes, on_loopback};
use crate::platform::Storage;
use crate::simulators::runtime_class;
use crate::{Admin, Assumed, CustomKind, Error, INSTALLER, Options, Shared, Target, backends};

const MANAGER: &str = "platform";
const CONSTRAINTS: &str = "SecurityContextConstraints";
const NODES: &str = "/api/v1/nodes";

pub(crate) async fn populate(admin: &Admin, shared: &Shared) -> Result<(), Error> {
    let options = &shared.options;
    let installers = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": "sandbox-installer"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "User", "name": INSTALLER}],
    });
    admin.apply_as(MANAGER, &installers).await?;
    if options.bootstrap {
        admin.apply_as(MANAGER, &backends::bootstrap_webhook()).await?;
    }
    for object in platform_objects(options) {
        admin.apply_as(MANAGER, &object).await?;
    }
    for (index, node) in default_nodes(options).into_iter().enumerate() {
        admin.create(NODES, &on_loopback(node, index)).await?;
    }
    if options.target == Target::OpenShift {
        shared.assume(Assumed::NotReproduced, "Security context constraints", "are not enforced");
    }
    for kind in &options.assumed_kinds {
        shared.assume(
            Assumed::PlatformProvides,
            format!("Kind {}", kind.kind),
            "is served by the platform, and accepts these objects",
        );
    }
    if options.nfd_labels && options.gpu_nodes > 0 && !options.gpus_ready && !options.has_snapshot() {
        shared.assume(
            Assumed::PlatformProvides,
            "Node Feature Discovery",
            "has already labelled the simulated GPU nodes (this matters only if the stack uses GPUs)",
        );
    }
    for (subject, extras) in [("Each CPU node", &options.cpu_extras), ("Each GPU node", &options.gpu_extras)] {
        for (key, value) in &extras.labels {
            shared.assume(
                Assumed::PlatformProvides,
                subject,
                format!("has the label `{key}={}`", value.text_or_empty("")),
            );
        }
        for resource in extras.resources.keys() {
            shared.assume(Assumed::PlatformProvides, subject, format!("offers `{resource}`"));
        }
    }
    rebuild_seed(admin, shared).await
}

/// Waits for what would make an installer's first requests fail.
pub(crate) async fn wait_until_usable(admin: &Admin, options: &Options) -> Result<(), Error> {
    // Until a quota has its status, it refuses whatever it counts.
    let counted = |quota: &Value| quota.entries("spec.hard").count() == quota.entries("status.hard").count();
    admin.wait_for("/api/v1/resourcequotas", |list| list.items("items").iter().all(counted)).await?;
    if options.target == Target::OpenShift {
        let sources =
            admin.list(&format!("/apis/operators.coreos.com/v1alpha1/namespaces/{MARKETPLACE}/catalogsources")).await?;
        for package in
            options.catalog.iter().filter(|package| sources.iter().any(|source| source.name() == package.source))
        {
            let path = format!(
                "/apis/packages.operators.coreos.com/v1/namespaces/{MARKETPLACE}/packagemanifests/{}",
                package.name
            );
            admin.wait_for(&path, |_| true).await?;
        }
    }
    Ok(())
}

fn platform_objects(options: &Options) -> Vec<Value> {
    let platform = options.target.platform();
    let mut objects: Vec<_> = platform.kinds.iter().chain(&options.assumed_kinds).map(CustomKind::definition).collect();
    objects.extend(platform.objects.iter().cloned());
    if options.bootstrap {
        objects.retain(|object| object["kind"] != CONSTRAINTS && object.at("spec.names.kind") != CONSTRAINTS);
    }
    let roles: Vec<_> = objects.iter().filter(|object| object["kind"] == CONSTRAINTS).map(role_to_use).collect();
    objects.extend(roles);
    if !options.has_snapshot() {
        objects.extend(platform.storage.as_ref().map(storage_class));
    }
    if options.gpus_ready {
        objects.push(runtime_class("nvidia"));
    }
    objects
}

fn role_to_use(constraints: &Value) -> Value {
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": format!("system:openshift:scc:{}", constraints.name())},
        "rules": [{
            "apiGroups": ["security.openshift.io"],
            "resources": ["securitycontextconstraints"],
            "resourceNames": [constraints.name()],
            "verbs": ["use"],
        }],
    })
}

fn storage_class(storage: &Storage) -> Value {
    let annotations = json!({"storageclass.kubernetes.io/is-default-class": storage.default.to_string()});
    json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": storage.class, "annotations": annotations},
        "provisioner": storage.provisioner,
        "volumeBindingMode": "WaitForFirstConsumer",
    })
}

/// An object that can't be rebuilt is reported with the assumptions, since the rest of a snapshot is still of use.
async fn rebuild_seed(admin: &Admin, shared: &Shared) -> Result<(), Error> {
    let mut seed: Vec<_> = shared.options.seed.iter().filter(|object| object.is_object()).collect();
    // Policies and quotas come last, or they would judge objects that are older than they are.
    seed.sort_by_key(|object| match object.text_or_empty("kind") {
        "CustomResourceDefinition" | "Namespace" => 0,
        "ResourceQuota" | "LimitRange" => 2,
        kind if kind.contains("AdmissionPolicy") => 3,
        _ => 1,
    });
    for (index, object) in seed.into_iter().enumerate() {
        let kind = object.text_or_empty("kind");
        let subject = crate::cluster::describe(kind, object);
        let rebuilt = match kind {
            "ValidatingWebhookConfiguration" | "MutatingWebhookConfiguration" | "APIService" => {
                shared.assume(Assumed::NotReproduced, subject, "is left out, since its backend is not in the sandbox");
                continue;
            }
            "Node" => admin.create(NODES, &on_loopback(without_cluster_metadata(object), index)).await,
            _ => admin.apply_as(MANAGER, &without_cluster_metadata(object)).await,
        };
        match rebuilt {
            Err(Error::Refused { message, .. }) => {
                shared.assume(Assumed::NotReproduced, subject, format!("could not be rebuilt: {message}"));
            }
            other => drop(other?),
        }
    }
    Ok(())
}

/// The object without what tied it to its own cluster.
fn without_cluster_metadata(object: &Value) -> Value {
    let mut object = object.clone();
    let kept = object
        .entries("metadata")
        .filter(|(key, _)| matches!(key.as_str(), "name" | "namespace" | "labels" | "annotations"));
    object["metadata"] = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
    if object["kind"] == "CustomResourceDefinition" && object.has("spec.conversion") {
        object["spec"]["conversion"] = json!({"strategy": "None"});
    }
    object
}
