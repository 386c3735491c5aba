//! What the API server said, and what it means.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::{ItemId, Query};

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
}

#[derive(Clone, Debug)]
pub enum Answer {
    Accepted(Value),
    Refused(Refusal),
}

#[derive(Clone, Debug)]
pub struct Refusal {
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    pub message: String,
    /// Fields, each with what is wrong with it.
    pub causes: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default)]
pub struct Answers {
    /// The queries of [`super::wanted`] that were sent, whatever came of them.
    pub read: BTreeSet<Query>,
    pub given: BTreeMap<Subject, Answer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Complaint<'a> {
    Rights,
    /// A role or a binding grants more than the installer holds.
    Escalation,
    PodSecurity,
    Quota,
    LimitRange,
    Policy(&'a str),
    Webhook(&'a str),
    WebhookDown(&'a str),
    ConversionDown,
    /// It can't be decoded, or has an unknown field.
    Malformed,
    Invalid,
    TooLarge,
    Conflict,
    /// About something that is there, absent or on its way out, which the facts tell better.
    Circumstance,
    /// The server couldn't say.
    Undecided,
    Other,
}

impl Right {
    pub(crate) fn everything() -> Self {
        Self { namespace: None, group: "*".to_owned(), resource: "*".to_owned(), verb: "*" }
    }
}

impl Answers {
    pub(crate) fn accepted(&self, subject: &Subject) -> Option<&Value> {
        match self.given.get(subject)? {
            Answer::Accepted(result) => Some(result),
            Answer::Refused(_) => None,
        }
    }

    pub(crate) fn refusal(&self, subject: &Subject) -> Option<&Refusal> {
        match self.given.get(subject)? {
            Answer::Accepted(_) => None,
            Answer::Refused(refusal) => Some(refusal),
        }
    }

    /// The refused dry runs, each with its item and whether it was that of a pod.
    pub(crate) fn refusals(&self) -> impl Iterator<Item = (ItemId, bool, &Refusal)> {
        self.given.iter().filter_map(|entry| match entry {
            (Subject::Object(id), Answer::Refused(refusal)) => Some((*id, false, refusal)),
            (Subject::Pod(id), Answer::Refused(refusal)) => Some((*id, true, refusal)),
            _ => None,
        })
    }

    pub(crate) fn allows(&self, right: &Right) -> Option<bool> {
        Some(self.accepted(&Subject::Right(right.clone()))?["status"]["allowed"] == true)
    }
}

impl Refusal {
    /// Admission plugins have no codes of their own, so only their words tell them apart.
    pub(crate) fn complaint(&self) -> Complaint<'_> {
        let says = |words: &[&str]| words.iter().any(|it| self.message.contains(it));
        let quoted_after = |words| self.message.split_once(words)?.1.split(['"', '\'']).next();
        if let Some(name) = quoted_after("failed calling webhook \"") {
            return Complaint::WebhookDown(name);
        }
        if let Some(name) = quoted_after("admission webhook \"") {
            return Complaint::Webhook(name);
        }
        if let Some(name) = quoted_after("ValidatingAdmissionPolicy '") {
            return Complaint::Policy(name);
        }
        match self.code {
            _ if says(&["conversion webhook for"]) => Complaint::ConversionDown,
            _ if says(&["request is too large", "larger than max"]) => Complaint::TooLarge,
            413 => Complaint::TooLarge,
            422 => Complaint::Invalid,
            400 | 500
                if says(&["typed patch object", "convert new object", "cannot be handled as", "strict decoding"]) =>
            {
                Complaint::Malformed
            }
            409 if says(&["Apply failed with"]) => Complaint::Conflict,
            404 | 409 => Complaint::Circumstance,
            _ if says(&["insufficient quota to match", "status unknown for quota"]) => Complaint::Circumstance,
            403 if says(&["attempting to grant RBAC permissions", "must have cluster-admin"]) => Complaint::Escalation,
            403 if says(&[" resource \""]) && says(&[" cannot "]) => Complaint::Rights,
            403 if says(&["violates PodSecurity"]) => Complaint::PodSecurity,
            403 if says(&["exceeded quota", "failed quota"]) => Complaint::Quota,
            403 if says(&[" usage per ", " request ratio per "]) => Complaint::LimitRange,
            403 | 405 if says(&["not found", "was found", "terminat"]) => Complaint::Circumstance,
            400 | 403 => Complaint::Other,
            _ => Complaint::Undecided,
        }
    }
}
