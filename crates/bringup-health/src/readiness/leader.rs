//! An operator's new pod is ready long before it acts, since it first waits for its predecessor's lease to run out.

use std::time::Duration;

use bringup_model::{Json, ObjectKey, kinds};
use bringup_plan::workload::is_live;
use bringup_plan::{Query, Store};
use serde_json::Value;

/// A candidate tries at intervals, and counts the lease's time from when it first saw it.
const RETRIES: Duration = Duration::from_secs(30);

pub fn related(operator: &ObjectKey) -> [Query; 2] {
    [&kinds::LEASE, &kinds::POD].map(|kind| Query::all(kind, operator.namespace()))
}

/// Whether a pod of the operator that is gone still holds a lease. One that nobody takes over counts only for a while.
pub fn is_awaited(operator: &ObjectKey, ready_for: Duration, store: &Store) -> bool {
    let is_held_by_the_gone = |lease: &Value| {
        let holder = lease.text_or_empty("spec.holderIdentity");
        let pod = kinds::POD.named(operator.namespace(), holder.split('_').next().unwrap_or(holder));
        let term = Duration::from_secs(lease.number("spec.leaseDurationSeconds").unwrap_or_default().unsigned_abs());
        holder.starts_with(&format!("{}-", operator.name))
            && ready_for.saturating_sub(RETRIES) < term
            && !store.get(&pod).is_some_and(is_live)
    };
    store.covers(&kinds::POD, operator.namespace())
        && store.list(&kinds::LEASE, operator.namespace()).any(is_held_by_the_gone)
}
