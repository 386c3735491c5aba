//! Deletes what hooks have made, as their delete policies ask.

use bringup_model::{DeletePolicy, kinds};
use bringup_plan::gate::{Deletion, Intent};
use bringup_plan::removal::{Purge, asks_to_stay};
use bringup_plan::{Action, StepId};

use super::write;
use crate::protocol::Request;
use crate::run::Run;
use crate::schedule::Planned;

/// Deletes the hooks of one event, last first. Helm never deletes a CRD in this way.
pub(super) fn clean_up(run: &mut Run, step: StepId, finish: &Planned) {
    let edges = finish.plan.graph.edges_into(finish.local);
    let parts = edges.filter_map(|edge| run.schedule.planned(finish.peer(edge.from)));
    let is_due = |hook: &&Planned| {
        let (Action::Hook(item, event), Action::FinishHooks(own)) = (hook.action(), finish.action()) else {
            return false;
        };
        let (item, has_succeeded) = (&hook.plan.items[*item], run.steps[hook.id()].state.is_ready());
        let policy = if has_succeeded { DeletePolicy::Succeeded } else { DeletePolicy::Failed };
        event == own
            && hook.step().component == finish.step().component
            && item.hook().is_some_and(|it| it.delete_policies.contains(&policy))
            && !item.is(&kinds::CRD)
    };
    let mut hooks: Vec<&Planned> = parts.filter(is_due).collect();
    hooks.sort_by_key(|hook| std::cmp::Reverse((run.steps[hook.id()].changed_at(), hook.id())));
    match hooks.into_iter().filter_map(|hook| deletion_of(run, hook)).collect::<Vec<_>>() {
        deletions if deletions.is_empty() => run.become_ready(step),
        deletions => run.send(step, Request::DeleteHooks(finish.plan.clone(), deletions)),
    }
}

/// What a delete hook has left, and that goes with its component.
pub(super) fn leftover(run: &Run, hook: &Planned) -> Option<Deletion> {
    let (item, live) = (hook.item()?, run.steps[hook.id()].latest()?);
    let deletion = deletion_of(run, hook)?;
    let stays =
        asks_to_stay(live) || Purge::of(&item.key.kind).is_some() || run.schedule.plan.removal.spares(&deletion.key);
    let is_gone = item.hook()?.delete_policies.contains(&DeletePolicy::Succeeded);
    Some(deletion).filter(|_| !stays && !is_gone)
}

fn deletion_of(run: &Run, hook: &Planned) -> Option<Deletion> {
    let tracked = run.steps[hook.id()].object.as_ref()?;
    Some(Deletion {
        key: tracked.key.clone(),
        resource: write::resource_of(run, hook.item()?)?,
        uid: Some(tracked.uid()?.to_owned()),
        component: hook.component().name.clone(),
        intent: Intent::CleanUpHook,
    })
}
