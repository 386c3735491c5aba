//! What ties a pod to only some of the nodes: the pods that it must run beside, and the volumes that it mounts.

use std::collections::BTreeSet;

use bringup_model::{Apis, Json, Selector, kinds};
use bringup_plan::node_selection::NodeSelection;
use bringup_plan::placement::{Obstacle, REQUIRED, term_selects};
use bringup_plan::workload::is_finished;
use bringup_plan::{Presence, Query};
use serde_json::Value;

use super::admitted::Workload;
use super::forecast::Forecast;

pub(crate) struct Tie<'a> {
    pub(crate) obstacle: Obstacle,
    /// The names of the nodes that it leaves open.
    pub(crate) nodes: BTreeSet<&'a str>,
    pub(crate) doubt: Option<String>,
}

pub(crate) fn affinity<'w>(workload: &'w Workload) -> &'w [Value] {
    workload.spec().at("affinity.podAffinity").items(REQUIRED)
}

/// The pods that an affinity term or a spread constraint may mean, if their namespaces can be told and they aren't all
/// that the cluster has.
pub(crate) fn queries_of(own_namespace: Option<&str>, term: &Value) -> Option<Vec<Query>> {
    let namespaces: Vec<_> = match term.get("namespaceSelector").filter(|it| !it.is_null()) {
        Some(selector) => Selector::of(selector).0.is_empty().then(|| vec![None])?,
        None if term.items("namespaces").is_empty() => vec![own_namespace],
        None => term.texts("namespaces").map(Some).collect(),
    };
    let labels = Selector::of(&term["labelSelector"]).to_string();
    if labels.is_empty() && namespaces.contains(&None) {
        return None;
    }
    Some(namespaces.into_iter().map(|namespace| Query::all(&kinds::POD, namespace).with_labels(&labels)).collect())
}

/// The cluster's pods that the term means, if they were all read.
pub(crate) fn live_pods<'a>(forecast: &Forecast<'a>, workload: &Workload, term: &Value) -> Option<Vec<&'a Value>> {
    let facts = &forecast.plan.facts;
    let is_void =
        |query: &Query| query.namespace.as_ref().is_some_and(|it| matches!(facts.namespace(it), Presence::Absent));
    let is_known =
        queries_of(workload.item.namespace(), term)?.iter().all(|query| forecast.has_read(query) || is_void(query));
    let pods =
        facts.store.list(&kinds::POD, None).filter(|pod| !is_finished(pod) && term_selects(&workload.pod, term, pod));
    is_known.then(|| pods.collect())
}

fn volume_names<'a>(forecast: &Forecast<'a>, workload: &Workload) -> Vec<&'a str> {
    let claims = workload.spec().items("volumes").iter().filter_map(|it| it.text("persistentVolumeClaim.claimName"));
    let bound_to = |claim: &str| {
        let key = kinds::CLAIM.named(workload.item.namespace(), claim);
        forecast.plan.facts.store.get(&key).or_else(|| forecast.object(&key))?.text("spec.volumeName")
    };
    claims.filter_map(bound_to).collect()
}

pub(crate) fn wanted(forecast: &Forecast, workload: &Workload) -> Vec<Query> {
    let pods = affinity(workload).iter().filter_map(|term| queries_of(workload.item.namespace(), term)).flatten();
    let volumes = volume_names(forecast, workload).into_iter().map(|name| kinds::PERSISTENT_VOLUME.named(None, name));
    pods.chain(volumes.map(|key| Query::one(&key))).collect()
}

/// `reach` gives the nodes on which another workload's pods may come to run.
pub(crate) fn of<'a>(
    forecast: &Forecast<'a>,
    workload: &Workload,
    reach: &dyn Fn(&Workload) -> Vec<&'a Value>,
) -> Vec<Tie<'a>> {
    if workload.spec().text("nodeName").is_some() {
        return Vec::new();
    }
    let to_pods = affinity(workload).iter().filter_map(|term| to_pods(forecast, workload, term, reach));
    to_pods.chain(volume_names(forecast, workload).into_iter().filter_map(|name| to_volume(forecast, name))).collect()
}

fn to_pods<'a>(
    forecast: &Forecast<'a>,
    workload: &Workload,
    term: &Value,
    reach: &dyn Fn(&Workload) -> Vec<&'a Value>,
) -> Option<Tie<'a>> {
    let (key, live) = (term.text_or_empty("topologyKey"), live_pods(forecast, workload, term)?);
    let is_label_to_come = forecast.supplies.iter().any(|supply| supply.gives_label(key));
    if is_label_to_come || live.iter().any(|pod| pod.text("spec.nodeName").is_none()) {
        return None;
    }
    let hosts: BTreeSet<_> = live.iter().filter_map(|pod| pod.text("spec.nodeName")).collect();
    // A pod that its own term means may go anywhere, but only as the first of its kind.
    let has_domain =
        |pod: &Value| forecast.nodes.iter().any(|it| pod.at("spec.nodeName") == it.name() && it.label(key).is_some());
    let stays = |pod: &&Value| pod.at("spec.restartPolicy") == "Always" && !pod.is_terminating() && has_domain(pod);
    let may_be_first = workload.live.is_some() || !live.iter().any(stays);
    let shipped = forecast.workloads.iter().filter(|other| other.id != workload.id || may_be_first);
    let shipped = shipped.filter(|other| term_selects(&workload.pod, term, &other.pod));
    let nodes =
        forecast.nodes.iter().copied().filter(|node| hosts.contains(node.name())).chain(shipped.flat_map(reach));
    let domains: BTreeSet<_> = nodes.filter_map(|node| node.label(key)).collect();
    let is_open = |node: &&&Value| node.label(key).is_some_and(|domain| domains.contains(domain));
    Some(Tie {
        obstacle: Obstacle::Affinity { pods: Selector::of(&term["labelSelector"]), key: key.to_owned() },
        nodes: forecast.nodes.iter().filter(is_open).map(|node| node.name()).collect(),
        doubt: pod_maker(forecast).or_else(|| forecast.node_changer(key)),
    })
}

fn pod_maker(forecast: &Forecast) -> Option<String> {
    let kinds = [&kinds::POD, &kinds::DEPLOYMENT, &kinds::DAEMON_SET, &kinds::STATEFUL_SET];
    let operators = kinds.into_iter().flat_map(|kind| forecast.empowered("create", kind));
    let mut makers = operators.chain(forecast.written().filter(|(_, item)| !Apis::is_builtin(&item.key.kind)));
    makers.next().map(|(_, item)| format!("{} may still create such a pod", item.key))
}

fn to_volume<'a>(forecast: &Forecast<'a>, name: &str) -> Option<Tie<'a>> {
    let required = forecast.object(&kinds::PERSISTENT_VOLUME.named(None, name))?.at("spec.nodeAffinity.required");
    let selection = NodeSelection::new(Selector::default(), required.items("nodeSelectorTerms"));
    let nodes: BTreeSet<_> =
        forecast.nodes.iter().filter(|node| selection.takes(node)).map(|node| node.name()).collect();
    let doubt =
        nodes.is_empty().then(|| "no node has the volume's labels, but its driver may still add them".to_owned());
    Some(Tie { obstacle: Obstacle::Volume(name.to_owned()), nodes, doubt })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_term_has_all_pods_of_the_cluster_read() {
        let queries = |labels: Value| {
            queries_of(Some("demo"), &json!({"namespaceSelector": {}, "labelSelector": {"matchLabels": labels}}))
        };
        assert_eq!(queries(json!({})), None);
        assert_eq!(queries(json!({"app": "db"})), Some(vec![Query::all(&kinds::POD, None).with_labels("app=db")]));
    }
}
