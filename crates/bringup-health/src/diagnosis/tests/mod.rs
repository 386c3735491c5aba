//! Statuses and events here are worded as the kubelet, the controllers and the operators word them.

mod kubelet;
mod operators;
mod placement;
mod pods;
mod workloads;

use bringup_knowledge::Knowledge;
use bringup_model::{ApiResource, Apis, GroupKind, Json, ObjectKey, Source, yaml};
use bringup_plan::{Query, Store};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Cause, Need, Outlook, Prospects, Scene, Supply, explain};

const EARLIER: &str = "2026-01-01T11:00:00Z";
const LATELY: &str = "2026-01-01T11:59:55Z";

/// Reads an object from YAML. It is in the namespace `demo`, and its name is its UID.
pub(crate) fn object(api_version: &str, kind: &str, name: &str, rest: &str) -> Value {
    let parsed = yaml::parse_one(&Source::new("test", rest), yaml::Dialect::Kubernetes).unwrap();
    let mut object = parsed.map_or(json!({}), |document| document.root.into_value());
    (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
    let is_namespaced =
        !kind.starts_with("Cluster") && !["Node", "Namespace", "StorageClass", "APIService"].contains(&kind);
    let defaults =
        json!({"name": name, "uid": name, "namespace": is_namespaced.then_some("demo"), "creationTimestamp": EARLIER});
    for (key, value) in defaults.entries("") {
        if object["metadata"][key].is_null() {
            object["metadata"][key] = value.clone();
        }
    }
    object
}

pub(crate) fn owned(mut object: Value, owner: &str) -> Value {
    object["metadata"]["ownerReferences"] = json!([{"uid": owner}]);
    object["metadata"]["labels"]["app"] = owner.into();
    object
}

/// A pod on the node `n1` whose one container has this status.
fn pod(name: &str, status: &str) -> Value {
    let spec = "{nodeName: n1, restartPolicy: Always, containers: [{name: main, image: 'r.example/app:1'}]}";
    object("v1", "Pod", name, &format!("{{spec: {spec}, status: {{containerStatuses: [{{name: main, {status}}}]}}}}"))
}

fn waiting(name: &str, reason: &str, message: &str) -> Value {
    pod(name, &format!("state: {}", json!({"waiting": {"reason": reason, "message": message}})))
}

fn crashing(name: &str, restarts: u32, at: &str) -> Value {
    let exit = json!({"terminated": {"exitCode": 1, "reason": "Error", "startedAt": at, "finishedAt": at}});
    pod(name, &format!("restartCount: {restarts}, state: {{waiting: {{reason: CrashLoopBackOff}}}}, lastState: {exit}"))
}

fn event(about: &str, reason: &str, message: &str) -> Value {
    let rest = json!({"type": "Warning", "involvedObject": {"uid": about}, "reason": reason, "message": message, "lastTimestamp": LATELY});
    object("v1", "Event", &format!("{about}.{reason}"), &rest.to_string())
}

/// It wants one pod, with the label `app: NAME`, and has none available.
fn workload(kind: &str, name: &str, status: &str) -> Value {
    let spec =
        format!("{{selector: {{matchLabels: {{app: {name}}}}}, template: {{metadata: {{labels: {{app: {name}}}}}}}}}");
    object("apps/v1", kind, name, &format!("{{spec: {spec}, status: {{desiredNumberScheduled: 1, {status}}}}}"))
}

/// An install that answers every need alike.
impl Prospects for Supply {
    fn supply(&self, _: Need) -> Supply {
        self.clone()
    }

    fn operators(&self, _: &GroupKind) -> Vec<ObjectKey> {
        Vec::new()
    }
}

fn coming() -> Supply {
    Supply { coming: Some("Job demo/setup".into()), ..Supply::default() }
}

fn changed(time: &str) -> Supply {
    Supply { changed: time.parse().ok(), ..Supply::default() }
}

/// The causes of the first object, from a store that holds only what the diagnosis has asked for, and its queries.
fn ask(cluster: &[Value], supply: &Supply) -> (Vec<Cause>, Vec<Query>) {
    static KNOWLEDGE: std::sync::LazyLock<(Knowledge, Apis)> =
        std::sync::LazyLock::new(|| (Knowledge::builtin(), Apis::builtin()));
    let (knowledge, mut apis) = (&KNOWLEDGE.0, KNOWLEDGE.1.clone());
    let issuer = object("cert-manager.io/v1", "Issuer", "any", "");
    for object in cluster.iter().chain([&issuer]).filter(|it| it.has("kind")) {
        let (kind, namespaced) = (GroupKind::of(object), object.namespace().is_some());
        apis.add(ApiResource::new(kind.clone(), "v1", &(kind.kind.to_lowercase() + "s"), namespaced));
    }
    let (mut store, mut read) = (Store::default(), Vec::new());
    loop {
        let now: Timestamp = "2026-01-01T12:00:00Z".parse().unwrap();
        let mut diagnosis =
            explain(&cluster[0], Scene { store: &store, knowledge, apis: &apis, now, prospects: supply });
        diagnosis.queries.retain(|query| !read.contains(query));
        if diagnosis.queries.is_empty() {
            return (diagnosis.causes, read);
        }
        for query in diagnosis.queries {
            let is_asked = |object: &&Value| {
                Query { label_selector: None, field_selector: None, ..query.clone() }
                    .includes(&Query::one(&ObjectKey::of(object)))
            };
            store.record(&query, cluster.iter().filter(is_asked).cloned());
            read.push(query);
        }
    }
}

#[track_caller]
fn cause_with(cluster: &[Value], supply: &Supply) -> Cause {
    let mut causes = ask(cluster, supply).0;
    assert_eq!(causes.len(), 1, "{causes:#?}");
    causes.remove(0)
}

#[track_caller]
fn cause(cluster: &[Value]) -> Cause {
    cause_with(cluster, &Supply::default())
}

#[track_caller]
fn assert_is(cause: &Cause, name: &str, outlook: Outlook) {
    assert_eq!((cause.rule.name, cause.outlook), (name, outlook), "{cause:#?}");
}

fn names(cause: &Cause) -> Vec<&str> {
    cause.chain.iter().map(|key| key.name.as_str()).collect()
}
