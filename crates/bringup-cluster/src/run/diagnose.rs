//! Examines the steps that are waiting, and ends those that won't become ready.

use bringup_plan::StepId;

use super::Run;

impl Run<'_> {
    /// Called on each tick.
    #[expect(clippy::unused_async, reason = "reading logs will need it")]
    pub(super) async fn diagnose(&mut self) {
        for step in self.steps.waiting() {
            let (state, timeout) = (&self.steps[step], self.timeout_of(step));
            if !state.phase.is_over() && state.free_since.is_some_and(|since| since.elapsed() > timeout) {
                let finding = self.unready(step, &format!("isn't ready after {timeout:?}: {}", self.reason_of(step)));
                self.fail(step, [finding]);
            }
        }
    }

    /// The object's own status says that it has failed.
    pub(super) fn fail_unready(&mut self, step: StepId, reason: &str) {
        self.fail(step, [self.unready(step, &format!("has failed: {reason}"))]);
    }
}
