//! A Lease that keeps two runs apart, and expires if its holder dies.

use std::time::Duration;

use bringup_model::{ApiError, ApiResource, Apis, Fault, GroupKind, Json, ObjectKey, kinds};
use bringup_plan::{Facts, Presence, lock_key};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use crate::rules::LOCK_HELD;
use crate::{Cluster, Event, Events, Write};

const LEASE_SECONDS: u64 = 30;
const RENEW_EVERY: Duration = Duration::from_secs(10);
const POLL_EVERY: Duration = Duration::from_millis(500);

pub(crate) struct Lock {
    lease: Lease,
    renewal: JoinHandle<()>,
    /// The Lease as it was when this run took it.
    previous: Option<Value>,
}

#[derive(Clone)]
struct Lease {
    cluster: Cluster,
    resource: ApiResource,
    key: ObjectKey,
    holder: String,
}

impl Lock {
    /// Creates the namespace if need be, and waits up to `patience` for another run to end.
    pub(crate) async fn acquire(cluster: &Cluster, patience: Duration, events: &Events) -> Result<Self, Fault> {
        let namespace = &cluster.state_namespace;
        let failed = |error: ApiError| {
            let mut fault = cluster.fault(&error, &format!("take the lock in the namespace `{namespace}`"));
            fault.help.get_or_insert_with(|| "`--state-namespace` names a namespace in which you may write".to_owned());
            fault
        };
        let lease = Lease {
            cluster: cluster.clone(),
            resource: builtin(&kinds::LEASE),
            key: lock_key(namespace),
            holder: identity(),
        };
        let started = Instant::now();
        // Expiry is measured here, from when the Lease was last seen to change, so clocks needn't agree.
        let mut unchanged: Option<(Value, Instant)> = None;
        loop {
            let current = cluster.get(&lease.resource, &lease.key).await.map_err(failed)?;
            let holder = current
                .as_ref()
                .and_then(|it| it.text("spec.holderIdentity"))
                .filter(|it| *it != lease.holder && !has_died(it));
            if let (Some(current), Some(holder)) = (&current, holder) {
                if unchanged.is_none() {
                    events(Event::Locked { holder: holder.to_owned() });
                }
                unchanged.take_if(|(spec, _)| *spec != current["spec"]);
                let (_, since) = unchanged.get_or_insert_with(|| (current["spec"].clone(), Instant::now()));
                if since.elapsed().as_secs() < current["spec"]["leaseDurationSeconds"].as_u64().unwrap_or(LEASE_SECONDS)
                {
                    if started.elapsed() >= patience {
                        let finding = LOCK_HELD.error(format!("another run holds the lock: {holder}"));
                        return Err(finding.help("wait for it, with a longer `--lock-timeout` if you like").into());
                    }
                    sleep(POLL_EVERY).await;
                    continue;
                }
            }
            match lease.take(current.as_ref()).await {
                Ok(()) => return Ok(Self { renewal: tokio::spawn(lease.clone().renew()), lease, previous: current }),
                Err(error) if error.code == 409 => sleep(POLL_EVERY).await,
                Err(error) => return Err(failed(error)),
            }
        }
    }

    /// Whether another run has taken it, as one may after this machine has slept.
    pub(crate) fn is_lost(&self) -> bool {
        self.renewal.is_finished()
    }

    /// Whether another run may have changed the cluster since these facts were read.
    pub(crate) fn outdates(&self, facts: &Facts) -> bool {
        let version = |lease: &Value| lease.at("metadata.resourceVersion").clone();
        match facts.presence(&self.lease.key) {
            Presence::Present(seen) => {
                seen.text("spec.holderIdentity").is_some() || self.previous.as_ref().map(version) != Some(version(seen))
            }
            Presence::Absent => self.previous.is_some(),
            Presence::Unknown => false,
        }
    }

    /// The Lease stays, so that its version tells a later run of this one. If this fails, it expires.
    pub(crate) async fn release(self) {
        self.renewal.abort();
        let Lease { cluster, resource, key, .. } = &self.lease;
        if let Ok(Some(current)) = self.lease.own().await {
            let metadata =
                json!({"uid": current.at("metadata.uid"), "resourceVersion": current.at("metadata.resourceVersion")});
            let patch = json!({"metadata": metadata, "spec": {"holderIdentity": null}});
            cluster.patch(resource, key, &patch, &Write::OWN).await.ok();
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.renewal.abort();
    }
}

impl Lease {
    async fn take(&self, current: Option<&Value>) -> Result<(), ApiError> {
        let now = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6fZ").to_string();
        let spec = json!({"holderIdentity": self.holder, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": now});
        if let Some(current) = current {
            let patch = json!({"metadata": {"resourceVersion": current.at("metadata.resourceVersion")}, "spec": spec});
            return self.cluster.patch(&self.resource, &self.key, &patch, &Write::OWN).await.map(drop);
        }
        let (namespaces, name) = (builtin(&kinds::NAMESPACE), self.key.namespace().unwrap_or_default());
        // Someone who may not read namespaces has to name one that exists.
        if let Ok(None) = self.cluster.get(&namespaces, &kinds::NAMESPACE.named(None, name)).await {
            let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
            self.cluster.apply(&namespaces, &namespace, &Write::OWN).await?;
        }
        let metadata = json!({"name": self.key.name, "namespace": name});
        let body =
            json!({"apiVersion": self.resource.api_version(), "kind": "Lease", "metadata": metadata, "spec": spec});
        self.cluster.create(&self.resource, &body, &Write::OWN).await.map(drop)
    }

    async fn own(&self) -> Result<Option<Value>, ApiError> {
        Ok(self.cluster.get(&self.resource, &self.key).await?.filter(|it| it.at("spec.holderIdentity") == &self.holder))
    }

    /// Ends when the Lease is no longer ours.
    async fn renew(self) {
        loop {
            sleep(RENEW_EVERY).await;
            match self.own().await {
                Ok(Some(current)) => drop(self.take(Some(&current)).await),
                Ok(None) => return,
                Err(_) => {}
            }
        }
    }
}

pub(crate) fn builtin(kind: &GroupKind) -> ApiResource {
    Apis::builtin().preferred(kind).cloned().expect("the kind is built in")
}

/// Names this boot of this machine and its process namespace, within which a process id means something.
fn process_table() -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{} {}", boot.get(..8)?, std::fs::read_link("/proc/self/ns/pid").ok()?.display()))
}

fn identity() -> String {
    let user = std::env::var("USER").unwrap_or_else(|_| "someone".to_owned());
    let since = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ");
    format!("{user} since {since} ({}) process {}", process_table().unwrap_or_default(), std::process::id())
}

/// A run that was killed on this very machine needn't be waited out.
fn has_died(holder: &str) -> bool {
    let process =
        process_table().and_then(|table| holder.split_once(&format!("({table}) process "))?.1.parse::<u32>().ok());
    process.is_some_and(|id| !std::path::Path::new(&format!("/proc/{id}")).exists())
}
