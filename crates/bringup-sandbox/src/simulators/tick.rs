//! What a simulator can see, remember and do.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use bringup_model::Json;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::supplier::FinishedPod;
use crate::cluster::{NOW, QueuedWrite, RBAC, Rights, Verb, World, Writer, uid};
use crate::{Options, Shared};

/// What lasts from one tick to the next.
#[derive(Default)]
pub(super) struct Memory {
    /// When each milestone of an object was reached, by uid and milestone.
    milestones: BTreeMap<String, Timestamp>,
    addresses: BTreeMap<String, u32>,
    /// By namespace and account, as of `rbac_version`.
    rights: BTreeMap<String, Arc<Rights>>,
    rbac_version: u64,
    pub(super) finished: BTreeMap<String, FinishedPod>,
    pub(super) gpu_nodes: BTreeSet<String>,
}

pub(super) struct Tick<'a> {
    pub(super) world: &'a World,
    pub(super) shared: &'a Shared,
    pub(super) options: &'a Options,
    pub(super) memory: &'a mut Memory,
    pub(super) now: Timestamp,
    writer: &'a Writer,
    pause: Duration,
}

impl<'a> Tick<'a> {
    pub(super) fn new(world: &'a World, shared: &'a Shared, writer: &'a Writer, memory: &'a mut Memory) -> Self {
        let rbac_version = RBAC.iter().map(|collection| world.version(collection)).sum();
        if std::mem::replace(&mut memory.rbac_version, rbac_version) != rbac_version {
            memory.rights.clear();
        }
        Self {
            world,
            shared,
            options: &shared.options,
            memory,
            now: Timestamp::now(),
            writer,
            pause: Duration::from_mins(1),
        }
    }

    pub(super) fn pause(&self) -> Duration {
        self.pause
    }

    pub(super) fn wake_in(&mut self, time: Duration) {
        self.pause = self.pause.min(time);
    }

    /// When this was first asked of the object.
    pub(super) fn reached(&mut self, object: &Value, milestone: &str) -> Timestamp {
        *self.memory.milestones.entry(format!("{}/{milestone}", uid(object))).or_insert(self.now)
    }

    pub(super) fn has_reached(&self, object: &Value, milestone: &str) -> bool {
        self.memory.milestones.contains_key(&format!("{}/{milestone}", uid(object)))
    }

    pub(super) fn since(&self, time: Timestamp) -> Duration {
        self.now.duration_since(time).try_into().unwrap_or_default()
    }

    /// Whether `time` has passed since this was first asked of the object. If not, there will be a tick when it has.
    pub(super) fn has_lasted(&mut self, object: &Value, milestone: &str, time: Duration) -> bool {
        let reached = self.reached(object, milestone);
        let left = time.saturating_sub(self.since(reached));
        if !left.is_zero() {
            self.wake_in(left);
        }
        left.is_zero()
    }

    /// A loopback address of the object's own.
    pub(super) fn address(&mut self, object: &Value) -> Ipv4Addr {
        let next = u32::try_from(self.memory.addresses.len()).unwrap_or_default();
        let index = *self.memory.addresses.entry(uid(object).into()).or_insert(next);
        Ipv4Addr::from_bits(Ipv4Addr::new(127, 128, 0, 1).to_bits() + index)
    }

    pub(super) fn rights(&mut self, pod: &Value) -> Arc<Rights> {
        let (namespace, account) = (pod.namespace().unwrap_or_default(), pod.text_or_empty("spec.serviceAccountName"));
        let known = self.memory.rights.entry(format!("{namespace}/{account}"));
        known.or_insert_with(|| Arc::new(Rights::of(self.world, namespace, account))).clone()
    }

    pub(super) fn write(&self, manager: &'static str, verb: Verb, collection: &'static str, body: Value) {
        self.writer.submit(self.world, QueuedWrite { verb, collection, manager, body });
    }

    pub(super) fn set_status(&self, manager: &'static str, collection: &'static str, object: &Value, status: Value) {
        let mut body = identity(object);
        body["status"] = status;
        self.write(manager, Verb::MergeStatus, collection, body);
    }

    pub(super) fn delete(&self, manager: &'static str, collection: &'static str, object: &Value) {
        self.write(manager, Verb::Delete, collection, identity(object));
    }

    /// The `metadata` of something that the garbage collector removes with `owner`.
    pub(super) fn owned_by(&self, collection: &str, owner: &Value, namespace: Option<&str>, name: &str) -> Value {
        let owners = self.world.resource(collection).map(|resource| {
            json!([{"apiVersion": resource.api_version, "kind": resource.kind, "name": owner.name(), "uid": uid(owner), "controller": true}])
        });
        json!({"namespace": namespace, "name": name, "ownerReferences": owners})
    }
}

/// The start of a patch for exactly this object.
pub(super) fn identity(object: &Value) -> Value {
    json!({"metadata": {"namespace": object.namespace(), "name": object.name(), "uid": uid(object)}})
}

pub(super) fn condition(kind: &str, holds: bool, reason: &str, message: &str) -> Value {
    let status = if holds { "True" } else { "False" };
    json!({"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": NOW})
}

/// A Deployment or a DaemonSet of these pods.
pub(super) fn workload(metadata: &Value, pod: &Value) -> Value {
    let labels = json!({"app": metadata["name"]});
    json!({"metadata": metadata, "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}})
}

pub(super) fn is_rolled_out(daemon_set: &Value) -> bool {
    let count = |field| daemon_set["status"].number(field).unwrap_or_default();
    let wanted = count("desiredNumberScheduled");
    daemon_set.at("status.observedGeneration") == daemon_set.at("metadata.generation")
        && count("numberReady") == wanted
        && count("updatedNumberScheduled") == wanted
}

/// A short word that is always the same for the same text.
pub(super) fn digest(text: &str) -> String {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    format!("{:08x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(text) >> 32)
}
