//! How long this run is sure to hold the lock. No write is sent after that.

use std::time::{Duration, SystemTime};

use bringup_model::ApiError;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout};

use super::Cluster;
use super::transport::OUTAGE;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Tenure {
    /// Only what must precede the lock is written now.
    #[default]
    NotTaken,
    Until(Deadline),
    Lost,
}

/// By two clocks, since the steady one may stand still while the machine sleeps, and the other may be set back.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline(Instant, SystemTime);

impl Deadline {
    pub(crate) fn after(duration: Duration) -> Self {
        Self(Instant::now() + duration, SystemTime::now() + duration)
    }

    pub(crate) fn is_ahead(self) -> bool {
        Instant::now() < self.0 && SystemTime::now() < self.1
    }
}

#[derive(Default)]
pub(crate) struct Fence {
    pub(crate) tenure: watch::Sender<Tenure>,
    /// Tells the holder to renew the lock at once.
    pub(crate) has_lapsed: Notify,
}

impl Cluster {
    pub(crate) fn fence(&self) -> &Fence {
        &self.session.fence
    }

    /// For the writes to the lock itself.
    pub(crate) fn unfenced(&self) -> Self {
        Self { is_fenced: false, ..self.clone() }
    }

    /// If the lock may have expired, waits for a renewal, which succeeds only if nobody else has taken it meanwhile.
    pub(crate) async fn await_tenure(&self) -> Result<(), ApiError> {
        let is_settled = |tenure: &Tenure| !matches!(tenure, Tenure::Until(deadline) if !deadline.is_ahead());
        let mut changes = self.fence().tenure.subscribe();
        if !is_settled(&changes.borrow()) {
            self.fence().has_lapsed.notify_one();
        }
        match timeout(OUTAGE, changes.wait_for(is_settled)).await.map(|tenure| tenure.map(|it| *it)) {
            Ok(Ok(Tenure::NotTaken | Tenure::Until(_))) => Ok(()),
            _ => Err(ApiError::new(0, "the lock couldn't be renewed, so nothing more is written")),
        }
    }
}
