//! How many replicas a topology spread constraint lets run.
//!
//! The scheduler counts a tainted node as a domain too. It stays empty, so no other may have more than `maxSkew` pods.

use std::collections::BTreeSet;

use bringup_model::Json;
use bringup_plan::Query;
use bringup_plan::placement::{Demand, Obstacle, term_selects};
use serde_json::Value;

use super::admitted::Workload;
use super::forecast::Forecast;
use super::ties;

/// The hard constraints that count the workload's own pods.
fn constraints<'w>(workload: &'w Workload) -> impl Iterator<Item = &'w Value> {
    let all = workload.spec().items("topologySpreadConstraints").iter();
    all.filter(|it| it["whenUnsatisfiable"] == "DoNotSchedule" && term_selects(&workload.pod, it, &workload.pod))
}

pub(crate) fn wanted(workload: &Workload) -> Vec<Query> {
    constraints(workload).filter_map(|it| ties::queries_of(workload.item.namespace(), it)).flatten().collect()
}

/// The most pods that can run where only the `open` nodes take any, and why no more can.
pub(crate) fn limit(forecast: &Forecast, workload: &Workload, open: &[&Value]) -> Option<(u64, String)> {
    let demand = Demand::of(&workload.pod);
    let limit = |constraint: &Value| {
        let key = constraint.text_or_empty("topologyKey");
        let is_left_out = |obstacle: &Obstacle| match obstacle {
            Obstacle::Labels(_) => constraint["nodeAffinityPolicy"] != "Ignore",
            Obstacle::Taint(_) | Obstacle::Cordoned => constraint["nodeTaintsPolicy"] == "Honor",
            _ => true,
        };
        let counted = forecast.nodes.iter().filter(|node| !demand.exclusions(node).iter().any(is_left_out));
        let all: BTreeSet<_> = counted.filter_map(|node| node.label(key)).collect();
        let usable: BTreeSet<_> = open.iter().filter_map(|node| node.label(key)).collect();
        let reason = match all.difference(&usable).next() {
            _ if constraint.at("minDomains").as_u64() > Some(all.len() as u64) => {
                "there are fewer than `minDomains`".to_owned()
            }
            Some(barren) => format!("`{barren}` counts as a domain, but can't run any of the pods"),
            None => return None,
        };
        // Pods of others could fill the empty domain.
        let is_elsewhere = |pod: &&Value| open.iter().all(|node| Some(node.name()) != pod.text("spec.nodeName"));
        let is_shared =
            |other: &Workload| other.id != workload.id && term_selects(&workload.pod, constraint, &other.pod);
        if ties::live_pods(forecast, workload, constraint)?.iter().any(is_elsewhere)
            || forecast.workloads.iter().any(is_shared)
        {
            return None;
        }
        let skew = constraint.at("maxSkew").as_u64()?;
        let limit = format!("its topology spread constraints allow {skew} for each `{key}`, since {reason}");
        Some((skew.saturating_mul(usable.len() as u64), limit))
    };
    constraints(workload).filter_map(limit).min()
}
