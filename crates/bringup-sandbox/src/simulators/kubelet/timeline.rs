//! What a container is doing at a given time after its start.

use std::time::Duration;

use crate::Behaviour;

pub(super) struct Lifecycle {
    pub(super) behaviour: Option<Behaviour>,
    /// It exits when its work is done, as an init container or a Job's does.
    pub(super) finishes: bool,
    /// It is started again after a failure.
    pub(super) restarts: bool,
    pub(super) backoff: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ContainerState {
    PullFailed { pulls: u32 },
    Unready,
    Ready,
    BackingOff,
    Completed,
    Failed,
}

#[derive(Debug, PartialEq)]
pub(super) struct Moment {
    pub(super) state: ContainerState,
    pub(super) restarts: u32,
    pub(super) since: Duration,
    /// When the next moment begins.
    pub(super) until: Option<Duration>,
}

impl Lifecycle {
    pub(super) fn at(&self, elapsed: Duration) -> Moment {
        let lasting = |state, restarts, since| Moment { state, restarts, since, until: None };
        let working = if self.finishes { ContainerState::Completed } else { ContainerState::Ready };
        let (failures, pulling) = match self.behaviour {
            None => (Some(0), false),
            Some(Behaviour::Slow(time)) if elapsed >= time => return lasting(working, 0, time),
            Some(Behaviour::Slow(time)) => {
                return Moment { until: Some(time), ..lasting(ContainerState::Unready, 0, Duration::ZERO) };
            }
            Some(Behaviour::NeverReady | Behaviour::UnreadyUntilWebhook) => {
                return lasting(ContainerState::Unready, 0, Duration::ZERO);
            }
            Some(Behaviour::NotFound | Behaviour::Unauthorized) => (None, true),
            Some(Behaviour::RateLimited { pulls }) => (Some(pulls), true),
            Some(Behaviour::Crashes { times }) => (times, false),
            Some(Behaviour::OutOfMemory) => (None, false),
        };
        let (mut attempt, mut since) = (0, Duration::ZERO);
        while Some(attempt) != failures {
            if !pulling && !self.restarts {
                return lasting(ContainerState::Failed, 0, since);
            }
            let until = since + self.backoff.max(Duration::from_millis(1)) * backoff_factor(attempt);
            if elapsed < until {
                let (state, restarts) = if pulling {
                    (ContainerState::PullFailed { pulls: attempt + 1 }, 0)
                } else {
                    (ContainerState::BackingOff, attempt)
                };
                return Moment { state, restarts, since, until: Some(until) };
            }
            (attempt, since) = (attempt + 1, until);
        }
        lasting(working, if pulling { 0 } else { attempt }, since)
    }
}

/// The kubelet's pause doubles from ten seconds up to five minutes.
pub(super) fn backoff_factor(attempt: u32) -> u32 {
    (1 << attempt.min(5)).min(30)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn states(behaviour: Behaviour, restarts: bool) -> [(ContainerState, u32); 4] {
        let life =
            Lifecycle { behaviour: Some(behaviour), finishes: !restarts, restarts, backoff: Duration::from_secs(10) };
        [0, 10, 30, 610]
            .map(|seconds| life.at(Duration::from_secs(seconds)))
            .map(|moment| (moment.state, moment.restarts))
    }

    #[test]
    fn failures_back_off_and_heal_on_the_kubelets_schedule() {
        use ContainerState::{BackingOff, Completed, Failed, PullFailed, Ready};
        let crashes = |times| Behaviour::Crashes { times };
        assert_eq!(states(crashes(None), true), [(BackingOff, 0), (BackingOff, 1), (BackingOff, 2), (BackingOff, 6)]);
        assert_eq!(states(crashes(Some(2)), true), [(BackingOff, 0), (BackingOff, 1), (Ready, 2), (Ready, 2)]);
        assert_eq!(states(crashes(None), false), [(Failed, 0); 4]);
        assert_eq!(
            states(Behaviour::RateLimited { pulls: 2 }, false),
            [(PullFailed { pulls: 1 }, 0), (PullFailed { pulls: 2 }, 0), (Completed, 0), (Completed, 0)]
        );
    }
}
