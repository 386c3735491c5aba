//! Setbacks, failures and missed deadlines.

use std::collections::BTreeSet;
use std::time::Duration;

use bringup_health::diagnosis::NOT_READY;
use bringup_model::{ApiError, Finding};
use bringup_plan::{Action, StepId};
use tokio::time::Instant;

use super::Run;
use super::state::Phase;
use crate::record;
use crate::rules::{DEADLINE_MISSED, WRITE_REFUSED};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(1);

impl Run<'_> {
    pub(super) fn try_later(&mut self, step: StepId, error: &ApiError, patience: Option<Duration>) {
        let state = &mut self.steps[step];
        let waited = state.setback_since.get_or_insert_with(Instant::now).elapsed();
        state.reason.clone_from(&error.message);
        state.retry_at = Some(Instant::now() + (waited / 4).clamp(FIRST_RETRY, LONGEST_RETRY));
        match self.steps[step].phase {
            Phase::Waiting if patience.is_some_and(|patience| waited > patience) => {
                self.fail_unready(step, &error.message);
            }
            Phase::Pending if waited > patience.unwrap_or(self.timeout_of(step)) => self.fail_with_refusal(step, error),
            _ => {}
        }
    }

    pub(super) fn timeout_of(&self, step: StepId) -> Duration {
        self.plan.stack.components[self.plan.graph[step].component].timeout.unwrap_or(self.installer.settings.timeout)
    }

    /// Points a finding at a field of the step's object, or else at its component.
    pub(super) fn locate(&self, step: StepId, finding: Finding, field: &str) -> Finding {
        let component = &self.plan.stack.components[self.plan.graph[step].component];
        match self.plan.graph[step].item() {
            Some(item) => finding.at(&self.plan.items[item], field, ""),
            None => finding.in_component(&component.name).label(component.declared.clone(), ""),
        }
    }

    pub(super) fn fail(&mut self, step: StepId, findings: impl IntoIterator<Item = Finding>) {
        findings.into_iter().for_each(|finding| self.tell(finding));
        self.steps.stop(step, Phase::Failed);
    }

    pub(super) fn fail_with_refusal(&mut self, step: StepId, error: &ApiError) {
        let words = match self.plan.graph[step].item() {
            Some(item) => self.plan.items[item].masked(&error.message),
            None => error.message.clone(),
        };
        let finding = WRITE_REFUSED.error(format!("the server refused {}", self.plan.describe(step))).note(words);
        self.fail(step, [self.locate(step, finding, error.causes.first().map_or("", |cause| &cause.0))]);
    }

    pub(super) fn unready(&self, step: StepId, reason: &str) -> Finding {
        self.locate(step, NOT_READY.error(format!("{} {reason}", self.plan.describe(step))), "")
    }

    pub(super) fn enforce_deadlines(&mut self) {
        let (plan, elapsed) = (self.plan.clone(), self.installer.started.elapsed());
        let is_late = |step: &StepId| {
            plan.graph[*step].deadline.is_some_and(|it| it < elapsed) && !self.steps[*step].phase.is_over()
        };
        let late: Vec<StepId> = plan.graph.ids().filter(is_late).collect();
        let mut chains: Vec<Vec<StepId>> = late.into_iter().map(|step| self.holders(step)).collect();
        chains.sort_by_key(Vec::len);
        let mut blamed = BTreeSet::new();
        for chain in chains {
            let (step, root) = (chain[0], chain[chain.len() - 1]);
            if self.steps[step].phase.is_over() || !blamed.insert(root) {
                self.steps.stop(step, Phase::HeldBack);
                continue;
            }
            let deadline = plan.graph[step].deadline.unwrap_or_default();
            let mut finding =
                DEADLINE_MISSED.error(format!("{} missed its deadline of {deadline:?}", plan.describe(step)));
            for pair in chain.windows(2) {
                let edge = self.steps.unmet(pair[0]).find(|edge| edge.from == pair[1]).map(|edge| &edge.reason);
                finding = finding.note(format!("held up by {}: {}", plan.describe(pair[1]), edge.map_or("", |it| it)));
            }
            let finding = finding.note(format!("{} isn't ready: {}", plan.describe(root), self.reason_of(root)));
            self.fail(step, [self.locate(step, finding, "")]);
        }
    }

    /// A step, what it waits for, what that waits for, and so on down to one that is under way.
    pub(super) fn holders(&self, step: StepId) -> Vec<StepId> {
        let mut chain = vec![step];
        loop {
            let unmet =
                self.steps.unmet(chain[chain.len() - 1]).map(|edge| edge.from).filter(|from| !chain.contains(from));
            match unmet.max_by_key(|from| (self.steps[*from].phase == Phase::Waiting, self.plan.graph[*from].priority))
            {
                Some(next) => chain.push(next),
                None => return chain,
            }
        }
    }

    pub(super) fn reason_of(&self, step: StepId) -> &str {
        Some(self.steps[step].reason.as_str()).filter(|reason| !reason.is_empty()).unwrap_or("it is being applied")
    }

    /// Leaves what Helm would after a failure: hooks deleted as they ask, and a failed revision that can be uninstalled.
    pub(super) async fn clean_up_after_failures(&mut self) {
        let plan = self.plan.clone();
        let graph = &plan.graph;
        let touched: BTreeSet<usize> = graph
            .ids()
            .filter(|step| {
                self.steps[*step].is_touched && plan.item_at(*step).is_some_and(|item| item.release.is_some())
            })
            .map(|step| graph[step].component)
            .collect();
        // The failure is reported already, and these requests may well meet the same cause.
        for step in graph.ids().filter(|step| self.steps[*step].phase != Phase::Ready) {
            let component = graph[step].component;
            match graph[step].action {
                Action::FinishHooks(event) => drop(self.delete_hooks(component, event, false).await),
                Action::Finish if touched.contains(&component) && record::is_due(&plan, component) => {
                    drop(record::write(self.installer.cluster.clone(), plan.clone(), component, false).await);
                }
                _ => {}
            }
        }
    }
}
