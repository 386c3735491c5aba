//! Deletes one object, if the gate lets it on a fresh read.

use std::time::Duration;

use bringup_model::{ApiError, ApiResource, Apis, Json, ObjectKey, Refusal, kinds};
use bringup_plan::gate::{Case, Census, Consequences, Deleted, Deletion, Intent, Keep, Verdict, deletes_its_claims};
use bringup_plan::{Plan, Query};
use futures_util::{StreamExt, stream};
use http::Method;
use serde_json::{Value, json};

use crate::{Cluster, Write};

/// How often an object may change between its verdict and its deletion.
const MAX_CONFLICTS: usize = 20;
/// How often a dependent is released from an owner, before its controller is taken to insist on the tie.
const MAX_RELEASES: usize = 4;
/// The time that a controller gets to answer a release, before the dependents are read again.
const SETTLING: Duration = Duration::from_millis(500);

impl Cluster {
    /// The deletion names the resource version that was judged, so an object that changes meanwhile is judged again.
    pub(crate) async fn destroy(&self, plan: &Plan, deletion: &Deletion) -> Result<Deleted, ApiError> {
        let Deletion { key, resource, uid, .. } = deletion;
        let is_meant = |live: &Value| uid.as_ref().is_none_or(|uid| live.at("metadata.uid") == uid);
        let mut census = Census::default();
        // Reading the dependents first leaves the object less time to change.
        if let Some(planned) = plan.facts.store.get(key).filter(|planned| uid.is_some() && is_meant(planned)) {
            self.complete_census(&Case::of(plan, deletion, planned), &mut census).await?;
        }
        let (mut releases, mut stranded) = (0, Vec::new());
        for _ in 0..MAX_CONFLICTS {
            let Some(live) = self.get(resource, key).await?.filter(is_meant) else { return Ok(Deleted::Absent) };
            if live.is_terminating() {
                return Ok(Deleted::Terminating(live));
            }
            let case = Case::of(plan, deletion, &live);
            self.complete_census(&case, &mut census).await?;
            let consequences = match case.verdict(&census) {
                Verdict::Keep(Keep::Unreadable(reason)) => {
                    return Err(withheld(format!("what would go with it can't be read: {reason}")));
                }
                Verdict::Keep(reason) => return Ok(Deleted::Kept(reason)),
                Verdict::Delete(consequences) => consequences,
            };
            if let Some(tied) = consequences.spared.first().map(|it| &it.key).or(consequences.retaining.first()) {
                if releases == MAX_RELEASES {
                    return Err(withheld(format!(
                        "{tied} would go with it, and a controller keeps tying the two together"
                    )));
                }
                stranded.extend(claims_of_retaining_sets(&consequences, &census));
                self.release_dependents(plan, &consequences).await?;
                (releases, census) = (releases + 1, Census::default());
                continue;
            }
            match self.delete_as_read(resource, key, &live).await {
                Err(error) if error.class() == Refusal::Conflict => {}
                Err(error) => return Err(error),
                Ok(deleted) => {
                    for (key, uid) in stranded {
                        let resource = resource_of(plan, &key)?.clone();
                        let claim = Deletion {
                            key,
                            resource,
                            uid: Some(uid),
                            intent: Intent::RemoveDependent,
                            ..deletion.clone()
                        };
                        Box::pin(self.destroy(plan, &claim)).await?;
                    }
                    return Ok(deleted);
                }
            }
        }
        Err(withheld("it changes each time between being read and being deleted".to_owned()))
    }

    async fn delete_as_read(&self, resource: &ApiResource, key: &ObjectKey, live: &Value) -> Result<Deleted, ApiError> {
        // The controllers of a Job that has just ended are still at work on it, and would get the deletion refused.
        let version = Some(live.at("metadata.resourceVersion")).filter(|_| key.kind != kinds::JOB);
        let preconditions = json!({"uid": live.at("metadata.uid"), "resourceVersion": version});
        let options = json!({"propagationPolicy": "Background", "preconditions": preconditions});
        match self.request(&Method::DELETE, &Self::path_of(resource, key), Some(&options)).await {
            Ok(reply) if reply.body.is_terminating() => Ok(Deleted::Terminating(reply.body)),
            Ok(_) => Ok(Deleted::Gone),
            // An attempt whose reply was lost may have done it.
            Err(error) if error.is_not_found() => Ok(Deleted::Gone),
            Err(error) => Err(error),
        }
    }

    /// Unties what must stay from the owners that go. An orphaning deletion would leave the pods running too.
    async fn release_dependents(&self, plan: &Plan, consequences: &Consequences) -> Result<(), ApiError> {
        for set in &consequences.retaining {
            let resource = resource_of(plan, set)?;
            if self.get(resource, set).await?.is_some_and(|live| deletes_its_claims(&live)) {
                let patch = json!({"spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain"}}});
                self.patch(resource, set, &patch, &Write::OWN).await?;
                // Its controller now unties the claims itself, and would be in the way.
                tokio::time::sleep(SETTLING).await;
            }
        }
        for spared in &consequences.spared {
            let resource = resource_of(plan, &spared.key)?;
            let live = self.get(resource, &spared.key).await?;
            if live.is_some_and(|live| live.at("metadata.resourceVersion") == &spared.resource_version) {
                let metadata =
                    json!({"resourceVersion": spared.resource_version, "ownerReferences": spared.other_owners});
                match self.patch(resource, &spared.key, &json!({"metadata": metadata}), &Write::OWN).await {
                    Err(error) if !matches!(error.class(), Refusal::Conflict | Refusal::NotFound) => return Err(error),
                    _ => {}
                }
            }
        }
        tokio::time::sleep(SETTLING).await;
        Ok(())
    }

    async fn complete_census(&self, case: &Case<'_>, census: &mut Census) -> Result<(), ApiError> {
        loop {
            let queries = case.wanted(census);
            if queries.is_empty() {
                return Ok(());
            }
            self.take_census(queries, &case.plan.facts.apis, census).await?;
        }
    }

    /// The gate judges a list that is forbidden, or whose own server or conversion webhook is down. Any other failure
    /// ends the work.
    pub(crate) async fn take_census(
        &self,
        queries: Vec<Query>,
        apis: &Apis,
        census: &mut Census,
    ) -> Result<(), ApiError> {
        let list = async |query: Query| match apis.preferred(&query.kind) {
            Some(resource) => (self.list_metadata(resource, &query).await, query),
            None => (Ok(Vec::new()), query),
        };
        let lists: Vec<_> = queries.into_iter().map(list).collect();
        for (answer, query) in stream::iter(lists).buffer_unordered(self.parallelism()).collect::<Vec<_>>().await {
            let answer = match answer {
                Ok(objects) => Ok(objects),
                // The kind is gone, or can't be listed by anyone.
                Err(error) if matches!(error.code, 404 | 405) => Ok(Vec::new()),
                Err(error) if error.code == 403 || !Apis::is_builtin(&query.kind) && is_broken_api(&error) => {
                    Err(error.message)
                }
                Err(error) => return Err(error),
            };
            census.record(query, answer);
        }
        Ok(())
    }
}

fn is_broken_api(error: &ApiError) -> bool {
    matches!(error.class(), Refusal::ConversionDown | Refusal::Unavailable)
}

/// A StatefulSet that retains one claim retains all, so those that may go are deleted after it. Each has its UID.
fn claims_of_retaining_sets(consequences: &Consequences, census: &Census) -> Vec<(ObjectKey, String)> {
    let claims = consequences.taken.iter().filter(|key| key.kind == kinds::CLAIM && !consequences.retaining.is_empty());
    claims.filter_map(|key| Some((key.clone(), census.get(key)?.text("metadata.uid")?.to_owned()))).collect()
}

fn resource_of<'a>(plan: &'a Plan, key: &ObjectKey) -> Result<&'a ApiResource, ApiError> {
    plan.facts.apis.preferred(&key.kind).ok_or_else(|| withheld(format!("the kind of {key} is not served")))
}

/// A deletion that bringup itself doesn't send, in the form of the server's "precondition failed".
pub(crate) fn withheld(reason: String) -> ApiError {
    ApiError::new(412, reason)
}
