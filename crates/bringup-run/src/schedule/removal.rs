//! The steps that prune or delete. Each can be done again after a run has died.

use std::sync::Arc;

use bringup_model::{Deferral, HookEvent, Json, ObjectKey};
use bringup_plan::gate::{Deletion, Intent};
use bringup_plan::removal::{Doomed, Tier};
use bringup_plan::{Plan, StepId};

use super::build::Builder;
use super::{InventoryUpdate, Planned, Work};

/// Adds the removal after `start`, and returns its last step.
pub(super) fn add(builder: &mut Builder, plan: &Arc<Plan>, start: StepId, widen: StepId) -> StepId {
    let removal = &plan.removal;
    let (early, late) = removal.objects.split_at(removal.objects.partition_point(|it| it.wave.tier < Tier::AfterHooks));
    let mut chain = Chain { builder, plan, last: start, widen };

    let mut hooks = chain.hooks(HookEvent::PreDelete);
    chain.together(removal.releases.iter().cloned().map(Work::MarkUninstalling));
    chain.together([Work::Inventory(InventoryUpdate::DeletionBegun)]);

    let finalized = removal.objects.iter().flat_map(|it| it.finalized.iter().map(|key| (key, &it.component)));
    let first: Vec<_> =
        finalized.filter_map(|(key, owner)| deletion(plan, key, owner, Intent::RemoveDependent)).collect();
    // They may wait for the stack's own resources, or those for them, so neither can go strictly first.
    let (resources, rest) =
        early.split_at(early.partition_point(|it| it.wave.tier == Tier::Resources && !first.is_empty()));
    chain.together(first.into_iter().chain(deletions(plan, resources)));
    chain.waves(rest);

    hooks.extend(chain.hooks(HookEvent::PostDelete));
    chain.together(removal.releases.iter().cloned().map(Work::EraseRelease));
    chain.together(hooks.into_iter().filter(|it| it.item().is_some()).map(Work::DeleteLeftover));
    chain.waves(late);

    let externals = plan.components().filter(|(_, it)| it.deferral.as_ref().is_some_and(Deferral::is_external));
    chain.together(externals.filter(|_| plan.options.deletes).map(|(_, it)| Work::DeleteExternal(it.name.clone())));
    chain.last
}

/// Groups of steps, each of which starts when the one before is ready.
struct Chain<'a> {
    builder: &'a mut Builder,
    plan: &'a Arc<Plan>,
    last: StepId,
    widen: StepId,
}

impl Chain<'_> {
    fn together(&mut self, works: impl IntoIterator<Item = Work>) {
        let steps: Vec<StepId> = works.into_iter().map(|work| self.builder.add(work, &[self.last])).collect();
        self.close(&steps);
    }

    fn close(&mut self, steps: &[StepId]) {
        if !steps.is_empty() {
            self.last = self.builder.add(Work::Barrier(steps.to_vec()), &[steps, &[self.last]].concat());
        }
    }

    fn waves(&mut self, objects: &[Doomed]) {
        for wave in objects.chunk_by(|one, next| one.wave == next.wave) {
            self.together(deletions(self.plan, wave));
        }
    }

    fn hooks(&mut self, event: HookEvent) -> Vec<Planned> {
        if self.plan.removal.hooks.is_empty() {
            return Vec::new();
        }
        let steps = self.builder.add_plan(&Arc::new(self.plan.of_delete_hooks(event)));
        self.builder.clean_up_failed_hooks(&steps, self.widen);
        let ids: Vec<StepId> = steps.iter().map(Planned::id).collect();
        ids.iter().for_each(|step| self.builder.link(self.last, *step, false));
        self.close(&ids);
        steps
    }
}

fn deletions<'a>(plan: &'a Plan, objects: &'a [Doomed]) -> impl Iterator<Item = Work> + 'a {
    objects.iter().filter_map(|it| deletion(plan, &it.key, &it.component, Intent::Remove))
}

fn deletion(plan: &Plan, key: &ObjectKey, component: &str, intent: Intent) -> Option<Work> {
    let uid = plan.facts.store.get(key)?.text("metadata.uid").map(str::to_owned);
    // The run may have upgraded the kind's CRD, and a deletion doesn't.
    let apis = if plan.options.deletes { &plan.facts.apis } else { &plan.apis };
    let resource = apis.preferred(&key.kind)?.clone();
    Some(Work::Delete(Deletion { key: key.clone(), resource, uid, component: component.to_owned(), intent }))
}
