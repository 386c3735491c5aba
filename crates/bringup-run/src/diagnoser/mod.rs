//! Looks into the steps that are waiting, and ends those that won't become ready.

mod findings;
mod together;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bringup_health::diagnosis::{Cause, CauseKey, Diagnosis, Log, Outlook};
use bringup_model::{ObjectKey, kinds};
use bringup_plan::{Query, StepId};

use self::findings::Failures;
use crate::protocol::{Request, Ticket, Time};
use crate::run::Run;
use crate::state::{Failure, State};
use crate::work;

/// What is ready sooner than this costs no further request.
const FIRST_LOOK: Duration = Duration::from_secs(1);
const BETWEEN_LOOKS: Duration = Duration::from_millis(180);
/// How long the report of a failure waits for what would explain it.
const EVIDENCE_WAIT: Duration = Duration::from_secs(2);
/// Past this many watches on one kind in one namespace, a single one on all of it takes their place.
const NARROW_WATCHES: usize = 3;

#[derive(Default)]
pub(crate) struct Diagnoser {
    next_look: Time,
    inquiries: BTreeMap<StepId, Inquiry>,
    reading_logs: Option<(Ticket, AwaitingLogs)>,
    /// The crashes whose logs have been shown.
    shown: BTreeSet<CauseKey>,
    /// The pods and containers whose first log has a cause that can't heal.
    hopeless: BTreeSet<(ObjectKey, String)>,
}

enum AwaitingLogs {
    Failures(Failures),
    /// They may yet pass, and the user needn't wait for that to read of them.
    FirstCrashes(Vec<(StepId, Cause)>),
}

/// What is known of why a step isn't ready.
#[derive(Default)]
struct Inquiry {
    /// Its gravest cause, in one line.
    summary: Option<String>,
    outlook: Option<Outlook>,
    /// Since when each of its final causes has been so.
    final_since: BTreeMap<CauseKey, Time>,
}

impl Diagnoser {
    /// A new plan has other steps.
    pub(crate) fn forget_steps(&mut self) {
        self.inquiries.clear();
    }

    pub(crate) fn is_reading_logs(&self) -> bool {
        self.reading_logs.is_some()
    }

    pub(crate) fn summary(&self, step: StepId) -> Option<String> {
        self.inquiries.get(&step)?.summary.clone()
    }

    pub(crate) fn is_troubled(&self, step: StepId) -> bool {
        self.inquiries.get(&step).is_some_and(|inquiry| inquiry.outlook > Some(Outlook::Progress))
    }

    pub(crate) fn look(&mut self, run: &mut Run) {
        if self.next_look > run.now || self.is_reading_logs() {
            return;
        }
        self.next_look = run.now + BETWEEN_LOOKS;
        let mut diagnoses =
            together::diagnose(run, run.steps.active().filter(|it| is_worth_a_look(run, *it)).collect());
        for diagnosis in diagnoses.values_mut() {
            diagnosis.condemn(|log| self.hopeless.contains(&(log.pod.clone(), log.container.clone())));
        }
        self.inquiries.retain(|step, _| diagnoses.contains_key(step));
        let mut failing = Vec::new();
        for (step, diagnosis) in &diagnoses {
            diagnosis.queries.iter().for_each(|query| follow(run, query));
            let inquiry = self.inquiries.entry(*step).or_default();
            failing.extend(inquiry.is_conclusive(run, *step, diagnosis).then_some(*step));
        }
        if failing.is_empty() {
            return self.ask_for_first_logs(run, diagnoses);
        }
        let failures = Failures::of(failing, diagnoses);
        for step in failures.steps() {
            if !matches!(run.steps[step].state, State::Explaining { .. }) {
                run.give_up(step, Failure::Diagnosed);
            }
        }
        match failures.logs() {
            logs if logs.iter().all(Option::is_none) => failures.report(run, &[]),
            logs => self.reading_logs = Some((run.request(Request::ReadLogs(logs)), AwaitingLogs::Failures(failures))),
        }
    }

    fn ask_for_first_logs(&mut self, run: &mut Run, diagnoses: BTreeMap<StepId, Diagnosis>) {
        let answered = diagnoses.into_iter().filter(|(_, diagnosis)| together::is_answered(run, diagnosis));
        let causes = answered.flat_map(|(step, diagnosis)| diagnosis.causes.into_iter().map(move |it| (step, it)));
        let is_crash = |cause: &Cause| cause.outlook == Outlook::MayHeal && cause.log.is_some();
        let crashes: Vec<_> = causes.filter(|(_, cause)| is_crash(cause) && self.shown.insert(cause.key())).collect();
        if !crashes.is_empty() {
            let ticket = run.request(Request::ReadLogs(crashes.iter().map(|(_, cause)| cause.log.clone()).collect()));
            self.reading_logs = Some((ticket, AwaitingLogs::FirstCrashes(crashes)));
        }
    }

    pub(crate) fn report(&mut self, run: &mut Run, ticket: Ticket, logs: &[Vec<String>]) {
        match self.reading_logs.take_if(|(own, _)| *own == ticket) {
            Some((_, AwaitingLogs::Failures(failures))) => failures.report(run, logs),
            Some((_, AwaitingLogs::FirstCrashes(crashes))) => {
                for ((step, cause), lines) in crashes.into_iter().zip(logs).filter(|(_, lines)| !lines.is_empty()) {
                    // An older pod's crash may be the very thing that this run, or a reboot, has just mended.
                    let is_new = |log: &&Log| {
                        log.pod_created.is_some_and(|it| it.as_second() >= run.settings.started.as_second())
                    };
                    match cause.log.as_ref().filter(is_new).filter(|_| run.schedule.plan.knowledge.is_hopeless(lines)) {
                        Some(log) => _ = self.hopeless.insert((log.pod.clone(), log.container.clone())),
                        None => findings::tell_of_crash(run, step, &cause, lines),
                    }
                }
            }
            None => {}
        }
    }
}

impl Inquiry {
    /// Takes in a diagnosis, and says whether the step is to fail now.
    fn is_conclusive(&mut self, run: &mut Run, step: StepId, diagnosis: &Diagnosis) -> bool {
        let finals = || diagnosis.causes.iter().filter(|cause| cause.outlook == Outlook::Final);
        self.final_since.retain(|key, _| finals().any(|cause| cause.key() == *key));
        let certain_at = finals().map(|it| *self.final_since.entry(it.key()).or_insert(run.now) + it.patience).min();
        let is_answered = together::is_answered(run, diagnosis);
        if is_answered {
            // An object that only isn't ready has said that of itself, and in fewer words.
            let is_telling = |cause: &&Cause| cause.outlook > Outlook::Progress || cause.chain.len() > 1;
            self.outlook = diagnosis.outlook();
            self.summary = diagnosis.causes.first().filter(is_telling).map(Cause::summary);
        }
        if let Some(retry) = run.steps[step].state.retry_mut().filter(|_| diagnosis.leads_to_a_pod()) {
            retry.excused_at = run.now;
        }
        match (&run.steps[step].state, certain_at) {
            (State::Explaining { since, .. }, _) => is_answered || run.now.saturating_sub(*since) >= EVIDENCE_WAIT,
            // The cause may only seem to have lasted, if a watch has died.
            (_, Some(at)) if is_answered && at <= run.now => {
                let is_evidence_fresh = run.are_read_since(&diagnosis.queries, at);
                work::is_read_since(run, step, at) && is_evidence_fresh
            }
            _ => false,
        }
    }
}

fn is_worth_a_look(run: &Run, step: StepId) -> bool {
    let since = match &run.steps[step].state {
        State::Explaining { .. } => return true,
        State::Waiting(wait) | State::Probing(wait) => wait.free_since,
        state => state.retry().map(|retry| retry.since),
    };
    run.schedule.planned(step).is_some() && since.is_some_and(|since| since + FIRST_LOOK <= run.now)
}

fn follow(run: &mut Run, query: &Query) {
    let view = &mut run.view;
    let Some(resource) = run.schedule.plan.apis.preferred(&query.kind) else { return };
    if view.has_answer(query) || view.is_followed(query) {
        return;
    }
    let whole = Query::all(&query.kind, query.namespace.as_deref());
    let may_widen = query.kind != kinds::SECRET && query.kind != kinds::CONFIG_MAP && query.field_selector.is_none();
    let widens = may_widen && view.watches_within(&whole) >= NARROW_WATCHES && view.refusal(&whole).is_none();
    view.follow(resource, if widens { &whole } else { query }, run.now);
}
