//! A Lease that keeps two runs apart, and expires if its holder dies.

use std::sync::OnceLock;
use std::time::Duration;

use bringup_model::{ApiError, ApiResource, Fault, Json, ObjectKey, kinds};
use bringup_plan::{Facts, Presence, lock_key};
use bringup_run::Event;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};

use crate::api::{Deadline, Tenure, builtin};
use crate::rules::lock_held::LOCK_HELD;
use crate::{Cluster, Events, Write};

const LEASE_SECONDS: u64 = 30;
const RENEW_EVERY: Duration = Duration::from_secs(8);
/// How long after a renewal was sent a write may still be. The rest of the lease is for the write to arrive in.
const SURE_FOR: Duration = Duration::from_secs(20);
const POLL_EVERY: Duration = Duration::from_millis(500);

pub(crate) struct Lock {
    lease: Lease,
    /// How long to wait for another run to end.
    patience: Duration,
    events: Events,
    renewal: OnceLock<AbortHandle>,
}

#[derive(Clone)]
struct Lease {
    /// Its writes don't wait for the lock.
    cluster: Cluster,
    resource: ApiResource,
    key: ObjectKey,
    holder: String,
}

impl Lock {
    pub(crate) fn new(cluster: &Cluster, patience: Duration, events: Events) -> Self {
        let key = lock_key(&cluster.state_namespace);
        let lease = Lease { cluster: cluster.unfenced(), resource: builtin(&kinds::LEASE), key, holder: identity() };
        Self { lease, patience, events, renewal: OnceLock::new() }
    }

    /// Creates the namespace if need be. Says whether another run may have changed the cluster since the facts were read.
    pub(crate) async fn acquire(&self, facts: &Facts) -> Result<bool, Fault> {
        let (lease, cluster) = (&self.lease, &self.lease.cluster);
        let failed = |error: ApiError| {
            let mut fault =
                cluster.fault(&error, &format!("take the lock in the namespace `{}`", cluster.state_namespace));
            fault.help.get_or_insert_with(|| "`--state-namespace` names a namespace in which you may write".to_owned());
            fault
        };
        let started = Instant::now();
        // A Lease that is taken in the version of the facts shows that they are still good.
        if let Ok(seen) = facts.read(&lease.key)
            && !matches!(facts.presence(&lease.key), Presence::Unknown)
            && seen.is_none_or(|it| it.text("spec.holderIdentity").is_none())
        {
            match lease.take(seen.map(|it| &**it), facts.namespace(&cluster.state_namespace)).await {
                Ok(()) => {
                    self.keep_renewing();
                    return Ok(false);
                }
                Err(error) if matches!(error.code, 0 | 404 | 409 | 500..) => {}
                Err(error) => return Err(failed(error)),
            }
        }
        // Expiry is measured here, from when the Lease was last seen to change, so clocks needn't agree.
        let mut unchanged: Option<(Value, Instant)> = None;
        loop {
            let current = cluster.get(&lease.resource, &lease.key).await.map_err(failed)?;
            let holder = current.as_ref().and_then(|it| it.text("spec.holderIdentity"));
            if let (Some(current), Some(holder)) = (&current, holder.filter(|it| *it != lease.holder && !has_died(it)))
            {
                if unchanged.is_none() {
                    (self.events)(Event::Locked { holder: readable(holder) });
                }
                unchanged.take_if(|(spec, _)| *spec != current["spec"]);
                let (_, since) = unchanged.get_or_insert_with(|| (current["spec"].clone(), Instant::now()));
                let duration = current["spec"]["leaseDurationSeconds"].as_u64().unwrap_or(LEASE_SECONDS);
                if since.elapsed().as_secs() < duration {
                    if started.elapsed() >= self.patience {
                        let finding = LOCK_HELD.error(format!("another run holds the lock: {}", readable(holder)));
                        return Err(finding.help("wait for it, with a longer `--lock-timeout` if you like").into());
                    }
                    sleep(POLL_EVERY).await;
                    continue;
                }
            }
            match lease.take(current.as_ref(), Presence::Unknown).await {
                Ok(()) => {
                    self.keep_renewing();
                    return Ok(is_outdated(facts.presence(&lease.key), current.as_ref()));
                }
                Err(error) if error.code == 409 => sleep(POLL_EVERY).await,
                // The next read tells whether a creation whose reply was lost has happened.
                Err(error) if matches!(error.code, 0 | 500..) && started.elapsed() < POLL_EVERY * 8 => {
                    sleep(POLL_EVERY).await;
                }
                Err(error) => return Err(failed(error)),
            }
        }
    }

    fn keep_renewing(&self) {
        self.renewal.get_or_init(|| tokio::spawn(self.lease.clone().renew()).abort_handle());
    }

    /// Fails if another run has taken it, as one may after this machine has slept.
    pub(crate) fn verify(&self) -> Result<(), Fault> {
        if matches!(*self.lease.cluster.fence().tenure.borrow(), Tenure::Lost) {
            let finding = LOCK_HELD.error("another run has taken the lock from this one, which writes nothing more");
            return Err(finding.help("see what that run has installed before you run this one again").into());
        }
        Ok(())
    }

    /// The Lease stays, so that its version tells a later run of this one. If this fails, it expires.
    pub(crate) async fn release(&self) {
        self.renewal.get().inspect(|renewal| renewal.abort());
        let Lease { cluster, resource, key, holder } = &self.lease;
        let is_held = matches!(*cluster.fence().tenure.borrow(), Tenure::Until(deadline) if deadline.is_ahead());
        if is_held || matches!(self.lease.own().await, Ok(Some(_))) {
            let field = "/spec/holderIdentity";
            let patch = json!([{"op": "test", "path": field, "value": holder}, {"op": "remove", "path": field}]);
            cluster.patch(resource, key, &patch, &Write::OWN).await.ok();
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.renewal.get().inspect(|renewal| renewal.abort());
    }
}

/// `previous` is the Lease as it was when this run took it.
fn is_outdated(seen: Presence, previous: Option<&Value>) -> bool {
    let version = |lease: &Value| lease.at("metadata.resourceVersion").clone();
    match seen {
        Presence::Present(seen) => {
            seen.text("spec.holderIdentity").is_some() || previous.map(version) != Some(version(seen))
        }
        _ => previous.is_some(),
    }
}

impl Lease {
    /// Takes or renews it, unless it has changed since it was read.
    async fn take(&self, current: Option<&Value>, namespace: Presence<'_>) -> Result<(), ApiError> {
        let (now, deadline) =
            (Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6fZ").to_string(), Deadline::after(SURE_FOR));
        let spec = json!({"holderIdentity": self.holder, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": now});
        match current {
            Some(current) => {
                let version = current.at("metadata.resourceVersion");
                let patch = json!({"metadata": {"resourceVersion": version}, "spec": spec});
                self.cluster.patch(&self.resource, &self.key, &patch, &Write::OWN).await?;
            }
            None => self.create(&spec, namespace).await?,
        }
        self.cluster.fence().tenure.send_replace(Tenure::Until(deadline));
        Ok(())
    }

    async fn create(&self, spec: &Value, namespace: Presence<'_>) -> Result<(), ApiError> {
        let (namespaces, name) = (builtin(&kinds::NAMESPACE), self.key.namespace().unwrap_or_default());
        let is_missing = match namespace {
            // Someone who may not read namespaces has to name one that exists.
            Presence::Unknown => {
                matches!(self.cluster.get(&namespaces, &kinds::NAMESPACE.named(None, name)).await, Ok(None))
            }
            known => matches!(known, Presence::Absent),
        };
        if is_missing {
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
        let (fence, mut pause) = (self.cluster.fence(), RENEW_EVERY);
        loop {
            timeout(pause, fence.has_lapsed.notified()).await.ok();
            pause = match self.own().await {
                Ok(Some(current)) if self.take(Some(&current), Presence::Unknown).await.is_ok() => RENEW_EVERY,
                Ok(None) => break,
                _ => POLL_EVERY,
            };
        }
        fence.tenure.send_replace(Tenure::Lost);
    }
}

/// Names this boot of this machine and its process namespace, within which a process id means something.
fn process_table() -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{} {}", boot.get(..8)?, std::fs::read_link("/proc/self/ns/pid").ok()?.display()))
}

pub(crate) fn user() -> String {
    std::env::var("USER").unwrap_or_else(|_| "someone".to_owned())
}

fn identity() -> String {
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").map(|name| format!(" on {}", name.trim()));
    let user = user() + &host.unwrap_or_default();
    let since = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ");
    format!("{user} since {since} ({}) process {}", process_table().unwrap_or_default(), std::process::id())
}

/// Without the process table, which says nothing to people.
fn readable(holder: &str) -> String {
    match holder.split_once(" (").zip(holder.rsplit_once(") process ")) {
        Some(((who, _), (_, process))) => format!("{who}, process {process}"),
        None => holder.to_owned(),
    }
}

/// A run that was killed on this very machine needn't be waited out.
fn has_died(holder: &str) -> bool {
    let process =
        process_table().and_then(|table| holder.split_once(&format!("({table}) process "))?.1.parse::<u32>().ok());
    process.is_some_and(|id| !std::path::Path::new(&format!("/proc/{id}")).exists())
}
