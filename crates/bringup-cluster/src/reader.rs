//! Reads what a diagnosis asks for, until it has no more questions.

use std::collections::BTreeMap;
use std::time::Duration;

use bringup_health::diagnosis::{self, Diagnosis, NoInstall, Scene};
use bringup_knowledge::Knowledge;
use bringup_model::{ApiError, Apis, Fault, ObjectKey, kinds};
use bringup_plan::{Query, Store};
use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::timeout;

use crate::Cluster;
use crate::api::PARALLEL_RELAYED;

/// A list of a kind whose conversion webhook is down is refused with "try again" for ever.
const CUSTOM_KIND_PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Reader<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) apis: &'a Apis,
    knowledge: &'a Knowledge,
    pub(crate) store: Store,
    read: Vec<Query>,
    pub(crate) unread: BTreeMap<Query, ApiError>,
}

pub(crate) fn explain_all(subjects: &[ObjectKey], scene: Scene) -> Diagnosis {
    let mut all = Diagnosis::default();
    subjects.iter().filter_map(|key| scene.store.get(key)).for_each(|it| all.merge(diagnosis::explain(it, scene)));
    all
}

impl<'a> Reader<'a> {
    pub(crate) fn new(cluster: &'a Cluster, apis: &'a Apis, knowledge: &'a Knowledge) -> Self {
        Self { cluster, apis, knowledge, store: Store::default(), read: Vec::new(), unread: BTreeMap::new() }
    }

    pub(crate) fn scene(&self) -> Scene<'_> {
        Scene {
            store: &self.store,
            knowledge: self.knowledge,
            apis: self.apis,
            now: Timestamp::now(),
            prospects: &NoInstall,
        }
    }

    pub(crate) async fn until_answered(&mut self, diagnose: impl Fn(Scene) -> Diagnosis) -> Result<Diagnosis, Fault> {
        loop {
            let diagnosis = diagnose(self.scene());
            let is_new =
                |query: &&Query| !self.unread.contains_key(query) && !self.read.iter().any(|it| it.includes(query));
            let new: Vec<_> = diagnosis.queries.iter().filter(is_new).collect();
            let widest = new.iter().filter(|query| !new.iter().any(|other| other != *query && other.includes(query)));
            match widest.map(|query| (*query).clone()).collect::<Vec<_>>() {
                queries if queries.is_empty() => return Ok(diagnosis),
                queries => self.read(queries).await?,
            }
        }
    }

    pub(crate) async fn read(&mut self, queries: Vec<Query>) -> Result<(), Fault> {
        let reads: Vec<_> = queries.into_iter().map(|query| async { (self.answer(&query).await, query) }).collect();
        for (answer, query) in stream::iter(reads).buffer_unordered(PARALLEL_RELAYED).collect::<Vec<_>>().await {
            match answer {
                Ok(objects) => {
                    self.store.record(&query, objects);
                    self.read.push(query);
                }
                Err(error) if error.is_fatal() => {
                    return Err(self.cluster.fault(&error, "read the cluster"));
                }
                Err(error) => _ = self.unread.insert(query, error),
            }
        }
        Ok(())
    }

    async fn answer(&self, query: &Query) -> Result<Vec<Value>, ApiError> {
        let Some(resource) = self.apis.preferred(&query.kind) else { return Ok(Vec::new()) };
        if let Some(name) = query.name.as_ref().filter(|_| !query.is_filtered()) {
            let key = query.kind.named(query.namespace.as_deref(), name);
            Ok(self.cluster.get(resource, &key).await?.into_iter().collect())
        } else if [&kinds::CRD, &kinds::SECRET, &kinds::CONFIG_MAP].contains(&&query.kind) {
            self.cluster.list_metadata(resource, query).await
        } else if Apis::is_builtin(&query.kind) {
            Ok(self.cluster.list(resource, query).await?.0)
        } else {
            let late = || ApiError {
                code: 504,
                message: "no answer in time; the conversion webhook for it may be down".to_owned(),
                ..ApiError::default()
            };
            Ok(timeout(CUSTOM_KIND_PATIENCE, self.cluster.list(resource, query)).await.map_err(|_| late())??.0)
        }
    }
}
