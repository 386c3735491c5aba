//! The smallest valid objects. A workload's pods have the label `app: NAME` and the image `example.test/NAME:1`.

use bringup_model::Json;
use serde_json::{Value, json};

pub(crate) trait With {
    /// Sets the field at a path such as `spec.template.spec.containers[0].image`.
    fn with(self, path: &str, value: impl Into<Value>) -> Value;

    /// Sets a field of a workload's pod spec.
    fn with_pod(self, path: &str, value: impl Into<Value>) -> Value;
}

impl With for Value {
    fn with(mut self, path: &str, value: impl Into<Value>) -> Value {
        let field =
            bringup_model::FieldPath::from(path).0.into_iter().fold(&mut self, |parent, segment| match segment {
                bringup_model::Segment::Key(key) => &mut parent[key],
                bringup_model::Segment::Index(index) => &mut parent[index],
            });
        *field = value.into();
        self
    }

    fn with_pod(self, path: &str, value: impl Into<Value>) -> Value {
        self.with(&format!("spec.template.spec.{path}"), value)
    }
}

/// `place` is `name` or `namespace/name`.
pub(crate) fn object(api_version: &str, kind: &str, place: &str) -> Value {
    let metadata = place
        .split_once('/')
        .map_or(json!({"name": place}), |(namespace, name)| json!({"name": name, "namespace": namespace}));
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}

pub(crate) fn namespace(name: &str) -> Value {
    object("v1", "Namespace", name)
}

pub(crate) fn config_map(place: &str) -> Value {
    object("v1", "ConfigMap", place)
}

fn workload(api_version: &str, kind: &str, place: &str) -> Value {
    let workload = object(api_version, kind, place);
    let (labels, image) = (json!({"app": workload.name()}), format!("example.test/{}:1", workload.name()));
    workload.with(
        "spec.template",
        json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": image}]}}),
    )
}

/// A Deployment, a DaemonSet or a StatefulSet.
pub(crate) fn app(kind: &str, place: &str) -> Value {
    let app = workload("apps/v1", kind, place);
    let labels = app.at("spec.template.metadata.labels").clone();
    app.with("spec.selector.matchLabels", labels)
}

pub(crate) fn deployment(place: &str) -> Value {
    app("Deployment", place)
}

pub(crate) fn job(place: &str) -> Value {
    workload("batch/v1", "Job", place).with_pod("restartPolicy", "Never").with("spec.backoffLimit", 0)
}

/// Selects the workload of the same name.
pub(crate) fn service(place: &str) -> Value {
    let service = object("v1", "Service", place);
    let spec = json!({"selector": {"app": service.name()}, "ports": [{"port": 443}]});
    service.with("spec", spec)
}

pub(crate) fn hook(object: Value, events: &str) -> Value {
    object.with("metadata.annotations[helm.sh/hook]", events)
}

/// Defines a namespaced kind in `example.test/v1` that takes any field.
pub(crate) fn crd(kind: &str) -> Value {
    let plural = kind.to_lowercase() + "s";
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    let spec = json!({"group": "example.test", "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.example.test")).with("spec", spec)
}

pub(crate) fn custom(kind: &str, place: &str) -> Value {
    object("example.test/v1", kind, place)
}

/// A fail-closed webhook for these resources, named after the Service at `place` that serves it.
pub(crate) fn webhook(place: &str, resources: &[&str]) -> Value {
    let service = object("v1", "Service", place)["metadata"].take();
    let name = service.text_or_empty("name");
    object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name).with("webhooks", json!([{
        "name": format!("{name}.example.test"),
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": service},
        "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": resources}],
    }]))
}
