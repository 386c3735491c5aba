//! Examines the steps that are waiting, and ends those that won't become ready.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bringup_health::diagnosis::{self, Cause, Diagnosis, Install, Outlook, Scene, Standing};
use bringup_model::{Finding, Severity, kinds, quoted_list};
use bringup_plan::{Query, StepId};
use futures_util::future::join_all;
use jiff::Timestamp;
use tokio::time::Instant;

use super::Run;
use super::state::Phase;

/// What is ready sooner than this costs no further request.
const FIRST_LOOK: Duration = Duration::from_secs(1);
const BETWEEN_LOOKS: Duration = Duration::from_millis(200);
/// How long the report of a failure waits for what would explain it.
const EVIDENCE_WAIT: Duration = Duration::from_secs(2);
/// Past this many watches on one kind in one namespace, a single one on all of it takes their place.
const NARROW_WATCHES: usize = 3;

/// What is known of why a step isn't ready.
#[derive(Clone, Debug, Default)]
pub(super) struct Inquiry {
    /// Its gravest cause, in one line.
    pub(super) summary: Option<String>,
    pub(super) outlook: Option<Outlook>,
    /// Since when each of its final causes has been so, by message.
    final_since: BTreeMap<String, Instant>,
    /// It has ended, with these words and at this time, and only the report is still to be made.
    pub(super) ended: Option<(String, Instant)>,
}

#[derive(Default)]
pub(super) struct Lookout {
    next_look: Option<Instant>,
    asked: BTreeSet<Query>,
}

impl Run<'_> {
    /// Called on each tick.
    pub(super) async fn diagnose(&mut self) {
        let started = Instant::now();
        if self.installer.lookout.next_look.is_some_and(|at| at > started) {
            return;
        }
        self.end_overdue();
        let diagnoses = self.diagnose_together();
        let mut failing = Vec::new();
        for (step, diagnosis) in &diagnoses {
            diagnosis.queries.iter().for_each(|query| self.ask(query));
            failing.extend(self.take_stock(*step, diagnosis).then_some(*step));
        }
        // On a large cluster, looking must not crowd out the install.
        self.installer.lookout.next_look = Some(started + BETWEEN_LOOKS.max(started.elapsed() * 5));
        if !failing.is_empty() {
            self.report(failing, diagnoses).await;
        }
    }

    /// The step has failed. It stays open for a moment, until its cause is known.
    pub(super) fn fail_unready(&mut self, step: StepId, reason: &str) {
        self.end(step, format!("has failed: {reason}"));
    }

    fn end(&mut self, step: StepId, words: String) {
        self.steps[step].inquiry.ended.get_or_insert((words, Instant::now()));
    }

    fn end_overdue(&mut self) {
        for step in self.steps.waiting() {
            let timeout = self.timeout_of(step);
            if self.steps[step].free_since.is_some_and(|since| since.elapsed() > timeout) {
                let timeout = jiff::SignedDuration::try_from(timeout).unwrap_or_default();
                self.end(step, format!("isn't ready after {timeout:#}"));
            }
        }
    }

    fn is_worth_a_look(&self, step: StepId) -> bool {
        let state = &self.steps[step];
        let since = match state.phase {
            Phase::Waiting => state.free_since,
            Phase::Pending => state.setback_since,
            _ => return false,
        };
        state.inquiry.ended.is_some() || since.is_some_and(|since| since.elapsed() >= FIRST_LOOK)
    }

    /// A fault isn't final while a step that might mend it is under way, and that step may wait for this one in turn.
    /// So all are first taken to be stuck, and those that prove not to be are let go until none is left to let go.
    fn diagnose_together(&self) -> BTreeMap<StepId, Diagnosis> {
        let mut stuck: BTreeSet<StepId> = self.plan.graph.ids().filter(|step| self.is_worth_a_look(*step)).collect();
        let mut diagnoses = BTreeMap::new();
        let mut assumed = usize::MAX;
        while !stuck.is_empty() && stuck.len() < assumed {
            assumed = stuck.len();
            let standings = self.standings(&stuck);
            stuck.retain(|step| {
                let found = self.diagnose_step(*step, &standings);
                let is_final = found.outlook() == Some(Outlook::Final) && self.is_answered(&found);
                diagnoses.insert(*step, found);
                is_final
            });
        }
        diagnoses
    }

    fn standings(&self, stuck: &BTreeSet<StepId>) -> Vec<Standing> {
        let graph = &self.plan.graph;
        let standing = |step| {
            let state = &self.steps[step];
            match state.phase {
                Phase::Pending | Phase::Waiting => Standing::UnderWay,
                Phase::Ready if state.is_touched || !state.reason.is_empty() => {
                    Standing::Done(state.ended_at.map(wall_time))
                }
                Phase::Ready => Standing::Done(None),
                Phase::Failed | Phase::HeldBack => Standing::Stuck,
            }
        };
        let mut standings: Vec<_> = graph.ids().map(standing).collect();
        let mut open: Vec<StepId> = stuck.iter().copied().collect();
        while let Some(step) = open.pop() {
            if standings[step.0] == Standing::UnderWay {
                standings[step.0] = Standing::Stuck;
                // What a hint holds back does start in the end, but only once this step has been given up.
                let unmet = graph.edges_from(step).filter(|edge| self.steps[step].reached < Some(edge.reaches));
                open.extend(unmet.map(|edge| edge.to));
            }
        }
        standings
    }

    fn diagnose_step(&self, step: StepId, standings: &[Standing]) -> Diagnosis {
        let (plan, state) = (&*self.plan, &self.steps[step]);
        let Some(item) = plan.item_at(step) else { return Diagnosis::default() };
        let written = state.applied_at.filter(|_| state.is_touched).map(|at| wall_time(at) - Duration::from_secs(1));
        let scene = Scene {
            store: &self.installer.store,
            knowledge: &plan.knowledge,
            apis: &plan.apis,
            now: Timestamp::now(),
            prospects: &Install { plan, step, written, standings },
        };
        match &state.object {
            _ if state.phase == Phase::Pending => diagnosis::diagnose_refusal(&item.body, &state.reason, scene),
            Some(object) if !state.is_deleted => diagnosis::diagnose(object, &self.verdict(step, item), scene),
            _ => Diagnosis::default(),
        }
    }

    fn is_answered(&self, diagnosis: &Diagnosis) -> bool {
        diagnosis.queries.iter().all(|query| self.has_answer(query))
    }

    fn has_answer(&self, query: &Query) -> bool {
        self.installer.answered.contains(query) || self.is_covered(query)
    }

    /// Whether a watch that works keeps the answer to this query current.
    pub(super) fn is_covered(&self, query: &Query) -> bool {
        let installer = &*self.installer;
        installer.answered.iter().any(|known| known.includes(query) && !installer.unreadable.contains_key(known))
    }

    fn ask(&mut self, query: &Query) {
        if self.has_answer(query) {
            return;
        }
        let whole = Query::all(&query.kind, query.namespace.as_deref());
        let asked = &mut self.installer.lookout.asked;
        let is_crowded = asked.iter().filter(|other| whole.includes(other)).count() >= NARROW_WATCHES;
        let may_widen =
            query.kind != kinds::SECRET && query.kind != kinds::CONFIG_MAP && query.field_selector.is_none();
        let widens =
            is_crowded && may_widen && !asked.contains(query) && !self.installer.unreadable.contains_key(&whole);
        let query = if widens { whole } else { query.clone() };
        asked.insert(query.clone());
        self.follow(query);
    }

    /// Says whether the step is to fail now.
    fn take_stock(&mut self, step: StepId, diagnosis: &Diagnosis) -> bool {
        let is_answered = self.is_answered(diagnosis);
        let inquiry = &mut self.steps[step].inquiry;
        let finals = || diagnosis.causes.iter().filter(|cause| cause.outlook == Outlook::Final);
        inquiry.final_since.retain(|message, _| finals().any(|cause| cause.message == *message));
        let mut is_certain = false;
        for cause in finals() {
            let since = inquiry.final_since.entry(cause.message.clone()).or_insert_with(Instant::now);
            is_certain |= since.elapsed() >= cause.patience;
        }
        if is_answered {
            // An object that only isn't ready has said that of itself, and in fewer words.
            let telling = |cause: &&Cause| cause.outlook > Outlook::Progress || cause.chain.len() > 1;
            inquiry.outlook = diagnosis.outlook();
            inquiry.summary = diagnosis.causes.first().filter(telling).map(Cause::summary);
        }
        match &inquiry.ended {
            Some((_, at)) => is_answered || at.elapsed() >= EVIDENCE_WAIT,
            None => is_answered && is_certain,
        }
    }

    /// Steps with the same cause fail together, so that it is one entry.
    async fn report(&mut self, mut failing: Vec<StepId>, mut diagnoses: BTreeMap<StepId, Diagnosis>) {
        for diagnosis in diagnoses.values_mut() {
            let gravest = diagnosis.outlook();
            diagnosis.causes.retain(|cause| Some(cause.outlook) == gravest);
        }
        let known: Vec<&Cause> = failing.iter().flat_map(|step| &diagnoses[step].causes).collect();
        let shares = |cause: &Cause| cause.outlook == Outlook::Final && known.iter().any(|it| it.is_same(cause));
        let fellows =
            diagnoses.iter().filter(|(step, it)| !failing.contains(step) && it.causes.first().is_some_and(shares));
        failing.extend(fellows.map(|(step, _)| *step).collect::<Vec<_>>());

        let mut all = Diagnosis::default();
        for step in &failing {
            match diagnoses.remove(step).filter(|diagnosis| !diagnosis.causes.is_empty()) {
                Some(found) => all.merge(found),
                None => self.tell(self.unexplained(*step)),
            }
        }
        let logs = join_all(all.causes.iter().map(|cause| self.installer.cluster.log_of(cause))).await;
        for (cause, log) in all.causes.iter().zip(logs) {
            let key_of = |step: StepId| {
                self.steps[step].key.as_ref().or_else(|| Some(&self.plan.items[self.plan.graph[step].item()?].key))
            };
            let step = failing.iter().find(|step| key_of(**step) == cause.chain.first()).unwrap_or(&failing[0]);
            self.tell(self.finding_of(*step, cause, &log));
        }
        failing.into_iter().for_each(|step| self.fail(step, []));
    }

    fn unexplained(&self, step: StepId) -> Finding {
        let words = self.steps[step].inquiry.ended.as_ref().map_or("isn't ready", |(words, _)| words);
        match self.reason_of(step) {
            reason if words.starts_with("has failed") || words.contains(reason) => self.unready(step, words),
            reason => self.unready(step, &format!("{words}: {reason}")),
        }
    }

    fn finding_of(&self, step: StepId, cause: &Cause, log: &[String]) -> Finding {
        let plan = &self.plan;
        let mut finding = cause.finding(Severity::Error, Some(&self.component_name(step)), log);
        if let Some((words, _)) = self.steps[step].inquiry.ended.as_ref().filter(|_| cause.outlook != Outlook::Final) {
            finding = finding.note(format!("{} {words}", plan.describe(step)));
        }
        if !self.installer.unreadable.is_empty() && cause.outlook != Outlook::Final {
            let kinds: BTreeSet<_> = self.installer.unreadable.keys().map(|query| &query.kind).collect();
            finding = finding.note(format!("this may not be all, since {} couldn't be read", quoted_list(kinds)));
        }
        // The line to mend is in the last object of the chain that the stack ships.
        let own = plan.item_at(step);
        let shipped = cause.chain.iter().skip(1).rev().find_map(|key| Some(plan.items.with_key(key).next()?.1));
        match shipped.or(own) {
            Some(item) => finding.at(item, cause.field_in(item), ""),
            None => self.locate(step, finding, ""),
        }
    }
}

fn wall_time(instant: Instant) -> Timestamp {
    Timestamp::now() - instant.elapsed()
}
