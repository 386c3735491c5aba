//! Follows a Subscription through OLM's objects, approves what was asked for, and then waits for the operator's kinds.

use std::time::Duration;

use bringup_health::readiness::Verdict;
use bringup_model::{GroupKind, Json, ObjectKey, Provided, quoted_list};
use bringup_plan::olm::rules::{kind_never_served::KIND_NEVER_SERVED, upgrade_awaits_approval};
use bringup_plan::olm::{self, Approval, INSTALL_PLAN, OPERATOR_GROUP, SUBSCRIPTION};
use bringup_plan::{Item, Query, StepId};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::state::Phase;
use super::{Done, Run};
use crate::{Event, Outcome, Write};

/// OLM names a plan in each Subscription of a namespace in turn, so for a moment a part of it looks unasked for.
const PLAN_SETTLES: Duration = Duration::from_secs(3);

impl Run<'_> {
    /// A CSV can say that it has succeeded minutes before its CRDs are served.
    pub(super) fn await_operator_crds(&self, subscription: &Value) -> Verdict {
        let mut missing = olm::unserved_crds(subscription, &self.plan.facts.apis, &self.installer.store);
        missing.retain(|crd| !self.installer.unreadable.contains_key(&Query::one(crd)));
        if missing.is_empty() {
            return Verdict::Ready;
        }
        let (csv, names) = (subscription.text_or_empty("status.installedCSV"), missing.iter().map(|crd| &crd.name));
        Verdict::Pending(format!("`{csv}` has succeeded, but doesn't serve {} yet", quoted_list(names)))
    }

    /// Called while a Subscription isn't ready.
    pub(super) fn tend_subscription(&mut self, step: StepId, item: &Item) {
        if !item.is(&SUBSCRIPTION) {
            return;
        }
        let related = olm::related(&item.body);
        related.iter().for_each(|query| self.follow(query.clone()));
        let live = self.steps[step].object.clone().unwrap_or_default();
        for crd in olm::unserved_crds(&live, &self.plan.facts.apis, &self.installer.store) {
            self.follow(Query::one(&crd));
        }
        let refusal = self.installer.unreadable.get(&olm::csvs_in(item.namespace())).filter(|error| error.code == 403);
        if let Some(reason) = refusal.map(|error| format!("its CSV can't be watched: {error}")) {
            return self.fail_unready(step, &reason);
        }
        let is_due = self.steps[step].retry_at.is_none_or(|at| at <= Instant::now());
        if !is_due || !related.iter().all(|query| self.installer.answered.contains(query)) {
            return;
        }
        let store = &self.installer.store;
        let group = olm::regrouped(&self.plan, item.namespace().unwrap_or_default(), store);
        match (olm::approval(&self.plan, item, store), group) {
            (Approval::Refused(finding), _) => {
                if self.has_doubted(step, PLAN_SETTLES) {
                    self.fail(step, [*finding]);
                }
                return;
            }
            (Approval::Due(plan), _) => {
                let patch = json!({"metadata": {"uid": plan.at("metadata.uid")}, "spec": {"approved": true}});
                self.amend(step, &INSTALL_PLAN, ObjectKey::of(plan), patch);
            }
            (Approval::NotNeeded, Some(group)) => self.amend(step, &OPERATOR_GROUP, ObjectKey::of(&group), group),
            (Approval::NotNeeded, None) => {}
        }
        self.steps[step].doubted_since = None;
    }

    /// Writes to one of OLM's objects, once for all the Subscriptions that share it. A body without a `kind` is a patch.
    fn amend(&mut self, step: StepId, kind: &GroupKind, key: ObjectKey, body: Value) {
        let Some(resource) = self.plan.apis.preferred(kind).cloned() else { return };
        if *self.installer.amended.entry(key.clone()).or_insert((step, false)) != (step, false) {
            return;
        }
        let cluster = self.installer.cluster.clone();
        self.spawn(step, async move {
            if body.has("kind") {
                cluster.apply(&resource, &body, &Write::OWN).await?;
            } else {
                cluster.patch(&resource, &key, &body, &Write::OWN).await?;
            }
            Ok(Done::Amended(key))
        });
    }

    pub(super) fn on_amended(&mut self, step: StepId, key: ObjectKey) {
        self.installer.amended.insert(key.clone(), (step, true));
        let component = self.component_name(step);
        (self.installer.events)(Event::Applied { component, object: key, outcome: Outcome::Configured });
    }

    /// Tells of an upgrade that a ready Subscription is holding back.
    pub(super) fn note_held_upgrade(&mut self, step: StepId, item: &Item) {
        let Some(live) = self.steps[step].object.clone().filter(|_| item.is(&SUBSCRIPTION)) else { return };
        if let Some(next) = olm::held_upgrade(&live, &self.installer.store) {
            self.tell(upgrade_awaits_approval::report(item, &live, next));
        }
    }

    /// Says what a late kind is waited for once its operators are installed, and gives up on one that won't come.
    /// Returns whether it is worth asking the server for the kind now.
    pub(super) fn tend_kind(&mut self, step: StepId, kind: &GroupKind, version: &str) -> bool {
        let plan = self.plan.clone();
        let registrars = plan.graph.edges_into(step).filter_map(|edge| plan.graph[edge.from].item());
        let registrars: Vec<&Item> = registrars.map(|item| &plan.items[item]).collect();
        let is_up_to_olm = !registrars.is_empty() && registrars.iter().all(|item| item.is(&SUBSCRIPTION));
        if !is_up_to_olm || !self.steps.may_become_ready(step) {
            return !is_up_to_olm;
        }
        let Some(arrival) = olm::arrival(kind, version, &registrars, &self.installer.store) else { return true };
        if let Some(crd) = &arrival.crd {
            self.follow(Query::one(crd));
        }
        let provides = &plan.stack.components[plan.graph[step].component].provides;
        let is_promised = provides.iter().any(|it| matches!(&it.value, Provided::Kind(own) if own == kind));
        match arrival.patience.filter(|_| arrival.crd.is_some() || !is_promised) {
            Some(patience) if self.has_doubted(step, patience) => {
                let user = plan.items.of_kind(kind).map(|(_, item)| item).find(|item| item.version() == version);
                let mut finding =
                    KIND_NEVER_SERVED.error(format!("{} didn't come: {}", plan.describe(step), arrival.reason));
                if let Some(user) = user {
                    finding = finding.at(user, "apiVersion", "");
                }
                self.fail(step, [finding]);
            }
            _ => self.steps[step].reason = arrival.reason,
        }
        self.steps[step].phase == Phase::Waiting
    }

    fn has_doubted(&mut self, step: StepId, patience: Duration) -> bool {
        self.steps[step].doubted_since.get_or_insert_with(Instant::now).elapsed() >= patience
    }
}
