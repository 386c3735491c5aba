//! Reads what the planner wants to know.

use bringup_model::{ApiError, ApiResource, Fault, Json, Refusal, kinds};
use bringup_plan::{CRITICAL_CLASSES, FactSource, Facts, Query};
use futures_util::{StreamExt, stream};
use http::Method;
use serde_json::{Value, json};

use crate::api::builtin;
use crate::{Cluster, Write};

impl Cluster {
    /// The server's version and APIs. This is the first contact, so a wrong address or login shows here.
    pub async fn facts(&self) -> Result<Facts, Fault> {
        let both = tokio::try_join!(self.request(&Method::GET, "/version", None), self.discover());
        let (version, (apis, unavailable_apis)) =
            both.map_err(|error| self.fault(&error, "read the cluster's APIs"))?;
        Ok(Facts {
            source: FactSource::Live,
            apis,
            unavailable_apis,
            default_namespace: self.default_namespace.clone(),
            state_namespace: self.state_namespace.clone(),
            ..Facts::assumed(None, version.body.text("gitVersion").map(str::to_owned))
        })
    }

    /// What may not be read stays unknown, and is listed in `facts.unread`. A kind that isn't served has no objects.
    pub async fn read(&self, queries: Vec<Query>, facts: &mut Facts) -> Result<(), Fault> {
        let is_new =
            |query: &Query| query.is_filtered() || !facts.store.covers(&query.kind, query.namespace.as_deref());
        let asked = queries.into_iter().filter(is_new).map(|query| {
            let resource = resource_for(&query, facts);
            async move { (self.answer(resource, &query).await, query) }
        });
        // Each answer is recorded as it comes, since that is when most objects shrink to text.
        let mut answers = stream::iter(asked.collect::<Vec<_>>()).buffer_unordered(self.parallelism());
        while let Some((answer, query)) = answers.next().await {
            match answer {
                Err(error) if error.is_fatal() => return Err(self.fault(&error, "read the cluster")),
                answer => facts.record(&query, answer),
            }
        }
        Ok(())
    }

    async fn answer(
        &self,
        resource: Result<Option<ApiResource>, ApiError>,
        query: &Query,
    ) -> Result<Vec<Value>, ApiError> {
        let Some(resource) = &resource? else { return Ok(Vec::new()) };
        match query.name.as_ref().filter(|_| !query.is_filtered()) {
            Some(name) => {
                Ok(self.get(resource, &query.kind.named(query.namespace.as_deref(), name)).await?.into_iter().collect())
            }
            None => Ok(self.list(resource, query).await?.0),
        }
    }

    /// As [`Cluster::read`]. Meanwhile it asks, by the dry run of a pod in a namespace without quotas, whether critical
    /// pods need one.
    pub async fn read_and_probe(&self, mut queries: Vec<Query>, facts: &mut Facts) -> Result<(), Fault> {
        const NAMESPACE: &str = "default";
        queries.push(Query::all(&kinds::RESOURCE_QUOTA, Some(NAMESPACE)));
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bringup-probe", "namespace": NAMESPACE}, "spec": {
            "priorityClassName": CRITICAL_CLASSES[0],
            "containers": [{"name": "probe", "image": "bringup-probe"}],
        }});
        let pods = builtin(&kinds::POD);
        let (answer, read) = tokio::join!(self.create(&pods, &pod, &Write::DRY_RUN), self.read(queries, facts));
        let is_bare = facts.store.covers(&kinds::RESOURCE_QUOTA, Some(NAMESPACE))
            && facts.store.list(&kinds::RESOURCE_QUOTA, Some(NAMESPACE)).next().is_none();
        facts.critical_pods_need_quota = match answer {
            Ok(_) => is_bare.then_some(false),
            Err(error) => (error.class() == Refusal::NoCoveringQuota).then_some(true),
        };
        read
    }
}

/// `None` for a kind that isn't served.
fn resource_for(query: &Query, facts: &Facts) -> Result<Option<ApiResource>, ApiError> {
    let in_version = query.version.as_ref().and_then(|version| facts.apis.find(&query.kind, version));
    let resource = in_version.or_else(|| facts.apis.preferred(&query.kind));
    let is_its_api = |api: &&String| api.split_once('/').is_some_and(|(group, _)| group == query.kind.group);
    match facts.unavailable_apis.iter().find(is_its_api).filter(|_| resource.is_none()) {
        Some(api) => Err(ApiError::new(503, format!("the API {api} doesn't answer"))),
        None => Ok(resource.cloned()),
    }
}
