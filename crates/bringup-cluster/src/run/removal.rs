//! Prunes after an install, and deletes a stack. Each step can be done again after a run has died.

use std::sync::Arc;

use bringup_model::{DeletePolicy, Fault, Finding, HookEvent, Json, ObjectKey};
use bringup_plan::Plan;
use bringup_plan::inventory::Unfinished;
use bringup_plan::removal::{Doomed, Purge, Tier, Uninstall, asks_to_stay};

use super::deletion::Target;
use super::{Installer, Stage};
use crate::api::Watches;
use crate::{Event, Outcome, Status, record};

impl Installer {
    /// Deletes what the plan's removal lists, and installs nothing.
    pub async fn delete(&mut self, plan: &Arc<Plan>) -> Result<Stage, Fault> {
        self.is_widened = false;
        if !self.begin(plan).await? {
            return Ok(Stage::Stale);
        }
        if self.remove(plan).await? {
            self.change_inventory(|inventory| plan.narrow(inventory)).await?;
        }
        Ok(Stage::Ended)
    }

    /// Follows an install. Nothing is pruned unless all the rest is ready.
    pub(super) async fn prune(&mut self, plan: &Arc<Plan>) -> Result<(), Fault> {
        let finished = self.finished_components(plan);
        let is_ready = finished.len() == plan.components().count() && !self.has_failed();
        // The hooks are done with, whether or not a long deletion comes to an end.
        self.change_inventory(|inventory| {
            let entries = inventory.components.iter_mut().filter(|(name, _)| finished.contains(name));
            for (name, entry) in entries {
                entry.unfinished = None;
                entry.reads_secret = plan.stack.components.iter().any(|it| it.name == *name && it.reads_secret);
            }
        })
        .await?;
        if is_ready && self.remove(plan).await? {
            self.change_inventory(|inventory| plan.narrow(inventory)).await?;
        }
        Ok(())
    }

    pub(super) fn has_failed(&self) -> bool {
        self.report.findings.iter().any(Finding::is_error) || !self.report.held_back.is_empty()
    }

    /// Says whether all is gone. If not, a finding tells why.
    async fn remove(&mut self, plan: &Arc<Plan>) -> Result<bool, Fault> {
        let objects = &plan.removal.objects;
        let (early, late) = objects.split_at(objects.partition_point(|it| it.wave.tier < Tier::AfterHooks));
        let mut left_by_hooks = self.run_hooks(plan, HookEvent::PreDelete).await?;
        if self.has_failed() {
            return Ok(false);
        }
        self.mark_as_begun(plan).await?;
        let finalized = objects.iter().flat_map(|it| it.finalized.iter().map(|key| (key, &it.component)));
        let mut first: Vec<_> = finalized.filter_map(|(key, component)| Target::of(plan, key, component)).collect();
        // They may wait for the stack's own resources, or those for them, so neither can go strictly first.
        let (resources, rest) =
            early.split_at(early.partition_point(|it| it.wave.tier == Tier::Resources && !first.is_empty()));
        first.extend(resources.iter().filter_map(|it| Target::of(plan, &it.key, &it.component)));
        if !self.delete_together(plan, first).await? || !self.delete_waves(plan, rest).await? {
            return Ok(false);
        }
        let left_later = self.run_hooks(plan, HookEvent::PostDelete).await?;
        left_by_hooks.retain(|earlier| left_later.iter().all(|later| later.key != earlier.key));
        left_by_hooks.extend(left_later);
        if self.has_failed() {
            return Ok(false);
        }
        for Uninstall { component, release } in &plan.removal.releases {
            let erased = record::erase(&self.cluster, release).await;
            erased.map_err(|error| self.cluster.fault(&error, &format!("uninstall `{release}`")))?;
            (self.events)(Event::Uninstalled { component: component.clone(), release: release.clone() });
        }
        Ok(self.delete_together(plan, left_by_hooks).await? && self.delete_waves(plan, late).await?)
    }

    async fn delete_waves(&mut self, plan: &Plan, objects: &[Doomed]) -> Result<bool, Fault> {
        for wave in objects.chunk_by(|one, next| one.wave == next.wave) {
            let targets = wave.iter().filter_map(|it| Target::of(plan, &it.key, &it.component)).collect();
            if !self.delete_together(plan, targets).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// From here on a later run must not repeat the pre-delete hooks, and an `apply` must install afresh.
    async fn mark_as_begun(&mut self, plan: &Plan) -> Result<(), Fault> {
        for Uninstall { release, .. } in &plan.removal.releases {
            let marked = record::mark_uninstalling(&self.cluster, plan, release).await;
            marked.map_err(|error| self.cluster.fault(&error, &format!("uninstall `{release}`")))?;
        }
        self.change_inventory(|inventory| {
            for (name, entry) in &mut inventory.components {
                if plan.options.deletes
                    && plan.may_remove_from(name)
                    && entry.releases.is_empty()
                    && !entry.hooks.is_empty()
                {
                    entry.unfinished = Some(Unfinished::Delete);
                }
            }
        })
        .await
    }

    /// Runs an event's hooks as a plan of their own, and returns what they leave behind.
    async fn run_hooks(&mut self, plan: &Plan, event: HookEvent) -> Result<Vec<Target>, Fault> {
        let hooks = Arc::new(plan.of_delete_hooks(event));
        if hooks.items.is_empty() {
            return Ok(Vec::new());
        }
        self.watches = Watches::new(self.cluster.clone());
        self.answered.clear();
        self.earlier.clear();
        let (events, before) = (self.events.clone(), self.report.clone());
        let listener = events.clone();
        // A component whose hooks are done is far from ready.
        self.events = Arc::new(move |event| match event {
            Event::Component { status: Status::Ready, .. } => {}
            event => listener(event),
        });
        let ending = self.run_graph(&hooks).await;
        self.events = events;
        self.report.timeline.splice(..0, before.timeline);
        self.report.critical_path = before.critical_path;
        self.report.outcomes = before.outcomes;
        ending?;
        let left = hooks.graph.ids().filter_map(|step| {
            let (item, state) = (&hooks.items[hooks.graph[step].item()?], self.earlier.get(&hooks.describe(step))?);
            let live = state.object.as_deref().filter(|live| !asks_to_stay(live))?;
            let key = ObjectKey::of(live);
            let stays = Purge::of(&key.kind).is_some() || plan.removal.spares(&key);
            let is_gone = item.hook()?.delete_policies.contains(&DeletePolicy::Succeeded);
            let uid = live.text("metadata.uid").filter(|_| !stays && !is_gone)?.to_owned();
            Some(Target {
                key,
                component: item.component.clone(),
                resource: item.resource.clone()?,
                uid,
                is_counted: false,
            })
        });
        Ok(left.collect())
    }

    pub(super) fn count_deletion(&mut self, target: &Target) {
        *self.report.outcomes.entry(Outcome::Deleted).or_default() += usize::from(target.is_counted);
        let (component, object) = (target.component.clone(), target.key.clone());
        (self.events)(Event::Applied { component, object, outcome: Outcome::Deleted });
    }
}
