//! Sends what the simulators want, once.
//!
//! The simulators repeat every write on every tick. A write is dropped while the cluster already shows it, while an earlier
//! write for it is on its way or not yet in the [`World`], and for a pause after the server has refused it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bringup_model::Json;
use hyper::Method;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::{EVENTS, Resource, World, describe, version_of};
use crate::admin::{APPLY, JSON, MERGE};
use crate::{Admin, Assumed, Error, Shared, lock};

/// Stands for the time of writing, so that a write is the same from one tick to the next.
pub(crate) const NOW: &str = "$now";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verb {
    /// Unless it exists.
    Create,
    Apply,
    Merge,
    MergeStatus,
    Delete,
}

pub(crate) struct QueuedWrite {
    pub(crate) verb: Verb,
    pub(crate) collection: &'static str,
    pub(crate) manager: &'static str,
    /// Its `metadata` names the object. A `uid` there keeps it from reaching a later object of the same name.
    pub(crate) body: Value,
}

enum WriteState {
    Pending,
    Stored { body: Value, version: u64 },
    Failed { times: u32 },
}

type Key = (String, Verb, &'static str);

#[derive(Clone)]
pub(crate) struct Writer {
    admin: Admin,
    shared: Arc<Shared>,
    outcomes: Arc<Mutex<BTreeMap<Key, WriteState>>>,
    slots: Arc<Semaphore>,
}

impl Writer {
    pub(crate) fn new(admin: Admin, shared: Arc<Shared>) -> Self {
        Self { admin, shared, outcomes: Arc::default(), slots: Arc::new(Semaphore::new(16)) }
    }

    pub(crate) fn submit(&self, world: &World, write: QueuedWrite) {
        let Some(resource) = world.resource(write.collection) else { return };
        let present = world.find(write.collection, write.body.namespace(), write.body.name());
        let fulfilled = match write.verb {
            Verb::Create => present.is_some(),
            Verb::Delete => present.is_none(),
            _ => present.is_some_and(|object| contains(object, &write.body)),
        };
        if fulfilled {
            return;
        }
        let key =
            (format!("{}/{}", resource.path(write.body.namespace()), write.body.name()), write.verb, write.manager);
        let mut outcomes = lock(&self.outcomes);
        let failures = match outcomes.get(&key) {
            Some(WriteState::Pending) => return,
            Some(WriteState::Stored { body, version }) => {
                let watched = write.collection != EVENTS;
                let unseen = watched && world.version(write.collection) < *version;
                // A schema may have pruned a field, and then the object never shows the whole wish.
                let untouched = !watched || present.is_some_and(|object| version_of(object) <= *version);
                if unseen || (untouched && *body == write.body) {
                    return;
                }
                0
            }
            Some(WriteState::Failed { times }) => *times,
            None => 0,
        };
        outcomes.insert(key.clone(), WriteState::Pending);
        tokio::spawn(self.clone().send(key, resource.clone(), write, failures));
    }

    async fn send(self, key: Key, resource: Resource, write: QueuedWrite, failures: u32) {
        let (method, path, media, body) = request(&key.0, &resource, &write);
        let slot = self.slots.acquire().await;
        let answer = self.admin.request(method, &path, media, Some(&body)).await;
        drop(slot);
        let outcome = match answer {
            Ok(object) => WriteState::Stored { body: write.body, version: version_of(&object) },
            Err(error) => {
                // Otherwise a rehearsal would wait for a status that never comes, with no word of why.
                if let (3, Error::Refused { code: 400 | 422, message, .. }) = (failures, error) {
                    let text = format!("refused what the simulated {} wrote: {message}", write.manager);
                    self.shared.assume(Assumed::NotReproduced, describe(&resource.kind, &write.body), text);
                }
                tokio::time::sleep(Duration::from_millis(25 << failures.min(5))).await;
                WriteState::Failed { times: failures + 1 }
            }
        };
        lock(&self.outcomes).insert(key, outcome);
        self.shared.changed.notify_one();
    }
}

fn request(path: &str, resource: &Resource, write: &QueuedWrite) -> (Method, String, &'static str, Value) {
    let mut body = write.body.clone();
    stamp(&mut body, &format!("{:.0}", jiff::Timestamp::now()));
    body["apiVersion"] = resource.api_version.as_str().into();
    body["kind"] = resource.kind.as_str().into();
    let query = format!("?fieldManager={}", write.manager);
    match write.verb {
        // A POST would wait two seconds if the CRD is new.
        Verb::Create if write.collection.contains('.') => (Method::PATCH, format!("{path}{query}"), APPLY, body),
        Verb::Create => (Method::POST, resource.path(body.namespace()) + &query, JSON, body),
        Verb::Apply => (Method::PATCH, format!("{path}{query}&force=true"), APPLY, body),
        Verb::MergeStatus if resource.has_status => (Method::PATCH, format!("{path}/status{query}"), MERGE, body),
        Verb::Merge | Verb::MergeStatus => (Method::PATCH, format!("{path}{query}"), MERGE, body),
        Verb::Delete => {
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": body.at("metadata.uid")}});
            (Method::DELETE, path.into(), JSON, options)
        }
    }
}

fn stamp(value: &mut Value, now: &str) {
    match value {
        Value::String(text) if text == NOW => now.clone_into(text),
        Value::Array(items) => items.iter_mut().for_each(|item| stamp(item, now)),
        Value::Object(fields) => fields.values_mut().for_each(|field| stamp(field, now)),
        _ => {}
    }
}

fn contains(actual: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => fields.iter().all(|(key, field)| contains(&actual[key], field)),
        Value::Array(items) => {
            let present = actual.items("");
            present.len() == items.len() && present.iter().zip(items).all(|(present, item)| contains(present, item))
        }
        _ => wanted == NOW || wanted == actual || (wanted == "" && actual.is_null()),
    }
}
