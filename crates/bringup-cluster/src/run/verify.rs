//! What no status proves, and only a request can: that a webhook answers, and that a kind is served.

use std::time::Duration;

use bringup_model::{ApiError, ApiResource, GroupKind, kinds};
use bringup_plan::webhook::Probe;
use bringup_plan::{Action, Because, Item, StepId, Strength};
use futures_util::future::try_join_all;
use tokio::time::{Instant, sleep_until};

use super::{Done, Run, Setback};
use crate::write::WEBHOOK_PATIENCE;
use crate::{Cluster, Write};

/// Admission learns of a webhook through a cache. Until then a dry run would pass by going around it.
const REGISTRATION_LAG: Duration = Duration::from_millis(150);

pub(super) enum Proof {
    /// False if no dry run got as far as the webhook.
    Answers(bool),
    Served(ApiResource),
}

impl Run<'_> {
    pub(super) fn needs_proof(&self, step: StepId) -> bool {
        self.plan.graph[step].probes.iter().any(|probe| !probe.candidates.is_empty()) || self.first_user(step).is_some()
    }

    /// An object that waits for this newly written CRD.
    fn first_user(&self, step: StepId) -> Option<&Item> {
        let (plan, graph) = (&self.plan, &self.plan.graph);
        graph[step].item().filter(|item| plan.items[*item].is(&kinds::CRD) && self.steps[step].is_touched)?;
        let users =
            graph.edges_from(step).filter(|edge| edge.because == Because::Kind && edge.strength == Strength::Required);
        users
            .filter_map(|edge| graph[edge.to].item())
            .map(|item| &plan.items[item])
            .find(|item| item.resource.is_some())
    }

    pub(super) fn verify(&mut self, step: StepId) {
        let (cluster, plan) = (self.installer.cluster.clone(), self.plan.clone());
        if let Action::AwaitKind { kind, version } = &plan.graph[step].action
            && !self.tend_kind(step, kind, version)
        {
            return;
        }
        if self.steps[step].retry_at.is_some_and(|at| at > Instant::now()) {
            return;
        }
        if let Action::AwaitKind { kind, version } = plan.graph[step].action.clone() {
            self.spawn(step, discover(cluster, kind, version, None));
        } else if let Some((user, resource)) =
            self.first_user(step).and_then(|user| Some((user.key.clone(), user.resource.clone()?)))
        {
            self.spawn(step, async move {
                match cluster.serves(&resource, user.namespace()).await {
                    Ok(false) => Err(unserved(Some(WEBHOOK_PATIENCE))),
                    Err(error) if error.is_fatal() => Err(Setback::Refused(error)),
                    _ => Ok(Done::Verified(Proof::Served(resource))),
                }
            });
        } else {
            let state = &self.steps[step];
            let not_before =
                state.applied_at.filter(|_| state.is_touched).map_or_else(Instant::now, |at| at + REGISTRATION_LAG);
            self.spawn(step, async move {
                sleep_until(not_before).await;
                let answers =
                    try_join_all(plan.graph[step].probes.iter().map(|probe| answers(&cluster, probe))).await?;
                Ok(Done::Verified(Proof::Answers(answers.into_iter().all(|is_proven| is_proven))))
            });
        }
    }

    pub(super) fn discover_then_retry(&mut self, step: StepId, item: &Item) {
        let (cluster, patience) = (self.installer.cluster.clone(), Some(Duration::from_secs(10)));
        self.spawn(step, discover(cluster, item.key.kind.clone(), item.version().to_owned(), patience));
    }

    /// Some CRD has changed, and discovery follows within moments.
    pub(super) fn verify_kinds_soon(&mut self) {
        for step in self.steps.waiting().into_iter().filter(|step| self.plan.graph[*step].item().is_none()) {
            self.steps[step].retry_at = Some(Instant::now() + Duration::from_millis(50));
            self.steps[step].setback_since = None;
        }
    }

    pub(super) fn on_verified(&mut self, step: StepId, proof: Proof) {
        match proof {
            Proof::Answers(is_proven) => self.steps[step].is_proven = is_proven,
            Proof::Served(resource) => {
                self.installer.discovered.insert((resource.kind.clone(), resource.version.clone()), resource);
            }
        }
        let plan = self.plan.clone();
        match plan.item_at(step) {
            // It was only the object's kind that had to be found, and the write is still to come.
            Some(_) if self.steps[step].reached.is_none() => {}
            Some(item) => self.accept(step, item, self.verdict(step, item)),
            None => self.become_ready(step),
        }
    }
}

fn unserved(patience: Option<Duration>) -> Setback {
    Setback::NotYet(
        ApiError { code: 404, message: "the kind isn't served yet".to_owned(), ..ApiError::default() },
        patience,
    )
}

async fn discover(
    cluster: Cluster,
    kind: GroupKind,
    version: String,
    patience: Option<Duration>,
) -> Result<Done, Setback> {
    let resource = cluster.discover_kind(&kind, &version).await?.ok_or_else(|| unserved(patience))?;
    Ok(Done::Verified(Proof::Served(resource)))
}

/// Applying, and not creating, avoids the two seconds for which the server holds back creates under a new CRD.
async fn answers(cluster: &Cluster, probe: &Probe) -> Result<bool, Setback> {
    for (resource, object) in &probe.candidates {
        match cluster.apply(resource, object, &Write::DRY_RUN).await {
            Ok(_) => return Ok(true),
            Err(error) if error.is_fatal() => return Err(Setback::Refused(error)),
            Err(error) if probe.webhooks.iter().any(|name| error.message.contains(&format!("webhook \"{name}\""))) => {
                return if error.is_webhook_down() { Err(error.into()) } else { Ok(true) };
            }
            // The object was refused before it got there, or by another webhook.
            Err(_) => {}
        }
    }
    Ok(false)
}
