//! The last look at everything: what was ready early may have fallen over since, as when the toolkit restarts a runtime.

use std::collections::BTreeSet;

use bringup_health::readiness::{self, Verdict};
use bringup_model::{Fault, ObjectKey, kinds};
use bringup_plan::rules::installed_on_no_gpu_node::INSTALLED_ON_NO_GPU_NODE;
use bringup_plan::{Item, Query, StepId};
use futures_util::{StreamExt, stream};

use super::Run;
use super::state::Phase;

const PARALLEL_READS: usize = 12;

impl Run<'_> {
    /// Says whether all still holds. If not, the steps that don't are waited for again.
    pub(super) async fn recheck(&mut self) -> Result<bool, Fault> {
        let plan = self.plan.clone();
        let with_item = plan.graph.ids().filter_map(|step| Some((step, &plan.items[plan.graph[step].item()?])));
        let lasting: Vec<_> = with_item.filter(|(step, item)| self.may_fall_over(*step, item)).collect();
        if plan.graph.ids().all(|step| self.steps[step].phase == Phase::Ready) {
            self.read_unwatched(&lasting).await?;
            for (step, item) in &lasting {
                if self.is_gone(*step) {
                    self.steps.reopen(*step);
                    self.fail_unready(*step, "something deleted it");
                } else if matches!(self.verdict(*step, item), Verdict::Pending(_) | Verdict::Failed(_)) {
                    self.steps.reopen(*step);
                }
            }
            if !self.steps.are_over() {
                return Ok(false);
            }
        }
        // Only now is it certain that nothing of the stack will give the nodes the labels that are missing.
        for (step, item) in lasting {
            if let Verdict::Idle(reason) = self.verdict(step, item) {
                let finding = INSTALLED_ON_NO_GPU_NODE
                    .warning(format!("{} is installed, but on no GPU node: {reason}", item.key));
                self.tell(finding.at(item, "", "").help("check the GPU nodes' labels and taints"));
            }
        }
        Ok(true)
    }

    fn may_fall_over(&self, step: StepId, item: &Item) -> bool {
        let state = &self.steps[step];
        state.phase == Phase::Ready
            && item.hook().is_none()
            && !item.is(&kinds::CRD)
            && item.template().is_none_or(|template| !template.runs_to_completion())
            && state.object.as_ref().is_some_and(|it| {
                !bringup_plan::status::is_ready_when_stored(it, &self.plan.knowledge, self.plan.crd(&item.key.kind))
            })
    }

    fn is_gone(&self, step: StepId) -> bool {
        let state = &self.steps[step];
        state.is_deleted && state.key.as_ref().is_some_and(|key| self.installer.store.get(key).is_none())
    }

    /// What needed no write and no wait has no watch. If the run had neither at all, the facts are only moments old.
    async fn read_unwatched(&mut self, lasting: &[(StepId, &Item)]) -> Result<(), Fault> {
        let is_stale =
            self.plan.graph.ids().any(|step| self.steps[step].is_touched || !self.steps[step].reason.is_empty());
        let mut queries = BTreeSet::new();
        for (step, _) in lasting {
            let state = &self.steps[*step];
            queries.extend(state.key.iter().filter(|_| is_stale).map(|key| Query::all(&key.kind, key.namespace())));
            queries.extend(state.object.as_ref().and_then(|object| readiness::related(object, &self.plan.knowledge)));
        }
        queries.retain(|query| !self.is_covered(query));
        let (cluster, plan) = (self.installer.cluster.clone(), self.plan.clone());
        let served = queries.iter().filter_map(|query| Some((plan.apis.preferred(&query.kind)?, query)));
        let reads: Vec<_> =
            served.map(|(resource, query)| async { (cluster.list(resource, query).await, query.clone()) }).collect();
        for (answer, query) in stream::iter(reads).buffer_unordered(PARALLEL_READS).collect::<Vec<_>>().await {
            match answer {
                Ok((objects, _)) => {
                    let keys: Vec<_> = objects.iter().map(ObjectKey::of).collect();
                    self.installer.store.record(&query, objects);
                    keys.iter().for_each(|key| self.refresh(key));
                }
                Err(error) if error.is_fatal() => return Err(cluster.fault(&error, "check the install")),
                // Without the right to list, the last state that was seen stands.
                Err(_) => {}
            }
        }
        Ok(())
    }
}
