//! Reads what the checks want to know, and puts their questions to the server. Nothing is stored.

use bringup_check as check;
use bringup_check::{Answer, Answers, Question, Snapshot};
use bringup_knowledge::Knowledge;
use bringup_model::{ApiError, Fault};
use bringup_plan::gate::Census;
use bringup_plan::{DryRun, Facts, Query, Server, UncheckedPlan};
use futures_util::{StreamExt, stream};
use serde_json::Value;

use crate::api::PARALLEL_RELAYED;
use crate::{ApiReply, Cluster, Write};

impl Server for Cluster {
    async fn read(&self, queries: Vec<Query>, facts: &mut Facts) -> Result<(), Fault> {
        Self::read(self, queries, facts).await
    }

    async fn census(&self, lists: Vec<Query>, facts: &Facts, census: &mut Census) -> Result<(), Fault> {
        let taken = self.take_census(lists, &facts.apis, census).await;
        taken.map_err(|error| self.fault(&error, "read what depends on the objects that are to be deleted"))
    }

    async fn dry_run(&self, applies: &[DryRun]) -> Result<Vec<Result<Value, ApiError>>, Fault> {
        let send = async |(position, apply): (usize, &DryRun)| {
            let write = Write { manager: apply.manager, force: apply.force, dry_run: true };
            (position, self.apply(&apply.resource, &apply.body, &write).await)
        };
        let requests: Vec<_> = applies.iter().enumerate().map(send).collect();
        let mut replies: Vec<_> = stream::iter(requests).buffer_unordered(PARALLEL_RELAYED).collect().await;
        replies.sort_by_key(|(position, _)| *position);
        replies.into_iter().map(|(_, reply)| self.verdict(reply)).collect()
    }
}

impl Cluster {
    /// An answer may call for more facts, and a fact for more questions, so this goes on until neither does.
    pub async fn consult(&self, plan: &mut UncheckedPlan) -> Result<Answers, Fault> {
        let mut answers = Answers::of(plan);
        loop {
            let queries = check::wanted(plan, &answers);
            let has_read = !queries.is_empty();
            answers.read.extend(queries.iter().cloned());
            plan.read(queries, self).await?;

            let questions = check::questions(plan, &answers);
            if questions.is_empty() && !has_read {
                return Ok(answers);
            }
            let asked = questions.into_iter().map(|question| async { (self.ask(&question).await, question.subject) });
            let mut replies = stream::iter(asked.collect::<Vec<_>>()).buffer_unordered(PARALLEL_RELAYED);
            while let Some((answer, subject)) = replies.next().await {
                answers.given.insert(subject, answer?);
            }
        }
    }

    /// The facts that a [`Snapshot`] is made from.
    pub async fn snapshot_facts(&self, knowledge: &Knowledge) -> Result<Facts, Fault> {
        let mut facts = self.facts().await?;
        let (named, whole): (Vec<_>, Vec<_>) =
            Snapshot::wanted(knowledge).into_iter().partition(|(_, is_named)| *is_named);
        self.read_and_probe(whole.into_iter().map(|(query, _)| query).collect(), &mut facts).await?;
        for (query, _) in named {
            let Some(resource) = facts.apis.preferred(&query.kind) else { continue };
            match self.list_metadata(resource, &query).await {
                Err(error) if error.is_fatal() => return Err(self.fault(&error, "read the cluster")),
                answer => facts.record(&query, answer),
            }
        }
        Ok(facts)
    }

    async fn ask(&self, question: &Question) -> Result<Answer, Fault> {
        let Question { resource, body, manager, force, .. } = question;
        let reply = match manager {
            Some(manager) => self.apply(resource, body, &Write { manager, force: *force, dry_run: true }).await,
            None => self.create(resource, body, &Write::DRY_RUN).await,
        };
        Ok(self.verdict(reply)?.map_or_else(Answer::Refused, Answer::Accepted))
    }

    fn verdict(&self, reply: Result<ApiReply, ApiError>) -> Result<Result<Value, ApiError>, Fault> {
        match reply {
            Err(error) if error.code == 401 => Err(self.fault(&error, "check the stack")),
            reply => Ok(reply.map(|reply| reply.body)),
        }
    }
}
