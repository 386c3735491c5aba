//! The states of a step, and what it remembers through all of them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bringup_health::readiness::Count;
use bringup_model::{Json, ObjectKey};
use bringup_plan::{Live, Milestone};

use crate::event::Outcome;
use crate::protocol::Time;
use crate::retry::Retry;

#[derive(Clone, Debug, Default)]
pub(crate) enum State {
    /// It hasn't started. It does once its prerequisites hold and fewer than the most requests are outstanding.
    #[default]
    Blocked,
    /// It could start, but this webhook is registered and doesn't answer yet.
    BehindWebhook(String),
    /// Its request is outstanding.
    Sending(Option<Retry>),
    /// Its request was refused for a cause that passes by itself.
    Retrying(Retry),
    /// It needs a new plan, which will no longer have it.
    NeedsPlan,
    /// Its request has succeeded, or it needed none, and it isn't ready yet or hasn't settled.
    Waiting(Wait),
    /// It waits, and has a request outstanding that should bring or prove its readiness.
    Probing(Wait),
    /// It won't become ready, and stays open for a moment until the cause is known.
    Explaining {
        failure: Failure,
        since: Time,
    },
    Ready,
    Failed,
    /// A prerequisite has failed.
    HeldBack,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Wait {
    /// Since when all that its readiness needs has been ready. Its timeout counts from then, or from its last progress.
    pub(crate) free_since: Option<Time>,
    /// Why it isn't ready, in a few words.
    pub(crate) reason: Option<String>,
    pub(crate) retry: Option<Retry>,
    /// Since when one of its pods has been running.
    pub(crate) running_since: Option<Time>,
    /// Since when OLM's objects have shown that it won't become ready.
    pub(crate) hopeless_since: Option<Time>,
}

#[derive(Clone, Debug)]
pub(crate) enum Failure {
    /// Its object says so, or is gone.
    Evident(String),
    TimedOut {
        after: Duration,
        reason: Option<String>,
    },
    /// The diagnosis has found a cause that won't pass.
    Diagnosed,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct StepProgress {
    pub(crate) state: State,
    /// The milestones that it has reached, with their times. One that falls over again keeps them.
    pub(crate) milestones: Vec<(Milestone, Time)>,
    pub(crate) object: Option<Tracked>,
    pub(crate) was_waited_for: bool,
    /// For a webhook configuration, whether a dry run has shown that it answers.
    pub(crate) has_answered: bool,
    pub(crate) started_at: Option<Time>,
    pub(crate) ended_at: Option<Time>,
    /// When it was first found to be no longer ready.
    pub(crate) relapsed_at: Option<Time>,
    /// Since when its object has worked without a break, the time to settle included.
    pub(crate) works_since: Option<Time>,
    /// When its operator was last seen waiting for the lease.
    pub(crate) unattended_at: Option<Time>,
    /// All that its rollout has counted so far, and when the last of them came.
    pub(crate) counts: BTreeSet<Count>,
    pub(crate) advanced_at: Time,
    /// Why nothing shows that its object works.
    pub(crate) unverified: Option<String>,
}

/// A step's object in the cluster.
#[derive(Clone, Debug)]
pub(crate) struct Tracked {
    /// With a generated name and a late kind's namespace filled in.
    pub(crate) key: ObjectKey,
    pub(crate) outcome: Outcome,
    pub(crate) written_at: Time,
    /// As it was before the run, if the run has changed it.
    pub(crate) before: Option<Arc<Live>>,
    /// As the server answered the write, or as it was found if it needed none.
    pub(crate) written: Option<Arc<Live>>,
    /// As last seen, and never older than the write.
    pub(crate) latest: Option<Arc<Live>>,
    pub(crate) is_gone: bool,
}

impl State {
    pub(crate) fn is_over(&self) -> bool {
        matches!(self, Self::Ready | Self::Failed | Self::HeldBack)
    }

    pub(crate) fn is_ready(&self) -> bool {
        matches!(self, Self::Ready)
    }

    /// Whether its request has still to be sent, for the first time or again.
    pub(crate) fn is_unsent(&self) -> bool {
        matches!(self, Self::Blocked | Self::BehindWebhook(_) | Self::Retrying(_))
    }

    pub(crate) fn wait(&self) -> Option<&Wait> {
        match self {
            Self::Waiting(wait) | Self::Probing(wait) => Some(wait),
            _ => None,
        }
    }

    pub(crate) fn wait_mut(&mut self) -> Option<&mut Wait> {
        match self {
            Self::Waiting(wait) | Self::Probing(wait) => Some(wait),
            _ => None,
        }
    }

    pub(crate) fn retry(&self) -> Option<&Retry> {
        match self {
            Self::Sending(retry) => retry.as_ref(),
            Self::Retrying(retry) => Some(retry),
            _ => self.wait()?.retry.as_ref(),
        }
    }

    pub(crate) fn retry_mut(&mut self) -> Option<&mut Retry> {
        match self {
            Self::Sending(retry) => retry.as_mut(),
            Self::Retrying(retry) => Some(retry),
            _ => self.wait_mut()?.retry.as_mut(),
        }
    }

    /// For people to read. Nothing is decided by it.
    pub(crate) fn reason(&self) -> Option<String> {
        match self {
            Self::BehindWebhook(webhook) => Some(format!("{webhook} isn't answering yet, and would refuse the object")),
            Self::Explaining { failure: Failure::Evident(reason), .. } => Some(reason.clone()),
            Self::Explaining { failure: Failure::TimedOut { reason, .. }, .. } => reason.clone(),
            _ => self.wait().and_then(|wait| wait.reason.clone()).or_else(|| Some(self.retry()?.words.clone())),
        }
    }
}

impl Failure {
    /// Follows the step's name.
    pub(crate) fn predicate(&self) -> String {
        match self {
            Self::Evident(reason) => format!("has failed: {reason}"),
            Self::TimedOut { after, .. } => {
                format!("isn't ready after {:#}", jiff::SignedDuration::try_from(*after).unwrap_or_default())
            }
            Self::Diagnosed => "isn't ready".to_owned(),
        }
    }
}

impl StepProgress {
    pub(crate) fn reached(&self) -> Option<Milestone> {
        self.milestones.last().map(|(milestone, _)| *milestone)
    }

    pub(crate) fn time_of(&self, milestone: Milestone) -> Option<Time> {
        self.milestones.iter().find(|(reached, _)| *reached >= milestone).map(|(_, at)| *at)
    }

    /// When this run changed its object, if it did.
    pub(crate) fn changed_at(&self) -> Option<Time> {
        self.object.as_ref().filter(|it| it.outcome != Outcome::Unchanged).map(|it| it.written_at)
    }

    pub(crate) fn latest(&self) -> Option<&Arc<Live>> {
        self.object.as_ref()?.latest.as_ref()
    }
}

impl Tracked {
    /// Takes a state of its object, unless that is older than the one it has. A watch may lag behind our own write.
    pub(crate) fn see(&mut self, object: &Arc<Live>, is_gone: bool) {
        let is_newer = self.latest.as_ref().is_none_or(|known| {
            (object.uid == known.uid || self.is_gone && version(object).is_some()) && version(object) >= version(known)
        });
        if is_newer {
            (self.latest, self.is_gone) = (Some(object.clone()), is_gone);
        }
    }

    /// Takes what a read has just found, unless a watch has since brought something newer.
    pub(crate) fn take_fresh(&mut self, object: Option<&Arc<Live>>) {
        self.is_gone |= object.is_none();
        if let Some(object) = object.filter(|it| version(it) >= self.latest.as_deref().and_then(version)) {
            (self.latest, self.is_gone) = (Some(object.clone()), false);
        }
    }

    /// Takes in that a list of this resource version has no object of its name and UID.
    pub(crate) fn miss(&mut self, list_version: &str) {
        let known = self.latest.as_deref().and_then(version);
        self.is_gone |= known.is_some() && list_version.parse().ok() >= known;
    }

    pub(crate) fn is_as_written(&self) -> bool {
        let both = self.written.as_ref().zip(self.latest.as_ref());
        !self.is_gone && both.is_some_and(|(written, latest)| written.resource_version == latest.resource_version)
    }

    /// Whether the run has changed what an object that was there already asks of its controller.
    pub(crate) fn is_respecified(&self) -> bool {
        let generation = |object: &Option<Arc<Live>>| object.as_ref()?.number("metadata.generation");
        self.before.is_some() && generation(&self.before) != generation(&self.written)
    }

    pub(crate) fn uid(&self) -> Option<&str> {
        self.written.as_ref().map(|it| &*it.uid).filter(|uid| !uid.is_empty())
    }
}

pub(crate) fn version(object: &Live) -> Option<u128> {
    object.resource_version.parse().ok()
}
