//! Reads what the checks want to know, and puts their questions to the server. Nothing is stored.

use bringup_check as check;
use bringup_check::{Answer, Answers, Question, Snapshot};
use bringup_knowledge::Knowledge;
use bringup_model::Fault;
use bringup_plan::{Facts, Plan};
use futures_util::{StreamExt, stream};

use crate::{Cluster, Write};

const PARALLEL_QUESTIONS: usize = 16;

impl Cluster {
    /// An answer may call for more facts, and a fact for more questions, so this goes on until neither does.
    pub async fn consult(&self, plan: &mut Plan) -> Result<Answers, Fault> {
        let mut answers = Answers::default();
        loop {
            let queries = check::wanted(plan, &answers);
            let has_read = !queries.is_empty();
            answers.read.extend(queries.iter().cloned());
            self.read(queries, &mut plan.facts).await?;

            let questions = check::questions(plan, &answers);
            if questions.is_empty() && !has_read {
                return Ok(answers);
            }
            let asked = questions.into_iter().map(|question| async { (self.ask(&question).await, question.subject) });
            let mut replies = stream::iter(asked.collect::<Vec<_>>()).buffer_unordered(PARALLEL_QUESTIONS);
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
        self.read(whole.into_iter().map(|(query, _)| query).collect(), &mut facts).await?;
        for (query, _) in named {
            let Some(resource) = facts.apis.preferred(&query.kind) else { continue };
            match self.list_metadata(resource, &query).await {
                Ok(objects) => facts.store.record(&query, objects),
                Err(error) if error.is_fatal() => return Err(self.fault(&error, "read the cluster")),
                Err(error) => facts.unread.push((query, error.message)),
            }
        }
        self.probe_critical_pods(&mut facts).await?;
        Ok(facts)
    }

    async fn ask(&self, question: &Question) -> Result<Answer, Fault> {
        let Question { resource, body, manager, force, .. } = question;
        let reply = match manager {
            Some(manager) => self.apply(resource, body, &Write { manager, force: *force, dry_run: true }).await,
            None => self.create(resource, body, &Write::DRY_RUN).await,
        };
        match reply {
            Ok(reply) => Ok(Answer::Accepted(reply.body)),
            Err(error) if error.code == 401 => Err(self.fault(&error, "check the stack")),
            Err(error) => Ok(Answer::Refused(error)),
        }
    }
}
