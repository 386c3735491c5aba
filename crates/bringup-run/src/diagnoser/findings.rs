//! Words the failures of steps, with one finding for each cause.

use std::collections::{BTreeMap, BTreeSet};

use bringup_health::diagnosis::{Cause, Diagnosis, Log, NOT_READY, Outlook};
use bringup_model::{Finding, Severity, quoted_list};
use bringup_plan::StepId;

use crate::run::Run;
use crate::schedule::Planned;
use crate::state::{Failure, State};

/// Steps that fail together.
pub(super) struct Failures {
    explained: Vec<StepId>,
    unexplained: Vec<StepId>,
    causes: Vec<Cause>,
}

impl Failures {
    /// Other steps with the same final cause join them, so that it is one entry.
    pub(super) fn of(mut failing: Vec<StepId>, mut diagnoses: BTreeMap<StepId, Diagnosis>) -> Self {
        for diagnosis in diagnoses.values_mut() {
            let gravest = diagnosis.outlook();
            diagnosis.causes.retain(|cause| Some(cause.outlook) == gravest);
        }
        let known: Vec<&Cause> = failing.iter().flat_map(|step| &diagnoses[step].causes).collect();
        let is_shared = |cause: &Cause| cause.outlook == Outlook::Final && known.iter().any(|it| it.is_same(cause));
        let others = diagnoses.iter().filter(|(step, _)| !failing.contains(step));
        let alike: Vec<_> = others.filter(|(_, it)| it.causes.first().is_some_and(is_shared)).map(|it| *it.0).collect();
        failing.extend(alike);

        let (unexplained, explained): (Vec<_>, Vec<_>) = failing.iter().partition(|it| diagnoses[it].causes.is_empty());
        let mut all = Diagnosis::default();
        explained.iter().filter_map(|step| diagnoses.remove(step)).for_each(|found| all.merge(found));
        Self { explained, unexplained, causes: all.causes }
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = StepId> {
        self.explained.iter().chain(&self.unexplained).copied()
    }

    /// By cause.
    pub(super) fn logs(&self) -> Vec<Option<Log>> {
        self.causes.iter().map(|cause| cause.log.clone()).collect()
    }

    pub(super) fn report(self, run: &mut Run, logs: &[Vec<String>]) {
        let schedule = run.schedule.clone();
        for step in &self.unexplained {
            run.tell(unexplained(run, *step));
        }
        for (index, cause) in self.causes.iter().enumerate() {
            let steps = || self.explained.iter().filter_map(|step| schedule.planned(*step));
            let is_subject = |planned: &&Planned| {
                let tracked = run.steps[planned.id()].object.as_ref().map(|it| &it.key);
                tracked.or(planned.item().map(|item| &item.key)) == cause.chain.first()
            };
            if let Some(planned) = steps().find(is_subject).or_else(|| steps().next()) {
                run.tell(explained(run, planned, cause, logs.get(index).map_or(&[], Vec::as_slice)));
            }
        }
        self.steps().for_each(|step| run.fail(step, []));
    }
}

pub(super) fn tell_of_crash(run: &mut Run, step: StepId, cause: &Cause, log: &[String]) {
    let knowledge = &run.schedule.plan.knowledge;
    let finding = cause.finding(Severity::Note, run.schedule.component_name(step), log, knowledge);
    let waited = "bringup keeps waiting, since a retry may succeed";
    let finding = if finding.help == cause.help { finding.help(waited) } else { finding.note(waited) };
    run.tell(run.locate(step, finding, "metadata.name"));
}

fn failure_of(run: &Run, step: StepId) -> &Failure {
    match &run.steps[step].state {
        State::Explaining { failure, .. } => failure,
        _ => &Failure::Diagnosed,
    }
}

fn help_with(failure: &Failure) -> Option<String> {
    matches!(failure, Failure::TimedOut { .. })
        .then(|| "look for the cause with `bringup why`, or pass a longer `--timeout` if it is only slow".to_owned())
}

fn unexplained(run: &Run, step: StepId) -> Finding {
    let failure = failure_of(run, step);
    let because = match failure {
        Failure::TimedOut { reason: Some(reason), .. } => format!(": {reason}"),
        _ => String::new(),
    };
    let mut finding = NOT_READY.error(format!("{} {}{because}", run.schedule.describe(step), failure.predicate()));
    finding.help = help_with(failure);
    run.locate(step, finding, "")
}

fn explained(run: &Run, planned: &Planned, cause: &Cause, log: &[String]) -> Finding {
    let step = planned.id();
    let mut finding = cause.finding(Severity::Error, Some(&planned.component().name), log, &planned.plan.knowledge);
    if cause.outlook != Outlook::Final {
        finding = finding.note(format!("{} {}", run.schedule.describe(step), failure_of(run, step).predicate()));
        finding.help = finding.help.or_else(|| help_with(failure_of(run, step)));
        let unread: BTreeSet<_> = run.view.unreadable_kinds().collect();
        if !unread.is_empty() {
            finding =
                finding.note(format!("there may be other causes, since {} couldn't be read", quoted_list(unread)));
        }
    }
    // The line to mend is in the last object of the chain that the stack ships.
    let shipped = cause.chain.iter().skip(1).rev().find_map(|key| Some(planned.plan.items.with_key(key).next()?.1));
    match shipped.or(planned.item()) {
        Some(item) => finding.at(item, cause.field_in(item), ""),
        None => run.locate(step, finding, ""),
    }
}
