//! When a test is over, or is given up.

use std::time::Duration;

use bringup_model::Finding;

use crate::request::Request;
use crate::rules::not_verified::NOT_VERIFIED;
use crate::trial::{Outcome, Stage};

/// The script gives up on its partners sooner, so this is for a process that hangs in the driver.
pub(crate) const LONGEST_RUN: Duration = Duration::from_mins(6);
/// Long enough for the pods of the previous test to leave.
const LONGEST_UNPLACED: Duration = Duration::from_mins(1);

/// All times count from the test's start.
pub struct Vigil {
    timeout: Duration,
    stage: Stage,
    since: Duration,
    cause: Option<Finding>,
    /// Since when the cause has been final.
    final_since: Option<Duration>,
    is_hopeless: bool,
}

#[derive(Debug)]
pub enum Due {
    /// The outcome is in the pods' logs.
    Logs,
    Outcome(Outcome),
}

impl Vigil {
    pub fn new(request: &Request) -> Self {
        Self::within(request.timeout)
    }

    fn within(timeout: Duration) -> Self {
        Self {
            timeout,
            stage: Stage::Starting,
            since: Duration::ZERO,
            cause: None,
            final_since: None,
            is_hopeless: false,
        }
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.stage, Stage::Starting | Stage::Unplaced(_))
    }

    /// Takes in why its pods don't start. `patience` is how long a final cause has to last.
    pub fn explain(&mut self, now: Duration, cause: Option<Finding>, patience: Option<Duration>) {
        self.final_since = patience.and(self.final_since.or(Some(now)));
        self.is_hopeless = self.final_since.zip(patience).is_some_and(|(since, patience)| now >= since + patience);
        self.cause = cause;
    }

    pub fn on(&mut self, now: Duration, stage: Stage) -> Option<Due> {
        if std::mem::discriminant(&stage) != std::mem::discriminant(&self.stage) {
            self.since = now;
        }
        self.stage = stage;
        let (lasted, is_late) = (now.saturating_sub(self.since), now >= self.timeout);
        let crowded = |nodes: &Vec<String>| Some(Due::Outcome(Outcome::Crowded(nodes.clone())));
        match &self.stage {
            Stage::Over => Some(Due::Logs),
            // A test that has only just started when the time is up shows nothing about its nodes.
            Stage::Running => (lasted >= LONGEST_RUN.min(self.timeout)).then_some(Due::Logs),
            Stage::Displaced(nodes) => crowded(nodes),
            Stage::Unplaced(nodes) if self.final_since.is_none() && lasted >= LONGEST_UNPLACED => crowded(nodes),
            Stage::Starting | Stage::Unplaced(_) => (self.is_hopeless || is_late).then(|| {
                let cause = self.cause.take().unwrap_or_else(|| NOT_VERIFIED.error("its pods didn't start in time"));
                Due::Outcome(Outcome::Blocked(cause.into()))
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    #[test]
    fn a_slow_pull_is_waited_for_and_leaves_the_test_its_own_time() {
        let mut vigil = Vigil::within(at(600));
        vigil.explain(at(2), Some(NOT_VERIFIED.error("pulling")), None);
        assert!(vigil.on(at(598), Stage::Starting).is_none() && vigil.on(at(599), Stage::Running).is_none());
        assert!(vigil.on(at(700), Stage::Running).is_none());
        assert!(matches!(vigil.on(at(960), Stage::Running), Some(Due::Logs)));
    }

    #[test]
    fn a_final_cause_has_to_last_and_a_full_node_is_only_crowded() {
        let (mut vigil, unplaced) = (Vigil::within(at(600)), || Stage::Unplaced(vec!["a".to_owned()]));
        for (now, patience) in [(2, Some(2)), (4, None), (6, Some(2))] {
            vigil.explain(at(now), Some(NOT_VERIFIED.error("no room")), patience.map(at));
            assert!(vigil.on(at(now), unplaced()).is_none());
        }
        vigil.explain(at(8), Some(NOT_VERIFIED.error("no room")), Some(at(2)));
        assert!(matches!(vigil.on(at(8), unplaced()), Some(Due::Outcome(Outcome::Blocked(_)))));
        vigil.explain(at(70), None, None);
        assert!(matches!(vigil.on(at(70), unplaced()), Some(Due::Outcome(Outcome::Crowded(_)))));
    }
}
