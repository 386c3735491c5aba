//! What the LimitRanger admission plugin does to a pod or a claim.

use bringup_model::{FieldPath, Json, Quantity};
use bringup_plan::resources::{self, Amounts, CONTAINER_LISTS, amounts};
use serde_json::Value;

#[derive(Debug)]
pub(crate) struct Breach {
    /// From the root of the pod or the claim.
    pub(crate) path: FieldPath,
    pub(crate) message: String,
}

fn entries<'a>(range: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    range.items("spec.limits").iter().filter(move |entry| entry["type"] == kind)
}

/// A range's `default` itself defaults to its `max`, and its `defaultRequest` to that or else to its `min`.
pub(crate) fn apply_defaults(range: &Value, spec: &mut Value) {
    const SOURCES: [(&str, &[&str]); 2] =
        [("limits", &["default", "max"]), ("requests", &["defaultRequest", "default", "max", "min"])];
    for container in resources::containers_mut(spec) {
        for (entry, (side, sources)) in entries(range, "Container").flat_map(|entry| SOURCES.map(|it| (entry, it))) {
            for (resource, amount) in sources.iter().flat_map(|source| entry.entries(source)) {
                resources::default_amount(container, side, resource, amount);
            }
        }
    }
}

/// The pod must have all defaults already.
pub(crate) fn judge_pod(range: &Value, spec: &Value) -> Vec<Breach> {
    let mut found = Vec::new();
    for list in CONTAINER_LISTS {
        for (index, container) in spec.items(list).iter().enumerate() {
            let (requests, limits) =
                (amounts(container.at("resources.requests")), amounts(container.at("resources.limits")));
            let mut messages: Vec<_> =
                entries(range, "Container").flat_map(|it| breaches(it, &requests, &limits)).collect();
            for (resource, request) in &requests {
                let is_given = |entry: &Value| ["default", "max"].iter().any(|it| !entry[it][resource].is_null());
                let limit = limits.get(resource).filter(|limit| request > limit);
                if let Some(limit) = limit.filter(|_| entries(range, "Container").any(is_given)) {
                    messages.push(format!(
                        "its {resource} request of {request} must be less than or equal to the default limit of {limit}"
                    ));
                }
            }
            let path = FieldPath::from("spec").key(list).index(index).key("resources");
            found.extend(messages.into_iter().map(|message| Breach { path: path.clone(), message }));
        }
    }
    let [requests, limits] = ["requests", "limits"].map(|side| resources::without_overhead(spec, side));
    let of_pod = entries(range, "Pod").flat_map(|entry| breaches(entry, &requests, &limits));
    found.extend(of_pod.map(|message| Breach { path: "spec.containers".into(), message }));
    found
}

pub(crate) fn judge_claim(range: &Value, claim: &Value) -> Vec<Breach> {
    let requests = amounts(claim.at("spec.resources.requests"));
    // A claim has no limit. Its request stands in for one, so that only the request can be at fault.
    let messages = entries(range, "PersistentVolumeClaim").flat_map(|entry| breaches(entry, &requests, &requests));
    messages.map(|message| Breach { path: "spec.resources.requests".into(), message }).collect()
}

fn breaches(entry: &Value, requests: &Amounts, limits: &Amounts) -> Vec<String> {
    let kind = entry.text_or_empty("type");
    let mut found = Vec::new();
    for (resource, least) in amounts(&entry["min"]) {
        let fault = match (requests.get(&resource), limits.get(&resource)) {
            (None, _) => "no request is specified".to_owned(),
            (Some(request), _) if *request < least => format!("request is {request}"),
            (_, Some(limit)) if *limit < least => format!("limit is {limit}"),
            _ => continue,
        };
        found.push(format!("minimum {resource} usage per {kind} is {least}, but {fault}"));
    }
    for (resource, most) in amounts(&entry["max"]) {
        let fault = match (requests.get(&resource), limits.get(&resource)) {
            (_, None) => "no limit is specified".to_owned(),
            (Some(request), Some(limit)) if *request > most && request >= limit => format!("request is {request}"),
            (_, Some(limit)) if *limit > most => format!("limit is {limit}"),
            _ => continue,
        };
        found.push(format!("maximum {resource} usage per {kind} is {most}, but {fault}"));
    }
    for (resource, ratio) in amounts(&entry["maxLimitRequestRatio"]) {
        let given = |amounts: &Amounts| amounts.get(&resource).copied().filter(|amount| *amount > Quantity::ZERO);
        let thousandths = (ratio * 1000).times_holding(Quantity::whole(1)).unwrap_or_default();
        let fault = match (given(requests), given(limits)) {
            (Some(request), Some(limit)) if limit * 1000 <= request * thousandths => continue,
            (Some(request), Some(limit)) => format!("limit is {limit} for a request of {request}"),
            _ => "the request or the limit is missing".to_owned(),
        };
        found.push(format!("{resource} max limit to request ratio per {kind} is {ratio}, but {fault}"));
    }
    found
}
