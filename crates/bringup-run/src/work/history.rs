//! Records the run as a revision of its stack. A failure to do so is told, and holds nothing back.

use std::collections::BTreeSet;

use bringup_model::ApiError;
use bringup_plan::StepId;
use bringup_plan::history::Outcome;
use bringup_plan::history::rules::revision_not_recorded::{self, REVISION_NOT_RECORDED};

use super::inventory::finished_components;
use crate::protocol::{Reply, Request, RevisionState};
use crate::run::Run;
use crate::schedule::HistoryUpdate;

pub(super) fn start(run: &mut Run, step: StepId, update: HistoryUpdate) {
    let plan = run.schedule.plan.clone();
    let leaves_nothing = || {
        let mut inventory = run.inventory.clone();
        plan.narrow(&mut inventory);
        inventory.components.is_empty()
    };
    let request = match (update, run.revision) {
        _ if plan.inventories.name.is_none() => None,
        (HistoryUpdate::Open, RevisionState::NotDue) if !plan.changed_components().is_empty() => {
            run.revision = RevisionState::Open(None);
            Some(Request::OpenRevision(plan))
        }
        (HistoryUpdate::Erase, _) if plan.options.deletes && leaves_nothing() => {
            run.revision = RevisionState::Erased;
            Some(Request::EraseHistory(plan))
        }
        (HistoryUpdate::Close, state @ (RevisionState::NotDue | RevisionState::Open(_))) => {
            let is_complete = run.schedule.links_into(step).all(|link| run.steps[link.from].state.is_ready());
            Some(Request::CloseRevision(plan, state, Outcome { is_complete, ready_components: ready_components(run) }))
        }
        _ => None,
    };
    match request {
        Some(request) => run.send(step, request),
        None => run.become_ready(step),
    }
}

pub(super) fn conclude(run: &mut Run, step: StepId, update: HistoryUpdate, reply: Result<Reply, ApiError>) {
    let result = match reply {
        Ok(Reply::Recorded(result)) => result,
        Ok(_) => Ok(None),
        Err(error) => Err(revision_not_recorded::report(&error.message, error.code == 403).into()),
    };
    let is_told = run.summary.findings.iter().any(|it| it.rule.name == REVISION_NOT_RECORDED.name);
    match result {
        Ok(number) if update == HistoryUpdate::Open => run.revision = RevisionState::Open(number),
        Ok(number) => run.summary.revision = number,
        Err(finding) if !is_told && run.revision != RevisionState::NotDue => run.tell(*finding),
        Err(_) => {}
    }
    run.become_ready(step);
}

/// A component that became ready may have fallen over by the last check.
pub(crate) fn ready_components(run: &Run) -> BTreeSet<String> {
    let unready = run.schedule.installs().filter(|it| !run.steps[it.id()].state.is_ready());
    let unready: BTreeSet<_> = unready.map(|it| it.step().component).collect();
    let ready = finished_components(run).into_iter().filter(|it| !unready.contains(it));
    ready.map(|index| run.schedule.plan.stack.components[index].name.clone()).collect()
}
