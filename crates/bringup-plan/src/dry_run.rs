//! What the planner asks a server, and what the answers say of an object.

use bringup_model::{ApiError, ApiResource, Fault, FieldPath, Json, Refusal};
use serde_json::Value;

use crate::gate::Census;
use crate::{Facts, Query};

/// The planner's only way to a cluster. Nothing that it asks is stored.
pub trait Server {
    /// Adds the answers to the facts, and what couldn't be read to `facts.unread`.
    fn read(&self, queries: Vec<Query>, facts: &mut Facts) -> impl Future<Output = Result<(), Fault>>;

    /// Adds the metadata of whole lists to the census.
    fn census(&self, lists: Vec<Query>, facts: &Facts, census: &mut Census) -> impl Future<Output = Result<(), Fault>>;

    /// The answers, in the same order. Those at the end may be missing.
    fn dry_run(&self, applies: &[DryRun]) -> impl Future<Output = Result<Vec<Result<Value, ApiError>>, Fault>>;
}

/// No server: the facts are all that there is.
pub struct Offline;

impl Server for Offline {
    async fn read(&self, _: Vec<Query>, _: &mut Facts) -> Result<(), Fault> {
        Ok(())
    }

    async fn census(&self, _: Vec<Query>, _: &Facts, _: &mut Census) -> Result<(), Fault> {
        Ok(())
    }

    async fn dry_run(&self, _: &[DryRun]) -> Result<Vec<Result<Value, ApiError>>, Fault> {
        Ok(Vec::new())
    }
}

/// A server-side apply that is not to be stored.
#[derive(Debug)]
pub struct DryRun {
    pub resource: ApiResource,
    pub body: Value,
    pub manager: &'static str,
    pub force: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Nothing,
    Changes,
    /// The object can't be changed into that.
    Invalid,
    /// No dry run could be had.
    Unknown,
}

impl Effect {
    /// Who owns a field is no change. Nor is the generation, which some kinds raise for an empty list that they drop.
    pub(crate) fn of(answer: &Result<Value, ApiError>, sent: &Value, live: &Value) -> Self {
        let content = |object: &Value| {
            let mut object = object.clone();
            let ignored = ["metadata.managedFields", "metadata.resourceVersion", "metadata.generation"];
            let ignored = ignored.into_iter().chain((!sent.has("status")).then_some("status"));
            FieldPath::remove_all(&ignored.map(FieldPath::from).collect::<Vec<_>>(), &mut object);
            object
        };
        match answer {
            Ok(result) if content(result) == content(live) => Self::Nothing,
            Ok(_) => Self::Changes,
            Err(error) if error.class() == Refusal::Invalid => Self::Invalid,
            Err(_) => Self::Unknown,
        }
    }
}
