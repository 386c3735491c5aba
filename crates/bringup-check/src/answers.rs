//! What the API server said, and what it means.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::ApiError;
use bringup_plan::{ItemId, Plan, Query};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Right {
    /// `None` for the whole cluster.
    pub namespace: Option<String>,
    pub group: String,
    pub resource: String,
    pub verb: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Right(Right),
    Object(ItemId),
    /// The parts of a large CRD that only the server can judge.
    Sketch(ItemId),
    /// A pod that the item would create.
    Pod(ItemId),
    /// The same without an owner, after a webhook has looked for that and not found it.
    LonePod(ItemId),
}

#[derive(Clone, Debug)]
pub enum Answer {
    Accepted(Value),
    Refused(ApiError),
}

#[derive(Clone, Debug, Default)]
pub struct Answers {
    /// The queries of [`super::wanted`] that were sent, whatever came of them.
    pub read: BTreeSet<Query>,
    pub given: BTreeMap<Subject, Answer>,
}

impl Right {
    pub(crate) fn everything() -> Self {
        Self { namespace: None, group: "*".to_owned(), resource: "*".to_owned(), verb: "*" }
    }
}

impl Answers {
    /// What the planner's own dry runs were answered, so that none is sent twice.
    pub fn of(plan: &Plan) -> Self {
        let mut answers = Self::default();
        for (id, item) in plan.items.iter() {
            let refusal = item.refusal.as_deref().cloned().map(Answer::Refused);
            let answer = item.preview.clone().map(Answer::Accepted).or(refusal);
            // A hook may be about to change the CRD.
            let has_new_schema = || plan.shipped_crd(&item.key.kind).is_some_and(|crd| plan.items[crd].is_written());
            answers.given.extend(answer.filter(|_| !has_new_schema()).map(|it| (Subject::Object(id), it)));
        }
        answers
    }

    /// Rights and sketches are asked for in the first round.
    pub(crate) fn is_first_round(&self) -> bool {
        let sketches = Subject::Sketch(ItemId(0))..Subject::Pod(ItemId(0));
        !matches!(self.given.keys().next(), Some(Subject::Right(_))) && self.given.range(sketches).next().is_none()
    }

    /// A pod's second dry run takes the place of its first.
    fn latest(&self, subject: &Subject) -> Option<&Answer> {
        let second = if let Subject::Pod(id) = subject { self.given.get(&Subject::LonePod(*id)) } else { None };
        second.or(self.given.get(subject))
    }

    pub(crate) fn accepted(&self, subject: &Subject) -> Option<&Value> {
        match self.latest(subject)? {
            Answer::Accepted(result) => Some(result),
            Answer::Refused(_) => None,
        }
    }

    pub(crate) fn refusal(&self, subject: &Subject) -> Option<&ApiError> {
        match self.latest(subject)? {
            Answer::Accepted(_) => None,
            Answer::Refused(refusal) => Some(refusal),
        }
    }

    /// The refused dry runs, each with its item and whether it was that of a pod.
    pub(crate) fn refusals(&self) -> impl Iterator<Item = (ItemId, bool, &ApiError)> {
        self.given.keys().filter_map(|subject| match subject {
            Subject::Object(id) => Some((*id, false, self.refusal(subject)?)),
            Subject::Pod(id) => Some((*id, true, self.refusal(subject)?)),
            _ => None,
        })
    }

    pub(crate) fn allows(&self, right: &Right) -> Option<bool> {
        Some(self.accepted(&Subject::Right(right.clone()))?["status"]["allowed"] == true)
    }
}
