//! Follows queries. A watch that ends, or whose resource version has expired, starts again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bringup_model::{ApiResource, Json, ObjectKey};
use bringup_plan::Query;
use bringup_run::Observation;
use bytes::Bytes;
use http_body_util::BodyExt;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use super::Cluster;
use super::transport::{Call, JSON, METADATA_ONLY, retry_after};
use super::verbs::{encode, selection};

/// The server ends each watch after this long, so a longer silence is a connection that died unnoticed.
const WATCH_SECONDS: u64 = 120;
const PAUSE: Duration = Duration::from_millis(250);

type Held = Arc<Mutex<BTreeSet<ObjectKey>>>;

/// Dropping it ends the watches.
pub(crate) struct Watches {
    cluster: Cluster,
    tasks: JoinSet<()>,
    following: BTreeMap<Query, AbortHandle>,
    /// By filtered query, what its watches have told of, since a store can't tell what a filter selected.
    held: BTreeMap<Query, Held>,
    sender: UnboundedSender<Observation>,
    pub(crate) observations: UnboundedReceiver<Observation>,
}

impl Watches {
    pub(crate) fn new(cluster: Cluster) -> Self {
        let (sender, observations) = unbounded_channel();
        Self { cluster, tasks: JoinSet::new(), following: BTreeMap::new(), held: BTreeMap::new(), sender, observations }
    }

    /// Starts with a list, on a new connection if the query is followed already.
    pub(crate) fn follow(&mut self, resource: &ApiResource, query: Query) {
        self.stop(&query);
        self.start(resource, query, Watch::follow);
    }

    /// Follows an object from the version that is known already, which saves reading it again.
    pub(crate) fn follow_from(&mut self, resource: &ApiResource, known: &Value) {
        let mut version = known.text_or_empty("metadata.resourceVersion").to_owned();
        self.start(resource, Query::one(&ObjectKey::of(known)), |watch: Watch| async move {
            while watch.stream(&mut version, JSON).await {}
            watch.follow().await;
        });
    }

    /// Tells only that something changed, for a kind whose objects are too large to read.
    pub(crate) fn notice(&mut self, resource: &ApiResource) {
        self.start(resource, Query::all(&resource.kind, None), Watch::notice);
    }

    pub(crate) fn stop(&mut self, query: &Query) {
        self.following.remove(query).inspect(AbortHandle::abort);
        while self.tasks.try_join_next().is_some() {}
    }

    fn start<F: Future<Output = ()> + Send + 'static>(
        &mut self,
        resource: &ApiResource,
        query: Query,
        work: impl FnOnce(Watch) -> F,
    ) {
        self.following.entry(query).or_insert_with_key(|query| {
            let (cluster, sender) = (self.cluster.clone(), self.sender.clone());
            self.tasks.spawn(work(Watch {
                cluster,
                resource: resource.clone(),
                query: query.clone(),
                sender,
                held: self.held.entry(query.clone()).or_default().clone(),
            }))
        });
    }
}

struct Watch {
    cluster: Cluster,
    resource: ApiResource,
    query: Query,
    sender: UnboundedSender<Observation>,
    held: Held,
}

impl Watch {
    fn send(&self, observation: Observation) {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        match &observation {
            _ if !self.query.is_filtered() => {}
            Observation::Listed(_, objects, _) => {
                let before = std::mem::replace(&mut *held, objects.iter().map(ObjectKey::of).collect());
                for key in before.difference(&held) {
                    self.sender.send(Observation::Vanished(key.clone())).ok();
                }
            }
            Observation::Changed(object) => _ = held.insert(ObjectKey::of(object)),
            Observation::Deleted(object) => _ = held.remove(&ObjectKey::of(object)),
            _ => {}
        }
        self.sender.send(observation).ok();
    }

    async fn follow(self) {
        loop {
            match self.cluster.list(&self.resource, &self.query).await {
                Ok((objects, mut version)) => {
                    self.send(Observation::Listed(self.query.clone(), objects, version.clone()));
                    while self.stream(&mut version, JSON).await {}
                }
                Err(error) => {
                    self.send(Observation::Refused(self.query.clone(), error));
                    sleep(PAUSE * 4).await;
                }
            }
        }
    }

    async fn notice(self) {
        // A watch without a resource version replays every object, and some servers refuse it. An empty list gives one.
        let nothing = Query { name: Some("-".to_owned()), ..self.query.clone() };
        loop {
            if let Ok((_, mut version)) = self.cluster.list(&self.resource, &nothing).await {
                self.send(Observation::CrdChanged);
                while self.stream(&mut version, METADATA_ONLY).await {}
            }
            sleep(PAUSE * 4).await;
        }
    }

    /// Says whether a new watch can go on from `version`. If not, the query must be listed again.
    async fn stream(&self, version: &mut String, accept: &str) -> bool {
        let selection = selection(&self.resource, &self.query);
        let path = format!(
            "{selection}watch=1&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}&resourceVersion={}",
            encode(version)
        );
        let mut body = match self.cluster.open(Call { accept, ..Call::get(&path) }, Bytes::new()).await {
            Ok(response) if response.status().is_success() => response.into_body(),
            refusal => {
                // Without the right to watch, this turns into listing once a second.
                sleep(refusal.as_ref().ok().and_then(retry_after).unwrap_or(PAUSE * 4)).await;
                return false;
            }
        };
        let mut line = Vec::new();
        while let Ok(Some(Ok(frame))) = timeout(Duration::from_secs(WATCH_SECONDS + 10), body.frame()).await {
            for part in frame.data_ref().into_iter().flat_map(|data| data.split_inclusive(|byte| *byte == b'\n')) {
                line.extend_from_slice(part);
                if part.ends_with(b"\n") && !self.pass_on(&std::mem::take(&mut line), version, accept) {
                    sleep(PAUSE).await;
                    return false;
                }
            }
        }
        sleep(PAUSE).await;
        true
    }

    fn pass_on(&self, line: &[u8], version: &mut String, accept: &str) -> bool {
        let mut event: Value = serde_json::from_slice(line).unwrap_or_default();
        let Some(object) = event.get_mut("object").map(Value::take) else { return false };
        object.text_or_empty("metadata.resourceVersion").clone_into(version);
        match event.text_or_empty("type") {
            "ERROR" => return false,
            "BOOKMARK" => {}
            _ if accept == METADATA_ONLY => self.send(Observation::CrdChanged),
            "DELETED" => self.send(Observation::Deleted(object)),
            _ => self.send(Observation::Changed(object)),
        }
        true
    }
}
