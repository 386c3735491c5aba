//! Diagnoses several steps at once, since each may be what would mend another.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bringup_health::diagnosis::{self, Diagnosis, Install, Outlook, Scene, Standing};
use bringup_plan::StepId;
use jiff::Timestamp;

use crate::protocol::Time;
use crate::run::Run;
use crate::schedule::Planned;
use crate::state::State;
use crate::work;

/// A fault isn't final while a step that might mend it is under way, and that step may wait for this one in turn.
/// So all are first taken to be stuck, and those that prove not to be are let go until none is left to let go.
pub(super) fn diagnose(run: &Run, mut stuck: BTreeSet<StepId>) -> BTreeMap<StepId, Diagnosis> {
    let mut diagnoses = BTreeMap::new();
    let mut assumed = usize::MAX;
    while !stuck.is_empty() && stuck.len() < assumed {
        assumed = stuck.len();
        let standings = standings(run, &stuck);
        stuck.retain(|step| {
            let found = run.schedule.planned(*step).map(|it| diagnose_step(run, it, &standings)).unwrap_or_default();
            let is_final = found.outlook() == Some(Outlook::Final) && is_answered(run, &found);
            diagnoses.insert(*step, found);
            is_final
        });
    }
    diagnoses
}

pub(super) fn is_answered(run: &Run, diagnosis: &Diagnosis) -> bool {
    let apis = &run.schedule.plan.apis;
    diagnosis.queries.iter().all(|query| run.view.has_answer(query) || apis.preferred(&query.kind).is_none())
}

/// By the steps of the whole schedule.
fn standings(run: &Run, stuck: &BTreeSet<StepId>) -> Vec<Standing> {
    let standing = |step| {
        let progress = &run.steps[step];
        match progress.state {
            State::Ready if progress.changed_at().is_some() || progress.was_waited_for => {
                Standing::Done(progress.works_since.or(progress.ended_at).map(|at| wall_time(run, at)))
            }
            State::Ready => Standing::Done(None),
            State::Failed | State::HeldBack => Standing::Stuck,
            _ => Standing::UnderWay,
        }
    };
    let mut standings: Vec<_> = run.schedule.ids().map(standing).collect();
    let mut open: Vec<StepId> = stuck.iter().copied().collect();
    while let Some(step) = open.pop() {
        if standings[step.0] == Standing::UnderWay {
            standings[step.0] = Standing::Stuck;
            // What a hint holds back does start in the end, but only once this step has been given up.
            let unmet = run.schedule.links_from(step).filter(|link| run.steps[step].reached() < Some(link.reaches));
            open.extend(unmet.map(|link| link.to));
        }
    }
    standings
}

fn diagnose_step(run: &Run, planned: &Planned, standings: &[Standing]) -> Diagnosis {
    let (plan, progress) = (&*planned.plan, &run.steps[planned.id()]);
    let Some(item) = planned.item() else { return Diagnosis::default() };
    let written = progress.changed_at().map(|at| wall_time(run, at) - Duration::from_secs(1));
    let standings = &standings[planned.peer(StepId(0)).0..];
    let scene = Scene {
        store: &run.view.store,
        knowledge: &plan.knowledge,
        apis: &plan.apis,
        now: wall_time(run, run.now),
        prospects: &Install { plan, step: planned.local, written, standings },
    };
    match (&progress.object, progress.latest(), progress.state.retry()) {
        (None, _, Some(retry)) => diagnosis::diagnose_refusal(&item.body, &retry.words, scene),
        (Some(tracked), Some(object), _) if !tracked.is_gone && work::undoing(plan, item, tracked).is_none() => {
            diagnosis::diagnose(object, &work::verdict(run, planned, item), scene)
        }
        _ => Diagnosis::default(),
    }
}

fn wall_time(run: &Run, at: Time) -> Timestamp {
    run.settings.started + at
}
