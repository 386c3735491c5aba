use bringup_model::{Json, kinds};
use bringup_plan::placement::{Demand, anti_affinity, term_selects};
use bringup_plan::resources::default_pod;
use serde_json::{Value, json};

use crate::admitted::Workload;
use crate::findings::{Findings, warn_if};
use crate::forecast::Forecast;

bringup_model::rule! {
    /// A rolling update must start a new pod before it stops an old one, but the new pod can't be scheduled.
    ///
    /// ## Why it matters
    /// `maxUnavailable` defaults to 25% rounded down, which is 0 for up to three replicas. If anti-affinity, a host
    /// port or GPUs leave no room for an extra pod, the update waits for ever. A first install works, so it gets only a
    /// warning.
    ///
    /// ## What to do
    /// Set `maxUnavailable: 1`, or the strategy `Recreate`.
    pub ROLLOUT_DEADLOCK = "rollout-deadlock"
}

fn keeps_all_pods(workload: &Workload) -> bool {
    let strategy = workload.item.preview.as_ref().unwrap_or(&workload.item.body).at("spec.strategy");
    let unavailable = match strategy.at("rollingUpdate.maxUnavailable") {
        Value::Number(count) => count.as_u64(),
        Value::String(share) => {
            share.trim_end_matches('%').parse().ok().map(|share: u64| share.saturating_mul(workload.replicas) / 100)
        }
        _ => Some(workload.replicas / 4),
    };
    let surge = strategy.at("rollingUpdate.maxSurge");
    workload.item.is(&kinds::DEPLOYMENT)
        && strategy["type"] != "Recreate"
        && unavailable == Some(0)
        && surge != 0
        && surge != "0%"
}

/// Whether this run's update can't stop an old pod before a new one runs. An old pod that is unready may always go.
pub(super) fn needs_spare_pod(workload: &Workload) -> bool {
    let is_healthy =
        |live: &Value| live.number("status.availableReplicas").is_some_and(|it| it.unsigned_abs() == workload.replicas);
    workload.rolls && keeps_all_pods(workload) && workload.live.is_some_and(|live| is_healthy(live.owner))
}

/// `room` is how many pods fit, and `limit` says why no more do.
pub(crate) fn check(forecast: &Forecast, findings: &mut Findings, workload: &Workload, room: u64, limit: &str) {
    if room > workload.replicas || !keeps_all_pods(workload) || !workload.is_due {
        return;
    }
    let key = &workload.item.key;
    let finding = match workload.live {
        Some(live) if needs_spare_pod(workload) => {
            let mut old = live.pod();
            default_pod(&mut old["spec"]);
            let (was, is) = (Demand::of(&old), Demand::of(&workload.pod));
            let is_same_size = is.requests.iter().all(|(name, amount)| was.requests.get(name) >= Some(amount))
                && was.ports == is.ports;
            let is_repelled = anti_affinity(&workload.pod).iter().all(|term| term_selects(&workload.pod, term, &old));
            let has_same_nodes =
                forecast.nodes.iter().all(|node| was.exclusions(node).is_empty() == is.exclusions(node).is_empty());
            if !(is_same_size && is_repelled && has_same_nodes) {
                return;
            }
            ROLLOUT_DEADLOCK.error(format!("the rolling update of {key} can't schedule its first new pod: {limit}"))
        }
        None => ROLLOUT_DEADLOCK
            .warning(format!("a later rolling update of {key} couldn't schedule its first new pod: {limit}")),
        Some(_) => return,
    };
    let finding = finding
        .note("its `maxUnavailable` works out to 0, so no old pod is stopped and the new one stays Pending")
        .help("allow one old pod to stop before its replacement starts")
        .manifest(&json!({"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}));
    findings.add_at(
        workload.id,
        "spec.strategy",
        workload.downgrade_if_uncertain(warn_if(finding, forecast.other_place(workload))),
    );
}
