//! Which refusals pass by themselves, and when to try again.

use std::time::Duration;

use bringup_model::{ApiError, Refusal};

use crate::protocol::Time;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// How long a webhook whose backend looks ready may go without answering.
pub(crate) const WEBHOOK_PATIENCE: Duration = Duration::from_mins(1);
/// How long admission's caches may lag behind what was just written.
pub(crate) const CACHE_PATIENCE: Duration = Duration::from_secs(10);

/// How long a request that was refused in this way is worth trying again, if at all.
pub(crate) fn patience_with(error: &ApiError) -> Option<Duration> {
    match error.class() {
        // The quota controller looks for new kinds only every 30 s.
        Refusal::WebhookDown(_) | Refusal::ConversionDown | Refusal::Unavailable | Refusal::QuotaUncounted => {
            Some(WEBHOOK_PATIENCE)
        }
        Refusal::NotFound | Refusal::Conflict | Refusal::NoCoveringQuota | Refusal::AdmissionLookup => {
            Some(CACHE_PATIENCE)
        }
        _ => None,
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Retry {
    /// The time of the first refusal.
    pub(crate) since: Time,
    /// When a webhook's backend was last seen to be on its way. The patience counts from then.
    pub(crate) excused_at: Time,
    pub(crate) at: Time,
    /// The words of the last one.
    pub(crate) words: String,
}

impl Retry {
    /// The next try, unless the refusals have outlasted the patience. No excuse lasts beyond the timeout.
    pub(crate) fn after(
        earlier: Option<&Self>,
        words: &str,
        patience: Duration,
        timeout: Duration,
        now: Time,
    ) -> Option<Self> {
        let (since, excused_at) = earlier.map_or((now, now), |it| (it.since, it.excused_at));
        let waited = now.saturating_sub(since);
        let at = now + (waited / 4).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        let is_worth_it = waited <= patience || waited <= timeout && now.saturating_sub(excused_at) <= patience;
        is_worth_it.then(|| Self { since, excused_at, at, words: words.to_owned() })
    }
}
